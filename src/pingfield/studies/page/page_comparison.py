"""Any detectors on the same simulated pings, each with the threshold that gives the same Pfa."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, product
from math import ceil, prod
from typing import Any, Literal

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic import Field

from pingfield.active import contract
from pingfield.active.bias import noncentrality
from pingfield.active.contract import DetectorFunction
from pingfield.active.k_clutter import clutter
from pingfield.errors import InputError
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import numbers, widest_interval
from pingfield.runtime import method_cache, methods
from pingfield.runtime.methods import Method
from pingfield.settings import Probability, Several
from pingfield.streams import stream
from pingfield.studies._intervals import grid
from pingfield.studies.page._comparison import (
    FEWEST_ALARMS,
    MOST_PEAKS,
    MOST_STORED_CELLS,
    Comparison,
    highest,
)
from pingfield.studies.page._design import Duration, KShape, Samples, Snr
from pingfield.studies.page._figures import (
    DETECTORS,
    FLUCTUATIONS,
    PD,
    PFA,
    clutter_name,
    counted,
    draw_band,
)
from pingfield.studies.page._same_pfa import NOISE_PING, Ranks, crossing, threshold

TARGET = "extras"
CHUNK = 1000

CASES = ("k_shape", "fluctuation", "duration")
"""Each is a dimension of the results if it has several values, and else an attribute."""

_ROC_PFAS = np.outer(10.0 ** np.arange(-7, 0), [1, 2, 5]).round(7).ravel()
PARAMETER_SETS = {
    "page_clutter_comparison": {
        "detectors": ("matched_filter", "page", "mapped_page"),
        "snr_db": tuple(range(1, 20)),
        "duration": (1, 5, 20),
        "k_shape": (None, 3, 1),
        "samples": 3000,
    }
}
QUICK_PRESET = {
    "page_comparison": {"pings": 300, "false_alarms": 50},
    "page_clutter_comparison": {"pings": 150, "false_alarms": 30, "samples": 500},
}
_MOST_ROWS = 4


class Parameters(Comparison):
    snr_db: Several[Snr] = Field(tuple(range(19)), max_length=200)
    """Mean SNR of each sample of the echo."""
    duration: Several[Duration] = Field((5,), max_length=200)
    """Length of the echo in samples."""
    fluctuation: Several[Literal["steady", "per_ping", "per_cell"]] = Field(
        ("steady",), max_length=3
    )
    """The echo's amplitude: steady, per_ping (Swerling I) or per_cell (Swerling II)."""
    k_shape: Several[KShape | None] = Field((None,), max_length=100)
    """Shape of K-distributed reverberation, or null for Rayleigh."""
    samples: Samples = 1000
    """Samples in a ping."""
    wanted_pd: Probability = 0.5
    """The Pd for which the required SNR is given."""
    training_snr_db: Several[Snr] = Field((3, 6, 9, 12, 15), max_length=200)
    """The SNRs of the echoes on which a detector with `fit` is trained."""

    @property
    def realizations(self) -> int:
        return self.pings

    @property
    def noise_pings_each(self) -> int:
        """Pings of noise that go with each ping that has an echo."""
        return ceil(self.false_alarms / self.pfa / self.pings)

    def function(self, method: Method, seed: int, k_shape: float | None) -> DetectorFunction:
        """A detector, trained in the clutter if it learns."""
        keys = {"training_snr_db", "duration", "fluctuation", "samples", "training_pings"}
        problem = self.model_dump(mode="json", include=keys), k_shape, seed
        examples = partial(self.examples, seed, k_shape)
        return self.detector(method, self.samples, k_shape, problem, examples)

    def examples(self, seed: int, k_shape: float | None) -> tuple[NDArray, NDArray]:
        """The arguments of `fit`, both (ping, cell): normalized power, and which cells are echo.

        An echo lies anywhere, and has one of the SNRs, durations and fluctuations at random.
        """
        rng = stream(seed, "training")
        x = clutter(rng, (self.training_pings, self.samples), k_shape)
        is_echo = np.zeros(x.shape, bool)
        cases = list(product(self.training_snr_db, self.duration, self.fluctuation))
        for ping in range(1, len(x), 2):
            snr_db, duration, fluctuation = cases[rng.integers(len(cases))]
            cells = rng.integers(self.samples - duration + 1) + np.arange(duration)
            echo = np.sqrt(noncentrality(snr_db)) * _echoes(rng, duration, [fluctuation])[0]
            x[ping, cells], is_echo[ping, cells] = abs(np.sqrt(x[ping, cells]) + echo) ** 2, True
        return x, is_echo


