"""An exact draw from weights exp(slopes · features) that looks at few of the cells.

Cells are sorted by a bound on their weight. The head of the list is summed, a tile at a time, until
the bound falls well below the best weight seen. The tail is covered by a staircase of bounds, and
a draw that lands there is accepted with the chance weight/bound. This is rejection sampling, so
the length of the head changes the cost and never the distribution.
"""

import numpy as np

from pingfield.jit import kernel

TILE = 32
# The head ends where the bound is this far below the largest log weight. It balances the cost of
# summing a cell against that of a rejected draw.
MARGIN = 1.0


def tiled(features: np.ndarray) -> np.ndarray:
    """Lay (feature, cell) out as (tile, feature, lane), filled up with copies of the last cell."""
    filler = np.repeat(features[:, -1:], -features.shape[1] % TILE, axis=1)
    padded = np.concatenate([features, filler], axis=1).reshape(len(features), -1, TILE)
    return np.ascontiguousarray(padded.swapaxes(0, 1), dtype=float)


@kernel(fastmath=True)
def draw_cell(
    features: np.ndarray,
    slopes: np.ndarray,
    reach: np.ndarray,
    linear: float,
    square: float,
    cells: int,
    scratch: np.ndarray,
    rng: np.random.Generator,
) -> int:
    """Draw a cell, given that no log weight from tile t on exceeds linear·r + square·r².

    r is `reach[t]`. `features` are `tiled`, and `scratch` has one more tile than they.
    """
    tiles, rows = features.shape[:2]
    head, top = 0, -1e300
    while head < tiles and (linear + square * reach[head]) * reach[head] > top - MARGIN:
        for lane in range(TILE):
            scratch[head, lane] = 0.0
        for row in range(rows):
            slope = slopes[row]
            for lane in range(TILE):
                scratch[head, lane] += slope * features[head, row, lane]
        for lane in range(TILE):
            top = max(top, scratch[head, lane])
        head += 1

    # The tail's steps double in length. Their bounds go in the tile after the head.
    steps, first = 0, head
    while first < tiles:
        scratch[head, steps] = (linear + square * reach[first]) * reach[first]
        steps, first = steps + 1, 2 * first
    for step in range(steps, TILE):
        scratch[head, step] = top
    for tile in range(head + 1):
        for lane in range(TILE):
            scratch[tile, lane] = _exp(scratch[tile, lane] - top)
    for lane in range(cells - (head - 1) * TILE, TILE):
        scratch[head - 1, lane] = 0.0

    head_mass = 0.0
    for tile in range(head):
        for lane in range(TILE):
            head_mass += scratch[tile, lane]
    total = head_mass
    for step in range(steps):
        first = (head * TILE) << step
        total += scratch[head, step] * min(first, cells - first)

    while True:
        left = rng.random() * total
        if left < head_mass:
            for cell in range(min(head * TILE, cells)):
                left -= scratch[cell // TILE, cell % TILE]
                if left < 0:
                    return cell
            continue
        left -= head_mass
        for step in range(steps):
            first, bound = (head * TILE) << step, scratch[head, step]
            mass = bound * min(first, cells - first)
            if left < mass:
                cell = min(first + int(left / bound), cells - 1)
                log_weight = -top
                for row in range(rows):
                    log_weight += slopes[row] * features[cell // TILE, row, cell % TILE]
                if rng.random() * bound < _exp(log_weight):
                    return cell
                break
            left -= mass


@kernel(fastmath={"contract", "nnan", "nsz"}, inline="always")
def _exp(x: float) -> float:
    """exp(x) for x ≤ 0, to 1e-12 relative or 1e-27, in plain arithmetic that vectorizes."""
    y = max(x, -64.0) * (1 / 256)
    y = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (
        1 / 720 + y * (1 / 5040 + y * (1 / 40320 + y * (1 / 362880 + y * (1 / 3628800))))
    ))))))  # fmt: skip
    for _ in range(8):
        y *= y
    return y
