"""A waveguide: water, fluid sediments, and what lies below them, flat or changing with range."""

import math
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, TypeAdapter, field_validator, model_validator

from pingfield.errors import InputError
from pingfield.ocean.dotted import changed, numbers
from pingfield.ocean.profile import Interpolation, Profile
from pingfield.settings import Settings, Several, unknown

MAX_PROFILE_POINTS = 100_000
MAX_SEDIMENTS = 500
MAX_SLOPE_DEG = 30
MAX_FREQUENCY_HZ = 1e7
MIN_SPEED_M_S = 50
MIN_SHEAR_M_S = 1
MIN_THICKNESS_M = 1e-6
MAX_DB_PER_WAVELENGTH = 20

Depth = Annotated[float, Field(ge=0, le=100_000)]
Range = Annotated[float, Field(ge=0, le=2e7)]
Thickness = Annotated[float, Field(ge=MIN_THICKNESS_M, le=100_000)]
Speed = Annotated[float, Field(ge=MIN_SPEED_M_S, le=20_000)]
Density = Annotated[float, Field(ge=1e-4, le=25)]
Attenuation = Annotated[float, Field(ge=0, le=MAX_DB_PER_WAVELENGTH)]
Frequency = Annotated[float, Field(ge=1e-3, le=MAX_FREQUENCY_HZ)]


class PowerLaw(Settings):
    """Loss per metre that does not grow in proportion to frequency."""

    reference_hz: Frequency
    """The frequency at which the medium's attenuation is given."""
    exponent: float = Field(ge=0, le=4)
    """Loss per metre grows as frequency to this power."""
    linear_above_hz: float | None = Field(None, ge=1e-3)
    """Above this frequency the exponent is 1."""

    def factor(self, frequency_hz: float) -> float:
        """Loss per wavelength at this frequency, over that at the reference."""
        knee_hz = self.linear_above_hz or np.inf
        return (min(frequency_hz, knee_hz) / min(self.reference_hz, knee_hz)) ** (self.exponent - 1)


class Layer(Settings):
    """A fluid of one density, whose sound speed and attenuation may vary with depth."""

    depth_m: Several[Depth] | None = None
    """Depths of the listed values below the layer's top; without them, evenly from top to base."""
    sound_speed_m_s: Several[Speed]
    """One speed, or a profile. Beyond its first and last depths it stays constant."""
    density_g_cm3: Density
    """Density."""
    attenuation_db_per_wavelength: Several[Attenuation] = (0.0,)
    """One attenuation, or one for each speed."""
    attenuation_law: PowerLaw | None = None
    """How loss varies with frequency, if not in proportion to it."""

    @model_validator(mode="after")
    def _check_profile(self) -> Self:
        points = len(self.sound_speed_m_s)
        if points > MAX_PROFILE_POINTS:
            raise ValueError(f"sound_speed_m_s has more than {MAX_PROFILE_POINTS} points")
        if len(self.attenuation_db_per_wavelength) not in (1, points):
            raise ValueError("attenuation_db_per_wavelength needs one value, or one for each speed")
        if self.depth_m and len(self.depth_m) != points:
            raise ValueError(f"depth_m has {len(self.depth_m)} values, sound_speed_m_s {points}")
        for upper, lower in pairwise(self.depth_m or ()):
            if lower - upper < 1e-9:
                raise ValueError(f"depth_m must increase, but {lower:g} follows {upper:g}")
        return self


class Water(Layer):
    """The water column."""

    density_g_cm3: Density = 1.0
    """Density."""


class WaterAtRange(Water):
    """One of several profiles. Between two, the values at each depth are linear in range."""

    range_m: Range
    """Where the water is like this. The first and the last hold beyond their ranges."""