def _echoes(rng: np.random.Generator, duration: int, fluctuations: Sequence[str]) -> list[NDArray]:
    """Complex amplitudes (duration,) of unit mean power, for each fluctuation."""
    paths = rng.normal(0, np.sqrt(0.5), 2 * duration).view(complex)
    amplitudes = {"steady": 1, "per_ping": abs(paths[0]), "per_cell": abs(paths)}
    return [amplitudes[kind] * paths / abs(paths) for kind in fluctuations]


def simulate(parameters: Parameters, seed: int, indices: range) -> xr.Dataset:
    """Each ping's background power, and its echo's complex amplitudes at unit mean power.

    The background has a phase of zero, since only the echo's phase against it matters.
    """
    _check_size(parameters)
    size, longest = (1, parameters.samples), max(parameters.duration)
    background = np.empty((len(indices), len(parameters.k_shape), parameters.samples), np.float32)
    echo = np.empty((len(indices), len(parameters.fluctuation), longest), complex)
    for row, index in enumerate(indices):
        for column, k_shape in enumerate(parameters.k_shape):
            background[row, column] = clutter(stream(seed, "background", index), size, k_shape)
        echo[row] = _echoes(stream(seed, "echo", index), longest, parameters.fluctuation)
    return xr.Dataset(
        {
            "background": (("realization", "k_shape", "sample"), background),
            "echo": (("realization", "fluctuation", "echo_sample"), echo),
        },
        {"realization": indices},
    )


def process(parameters: Parameters, seed: int, realizations: xr.Dataset) -> xr.Dataset:
    """Each detector's highest statistic in each ping, with every echo and without.

    The pings of noise that set the thresholds are too many to store, so they are drawn here.
    """
    indices, echoes = realizations.realization.values, realizations.echo.values
    varied = grid(parameters, "fluctuation", "duration", "snr_db")
    draws, backgrounds = parameters.noise_pings_each, realizations.background.values

    def compute(chosen: list[Method]) -> NDArray:
        """(detector, k_shape, realization, ping): the pings of noise, then those with echoes."""
        found, batch = [], ceil(contract.BATCH_CELLS / parameters.samples)
        for column, k_shape in enumerate(parameters.k_shape):
            detectors = [parameters.function(method, seed, k_shape) for method in chosen]
            noise = _noise_pings(parameters, seed, indices, k_shape)
            pings = noise, _echo_pings(parameters, backgrounds[:, column], echoes)
            shape = len(chosen), len(indices), -1
            found.append(
                np.dstack(
                    [highest(detectors, _batches(each, batch)).reshape(shape) for each in pings]
                )
            )
        return np.stack(found, 1)

    def problem() -> Any:
        keys = parameters.model_dump(mode="json", exclude={"detectors", "wanted_pd"})
        return keys, seed, indices, backgrounds, echoes

    peaks = method_cache.outcomes(parameters.detectors, problem, compute).swapaxes(0, 1)
    of_noise, of_echo = np.split(peaks, [draws], -1)
    of_echo = of_echo.reshape(*peaks.shape[:3], *map(len, varied.values()))
    dims = "k_shape", "detector", "realization"
    return xr.Dataset(
        {"noise_peak": ((*dims, "draw"), of_noise), "echo_peak": ((*dims, *varied), of_echo)},
        {"realization": indices},
    )


