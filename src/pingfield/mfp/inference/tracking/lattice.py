"""Every track at once: a hidden Markov model of range, range rate, depth and silence."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from pingfield.jit import kernel
from pingfield.mfp.inference.forward import ForwardModel, unit
from pingfield.mfp.inference.grids import Cells, grid_replicas
from pingfield.mfp.inference.tracking.doppler import WANDER_S
from pingfield.mfp.inference.tracking.windows import PARTS, Windows

RATES = 11
# The variance of depth grows by this much in a second.
DEPTH_M2_S = 0.01
# A source falls silent, or sounds again, once in this time. While silent, it gives way to a new one
# with the chance `REPLACED` in each window.
SWITCH_S, REPLACED = 300, 1e-4
# One window counts at most this much for a place, and against it, compared with silence.
FOR_NEPERS, AGAINST_NEPERS = 25, 12
# The error of a replica that is only near the source, as `Windows.weights` takes it.
CELL_ERROR = 0.05
BLOCK_VALUES, BLOCK_WINDOWS = 2**17, 64


@dataclass(frozen=True)
class Smoothed:
    """The log `evidence` against silence throughout, and the likeliest `path` (window, 3) of range,
    rate and depth. For each window: the chance that the source is `present`, where it is if so
    (window, range, depth), the log `support` that this window gives to the others' track, and the
    range and depth (window, 2) that it gives `alone`."""

    evidence: float
    path: np.ndarray
    present: np.ndarray
    places: np.ndarray
    support: np.ndarray
    alone: np.ndarray


class Lattice:
    """The `cells`, each cut into `fine` (range, depth) pieces. A state is an array (silent or not,
    rate and range, depth)."""

    def __init__(
        self,
        model: ForwardModel,
        cells: Cells,
        fine: tuple[int, int],
        step_s: float,
        max_speed_m_s: float,
    ) -> None:
        self.model = model
        self.edges_m = [
            np.interp(np.arange((len(edges) - 1) * n + 1) / n, np.arange(len(edges)), edges)
            for edges, n in zip((cells.ranges_m, cells.depths_m), fine, strict=True)
        ]
        self.ranges_m, self.depths_m = nodes = [(x[1:] + x[:-1]) / 2 for x in self.edges_m]
        self.rates_m_s = np.linspace(-max_speed_m_s, max_speed_m_s, RATES)
        priors = zip(model.unknowns.priors, nodes, self.edges_m, strict=False)
        prior = np.outer(*(p.shape(x) * (np.diff(edges) + 1e-9) for p, x, edges in priors))
        self.prior = (prior / prior.sum()).astype(np.float32)
        self._anywhere = np.tile(self.prior / RATES, (RATES, 1))
        turns = _diffusion(RATES, step_s / WANDER_S * ((RATES - 1) / 2) ** 2)
        shifts = sparse.block_diag([_shift(nodes[0], rate * step_s) for rate in self.rates_m_s])
        moves = sparse.kron(turns, sparse.eye(len(nodes[0]))) @ shifts
        self._moves = moves.tocsr().astype(np.float32)
        self._back = self._moves.T.tocsr()
        cell_m = max(self.edges_m[1][1] - self.edges_m[1][0], 1e-3)
        self._sinks = _diffusion(len(nodes[1]), DEPTH_M2_S * step_s / cell_m**2)
        self._switch = float(-np.expm1(-2 * step_s / SWITCH_S) / 2)

    def surfaces(self, windows: Windows, point: np.ndarray) -> np.ndarray:
        """The log-likelihood (window, range, depth) in the ocean of `point`."""
        gains, tolls = windows.weights(CELL_ERROR)
        total = np.zeros((len(windows), self.prior.size), np.float32)
        depths = len(self.depths_m)
        for first in range(0, len(windows), BLOCK_WINDOWS):
            block = slice(first, first + BLOCK_WINDOWS)
            forms = _quadratic_forms(windows[block], gains[block])
            for tone, rows, fields in grid_replicas(
                self.model, point, self.ranges_m, self.depths_m
            ):
                basis = windows.tones[tone].basis
                replicas = unit(fields.reshape(-1, fields.shape[-1]) @ basis.T + np.float32(1e-12))
                step = max(64, BLOCK_VALUES // len(basis) ** 2)
                here = total[block, rows.start * depths : rows.stop * depths]
                for start in range(0, len(replicas), step):
                    products = _products(replicas[start : start + step])
                    matched, energy = np.split(forms[tone] @ products, 2)
                    here[:, start : start + step] += matched / np.maximum(energy, 1e-7)
        total -= tolls[:, None].astype(np.float32)
        return total.reshape(-1, *self.prior.shape)

    def evidence(self, surfaces: np.ndarray) -> float:
        """Of any track, against silence throughout, in logarithms."""
        state, total = self._start(), 0.0
        for surface in surfaces:
            state, gain = self._advance(state, surface)
            total += gain
        return total

    def smooth(self, surfaces: np.ndarray) -> Smoothed:
        """Forwards and backwards. Only every √n-th state is kept, and the rest are made again.
        To save memory, the `surfaces` are turned into the `places`."""
        count, stride = len(surfaces), int(len(surfaces) ** 0.5) + 1
        best = [(surface + np.log(self.prior)).argmax() for surface in surfaces]
        rows, columns = np.unravel_index(best, self.prior.shape)
        alone = np.c_[self.ranges_m[rows], self.depths_m[columns]]
        state, evidence, kept = self._start(), 0.0, []
        for window, surface in enumerate(surfaces):
            if window % stride == 0:
                kept.append(state)
            state, gain = self._advance(state, surface)
            evidence += gain
        path, present, support = np.empty((count, 3)), np.empty(count), np.empty(count)
        behind, chosen = np.ones_like(state), np.ones_like(state)
        for first in reversed(range(0, count, stride)):
            states = [kept.pop()]
            for surface in surfaces[first : min(first + stride, count) - 1]:
                states.append(self._advance(states[-1], surface)[0])
            for window in reversed(range(first, first + len(states))):
                state, (likelihood, _) = states.pop(), _likelihood(surfaces[window])
                others = _by_rate(state.astype(float) * behind).sum(1)
                both = others * likelihood[:, 0]
                present[window] = both[1].sum() / both.sum()
                support[window] = np.log(both[1].sum() / others[1].sum() / likelihood[0].max())
                surfaces[window] = both[1] / both[1].sum()
                index = (_by_rate(state) * likelihood * _by_rate(chosen)).argmax()
                _, rate, across, down = np.unravel_index(index, _by_rate(state).shape)
                path[window] = self.ranges_m[across], self.rates_m_s[rate], self.depths_m[down]
                chosen = np.zeros_like(state)
                chosen.flat[index] = 1
                chosen = self._before(chosen)
                behind = self._before((_by_rate(behind) * likelihood).reshape(state.shape))
        return Smoothed(evidence, path, present, surfaces, support, alone)

    def _start(self) -> np.ndarray:
        return np.stack([self._anywhere / 2] * 2)

    def _advance(self, state: np.ndarray, surface: np.ndarray) -> tuple[np.ndarray, float]:
        """The next window's prior, and the log evidence of this one."""
        likelihood, top = _likelihood(surface)
        state = (_by_rate(state) * likelihood).reshape(state.shape)
        state /= (total := state.sum())
        silent = state[0].sum()
        state = self._moved(state, self._moves)
        # The floor keeps out denormal numbers, which are slow.
        state[0] += REPLACED * max(silent, 1e-3) * self._anywhere
        return self._switched(state), top + float(np.log(total))

    def _before(self, after: np.ndarray) -> np.ndarray:
        """The transpose of a step, scaled to a peak of 1."""
        after = self._switched(after / after.max())
        anew = REPLACED * np.vdot(after[0], self._anywhere)
        before = self._moved(after, self._back)
        before[0] += anew
        before += 1e-3 * anew
        return before / before.max()

    def _moved(self, state: np.ndarray, moves: sparse.csr_matrix) -> np.ndarray:
        return np.stack([moves @ layer for layer in state]) @ self._sinks

    def _switched(self, state: np.ndarray) -> np.ndarray:
        flow = self._switch * (state[1] - state[0])
        state[0] += flow
        state[1] -= flow
        return state


