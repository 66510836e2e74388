"""A median that passes over missing values."""

import numpy as np


def nan_median(values: np.ndarray) -> np.ndarray:
    """`numpy.nanmedian` along the last axis, but quick, and silent where all are NaN."""
    ordered = np.sort(values)
    rows, size = ordered.reshape(-1, ordered.shape[-1]), ordered.shape[-1]
    medians = (rows[:, (size - 1) // 2] + rows[:, size // 2]) / 2
    if len(short := np.flatnonzero(np.isnan(rows[:, -1]))):
        count = size - np.isnan(rows[short]).sum(axis=1)
        medians[short] = (rows[short, (count - 1) // 2] + rows[short, count // 2]) / 2
    return medians.reshape(ordered.shape[:-1])
