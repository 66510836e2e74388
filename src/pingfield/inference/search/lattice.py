"""Every track at once: a hidden Markov model of range, range rate, depth and silence."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

from pingfield.inference.model.joint import DEPTH_M2_S, WANDER_S
from pingfield.inference.model.windows import PARTS, Windows
from pingfield.inference.propagation.forward import ForwardModel, unit
from pingfield.inference.search.grids import Cells, grid_replicas
from pingfield.runtime.jit import kernel

RATES = 11
# A source falls silent, or sounds again, once in this time.
SWITCH_S = 300
# The chance in each window that a silent source, and a sounding one, gives way to a new one.
REPLACED = np.array([1e-4, 1e-7])
# One window counts at most this much for a place, and against it, compared with silence.
FOR_NEPERS, AGAINST_NEPERS = 25, 12
# The error of a replica that is only near the source, as `Windows.weights` takes it.
CELL_ERROR = 0.05
BLOCK_VALUES, BLOCK_WINDOWS, KEPT_VALUES = 2**17, 64, 2**24


@dataclass(frozen=True)
class Smoothed:
    """The log `evidence` against silence throughout, and the likeliest `path` (window, 3) of range,
    rate and depth. For each window: the chance that the source is `present`, where it is if so
    (window, range, depth), the log `support` that this window gives to the others' track, and its
    `log_likelihoods` on the path."""

    evidence: float
    path: np.ndarray
    present: np.ndarray
    places: np.ndarray
    support: np.ndarray
    log_likelihoods: np.ndarray


class Lattice:
    """The `cells`, each cut into `fine` (range, depth) pieces, at the ranges of `span_m`. A state
    is an array (silent or sounding, rate, range, depth)."""

    def __init__(
        self,
        model: ForwardModel,
        cells: Cells,
        fine: tuple[int, int],
        step_s: float,
        max_speed_m_s: float,
        span_m: tuple[float, float] = (0, np.inf),
    ) -> None:
        self.model = model
        self._edges_m = [
            np.interp(np.arange((len(edges) - 1) * n + 1) / n, np.arange(len(edges)), edges)
            for edges, n in zip((cells.ranges_m, cells.depths_m), fine, strict=True)
        ]
        nodes = [(x[1:] + x[:-1]) / 2 for x in self._edges_m]
        self.rates_m_s = np.linspace(-max_speed_m_s, max_speed_m_s, RATES)
        priors = zip(model.unknowns.priors, nodes, self._edges_m, strict=False)
        prior = np.outer(*(p.shape(x) * (np.diff(edges) + 1e-9) for p, x, edges in priors))
        first, last = nodes[0].searchsorted(span_m)
        rows = slice(max(first - 2, 0), last + 2)
        self.prior = (prior[rows] / prior.sum()).astype(np.float32)
        self.ranges_m, self.depths_m = nodes[0][rows], nodes[1]
        self._edges_m[0] = self._edges_m[0][rows.start : rows.stop + 1]
        self._shape = 2, RATES, *self.prior.shape
        # A step has three factors: the source switches and turns, it sails, and it sinks.
        turns = _diffusion(RATES, step_s / WANDER_S * ((RATES - 1) / 2) ** 2)
        self._turns = np.kron(_diffusion(2, 2 * step_s / SWITCH_S), turns)
        self._sails = _shifts(self.ranges_m, np.tile(self.rates_m_s * step_s, 2))
        self._back = self._sails.T.tocsr()
        cell_m = max(self._edges_m[1][1] - self._edges_m[1][0], 1e-3)
        self._sinks = _diffusion(len(nodes[1]), DEPTH_M2_S * step_s / cell_m**2)
        # A new source is heard at once only as often as a silent one sounds again.
        self._new = np.array([1, step_s / SWITCH_S], "f")[:, None, None, None] * self.prior / RATES

    def surfaces(self, windows: Windows, point: np.ndarray, gains: Any = 1) -> np.ndarray:
        """The log-likelihood (window, range, depth) in the ocean of `point`, with the phones'
        complex `gains`."""
        weights, tolls = windows.weights(CELL_ERROR)
        total = np.zeros((len(windows), self.prior.size), np.float32)
        bases = [(tone.basis * gains).astype(np.complex64) for tone in windows.tones]
        depths = len(self.depths_m)
        for first in range(0, len(windows), BLOCK_WINDOWS):
            block = slice(first, first + BLOCK_WINDOWS)
            forms = _quadratic_forms(windows[block], weights[block])
            grid = self.model, point, self.ranges_m, self.depths_m, bases
            for tone, rows, fields in grid_replicas(*grid):
                replicas = unit(fields.reshape(-1, fields.shape[-1]) + np.float32(1e-12))
                here = total[block, rows.start * depths : rows.stop * depths]
                step = max(64, BLOCK_VALUES // len(bases[tone]) ** 2)
                for start in range(0, len(replicas), step):
                    part = replicas[start : start + step].T
                    products = np.empty((len(part), *part.shape), np.float32)
                    _multiply(part.real.copy(), part.imag.copy(), products)
                    both = forms[tone] @ products.reshape(-1, part.shape[1])
                    matched, energy = both.reshape(2, len(here), -1)
                    here[:, start : start + step] += matched / (energy + 1e-7)
        total -= tolls[:, None].astype(np.float32)
        return total.reshape(-1, *self.prior.shape)

    def best_nodes(self, surfaces: np.ndarray) -> np.ndarray:
        """The range and depth (window, 2) that each window gives alone."""
        best = [(surface + np.log(self.prior)).argmax() for surface in surfaces]
        rows, columns = np.unravel_index(best, self.prior.shape)
        return np.c_[self.ranges_m[rows], self.depths_m[columns]]

    def evidence(self, surfaces: np.ndarray) -> float:
        """Of any track, against silence throughout, in logarithms."""
        return sum(gain for _, gain in self._forwards(self._start(), surfaces))

    def smooth(self, surfaces: np.ndarray) -> Smoothed:
        """Forwards and backwards. The states of a long recording are not all kept, but made again
        a stretch at a time. To save memory, the `surfaces` are turned into the `places`."""
        count, evidence, starts = len(surfaces), 0.0, [self._start()]
        stride = max(int(count**0.5), KEPT_VALUES // starts[0].size)
        stretches = np.array_split(np.arange(count), -(-count // stride))
        for stretch in stretches[:-1]:
            *_, (state, _) = steps = list(self._forwards(starts[-1], surfaces[stretch]))
            evidence += sum(gain for _, gain in steps)
            starts.append(state)
        path, (present, support, on_path) = np.empty((count, 3)), np.empty((3, count))
        behind, node = np.ones(self._shape, np.float32), None
        for stretch in reversed(stretches):
            steps = [(starts[-1], 0.0), *self._forwards(starts.pop(), surfaces[stretch])]
            evidence += sum(gain for _, gain in steps) if node is None else 0
            steps.pop()
            for window in stretch[::-1]:
                state, (likelihood, top) = steps.pop()[0], _likelihood(surfaces[window])
                others = np.einsum("svrd,svrd->srd", state, behind).astype(float)
                both = others * likelihood[:, 0]
                silent, sounding = both.sum((1, 2))
                present[window] = sounding / (silent + sounding)
                support[window] = np.log(sounding / others[1].sum() / likelihood.flat[0])
                surfaces[window] = both[1] / sounding
                _, rate, across, down = node = self._origin(state * likelihood, node)
                path[window] = self.ranges_m[across], self.rates_m_s[rate], self.depths_m[down]
                on_path[window] = top + np.log(likelihood[1, 0, across, down])
                behind = self._backwards(behind * likelihood)
        return Smoothed(evidence, path, present, surfaces, support, on_path)

    def draw(self, places: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Ranges and depths (draw, window, 2) from `places`."""
        drawn = np.empty((count, len(places), 2))
        for window, place in enumerate(places):
            total = place.cumsum(dtype=float)
            nodes = total.searchsorted(total[-1] * (np.arange(count) + rng.random()) / count)
            indices = zip(np.unravel_index(nodes, place.shape), self._edges_m, strict=True)
            drawn[:, window] = np.transpose([rng.uniform(x[i], x[i + 1]) for i, x in indices])
        return drawn

    def _start(self) -> np.ndarray:
        return np.broadcast_to(self.prior / (2 * RATES), self._shape)

    def _forwards(
        self, state: np.ndarray, surfaces: np.ndarray
    ) -> Iterator[tuple[np.ndarray, float]]:
        """For each window, the next one's prior, and its own log evidence."""
        for surface in surfaces:
            likelihood, top = _likelihood(surface)
            state = (state * likelihood).reshape(2, -1)
            silent, sounding = state @ np.ones(state.shape[1], np.float32)
            total = silent + sounding
            state = self._turns / total @ state.reshape(2 * RATES, -1)
            state = self._sails @ state.reshape(-1, len(self._sinks)) @ self._sinks
            state = state.reshape(self._shape)
            state += np.float32(REPLACED @ [silent, sounding] / total) * self._new
            yield state, top + float(np.log(total))

    def _backwards(self, after: np.ndarray) -> np.ndarray:
        """The transpose of a step, scaled to a peak of about 1."""
        after /= after.max()
        before = self._back @ after.reshape(-1, len(self._sinks)) @ self._sinks
        before = (self._turns @ before.reshape(2 * RATES, -1)).reshape(2, -1)
        before += (REPLACED[:, None] * np.vdot(after.sum(1), self._new)).astype(np.float32)
        return before.reshape(self._shape)

    def _origin(self, state: np.ndarray, node: tuple | None) -> tuple:
        """The likeliest node of a `state` from which to step to this `node`."""
        if node:
            sounding, rate, across, down = node
            row = (kind := sounding * RATES + rate) * len(self.ranges_m) + across
            entries = slice(*self._sails.indptr[row : row + 2])
            near = self._sails.indices[entries] % len(self.ranges_m)
            odds = state[:, :, near] * np.outer(self._sails.data[entries], self._sinks[down])
            odds *= self._turns[kind].reshape(2, -1, 1, 1)
            if odds.sum() > REPLACED @ state.sum((1, 2, 3)) * self._new[sounding, 0, across, down]:
                sounding, rate, index, down = np.unravel_index(odds.argmax(), odds.shape)
                return sounding, rate, near[index], down
        return np.unravel_index(state.argmax(), state.shape)


