"""`track` on simulated tows, against each window taken alone, over SNR and speed.

Each tow has its own ocean and array, drawn from the default priors, a closest approach, a silence,
surface noise and a passing ship. The same tows are heard at each SNR and speed. A window taken
alone is given the ocean and the Doppler shifts of the track, so the comparison favours it.
"""

from itertools import product
from typing import Annotated, Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.experiments.mfp._scenario import Distinct, Snrs, Tones
from pingfield.io.environments import EnvironmentField
from pingfield.mfp.inference.forward import ForwardModel
from pingfield.mfp.inference.plan import Steps
from pingfield.mfp.inference.tracking.follow import TrackPlan, follow_sound
from pingfield.mfp.inference.tracking.spectra import Sound
from pingfield.mfp.inference.unknowns import Phones, Unknowns
from pingfield.mfp.tow import Course, simulate_tow
from pingfield.settings import Several
from pingfield.streams import stream

TARGET = "extras"
CHUNK = 4
ESTIMATES, COORDINATES = ["track", "alone"], ["range", "depth"]


class Parameters(TrackPlan):
    realizations: int = Field(3, ge=1, le=1000)
    """Tows at each SNR and speed."""
    snr_db: Snrs = (-6, -3, 2)
    """A tone's mean power, summed over the phones, over one phone's noise in 1 Hz."""
    speed_m_s: Annotated[Several[Annotated[float, Field(ge=0, le=50)]], Distinct] = (1.5, 5)
    """The source's speed along its straight course."""
    duration_s: float = Field(300, gt=0, le=7200)
    """The length of a tow."""
    silent_share: float = Field(0.1, ge=0, le=0.5)
    """The share of a tow for which the source is switched off."""
    window_s: float = Field(10, ge=2, le=100)
    """The time from one position to the next."""
    frequencies_hz: Tones = (94, 148, 201, 283, 388)
    """The source's tones."""
    environment: EnvironmentField = "hudson_canyon"  # type: ignore[assignment]
    """The nominal ocean."""
    phones: int = Field(21, ge=4, le=64)
    """Equally spaced phones on the vertical array."""
    shallowest_phone_m: float = Field(10, gt=0)
    """Nominal depth of the top phone."""
    deepest_phone_m: float = Field(68, gt=0)
    """Nominal depth of the bottom phone."""
    ranges_m: Steps = (500, 5000, 20)
    """From, to, and a step that plays no part."""
    depths_m: Steps = (1, 72, 1)
    """From, to, and a step that plays no part."""
    surface_share: float = Field(0.5, ge=0, le=1)
    """The share of the ambient noise that comes from the surface."""
    ship_db: float = Field(6, ge=-100, le=60)
    """The ship's mean power in 1 Hz, over that of a tone."""
    range_tolerance_m: float = Field(100, gt=0)
    """A position is right within this much of the true range."""
    depth_tolerance_m: float = Field(3, gt=0)
    """A position is right within this much of the true depth."""

    @model_validator(mode="after")
    def _check_tow(self) -> Self:
        if self.duration_s < 4 * self.window_s:
            raise ValueError("duration_s must hold four windows or more")
        if self.shallowest_phone_m >= self.deepest_phone_m:
            raise ValueError("shallowest_phone_m must be less than deepest_phone_m")
        self.priors()
        return self

    def priors(self) -> Unknowns:
        depths_m = np.linspace(self.shallowest_phone_m, self.deepest_phone_m, self.phones)
        return self.unknowns(self.environment, Phones.at(depths_m))


def simulate(parameters: Parameters, seed: int, indices: range) -> xr.Dataset:
    """The ocean and array of each tow. Its sound is large, and is made as it is needed."""
    unknowns = parameters.priors()
    points = [unknowns.draw(1, stream(seed, "tow ocean", index))[0] for index in indices]
    coordinates = {"realization": indices, "unknown": unknowns.names}
    return xr.Dataset({"truth": (("realization", "unknown"), points)}, coordinates)


def process(parameters: Parameters, seed: int, realizations: xr.Dataset) -> xr.Dataset:
    """Counts of windows, for each tow at each SNR and speed."""
    model = ForwardModel(parameters.priors(), parameters.frequencies_hz)
    axes = {
        "realization": realizations.realization.to_numpy(),
        "snr_db": list(parameters.snr_db),
        "speed_m_s": list(parameters.speed_m_s),
    }
    truth = realizations.truth
    tows = [
        _tow(
            parameters, model, truth.sel(realization=index).to_numpy(), snr_db, speed, seed, index
        ).expand_dims(realization=[index], snr_db=[snr_db], speed_m_s=[speed])
        for index, snr_db, speed in product(*axes.values())
    ]
    return xr.merge(tows, join="outer", compat="no_conflicts")


