"""The chain of `pingfield detect` on simulated recordings: its false alarms, and what they cost."""

from itertools import product
from typing import Annotated, Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator
from scipy.special import ndtri

from pingfield.active.bias import NOISE_MEAN
from pingfield.active.frontend import FrontEnd
from pingfield.active.recording.cells import Cells
from pingfield.active.recording.chain import Chain
from pingfield.active.recording.clutter import Clutter
from pingfield.active.recording.independence import decimated, whitened
from pingfield.active.recording.scan import Scan
from pingfield.active.recording.thresholds import threshold_rule
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import interval
from pingfield.figures.style import Axes, Figure
from pingfield.settings import Several
from pingfield.streams import stream
from pingfield.studies._intervals import proportion
from pingfield.studies.validation._scenes import Scene, phases

_Scenes = Annotated[Several[str], Field(max_length=100)]
QUICK_PRESET = {
    "page_detect": {
        "scene": ["rayleigh", "k 1", "k 3 + texture 10", "step 10"],
        "pings_per_file": [1, 50],
        "cells": 1000,
        "pfa": 0.1,
        "pings": 100,
        "echo_scene": ["rayleigh", "k 1"],
        "echo_cells": 5,
        "echo_pings": 50,
    }
}


class Parameters(Chain):
    pfa: float = Field(0.01, ge=1e-15, le=0.5)
    """The requested chance of one or more false alarms in a ping."""
    cells: int = Field(2500, ge=200, le=100_000)
    """Cells in a ping."""
    pings_per_file: Several[Annotated[int, Field(ge=1, le=10_000)]] = Field((200,), max_length=20)
    """Pings that `detect` is given at once."""
    scene: _Scenes = (
        *("rayleigh", "k 30", "k 10", "k 3", "k 1", "k 0.5", "weibull 1.5", "weibull 1"),
        *("lognormal 1", "lognormal 2", "lognormal_texture 0.7", "k 3 + patch 0.2", "spikes 0.02"),
        *("k 1 + texture 3", "k 1 + texture 20", "k 3 + texture 10", "k 10 + texture 20"),
        *("undulation 200", "undulation 450", "undulation 900", "undulation 200 + wander 0.2"),
        *("step 6", "step -6", "step 20", "step -20", "decay 3", "k 2 + decay 2 + noise 0"),
    )
    """Backgrounds without an echo, of parts joined by " + ". docs/detect-method.md lists them."""
    pings: int = Field(4000, ge=1, le=10**8)
    """Pings of each such scene and size of file. Files are always whole."""
    echo_scene: _Scenes = (
        *("rayleigh", "k 10", "k 3", "k 1", "k 0.5", "weibull 1.5", "lognormal 1"),
        *("undulation 200", "undulation 450", "undulation 900", "undulation 200 + wander 0.2"),
        "step 10",
    )
    """Backgrounds with a steady echo in the middle of every ping. Their cells are independent."""
    echo_cells: Several[Annotated[int, Field(ge=1, le=100)]] = Field((1, 5, 20), max_length=20)
    """Lengths of that echo."""
    echo_pings: int = Field(1000, ge=0, le=10_000)
    """Pings of each such scene, length and size of file. With none, no loss is measured."""

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        for text in self.scene:
            Scene.parse(text)
        for text in self.echo_scene:
            if not Scene.parse(text).independent:
                raise ValueError(
                    f"an echo_scene needs independent cells of one tail (got {text!r})"
                )
        if self.cells < self.windows.shortest_ping:
            raise ValueError(f"this window and guard need {self.windows.shortest_ping} cells")
        return self


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    data = _false_alarms(parameters, seed)
    if parameters.echo_pings:
        data.update(_losses(parameters, seed))
    return data.assign_attrs(requested_pfa=parameters.pfa)


def _scan(samples: np.ndarray, chain: Chain) -> Scan:
    """What `pingfield.detect` does with matched-filter output."""
    return Scan(whitened(decimated(Cells(samples, (FrontEnd(np.ones(1), 1, 1),)), 1)), chain)


