"""Computes a sweep's points in forks of this process, which start in no time."""

import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from threadpoolctl import threadpool_limits

from pingfield.errors import InputError, PingfieldError
from pingfield.pipeline.digests import package_files
from pingfield.pipeline.recipes import Recipe
from pingfield.pipeline.sweeps.store import compute_point
from pingfield.runtime import own
from pingfield.runtime.process import end_with
from pingfield.runtime.progress import Progress

_TASKS_FOR_EACH_CORE = 25

_work: tuple[Path, list[Recipe]]


def compute_here(out: Path, points: list[Recipe], cores: int, progress: Progress) -> None:
    """Compute and store `points`, on `cores` cores."""
    size = -(-len(points) // (cores * _TASKS_FOR_EACH_CORE))
    fork, others = multiprocessing.get_context("fork"), multiprocessing.active_children()
    start = os.getpid(), out.absolute(), sorted(points, key=lambda point: [*point.files])
    with ProcessPoolExecutor(min(cores, len(points)), fork, _start, start) as pool:
        try:
            tasks = [pool.submit(_compute, first, size) for first in range(0, len(points), size)]
            for done, task in enumerate(as_completed(tasks), start=1):
                task.result()
                progress(done / len(tasks))
        except BrokenProcessPool:
            raise PingfieldError("a worker died, perhaps for lack of memory") from None
        except BaseException:
            for worker in set(multiprocessing.active_children()) - set(others):
                worker.kill()
            raise


def _start(caller_pid: int, out: Path, points: list[Recipe]) -> None:
    global _work
    _work = out, points
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with(caller_pid)
    # Threads would change how matrix products round. The variable is for libraries yet to load.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threadpool_limits(1)


def _compute(first: int, size: int) -> None:
    out, points = _work
    try:
        for point in points[first : first + size]:
            compute_point(out, point, package_files())
    except Exception as error:
        if in_own_code := own.blame(error):  # The traceback does not leave this process.
            raise InputError(in_own_code) from error
        raise
