"""The Monte Carlo trials of localization and detection, in their three stages."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from math import prod
from typing import Annotated, Any, Literal, Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.mfp.detection import Statistics
from pingfield.mfp.known_spectrum import harmonics
from pingfield.mfp.observation import Observation
from pingfield.runtime import own
from pingfield.settings import Settings, Several, assumed, unknown
from pingfield.streams import stream
from pingfield.studies.mfp._processors import Processors, Trial, resolve
from pingfield.studies.mfp._scenario import (
    Distinct,
    Realization,
    Realizations,
    Scenario,
    Snapshots,
    Snrs,
    check_size,
)
from pingfield.studies.mfp._summary import detection_curves, localization

CHUNK = 1000
PFAS = (*(step / decade for decade in (1000, 100, 10) for step in (1, 1.5, 2, 3, 4, 5, 7)), 1.0)


class Trials(Scenario):
    """Realizations of a scenario at several SNRs."""

    snr_db: Snrs = assumed(tuple(range(10, 18)))
    """Array SNR, averaged over the tones. The paper has eight values, but their table is lost."""
    realizations: Realizations = 2000
    """Trials at each SNR, and as many of noise alone."""
    snapshots: Snapshots = 1
    """Snapshots in each trial. Each has the stated SNR, and its own noise and overall phase."""
    source_position: Literal["fixed", "anywhere"] = "fixed"
    """The source is where its range and depth say, or drawn for each realization from anywhere
    in the area searched, between the grid's nodes too."""

    @model_validator(mode="after")
    def _check_trials(self) -> Self:
        snrs, tones, cells = len(self.snr_db), len(self.frequencies_hz), prod(self.grid)
        vectors, name = snrs * tones * self.snapshots, "snr_db × frequencies_hz × snapshots"
        check_size(f"{name} × phones", vectors * self.phones, 4 * 10**4)
        check_size(f"{name} × grid cells", vectors * cells, 2 * 10**7)
        check_size("snr_db × frequencies_hz² × grid cells", snrs * tones**2 * cells, 2 * 10**7)
        draws = self.iterations * tones * self.snapshots
        check_size("iterations × frequencies_hz × snapshots", draws, 10**7)
        return self

    def draw_source_m(self, seed: int, index: int) -> tuple[float, float]:
        """The source's range and depth in realization number `index`."""
        if self.source_position == "fixed":
            return self.source_m
        rng = stream(seed, "mfp source position", index)
        range_m, depth_m = (rng.uniform(axis[0], axis[-1]) for axis in self.axes.values())
        return range_m, depth_m


class MonteCarlo(Trials):
    """Processors compared on the same realizations."""

    processors: Processors = ("bartlett", "gibbs", "exact", "known_spectrum")
    """The processors to compare: those that the manual lists, or your own as `file.py:name`."""
    baseline: str | None = None
    """The processor from which paired differences are taken; by default the first."""
    detection: bool = True
    """Whether to compute ROC and LROC curves as well."""
    pfa: Annotated[Several[Annotated[float, Field(gt=0, le=1)]], Distinct] = Field(
        PFAS, max_length=200
    )
    """False-alarm probabilities at which the curves are read."""
    detection_statistic: Literal["numerator", "ratio"] = assumed("ratio")
    """What stands for the paper's lost statistic: the log-likelihood ratio, or its numerator."""

    @model_validator(mode="after")
    def _check_comparison(self) -> Self:
        curves = len(self.snr_db) * len(self.processors)
        check_size("snr_db × processors × realizations", curves * self.realizations, 10**7)
        if "known_spectrum" in self.processors:
            harmonics(self.frequencies_hz)
        if self.baseline_label not in self.labels:
            raise ValueError(f"baseline: {unknown('processor', self.baseline, self.labels)}")
        return self

    @classmethod
    def of(cls, parameters: Settings, **changes: Any) -> Self:
        """With the keys that another experiment's `parameters` have too, and then `changes`."""
        return cls.parse({k: v for k, v in parameters if k in cls.model_fields} | changes)

    @property
    def labels(self) -> list[str]:
        return [own.label(name) for name in self.processors]

    @property
    def baseline_label(self) -> str:
        return own.label(self.baseline or self.processors[0])


