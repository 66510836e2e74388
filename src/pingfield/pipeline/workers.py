"""Runs each job in a process of its own, forked from one that has done the imports.

Importing takes a second, which is as long as many jobs work.
"""

import multiprocessing
import os
import sys
from multiprocessing.connection import wait
from pathlib import Path
from subprocess import CalledProcessError
from threading import Lock

from pingfield.runtime.process import exit_on_error, keep_data_folder

# Threads would change how matrix products round, and each job has one core.
_THREADS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
# Starting a job polls all the others. If two threads read one's exit status, the second gets 255.
_STATUS = Lock()


def run_job(out: str | Path, log: object, fingerprint: str, step: str, *arguments: object) -> None:
    """Run one of the steps of `jobs.Job` in the folder `out`, with its errors in `log`."""
    os.environ.update({f"{name}_NUM_THREADS": "1" for name in _THREADS}, VECLIB_MAXIMUM_THREADS="1")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pingfield.pipeline.preload"])
    job = context.Process(target=_work, args=[out, str(log), fingerprint, step, *arguments])
    with _STATUS:
        job.start()
    wait([job.sentinel])
    with _STATUS:
        job.join()
    if job.exitcode:
        raise CalledProcessError(job.exitcode, step)


def _work(out: str | Path, log: str, fingerprint: str, step: str, *arguments: object) -> None:
    with Path(log).open("w") as errors:
        os.dup2(errors.fileno(), sys.stderr.fileno())
    with exit_on_error():
        from pingfield.pipeline.jobs import Job
        from pingfield.pipeline.receipts import records_name

        job = Job(fingerprint, records_name())
        keep_data_folder()
        os.chdir(out)
        getattr(job, step)(*arguments)
