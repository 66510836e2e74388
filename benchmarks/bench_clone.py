"""The wait from a bare clone to the report, with every cache empty, against release 0.2.0's."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Ratio, cpu_seconds

ROOT = Path(__file__).parents[1]
RELEASE = "5955682"


def measure() -> Iterator[Ratio]:
    before, now = map(_seconds, (RELEASE, "HEAD"))
    yield Ratio("make reproduce in a bare clone: 0.2.0, in wall time", before[0], now[0], 1 / 0.55)
    yield Ratio("the same, in CPU time", before[1], now[1])


def _seconds(commit: str) -> tuple[float, float]:
    """Wall and CPU time."""
    with TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        caches = "PIP_CACHE_DIR", "UV_CACHE_DIR", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"
        environ = os.environ | {name: str(Path(folder, ".caches", name)) for name in caches}
        for name in "PYTHONPATH", "PINGFIELD_DATA", "MAKEFLAGS", "ARGS":
            environ.pop(name, None)

        def make() -> None:
            line = ["make", "reproduce"]
            done = subprocess.run(line, cwd=folder, env=environ, capture_output=True, text=True)
            if done.returncode:
                raise SystemExit(done.stderr)

        start = time.perf_counter()
        cpu_s = cpu_seconds(make, 1, warm=False)
        return time.perf_counter() - start, cpu_s
