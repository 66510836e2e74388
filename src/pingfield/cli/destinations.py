"""The `--output` and `--figure` options, whose names are checked before any long work."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from pingfield.errors import InputError

OutputOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write the result as .nc or .csv.")
]
FigureOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Draw the result as .pdf, .png or .svg.")
]


def check_destinations(
    output: Path | None, figure: Path | None, inputs: Iterable[str | Path | None]
) -> None:
    """Refuse a wrong suffix, a place that cannot be written, or a file that is also an input."""
    sources = [Path(source) for source in inputs if source and Path(source).exists()]
    for path, suffixes in (output, (".nc", ".csv")), (figure, (".pdf", ".png", ".svg")):
        if path is None:
            continue
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
        if path.exists() and any(map(path.samefile, sources)):
            raise InputError(f"{path}: is an input too; choose another name")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"{path}: cannot write a file there")