def summarize(parameters: Parameters, seed: int, outcomes: xr.Dataset) -> xr.Dataset:
    noise = outcomes.noise_peak.stack({NOISE_PING: ("realization", "draw")}, create_index=False)
    noise, pfa = noise.drop_vars("realization"), parameters.pfa
    coords: dict[str, Any] = {"detector": methods.labels(parameters.detectors)}
    coords |= grid(parameters, "snr_db", *CASES)
    coords["k_shape"] = [k_shape or np.inf for k_shape in parameters.k_shape]
    ranks = Ranks.of(noise, outcomes.echo_peak.assign_coords(coords), stream(seed, "ties"))

    data = xr.Dataset(ranks.pd("pd", pfa) | ranks.pd_difference("pd_difference", pfa))
    data = data.assign(crossing("required_snr_db", data, parameters.wanted_pd))
    roc_pfas = [each for each in _ROC_PFAS if ranks.alarms(each) >= FEWEST_ALARMS] or [pfa]
    roc = [xr.Dataset(ranks.pd("roc_pd", each)).expand_dims(roc_pfa=[each]) for each in roc_pfas]
    data = data.assign(xr.concat(roc, "roc_pfa")).assign(threshold(noise, ranks.alarms(pfa)))

    single = {key: coords[key][0] for key in CASES if len(coords[key]) == 1}
    data = data.transpose(*coords, "roc_pfa").squeeze(list(single), drop=True)
    shown = parameters.model_dump(include={"pfa", "samples", "pings", "wanted_pd"})
    return data.assign_attrs(single | shown)


def with_cases(data: xr.Dataset) -> xr.Dataset:
    """The results with a dimension for each of `CASES`, even for one that has a single value."""
    return data.expand_dims({key: [data.attrs[key]] for key in CASES if key not in data.dims})


def _check_size(parameters: Parameters) -> None:
    """Not a validator: a `page` section may set sizes that suit only the paper's experiments."""
    shapes, noise_pings = len(parameters.k_shape), parameters.noise_pings_each * parameters.pings
    echo_pings = parameters.pings * prod(
        map(len, (parameters.snr_db, parameters.duration, parameters.fluctuation))
    )
    pings = shapes * (noise_pings + echo_pings)
    if max(parameters.duration) > parameters.samples:
        problem = f"an echo's duration cannot exceed the {parameters.samples} samples of a ping"
    elif min(parameters.pings, CHUNK) * shapes * parameters.samples > MOST_STORED_CELLS:
        problem = f"one job would hold over {MOST_STORED_CELLS:,} cells; lower samples or pings"
    elif (
        pings * len(parameters.detectors) > MOST_PEAKS
        or pings * parameters.samples > contract.MOST_CELLS
    ):
        problem = (
            f"{shapes * noise_pings:,} pings of noise and {shapes * echo_pings:,} with an echo are "
            "too many to simulate; raise pfa, or lower false_alarms or pings"
        )
    else:
        return
    raise InputError(f"comparing detectors: {problem}")


def _noise_pings(
    parameters: Parameters, seed: int, indices: NDArray, k_shape: float | None
) -> Iterator[NDArray]:
    count, size = parameters.noise_pings_each, ceil(contract.BATCH_CELLS / parameters.samples)
    for index in indices:
        rng = stream(seed, "noise", index)
        for first in range(0, count, size):
            yield from clutter(rng, (min(size, count - first), parameters.samples), k_shape)


def _echo_pings(parameters: Parameters, backgrounds: NDArray, echoes: NDArray) -> Iterator[NDArray]:
    """Each background with each fluctuation, duration and SNR of an echo in its middle."""
    amplitudes = np.sqrt(noncentrality(parameters.snr_db))[:, None]
    for background, kinds in zip(backgrounds, echoes, strict=True):
        for echo in (paths[:duration] for paths in kinds for duration in parameters.duration):
            start = (len(background) - len(echo)) // 2
            pings = np.tile(background, (len(amplitudes), 1))
            cells = pings[:, start : start + len(echo)]
            cells[:] = abs(np.sqrt(cells) + amplitudes * echo) ** 2
            yield from pings


