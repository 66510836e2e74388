"""A median that passes over missing values."""

import numpy as np


def nan_median(values: np.ndarray) -> np.ndarray:
    """`numpy.nanmedian` along the last axis, but quick, and silent where all are NaN."""
    ordered = np.sort(values)
    count = np.count_nonzero(ordered == ordered, axis=-1, keepdims=True)
    middle = np.concatenate([np.maximum(count - 1, 0) // 2, count // 2], axis=-1)
    return np.take_along_axis(ordered, middle, axis=-1).mean(axis=-1)
