"""The Monte Carlo trials of localization and detection, in their three stages."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from math import prod
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import xarray as xr
from pydantic import Field, field_validator, model_validator

from pingfield.errors import InputError
from pingfield.mfp.detection import Statistics
from pingfield.mfp.known_spectrum import harmonics
from pingfield.mfp.observation import Observation
from pingfield.runtime import method_cache, methods, own
from pingfield.runtime.methods import Method
from pingfield.settings import Settings, Several, assumed, unknown
from pingfield.streams import stream
from pingfield.studies.mfp._processors import BUILT_IN, Trial, plain
from pingfield.studies.mfp._scenario import Realization, Scenario, Snrs
from pingfield.studies.mfp._search import Distinct, Draws, Realizations, Snapshots, check_size
from pingfield.studies.mfp._summary import densities, detection_curves, localization

CHUNK = 1000
PFAS = (*(step / decade for decade in (1000, 100, 10) for step in (1, 1.5, 2, 3, 4, 5, 7)), 1.0)
# These choose the methods and read their outcomes, and change no method's outcomes.
_SCORING_KEYS = {
    "processors",
    "baseline",
    "pfa",
    "detection_statistic",
    "realizations",
    "range_tolerance_m",
    "depth_tolerance_m",
}


class Trials(Scenario, Draws):
    """Realizations of the paper's scenario at several SNRs."""

    snr_db: Snrs = assumed(tuple(range(10, 18)))
    """Array SNR, averaged over the tones. The paper has eight values, but their table is lost."""
    realizations: Realizations = 2000
    """Trials at each point, and as many without the source."""
    snapshots: Snapshots = 1
    """Snapshots in a trial, each with the stated SNR and its own noise and overall phase."""
    source_position: Literal["fixed", "anywhere"] = "fixed"
    """As stated, or drawn for each trial anywhere in the area searched, between nodes too."""

    @model_validator(mode="after")
    def _check_trials(self) -> Self:
        self.check_trials(CHUNK)
        return self

    @property
    def levels_db(self) -> tuple[str, tuple[float, ...]]:
        return "snr_db", self.snr_db

    def draw(self, seed: int, indices: range) -> Iterator[dict[str, np.ndarray]]:
        field_from = cache(partial(self.field_from, self.true_modes()))
        for index in indices:
            source_m = self.draw_source_m(seed, index)
            field, drawn = (
                field_from(*source_m),
                Realization.draw(self, seed, index, self.snapshots),
            )
            spectrum = self.spectrum(field, np.array(self.snr_db), drawn.phases_rad)
            yield {
                "pressure": drawn.pressure(field, spectrum),
                "spectrum": spectrum,
                "noise_alone": drawn.noise_alone,
                "source_m": np.array(source_m),
            }

    def draw_source_m(self, seed: int, index: int) -> tuple[float, float]:
        """The source's range and depth in realization number `index`."""
        if self.source_position == "fixed":
            return self.source_m
        rng = stream(seed, "mfp source position", index)
        range_m, depth_m = (rng.uniform(axis[0], axis[-1]) for axis in self.axes.values())
        return range_m, depth_m


