"""`pingfield reproduce`."""

from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer

from pingfield.cli.options import CoresOption, OutOption, option


def reproduce(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[page|mfp|measured|validation|extras|EXPERIMENT|STUDY.py]... "
            "[-- SNAKEMAKE-ARGS]",
            help="What to make. By default both papers, and the sea trials that are at hand.",
        ),
    ] = None,
    preset: Annotated[
        str | None, option("--preset paper|quick", "Sizes; the papers' by default.")
    ] = None,
    config: Annotated[Path | None, option("--config FILE", "YAML changes to the preset.")] = None,
    out: OutOption = Path("results"),
    cores: CoresOption = None,
) -> None:
    """Reproduce the papers: data, figures, a verdict on each claim, and a report."""
    from pingfield.api.reproduce import reproduce
    from pingfield.pipeline.engine import is_dry_run

    # Snakemake's arguments start at the first option after `--`.
    names = list(takewhile(lambda word: not word.startswith("-"), targets or []))
    snakemake_args = (targets or [])[len(names) :]
    report = reproduce(
        *names, preset=preset, config=config, out=out, cores=cores, snakemake_args=snakemake_args
    )
    if report.exists() and not is_dry_run(snakemake_args):
        print(f"The report is {report}")
