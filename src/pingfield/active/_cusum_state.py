"""The record of an echo, and the CUSUM's state between blocks."""

import numpy as np

ECHO = np.dtype(
    [(name, np.int64) for name in ("ping", "start", "stop", "alarm", "peak_at")]
    + [("peak", np.float64)]
)
# What one ping carries from block to block. `echo` is open, or else only a candidate.
# `highest` is the largest x since its start; it becomes the peak once the echo reaches that far.
STATE = np.dtype(
    [
        ("echo", ECHO),
        ("w", np.float64),
        ("highest", np.float64),
        ("highest_at", np.int64),
        ("open", np.bool_),
    ],
    align=True,
)