def simulate(setup: Trials, seed: int, indices: range) -> xr.Dataset:
    """The source and the pressure on the array, in noise of unit variance in each part."""
    field_from, snr_db = (
        cache(partial(setup.field_from, setup.true_modes())),
        np.array(setup.snr_db),
    )
    sources_m = [setup.draw_source_m(seed, index) for index in indices]
    shape = len(indices), len(snr_db), len(setup.frequencies_hz), setup.snapshots, setup.phones
    pressure, spectrum = np.empty(shape, complex), np.empty(shape[:3], complex)
    noise_alone = np.empty_like(pressure[:, 0])
    for row, index in enumerate(indices):
        field, drawn = field_from(*sources_m[row]), Realization.draw(setup, seed, index, shape[3])
        spectrum[row] = setup.spectrum(field, snr_db, drawn.phases_rad)
        pressure[row], noise_alone[row] = drawn.pressure(field, spectrum[row]), drawn.noise_alone
    dims = ("realization", "snr_db", "frequency_hz", "snapshot", "phone_depth_m")
    realizations = xr.Dataset(
        {
            "pressure": (dims, pressure),
            "spectrum": (dims[:3], spectrum),
            "noise_alone": ((dims[0], *dims[2:]), noise_alone),
            "source_m": (("realization", "axis"), sources_m),
        },
        {
            "realization": np.array(indices),
            "snr_db": snr_db,
            "frequency_hz": np.array(setup.frequencies_hz),
            "phone_depth_m": setup.phone_depths_m,
            "axis": ["range", "depth"],
        },
    )
    return realizations.squeeze("snapshot") if setup.snapshots == 1 else realizations


def trials(setup: Trials, seed: int, realizations: xr.Dataset) -> Iterator[Trial]:
    """Each realization, with the source present."""
    replicas = setup.replicas()
    columns = (realizations[name].to_numpy() for name in ("realization", "spectrum", "pressure"))
    for index, spectrum, pressure in zip(*columns, strict=True):
        yield Trial(
            setup, replicas, _observed(setup, pressure), spectrum, setup.snr_db, seed, index
        )


def _observed(setup: Trials, pressure: np.ndarray) -> Observation:
    shape = -1, len(setup.frequencies_hz), setup.snapshots, setup.phones
    return Observation.from_snapshots(pressure.reshape(shape))


def process(setup: MonteCarlo, seed: int, realizations: xr.Dataset) -> xr.Dataset:
    """Whether each processor finds the source, and its detection statistics."""
    chosen = [resolve(name) for name in setup.processors]
    shape = realizations.sizes["realization"], len(chosen), len(Statistics._fields)
    positions_m = np.empty((*shape[:2], len(setup.snr_db), 2))
    signal, noise = np.empty((*shape, len(setup.snr_db))), np.empty((*shape, 1))
    silences = realizations.noise_alone.to_numpy()
    for row, trial in enumerate(trials(setup, seed, realizations)):
        silence = _observed(setup, silences[row])
        noise_trial = replace(trial, data=silence, spectrum=trial.spectrum[:1], snr_db=(-np.inf,))
        for column, processor in enumerate(chosen):
            surface = processor.surface(trial)
            positions_m[row, column] = processor.position_m(trial, surface)
            if setup.detection:
                signal[row, column] = processor.statistics(trial, surface)
                noise[row, column] = processor.statistics(noise_trial)
    located = setup.near(positions_m, realizations.source_m.to_numpy()[:, None, None])
    outcomes = xr.Dataset(
        {"located": (("realization", "processor", "snr_db"), located.astype(np.int8))},
        {"processor": setup.labels, **realizations[["realization", "snr_db"]].coords},
    )
    if not setup.detection:
        return outcomes
    dims = ("realization", "processor", "statistic", "snr_db")
    statistics = {"with_source": (dims, signal), "noise_alone": (dims[:-1], noise[..., 0])}
    return outcomes.assign(statistics).assign_coords(statistic=list(Statistics._fields))


def summarize(setup: MonteCarlo, seed: int, outcomes: xr.Dataset) -> xr.Dataset:
    """The probability of correct localization, `pcl`, and with `detection` the curves."""
    baseline = setup.baseline_label if len(setup.processors) > 1 else None
    summary = localization(outcomes, baseline)
    if setup.detection:
        summary |= detection_curves(outcomes, baseline, setup.pfa, seed)
    stated = ["iterations", "burn_in", "chain_start", "snapshots", "source_position"]
    stated += ["tone_spread_db", "snr_definition", "detection_statistic"]
    return xr.Dataset(summary).assign_attrs(
        {key: getattr(setup, key) for key in stated},
        realizations=outcomes.sizes["realization"],
        tones=len(setup.frequencies_hz),
        baseline=setup.baseline_label,
    )


def chunks(setup: Trials, seed: int) -> Iterator[xr.Dataset]:
    """All realizations, a chunk at a time."""
    for first in range(0, setup.realizations, CHUNK):
        yield simulate(setup, seed, range(setup.realizations)[first : first + CHUNK])


def run_trials(setup: MonteCarlo, seed: int) -> xr.Dataset:
    """All three stages, for experiments that are made of several comparisons."""
    outcomes = [process(setup, seed, realizations) for realizations in chunks(setup, seed)]
    return summarize(setup, seed, xr.concat(outcomes, "realization"))


def probabilities(setup: MonteCarlo, seed: int) -> xr.Dataset:
    """Only PCL and Pd, with their intervals and paired differences, along a new axis `tones`."""
    summary = run_trials(setup, seed)
    kept = summary[[name for name in summary if str(name).startswith(("pcl", "pd"))]]
    return kept.expand_dims(tones=[len(setup.frequencies_hz)])
