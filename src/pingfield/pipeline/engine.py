"""Runs Snakemake for `reproduce` and `sweep`, in a process that does not outlive its caller."""

import json
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from pingfield.caches import share_cache_folder
from pingfield.errors import InputError, PingfieldError
from pingfield.io.files import disk_is_full, write_text
from pingfield.pipeline.digests import digest
from pingfield.pipeline.layout import STATE
from pingfield.process import collect_garbage_rarely, exit_on_error, keep_data_folder
from pingfield.resources import ROOT

_JOB_OUTPUT_BYTES = 20 * 2**20  # About the most that removing a failed job's files can free.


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
        *(sys.executable, "-P", "-m", __name__, os.getpid()),
        *("--snakefile", ROOT / snakefile, "--workflow-profile", ROOT / "profiles" / "default"),
        *("--directory", out, "--configfile", config_file, "--cores", str(cores)),
        *_completed(arguments),
    ]
    if disk_is_full(out) or subprocess.run(list(map(str, line))).returncode:
        full = f"the disk that holds {out} is full"
        cause = full if disk_is_full(out, _JOB_OUTPUT_BYTES) else "the workflow stopped; see above"
        raise PingfieldError(f"{cause}. Finished results are kept, and the same command resumes")


def _completed(arguments: Sequence[str]) -> Iterator[str | Path]:
    """With the folder of a shipped profile, and a name that keeps Snakemake's report off ours."""
    shipped = {path.name: path for path in (ROOT / "workflow" / "profiles").iterdir()}
    padded = ["", *arguments, "-"]
    for before, word, after in zip(padded, padded[1:], padded[2:], strict=False):
        yield shipped.get(word, word) if before == "--profile" else word
        if word == "--report" and after.startswith("-"):
            yield "snakemake-report.html"


def _end_with(caller_pid: int) -> None:
    while os.getppid() == caller_pid:
        time.sleep(0.1)
    for job in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            job.kill()
    os._exit(1)


if __name__ == "__main__":
    collect_garbage_rarely()
    keep_data_folder()
    share_cache_folder()
    logging.raiseExceptions = False  # Or a full disk gives a traceback for each line of the log.
    threading.Thread(target=_end_with, args=[int(sys.argv.pop(1))], daemon=True).start()
    with exit_on_error():
        from snakemake.cli import main

        main()
