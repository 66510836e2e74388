"""A range-independent waveguide: water, fluid sediments, and what lies below them."""

from collections.abc import Iterator, Mapping
from itertools import accumulate, pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, field_validator, model_validator

from pingfield.errors import InputError
from pingfield.ocean.profile import Interpolation, Profile
from pingfield.settings import Settings, Several, unknown

MAX_PROFILE_POINTS = 100_000
MAX_SEDIMENTS = 500
MAX_FREQUENCY_HZ = 1e7
MIN_SPEED_M_S = 50
MIN_SHEAR_M_S = 1
MIN_THICKNESS_M = 1e-6
MAX_DB_PER_WAVELENGTH = 20
_OPTIONAL_NUMBERS = ("min_phase_speed_m_s", "max_phase_speed_m_s", "linear_above_hz")

Depth = Annotated[float, Field(ge=0, le=100_000)]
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


class Environment(Settings):
    """Everything about the ocean that the normal modes depend on."""

    description: str = ""
    """What this is, and where its values come from."""
    water_depth_m: Thickness
    """Depth of the seabed. The water's profile is cut there, or extended or stretched to it."""
    water: Water
    """The water column."""
    sediments: tuple[Sediment, ...] = Field((), max_length=MAX_SEDIMENTS)
    """Fluid layers under the water, from the top down."""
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
        return self

    @property
    def layers(self) -> tuple[Layer, ...]:
        """The water, then the sediments."""
        return (self.water, *self.sediments)

    @property
    def interfaces_m(self) -> NDArray[np.float64]:
        """Depths of the surface, the seabed and the base of each sediment."""
        return np.array(self._interfaces_m())

    def _interfaces_m(self) -> list[float]:
        return [0.0, *accumulate([self.water_depth_m, *[s.thickness_m for s in self.sediments]])]

    @property
    def trapping_speed_m_s(self) -> float:
        """The phase speed above which a mode leaks into the half-space.

        It is the shear speed where that exceeds the water's slowest; slower shear only adds loss.
        """
        if not isinstance(self.bottom, HalfSpace):
            return np.inf
        fast_shear = self.bottom.shear_speed_m_s > min(self.water.sound_speed_m_s)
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
        return dict(_numbers(self))

    def with_values(self, changes: Mapping[str, float]) -> Self:
        """A validated copy with some of `named_values` changed. A profile moves with its top."""
        fields = dict(vars(self))
        for name in sorted(changes, key=len):  # Whole profiles before their points.
            try:
                _assign(fields, name.split("."), float(changes[name]))
            except LookupError:
                raise InputError(self._unknown(name)) from None
        return self.parse(fields)

    def _unknown(self, name: str) -> str:
        known = self.named_values()
        profile, _, index = name.rpartition(".")
        if index.isdecimal() and f"{profile}.0" in known:
            points = sum(other.startswith(f"{profile}.") for other in known)
            return f"{name}: the points of this profile are numbered from 0 to {points - 1}"
        whole = [other for other in known if not other.rpartition(".")[2].isdecimal()]
        return unknown("environment value", name, whole)


def _numbers(value: Any, name: str = "") -> Iterator[tuple[str, float]]:
    if isinstance(value, float):
        yield name, value
    elif isinstance(value, Settings):
        for key, part in vars(value).items():
            yield from _numbers(part, f"{name}.{key}" if name else key)
    elif isinstance(value, tuple):
        if value and isinstance(value[0], float):
            yield name, value[0]
        for index, part in enumerate(value):
            yield from _numbers(part, f"{name}.{index}")


def _assign(holder: Any, path: list[str], value: float) -> None:
    """Open only the parts on the way to the number, so that only they are validated again."""
    key: Any = path[0]
    if isinstance(holder, list) and key.isdecimal():
        key = int(key)
    elif not isinstance(holder, dict):
        raise LookupError
    part = holder[key]
    if isinstance(part, tuple):
        part = holder[key] = list(part)
    elif isinstance(part, Settings):
        part = holder[key] = dict(vars(part))
    if path[1:]:
        _assign(part, path[1:], value)
    elif isinstance(part, list) and isinstance(part[0], float):
        holder[key] = [value + (point - part[0]) for point in part]
    elif isinstance(part, float) or (part is None and key in _OPTIONAL_NUMBERS):
        holder[key] = value
    else:
        raise LookupError
