"""Runs Snakemake for `reproduce` and `sweep`, in a process that does not outlive its caller."""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from pingfield.errors import InputError, PingfieldError
from pingfield.io.files import write_text
from pingfield.pipeline.digests import digest
from pingfield.pipeline.layout import STATE
from pingfield.process import collect_garbage_rarely
from pingfield.resources import ROOT

_LOW_DISK_BYTES = 20 * 2**20


def usable_cores(cores: int | None) -> int:
    """`cores`, or else as many as this process may use."""
    if cores is None:
        return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if cores < 1:
        raise InputError(f"cores: must be at least 1 (got {cores})")
    return cores


def run_snakemake(
    snakefile: str, out: Path, config: Mapping[str, Any], cores: int, arguments: Sequence[str]
) -> None:
    """Run a shipped workflow in `out`. `--profile NAME` in `arguments` may name a shipped one."""
    # Cluster jobs read this file again, so its content never changes.
    config_file = out.resolve() / STATE / "configs" / f"{digest(config)}.json"
    if not config_file.exists():
        write_text(json.dumps(config), config_file)
    line = [
        *(sys.executable, "-P", "-m", __name__),
        *("--snakefile", ROOT / snakefile, "--workflow-profile", ROOT / "profiles" / "default"),
        *("--directory", out, "--configfile", config_file, "--cores", str(cores)),
        *_with_shipped_profiles(arguments),
    ]
    if subprocess.run(list(map(str, line))).returncode:
        full = shutil.disk_usage(out).free < _LOW_DISK_BYTES
        cause = f"the disk that holds {out} is full" if full else "the workflow stopped; see above"
        raise PingfieldError(f"{cause}. Finished results are kept, and the same command resumes")


def _with_shipped_profiles(arguments: Sequence[str]) -> list[str | Path]:
    shipped = {path.name: path for path in (ROOT / "workflow" / "profiles").iterdir()}
    return [
        shipped.get(argument, argument) if option == "--profile" else argument
        for option, argument in zip(["", *arguments], arguments, strict=False)
    ]


def _end_with(caller: psutil.Process) -> None:
    caller.wait()
    for job in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            job.kill()
    os._exit(1)


if __name__ == "__main__":
    collect_garbage_rarely()
    threading.Thread(target=_end_with, args=[psutil.Process().parent()], daemon=True).start()
    from snakemake.cli import main

    main()
