"""Detectors at equal Pfa, on a waveguide's echoes in reverberation and noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from pingfield.active import contract
from pingfield.active.bias import NOISE_MEAN
from pingfield.active.contract import DetectorFunction
from pingfield.errors import InputError
from pingfield.runtime import methods
from pingfield.streams import stream
from pingfield.studies.page._comparison import MOST_PEAKS, Comparison, highest
from pingfield.studies.page._same_pfa import ECHO_PING, NOISE_PING, Ranks
from pingfield.studies.page._waveguide import Geometry, convolved


@dataclass(frozen=True)
class Trials:
    """Pings of `samples` independent cells, whose mean background is known.

    A case's `share` of that background is reverberation, which is K clutter if it has a `k_shape`.
    An echo is (offsets, cells), in units of the background's rms amplitude.
    """

    comparison: Comparison
    geometry: Geometry
    seed: int
    samples: int
    k_shape: float | None = None

    def backgrounds(self, purpose: str, pings: int, shares: ArrayLike) -> Iterator[NDArray]:
        """Normalized power in batches (share, ping, cell). All shares have the same draws."""
        size = ceil(contract.BATCH_CELLS / self.samples)
        for number, first in enumerate(range(0, pings, size)):
            rng = stream(self.seed, purpose, number)
            x = contract.rayleigh(rng, (min(size, pings - first), self.samples))
            excess = rng.gamma(self.k_shape, 1 / self.k_shape, x.shape) - 1 if self.k_shape else 0
            yield x + np.multiply.outer(shares, x * excess)

    def with_echo(self, x: NDArray, echo: NDArray, rng: np.random.Generator) -> NDArray:
        """The pings x with the echo in their middle, at any phase and any offset within a cell."""
        target = self.geometry.scatterers(rng, len(x), self.geometry.pulse.band_hz)
        paths = convolved(echo[rng.integers(len(echo), size=len(x))], target)
        amplitudes, start = NOISE_MEAN**0.5 * abs(paths), (self.samples - paths.shape[1]) // 2
        cells = (x := x.copy())[:, start : start + paths.shape[1]]
        cosines = np.cos(2 * np.pi * rng.random(cells.shape, np.float32))
        cells += amplitudes * (amplitudes + 2 * np.sqrt(cells) * cosines)
        return x.clip(0)  # Against rounding.

    def examples(self, echoes: Sequence[NDArray], share: float) -> tuple[NDArray, NDArray]:
        """The arguments of `fit`. Every other ping has one of the echoes, anywhere in it.

        A cell counts as echo where that has a tenth of the background's mean power or more.
        """
        x = np.vstack(list(self.backgrounds("training", self.comparison.training_pings, share)))
        is_echo, rng = np.zeros(x.shape, bool), stream(self.seed, "training echoes")
        for ping in range(1, len(x), 2):
            echo, state = echoes[int(rng.integers(len(echoes)))], rng.integers(2**63)
            both = x[ping : ping + 1], np.zeros((1, self.samples))
            heard, alone = (self.with_echo(y, echo, np.random.default_rng(state)) for y in both)
            room = (self.samples - np.count_nonzero(alone)) // 2
            shift = rng.integers(-room, room + 1)
            x[ping], is_echo[ping] = np.roll(heard, shift), np.roll(alone, shift) >= NOISE_MEAN / 10
        return x, is_echo

    def detectors(self, echoes: Sequence[NDArray], share: float) -> list[DetectorFunction]:
        """For one mixture. `mapped_page` is told the shape of K clutter with the same variance."""
        chosen = self.comparison
        shape = self.k_shape / share**2 if self.k_shape and share else None
        problem = chosen.training_pings, self.geometry.target_delay_s, self.seed, self.samples
        learning = (*problem, self.k_shape, share, echoes), partial(self.examples, echoes, share)
        return [chosen.detector(each, self.samples, shape, *learning) for each in chosen.detectors]

    def ranks(self, echoes: Sequence[NDArray], shares: ArrayLike = 1.0) -> Ranks:
        """Of each detector's peaks, with the echoes along `case`.

        Each mixture of K clutter and noise, to the nearest 2%, has thresholds of its own.
        """
        shares = np.broadcast_to(shares if self.k_shape else 1, len(echoes))
        mixtures, which = np.unique(np.round(50 * shares) / 50, return_inverse=True)
        chosen = self.comparison
        noise_pings = ceil(chosen.false_alarms / chosen.pfa)
        pings = noise_pings * len(mixtures) + chosen.pings * len(echoes)
        if pings * len(chosen.detectors) > MOST_PEAKS or pings * self.samples > contract.MOST_CELLS:
            raise InputError(
                f"{pings:,} pings of {self.samples:,} samples are too many to simulate; raise pfa, "
                "or lower false_alarms or pings"
            )
        detectors = [self.detectors(echoes, share) for share in mixtures]
        noise: list[list[NDArray]] = []
        heard: list[list[NDArray]] = []
        for batch in self.backgrounds("noise", noise_pings, mixtures):
            noise.append([highest(each, [x]) for each, x in zip(detectors, batch, strict=True)])
        for number, batch in enumerate(self.backgrounds("background", chosen.pings, mixtures)):
            heard.append([])
            for echo, n in zip(echoes, which, strict=True):
                x = self.with_echo(batch[n], echo, stream(self.seed, "echo", number))
                heard[-1].append(highest(detectors[n], [x]))
        labels = {"detector": methods.labels(chosen.detectors)}
        of_noise = xr.DataArray(np.dstack(noise), labels, ("case", "detector", NOISE_PING))
        of_echo = xr.DataArray(np.dstack(heard), labels, ("case", "detector", ECHO_PING))
        of_noise = of_noise[which] if len(mixtures) > 1 else of_noise[0]
        return Ranks.of(of_noise, of_echo, stream(self.seed, "ties"))


def cells_needed(geometry: Geometry, echoes: Sequence[NDArray]) -> int:
    """To hold the longest echo of the whole target."""
    target = ceil(geometry.target_delay_s * geometry.pulse.band_hz)
    return max(echo.shape[1] for echo in echoes) + target