def _batches(pings: Iterator[NDArray], size: int) -> Iterator[NDArray]:
    while len(x := np.array(list(islice(pings, size)))):
        yield x


@figure("extras/page_comparison")
def comparison(page_comparison: xr.Dataset) -> style.Figure:
    """Detectors on the same simulated pings, each with the threshold that gives the same
    false-alarm probability (Pfa). From the left: the detection probability (Pd) against the echo's
    SNR; its gain over that of the first detector, ping by ping; and the ROC at one SNR, with the
    Pfa of the other panels marked. Bands are 95% intervals, and include the uncertainty of the
    thresholds."""
    data = with_cases(page_comparison).sortby("snr_db")
    cases = list(islice(product(*(range(data.sizes[key]) for key in CASES)), _MOST_ROWS))
    fig = style.blank(wide=True, height_in=0.4 + 2.2 * len(cases))
    parts, panels, titles = fig.subfigures(len(cases), squeeze=False)[:, 0], [], []
    names = [DETECTORS.get(name, name) for name in data.detector.values]
    for part, places in zip(parts, cases, strict=True):
        case = data.isel(dict(zip(CASES, places, strict=True)))
        middle = case.isel(snr_db=abs(case.pd.mean("detector") - 0.5).argmin("snr_db"))
        pd, gain, roc = row = part.subplots(1, 3)
        for series in range(len(names)):
            draw_band(pd, case.isel(detector=series), "snr_db", "pd", series)
            draw_band(gain, case.isel(detector=series), "snr_db", "pd_difference", series)
            draw_band(roc, middle.isel(detector=series), "roc_pfa", "roc_pd", series)
        roc.axvline(data.pfa, color=style.GREY, linewidth=0.6, linestyle="-", zorder=1)
        pd.set(xlabel="Echo SNR (dB)", ylabel=PD, ylim=(-0.03, 1.03))
        gain.set(xlabel="Echo SNR (dB)", ylabel="Gain in Pd")
        roc.set(xlabel=PFA, ylabel=PD, xscale="log", ylim=(-0.03, 1.03))
        part.suptitle(_describe(case), fontsize=8)
        panels += list(row)
        titles += [f"Pfa {data.pfa:g}", f"Baseline: {names[0]}", f"SNR {float(middle.snr_db):g} dB"]
    style.lettered(panels, titles)
    fig.legend(panels[0].get_lines(), names, loc="outside lower center", ncols=5)
    total = data.pd.size // (data.sizes["detector"] * data.sizes["snr_db"])
    left_out = f" The first {len(cases)} of {total} cases are shown." * (total > len(cases))
    style.state_values(
        fig, f"Pfa {data.pfa:g} in {data.samples:,} samples; {data.pings:,} echoes.{left_out}"
    )
    return fig


@table("clutter_comparison", reads=["required_snr_db"])
def clutter_comparison(page_clutter_comparison: xr.Dataset) -> Rows:
    data, names = page_clutter_comparison, page_clutter_comparison.detector.values
    yield "Background", "Echo", *(f"`{name}`" for name in names), "Widest 95% interval"
    for k_shape, duration in product(data.k_shape.values, data.duration.values):
        row = data.sel(k_shape=k_shape, duration=duration)
        cells = *numbers(row.required_snr_db, 1), widest_interval(row, "required_snr_db", 2)
        yield clutter_name(k_shape), counted(duration, "sample"), *cells


def _describe(case: xr.Dataset) -> str:
    echo = f"{counted(int(case.duration), 'sample')}, {FLUCTUATIONS[case.fluctuation.item()]}"
    return f"Echo of {echo}. Background: {clutter_name(float(case.k_shape))}."
