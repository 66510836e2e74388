"""The realizations of `mfp_comparison`: any ocean, array and source, with mismatch and noise."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, PositiveFloat, TypeAdapter, model_validator

from pingfield.io.environments import EnvironmentField
from pingfield.mfp.bound import position_bound_m, position_information
from pingfield.mfp.channel import Channel, Propagation, needs_whole_field
from pingfield.mfp.observation import Observation
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.simulation import complex_normal, source_spectrum
from pingfield.ocean import Environment, surface_noise_covariance
from pingfield.options.spans import Limits, Steps
from pingfield.settings import Numbers, Several
from pingfield.streams import stream
from pingfield.studies.mfp._mismatch import Laws, Mismatch
from pingfield.studies.mfp._scenario import TWO_TONES_HZ, Realization
from pingfield.studies.mfp._search import Distinct, Draws, Realizations, Snapshots, Tones

PHONES, DEPTHS = 24, 36
SNRS_DB = tuple(range(6, 21, 2))
# Without this much white noise, surface noise on a dense array would have no inverse.
LEAST_WHITE = 1e-6


def _place(given: Any) -> Any:
    """Report a fault against the form that was meant, not against each form."""
    kind: Any = Limits if np.ndim(given) or ":" in str(given) else float
    return None if given is None else TypeAdapter(kind).validate_python(given)


Place = Annotated[float | Limits | None, BeforeValidator(_place)]
Level = Annotated[float, Field(ge=-100, le=100)]
AbsoluteLevel = Annotated[float, Field(ge=0, le=250)]


class Simulation(Draws):
    """The processors are told `environment`, the tones, the phones and the grid, and no more."""

    environment: EnvironmentField = Field("hudson_canyon")  # type: ignore[assignment]
    """The ocean that the processors assume, with the array at range 0."""
    true_environment: EnvironmentField | None = None
    """The ocean that makes the data; by default the same. Nested keys change it alone."""
    propagation: Propagation = "auto"
    """`trapped` modes, adiabatic or coupled over a slope, or the slower `whole` field. `auto` takes
    that if the modes miss a quarter of the power in the grid's far half."""
    frequencies_hz: Tones = TWO_TONES_HZ
    """The source's tones."""
    phone_depths_m: (
        Annotated[Numbers[PositiveFloat], Field(min_length=2, max_length=256)] | None
    ) = None
    """The phones of the vertical array, or "FIRST:LAST:STEP"; by default 24 over the water."""
    ranges_m: Steps = (500, 5000, 20)
    """The ranges searched: from, to and step."""
    depths_m: Steps | None = None
    """The depths searched; by default 36 over the water."""
    source_range_m: Place = None
    """The source's range, or [low, high] to draw it uniformly; by default the grid's span."""
    source_depth_m: Place = None
    """The same for its depth. A drawn depth is never under the true seabed."""
    snr_db: Annotated[Numbers[Level], Distinct] | None = None
    """Array SNR of each tone in each snapshot; by default 6 to 20 dB, in steps of 2."""
    source_level_db: Annotated[Numbers[AbsoluteLevel], Distinct] | None = None
    """In place of `snr_db`: the level of each tone, in dB re 1 µPa at 1 m."""
    noise_level_db: AbsoluteLevel | None = None
    """With `source_level_db`: a phone's noise in a snapshot's bandwidth, in dB re 1 µPa."""
    tone_levels_db: Several[Level] = (0,)
    """Added to the SNR or source level: one value for each tone, or one for all."""
    snapshots: Snapshots = 1
    """Snapshots in each realization."""
    realizations: Realizations = 1000
    """Trials at each point, and as many without the source."""
    mismatch: Laws = {}  # noqa: RUF012
    """Values of the true ocean and array to draw for each trial, by `locate`'s names."""
    phone_gain_sd_db: float = Field(0, ge=0, le=20)
    """Standard deviation of each phone's gain, drawn for each trial."""
    phone_phase_sd_deg: float = Field(0, ge=0, le=360)
    """The same for each phone's phase."""
    surface_noise_share: float = Field(0, ge=0, le=1)
    """The share of the noise's power that comes from the sea surface. The rest is white."""
    interferer_snr_db: Level | None = None
    """Mean array SNR of a second source of the same tones, present under both hypotheses."""
    interferer_range_m: Place = None
    """Its range, in the forms of `source_range_m`."""
    interferer_depth_m: Place = None
    """Its depth, in the forms of `source_depth_m`."""

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        if self.snr_db and self.source_level_db:
            raise ValueError("give snr_db or source_level_db, not both")
        if (self.source_level_db is None) != (self.noise_level_db is None):
            raise ValueError("source_level_db and noise_level_db go together; give both")
        if len(self.tone_levels_db) not in (1, tones := len(self.frequencies_hz)):
            raise ValueError(f"tone_levels_db needs one value, or one for each of {tones} tones")
        if self.interferer_snr_db is None and (self.interferer_range_m or self.interferer_depth_m):
            raise ValueError("an interferer needs its level, interferer_snr_db")
        return self

    @model_validator(mode="after")
    def _check_places(self) -> Self:
        if self.ranges_m[0] <= 0:
            raise ValueError("ranges_m must start beyond the array, above 0")
        self.check_tones(self.truth, "ranges_m")
        _check_in_water("phone_depths_m", self.phones_m.max(), self.environment, (0, 0))
        _check_in_water("depths_m", self.steps_m[1][1], self.environment, self.ranges_m[:2])
        for who in "source", "interferer":
            ranges_m, depths_m = self._spans_m(who)
            for key in f"{who}_range_m", f"{who}_depth_m":
                if (given := getattr(self, key)) is not None and np.min(given) <= 0:
                    raise ValueError(f"{key} must be above 0")
            if who == "source" or self.interferer_snr_db is not None:
                seabed_m = self.truth.bathymetry.between(*ranges_m)[1].min()
                if depths_m[0] > seabed_m:
                    raise ValueError(
                        f"{who}_depth_m ({depths_m[0]:g}) lies below the {seabed_m:g} m of water "
                        f"that the true ocean has within {who}_range_m"
                    )
        spans_m, margins_m = (
            self._spans_m("source"),
            (self.range_tolerance_m, self.depth_tolerance_m),
        )
        for (name, axis), span_m, margin_m in zip(
            self.axes.items(), spans_m, margins_m, strict=True
        ):
            if span_m[0] > axis[-1] + margin_m or span_m[1] < axis[0] - margin_m:
                raise ValueError(
                    f"source_{name} lies outside the grid, {axis[0]:g} to {axis[-1]:g} m, so no "
                    "estimate can be correct"
                )
        if self.ranges_m[1] < self.range_tolerance_m:
            raise ValueError(
                f"ranges_m ends at {self.ranges_m[1]:g} m, so every range is within "
                "range_tolerance_m; give it in metres, or a smaller tolerance"
            )
        if self.mismatch:
            Mismatch(self.truth, self.phones_m, self.mismatch).check()
        return self

    @property
    def truth(self) -> Environment:
        return self.true_environment or self.environment

    @property
    def phones_m(self) -> np.ndarray:
        if self.phone_depths_m:
            return np.array(self.phone_depths_m)
        return np.arange(1, PHONES + 1) / (PHONES + 1) * self.environment.bathymetry.at(0)

    @property
    def steps_m(self) -> list[tuple[float, float, float]]:
        if self.depths_m:
            return [self.ranges_m, self.depths_m]
        step_m = self.environment.bathymetry.between(*self.ranges_m[:2])[1].max() / (DEPTHS + 0.5)
        return [self.ranges_m, (step_m, DEPTHS * step_m, step_m)]

    @property
    def levels_db(self) -> tuple[str, tuple[float, ...]]:
        if self.source_level_db:
            return "source_level_db", self.source_level_db
        return "snr_db", self.snr_db or tuple(map(float, SNRS_DB))

    def is_whole(self, ocean: Environment) -> bool:
        return needs_whole_field(self.propagation, ocean, self.frequencies_hz, self.axes["range_m"])

    def draw(self, seed: int, indices: range) -> Iterator[dict[str, np.ndarray]]:
        mismatch, colour = Mismatch(self.truth, self.phones_m, self.mismatch), self._colour()
        alike = self.frequencies_hz, self.axes["range_m"][-1], self.is_whole(self.truth)
        earlier = None
        for index in indices:
            if (values := mismatch.draw(seed, index)) != earlier:
                channel, earlier = Channel(*mismatch.apply(values), *alike), values
            drawn = {f"true_{name}": np.array(value) for name, value in values.items()}
            yield self._realization(channel, colour, seed, index) | drawn

    def _realization(
        self, channel: Channel, colour: np.ndarray, seed: int, index: int
    ) -> dict[str, np.ndarray]:
        """The paper's phases and white noise, coloured, and added to the true ocean's fields."""
        gains, drawn = self._gains(seed, index), Realization.draw(self, seed, index, self.snapshots)
        rng = stream(seed, "mfp source position", index)
        source_m = _draw_place_m(self._spans_m("source"), channel.ocean, rng)
        field, slopes = (each * gains for each in channel.field_and_slopes(*source_m))
        levels_db = np.add.outer(self.levels_db[1], self.tone_levels_db)
        if self.noise_level_db is None:
            spectrum = source_spectrum(field, levels_db, drawn.phases_rad)
        else:
            amplitudes = np.sqrt(2) * 10 ** ((levels_db - self.noise_level_db) / 20)
            spectrum = amplitudes * np.exp(1j * drawn.phases_rad)

        # The noise is `white @ root`, so its CSDM is 2 rootᵀ root*. An interferer is one more row.
        white, root = np.array([drawn.noise, drawn.noise_alone]), colour
        if self.interferer_snr_db is not None:
            rng = stream(seed, "mfp interferer", index)
            other_m = _draw_place_m(self._spans_m("interferer"), channel.ocean, rng)
            other = channel.field_and_slopes(*other_m)[0] * gains
            other *= source_spectrum(other, self.interferer_snr_db, 0)[:, None] / np.sqrt(2)
            white = np.append(white, complex_normal(rng, (*white.shape[:-1], 1)), -1)
            root = np.append(root, other[:, None], 1)
        noise, noise_alone = white @ root
        # Its triangular factor whitens, without the squared condition number of the CSDM.
        whitener = np.linalg.inv(np.asarray(np.linalg.qr(root, "r")))
        information = position_information((field[:, None] @ whitener)[:, 0], slopes @ whitener)
        powers = abs(spectrum) ** 2 / 2
        return {
            "pressure": drawn.signal(field, spectrum) + noise,
            "spectrum": spectrum,
            "noise_alone": noise_alone,
            "source_m": source_m,
            "bound_m": position_bound_m(self.snapshots * np.tensordot(powers, information, 1)),
            "received_snr": (powers * np.vecdot(field, field).real).mean(-1),
        }

    def examples(self, seed: int) -> tuple[Observation, Replicas, np.ndarray]:
        """The arguments of `fit`, from streams apart from the test's. The levels take turns."""
        apart, levels = int(stream(seed, "training").integers(2**63)), len(self.levels_db[1])
        drawn = enumerate(self.draw(apart, range(self.realizations)))
        rows = [(each["pressure"][n % levels].copy(), each["source_m"]) for n, each in drawn]
        pressure, positions_m = map(np.array, zip(*rows, strict=True))
        return Observation.from_snapshots(pressure), self.replicas(), positions_m

    def _spans_m(self, who: str) -> np.ndarray:
        """The least and the greatest range and depth (2, 2) of the source or the interferer."""
        given = getattr(self, f"{who}_range_m"), getattr(self, f"{who}_depth_m")
        each = zip(given, self.axes.values(), strict=True)
        return np.array([axis[[0, -1]] if x is None else np.resize(x, 2) for x, axis in each])

    def _gains(self, seed: int, index: int) -> np.ndarray:
        level, phase = stream(seed, "mfp gains", index).standard_normal((2, len(self.phones_m)))
        phase_rad = np.radians(self.phone_phase_sd_deg) * phase
        return 10 ** (self.phone_gain_sd_db * level / 20) * np.exp(1j * phase_rad)

    def _colour(self) -> np.ndarray:
        """A square root (tone, phone, phone) of the ambient noise's covariance."""
        share = min(self.surface_noise_share, 1 - LEAST_WHITE)
        ocean, white = self.truth.at(0), np.eye(len(self.phones_m))
        surface = [
            surface_noise_covariance(ocean, tone_hz, self.phones_m) if share else white
            for tone_hz in self.frequencies_hz
        ]
        covariance = (1 - share) * white + share * np.array(surface)
        values, axes = np.linalg.eigh(covariance)
        return ((axes * np.sqrt(values.clip(LEAST_WHITE))[:, None]) @ axes.conj().mT).mT


def _draw_place_m(spans_m: np.ndarray, ocean: Environment, rng: np.random.Generator) -> np.ndarray:
    """A range and a depth, uniform in their spans and in the water."""
    range_m, (top_m, base_m) = rng.uniform(*spans_m[0]), spans_m[1]
    base_m = max(top_m, min(base_m, float(ocean.bathymetry.at(range_m))))
    return np.array([range_m, rng.uniform(top_m, base_m)])


def _check_in_water(key: str, depth_m: float, ocean: Environment, ranges_m: tuple) -> None:
    if depth_m > (seabed_m := ocean.bathymetry.between(*ranges_m)[1].max()):
        raise ValueError(f"{key} ({depth_m:g}) lies below the {seabed_m:g} m of water")
