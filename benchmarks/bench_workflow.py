"""The whole reproduction, sweeps, and the command's start-up."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench_mfp import numpy_chain_seconds
from timing import Ratio, cpu_seconds

from pingfield.pipeline.sweeps.definition import load_sweep
from pingfield.resources import PAPERS

PAPER_CHAINS = 22_000


def measure() -> Iterator[Ratio]:
    help_s = cpu_seconds(lambda: _python("-m", "pingfield", "--help"))
    imports_s = cpu_seconds(lambda: _python("-c", "import typer, typer.rich_utils"))
    yield Ratio("pingfield --help: importing typer and rich", imports_s, help_s)

    _in_empty_folder("reproduce", *PAPERS, content={"preset": "quick"})  # Compiles the kernels.
    cpu_s, wall_s = _in_empty_folder("reproduce", *PAPERS, "--cores", "2")
    baseline_s = PAPER_CHAINS * numpy_chain_seconds()
    yield Ratio("both papers: NumPy's 22,000 chains, in CPU time", baseline_s, cpu_s, 50)
    yield Ratio("both papers: CPU time over wall time, on two cores", cpu_s, wall_s)

    def study_seconds(realizations: int) -> float:
        study = {"processors": "exact", "realizations": realizations}
        return _in_empty_folder(
            "reproduce", "mfp", content={"preset": "quick", "mfp_localization": study}
        )[0]

    name = "reproduce mfp: 10 × the realizations, against 10 × the time"
    yield Ratio(name, 10 * study_seconds(2000), study_seconds(20_000))

    points = load_sweep(_cheap_sweep(1000), Path()).points
    arithmetic_s = cpu_seconds(
        lambda: [point.experiment.run(point.parameters, 1) for point in points], 1, warm=False
    )
    small_s, large_s = (
        _in_empty_folder("sweep", content=_cheap_sweep(n))[0] for n in (1000, 10_000)
    )
    name = "sweep of 1000 cheap points: the same in a bare loop"
    yield Ratio(name, arithmetic_s, small_s, 1 / 1.5)
    yield Ratio("sweep: 10 × the points, against 10 × the time", 10 * small_s, large_s)


def _cheap_sweep(points: int) -> dict:
    axes = {
        "design_snr_db": {"from": 4, "to": 18, "count": points // 10},
        "duration": {"from": 1, "to": 10, "step": 1},
    }
    return {"experiment": "page_detection", "base": {"snr_db": 5, "pings": 0}, "axes": axes}


def _in_empty_folder(*arguments: str, content: dict | None = None) -> tuple[float, float]:
    """The CPU and wall seconds of a command, with `content` as its config or sweep file."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "run.yaml")
        file.write_text(json.dumps(content or {}))
        given = [file] if arguments[0] == "sweep" else ["--config", file]
        line = ["-m", "pingfield", *arguments, *given, "--out", folder]
        start = time.perf_counter()
        return cpu_seconds(lambda: _python(*line), 1, warm=False), time.perf_counter() - start


def _python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
