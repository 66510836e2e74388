"""Where to search and what is uncertain, as a user states it."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, model_validator

from pingfield.errors import InputError
from pingfield.mfp.inference.space import ARRAY_VALUES, SearchSpace, Span
from pingfield.ocean import Environment
from pingfield.ocean.environment import MIN_SHEAR_M_S, MIN_THICKNESS_M
from pingfield.settings import Settings, unknown

MAX_SURFACE_NODES, MAX_SURFACE_DEPTHS = 2**24, 20_000
MAX_UNCERTAIN = 12
MAX_RANGE_M = 2e7
# A span of these that starts at 0 starts where the environment allows.
LEAST_ABOVE_ZERO = {"shear_speed_m_s": MIN_SHEAR_M_S, "thickness_m": MIN_THICKNESS_M}


def _parts(form: str) -> BeforeValidator:
    """Accept text such as "100:5000:20" for a list."""

    def split(value: Any) -> Any:
        parts = value.split(":") if isinstance(value, str) else value
        if not hasattr(parts, "__len__") or len(parts) != len(form.split(":")):
            raise ValueError(f"expected {form} (got {str(value)[:60]!r})")
        return tuple(parts)

    return BeforeValidator(split)


def _ordered(span: tuple[float, ...]) -> tuple[float, ...]:
    if span[0] > span[1]:
        raise ValueError(f"{span[0]:g} is above {span[1]:g}; give the lower end first")
    return span


def _steps(grid: tuple[float, ...]) -> tuple[float, ...]:
    if not (grid[0] >= 0 and grid[1] <= MAX_RANGE_M and grid[2] > 0):
        raise ValueError(f"FROM and TO must be from 0 to {MAX_RANGE_M:g} m, and STEP positive")
    return _ordered(grid)


Limits = Annotated[Span, _parts("LOW:HIGH"), AfterValidator(_ordered)]
Steps = Annotated[tuple[float, float, float], _parts("FROM:TO:STEP"), AfterValidator(_steps)]


def default_uncertainty(environment: Environment, phone_depths_m: np.ndarray) -> dict[str, Span]:
    """Water depth ±2% and at most ±3 m, array depth ±1 m, and tilt ±1°."""
    depth_m = environment.water_depth_m
    margin_m = min(0.02 * depth_m, 3.0)
    tilt_m = float(np.ptp(phone_depths_m) * np.tan(np.radians(1)))
    return {
        "water_depth_m": (depth_m - margin_m, depth_m + margin_m),
        "array_offset_m": (-1.0, 1.0),
        "array_tilt_m": (-tilt_m, tilt_m),
    }


class SearchPlan(Settings):
    """The extent of a search, and the spans of what is uncertain."""

    ranges_m: Steps
    """From, to, and the step of the surfaces."""
    depths_m: Steps
    """From, to, and the step of the surfaces."""
    uncertain: dict[str, Limits] = {}  # noqa: RUF012 (pydantic copies it)
    """Low and high ends, by name, in place of the defaults or beside them."""
    exact_environment: bool = False
    """Take all that `uncertain` does not name as exact."""

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        nodes = [(high - low) / step + 1 for low, high, step in (self.ranges_m, self.depths_m)]
        if nodes[0] * nodes[1] > MAX_SURFACE_NODES or nodes[1] > MAX_SURFACE_DEPTHS:
            raise ValueError(
                f"{nodes[0]:.3g} ranges by {nodes[1]:.3g} depths pass the limit of "
                f"{MAX_SURFACE_NODES} nodes or {MAX_SURFACE_DEPTHS} depths; take larger steps, "
                "which cost no accuracy"
            )
        if len(self.uncertain) > MAX_UNCERTAIN:
            raise ValueError(f"uncertain: more than the limit of {MAX_UNCERTAIN} values")
        return self

    def spans(self, environment: Environment, phone_depths_m: np.ndarray) -> dict[str, Span]:
        """The span of each uncertain value, defaults included, if the search makes sense there."""
        known = [*ARRAY_VALUES, *environment.named_values()]
        for name in self.uncertain.keys() - known:
            raise InputError(f"uncertain: {unknown('value', name, known)}")
        spans = {} if self.exact_environment else default_uncertainty(environment, phone_depths_m)
        spans |= self.uncertain
        for name, (low, high) in self.uncertain.items():
            if low == 0 and high > (least := LEAST_ABOVE_ZERO.get(name.split(".")[-1], 0)):
                spans[name] = least, high
        if spans.get("water_depth_m", [1])[0] <= 0:
            raise InputError("uncertain: water_depth_m is the depth itself, not a change of it")
        for end in 0, 1:
            ocean = {name: span[end] for name, span in spans.items() if name not in ARRAY_VALUES}
            try:
                water_m = environment.with_values(ocean).water_depth_m
            except InputError as error:
                raise InputError(f"uncertain: {error}") from None
        offsets_m = spans.get("array_offset_m", (0.0, 0.0))
        if (deepest_m := phone_depths_m.max() + offsets_m[0]) > 1.02 * water_m:
            raise InputError(f"the phone at {deepest_m:g} m is below the seabed, at {water_m:g} m")
        if max(np.abs([*offsets_m, *spans.get("array_tilt_m", ())])) > water_m:
            raise InputError("uncertain: the array's offset and tilt must be less than the depth")
        if self.depths_m[0] > water_m:
            raise InputError(f"depths_m: the search starts below the seabed, at {water_m:g} m")
        if self.depths_m[1] == 0:
            raise InputError("depths_m: the search must reach below the surface")
        if self.ranges_m[1] < water_m:
            raise InputError(
                f"ranges_m: the search ends at {self.ranges_m[1]:g} m, less than the water is "
                "deep; ranges are in metres"
            )
        return spans

    def space(
        self,
        environment: Environment,
        frequencies_hz: Sequence[float] | np.ndarray,
        phone_depths_m: np.ndarray,
    ) -> SearchSpace:
        """The search, which ends at the deepest seabed."""
        spans = self.spans(environment, phone_depths_m)
        water_m = spans.get("water_depth_m", [environment.water_depth_m])[-1]
        box_m = self.ranges_m[:2], (self.depths_m[0], min(self.depths_m[1], water_m))
        tones_hz = np.asarray(frequencies_hz).tolist()
        return SearchSpace(environment, tones_hz, phone_depths_m, *box_m, spans)

    def fixed(self) -> Self:
        """The same search with the environment taken as exact."""
        return self.model_copy(update={"uncertain": {}, "exact_environment": True})

    def grid_m(self, space: SearchSpace) -> tuple[np.ndarray, np.ndarray]:
        """The ranges and depths of the surfaces."""
        steps = self.ranges_m[2], self.depths_m[2]
        ranges_m, depths_m = (
            low + step * np.arange(int((high - low) / step + 1e-9) + 1)
            for (low, high), step in zip(space.bounds.T[:2], steps, strict=True)
        )
        return ranges_m, depths_m
