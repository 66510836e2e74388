"""The progress bar of a long call."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from threading import Event, Thread
from typing import Any

from pingfield.runtime.caches import before_compiling

Progress = Callable[[float], None]
"""Takes the fraction done."""


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """A bar that appears after a second on a terminal or in a notebook.

    Its clock runs by itself, so that it also shows while a kernel compiles or one long step runs.
    """
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda fraction: None
        return
    from tqdm import tqdm

    clock, ended = "{desc}: {elapsed}", Event()
    bar = tqdm(
        desc=description, total=1, delay=1, leave=False, bar_format=clock, miniters=0, smoothing=0
    )

    def advance(fraction: float) -> None:
        bar.n, bar.bar_format = min(fraction, 1), "{l_bar}{bar}| {elapsed}, {remaining} left"

    def tick() -> None:
        while not ended.wait(0.25):
            bar.update(0)

    def note(message: str) -> None:
        bar.clear()
        print(f"note: {message}", file=sys.stderr)

    listeners, before_compiling[:] = before_compiling[:], [note]
    (ticker := Thread(target=tick, daemon=True)).start()
    try:
        yield advance
    finally:
        ended.set()
        ticker.join()
        bar.close()
        before_compiling[:] = listeners if before_compiling else []


def with_progress_bar(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that takes `progress` gets a bar's, unless its caller gives another."""
    if "progress" not in inspect.signature(function).parameters:
        return function

    @wraps(function)
    def call(*arguments: Any, progress: Progress | None = None, **keywords: Any) -> Any:
        if progress:
            return function(*arguments, progress=progress, **keywords)
        with progress_bar(function.__name__) as bar:
            return function(*arguments, progress=bar, **keywords)

    return call
