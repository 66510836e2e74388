"""What the benchmarks share. Each `bench_*.py` has `measure()`, which yields `Ratio`s."""

import resource
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Ratio:
    """A baseline's time over ours. It meets its target, if it has one, by being no smaller."""

    name: str
    baseline_s: float
    ours_s: float
    target: float | None = None
    unit: str = "s"

    @property
    def value(self) -> float:
        return self.baseline_s / self.ours_s

    def __str__(self) -> str:
        met = "met" if self.target and self.value >= self.target else "MISSED"
        goal = f"target {self.target:.3g}, {met}" if self.target else ""
        times = f"{self.baseline_s:10.4g} {self.unit} {self.ours_s:10.4g} {self.unit}"
        return f"{self.name:68} {times} {self.value:8.3g}x  {goal}"


def cpu_seconds(work: Callable[[], object], repeats: int = 5, warm: bool = True) -> float:
    """The least CPU time of several runs, child processes included, after one run to warm up."""
    if warm:
        work()
    times = []
    for _ in range(repeats):
        start = _cpu_clock()
        work()
        times.append(_cpu_clock() - start)
    return min(times)


def _cpu_clock() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
