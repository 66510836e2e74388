"""The options that several commands have."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(usage: str, text: str, panel: str | None = None) -> Any:
    """An option from its usage, such as "--window CELLS", its help, and the panel that lists it."""
    flag, _, metavar = usage.partition(" ")
    return typer.Option(flag, metavar=metavar or None, help=text, rich_help_panel=panel)


JsonOption = Annotated[bool, option("--json", "Print only a JSON list of records.")]
OutputOption = Annotated[Path | None, option("--output FILE", "Write the result as .nc or .csv.")]
FigureOption = Annotated[Path | None, option("--figure FILE", "Draw it as .pdf, .png or .svg.")]
OutOption = Annotated[Path, option("--out DIR", "The output folder.")]
CoresOption = Annotated[int | None, option("--cores N", "Jobs at once; one a core by default.")]
