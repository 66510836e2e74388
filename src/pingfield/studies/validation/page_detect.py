"""`pingfield detect` on simulated recordings: its false alarms, its misses and its sensitivity."""

from collections.abc import Iterator
from itertools import groupby, product
from typing import Annotated, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from pydantic import Field, model_validator
from scipy.special import ndtri

from pingfield.active.recording.chain import Chain
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import numbers, widest_interval
from pingfield.figures.style import Axes, Figure
from pingfield.settings import Several
from pingfield.streams import stream
from pingfield.studies._intervals import grid, labelled, proportion
from pingfield.studies.validation import _detect_trials as trials
from pingfield.studies.validation._scenes import Scene

_Scenes = Annotated[Several[str], Field(max_length=100)]
_FileSizes = Annotated[Several[Annotated[int, Field(ge=1, le=10_000)]], Field(max_length=20)]
_Cells = Annotated[int, Field(ge=200, le=100_000)]
QUICK_PRESET = {
    "page_detect": {
        "scene": ["rayleigh", "k 1", "k 3 + texture 10", "step 10", "pulse 20 + shrimp 20"],
        "pings_per_file": [1, 50],
        "cells": 1000,
        "pfa": 0.1,
        "pings": 100,
        "echo_scene": ["rayleigh", "k 1"],
        "echo_cells": 5,
        "echo_pings": 50,
        "crowd_scene": ["k 3", "pulse 100"],
        "crowd_cells": 500,
        "crowd_pings_per_file": 10,
        "crowd_pings": 10,
    }
}


class Parameters(Chain):
    pfa: float = Field(0.01, ge=1e-15, le=0.5)
    """Chance of one or more false alarms in a ping."""
    cells: _Cells = 2500
    """Cells in a ping."""
    pings_per_file: _FileSizes = (200,)
    """Pings that `detect` is given at once."""
    scene: _Scenes = (
        *("rayleigh", "k 30", "k 10", "k 3", "k 1", "k 0.5", "weibull 1.5", "weibull 1"),
        *("lognormal 1", "lognormal 2", "lognormal_texture 0.7", "k 3 + patch 0.2", "spikes 0.02"),
        *("k 1 + texture 3", "k 1 + texture 20", "k 3 + texture 10", "k 10 + texture 20"),
        *("undulation 200", "undulation 450", "undulation 900", "undulation 200 + wander 0.2"),
        *("step 6", "step -6", "step 20", "step -20", "decay 3", "k 2 + decay 2 + noise 0"),
        *("pulse 100", "k 1 + pulse 100", "lognormal 1 + pulse 100"),
        *("pulse 20 + shrimp 20", "pulse 100 + shrimp 2"),
        *("pulse 20 + sonar 10", "pulse 20 + sonar 20", "pulse 100 + sonar 10"),
        *("pulse 20 + gain -12", "pulse 100 + gain 12"),
    )
    """Backgrounds without an echo, of parts joined by " + ". docs/detect-method.md lists them."""
    pings: int = Field(4000, ge=1, le=10**8)
    """Pings of each, rounded up to whole files."""
    echo_scene: _Scenes = (
        *("rayleigh", "k 10", "k 3", "k 1", "k 0.5", "weibull 1.5", "lognormal 1"),
        *("undulation 200", "undulation 450", "undulation 900", "undulation 200 + wander 0.2"),
        "step 10",
    )
    """Backgrounds with a steady echo in the middle of every ping. Their cells are independent."""
    echo_cells: Several[Annotated[int, Field(ge=1, le=100)]] = Field((1, 5, 20), max_length=20)
    """Lengths of that echo."""
    echo_pings: int = Field(1000, ge=0, le=10_000)
    """Pings of each; 0 for none."""
    crowd_scene: _Scenes = ("rayleigh", "k 3", "pulse 20", "pulse 100", "k 3 + pulse 100")
    """Backgrounds with steady point echoes at random places."""
    crowd_share: float = Field(0.05, gt=0, le=0.5)
    """The share of the cells that hold one."""
    crowd_snr_db: Several[Annotated[float, Field(ge=0, le=150)]] = Field(
        (20, 30, 100), max_length=20
    )
    """Their strengths."""
    crowd_cells: Several[_Cells] = Field((200, 2500), max_length=20)
    """Cells in such a ping."""
    crowd_pings_per_file: _FileSizes = (1, 50)
    """How many of them `detect` is given at once."""
    crowd_pings: int = Field(200, ge=0, le=10**6)
    """Pings of each crowd; 0 for none."""
    crowd_pfa: float = Field(0.001, ge=1e-15, le=0.5)
    """The Pfa that is requested for them."""

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        for text in *self.scene, *self.crowd_scene:
            Scene.parse(text)
        for text in self.echo_scene:
            if not Scene.parse(text).independent:
                raise ValueError(
                    f"an echo_scene needs independent cells of one tail (got {text!r})"
                )
        if min(self.cells, *self.crowd_cells) < self.windows.shortest_ping:
            raise ValueError(f"this window and guard need {self.windows.shortest_ping} cells")
        return self


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    data = _false_alarms(parameters, seed)
    if parameters.echo_pings:
        data.update(_losses(parameters, seed))
    if parameters.crowd_pings:
        data.update(_crowds(parameters, seed))
    return data.assign_attrs(requested_pfa=parameters.pfa)


