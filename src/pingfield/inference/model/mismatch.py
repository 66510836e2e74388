"""The Bartlett mismatch of a track: the share of the signal that its replicas miss.

A wrong replica ĝ leaves a part c of Kĝ across itself. So does noise, but not the same in both
halves of a window. With the signal S along ĝ, c₁ᴴc₂ / S₁S₂ is therefore the missed power over the
matched, whatever the noise's level. Its imaginary part shows how far noise scatters it.
"""

from typing import NamedTuple

import numpy as np

from pingfield.inference.model.joint import Fit, Joint

# A track that surely misses this share of the signal has a misfit.
SUSPECT_MISFIT = 0.02
# In a sound, what whitening leaves of a ship adds up to this, times the noise's share of the
# whole, however long the recording is.
SHIP_RESIDUE = 0.06


class Mismatch(NamedTuple):
    """The `share`, and its standard `deviation`."""

    share: float
    deviation: float

    @property
    def least(self) -> float:
        """What is surely missed."""
        return max(self.share - 2 * self.deviation, 0)

    @property
    def misfit(self) -> bool:
        return self.least > SUSPECT_MISFIT


def track_mismatch(joint: Joint, fit: Fit) -> Mismatch:
    """The mean over the tones, of which those that stand clear of the noise count alike.

    A window with snapshots in only one half is paired with the next half that has any.
    """
    windows = joint.windows
    halves = np.flatnonzero(_by_half(windows.counts))
    leads = np.diff(halves[:-1] // 2, prepend=-1) > 0
    early, late = halves[:-1][leads], halves[1:][leads]
    weights = (joint.present[:, None] / (1 + windows.snr) ** 2)[early // 2]
    across, along = np.zeros(weights.shape, complex), np.zeros(weights.shape)
    for tone, (replicas, rest, signal) in enumerate(_split(joint, fit)):
        turns = np.exp(1j * np.angle(np.vecdot(replicas[late // 2], replicas[early // 2])))
        across[:, tone] = turns * np.vecdot(rest[early], rest[late])
        along[:, tone] = signal[early] * signal[late]
    missed, matched = ((weights * each).sum(0) for each in (across.real, along))
    scatter = np.linalg.norm(weights * across.imag, axis=0) + 1e-30
    levels = joint.present @ (windows.snr / (1 + windows.snr)) ** 2 + 1e-30
    scales = levels / levels.sum() / (missed.clip(0) + np.maximum(matched, scatter))
    residue = SHIP_RESIDUE * (windows.taken > 0) * np.median(1 / (1 + windows.snr))
    deviation = np.hypot(np.linalg.norm(scales * scatter), residue)
    return Mismatch(float(scales @ missed), float(deviation))


def _split(joint: Joint, fit: Fit) -> list[list[np.ndarray]]:
    """For each tone: ĝ (window, axis), and with its phase, c (half, axis) and S (half)."""
    windows = joint.windows
    blocks: list[list[tuple[np.ndarray, ...]]] = [[] for _ in windows.tones]
    for block, index, fields in joint.fields(fit.path[None], fit.point[None], None):
        tone = windows.tones[index][block]
        replicas = tone.replicas(fields * fit.gains)
        replicas *= np.exp(1j * np.angle(np.vecdot(replicas, replicas[:, [1]])))[..., None]
        pulled, replicas = tone.times_csdm(replicas, windows.signs)[:, :, 0], replicas[:, :, 0]
        power = np.vecdot(replicas, pulled).real
        rest = _by_half(pulled - power[..., None] * replicas)
        signal = _by_half(power - (1 - windows.taken) * windows.counts[block])
        blocks[index].append((replicas[:, 1], rest, signal))
    return [list(map(np.concatenate, zip(*each, strict=True))) for each in blocks]


def _by_half(parts: np.ndarray) -> np.ndarray:
    """The sums (half, ...) of `parts` (window, part, ...) in each half of each window."""
    return parts.reshape(2 * len(parts), -1, *parts.shape[2:]).sum(1)