def _tow(
    parameters: Parameters,
    model: ForwardModel,
    point: np.ndarray,
    snr_db: float,
    speed_m_s: float,
    seed: int,
    index: int,
) -> xr.Dataset:
    rng, unknowns, duration_s = (
        stream(seed, "tow course", index),
        model.unknowns,
        parameters.duration_s,
    )

    def across(axis: int, low: float, high: float) -> float:
        return float(np.interp(rng.uniform(low, high), [0, 1], unknowns.cores[:, axis]))

    nearest = across(0, 0.05, 0.55), rng.uniform(0.2, 0.8) * duration_s
    course = Course.passing(duration_s, speed_m_s, *nearest, across(1, 0.15, 0.85), 1)
    ship = Course.passing(duration_s, 5, across(0, 0.1, 0.8), rng.uniform(0, duration_s), 6)
    off_s, on_s = duration_s * (rng.uniform(0.1, 0.5) + np.r_[0, parameters.silent_share])
    depths_m = unknowns.places_m(point[None])[1][0]
    rate_hz = 100 * np.ceil(max(parameters.frequencies_hz) / 40)
    samples = simulate_tow(
        unknowns.environment_at(point),
        parameters.frequencies_hz,
        depths_m,
        course,
        sample_rate_hz=rate_hz,
        snr_db=snr_db,
        silent_s=(off_s, on_s),
        surface_share=parameters.surface_share,
        ship=ship,
        ship_db=parameters.ship_db,
        tilt_deg=np.degrees(np.arctan(unknowns.value("array_tilt_m", point) / np.ptp(depths_m))),
        seed=int(rng.integers(2**62)),
    )
    window_s = parameters.window_s
    starts_s = window_s * np.arange(int(duration_s / window_s))
    sound = Sound(
        lambda first, last: samples[first:last].T, rate_hz, len(depths_m), starts_s, window_s
    )
    result = follow_sound(model, sound, parameters, rng)
    sounding = (starts_s + window_s <= off_s) | (starts_s >= on_s) | (off_s == on_s)
    silent = (starts_s >= off_s) & (starts_s + window_s <= on_s)
    found, (range_m, depth_m) = result.isel(time_s=sounding), course.at(sound.time_s[sounding])
    right = [
        (abs(found[f"{prefix}range_m"] - range_m) <= parameters.range_tolerance_m)
        & (abs(found[f"{prefix}depth_m"] - depth_m) <= parameters.depth_tolerance_m)
        for prefix in ("", "alone_")
    ]
    held = [
        (found[f"{name}_low_m"] <= true_m) & (true_m <= found[f"{name}_high_m"])
        for name, true_m in zip(COORDINATES, (range_m, depth_m), strict=True)
    ]
    counts = {
        "right": ("estimate", np.sum(right, 1)),
        "sounding": sounding.sum(),
        "held": ("coordinate", np.sum(held, 1)),
        "reported": found.range_m.count(),
        "invented": result.range_m[silent].count(),
        "silent": silent.sum(),
    }
    return xr.Dataset(counts, {"estimate": ESTIMATES, "coordinate": COORDINATES})


def summarize(parameters: Parameters, seed: int, outcomes: xr.Dataset) -> xr.Dataset:
    """`pcl` is the share of the windows with a source that are right. `coverage` is the share of
    the 90% intervals that hold the truth, and `invented` that of silent windows with a position.

    The windows of a tow are far from independent, so `_low` and `_high` are the worst and best tow.
    """
    result = xr.Dataset(attrs={"realizations": parameters.realizations})
    shares = {
        "pcl": ("right", "sounding"),
        "coverage": ("held", "reported"),
        "invented": ("invented", "silent"),
    }
    for name, (part, whole) in shares.items():
        hits, trials = outcomes[part], outcomes[whole].where(outcomes[whole] > 0)
        result[name] = hits.sum("realization") / trials.sum("realization", min_count=1)
        result[f"{name}_low"] = (hits / trials).min("realization")
        result[f"{name}_high"] = (hits / trials).max("realization")
    return result