class Bathymetry(Settings):
    """The seabed's depth against range: linear between the points, and constant beyond them."""

    range_m: Several[Range]
    """Rising ranges."""
    depth_m: Several[Depth]
    """The depth at each; 0 is land."""

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        ranges, depths = self.range_m, self.depth_m
        if len(ranges) != len(depths):
            raise ValueError(f"range_m has {len(ranges)} values, depth_m {len(depths)}")
        if len(ranges) > MAX_PROFILE_POINTS:
            raise ValueError(f"range_m has more than {MAX_PROFILE_POINTS} points")
        for (near, far), (first, second) in zip(pairwise(ranges), pairwise(depths), strict=True):
            if far < near or (far, second) == (near, first):
                raise ValueError(f"range_m must increase, but {far:g} follows {near:g}")
            if (slope := math.degrees(math.atan2(abs(second - first), far - near))) > MAX_SLOPE_DEG:
                raise ValueError(
                    f"from {near:g} to {far:g} m the seabed is a cliff of {slope:.0f}°, which "
                    f"would send sound back; the limit is {MAX_SLOPE_DEG}°, and ranges are in "
                    "metres"
                )
        if depths[0] < MIN_THICKNESS_M:
            raise ValueError("the depth at range 0 is 0, so the source or the array is on land")
        return self

    def at(self, ranges_m: ArrayLike) -> NDArray[np.float64]:
        """The depth at each range."""
        return np.interp(np.asarray(ranges_m, float), self.range_m, self.depth_m)

    def between(self, near_m: float, far_m: float) -> NDArray[np.float64]:
        """The ranges and depths (2, points) of the two ends and of the points between them."""
        ranges = [near_m, *(r for r in self.range_m if near_m < r < far_m), far_m]
        return np.array([ranges, self.at(ranges)])


class Sediment(Layer):
    """A fluid layer of the seabed."""

    thickness_m: Thickness
    """Thickness."""

    @model_validator(mode="after")
    def _check_top(self) -> Self:
        if self.depth_m and self.depth_m[0]:
            raise ValueError("depth_m counts from the top of this layer, so it must start at 0")
        return self


class HalfSpace(Settings):
    """A uniform fluid or solid that extends downwards without end."""

    sound_speed_m_s: Speed
    """Compressional speed."""
    density_g_cm3: Density
    """Density."""
    attenuation_db_per_wavelength: Attenuation = 0.0
    """Attenuation of compressional waves."""
    shear_speed_m_s: float = Field(0.0, ge=0)
    """Shear speed; zero for a fluid."""
    shear_attenuation_db_per_wavelength: Attenuation = 0.0
    """Attenuation of shear waves."""
    attenuation_law: PowerLaw | None = None
    """How loss varies with frequency, if not in proportion to it."""

    @model_validator(mode="after")
    def _check_shear(self) -> Self:
        fastest = self.sound_speed_m_s * 3**0.5 / 2  # Where the bulk modulus vanishes.
        if self.shear_speed_m_s and not MIN_SHEAR_M_S <= self.shear_speed_m_s < fastest:
            raise ValueError(f"shear_speed_m_s must be 0, or from 1 to {fastest:.0f} in this solid")
        return self


class FrancoisGarrison(Settings):
    """The sea water whose absorption Francois and Garrison's formula gives."""

    temperature_c: float = Field(20.0, ge=-3, le=45)
    """Temperature."""
    salinity_psu: float = Field(35.0, ge=0, le=50)
    """Practical salinity."""
    ph: float = Field(8.0, ge=5, le=10)
    """Acidity."""
    depth_m: float = Field(0.0, ge=0, le=12_000)
    """The one depth at which the formula is evaluated."""


if TYPE_CHECKING:  # Code that reads these two fields directly is for flat oceans.
    WaterDepth = float
    Waters = Water
else:
    WaterDepth = Thickness | Bathymetry
    Waters = Water | tuple[WaterAtRange, ...]
_THICKNESS, _WATERS = TypeAdapter[float](Thickness), TypeAdapter[Any](Several[WaterAtRange])


