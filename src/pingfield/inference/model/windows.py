"""Whitened snapshots in windows of time, and their likelihood.

A snapshot y is a ĝ + n, with a unit replica ĝ, noise of variance 1, and an amplitude a of variance
s. Against noise alone, its log-likelihood is |ĝᴴy|² s/(1 + s) − ln(1 + s). The `Likelihood` of one
position integrates s and the noise's level out. This form adds up over snapshots that each have
their own range.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage

from pingfield.errors import InputError, option
from pingfield.inference.model.noise import NoiseModel
from pingfield.inference.propagation.forward import ForwardModel, unit
from pingfield.mfp.observation import Observation
from pingfield.streams import stream

# A window has this many parts, each with its own range.
PARTS = 4
MAX_WINDOWS = 20_000
# The replicas' span is taken to all but this share of their energy.
SPAN_LOSS = 2e-3
# The weakest source looked for has this squared deflection in one window.
WEAKEST = 3.0
# The windows near by tell what s to expect, up to this value.
NEAR_WINDOWS, MOST_EXPECTED = 31, 2.0
# This share of a replica's energy is taken to be wrong, even in the best ocean.
REPLICA_ERROR = 0.03


@dataclass(frozen=True)
class Tone:
    """`basis` (axis, phone) takes a replica to the span of all replicas, and `whitening`
    (window, axis, axis) then whitens it. The snapshots have been through both: `vectors` is
    (window, part, vector, axis). `excess` (window) is their energy above noise, for each one."""

    basis: np.ndarray
    whitening: np.ndarray
    vectors: np.ndarray
    excess: np.ndarray

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.basis, self.whitening[rows], self.vectors[rows], self.excess[rows])

    def replicas(self, fields: np.ndarray) -> np.ndarray:
        """Unit replicas (window, ..., axis) from `fields` (window, ..., phone)."""
        flat = fields.reshape(len(fields), -1, fields.shape[-1])
        whitened = flat @ (self.whitening @ self.basis).mT
        whitened *= 1 / (np.sqrt(np.vecdot(whitened, whitened).real[..., None]) + 1e-15)
        return whitened.reshape(*fields.shape[:-1], -1)

    def times_csdm(self, rows: np.ndarray, signs: np.ndarray) -> np.ndarray:
        """Σ sign · yyᴴx for `rows` x (window, part, row, axis), with the `Windows.signs`."""
        return (signs * (rows @ self.vectors.conj().mT)) @ self.vectors


@dataclass(frozen=True)
class Windows:
    """Windows of `length_s`, one after another, with their middles at `time_s`. Their parts lie
    `offsets_s` (window, part) from there, and hold `counts` (window, part) of snapshots."""

    time_s: np.ndarray
    length_s: float
    offsets_s: np.ndarray
    counts: np.ndarray
    tones: list[Tone]
    signs: np.ndarray
    """The weight (vector) of each of a part's vectors in Σ|ĝᴴy|². A control's is negative."""
    taken: float = 0.0
    """What the controls take from each snapshot in noise alone, which is given back."""
    expected: np.ndarray | None = None
    """s (window, tone), as far as a track has shown it."""
    modal_noise: bool = False
    """Whether most of the noise is modal and only fitted, so that its flaws can match a track."""

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice) -> Self:
        return replace(
            self,
            time_s=self.time_s[rows],
            offsets_s=self.offsets_s[rows],
            counts=self.counts[rows],
            tones=[tone[rows] for tone in self.tones],
            expected=None if self.expected is None else self.expected[rows],
        )

    @property
    def snapshots(self) -> np.ndarray:
        """(window, 1)"""
        return self.counts.sum(1, keepdims=True)

    @property
    def excess(self) -> np.ndarray:
        """(window, tone)"""
        return np.transpose([tone.excess for tone in self.tones])

    @property
    def axes(self) -> np.ndarray:
        """(tone)"""
        return np.array([len(tone.basis) for tone in self.tones])

    @property
    def replica_error(self) -> np.ndarray:
        """The share (tone) of a replica's energy that is wrong on any one axis."""
        return REPLICA_ERROR / self.axes

    @property
    def weakest(self) -> np.ndarray:
        """The least s (window, 1) that is looked for."""
        return np.sqrt(WEAKEST / (np.maximum(self.snapshots, 1) * len(self.tones)))

    @property
    def snr(self) -> np.ndarray:
        """s (window, tone): what is expected, unless the energy clearly shows more."""
        shown = self.excess - 3 * np.sqrt(self.axes / np.maximum(self.snapshots, 1))
        return np.maximum(shown, self.weakest if self.expected is None else self.expected)

    def weights(self, error: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood of a window is Σ gain · Σ|ĝᴴy|² − toll, with the gains (window, tone)
        and the tolls (window). A tone counts less where it is so loud that an `error` of the
        replica, as a share of its energy, outweighs the noise."""
        snr = self.snr
        trust = 1 / (1 + error * self.snapshots * snr**2 / (1 + snr))
        gains = trust * snr / (1 + snr)
        return gains, (self.snapshots * (trust * np.log1p(snr) - self.taken * gains)).sum(1)

    def expecting(self, matched: np.ndarray, present: np.ndarray) -> Self:
        """With s learned from Σ|ĝᴴy|² (window, tone) along a track, where it is `present`."""
        heard, counts = (
            ndimage.convolve1d(present[:, None] * x, np.ones(NEAR_WINDOWS), 0, mode="constant")
            for x in (matched - (1 - self.taken) * self.snapshots, self.snapshots)
        )
        prior = np.maximum(self.snapshots, 1)
        expected = (heard + prior * self.weakest) / (counts + prior)
        return replace(self, expected=expected.clip(self.weakest / 2, MOST_EXPECTED))

    def misread(self, how: str) -> Self:
        """As if the data were "conjugated", or their phones "reversed"."""
        tones = [
            Tone(x.basis.conj(), x.whitening.conj(), x.vectors.conj(), x.excess)
            if how == "conjugated"
            else replace(x, basis=x.basis[:, ::-1])
            for x in self.tones
        ]
        return replace(self, tones=tones)


def spans(model: ForwardModel) -> list[np.ndarray]:
    """For each tone, orthonormal rows (axis, phone) that hold nearly all of any replica. The fewer
    the axes, the less noise it takes to learn their covariance."""
    near_m, far_m = np.maximum(model.unknowns.cores[:, 0], 1)
    points = model.unknowns.explore(1024, stream(0, "span"))
    points[:, 0] = np.geomspace(near_m, far_m, len(points))
    bases = []
    for replicas in unit(model.fields(points)):
        values, axes = np.linalg.eigh(replicas.T @ replicas.conj())
        lost = min(np.count_nonzero(values.cumsum() < SPAN_LOSS * values.sum()), len(values) - 2)
        bases.append(axes[:, lost:].conj().T.astype(np.complex64))
    return bases


def in_fitted_noise(
    model: ForwardModel,
    pressure: np.ndarray,
    time_s: np.ndarray,
    length_s: float,
    measured: np.ndarray | None,
) -> Windows:
    """As `from_snapshots`, with one noise covariance for them all, and perhaps a `measured` one.

    The noise is fitted as for `locate`, to what each snapshot leaves beside the one before. That
    takes out a source, which would otherwise pass for noise.
    """
    before, after = unit(pressure[:, :-1]), pressure[:, 1:]
    rest = after - before * np.vecdot(before, after)[..., None] + 1e-3 * after
    snapshots = min(rest.shape[1], 30)
    noise = NoiseModel(model, None, measured).fit(Observation.from_snapshots(rest), snapshots)
    # What a loud source leaves is its own movement. Its replica's error counts as white noise.
    ratios = np.linalg.norm(after, axis=(1, 2)) ** 2 / np.linalg.norm(rest, axis=(1, 2)) ** 2
    errors = REPLICA_ERROR * (ratios - 1) * (measured is None)
    levels = errors * noise.covariance.diagonal(0, 1, 2).real.mean(1)
    covariance = noise.covariance + levels[:, None, None] * np.eye(pressure.shape[-1])
    modal = noise.modal_share / (1 + errors.mean()) > 1 / 2
    return replace(from_snapshots(pressure, time_s, length_s, covariance), modal_noise=bool(modal))


def from_snapshots(
    pressure: np.ndarray, time_s: np.ndarray, length_s: float, noise: np.ndarray
) -> Windows:
    """Of `pressure` (tone, snapshot, phone) at rising times, in `noise` (tone, phone, phone).

    The noise's level is not known, so each window is scaled as if it held nothing else.
    """
    step_s = np.median(np.diff(time_s))
    begin_s = time_s[0] - min(step_s, length_s) / 2
    if (count := int((time_s[-1] - begin_s) / length_s) + 1) > MAX_WINDOWS:
        raise InputError(
            f"times that span {np.ptp(time_s):g} s make more than the limit of {MAX_WINDOWS} "
            f"windows; raise {option('window_s')}, or use {option('start_s', 'stop_s')}"
        )
    middles_s = begin_s + (np.arange(count) + 0.5) * length_s
    part = np.minimum((time_s - begin_s) / length_s * PARTS, count * PARTS - 1).astype(int)
    counts = np.bincount(part, minlength=count * PARTS)
    total_s = np.bincount(part, time_s - middles_s[part // PARTS], count * PARTS)
    whitening = np.linalg.inv(np.linalg.cholesky(noise))
    whitened, (tones, _, phones) = pressure @ whitening.mT, pressure.shape
    vectors = np.zeros((tones, count * PARTS, min(counts.max(), phones), phones), complex)
    for index, last in enumerate(counts.cumsum()):
        if counts[index]:
            fewest = np.asarray(np.linalg.qr(whitened[:, last - counts[index] : last], "r"))
            vectors[:, index, : fewest.shape[1]] = fewest
    counts = counts.reshape(count, PARTS)
    offsets_s = total_s.reshape(count, PARTS) / np.maximum(counts, 1)
    scaled = unit(vectors.reshape(tones, count, -1)) * np.sqrt(phones * counts.sum(1))[:, None]
    scaled = scaled.reshape(tones, count, PARTS, -1, phones).astype(np.complex64)
    same = np.broadcast_to(np.eye(phones, dtype=np.complex64), (count, phones, phones))
    bases = (whitening / abs(whitening).max((1, 2), keepdims=True)).astype(np.complex64)
    # What the strongest direction holds beyond the most that noise would give is surely a signal.
    strongest = np.linalg.norm(scaled.reshape(tones, count, -1, phones), 2, (2, 3)) ** 2
    held = np.maximum(counts.sum(1), 1)
    excess = np.maximum(strongest / held - (1 + np.sqrt(phones / held)) ** 2, 0)
    each = [
        Tone(basis, same, y, more) for basis, y, more in zip(bases, scaled, excess, strict=True)
    ]
    return Windows(middles_s, length_s, offsets_s, counts, each, np.ones(scaled.shape[3]))
