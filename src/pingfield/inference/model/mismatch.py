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


def mismatch(joint: Joint, fit: Fit) -> Mismatch:
    """The mean over the tones, of which those that stand clear of the noise count alike."""
    windows, (across, along) = joint.windows, np.zeros((2, *joint.weights.shape), complex)
    for block, index, fields in joint.fields(fit.path[None], fit.point[None], None):
        tone = windows.tones[index][block]
        replicas = tone.replicas(fields * fit.gains)
        replicas *= np.exp(1j * np.angle(np.vecdot(replicas, replicas[:, [1]])))[..., None]
        pulled = tone.times_csdm(replicas, windows.signs)
        power = np.vecdot(replicas, pulled).real
        noise = (1 - windows.taken) * windows.counts[block, :, None]
        across[block, index] = np.vecdot(*_halves(pulled - power[..., None] * replicas))[:, 0]
        along[block, index] = np.multiply(*_halves(power - noise))[:, 0]
    weights = joint.present[:, None] / (1 + windows.snr) ** 2
    missed, matched = ((weights * each.real).sum(0) for each in (across, along))
    scatter = np.linalg.norm(weights * across.imag, axis=0)
    levels = joint.present @ (windows.snr / (1 + windows.snr)) ** 2 + 1e-30
    scales = levels / levels.sum() / (missed.clip(0) + np.maximum(matched, scatter) + 1e-30)
    return Mismatch(float(scales @ missed), float(np.linalg.norm(scales * scatter)))


def _halves(parts: np.ndarray) -> list[np.ndarray]:
    """The sums (window, ...) of the early and of the late `parts` (window, part, ...)."""
    return [half.sum(1) for half in np.split(parts, 2, 1)]