def _by_rate(state: np.ndarray) -> np.ndarray:
    return state.reshape(2, RATES, -1, state.shape[-1])


def _likelihood(surface: np.ndarray) -> tuple[np.ndarray, float]:
    """(silent or not, 1, range, depth) over its largest value, and the logarithm of that."""
    top = max(float(surface.max()), 0.0)
    lift = min(top, FOR_NEPERS)
    sounding = np.maximum(surface - (top - lift), surface.clip(-AGAINST_NEPERS, 0))
    return np.exp(np.stack([np.zeros_like(surface), sounding])[:, None] - lift), top


def _diffusion(count: int, variance: float) -> np.ndarray:
    """The symmetric matrix of a random walk between walls, with this variance in nodes²."""
    steps = np.diff(np.eye(count), axis=0)
    matrix = linalg.expm(-min(variance, count**2) / 2 * steps.T @ steps)
    return np.where(matrix > 1e-3, matrix, 0).astype(np.float32)


def _shift(nodes_m: np.ndarray, by_m: float) -> sparse.csr_matrix:
    """(to, from): each node's share goes to the two nodes around its new place."""
    origins = np.arange(len(nodes_m))
    below, share = np.divmod(np.interp(nodes_m + by_m, nodes_m, origins), 1)
    share = share.round(2)
    rows = np.r_[below, np.minimum(below + 1, origins[-1])].astype(int)
    entries = np.r_[1 - share, share], (rows, np.r_[origins, origins])
    return sparse.csr_matrix(entries, (len(nodes_m),) * 2)


def _quadratic_forms(windows: Windows, gains: np.ndarray) -> list[np.ndarray]:
    """For each tone, rows that turn `_products` into gain · Σ|gᴴy|² for each window, and then into
    ‖g‖² for each. Thus one real matrix product whitens and matches all windows."""
    forms = []
    for tone, gain in zip(windows.tones, gains.T, strict=True):
        vectors = tone.vectors.reshape(len(windows), -1, len(tone.basis)) @ tone.whitening.conj()
        matched = gain[:, None, None] * (
            vectors.mT * np.tile(windows.signs, PARTS) @ vectors.conj()
        )
        both = np.concatenate([matched, tone.whitening.conj().mT @ tone.whitening])
        forms.append((both.real + both.imag).reshape(len(both), -1).astype(np.float32))
    return forms


@kernel(fastmath=True)
def _products(replicas: np.ndarray) -> np.ndarray:
    """Re + Im of gᵢ gⱼ*, as (i and j, replica)."""
    real, imag = replicas.real.T.copy(), replicas.imag.T.copy()
    axes, count = real.shape
    out = np.empty((axes * axes, count), np.float32)
    for i in range(axes):
        for j in range(axes):
            for n in range(count):
                total, difference = real[j, n] + imag[j, n], real[j, n] - imag[j, n]
                out[i * axes + j, n] = real[i, n] * difference + imag[i, n] * total
    return out