class Scoring(Draws):
    """Processors compared on the same realizations."""

    built_in: ClassVar[Mapping[str, Any]] = BUILT_IN

    processors: Several[Method] = ("bartlett", "gibbs", "exact", "known_spectrum")
    """Built-in names, `file.py:name`, or `{method: NAME, OPTION: VALUE}`."""
    baseline: str | None = None
    """The processor from which paired differences are taken; by default the first."""
    detection: bool = True
    """Whether to compute ROC and LROC curves as well."""
    pfa: Annotated[Several[Annotated[float, Field(gt=0, le=1)]], Distinct] = Field(
        PFAS, max_length=200
    )
    """Where the curves are read."""
    detection_statistic: Literal["numerator", "ratio"] = assumed("ratio")
    """What stands for the paper's lost statistic: the log-likelihood ratio, or its numerator."""

    @field_validator("processors")
    @classmethod
    def _can_be_found(cls, chosen: tuple[Method, ...]) -> tuple[Method, ...]:
        methods.check_all(chosen, cls.built_in, "processor")
        return chosen

    @model_validator(mode="after")
    def _check_comparison(self) -> Self:
        key, levels = self.levels_db
        curves = len(levels) * len(self.processors)
        check_size(f"{key} × processors × realizations", curves * self.realizations, 10**7)
        if any(label.startswith("known_spectrum") for label in self.labels):
            size = len(levels) * len(self.frequencies_hz) ** 2 * prod(self.grid)
            check_size(f"{key} × frequencies_hz² × grid cells", size, 2 * 10**7)
        if "known_spectrum" in self.labels:
            harmonics(self.frequencies_hz)
        if self.baseline_label not in self.labels:
            raise ValueError(f"baseline: {unknown('processor', self.baseline, self.labels)}")
        return self

    @property
    def labels(self) -> list[str]:
        return methods.labels(self.processors)

    @property
    def baseline_label(self) -> str:
        return own.label(self.baseline) if self.baseline else self.labels[0]

    @property
    def paired_with(self) -> str | None:
        """The baseline, if there is another processor to set against it."""
        return self.baseline_label if len(self.processors) > 1 else None

    def processor(self, method: Method, seed: int) -> Any:
        """The method with its options, trained if it learns, as something with an `outcome`."""
        mvdr = partial(BUILT_IN["mvdr"], loading=self.diagonal_loading)
        built = methods.build(method, {**self.built_in, "mvdr": mvdr}, "processor")
        if hasattr(built, "fit"):
            built = self.trained(method, built, seed)
        if not callable(built):
            return built
        # MVDR nulls a strong source between the nodes, which lowers its whole surface.
        return plain(built)._replace(relative=methods.name_of(method) == "mvdr")

    def trained(self, method: Method, untrained: Any, seed: int) -> Any:
        raise InputError(f"{own.label(untrained)} has to be trained, which mfp_comparison does")


class MonteCarlo(Scoring, Trials):
    """Processors compared on the paper's realizations."""

    @classmethod
    def of(cls, parameters: Settings, **changes: Any) -> Self:
        """With the keys that another experiment's `parameters` have too, and then `changes`."""
        return cls.parse({k: v for k, v in parameters if k in cls.model_fields} | changes)


def simulate(setup: Draws, seed: int, indices: range) -> xr.Dataset:
    """The source and the pressure on the array, in noise of unit variance in each part."""
    (level, levels_db), columns = setup.levels_db, dict[str, np.ndarray]()
    for row, drawn in enumerate(setup.draw(seed, indices)):
        for name, values in drawn.items():
            if not row:
                columns[name] = np.empty((len(indices), *values.shape), values.dtype)
            columns[name][row] = values
    array = "frequency_hz", "snapshot", "phone_depth_m"
    dims = {"pressure": (level, *array), "spectrum": (level, array[0]), "noise_alone": array}
    dims |= {"source_m": ("axis",), "bound_m": (level, "axis"), "received_snr": (level,)}
    realizations = xr.Dataset(
        {name: (("realization", *dims.get(name, ())), values) for name, values in columns.items()},
        {
            "realization": np.array(indices),
            level: np.array(levels_db),
            "frequency_hz": np.array(setup.frequencies_hz),
            "phone_depth_m": setup.phones_m,
            "axis": ["range", "depth"],
        },
    )
    return realizations.squeeze("snapshot") if setup.snapshots == 1 else realizations


def trials(setup: Draws, seed: int, realizations: xr.Dataset) -> Iterator[Trial]:
    """Each realization, with the source present."""
    replicas, levels_db = setup.replicas(), setup.levels_db[1]
    columns = (realizations[name].to_numpy() for name in ("realization", "spectrum", "pressure"))
    for index, spectrum, pressure in zip(*columns, strict=True):
        yield Trial(setup, replicas, _observed(setup, pressure), spectrum, levels_db, seed, index)


def _observed(setup: Draws, pressure: np.ndarray) -> Observation:
    shape = -1, len(setup.frequencies_hz), setup.snapshots, pressure.shape[-1]
    return Observation.from_snapshots(pressure.reshape(shape))


