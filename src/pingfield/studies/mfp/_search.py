"""What every matched-field experiment has: a grid, a score, and the built-in processors' keys."""

from collections.abc import Iterator
from math import prod
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from pingfield.mfp.replicas import Replicas
from pingfield.ocean import Environment, solve_modes
from pingfield.settings import Settings, Several, assumed


def check_size(name: str, size: int, limit: int) -> None:
    """Refuse a size that would take a job past about 1 GB."""
    if size > limit:
        raise ValueError(f"{name} comes to {size:,}, above the limit of {limit:,}")


def _distinct(values: tuple) -> tuple:
    if len(set(values)) < len(values):
        raise ValueError("a value is given twice")
    return values


Distinct = AfterValidator(_distinct)
Tones = Annotated[Several[Annotated[float, Field(gt=0, le=5000)]], Field(max_length=16), Distinct]
Snapshots = Annotated[int, Field(ge=1, le=1000)]
Realizations = Annotated[int, Field(ge=1, le=200_000)]
Start = Literal["random", "peak", "truth"]


class Search(Settings):
    """A subclass says where the phones and the grid are, in keys of its own."""

    if TYPE_CHECKING:
        environment: Environment = Field(init=False)
        frequencies_hz: tuple[float, ...] = Field(init=False)

    range_tolerance_m: float = Field(200, ge=0, le=1e6)
    """Largest range error of a correct localization."""
    depth_tolerance_m: float = Field(4, ge=0, le=1e4)
    """Largest depth error of a correct localization."""
    diagonal_loading: float = Field(0.01, gt=0, le=1e6)
    """What `mvdr` adds to the CSDM's diagonal, as a share of its mean eigenvalue."""
    chain_start: Start = assumed("peak")
    """A Gibbs chain starts at the posterior's peak, at random phases, or at the true phases."""
    iterations: int = Field(2000, ge=1, le=200_000)
    """Length of each Gibbs chain."""
    burn_in: int = Field(500, ge=0)
    """Iterations dropped from the start of each chain."""

    @model_validator(mode="after")
    def _check_chains(self) -> Self:
        if self.burn_in >= self.iterations:
            raise ValueError(f"burn_in must be less than iterations ({self.iterations})")
        return self

    @property
    def phones_m(self) -> np.ndarray:
        """The phones' depths, as the processors are told them."""
        raise NotImplementedError

    @property
    def steps_m(self) -> list[tuple[float, float, float]]:
        """From, to and step, in range and in depth."""
        raise NotImplementedError

    @property
    def grid(self) -> tuple[int, ...]:
        return tuple(int((last - first) / step + 1e-9) + 1 for first, last, step in self.steps_m)

    @property
    def axes(self) -> dict[str, np.ndarray]:
        each = zip(("range_m", "depth_m"), self.steps_m, self.grid, strict=True)
        return {name: first + step * np.arange(size) for name, (first, _, step), size in each}

    def draw_phases_rad(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(-np.pi, np.pi, count)

    def position_m(self, indices: np.ndarray) -> np.ndarray:
        """Range and depth (..., 2) of grid `indices` (..., 2)."""
        first, _, step = np.transpose(self.steps_m)
        return first + indices * step

    def near(self, position_m: np.ndarray, other_m: np.ndarray | tuple[float, float]) -> np.ndarray:
        """Whether two positions (..., 2) agree within the tolerances."""
        tolerance_m = np.array([self.range_tolerance_m, self.depth_tolerance_m])
        return (np.abs(position_m - other_m) <= tolerance_m + 1e-9).all(-1)

    def replicas(self) -> Replicas:
        """The replicas on the grid (range, depth)."""
        places = self.frequencies_hz, self.phones_m, self.axes["range_m"], self.axes["depth_m"]
        return Replicas.of(self.environment, *places, whole=self.is_whole(self.environment))

    def is_whole(self, ocean: Environment) -> bool:
        """Whether this ocean's field is the whole one, and not the sum of its trapped modes."""
        return False

    def check_tones(self, true_environment: Environment, step_key: str) -> None:
        """Refuse too many replicas, and a tone that no mode carries."""
        values = len(self.frequencies_hz) * len(self.phones_m) * prod(self.grid)
        check_size(f"frequencies_hz × phones × grid cells (see {step_key})", values, 3 * 10**7)
        # Solving takes time, so it is done only where the water is under two wavelengths deep.
        lowest_hz, ocean = min(self.frequencies_hz), true_environment.at(0)
        if lowest_hz * ocean.water_depth_m < 3000 and not len(solve_modes(ocean, lowest_hz)):
            raise ValueError(f"frequencies_hz: {lowest_hz:g} Hz is below the waveguide's cut-off")


class Draws(Search):
    """Realizations of a source at several levels. A subclass says how they are drawn."""

    if TYPE_CHECKING:
        realizations: int = Field(init=False)
        snapshots: int = Field(init=False)

    @property
    def levels_db(self) -> tuple[str, tuple[float, ...]]:
        """The key that sets the source's level, which is a dimension of results, and its values."""
        raise NotImplementedError

    def draw(self, seed: int, indices: range) -> Iterator[dict[str, np.ndarray]]:
        """The variables of each realization, as `_monte_carlo.simulate` lists them."""
        raise NotImplementedError

    def check_trials(self, chunk: int) -> None:
        """Refuse sizes that a job of `chunk` realizations cannot hold."""
        (key, levels), tones, cells = self.levels_db, len(self.frequencies_hz), prod(self.grid)
        vectors, name = len(levels) * tones * self.snapshots, f"{key} × frequencies_hz × snapshots"
        check_size(f"{name} × phones", vectors * len(self.phones_m), 4 * 10**7 // chunk)
        check_size(f"{name} × grid cells", vectors * cells, 4 * 10**7)
        draws = self.iterations * tones * self.snapshots
        check_size("iterations × frequencies_hz × snapshots", draws, 10**7)
