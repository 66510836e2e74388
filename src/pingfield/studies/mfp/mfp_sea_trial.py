"""A synthetic stand-in for the Hudson Canyon recordings, which are not available (Figure 6)."""

from math import prod
from typing import Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.surface import mark_estimate
from pingfield.mfp.known_spectrum import harmonics
from pingfield.mfp.observation import Observation
from pingfield.mfp.simulation import noisy_snapshots
from pingfield.settings import assumed
from pingfield.streams import stream
from pingfield.studies._intervals import proportion
from pingfield.studies.mfp._figures import LABELS, draw_bartlett, draw_sidelobes, state_setting
from pingfield.studies.mfp._processors import PROCESSORS, Trial
from pingfield.studies.mfp._scenario import FOUR_TONES_HZ, SEA_TRIAL_TONES_HZ, Scenario, Site, Snr
from pingfield.studies.mfp._search import Tones, check_size

ALL_SNAPSHOTS = ["bartlett", "mvdr", "first_phone", "estimated_phase", "exact", "known_spectrum"]
ONE_SNAPSHOT = ["gibbs", "exact", "known_spectrum"]
QUICK_PRESET = {"mfp_sea_trial": {"positions": 4}}


class Parameters(Site):
    """A source towed along a track, sending one set of tones at each position."""

    first_tones_hz: Tones = SEA_TRIAL_TONES_HZ
    """Tones at every other position, and of the single snapshot."""
    second_tones_hz: Tones = FOUR_TONES_HZ
    """Tones at the remaining positions."""
    positions: int = Field(20, ge=2, le=1000)
    """Source positions, at random along the track."""
    snapshots: int = Field(10, ge=1, le=100)
    """Snapshots at each position."""
    track_from_m: float = assumed(500, gt=0, le=1e6)
    """Nearest range of the track."""
    track_to_m: float = assumed(4500, gt=0, le=1e6)
    """Farthest range of the track."""
    track_depth_m: float = Field(36, gt=0)
    """Depth of the towed source."""
    snapshot_range_m: float = Field(3480, gt=0, le=1e6)
    """Range of the source in the single snapshot."""
    snapshot_snr_db: Snr = assumed(14)
    """Array SNR of each snapshot, averaged over the tones."""

    @model_validator(mode="after")
    def _check_track(self) -> Self:
        if self.track_from_m > self.track_to_m:
            raise ValueError("track_from_m must not exceed track_to_m")
        self.check_in_water("track_depth_m", self.track_depth_m)
        for scenario in self.scenarios():
            harmonics(scenario.frequencies_hz)
            size = self.snapshots * len(scenario.frequencies_hz) * prod(self.grid)
            check_size("snapshots × tones × grid cells", size, 10**7)
        return self

    def scenarios(self) -> list[Scenario]:
        """One for each set of tones."""
        site = {key: getattr(self, key) for key in Site.model_fields}
        site |= {"source_range_m": self.snapshot_range_m, "source_depth_m": self.track_depth_m}
        tone_sets = self.first_tones_hz, self.second_tones_hz
        return [Scenario.parse(site | {"frequencies_hz": tones}) for tones in tone_sets]


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    """The share of positions that each processor finds, and the surfaces of one snapshot."""
    scenarios, snr_db = parameters.scenarios(), parameters.snapshot_snr_db
    replicas = [scenario.replicas() for scenario in scenarios]

    def record(tone_set: int, field: np.ndarray, snapshots: int, index: int) -> Trial:
        rng, scenario = stream(seed, "mfp sea trial", index), scenarios[tone_set]
        phases_rad = scenario.draw_phases_rad(len(field), rng)
        spectrum = scenario.spectrum(field, np.array(snr_db), phases_rad)
        data = Observation.from_snapshots(noisy_snapshots(field, spectrum, rng, snapshots))
        return Trial(scenario, replicas[tone_set], data, spectrum, (snr_db,), seed, index)

    track = parameters.track_from_m, parameters.track_to_m
    ranges_m = stream(seed, "mfp track").uniform(*track, parameters.positions)
    modes = [scenario.true_modes() for scenario in scenarios]
    found = np.zeros(len(ALL_SNAPSHOTS), int)
    for index, range_m in enumerate(ranges_m):
        field = scenarios[index % 2].field_from(modes[index % 2], range_m, parameters.track_depth_m)
        trial = record(index % 2, field, parameters.snapshots, index + 1)
        estimates_m = np.array([PROCESSORS[name].position_m(trial)[0] for name in ALL_SNAPSHOTS])
        found += parameters.near(estimates_m, (range_m, parameters.track_depth_m))

    single = record(0, scenarios[0].source_field(), snapshots=1, index=0)
    posteriors = np.array([PROCESSORS[name].surface(single)[0] for name in ONE_SNAPSHOT])
    estimates = [PROCESSORS[n].estimate(p) for n, p in zip(ONE_SNAPSHOT, posteriors, strict=True)]
    counts = xr.DataArray(found, {"processor": ALL_SNAPSHOTS})
    data = xr.Dataset(
        {
            **proportion("pcl", counts, parameters.positions),
            "posterior": (("model", "range_m", "depth_m"), posteriors),
            "estimate_m": (("model", "axis"), parameters.position_m(np.array(estimates))),
            "bartlett": (("range_m", "depth_m"), PROCESSORS["bartlett"].surface(single)[0]),
            "bartlett_estimate_m": ("axis", PROCESSORS["bartlett"].position_m(single)[0]),
            "source_m": ("axis", list(scenarios[0].source_m)),
        },
        parameters.axes | {"model": ONE_SNAPSHOT, "axis": ["range", "depth"]},
        {
            "positions": parameters.positions,
            "snapshots": parameters.snapshots,
            "snr_db": snr_db,
            "tones": len(parameters.first_tones_hz),
        },
    )
    return parameters.with_spread(data)


@figure("mfp/fig06")
def one_snapshot(mfp_sea_trial: xr.Dataset) -> style.Figure:
    """One synthetic snapshot in place of the paper's recording: (a) the Bartlett
    surface, and (b) the exact posterior, each down to its median. It says nothing about the
    estimates that the paper made from the real one.
    """
    trial, exact = mfp_sea_trial, mfp_sea_trial.sel(model="exact")
    fig, column = style.panels(2, wide=True, height_in=4.3, sharex=True)
    draw_bartlett(column[0], trial.bartlett, trial.source_m)
    draw_sidelobes(column[1], exact.posterior, trial.source_m)
    for axes, estimate_m in zip(column, [trial.bartlett_estimate_m, exact.estimate_m], strict=True):
        mark_estimate(axes, *estimate_m.to_numpy())
        axes.label_outer()
    style.lettered(
        column, [f"{LABELS[name]}, {trial.snr_db:g} dB" for name in ("bartlett", "exact")]
    )
    style.legend_below(fig, 2)
    style.label_stand_in(fig)
    state_setting(fig, trial, trial.snr_db)
    return fig
