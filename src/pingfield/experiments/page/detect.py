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
from pingfield.experiments._intervals import proportion
from pingfield.experiments.page._scenes import Scene, phases
from pingfield.settings import Several
from pingfield.streams import stream

TARGET = "extras"

_STEP_DB = 1.5
_OFFSETS_DB = _STEP_DB * np.arange(-3, 6)  # From the SNR at which the known clutter's Pd is 0.5.


class Parameters(Chain):
    scene: Several[str] = Field(
        (
            *("rayleigh", "k 10", "k 3", "k 0.5", "weibull 1.5", "lognormal 1"),
            *("k 3 + texture 10", "undulation 450", "step 10", "decay 3"),
        ),
        max_length=100,
    )
    """Backgrounds, each of parts joined by " + ". docs/detect.md lists the parts."""
    pings_per_file: Several[Annotated[int, Field(ge=1, le=10_000)]] = Field((1, 200), max_length=20)
    """Pings that `detect` is given at once."""
    pfa: float = Field(0.01, ge=1e-15, le=0.5)
    """The requested chance of one or more false alarms in a ping."""
    cells: int = Field(2500, ge=200, le=100_000)
    """Cells in a ping."""
    pings: int = Field(2000, ge=1, le=10**8)
    """Pings without an echo, for each scene and size of file. Files are always whole."""
    echo_cells: Several[Annotated[int, Field(ge=1, le=100)]] = Field((1, 5, 20), max_length=20)
    """Lengths of the steady echo that stands in the middle of every ping."""
    echo_pings: int = Field(50, ge=0, le=10_000)
    """Pings with that echo, for each of nine SNRs. With none, no loss is measured."""

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        for text in self.scene:
            Scene.parse(text)
        if self.cells < self.windows.shortest_ping:
            raise ValueError(f"this window and guard need {self.windows.shortest_ping} cells")
        return self


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    scenes, sizes = parameters.scene, parameters.pings_per_file
    coords = {"scene": list(scenes), "pings_per_file": list(sizes)}
    files = [-(-parameters.pings // size) for size in sizes]
    alarms = xr.DataArray(np.zeros((len(scenes), len(sizes)), int), coords)
    assumed = xr.zeros_like(alarms.isel(pings_per_file=0, drop=True))
    papers = parameters.model_copy(update={"clutter": "rayleigh"})
    largest = int(np.argmax(sizes))
    for (row, text), (column, size) in product(enumerate(scenes), enumerate(sizes)):
        scene, found = Scene.parse(text), np.zeros(2, int)
        for index in range(files[column]):
            cells = scene.draw(stream(seed, f"{text} in {size}", index), (size, parameters.cells))[
                0
            ]
            for which, chain in enumerate([parameters, papers][: 1 + (column == largest)]):
                found[which] += len(np.unique(_echoes(cells, chain)["ping"]))
        alarms[row, column] = found[0]
        assumed[row] += found[1]
    pings = alarms.pings_per_file * files
    result = proportion("delivered_pfa", alarms, pings)
    result |= proportion("rayleigh_pfa", assumed, int(pings[largest]))
    data = xr.Dataset(result, attrs={"requested_pfa": parameters.pfa})
    return (
        data.merge(_losses(parameters, seed), combine_attrs="override")
        if parameters.echo_pings
        else data
    )


def _echoes(samples: np.ndarray, chain: Chain) -> np.ndarray:
    """What `pingfield.detect` does with matched-filter output."""
    cells = whitened(decimated(Cells(samples, (FrontEnd(np.ones(1), 1, 1),)), 1))
    return np.concatenate([block.echoes for block in Scan(cells, chain)])


def _losses(parameters: Parameters, seed: int) -> xr.Dataset:
    """The SNR that the chain needs beyond that of the same detector in known level and clutter."""
    names = "scene", "pings_per_file", "echo_cells"
    coords = {name: list(getattr(parameters, name)) for name in names}
    values = np.full((3, *map(len, coords.values())), np.nan)
    for (row, text), (layer, length) in product(
        enumerate(parameters.scene), enumerate(parameters.echo_cells)
    ):
        if (scene := Scene.parse(text)).independent:
            trial = _Trial(parameters, scene, length, stream(seed, f"echo in {text}", length))
            values[:, row, :, layer] = np.transpose(
                [trial.loss_db(size) for size in parameters.pings_per_file]
            )
    known_db, loss_db, error_db = (xr.DataArray(each, coords) for each in values)
    return xr.Dataset(
        {
            "loss_db": loss_db,
            "loss_db_low": loss_db - ndtri(0.975) * error_db,
            "loss_db_high": loss_db + ndtri(0.975) * error_db,
            "known_snr_db": known_db.isel(pings_per_file=0, drop=True),
        }
    )


class _Trial:
    """Pings with the same background and an echo of any SNR."""

    def __init__(
        self, chain: Parameters, scene: Scene, length: int, rng: np.random.Generator
    ) -> None:
        self.chain, self.scene = chain, scene
        pings = max(chain.echo_pings, *chain.pings_per_file)
        self.noise, self.level = scene.draw(rng, (pings, chain.cells))
        self.span = slice((chain.cells - length) // 2, (chain.cells + length) // 2)
        self.echo = phases(rng, (pings, length)) * np.sqrt(self.level[:, self.span])
        self.test = threshold_rule(chain, chain.cells)
        low, high = -20.0, 60.0
        while high - low > 0.05:
            self.known_db = (low + high) / 2
            found = self._known(self._with_echo(self.known_db)).mean() > 0.5
            low, high = (low, self.known_db) if found else (self.known_db, high)

    def loss_db(self, size: int) -> tuple[float, float, float]:
        """The known clutter's SNR for Pd 0.5, the mean shift of Pd's curve, and its error."""
        pings = -(-self.chain.echo_pings // size) * size
        pings, shifts = min(pings, len(self.noise) // size * size), []
        for snr_db in self.known_db + _OFFSETS_DB:
            samples = self._with_echo(snr_db)[:pings]
            files = samples.reshape(-1, size, self.chain.cells)
            found = np.concatenate([self._hits(_echoes(each, self.chain), size) for each in files])
            shifts.append(_STEP_DB * (self._known(samples).astype(int) - found))
        each = np.sum(shifts, axis=0)
        return self.known_db, each.mean(), each.std() / np.sqrt(max(pings - 1, 1))

    def _with_echo(self, snr_db: float) -> np.ndarray:
        samples = self.noise.copy()
        samples[:, self.span] += 10 ** (snr_db / 20) * self.echo
        return samples

    def _known(self, samples: np.ndarray) -> np.ndarray:
        near = slice(max(self.span.start - 100, 0), self.span.stop + 100)
        x = NOISE_MEAN * self.scene.surprise(
            abs(samples[:, near]) ** 2 / self.level[: len(samples), near]
        )
        return self._hits(self.test.echoes(x, Clutter.rayleigh(), None), len(x), near.start)

    def _hits(self, echoes: np.ndarray, pings: int, first: int = 0) -> np.ndarray:
        """For each ping, whether one of `echoes`, counted from cell `first`, meets the true one."""
        meets = (first + echoes["start"] < self.span.stop) & (
            first + echoes["stop"] >= self.span.start
        )
        return np.isin(np.arange(pings), echoes["ping"][meets])
