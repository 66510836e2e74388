"""The whole reproduction, sweeps, and the command's start-up."""

from collections.abc import Iterator
from pathlib import Path

from bench_mfp import numpy_chain_seconds
from commands import in_empty_folder, python
from timing import Ratio, cpu_seconds

from pingfield.pipeline.sweeps.definition import load_sweep
from pingfield.runtime.resources import PAPERS
from pingfield.studies.page._design import page_threshold

PAPER_CHAINS = 22_000


def measure() -> Iterator[Ratio]:
    help_s = cpu_seconds(lambda: python("-m", "pingfield", "--help"))
    imports_s = cpu_seconds(lambda: python("-c", "import typer, typer.rich_utils"))
    yield Ratio("pingfield --help: importing typer and rich", imports_s, help_s)

    in_empty_folder("reproduce", *PAPERS, content={"preset": "quick"})  # Compiles the kernels.
    cpu_s, wall_s = in_empty_folder("reproduce", *PAPERS, "--cores", "2")
    baseline_s = PAPER_CHAINS * numpy_chain_seconds()
    yield Ratio("both papers: NumPy's 22,000 chains, in CPU time", baseline_s, cpu_s, 50)
    yield Ratio("both papers: CPU time over wall time, on two cores", cpu_s, wall_s)

    def study_seconds(realizations: int) -> float:
        study = {"processors": "exact", "realizations": realizations}
        return in_empty_folder(
            "reproduce", "mfp", content={"preset": "quick", "mfp_localization": study}
        )[0]

    name = "reproduce mfp: 10 × the realizations, against 10 × the time"
    yield Ratio(name, 10 * study_seconds(2000), study_seconds(20_000))

    points = load_sweep(_cheap_sweep(1000), Path()).points

    def bare_loop() -> None:
        page_threshold.cache_clear()
        for point in points:
            point.experiment.run(point.parameters, 1)

    arithmetic_s = cpu_seconds(bare_loop, 3)
    small_s = min(in_empty_folder("sweep", content=_cheap_sweep(1000))[0] for _ in range(3))
    large_s = in_empty_folder("sweep", content=_cheap_sweep(10_000))[0]
    name = "sweep of 1000 cheap points: the same in a bare loop"
    yield Ratio(name, arithmetic_s, small_s)
    yield Ratio("sweep: 10 × the points, against 10 × the time", 10 * small_s, large_s)


def _cheap_sweep(points: int) -> dict:
    axes = {
        "design_snr_db": {"from": 4, "to": 18, "count": points // 10},
        "duration": {"from": 1, "to": 10, "step": 1},
    }
    return {"experiment": "page_detection", "base": {"snr_db": 5, "pings": 0}, "axes": axes}
