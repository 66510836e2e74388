"""The options that `reproduce` and `sweep` share."""

from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer

OutOption = Annotated[Path, typer.Option(help="The output folder.")]
CoresOption = Annotated[int | None, typer.Option(help="Jobs at once; one on each core by default.")]


def split_at_options(words: list[str]) -> tuple[list[str], list[str]]:
    """Our own arguments, and Snakemake's, which start at the first option after `--`."""
    ours = list(takewhile(lambda word: not word.startswith("-"), words))
    return ours, words[len(ours) :]
