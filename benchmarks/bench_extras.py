"""The `extras` target at full size."""

from collections.abc import Iterator

from commands import in_empty_folder
from timing import Ratio


def measure() -> Iterator[Ratio]:
    in_empty_folder("reproduce", "extras", content={"preset": "quick"})  # Compiles the kernels.
    cpu_s, wall_s = in_empty_folder("reproduce", "extras", "--cores", "2")
    yield Ratio("extras: four minutes, against wall time on two cores", 240, wall_s, 1)
    yield Ratio("extras: CPU time over wall time", cpu_s, wall_s)
