"""The CUSUM recursion behind every detector, which finds an echo's onset and its end (III-B)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pingfield.active._cusum_state import ECHO
from pingfield.runtime.jit import kernel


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
    empty). The update is score − bias. With h₁ = NaN an echo ends at its alarm. Returns the echoes
    that ended.
    """
    echoes, count = np.empty(16, ECHO), 0
    samples, cap, alternating = len(x) // len(states), h0 + h1, not np.isnan(h1)
    for ping in range(len(states)):
        state, i, end = states[ping], ping * samples, (ping + 1) * samples
        echo, shift = state.echo, offset - i
        while i < end:
            if state.open:
                w = min(cap, state.w + _increment(score, bias, i))
                _update_peak(state, x[i], i + shift)
                holds = w == cap
                ended = w <= h0 and not holds
                w = 0.0 if ended else w
            else:
                first = i
                i, zero, state.w = _seek_onset(score, bias, h0, state.w, first, end, trace)
                if zero >= first:
                    echo.start = zero + 1 + shift
                for j in range(zero + 1, min(i + 1, end)):
                    _update_peak(state, x[j], j + shift)
                if i == end:
                    break
                echo.ping, echo.alarm = ping, i + shift
                w, holds, ended = cap if alternating else state.w, True, not alternating
            if holds:
                echo.stop, echo.peak, echo.peak_at = i + shift, state.highest, state.highest_at
            if len(trace):
                trace[i] = w
            i += 1
            state.open, state.w = not ended, w
            if ended:
                if count == len(echoes):
                    echoes = np.concatenate((echoes, echoes))
                echoes[count] = echo
                count += 1
                state.w, echo.start = 0.0, i + shift
    return echoes[:count]


@kernel
def _seek_onset(
    score: NDArray, bias: NDArray, h0: float, w: float, first: int, end: int, trace: NDArray
) -> tuple[int, int, float]:
    """The alarm's sample (or `end`), the last zero before it (or `first` − 1), and W."""
    zero = first - 1
    for i in range(first, end):
        w += _increment(score, bias, i)
        if w >= h0:
            return i, zero, w
        zero = zero if w > 0 else i
        w = w if w > 0 else 0.0
        if len(trace):
            trace[i] = w
    return end, zero, w


@kernel(inline="always")
def _increment(score: NDArray, bias: NDArray, i: int) -> float:
    value = score[np.uint64(i)]
    return (value if abs(value) < np.inf else 0.0) - bias[np.uint64(i if len(bias) > 1 else 0)]


@kernel(inline="always")
def _update_peak(state: Any, value: float, sample: int) -> None:
    value = value if abs(value) < np.inf else 0.0
    if sample == state.echo.start or value > state.highest:
        state.highest, state.highest_at = value, sample