def smoothed_states(log_likelihood: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The posterior (window, state) of a Markov chain, forwards and backwards."""
    likelihood = np.exp(log_likelihood - log_likelihood.max(1, keepdims=True), dtype=float)
    posterior, ahead, behind = np.empty_like(likelihood), np.ones(len(moves)), np.ones(len(moves))
    for window, row in enumerate(likelihood):
        posterior[window] = ahead * row / (ahead @ row)
        ahead = posterior[window] @ moves
    for window in reversed(range(len(likelihood))):
        posterior[window] *= behind / (posterior[window] @ behind)
        behind = moves @ (behind * likelihood[window] / (behind @ likelihood[window]))
    return posterior


def _likelihood(surface: np.ndarray) -> tuple[np.ndarray, float]:
    """(silent or sounding, 1, range, depth) over its largest value, and the logarithm of that."""
    top = max(float(surface.max()), 0.0)
    lift = min(top, FOR_NEPERS)
    nepers = np.zeros((2, 1, *surface.shape), np.float32)
    nepers[1] = np.maximum(surface - (top - lift), surface.clip(-AGAINST_NEPERS, 0))
    return np.exp(nepers - lift), top


def _diffusion(count: int, variance: float) -> np.ndarray:
    """The symmetric matrix of a random walk between walls, with this variance in nodes²."""
    steps = np.diff(np.eye(count), axis=0)
    matrix = linalg.expm(-min(variance, count**2) / 2 * steps.T @ steps)
    # What is cut off would make denormal numbers, which are slow.
    return np.where(matrix > 1e-4, matrix, 0).astype(np.float32)


def _shifts(nodes_m: np.ndarray, by_m: np.ndarray) -> sparse.csr_array:
    """A block (to, from) for each distance: a node's share goes to the two around its new place."""
    count = len(nodes_m)
    below, share = np.divmod(np.interp(nodes_m + by_m[:, None], nodes_m, np.arange(count)), 1)
    rows = np.array([below, np.minimum(below + 1, count - 1)], int)
    rows += count * np.arange(len(by_m))[:, None]
    shares = np.array([1 - share, share], np.float32).round(2)
    entries = shares.ravel(), (rows.ravel(), np.tile(np.arange(share.size), 2))
    return sparse.csr_array(entries, (share.size,) * 2)


def _quadratic_forms(windows: Windows, weights: np.ndarray) -> list[np.ndarray]:
    """For each tone, rows that turn what `_multiply` gives into weight · Σ|gᴴy|² for each window,
    and then into ‖g‖² for each. Thus one real matrix product whitens and matches all windows."""
    forms = []
    for tone, weight in zip(windows.tones, weights.T, strict=True):
        vectors = tone.vectors.reshape(len(windows), -1, len(tone.basis)) @ tone.whitening.conj()
        signed = np.outer(weight, np.tile(windows.signs, PARTS)).astype(np.float32)
        matched = vectors.mT * signed[:, None] @ vectors.conj()
        both = np.concatenate([matched, tone.whitening.conj().mT @ tone.whitening])
        forms.append((both.real + both.imag).reshape(len(both), -1))
    return forms


@kernel(fastmath=True)
def _multiply(real: np.ndarray, imag: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (i, j, replica) with Re + Im of gᵢ gⱼ*."""
    axes, count = real.shape
    for i in range(axes):
        for j in range(axes):
            for n in range(count):
                total, difference = real[j, n] + imag[j, n], real[j, n] - imag[j, n]
                out[i, j, n] = real[i, n] * difference + imag[i, n] * total