def _false_alarms(parameters: Parameters, seed: int) -> xr.Dataset:
    coords = grid(parameters, "scene", "pings_per_file")
    files = [-(-parameters.pings // size) for size in parameters.pings_per_file]
    alarms = np.zeros((2, *map(len, coords.values())), int)
    for (row, text), (column, size) in product(*map(enumerate, coords.values())):
        for index in range(files[column]):
            rng, shape = stream(seed, f"{text} in {size}", index), (size, parameters.cells)
            alarms[:, row, column] += trials.false_alarms(parameters, Scene.parse(text), shape, rng)
    ours, cfar = (labelled(each, coords) for each in alarms)
    pings = ours.pings_per_file * files
    return xr.Dataset(
        proportion("delivered_pfa", ours, pings) | proportion("cfar_pfa", cfar, pings)
    )


def _crowds(parameters: Parameters, seed: int) -> xr.Dataset:
    """A ping's echoes tend to be lost together, so the intervals count each ping as one trial."""
    coords = grid(parameters, "crowd_scene", "crowd_snr_db", "crowd_cells", "crowd_pings_per_file")
    chain, shares = parameters.model_copy(update={"pfa": parameters.crowd_pfa}), []
    for text, snr_db, cells, size in product(*coords.values()):
        rng = stream(seed, f"crowd in {size} by {cells} of {text}")
        case = chain, Scene.parse(text), (size, cells), parameters.crowd_share, snr_db, rng
        files = range(-(-parameters.crowd_pings // size))
        shares.append(np.mean([trials.crowd_found(*case) for _ in files], axis=0))
    pings, shaped = (
        parameters.crowd_pings,
        np.transpose(shares).reshape(2, *map(len, coords.values())),
    )
    ours, cfar = (pings * labelled(each, coords) for each in shaped)
    return xr.Dataset(proportion("found", ours, pings) | proportion("cfar_found", cfar, pings))


def _losses(parameters: Parameters, seed: int) -> xr.Dataset:
    """The SNR that the chain needs beyond that of the same detector in known level and clutter."""
    coords, values = grid(parameters, "echo_scene", "echo_cells", "pings_per_file"), []
    pings = {size: -(-parameters.echo_pings // size) * size for size in parameters.pings_per_file}
    for text, length in product(parameters.echo_scene, parameters.echo_cells):
        rng, shape = stream(seed, f"echo {text}", length), (max(pings.values()), parameters.cells)
        trial = trials.SteadyEcho(parameters, Scene.parse(text), shape, length, rng)
        values += [trial.loss_db(pings[size], size) for size in parameters.pings_per_file]
    shaped = np.transpose(values).reshape(3, *map(len, coords.values()))
    known_db, loss_db, error_db = (labelled(each, coords) for each in shaped)
    return xr.Dataset(
        {
            "loss_db": loss_db,
            "loss_db_low": loss_db - ndtri(0.975) * error_db,
            "loss_db_high": loss_db + ndtri(0.975) * error_db,
            "known_snr_db": known_db.isel(pings_per_file=0, drop=True),
        }
    )


@figure("extras/page_detect")
def false_alarms_and_loss(page_detect: xr.Dataset) -> Figure:
    """`pingfield detect` and a cell-averaging CFAR on simulated backgrounds, with 95% intervals.
    Top: the share of pings with a false alarm. Below: the SNR that an echo needs beyond that for
    the same detector with the level and the clutter known, and the share of a crowd of echoes that
    is found, in the longest pings and largest files."""
    data, parts = page_detect, {"loss_db": _draw_losses, "found": _draw_crowds}
    others = [draw for name, draw in parts.items() if name in data]
    fig, axes = style.panels(1 + len(others), wide=True, height_in=3.4 + 2.7 * len(others))
    top, *rest = np.atleast_1d(axes)
    places, sizes = _scenes(top, data.scene), data.pings_per_file.values
    for series, size in enumerate(sizes):
        nudged, label = places + 0.15 * (series - len(sizes) / 2), f"detect, {_pings(size)}"
        style.points(
            top, nudged, data.sel(pings_per_file=size), "delivered_pfa", series, label=label
        )
    nudged, largest = places + 0.15 * len(sizes) / 2, data.sel(pings_per_file=sizes.max())
    style.points(top, nudged, largest, "cfar_pfa", 3, label="Cell-averaging CFAR")
    top.axhline(data.requested_pfa, color=style.GREY, linestyle="-", lw=0.7, label="Requested")
    top.set(yscale="log", ylim=(data.requested_pfa / 20, 1.5), ylabel="False alarms per ping")
    top.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
    for below, draw in zip(rest, others, strict=True):
        draw(below, data)
    [top, *rest][-1].set_xlabel("Background")
    style.label_stand_in(fig, "Simulated reverberation")
    return fig


@table("false_alarms", reads=["delivered_pfa", "cfar_pfa"])
def false_alarms(page_detect: xr.Dataset) -> Rows:
    yield "Scenes", "`detect`", "Cell-averaging CFAR"
    ratios = page_detect.sel(pings_per_file=200) / page_detect.requested_pfa
    for label, scenes in _alike(ratios.scene):
        at = ratios.sel(scene=scenes)
        yield label, _listed(at.delivered_pfa), _listed(at.cfar_pfa)


@table("sensitivity", reads=["loss_db"])
def sensitivity(page_detect: xr.Dataset) -> Rows:
    data = page_detect.sel(pings_per_file=200)
    heads = (f"{cells}-cell echo" for cells in data.echo_cells.values)
    yield "Scenes", *heads, "Widest 95% interval"
    for label, scenes in _alike(data.echo_scene):
        at = data.sel(echo_scene=scenes)
        yield label, *map(_listed, at.loss_db.T), widest_interval(at, "loss_db", 1)


@table("crowds", reads=["found", "cfar_found"])
def crowds(page_detect: xr.Dataset) -> Rows:
    sizes = list(product(page_detect.crowd_cells.values, page_detect.crowd_pings_per_file.values))
    heads = (f"{cells} cells, {_pings(size)}" for cells, size in sizes)
    yield "Scene", *heads, f"CFAR, {sizes[-1][0]} cells"
    for scene in page_detect.crowd_scene.values:
        at = 100 * page_detect.sel(crowd_scene=scene)
        ours = at.found.values.reshape(len(at.found), -1).T
        yield f"`{scene}`", *map(_listed, [*ours, at.cfar_found[:, -1].mean(axis=1)])


def _alike(scenes: xr.DataArray) -> Iterator[tuple[str, list[str]]]:
    """Runs of scenes that differ only in their last number, and a label for each run."""
    for _, run in groupby(map(str, scenes.values), lambda text: text.rpartition(" ")[0] or text):
        first, *rest = run
        yield ", ".join(f"`{t}`" for t in (first, *(t.split()[-1] for t in rest))), [first, *rest]


def _listed(values: ArrayLike) -> str:
    return ", ".join(numbers(values, 1))


def _scenes(axes: Axes, scenes: xr.DataArray) -> np.ndarray:
    places = np.arange(len(scenes))
    axes.set_xticks(places, scenes.values, rotation=55, ha="right", rotation_mode="anchor")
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


def _draw_crowds(axes: Axes, data: xr.Dataset) -> None:
    data = data.sel({dim: data[dim].max() for dim in ("crowd_cells", "crowd_pings_per_file")})
    places, levels_db = _scenes(axes, data.crowd_scene), data.crowd_snr_db.values
    for symbol, snr_db in enumerate(levels_db):
        nudged = places + 0.6 * ((symbol + 0.5) / len(levels_db) - 0.5)
        at, marker = data.sel(crowd_snr_db=snr_db), style.marker(symbol)["marker"]
        for series, name, label in (0, "found", "detect"), (3, "cfar_found", "CFAR"):
            style.points(
                axes, nudged, at, name, series, marker=marker, label=f"{label}, {snr_db:g} dB"
            )
    axes.set(ylabel="Share of echoes found", ylim=(-0.05, 1.05))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(levels_db))


def _pings(count: int) -> str:
    return "1 ping" if count == 1 else f"{count} pings"
