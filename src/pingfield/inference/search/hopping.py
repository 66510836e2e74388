"""The one loop of every search, and its budget: basin hopping over oceans, with restarts."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from pingfield.inference.priors import SLOPE
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.search.grids import Cells
from pingfield.inference.unknowns import RANGE
from pingfield.runtime.progress import Progress

MAX_RESTARTS = 9
# A fit that leaves more than noise is given up after this many restarts in a row that gain little.
PATIENCE = 4
# A hop changes the water's depth at the source by about this share.
RISE = 0.1


class BasinHopping(ABC):
    """A search for the best ocean and array, which refines its own fork of the `model`.

    `height` is the log posterior of the best fit so far.
    """

    hops: int
    """How many are scanned at once."""

    def __init__(self, model: ForwardModel, rng: np.random.Generator) -> None:
        self.start, self.model, self.cells, self.rng = model, model.fork(), Cells.of(model), rng
        self.height = -np.inf

    @abstractmethod
    def oceans(self) -> np.ndarray:
        """New points (ocean, axis) from all over the priors, as many as one scan can afford."""

    @abstractmethod
    def scan_and_climb(self, oceans: np.ndarray, effort: float) -> tuple[np.ndarray, float]:
        """Scan range and depth in each of these `oceans`, and climb from the best places. Returns
        the maxima that were reached (maximum, axis), best first, and the height of the first."""

    @abstractmethod
    def patience(self) -> int:
        """How many restarts in a row must gain little."""

    @property
    @abstractmethod
    def mismatch(self) -> float:
        """The share of the signal that the best fit leaves."""

    @property
    @abstractmethod
    def significant(self) -> bool:
        """Whether the best fit is clearly better than noise alone would give."""

    @property
    @abstractmethod
    def beyond_chance(self) -> bool:
        """Whether no wrong model could match as well, and leave only noise."""

    @abstractmethod
    def misread(self, how: str) -> "BasinHopping":
        """A new search of the data as if they were "conjugated", or their phones "reversed"."""

    def find(self, least: int = 1, progress: Progress = lambda fraction: None) -> Self:
        """Search at least this many times, and then while the fit is in doubt."""
        failures, unsure = 0, len(self.model.centre) > 2
        for count in range(int(self.height > -np.inf), MAX_RESTARTS + 1):
            # With no other ocean to try, one restart is thorough.
            if count >= least and failures >= min(self.patience(), PATIENCE if unsure else 1):
                break
            progress(1 - 0.5**count)
            before = self.height
            self.restart(count)
            failures = 0 if _gained(before, self.height) else failures + 1
        return self

    def restart(self, number: int = 0, effort: float = 1.0) -> None:
        """Scan new oceans. The best peaks may be sidelobes in about the right ocean, so then scan
        the oceans near theirs, for as long as that gains.

        A slope strips steep modes as a soft seabed does, so every other restart is of flat seabeds.
        """
        oceans, unknowns = self.oceans(), self.model.unknowns
        free = (np.array(unknowns.names) != SLOPE) | (not (number % 2 and unknowns.may_be_flat))
        points, height = self.scan_and_climb(free * oceans[: int(effort * len(oceans))], effort)
        for _ in range(MAX_RESTARTS):
            before = height
            points, height = self.scan_and_climb(free * self._hops(points), effort / 3)
            if not _gained(before, height):
                break

    def _hops(self, best: np.ndarray) -> np.ndarray:
        """Some of the best points, with some of their values drawn anew, and other slopes.

        A slope scales range and depth as a mirage does, along a ridge too curved to climb.
        """
        unknowns, rng, count = self.model.unknowns, self.rng, self.hops
        points = best[(rng.geometric(0.4, count) - 1) % len(best)]
        redrawn = rng.random(points.shape) < rng.uniform(-0.25, 0.5, (count, 1))
        hops = np.where(redrawn, unknowns.explore(count, rng), points)
        hops[:, :2] = points[:, :2]
        if SLOPE in unknowns.names and not unknowns.stated.range_dependent:
            rises_m = rng.normal(0, RISE, count) * unknowns.value("water_depth_m", points)
            same = unknowns.value(SLOPE, hops)
            other = same + np.degrees(rises_m / points[:, RANGE])
            slopes = [other, 0 * same, same, other]
            hops[:, unknowns.names.index(SLOPE)] = np.choose(np.arange(count) % 4, slopes)
        return unknowns.clipped(hops)


def _gained(before: float, after: float) -> bool:
    return after - before > max(1, 0.03 * after)
