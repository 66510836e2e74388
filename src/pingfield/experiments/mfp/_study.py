"""The Monte Carlo study of localization and detection, in its three stages."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import Annotated, Literal, Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.experiments._intervals import proportion
from pingfield.experiments.mfp._processors import PROCESSORS, Processors, Trial
from pingfield.experiments.mfp._scenario import (
    Distinct,
    Realization,
    Realizations,
    Scenario,
    Snrs,
    check_size,
)
from pingfield.mfp.detection import Curve, Statistics, operating_curve
from pingfield.mfp.known_spectrum import harmonics
from pingfield.mfp.observation import Observation
from pingfield.mfp.scoring import density
from pingfield.settings import Several, assumed
from pingfield.streams import stream

CHUNK = 1000
DENSITY_POINTS = 256
PFAS = (*(step / decade for decade in (1000, 100, 10) for step in (1, 1.5, 2, 3, 4, 5, 7)), 1.0)


class Trials(Scenario):
    """Realizations of a scenario at several SNRs."""

    snr_db: Snrs = assumed(tuple(range(10, 18)))
    """Array SNR at each tone. The paper has eight values, but its table of them is lost."""
    realizations: Realizations = 2000
    """Trials at each SNR, and as many of noise alone."""

    @model_validator(mode="after")
    def _check_trials(self) -> Self:
        snrs, tones, cells = len(self.snr_db), len(self.frequencies_hz), prod(self.grid)
        check_size("snr_db × frequencies_hz × phones", snrs * tones * self.phones, 10**4)
        check_size("snr_db × frequencies_hz² × grid cells", snrs * tones**2 * cells, 2 * 10**7)
        return self


class Study(Trials):
    """Processors compared on the same realizations."""

    processors: Processors = ("bartlett", "gibbs", "exact", "known_spectrum")
    """The processors to compare; the matched-field page of the manual lists them."""
    detection: bool = True
    """Whether to compute ROC and LROC curves as well."""
    pfa: Annotated[Several[Annotated[float, Field(gt=0, le=1)]], Distinct] = Field(
        PFAS, max_length=200
    )
    """False-alarm probabilities at which the curves are read."""
    detection_statistic: Literal["numerator", "ratio"] = assumed("numerator")
    """The statistic taken to be the paper's (chosen with the published values in view)."""

    @model_validator(mode="after")
    def _check_study(self) -> Self:
        curves = len(self.snr_db) * len(self.processors)
        check_size("snr_db × processors × realizations", curves * self.realizations, 10**7)
        if "known_spectrum" in self.processors:
            harmonics(self.frequencies_hz)
        return self


def simulate(study: Trials, seed: int, indices: range) -> xr.Dataset:
    """The source spectrum and the pressure on the array, in noise of unit variance in each part."""
    field, snr_db = study.source_field(), np.array(study.snr_db)
    drawn = [Realization.draw(study, seed, index) for index in indices]
    spectra = [study.spectrum(field, snr_db, each.phases_rad) for each in drawn]
    pressures = [each.pressure(field, mu) for each, mu in zip(drawn, spectra, strict=True)]
    dims = ("realization", "snr_db", "frequency_hz", "phone_depth_m")
    return xr.Dataset(
        {
            "pressure": (dims, pressures),
            "spectrum": (dims[:-1], spectra),
            "noise_alone": ((dims[0], *dims[2:]), [each.noise_alone for each in drawn]),
        },
        {
            "realization": np.array(indices),
            "snr_db": snr_db,
            "frequency_hz": np.array(study.frequencies_hz),
            "phone_depth_m": study.phone_depths_m,
        },
    )


def trials(study: Trials, seed: int, realizations: xr.Dataset) -> Iterator[Trial]:
    """Each realization, with the source present."""
    replicas = study.replicas()
    columns = (realizations[name].to_numpy() for name in ("realization", "spectrum", "pressure"))
    for index, spectrum, pressure in zip(*columns, strict=True):
        data = Observation.from_snapshots(pressure[..., None, :])
        yield Trial(study, replicas, data, spectrum, study.snr_db, seed, index)


