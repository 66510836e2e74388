"""Runs each job in a process of its own, forked from one that has done the imports.

Importing takes a second, which is as long as many jobs work.
"""

import multiprocessing
import os
import sys
from pathlib import Path
from subprocess import CalledProcessError

from pingfield.process import exit_on_error, keep_data_folder

# Threads would change how matrix products round, and each job has one core.
_THREADS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")


def run_job(out: str | Path, log: object, fingerprint: str, step: str, *arguments: object) -> None:
    """Run one of the steps of `jobs.Job` in the folder `out`, with its errors in `log`."""
    os.environ.update({f"{name}_NUM_THREADS": "1" for name in _THREADS}, VECLIB_MAXIMUM_THREADS="1")
    # glibc would otherwise hand large arrays back to the system, and fault their pages in again.
    os.environ.update(MALLOC_MMAP_THRESHOLD_=str(2**25), MALLOC_TRIM_THRESHOLD_=str(2**27))
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pingfield.pipeline.preload"])
    job = context.Process(target=_work, args=[out, str(log), fingerprint, step, *arguments])
    job.start()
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
