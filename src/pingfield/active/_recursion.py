"""The compiled recursion behind every detector: seek an onset, then seek the end (III-B)."""

import numpy as np
from numpy.typing import NDArray

from pingfield.jit import kernel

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


@kernel
def advance(
    x: NDArray,
    score: NDArray,
    bias: NDArray,
    h0: float,
    h1: float,
    offset: int,
    states: NDArray,
    trace: NDArray,
) -> NDArray:
    """Run each ping's test over a block whose first sample is number `offset`.

    The pings lie end to end in `x`, `score`, `bias` (or that is one value) and `trace` (or that is
    empty). The update is score − bias. Returns the echoes that ended.
    """
    echoes, count = np.empty(16, ECHO), 0
    samples = len(x) // len(states)
    for ping in range(len(states)):
        state, i, end = states[ping], ping * samples, (ping + 1) * samples
        echo, shift = state.echo, offset - i
        while i < end:
            if not state.open:
                first = i
                i, zero, state.w = _seek_onset(score, bias, h0, state.w, first, end, trace)
                if zero >= first:
                    echo.start = zero + 1 + shift
                for j in range(zero + 1, min(i + 1, end)):
                    _note_highest(state, x[j], j + shift, echo.start)
                if i == end:
                    break
                state.open, echo.ping, echo.alarm = True, ping, i + shift
                w = state.w if np.isnan(h1) else h0 + h1
            else:
                w = state.w + _step(score, bias, i)
                _note_highest(state, x[i], i + shift, echo.start)

            if w >= h0 + h1 or np.isnan(h1):
                echo.stop, echo.peak, echo.peak_at = i + shift, state.highest, state.highest_at
            state.w = min(w, h0 + h1) if h1 >= 0 else w
            ended = np.isnan(h1) or (w <= h0 and w < h0 + h1)
            if len(trace):
                trace[i] = 0.0 if ended and h1 >= 0 else state.w
            i += 1
            if ended:
                if count == len(echoes):
                    echoes = np.concatenate((echoes, echoes))
                echoes[count] = echo
                count += 1
                state.open, state.w, echo.start = False, 0.0, i + shift
    return echoes[:count]


@kernel
def _seek_onset(
    score: NDArray, bias: NDArray, h0: float, w: float, first: int, end: int, trace: NDArray
) -> tuple[int, int, float]:
    """The alarm's sample (or `end`), the last zero before it (or `first` − 1), and W."""
    zero = first - 1
    for i in range(first, end):
        w += _step(score, bias, i)
        if w >= h0:
            return i, zero, w
        zero = zero if w > 0 else i
        w = w if w > 0 else 0.0
        if len(trace):
            trace[i] = w
    return end, zero, w


@kernel(inline="always")
def _step(score: NDArray, bias: NDArray, i: int) -> float:
    value = score[np.uint64(i)]
    return (value if abs(value) < np.inf else 0.0) - bias[np.uint64(i if len(bias) > 1 else 0)]


@kernel(inline="always")
def _note_highest(state: np.record, value: float, sample: int, start: int) -> None:
    value = value if abs(value) < np.inf else 0.0
    if sample == start or value > state.highest:
        state.highest, state.highest_at = value, sample