def process(study: Study, seed: int, realizations: xr.Dataset) -> xr.Dataset:
    """Whether each processor finds the source, and its detection statistics."""
    chosen = [PROCESSORS[name] for name in study.processors]
    located, signal, noise = [], [], []
    silences = realizations.noise_alone.to_numpy()[:, None, :, None]
    for trial, silence in zip(trials(study, seed, realizations), silences, strict=True):
        located.append(study.near(np.array([p.position_m(trial) for p in chosen]), study.source_m))
        if study.detection:
            data = Observation.from_snapshots(silence)
            noise_trial = replace(trial, data=data, spectrum=trial.spectrum[:1], snr_db=(-np.inf,))
            signal.append(np.array([p.statistics(trial) for p in chosen], np.float32))
            noise.append(np.array([p.statistics(noise_trial) for p in chosen], np.float32)[..., 0])
    outcomes = xr.Dataset(
        {"located": (("realization", "processor", "snr_db"), np.array(located, np.int8))},
        {"processor": list(study.processors), **realizations[["realization", "snr_db"]].coords},
    )
    if not study.detection:
        return outcomes
    dims = ("realization", "processor", "statistic", "snr_db")
    statistics = {"with_source": (dims, signal), "noise_alone": (dims[:-1], noise)}
    return outcomes.assign(statistics).assign_coords(statistic=list(Statistics._fields))


def summarize(study: Study, seed: int, outcomes: xr.Dataset) -> xr.Dataset:
    """The probability of correct localization, `pcl`, and with `detection` the curves."""
    count = outcomes.sizes["realization"]
    summary = xr.Dataset(proportion("pcl", outcomes.located.sum("realization", dtype=int), count))
    summary.pcl.attrs["long_name"] = "Probability of correct localization"
    if study.detection:
        summary = summary.assign(_curves(study, seed, outcomes, "pd", located=xr.DataArray(True)))
        summary = summary.assign(_curves(study, seed, outcomes, "located_pd", outcomes.located))
        summary = summary.assign(_densities(outcomes))
    return summary.assign_attrs(
        realizations=count,
        iterations=study.iterations,
        burn_in=study.burn_in,
        tones=len(study.frequencies_hz),
        snr_definition=study.snr_definition,
        detection_statistic=study.detection_statistic,
    )


def chunks(study: Trials, seed: int) -> Iterator[xr.Dataset]:
    """All realizations, a chunk at a time."""
    for first in range(0, study.realizations, CHUNK):
        yield simulate(study, seed, range(study.realizations)[first : first + CHUNK])


def run_study(study: Study, seed: int) -> xr.Dataset:
    """All three stages, for experiments that are made of several studies."""
    outcomes = [process(study, seed, realizations) for realizations in chunks(study, seed)]
    return summarize(study, seed, xr.concat(outcomes, "realization"))


def _curves(
    study: Study, seed: int, outcomes: xr.Dataset, name: str, located: xr.DataArray
) -> dict[str, xr.DataArray]:
    """`name`(processor, statistic, snr_db, pfa), its interval and its standard error."""

    def curve(signal: np.ndarray, noise: np.ndarray, counted: np.ndarray) -> Curve:
        return operating_curve(signal, noise, study.pfa, stream(seed, "mfp resampling"), counted)

    parts = xr.apply_ufunc(
        curve,
        outcomes.with_source,
        outcomes.noise_alone,
        located.broadcast_like(outcomes.realization),
        input_core_dims=[["realization"]] * 3,
        output_core_dims=[["pfa"]] * 4,
        vectorize=True,
    )
    names = name, f"{name}_low", f"{name}_high", f"{name}_error"
    labelled = (part.assign_coords(pfa=list(study.pfa)) for part in parts)
    return dict(zip(names, labelled, strict=True))


def _densities(outcomes: xr.Dataset) -> dict[str, xr.DataArray]:
    """Kernel densities under each hypothesis, at `level`(statistic, snr_db, point)."""
    both = outcomes[["with_source", "noise_alone"]].max(["realization", "processor"])
    level = 1.05 * np.maximum(both.with_source, both.noise_alone).astype(float)
    level = level * xr.DataArray(np.linspace(0, 1, DENSITY_POINTS), dims="point")
    return {"level": level} | {
        f"density_{name}": xr.apply_ufunc(
            density,
            outcomes[name],
            level,
            input_core_dims=[["realization"], ["point"]],
            output_core_dims=[["point"]],
            vectorize=True,
        )
        for name in ("with_source", "noise_alone")
    }