def _outcomes(
    setup: Scoring, seed: int, realizations: xr.Dataset, chosen: list[Method]
) -> np.ndarray:
    """(processor, realization, level, 4), as `Processor.outcome`. The last level is noise alone."""
    processors = [setup.processor(method, seed) for method in chosen]
    shape = len(chosen), realizations.sizes["realization"], len(setup.levels_db[1]) + 1, 4
    found, silences = np.full(shape, np.nan), realizations.get("noise_alone")
    for row, trial in enumerate(trials(setup, seed, realizations)):
        found[:, row, :-1] = [p.outcome(trial, True, detect=setup.detection) for p in processors]
        if setup.detection and silences is not None:
            data = _observed(setup, silences.data[row])
            silence = replace(trial, data=data, spectrum=trial.spectrum[:1], snr_db=(-np.inf,))
            found[:, row, -1:] = [p.outcome(silence, False, detect=True) for p in processors]
    return found


def process(setup: Scoring, seed: int, realizations: xr.Dataset) -> xr.Dataset:
    """Each processor's estimate, whether that finds the source, and its detection statistics."""

    def problem() -> Any:
        names = "realization", "pressure", "noise_alone"
        data = [realizations[name].to_numpy() for name in names if name in realizations]
        return setup.model_dump(mode="json", exclude=_SCORING_KEYS), seed, data

    compute = partial(_outcomes, setup, seed, realizations)
    found = method_cache.outcomes(setup.processors, problem, compute).swapaxes(0, 1)
    estimates_m, dims = found[:, :, :-1, :2], ("realization", "processor", setup.levels_db[0])
    located = setup.near(estimates_m, realizations.source_m.to_numpy()[:, None, None])
    outcomes = realizations.drop_dims(["frequency_hz", "phone_depth_m"]).assign(
        located=(dims, located.astype(np.int8)), estimate_m=((*dims, "axis"), estimates_m)
    )
    if setup.detection:
        statistics, each = found[..., 2:].swapaxes(2, 3), (*dims[:2], "statistic", dims[2])
        outcomes = outcomes.assign(
            with_source=(each, statistics[..., :-1]), noise_alone=(each[:3], statistics[..., -1])
        ).assign_coords(statistic=list(Statistics._fields))
    return outcomes.assign_coords(processor=setup.labels)


def scores(setup: Scoring, seed: int, outcomes: xr.Dataset) -> xr.Dataset:
    """The probability of correct localization, `pcl`, and with `detection` the curves."""
    summary = localization(outcomes, setup.paired_with)
    if setup.detection:
        summary |= detection_curves(outcomes, setup.paired_with, setup.pfa, seed)
    return xr.Dataset(summary).assign_attrs(
        realizations=outcomes.sizes["realization"],
        tones=len(setup.frequencies_hz),
        baseline=setup.baseline_label,
    )


def summarize(setup: MonteCarlo, seed: int, outcomes: xr.Dataset) -> xr.Dataset:
    """The `scores`, with the statistics' densities and the values that the paper leaves open."""
    data = scores(setup, seed, outcomes).assign(densities(outcomes) if setup.detection else {})
    stated = ["iterations", "burn_in", "chain_start", "snapshots", "source_position"]
    stated += ["snr_definition", "detection_statistic"]
    return setup.with_spread(data).assign_attrs({key: getattr(setup, key) for key in stated})


def chunks(setup: Trials, seed: int) -> Iterator[xr.Dataset]:
    """All realizations, a chunk at a time."""
    for first in range(0, setup.realizations, CHUNK):
        yield simulate(setup, seed, range(setup.realizations)[first : first + CHUNK])


def all_outcomes(setup: MonteCarlo, seed: int, like: xr.Dataset | None = None) -> xr.Dataset:
    """The first two stages. The outcomes `like` lend theirs on noise alone, if those are equal."""
    lent = {} if like is None else {"noise_alone": like.noise_alone}
    parts = [process(setup, seed, each.drop_vars(lent)) for each in chunks(setup, seed)]
    return xr.concat(parts, "realization").assign(lent)


def run_trials(setup: MonteCarlo, seed: int) -> xr.Dataset:
    """All three stages, for experiments that are made of several comparisons."""
    return summarize(setup, seed, all_outcomes(setup, seed))


def probabilities(setup: MonteCarlo, seed: int, like: xr.Dataset | None = None) -> xr.Dataset:
    """Only PCL and Pd, with their intervals and paired differences, along a new axis `tones`."""
    summary = summarize(setup, seed, all_outcomes(setup, seed, like))
    kept = summary[[name for name in summary if str(name).startswith(("pcl", "pd"))]]
    return kept.expand_dims(tones=[len(setup.frequencies_hz)])
