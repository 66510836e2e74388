"""The options of the commands that run a workflow."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pingfield.options.base import PYTHON_ONLY, Options, Shell

Words = Annotated[
    tuple[str, ...], BeforeValidator(lambda v: shlex.split(v) if isinstance(v, str) else v)
]
"""A program's arguments, as a list or as one line."""


class WorkflowOptions(Options):
    out: Annotated[Path, Shell("DIR", type=Path)] = Field("results")  # type: ignore[assignment]
    """The output folder."""
    cores: int | None = Field(None, ge=1)
    """How many jobs run at once; by default one on each core."""


class ReproduceOptions(WorkflowOptions):
    positional = ("*targets",)

    targets: Annotated[
        tuple[Any, ...], Shell("TARGETS [-- SNAKEMAKE-ARGS]", type=list[str], kind="argument")
    ] = ()
    """What to make: `page`, `mfp`, `measured`, `validation`, `extras`, an experiment, a sweep of
    the config, or a .py study. By default a project's own, or else both papers, the config's
    studies and sweeps, and the sea trials that are at hand."""
    preset: Annotated[str | None, Shell("paper|quick")] = None
    """`paper` for the papers' sizes, or `quick`. By default the config's, or `paper`."""
    config: Annotated[Any, Shell("FILE", type=Path)] = None
    """A YAML file of changes to the preset; by default `pingfield.yaml`, if there is one.

    It may also be a mapping.
    """
    record: bool = False
    """Keep the targets' numbers and verdicts in `reference.csv`, beside the config."""
    check: bool = False
    """Fail if a recorded verdict has changed, or a number has left its Monte Carlo error."""
    snakemake_args: Annotated[Words, PYTHON_ONLY] = ()
    """Further arguments for Snakemake, such as `--profile slurm`."""


class NewOptions(Options):
    positional = ("folder",)

    folder: Annotated[Path, Shell(type=Path, kind="argument")]
    """Where to put the project."""


class SweepOptions(WorkflowOptions):
    positional = ("file",)

    file: Annotated[Any, Shell(type=Path, kind="argument")]
    """A sweep file, or the name of a shipped one.

    It may also be a mapping with the same keys.
    """
    batches: int | None = Field(None, ge=1)
    """How many Snakemake jobs share the points on a cluster; by default as many as cores."""
    snakemake_args: Annotated[
        Words, Shell("-- SNAKEMAKE-ARGS", type=list[str], kind="argument")
    ] = ()
    """Further arguments for Snakemake, such as `--profile slurm`."""
