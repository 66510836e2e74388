"""`pingfield reproduce`."""

from itertools import takewhile

import pingfield
from pingfield.cli.flags import Given, command
from pingfield.options.workflow import ReproduceOptions


@command(ReproduceOptions)
def reproduce(given: Given) -> None:
    from pingfield.pipeline.engine import is_dry_run

    # Snakemake's arguments start at the first option after `--`.
    words = given.pop("targets", None) or []
    names = list(takewhile(lambda word: not word.startswith("-"), words))
    snakemake_args = words[len(names) :]
    report = pingfield.reproduce(*names, **given, snakemake_args=snakemake_args)
    if report.exists() and not is_dry_run(snakemake_args):
        print(f"The report is {report}")
