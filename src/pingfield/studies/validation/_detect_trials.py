"""Trials of `pingfield.detect` on simulated files, beside a cell-averaging CFAR."""

import numpy as np

import pingfield
from pingfield.active.bias import NOISE_MEAN
from pingfield.active.normalizers import Normalizer
from pingfield.active.recording.chain import Chain
from pingfield.active.recording.clutter import Clutter
from pingfield.active.recording.thresholds import threshold_rule
from pingfield.studies.validation._scenes import Scene, phases
from pingfield.studies.validation._sonar import CELL_RATE_HZ, Sonar

_FIRST_ECHO = 10  # `detect` takes a ping's first cells for the transmission.


def false_alarms(
    chain: Chain, scene: Scene, size: tuple[int, int], rng: np.random.Generator
) -> list[int]:
    """The pings of one file, of `size` (pings, cells), in which `detect` and the CFAR alarm."""
    sonar = Sonar(scene.parts)
    samples = sonar.record(rng, scene.draw(rng, size)[0])
    return [len(np.unique(each(samples, sonar, chain)[0])) for each in (_detected, _cfar)]


def crowd_found(
    chain: Chain,
    scene: Scene,
    size: tuple[int, int],
    share: float,
    snr_db: float,
    rng: np.random.Generator,
) -> list[float]:
    """The shares that `detect` and the CFAR find of steady point echoes in a `share` of the cells.

    An echo is found if it lies within a cell of one that is reported.
    """
    sonar, (cells, level) = Sonar(scene.parts), scene.draw(rng, size)
    order = rng.random((size[0], size[1] - _FIRST_ECHO)).argsort()
    at = np.arange(size[0])[:, None], _FIRST_ECHO + order[:, : max(round(share * size[1]), 1)]
    echoes = np.zeros(size, complex)
    echoes[at] = 10 ** (snr_db / 20) * np.sqrt(level[at]) * phases(rng, size)[at]
    samples, shares = sonar.record(rng, cells, echoes), []
    for detector in _detected, _cfar:
        ping, start, stop = detector(samples, sonar, chain)
        changes = np.zeros((size[0], size[1] + 1), int)
        np.add.at(changes, (ping, (start - 1).clip(0, size[1])), 1)
        np.add.at(changes, (ping, (stop + 1).clip(0, size[1])), -1)
        shares.append(float(np.mean(changes.cumsum(axis=1)[at] > 0)))
    return shares


def _detected(samples: np.ndarray, sonar: Sonar, chain: Chain) -> tuple[np.ndarray, ...]:
    """Each echo's ping, its first cell, and the cell after its last."""
    unused = {"pfa"} if chain.threshold is not None else set()
    options = {name: getattr(chain, name) for name in Chain.model_fields.keys() - unused}
    found = pingfield.detect(samples, progress=False, **sonar.options, **options)
    ends = (np.rint(found[end].values * CELL_RATE_HZ).astype(int) for end in ("start_s", "stop_s"))
    return found.ping.values, *ends


def _cfar(samples: np.ndarray, sonar: Sonar, chain: Chain) -> tuple[np.ndarray, ...]:
    """The same for a cell-averaging CFAR with the chain's windows, set for Rayleigh reverberation.

    With M reference cells, a cell exceeds t times their mean with the chance (1 + t/M)^−M.
    """
    power = abs(sonar.matched(samples)) ** 2
    windows = Normalizer(kind="cell_averaging", window=chain.window, guard=chain.guard)
    cell = np.arange(power.shape[1])
    count = (np.array([cell, cell[::-1]]) - chain.guard).clip(0, chain.window).sum(axis=0)
    chance = -np.expm1(np.log1p(-chain.pfa) / len(cell))
    ping, start = np.nonzero(
        power > count * (chance ** (-1 / count) - 1) * windows.background(power)
    )
    return ping, start, start + 1


class SteadyEcho:
    """Pings with an echo, and for each the least SNR at which known level and clutter find it."""

    def __init__(
        self,
        chain: Chain,
        scene: Scene,
        size: tuple[int, int],
        length: int,
        rng: np.random.Generator,
    ) -> None:
        self.chain, self.rng, (pings, cells) = chain, rng, size
        self.noise, level = scene.draw(rng, size)
        self.span = slice((cells - length) // 2, (cells + length) // 2)
        self.echo = phases(rng, (pings, length)) * np.sqrt(level[:, self.span])
        test = threshold_rule(chain, cells)
        near = slice(self.span.start - 50, self.span.stop + 50)
        x = scene.hazard(abs(self.noise[:, near]) ** 2 / level[:, near])
        self.known_db = np.full(pings, 20.0)
        for step_db in 20 * 0.5 ** np.arange(10):
            x[:, 50:-50] = scene.hazard(abs(self._echo(self.known_db)) ** 2 / level[:, self.span])
            echoes = test.echoes(NOISE_MEAN * x, Clutter.rayleigh(), None)
            ends = echoes["ping"], near.start + echoes["start"], near.start + echoes["stop"] + 1
            self.known_db += np.where(self._hits(pings, *ends), -step_db, step_db)

    def loss_db(self, pings: int, size: int) -> tuple[float, float, float]:
        """The median of those SNRs, the mean that the chain needs beyond them, and its error.

        The `pings` come in files of `size`. Each tries one step of a ladder from 3 dB less to 8 dB
        more, finest in the middle. The loss is the ladder's foot, plus the height of each step at
        which the echo is missed.
        """
        ladder_db = 0.3 + np.sinh(np.linspace(-2, 2.8, pings + 1))
        order, samples = self.rng.permutation(pings), self.noise[:pings].copy()
        offsets_db = (ladder_db[1:] + ladder_db[:-1])[order] / 2
        samples[:, self.span] = self._echo(self.known_db[:pings] + offsets_db)
        files = samples.reshape(pings // size, size, -1)
        hits = [self._hits(size, *_detected(file, Sonar({}), self.chain)) for file in files]
        missed, heights = 1 - np.concatenate(hits)[np.argsort(order)], np.diff(ladder_db)
        # Neighbouring steps have nearly the same chance, so their differences give the variance.
        variance = heights[1:] ** 2 @ np.diff(missed) ** 2 / 2
        return np.median(self.known_db), ladder_db[0] + heights @ missed, np.sqrt(variance)

    def _echo(self, snr_db: np.ndarray) -> np.ndarray:
        """The cells of the first pings' echoes."""
        pings = len(snr_db)
        return self.noise[:pings, self.span] + 10 ** (snr_db[:, None] / 20) * self.echo[:pings]

    def _hits(
        self, pings: int, ping: np.ndarray, start: np.ndarray, stop: np.ndarray
    ) -> np.ndarray:
        """For each of the `pings`, whether one of these echoes meets the true one."""
        return np.isin(np.arange(pings), ping[(start < self.span.stop) & (stop > self.span.start)])
