"""Medians along the last axis that pass over NaN, and are NaN where there is nothing else."""

import numpy as np

from pingfield.runtime.jit import kernel


def nan_median(values: np.ndarray) -> np.ndarray:
    """As `numpy.nanmedian`, but quick and silent."""
    ordered = np.sort(values)
    rows, size = ordered.reshape(-1, ordered.shape[-1]), ordered.shape[-1]
    medians = (rows[:, (size - 1) // 2] + rows[:, size // 2]) / 2
    if len(short := np.flatnonzero(np.isnan(rows[:, -1]))):
        count = size - np.isnan(rows[short]).sum(axis=1)
        medians[short] = (rows[short, (count - 1) // 2] + rows[short, count // 2]) / 2
    return medians.reshape(ordered.shape[:-1])


def side_medians(values: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The medians of `size` of the `values` (row, value) before, around and after each."""
    count = values.shape[1]
    padded = np.full((len(values), count + 2 * size), np.nan)
    padded[:, size:-size] = values
    medians = np.empty((len(values), count + size + 1))
    _slide(padded, np.empty(size), medians)
    middle = (size + 1) // 2
    return medians[:, :count], medians[:, middle : middle + count], medians[:, size + 1 :]


@kernel
def _slide(values: np.ndarray, ordered: np.ndarray, medians: np.ndarray) -> None:
    """Keep the window in order as it slides. Its first values are all NaN."""
    for row in range(len(values)):
        count, medians[row, 0] = 0, np.nan
        for first in range(1, medians.shape[1]):
            old, new = values[row, first - 1], values[row, first + ordered.size - 1]
            if old == old:
                count -= 1
                for at in range(count):
                    ordered[at] = ordered[at] if ordered[at] < old else ordered[at + 1]
            if new == new:
                for at in range(count):
                    ordered[at], new = min(ordered[at], new), max(ordered[at], new)
                ordered[count] = new
                count += 1
            middle = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
            medians[row, first] = middle if count else np.nan
