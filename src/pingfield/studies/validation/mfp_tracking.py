"""`track` on simulated tows, against each window taken alone, over SNR and speed.

Each tow has its own flat ocean and array from the default priors, a closest approach, a silence,
surface noise and a passing ship. Each speed has its own tows, heard at every SNR. A window taken
alone is given the ocean and the Doppler shifts of the track, so the comparison favours it.
"""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.api.track import track
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import decibels, percent
from pingfield.inference.tracking.plan import TrackPlan
from pingfield.inference.unknowns import Phones, Unknowns
from pingfield.io.environments import EnvironmentField
from pingfield.mfp.tow import Course, simulate_tow
from pingfield.options.spans import Steps
from pingfield.settings import Several
from pingfield.streams import stream
from pingfield.studies.mfp._scenario import Snrs
from pingfield.studies.mfp._search import Distinct, Tones

CHUNK = 4
ESTIMATES, COORDINATES = ["track", "alone"], ["range", "depth"]
QUICK_PRESET = {
    "mfp_tracking": {
        "realizations": 1,
        "snr_db": [0, 9],
        "speed_m_s": 5,
        "duration_s": 100,
        "silent_share": 0.2,
        "frequencies_hz": [94, 148],
        "ranges_m": [1000, 3000, 20],
    }
}
LABELS = {"track": "Track", "alone": "Each window alone"}
# The quick run is one tow of seven sounding windows. Another processor may turn a few of them.
_WINDOW = 0.15


class Parameters(TrackPlan):
    realizations: int = Field(3, ge=1, le=1000)
    """Tows at each SNR and speed."""
    snr_db: Snrs = (-5, -3, -2, 5)
    """A tone's mean power, summed over the phones, over one phone's noise in 1 Hz."""
    speed_m_s: Annotated[Several[Annotated[float, Field(ge=0, le=50)]], Distinct] = (1.5, 5)
    """The source's speed along its straight course."""
    duration_s: float = Field(300, gt=0, le=7200)
    """The length of a tow."""
    silent_share: float = Field(0.2, ge=0, le=0.5)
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
        self.environment.require_flat("this study")
        return self.unknowns(self.environment, Phones.at(depths_m))


def simulate(parameters: Parameters, seed: int, indices: range) -> xr.Dataset:
    """The ocean and array of each tow. Its sound is large, and is made as it is needed."""
    unknowns, speeds = parameters.priors(), list(parameters.speed_m_s)
    points = [
        [unknowns.draw(1, stream(seed, f"ocean at {speed:g} m/s", index))[0] for speed in speeds]
        for index in indices
    ]
    axes = {"realization": indices, "speed_m_s": speeds, "unknown": unknowns.names}
    return xr.Dataset({"truth": (list(axes), points)}, axes)


def process(parameters: Parameters, seed: int, realizations: xr.Dataset) -> xr.Dataset:
    """Counts of windows, for each tow at each SNR."""
    tows = [[list(_tow(parameters, truth, seed)) for truth in row] for row in realizations.truth]
    axes = realizations.realization, realizations.speed_m_s, "snr_db"
    counts = xr.combine_nested(tows, list(axes)).assign_coords(snr_db=list(parameters.snr_db))
    return counts.transpose("realization", "snr_db", ...)


def _tow(parameters: Parameters, truth: xr.DataArray, seed: int) -> Iterator[xr.Dataset]:
    """Its counts at each SNR."""
    point, speed_m_s, unknowns = truth.to_numpy(), truth.speed_m_s.item(), parameters.priors()
    rng = stream(seed, f"course at {speed_m_s:g} m/s", truth.realization.item())
    duration_s, window_s = parameters.duration_s, parameters.window_s

    def across(axis: int, low: float, high: float) -> float:
        return float(np.interp(rng.uniform(low, high), [0, 1], unknowns.cores[:, axis]))

    nearest = across(0, 0.05, 0.55), rng.uniform(0.2, 0.8) * duration_s
    course = Course.passing(duration_s, speed_m_s, *nearest, across(1, 0.15, 0.85), 1)
    ship = Course.passing(duration_s, 5, across(0, 0.1, 0.8), rng.uniform(0, duration_s), 6)
    off_s, on_s = duration_s * (rng.uniform(0.1, 0.5) + np.r_[0, parameters.silent_share])
    depths_m, sound_seed = unknowns.places_m(point[None])[1][0], int(rng.integers(2**62))
    rate_hz = 100 * np.ceil(max(parameters.frequencies_hz) / 40)
    heard = partial(
        simulate_tow,
        unknowns.environment_at(point),
        parameters.frequencies_hz,
        depths_m,
        course,
        sample_rate_hz=rate_hz,
        snr_db=0,
        surface_share=parameters.surface_share,
        ship_db=parameters.ship_db,
        tilt_deg=np.degrees(np.arctan(unknowns.value("array_tilt_m", point) / np.ptp(depths_m))),
        seed=sound_seed,
    )
    ambient = heard(silent_s=(0, np.inf))
    sources = heard(silent_s=(off_s, on_s), ship=ship) - ambient
    options = {key: getattr(parameters, key) for key in (*TrackPlan.model_fields, "window_s")}
    for snr_db in parameters.snr_db:
        result = track(
            ambient + 10 ** (snr_db / 20) * sources,
            parameters.environment,
            tones_hz=parameters.frequencies_hz,
            phone_depths_m=unknowns.phones.depth_m,
            sample_rate_hz=rate_hz,
            seed=sound_seed,
            **options,
        )
        start_s, stop_s = (result.time_s.to_numpy() + side * window_s / 2 for side in (-1, 1))
        sounding = (stop_s <= off_s) | (start_s >= on_s) | (off_s == on_s)
        silent = (start_s >= off_s) & (stop_s <= on_s)
        yield _counts(parameters, result.isel(time_s=sounding), course).assign(
            invented=result.range_m[silent].count(), silent=silent.sum()
        )


