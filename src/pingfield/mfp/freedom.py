"""How many degrees of freedom the residual of a recording really has.

In white noise the likelihood is Πᵢ Rᵢ^(−J(L−1)). That exponent claims too much in two cases, and
is lowered for each tone by what the best fit shows.
"""

import numpy as np
from scipy.special import betaincc

from pingfield.mfp.search_space import DEPTH, RANGE, SearchSpace

# The modes' span is taken to this share of their energy on the array.
SPAN_SHARE = 0.99
# Misfit counts as model error when white noise would leave as much less often than this.
MISFIT_LEVEL = 0.01
# No replica is trusted to explain more than all but this share of the energy.
RESIDUAL_FLOOR = 1e-6


def weak_signal_freedom(power: np.ndarray, snapshots: int, phones: int) -> np.ndarray:
    """The exponents (tone) in white noise, given the best fit's Bartlett `power` (tone).

    A free amplitude in each snapshot also fits noise, which weak signals cannot afford. Amplitudes
    of one unknown variance multiply the likelihood by power^−(J−1); this has the same slope.
    """
    noise_over_signal = (1 - power) / np.maximum(power, 1 / phones)
    return snapshots * (phones - 1) - (snapshots - 1) * noise_over_signal


def model_error_freedom(
    space: SearchSpace, point: np.ndarray, vectors: np.ndarray, snapshots: int
) -> np.ndarray:
    """The exponents (tone) that model error allows; infinity where the fit shows none.

    A wrong ocean gives the modes wrong amplitudes, the same in every snapshot. So its error lies in
    the span of the modes, just like the change of a replica with position. If the best vector in
    that span explains E more than the replica does, in D dimensions, the error's variance is E/D,
    and the exponent is R·D/E. In white noise E/R is about Beta(D, J(L−1) − D).
    """
    white = snapshots * (vectors.shape[-1] - 1)
    freedom = np.full(len(vectors), np.inf)
    for tone, rows in enumerate(vectors):
        k, (source,), phones = space.modal_factors(point, tone, point[[DEPTH]])
        arriving = phones * np.exp(-1j * k * point[RANGE])
        basis = _span(arriving @ source, arriving)
        inside = rows @ basis.conj()
        power = np.vdot(inside[:, 0], inside[:, 0]).real
        share = (np.linalg.norm(inside, 2) ** 2 - power) / (1 - power + RESIDUAL_FLOOR)
        dimensions = basis.shape[1] - 1
        if (
            0 < dimensions < white
            and betaincc(dimensions, white - dimensions, share) < MISFIT_LEVEL
        ):
            freedom[tone] = dimensions / share
    return freedom


def _span(replica: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """Orthonormal columns: the replica, and then what else `modes` (phone, mode) can make."""
    unit = np.linalg.qr(replica[:, None]).Q
    axes, sizes, _ = np.linalg.svd(modes - unit @ (unit.conj().T @ modes), full_matrices=False)
    energy_left = np.cumsum(sizes[::-1] ** 2)[::-1]
    return np.hstack([unit, axes[:, energy_left > (1 - SPAN_SHARE) * np.vdot(modes, modes).real]])
