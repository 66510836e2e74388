"""The progress bar of a long call."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[float], None]
"""Takes the fraction done."""


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """A bar that appears after a second on a terminal or in a notebook."""
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda fraction: None
        return
    from tqdm import tqdm

    shape = "{l_bar}{bar}| {elapsed}, {remaining} left"
    with tqdm(desc=description, total=1, delay=1, leave=False, bar_format=shape) as bar:
        yield lambda fraction: bar.update(min(fraction, 1) - bar.n)
