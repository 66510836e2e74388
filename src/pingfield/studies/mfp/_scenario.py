"""The set-up that the paper's experiments share: ocean, array, search grid and source."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Literal, Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.io.environments import EnvironmentField, read_environment
from pingfield.mfp.simulation import complex_normal, source_spectrum, tone_levels_db
from pingfield.ocean import Environment, Modes, pressure, solve_modes
from pingfield.settings import Several, assumed
from pingfield.streams import stream
from pingfield.studies.mfp._search import Distinct, Search, Tones

TWO_TONES_HZ = (175.0, 375.0)
FOUR_TONES_HZ = (75.0, 275.0, 525.0, 600.0)
SEA_TRIAL_TONES_HZ = (50.0, 175.0, 375.0, 425.0)
# The one fitted value: with it Bartlett's PCL at 10 dB is the published 0.32 (40,000 realizations).
FITTED_SPREAD_DB = 9.8
FITTED_NOTE = f"Tone levels fitted to the paper: {FITTED_SPREAD_DB:g} dB spread"
# What the quick preset changes in several studies.
SHORT_CHAINS = {"iterations": 200, "burn_in": 50}
COARSE_GRID = {"range_step_m": 100, "depth_from_m": 4, "depth_step_m": 4}

# Surfaces are computed in single precision, which resolves the residual up to about 50 dB.
Snr = Annotated[float, Field(ge=-50, le=50)]
Snrs = Annotated[Several[Snr], Distinct]
Spread = Annotated[float, Field(ge=-40, le=40)]


@cache
def stand_in_site() -> Environment:
    return read_environment("hudson_canyon")


class Site(Search):
    """Everything but the source."""

    environment: EnvironmentField = assumed("hudson_canyon")
    """By default a stand-in for the paper's site. Data and replicas sum its trapped modes alone."""
    water_depth_mismatch_m: float = Field(0, ge=-100, le=100)
    """How much deeper the water is for the data than for the replicas."""
    phones: int = Field(24, ge=2, le=256)
    """Equally spaced phones on the vertical array."""
    shallowest_phone_m: float = assumed(14.95, gt=0)
    """Depth of the top phone."""
    deepest_phone_m: float = assumed(72.45, gt=0)
    """Depth of the bottom phone."""
    range_from_m: float = assumed(100, gt=0)
    """Nearest range searched."""
    range_to_m: float = assumed(5000, gt=0, le=1e6)
    """Farthest range searched."""
    range_step_m: float = assumed(20, ge=0.01)
    """Range step of the search grid."""
    depth_from_m: float = assumed(2, gt=0)
    """Shallowest source depth searched."""
    depth_to_m: float = assumed(72, gt=0)
    """Deepest source depth searched."""
    depth_step_m: float = assumed(2, ge=0.01)
    """Depth step of the search grid."""
    snr_definition: Literal["per_part", "usual"] = assumed("usual")
    """The usual ‖μG‖²/2σ², or ‖μG‖²/σ², which reads 3 dB higher; averaged over the tones."""
    tone_spread_db: Spread | Literal["fitted"] = assumed("fitted")
    """The fall in level from the lowest tone to the highest, linear in log frequency. `fitted` is
    9.8 dB, fitted to Bartlett's published PCL at 10 dB, and holds only for the default ocean and
    tones."""
    source_phases: Literal["random", "zero"] = assumed("random")
    """The source's phase at each tone: drawn anew for each realization, or zero."""

    @model_validator(mode="after")
    def _check_site(self) -> Self:
        values = dict(self)
        for smaller, larger in [
            ("shallowest_phone_m", "deepest_phone_m"),
            ("range_from_m", "range_to_m"),
            ("depth_from_m", "depth_to_m"),
        ]:
            if values[smaller] >= values[larger]:
                raise ValueError(f"{smaller} must be less than {larger} ({values[larger]:g})")
        for key in "deepest_phone_m", "depth_to_m":
            self.check_in_water(key, values[key])
        self.environment.require_flat("the paper's experiment")
        if self.environment.water_depth_m + self.water_depth_mismatch_m <= 0:
            raise ValueError("water_depth_mismatch_m leaves no water")
        if self.environment != stand_in_site():
            self.refuse_fitted("another environment")
        return self

    def refuse_fitted(self, change: str) -> None:
        if self.tone_spread_db == "fitted":
            raise ValueError(
                f"tone_spread_db was fitted to the paper's own ocean and tones, so with {change} "
                "give it a value (0 for equal tones). To test processors in a set-up of your own, "
                "use the experiment mfp_comparison, and put its keys under that name"
            )

    @property
    def spread_db(self) -> float:
        return FITTED_SPREAD_DB if self.tone_spread_db == "fitted" else self.tone_spread_db

    def with_spread(self, data: xr.Dataset) -> xr.Dataset:
        """A result that states the spread. Sweeps show a variable's `comment`."""
        if self.tone_spread_db == "fitted":
            data = data.assign({k: v.assign_attrs(comment=FITTED_NOTE) for k, v in data.items()})
        return data.assign_attrs(tone_spread_db=self.spread_db)

    def check_in_water(self, key: str, depth_m: float) -> None:
        if depth_m > (bottom_m := self.environment.water_depth_m):
            raise ValueError(f"{key} ({depth_m:g}) lies below the {bottom_m:g} m of water")

    @property
    def true_environment(self) -> Environment:
        depth_m = self.environment.water_depth_m + self.water_depth_mismatch_m
        return self.environment.with_values({"water_depth_m": depth_m})

    def with_seabed(self, change_m_s: float) -> Environment:
        """The environment with every layer of its seabed faster by `change_m_s`."""
        speeds = {
            name: speed + change_m_s
            for name, speed in self.environment.named_values().items()
            if name.startswith(("sediments", "bottom")) and "sound_speed_m_s" in name
        }
        return self.environment.with_values(speeds)

    @property
    def phones_m(self) -> np.ndarray:
        return np.linspace(self.shallowest_phone_m, self.deepest_phone_m, self.phones)

    @property
    def steps_m(self) -> list[tuple[float, float, float]]:
        return [
            (self.range_from_m, self.range_to_m, self.range_step_m),
            (self.depth_from_m, self.depth_to_m, self.depth_step_m),
        ]

    def draw_phases_rad(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return super().draw_phases_rad(count, rng) * (self.source_phases == "random")


class Placement(Site):
    """A site with a source in it."""

    source_range_m: float = Field(2000, gt=0, le=1e6)
    """True range of the source."""
    source_depth_m: float = Field(36, gt=0)
    """True depth of the source."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        self.check_in_water("source_depth_m", self.source_depth_m)
        return self

    @property
    def source_m(self) -> tuple[float, float]:
        return self.source_range_m, self.source_depth_m


class Scenario(Placement):
    """A source that sends tones."""

    frequencies_hz: Tones = TWO_TONES_HZ
    """The source's tones."""

    @model_validator(mode="after")
    def _check_tones(self) -> Self:
        self.check_tones(self.true_environment, "range_step_m")
        if tuple(sorted(self.frequencies_hz)) not in (
            TWO_TONES_HZ,
            FOUR_TONES_HZ,
            SEA_TRIAL_TONES_HZ,
        ):
            self.refuse_fitted("other frequencies_hz")
        return self

    def true_modes(self) -> list[Modes]:
        return [solve_modes(self.true_environment, frequency) for frequency in self.frequencies_hz]

    def field_from(self, modes: list[Modes], range_m: float, depth_m: float) -> np.ndarray:
        """The field (tone, phone) of a source at this place."""
        return np.stack([pressure(m, self.phones_m, [range_m], [depth_m])[0, 0] for m in modes])

    def source_field(self) -> np.ndarray:
        """The true field (tone, phone) of the source."""
        return self.field_from(self.true_modes(), *self.source_m)

    def spectrum(self, field: np.ndarray, snr_db: np.ndarray, phases_rad: np.ndarray) -> np.ndarray:
        """The source spectrum (snr, tone) that gives `field` each SNR, by `snr_definition`."""
        offset_db = 10 * np.log10(2) if self.snr_definition == "per_part" else 0
        levels_db = tone_levels_db(self.frequencies_hz, self.spread_db) - offset_db
        return source_spectrum(field, np.reshape(snr_db, (-1, 1)) + levels_db, phases_rad)


@dataclass(frozen=True)
class Realization:
    """What is random in a trial. Every SNR and processor sees the same realization.

    That is the source's phases (tone,), the phasor by which each snapshot turns them all, and each
    hypothesis's noise (tone, snapshot, phone). More snapshots leave the first as it is.
    """

    phases_rad: np.ndarray
    phasors: np.ndarray
    noise: np.ndarray
    noise_alone: np.ndarray

    @classmethod
    def draw(cls, scenario: Search, seed: int, index: int, snapshots: int = 1) -> Self:
        rng, tones = stream(seed, "mfp realization", index), len(scenario.frequencies_hz)
        phases_rad = scenario.draw_phases_rad(tones, rng)
        noises = np.moveaxis(
            complex_normal(rng, (snapshots, 2, tones, len(scenario.phones_m))), 0, 2
        )
        phasors = np.exp(1j * np.append(0, scenario.draw_phases_rad(snapshots - 1, rng)))
        return cls(phases_rad, phasors, *noises)

    def signal(self, field: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
        """The source's part of the data, (snr, tone, snapshot, phone)."""
        return (spectrum[..., None] * field)[..., None, :] * self.phasors[:, None]

    def pressure(self, field: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
        """The data (14), in the same shape."""
        return self.signal(field, spectrum) + self.noise