def _false_alarms(parameters: Parameters, seed: int) -> xr.Dataset:
    """With the clutter as the chain takes it, and with the same cells taken for Rayleigh."""
    coords = {name: list(getattr(parameters, name)) for name in ("scene", "pings_per_file")}
    files = [-(-parameters.pings // size) for size in parameters.pings_per_file]
    alarms = np.zeros((2, *map(len, coords.values())), int)
    papers = threshold_rule(parameters.model_copy(update={"clutter": "rayleigh"}), parameters.cells)
    for (row, text), (column, size) in product(*map(enumerate, coords.values())):
        for index in range(files[column]):
            rng = stream(seed, f"{text} in {size}", index)
            samples = Scene.parse(text).draw(rng, (size, parameters.cells))[0]
            for block in _scan(samples, parameters):
                both = block.echoes, papers.echoes(block.x, Clutter.rayleigh(), None)
                alarms[:, row, column] += [len(np.unique(echoes["ping"])) for echoes in both]
    fitted, assumed = (xr.DataArray(each, coords) for each in alarms)
    pings = fitted.pings_per_file * files
    return xr.Dataset(
        proportion("delivered_pfa", fitted, pings) | proportion("rayleigh_pfa", assumed, pings)
    )


def _losses(parameters: Parameters, seed: int) -> xr.Dataset:
    """The SNR that the chain needs beyond that of the same detector in known level and clutter."""
    names = "echo_scene", "echo_cells", "pings_per_file"
    coords = {name: list(getattr(parameters, name)) for name in names}
    values = []
    for text, length in product(parameters.echo_scene, parameters.echo_cells):
        trial = _Trial(parameters, Scene.parse(text), length, stream(seed, f"echo {text}", length))
        values += [trial.loss_db(size) for size in parameters.pings_per_file]
    shaped = np.transpose(values).reshape(3, *map(len, coords.values()))
    known_db, loss_db, error_db = (xr.DataArray(each, coords) for each in shaped)
    return xr.Dataset(
        {
            "loss_db": loss_db,
            "loss_db_low": loss_db - ndtri(0.975) * error_db,
            "loss_db_high": loss_db + ndtri(0.975) * error_db,
            "known_snr_db": known_db.isel(pings_per_file=0, drop=True),
        }
    )


class _Trial:
    """Pings with an echo, and for each the least SNR at which known level and clutter find it."""

    def __init__(
        self, chain: Parameters, scene: Scene, length: int, rng: np.random.Generator
    ) -> None:
        self.chain, self.rng = chain, rng
        pings = max(-(-chain.echo_pings // size) * size for size in chain.pings_per_file)
        self.noise, level = scene.draw(rng, (pings, chain.cells))
        self.span = slice((chain.cells - length) // 2, (chain.cells + length) // 2)
        self.echo = phases(rng, (pings, length)) * np.sqrt(level[:, self.span])
        test = threshold_rule(chain, chain.cells)
        near = slice(self.span.start - 50, self.span.stop + 50)
        x = scene.surprise(abs(self.noise[:, near]) ** 2 / level[:, near])
        self.known_db = np.full(pings, 20.0)
        for step_db in 20 * 0.5 ** np.arange(10):
            x[:, 50:-50] = scene.surprise(abs(self._echo(self.known_db)) ** 2 / level[:, self.span])
            echoes = test.echoes(NOISE_MEAN * x, Clutter.rayleigh(), None)
            self.known_db += np.where(self._hits(echoes, pings, near.start), -step_db, step_db)

    def loss_db(self, size: int) -> tuple[float, float, float]:
        """The median of those SNRs, the mean that the chain needs beyond them, and its error.

        Each ping tries one step of a ladder from 3 dB less to 8 dB more, finest in the middle.
        The loss is the ladder's foot, plus the height of each step at which the echo is missed.
        """
        pings = -(-self.chain.echo_pings // size) * size
        ladder_db = 0.3 + np.sinh(np.linspace(-2, 2.8, pings + 1))
        order, samples = self.rng.permutation(pings), self.noise[:pings].copy()
        offsets_db = (ladder_db[1:] + ladder_db[:-1])[order] / 2
        samples[:, self.span] = self._echo(self.known_db[:pings] + offsets_db)
        hits = [
            self._hits(np.concatenate([block.echoes for block in _scan(file, self.chain)]), size)
            for file in samples.reshape(-1, size, self.chain.cells)
        ]
        missed, heights = 1 - np.concatenate(hits)[np.argsort(order)], np.diff(ladder_db)
        # Neighbouring steps have nearly the same chance, so their differences give the variance.
        variance = heights[1:] ** 2 @ np.diff(missed) ** 2 / 2
        return np.median(self.known_db), ladder_db[0] + heights @ missed, np.sqrt(variance)

    def _echo(self, snr_db: np.ndarray) -> np.ndarray:
        """The cells of the first pings' echoes."""
        pings = len(snr_db)
        return self.noise[:pings, self.span] + 10 ** (snr_db[:, None] / 20) * self.echo[:pings]

    def _hits(self, echoes: np.ndarray, pings: int, first: int = 0) -> np.ndarray:
        """For each ping, whether one of `echoes`, counted from cell `first`, meets the true one."""
        starts, stops = first + echoes["start"], first + echoes["stop"]
        meets = (starts < self.span.stop) & (stops >= self.span.start)
        return np.isin(np.arange(pings), echoes["ping"][meets])


@figure("extras/page_detect")
def false_alarms_and_loss(page_detect: xr.Dataset) -> Figure:
    """The chain of `pingfield detect` on simulated backgrounds, with 95% intervals. Top: the share
    of pings with a false alarm, when the clutter is fitted and when it is taken for Rayleigh.
    Bottom: the SNR that an echo needs beyond that for the same detector with the level and the
    clutter known."""
    data, rows = page_detect, 1 + ("loss_db" in page_detect)
    fig, axes = style.panels(rows, wide=True, height_in=3.4 * rows)
    top, bottom = np.atleast_1d(axes)[[0, -1]]
    places, sizes = _scenes(top, data.scene), data.pings_per_file.values
    for series, size in enumerate(sizes):
        nudged, label = places + 0.15 * (series - len(sizes) / 2), f"Fitted to {_pings(size)}"
        style.points(
            top, nudged, data.sel(pings_per_file=size), "delivered_pfa", series, label=label
        )
    nudged, largest = places + 0.15 * len(sizes) / 2, data.sel(pings_per_file=sizes.max())
    style.points(top, nudged, largest, "rayleigh_pfa", 3, label="Taken for Rayleigh")
    top.axhline(data.requested_pfa, color=style.GREY, linestyle="-", lw=0.7, label="Requested")
    top.set(yscale="log", ylim=(data.requested_pfa / 20, 1.5), ylabel="False alarms per ping")
    top.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
    if rows > 1:
        _draw_losses(bottom, data)
    bottom.set_xlabel("Background")
    style.label_stand_in(fig, "Simulated reverberation")
    return fig


@table("false_alarms", reads=["delivered_pfa", "rayleigh_pfa"])
def false_alarms(page_detect: xr.Dataset) -> Rows:
    yield "Scene", "Clutter fitted", "With `--clutter rayleigh`"
    ratios = page_detect.sel(pings_per_file=200) / page_detect.requested_pfa
    for scene in ratios.scene.values:
        at = ratios.sel(scene=scene)
        yield f"`{scene}`", interval(at, "delivered_pfa"), interval(at, "rayleigh_pfa")


@table("sensitivity", reads=["loss_db"])
def sensitivity(page_detect: xr.Dataset) -> Rows:
    data = page_detect.sel(pings_per_file=200)
    yield "Scene", *(f"{cells}-cell echo (dB)" for cells in data.echo_cells.values)
    for scene in data.echo_scene.values:
        each = (data.sel(echo_scene=scene, echo_cells=cells) for cells in data.echo_cells)
        yield f"`{scene}`", *(interval(at, "loss_db") for at in each)


def _scenes(axes: Axes, scenes: xr.DataArray) -> np.ndarray:
    places = np.arange(len(scenes))
    axes.set_xticks(places, scenes.values, rotation=40, ha="right", rotation_mode="anchor")
    return places


def _draw_losses(axes: Axes, data: xr.Dataset) -> None:
    places, sizes = _scenes(axes, data.echo_scene), data.pings_per_file.values
    count = len(sizes) * data.sizes["echo_cells"]
    nudges = iter(0.6 * ((np.arange(count) + 0.5) / count - 0.5))
    for series, size in enumerate(sizes):
        for symbol, cells in enumerate(data.echo_cells.values):
            style.points(
                axes,
                places + next(nudges),
                data.sel(pings_per_file=size, echo_cells=cells),
                "loss_db",
                series,
                marker=style.marker(symbol)["marker"],
                label=f"{cells}-cell echo, {_pings(size)}",
            )
    axes.axhline(0, color=style.GREY, linestyle="-", lw=0.7)
    axes.set_ylabel("Loss of sensitivity (dB)")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)


def _pings(count: int) -> str:
    return "1 ping" if count == 1 else f"{count} pings"
