"""Runs each job in a process of its own, if possible forked from one that has done the imports.

Importing takes a second, which is as long as many jobs work.
"""

import multiprocessing
import os
import sys
import tempfile
from functools import cache
from multiprocessing.connection import wait
from multiprocessing.util import get_temp_dir
from pathlib import Path
from threading import Lock
from typing import Any

from pingfield.errors import PingfieldError
from pingfield.runtime.process import exit_on_error

# Threads would change how matrix products round, and each job has one core.
_THREADS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
# Starting a job polls all the others. If two threads read one's exit status, the second gets 255.
_STATUS = Lock()
_LONGEST_TMPDIR = 70  # A socket's path may have 103 bytes, and multiprocessing adds 32.


def run_job(folder: Path, out: Path, log: object, function: str, *arguments: object) -> None:
    """Run `jobs.function(out, *arguments)` in `folder`, with its errors in `log`."""
    work = folder, out.absolute(), Path(str(log)).absolute(), function, *arguments
    with _STATUS:
        job = context().Process(target=_work, args=work)
        job.start()
    wait([job.sentinel])
    with _STATUS:
        job.join()
    if job.exitcode:
        said = Path(str(log)).read_text(errors="replace") if Path(str(log)).exists() else ""
        raise PingfieldError(said.strip().rpartition("\n")[2] or f"exit status {job.exitcode}")


@cache
def context() -> Any:
    """The first call starts the imports, and does not wait for them."""
    os.environ.update({f"{name}_NUM_THREADS": "1" for name in _THREADS}, VECLIB_MAXIMUM_THREADS="1")
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    usual = tempfile.gettempdir()
    try:  # multiprocessing keeps the folder that it makes here, for the forkserver's socket.
        tempfile.tempdir = usual if len(os.fsencode(usual)) <= _LONGEST_TMPDIR else "/tmp"
        get_temp_dir()
    finally:
        tempfile.tempdir = usual
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload(["pingfield.pipeline.preload"])
    forkserver.ensure_running()
    return multiprocessing.get_context("forkserver")


def _work(folder: Path, out: Path, log: Path, function: str, *arguments: object) -> None:
    with exit_on_error():
        from pingfield.pipeline import jobs
        from pingfield.pipeline.receipts import Receipts

        if log.is_relative_to(out):
            Receipts(out).reserve([log.relative_to(out).as_posix()])
        with log.open("w") as errors:
            os.dup2(errors.fileno(), sys.stderr.fileno())
        os.chdir(folder)
        getattr(jobs, function)(out, *arguments)
