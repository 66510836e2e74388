"""`pingfield.reproduce`: run the workflow in any folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pingfield.errors import InputError
from pingfield.io.files import read_yaml
from pingfield.pipeline.config import load_config, portable
from pingfield.pipeline.engine import run_snakemake, usable_cores
from pingfield.pipeline.layout import TARGETS, claim
from pingfield.settings import unknown


def reproduce(
    *targets: str,
    preset: str | None = None,
    config: str | Path | Mapping[str, Any] | None = None,
    out: str | Path = "results",
    cores: int | None = None,
    snakemake_args: Sequence[str] = (),
) -> Path:
    """Make the data, figures, claims and report of `targets`, and return the report's path.

    Only what is missing or out of date is computed.

    Args:
        targets: Any of "page", "mfp", "measured" and "extras". By default both papers, and
            "measured" too where its recording is at hand.
        preset: "paper" for the papers' sizes, or "quick". By default the config's, or "paper".
        config: Changes to the preset, as a YAML file or a mapping.
        out: The output folder.
        cores: How many jobs run at once. By default, one on each core.
        snakemake_args: Further options for Snakemake, such as ["--profile", "slurm"].
    """
    for target in set(targets) - set(TARGETS):
        raise InputError(unknown("target", target, TARGETS))
    out, cores = Path(out), usable_cores(cores)
    if isinstance(config, str | Path):
        content = portable(read_yaml(config), Path(config).parent)
    else:
        content = portable(config or {}, Path())
    if preset:
        content["preset"] = preset
    load_config(content)
    claim(out).release()  # The Snakefile takes the lock itself; this fails sooner.
    run = {"out": ".", "targets": targets or None}
    run_snakemake("Snakefile", out, content | run, cores, snakemake_args)
    return out / "report.html"