def _counts(parameters: Parameters, found: xr.Dataset, course: Course) -> xr.Dataset:
    """Of the windows in which the source sounds."""
    range_m, depth_m = course.at(found.time_s)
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
        "held": ("coordinate", np.sum(held, 1)),
        "given": found.range_m.count(),
        "wrong": found.range_m.count() - right[0].sum(),
        "sounding": len(range_m),
    }
    return xr.Dataset(counts, {"estimate": ESTIMATES, "coordinate": COORDINATES})


def summarize(parameters: Parameters, seed: int, outcomes: xr.Dataset) -> xr.Dataset:
    """Of the windows with a source, `given` is the share with a position, `pcl` the share with a
    right one, and `wrong` that with another. `coverage` is the share of the 90% intervals that hold
    the truth, and `invented` that of silent windows with a position. Each is also pooled over the
    speeds, as `pcl_by_snr`.

    The windows of a tow are far from independent, so `_low` and `_high` are the worst and best tow.
    """
    result = xr.Dataset(attrs={"realizations": parameters.realizations})
    shares = {
        "given": ("given", "sounding"),
        "pcl": ("right", "sounding"),
        "wrong": ("wrong", "sounding"),
        "coverage": ("held", "given"),
        "invented": ("invented", "silent"),
    }
    for name, (part, whole) in shares.items():
        hits, trials = outcomes[part], outcomes[whole].where(outcomes[whole] > 0)
        for key, tows in (name, ["realization"]), (f"{name}_by_snr", ["realization", "speed_m_s"]):
            result[key] = hits.sum(tows) / trials.sum(tows, min_count=1)
            result[f"{key}_low"] = (hits / trials).min(tows)
            result[f"{key}_high"] = (hits / trials).max(tows)
    return result


@figure("extras/tracking")
def tracking(mfp_tracking: xr.Dataset) -> style.Figure:
    """What a motion prior gains. Each simulated tow has its own ocean and array, a closest
    approach, a silence, surface noise and a ship. The panels show the share of the windows with a
    source whose position is right, at each speed; one that `track` withholds is not. A window taken
    alone is given the ocean and the Doppler shifts that `track` has found. Bars run from the worst
    tow to the best."""
    speeds = mfp_tracking.speed_m_s.to_numpy()
    drawn, (row,) = style.panels(1, len(speeds), wide=len(speeds) > 1, sharey=True, squeeze=False)
    for axes, speed in zip(row, speeds, strict=True):
        for series, (estimate, label) in enumerate(LABELS.items()):
            data = mfp_tracking.sel(speed_m_s=speed, estimate=estimate).sortby("snr_db")
            style.points(axes, data.snr_db, data, "pcl", series, label=label, **style.line(series))
        axes.set(xlabel="Array SNR of a tone in 1 Hz (dB)", ylim=(-0.03, 1.03))
    style.lettered(row, (f"{speed:g} m/s" for speed in speeds))
    row[0].set_ylabel("Share of windows right")
    style.legend_below(drawn, 2)
    style.label_stand_in(
        drawn, f"Simulated tows: {mfp_tracking.attrs['realizations']} at each point"
    )
    return drawn


@table(
    "positions",
    reads=["wrong_by_snr", "pcl_by_snr", "invented_by_snr"],
    atol=2 * _WINDOW,
)
def positions(mfp_tracking: xr.Dataset) -> Rows:
    yield "SNR", "Right", "Wrong", "Right when taken alone", "Silent, but given a position"
    for snr_db in mfp_tracking.snr_db.to_numpy()[::-1]:
        at = mfp_tracking.sel(snr_db=snr_db)
        right, alone = (_percent(at.sel(estimate=each), "pcl") for each in ("track", "alone"))
        yield *decibels(snr_db), right, _percent(at, "wrong"), alone, _percent(at, "invented")


@table("coverage", reads=["coverage_by_snr"], atol=3 * _WINDOW)
def coverage(mfp_tracking: xr.Dataset) -> Rows:
    yield "SNR", "90% intervals that hold the range", "The depth"
    for snr_db in mfp_tracking.snr_db.to_numpy()[::-1]:
        at = mfp_tracking.sel(snr_db=snr_db)
        held = (_percent(at.sel(coordinate=each), "coverage") for each in ("range", "depth"))
        yield *decibels(snr_db), *held


def _percent(data: xr.Dataset, name: str) -> str:
    """With the worst and the best tow."""
    return percent(data, f"{name}_by_snr") if data[f"{name}_by_snr"].notnull() else "none given"
