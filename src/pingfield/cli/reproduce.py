"""`pingfield reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from pingfield.cli.workflow_options import CoresOption, OutOption, split_at_options


def reproduce(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[page|mfp|measured|extras]... [-- SNAKEMAKE-ARGS]",
            help="What to make. By default both papers, and measured if its file is at hand.",
        ),
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="paper|quick", help="Sizes; the papers' by default.")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="YAML file of changes to the preset.")] = None,
    out: OutOption = Path("results"),
    cores: CoresOption = None,
) -> None:
    """Reproduce the papers: data, figures, a verdict on each claim, and a report."""
    from pingfield.api.reproduce import reproduce

    names, snakemake_args = split_at_options(targets or [])
    report = reproduce(
        *names, preset=preset, config=config, out=out, cores=cores, snakemake_args=snakemake_args
    )
    if report.exists():
        print(f"The report is {report}")
