"""Rejection sampling of a cell with weight exp(slopes · features), evaluating few of the cells.

Cells are sorted by a bound on their weight. The head of the list is summed until the bound falls
well below the best weight seen. The tail is covered by a piecewise-constant envelope, and a draw
that lands there is accepted with the chance weight/bound. So the length of the head changes the
cost and never the distribution.

Indices are unsigned and the largest log weight is rounded, so that the loops vectorize.
"""

import numpy as np
from numba import uint64

from pingfield.runtime.jit import kernel

FIRST_STEP = 32
# The head ends where the bound is this far below the largest log weight. It balances the cost of
# summing a cell against that of a rejected draw.
MARGIN = 0.5


def envelope_edges(cells: int) -> np.ndarray:
    """The first cell of each step of the envelope, then `cells`. The steps double in length."""
    doubling = FIRST_STEP << np.arange(cells.bit_length())
    return np.array([0, *doubling[doubling < cells], cells], np.uint64)


# It allocates nothing, and counting references to its arguments would take a fifth of its time.
@kernel(fastmath=True, _nrt=False, forceinline=True)
def draw_cell(
    features: np.ndarray,
    slopes: np.ndarray,
    edges: np.ndarray,
    bounds: np.ndarray,
    weights: np.ndarray,
    masses: np.ndarray,
    rng: np.random.Generator,
) -> np.int64:
    """Draw a column of `features`, given falling `bounds` on the log weights in each step.

    `edges` are the `envelope_edges`. `weights` (cell,) and `masses` (step,) are scratch space.
    """
    head, top = 0, -(2**62)
    while head < len(bounds) and bounds[head] > top - MARGIN:
        first, end = edges[head], edges[head + 1]
        for cell in range(first, end):
            weights[cell] = slopes[0] * features[0, cell] + slopes[1] * features[1, cell]
        for row in range(2, len(features)):
            slope = slopes[row]
            for cell in range(first, end):
                weights[cell] += slope * features[row, cell]
        for cell in range(first, end):
            top = max(top, int(weights[cell]))
        head += 1

    total = 0.0
    for step in range(head):
        mass = 0.0
        for cell in range(edges[step], edges[step + 1]):
            weights[cell] = _exp(weights[cell] - top)
            mass += weights[cell]
        masses[step] = mass
        total += mass
    for step in range(head, len(bounds)):
        masses[step] = _exp(bounds[step] - top) * (edges[step + 1] - edges[step])
        total += masses[step]

    drawn = np.int64(-1)
    while drawn < 0:
        left, step = rng.random() * total, 0
        while step < len(bounds) - 1 and left >= masses[step]:
            left -= masses[step]
            step += 1
        cell, last = edges[step], edges[step + 1] - uint64(1)
        if step < head:
            while cell < last and left >= weights[cell]:
                left -= weights[cell]
                cell += uint64(1)
            drawn = np.int64(cell)
        else:
            cell = min(cell + uint64(left / masses[step] * (edges[step + 1] - cell)), last)
            log_acceptance = -bounds[step]
            for row in range(len(features)):
                log_acceptance += slopes[row] * features[row, cell]
            if rng.random() < _exp(log_acceptance):
                drawn = np.int64(cell)
    return drawn


@kernel(fastmath={"contract", "nnan", "nsz"})
def _exp(x: float) -> float:
    """exp(x) for x ≤ 1, to 1e-12 relative or 1e-27, in plain arithmetic that vectorizes."""
    y = (x if x > -64 else -64.0) * (1 / 256)
    y2 = y * y  # The Taylor series, in parts that need not wait for each other.
    y4 = y2 * y2
    low = (1 + y) + y2 * (1 / 2 + y * (1 / 6))
    middle = (1 / 24 + y * (1 / 120)) + y2 * (1 / 720 + y * (1 / 5040))
    y = low + y4 * (middle + y4 * ((1 / 40320 + y * (1 / 362880)) + y2 * (1 / 3628800)))
    for _ in range(8):
        y *= y
    return y
