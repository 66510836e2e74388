"""`pingfield.reproduce`: run the workflow in any folder."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pingfield.pipeline.changes import portable
from pingfield.pipeline.config import load_config, read_config
from pingfield.pipeline.engine import is_dry_run, run_snakemake, usable_cores
from pingfield.pipeline.layout import claim
from pingfield.runtime.progress import workflow_bar
from pingfield.studies import Study


def reproduce(
    *targets: str | Path | Sequence[str],
    preset: str | None = None,
    config: str | Path | Mapping[str, Any] | None = None,
    out: str | Path = "results",
    cores: int | None = None,
    snakemake_args: Sequence[str] = (),
) -> Path:
    """Make the data, figures, claims and report of `targets`, and return the report's path.

    Only what is missing or out of date is computed. `pingfield.plot` draws the report's figures.

    Args:
        targets: Any of "page", "mfp", "measured", "validation" and "extras", an experiment's
            name, or a study file. By default both papers, the config's studies, and the sea trials
            whose recordings are at hand.
        preset: "paper" for the papers' sizes, or "quick". By default the config's, or "paper".
        config: Changes to the preset, as a YAML file or a mapping.
        out: The output folder.
        cores: How many jobs run at once. By default, one on each core.
        snakemake_args: Further options for Snakemake, such as ["--profile", "slurm"].
    """
    out, cores = Path(out), usable_cores(cores)
    if isinstance(snakemake_args, str):
        snakemake_args = shlex.split(snakemake_args)
    if isinstance(config, str | Path):
        content = read_config(config)
    else:
        content = portable(config or {}, Path())
    if preset:
        content["preset"] = preset
    given = portable(targets, Path())
    names = [name for each in given for name in (each if isinstance(each, list) else [str(each)])]
    if files := [name for name in names if name.endswith(".py")]:
        listed = content.get("experiment") or []
        content["experiment"] = [*([listed] if isinstance(listed, str) else listed), *files]
    names = [Study(name).name if name in files else name for name in names]
    load_config(content).check_targets(names)
    if not is_dry_run(snakemake_args):
        claim(out).release()  # The Snakefile takes the lock itself; this fails sooner.
    run = {"out": ".", "targets": names or None}
    with workflow_bar("reproduce"):
        run_snakemake("Snakefile", out, content | run, cores, snakemake_args)
    return out / "report.html"
