"""The gradient and Fisher's information of a Bartlett power, for one position and for a track."""

from collections.abc import Callable

import numpy as np


class Projection:
    """The `power` (...) of a CSDM K in the span of unit replicas G, and its `slope` (..., axis).

    `replicas` (..., source, 1 + axis, phone) has each source's own, and then those at the `steps`
    (axis) from it. `times_csdm` gives Kx for rows x (..., source, phone). The axes of the results
    are those of the first source, and then those of the second.

    By variable projection, only the change D of the replicas that lies across their span counts.
    With the amplitudes' filter A = G(GᴴG)⁻¹, the slope is 2 Re DᴴKA.
    """

    def __init__(
        self,
        replicas: np.ndarray,
        steps: np.ndarray,
        times_csdm: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        here, there = replicas[..., 0, :].astype(complex), replicas[..., 1:, :]
        sources, self._axes = there.shape[-3:-1]
        filters = np.linalg.inv(here @ here.conj().mT + 1e-9 * np.eye(sources)) @ here
        there = there * (1 / ((np.vecdot(here[..., None, :], there) + 1e-30) * steps))[..., None]
        there = there.reshape(*here.shape[:-2], sources * self._axes, -1)
        self._changes = there - there @ filters.conj().mT @ here
        pulled = times_csdm(filters)
        self.power = np.vecdot(here, pulled).real.sum(-1)
        self.slope = 2 * np.vecdot(self._changes, pulled.repeat(self._axes, -2)).real
        self._amplitudes = pulled @ filters.conj().mT

    def information(self, signal: np.ndarray) -> np.ndarray:
        """2 Re DᴴD ∘ AᴴKA (..., axis, axis), with the `power` scaled to this `signal` (...), since
        noise adds to the amplitudes but not to the information."""
        amplitudes = (2 * signal / (self.power + 1e-150))[..., None, None] * self._amplitudes
        amplitudes = amplitudes.repeat(self._axes, -2).repeat(self._axes, -1)
        return (self._changes.conj() @ self._changes.mT * amplitudes).real