class Environment(Settings):
    """Everything about the ocean that the sound field depends on.

    It is `range_dependent` if `water_depth_m` is a bathymetry, or `water` a list of profiles.
    Then `at` gives the flat ocean at a range, and whatever needs a flat ocean refuses this one.
    """

    description: str = ""
    """What this is, and where its values come from."""
    water_depth_m: WaterDepth
    """Depth of the seabed. The water's profile is cut there, or extended or stretched to it."""
    water: Waters
    """The water column, or one for each of several ranges."""
    sediments: tuple[Sediment, ...] = Field((), max_length=MAX_SEDIMENTS)
    """Fluid layers under the water, from the top down. They follow the seabed."""
    bottom: HalfSpace | Literal["rigid", "pressure_release"]
    """What lies under the last layer."""
    surface: Literal["pressure_release", "rigid"] = "pressure_release"
    """The boundary at depth zero."""
    interpolation: Interpolation = "linear"
    """How sound speed varies between the points of a profile."""
    absorption: FrancoisGarrison | Literal["none", "thorp"] = "none"
    """Volume absorption, added to the attenuation of every medium."""
    min_phase_speed_m_s: float | None = Field(None, gt=0)
    """Leave out slower modes."""
    max_phase_speed_m_s: float | None = Field(None, gt=0)
    """Leave out faster modes."""

    @field_validator("water_depth_m", mode="before")
    @classmethod
    def _choose_depth(cls, depth: Any) -> Any:
        if isinstance(depth, Mapping | Bathymetry):
            return Bathymetry.model_validate(depth)
        return _THICKNESS.validate_python(depth)

    @field_validator("water", mode="before")
    @classmethod
    def _choose_water(cls, water: Any) -> Any:
        if not isinstance(water, list | tuple):
            return Water.model_validate(water)
        waters = _WATERS.validate_python(water)
        for near, far in pairwise(waters):
            if far.range_m <= near.range_m:
                raise ValueError(
                    f"range_m must increase, but {far.range_m:g} follows {near.range_m:g}"
                )
            for key in "density_g_cm3", "attenuation_law":
                if getattr(near, key) != getattr(far, key):
                    raise ValueError(f"{key} must be the same at every range")
        return waters

    @field_validator("bottom", mode="before")
    @classmethod
    def _choose_bottom(cls, bottom: Any) -> Any:
        """Report a fault against the kind of bottom that was meant, not against each kind."""
        if not isinstance(bottom, str):
            return HalfSpace.model_validate(bottom)
        if bottom not in ("rigid", "pressure_release"):
            raise ValueError(f"{bottom!r} is not 'rigid', 'pressure_release' or a half-space")
        return bottom

    @field_validator("absorption", mode="before")
    @classmethod
    def _choose_absorption(cls, absorption: Any) -> Any:
        if not isinstance(absorption, str):
            return FrancoisGarrison.model_validate(absorption)
        if absorption not in (formulas := ("none", "thorp", "francois_garrison")):
            raise ValueError(unknown("formula", absorption, formulas))
        return FrancoisGarrison() if absorption == "francois_garrison" else absorption

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        if (self.min_phase_speed_m_s or 0) >= (self.max_phase_speed_m_s or np.inf):
            raise ValueError("min_phase_speed_m_s must be below max_phase_speed_m_s")
        if self.range_dependent and not self.can_slope:
            raise ValueError(
                "an ocean that changes with range needs a fluid half-space as its bottom; "
                + (
                    f"a {self.bottom} one sends the sound of a slope back"
                    if isinstance(self.bottom, str)
                    else "the shear waves of a solid seabed are solved only in a flat ocean"
                )
            )
        return self

    @property
    def range_dependent(self) -> bool:
        """Whether the water's depth or its profile is given against range."""
        return isinstance(self.water_depth_m, Bathymetry) or isinstance(self.water, tuple)

    @property
    def can_slope(self) -> bool:
        """Whether the bottom is a fluid half-space, as any change with range needs."""
        return not getattr(self.bottom, "shear_speed_m_s", True)

    def require_flat(self, what: str) -> None:
        """Refuse an ocean that changes with range, on behalf of `what`."""
        if self.range_dependent:
            key = "water" if isinstance(self.water, tuple) else "water_depth_m"
            raise InputError(
                f"{what} needs an ocean that is the same at every range, but this one's {key} "
                "changes with range"
            )

    @property
    def bathymetry(self) -> Bathymetry:
        """The seabed's depth against range, whether or not it changes."""
        depth = self.water_depth_m
        if isinstance(depth, Bathymetry):
            return depth
        return Bathymetry(range_m=(0,), depth_m=(depth,))

    @property
    def waters(self) -> dict[float, Water]:
        """The water's profiles by their ranges, whether there are several or one."""
        if not isinstance(self.water, tuple):
            return {0.0: self.water}
        return {
            water.range_m: Water.model_construct(**{k: v for k, v in water if k != "range_m"})
            for water in self.water
        }

    def at(self, range_m: float) -> Self:
        """The flat ocean that is like this one at a range. On land its water is 1 µm deep."""
        if not self.range_dependent:
            return self
        depth_m, waters = max(float(self.bathymetry.at(range_m)), MIN_THICKNESS_M), self.waters
        index, share = divmod(np.interp(range_m, list(waters), range(len(waters))), 1)
        pair = list(waters.values())[int(index) : int(index) + 2]
        water = _blended(pair, share, depth_m, self.interpolation) if share else pair[0]
        return self.model_copy(update={"water_depth_m": depth_m, "water": water})

    @property
    def layers(self) -> tuple[Layer, ...]:
        """The water, then the sediments."""
        self.require_flat("this calculation")
        return (self.water, *self.sediments)

    @property
    def interfaces_m(self) -> NDArray[np.float64]:
        """Depths of the surface, the seabed and the base of each sediment."""
        return np.array(self._interfaces_m())

    def _interfaces_m(self) -> list[float]:
        self.require_flat("this calculation")
        return [0.0, *accumulate([self.water_depth_m, *[s.thickness_m for s in self.sediments]])]

    @property
    def trapping_speed_m_s(self) -> float:
        """The phase speed above which a mode leaks into the half-space.

        It is the shear speed where that exceeds the water's slowest; slower shear only adds loss.
        """
        if not isinstance(self.bottom, HalfSpace):
            return np.inf
        fast_shear = self.bottom.shear_speed_m_s > min(self.layers[0].sound_speed_m_s)
        return self.bottom.shear_speed_m_s if fast_shear else self.bottom.sound_speed_m_s

    def profile(self, speeds_m_s: list[Any]) -> Profile:
        """The curve through `speeds_m_s`, which holds real or complex speeds for each layer."""
        depths_m = [layer.depth_m for layer in self.layers]
        return Profile.through(self._interfaces_m(), depths_m, speeds_m_s, self.interpolation)

    def sound_speed_m_s(self, depths_m: ArrayLike) -> NDArray[np.float64]:
        """The sound speed at each depth; NaN under a rigid or pressure-release bottom."""
        speeds = self.profile([layer.sound_speed_m_s for layer in self.layers]).at(depths_m).real
        below = getattr(self.bottom, "sound_speed_m_s", np.nan)
        return np.where(np.asarray(depths_m) <= self.interfaces_m[-1], speeds, below)

    def density_g_cm3(self, depths_m: ArrayLike) -> NDArray[np.float64]:
        """The density at each depth. An interface belongs to the layer above it."""
        densities = [getattr(part, "density_g_cm3", np.nan) for part in (*self.layers, self.bottom)]
        return np.array(densities)[np.searchsorted(self.interfaces_m[1:], np.asarray(depths_m))]

    def named_values(self) -> dict[str, float]:
        """Each number in the environment, by the dotted name that `with_values` takes.

        A profile's name, such as "sediments.0.sound_speed_m_s", stands for its value at the top.
        With an index after it, the name stands for one point.
        """
        return dict(numbers(self))

    def with_values(self, changes: Mapping[str, float]) -> Self:
        """A validated copy with some of `named_values` changed. A profile moves with its top."""
        return self.parse(changed(self, changes))


def _blended(pair: list[Water], share: float, depth_m: float, curve: Interpolation) -> Water:
    """The water a `share` of the way from one profile to the next, at the depths of both."""
    listed = [w.depth_m or np.linspace(0, depth_m, len(w.sound_speed_m_s)) for w in pair]
    depths = np.unique(np.concatenate(listed).round(8))
    values = np.zeros(len(depths), complex)
    for water, weight in zip(pair, (1 - share, share), strict=True):
        # The attenuation rides along as the imaginary part.
        points = 1e-6j * np.array(water.attenuation_db_per_wavelength) + water.sound_speed_m_s
        base_m = depths[-1] + 1 if water.depth_m else depth_m
        profile = Profile.through([0, base_m], [water.depth_m], [points.tolist()], curve)
        values += weight * profile.at(depths)
    columns = depths, values.real, np.maximum(1e6 * values.imag, 0)
    keys = "depth_m", "sound_speed_m_s", "attenuation_db_per_wavelength"
    return pair[0].model_copy(
        update={key: tuple(column.tolist()) for key, column in zip(keys, columns, strict=True)}
    )
