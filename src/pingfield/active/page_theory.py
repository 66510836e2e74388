"""False alarms and detections of the Page test behind an ideal normalizer (24–40).

`updates` says what each sample adds to the statistic. It is one of

- a bias, for g = x − bias in noise;
- an array with a bias for each sample, for the SST test in noise;
- an `Update`, such as `LogLikelihood(10)` or `Gaussian(0.5)`, or a list with one for each sample.

Each function picks its own quantization, to give probabilities to a relative `accuracy`.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from math import inf, log, log1p

import numpy as np
from numpy.typing import ArrayLike

from pingfield.active.markov import chain
from pingfield.active.markov.chain import ALARM, Chain
from pingfield.active.ping_pfa import check_pfa, check_samples
from pingfield.active.updates import Linear, Negated, Update
from pingfield.errors import InputError
from pingfield.options.limits import ACCURACY, MIN_THRESHOLD

Updates = float | np.ndarray | Update | Sequence[Update]

MAX_LISTED_SAMPLES = 10**7


def false_alarm_probability(
    threshold: float, samples: int, updates: Updates, accuracy: float = ACCURACY
) -> float:
    """The chance of one or more alarms in `samples`, starting from zero (25)."""
    return float(chain.extrapolate(_PingChains(threshold, samples, updates).pfa, accuracy))


def threshold(pfa: float, samples: int, updates: Updates, accuracy: float = ACCURACY) -> float:
    """The threshold h₀ that gives a chance `pfa` of one or more alarms in `samples`."""
    found = least_threshold(pfa, samples, updates, accuracy)
    if found == MIN_THRESHOLD:
        most = false_alarm_probability(found, samples, updates)
        raise InputError(
            f"no threshold gives a Pfa as high as {pfa:g}: this bias alone holds it to {most:.2g}. "
            "Lower the Pfa, the bias or the design SNR"
        )
    return found


def least_threshold(
    pfa: float, samples: int, updates: Updates, accuracy: float = ACCURACY
) -> float:
    """As `threshold`, but `MIN_THRESHOLD` if the bias alone holds the Pfa below `pfa`."""
    check_pfa(pfa)

    def excess(value: float) -> float:
        """The log ratio of mean alarm counts, which is nearly linear in the threshold."""
        return log(-log1p(-min(max(value, 1e-300), 1 - 1e-15))) - log(-log1p(-pfa))

    def rough(h: float, levels: int = 32) -> float:
        return excess(_PingChains(h, samples, updates).pfa(levels))

    def refined(h: float) -> float:
        return excess(false_alarm_probability(h, samples, updates, accuracy))

    at_zero = rough(MIN_THRESHOLD)
    if at_zero <= 0:
        return MIN_THRESHOLD
    h, slope = _secant_root(rough, 2 * at_zero, -0.5, 0.1)
    if h > 100:  # Fine levels will be costly, so start them closer.
        h, slope = _secant_root(partial(rough, levels=256), h, slope, 0.003)
    return _secant_root(refined, h, slope, min(10 * accuracy, 0.01))[0]


def end_threshold(
    false_ending: float, samples: int, signal: Update, accuracy: float = 1e-3
) -> float:
    """The threshold h₁ at which `samples` of an echo are cut short with chance `false_ending`.

    `signal` is the update within the echo. If any h₁ makes the chance smaller, as in a strong echo,
    the result is `MIN_THRESHOLD`: the first negative update ends the echo.
    """
    check_pfa(false_ending, "the chance of a false ending")
    return least_threshold(false_ending, samples, Negated(signal), accuracy)


def stopping_time(
    threshold: float, samples: int, updates: Updates, accuracy: float = ACCURACY
) -> tuple[np.ndarray, np.ndarray]:
    """The PMF and the CDF (33) of the first alarm's time, at samples 1 to `samples`."""
    check_samples(samples, most=MAX_LISTED_SAMPLES)
    hazard = chain.extrapolate(_PingChains(threshold, samples, updates).hazards, accuracy)
    with np.errstate(divide="ignore"):
        log_survival = np.cumsum(np.log1p(-hazard))
    return hazard * np.exp(np.append(0.0, log_survival[:-1])), -np.expm1(log_survival)


def mean_run_length(threshold: float, update: float | Update, accuracy: float = ACCURACY) -> float:
    """The average run length (ARL) to an alarm: an excursion's length over its chance of one."""
    _check_threshold(threshold)
    quantized = Chain(_as_update(update), threshold)

    def alarm_rate(levels: int) -> float:
        alarm, length = chain.excursions(quantized.matrix(levels))
        return alarm[0] / length[0]

    rate = float(chain.extrapolate(alarm_rate, accuracy))
    return 1 / rate if rate else inf


def detection_probability(
    threshold: float,
    durations: ArrayLike,
    noise: float | Update,
    signal: Update,
    *,
    steady: bool = True,
    latent: bool = True,
    accuracy: float = ACCURACY,
) -> np.ndarray:
    """Pd (39) of an echo with the updates `signal`, for each of `durations` in samples.

    The statistic starts in its `steady` state under `noise`, or else at zero. A `latent` detection
    is an alarm after the echo has ended, but before the statistic has returned to zero.
    """
    _check_threshold(threshold)
    check_samples(durations, "an echo's duration")
    ordered, places = np.unique(np.asarray(durations, dtype=int), return_inverse=True)
    chains = Chain(_as_update(noise), threshold), Chain(signal, threshold)

    def pd(levels: int) -> list[float]:
        in_noise, in_echo = (each.matrix(levels) for each in chains)
        state = chain.steady_state(in_noise) if steady else chain.reset_state(levels)
        later = chain.excursions(in_noise)[0] if latent else np.zeros(levels + 1)
        found = []
        for more in np.diff(ordered, prepend=0):
            state = chain.advance(state, in_echo, more)
            found.append(state[ALARM] + state[1:ALARM] @ later)
        return found

    return chain.extrapolate(pd, accuracy)[places]


def _check_threshold(threshold: float) -> None:
    if not MIN_THRESHOLD <= threshold < inf:
        raise InputError(f"the threshold must be at least {MIN_THRESHOLD:g} (got {threshold})")


def _as_update(update: float | Update) -> Update:
    if hasattr(update, "sf"):
        return update  # type: ignore[return-value]
    if not 0 < update < inf:
        raise InputError(f"the bias must be positive (got {update})")
    return Linear(float(update))


class _PingChains:
    """The chains that the samples of a ping go through, at one threshold."""

    def __init__(self, threshold: float, samples: int, updates: Updates) -> None:
        _check_threshold(threshold)
        check_samples(samples)
        self.threshold = float(threshold)
        self.biases: np.ndarray | None = None
        if not isinstance(updates, Sequence | np.ndarray):
            runs = [(updates, int(samples))]
        elif len(updates) != samples:
            raise InputError(f"{len(updates)} biases or updates for {samples} samples")
        elif isinstance(updates, np.ndarray):
            if updates.ndim > 1 or not np.isfinite(updates).all():
                raise InputError("each sample's bias must be one finite number")
            self.biases = np.ascontiguousarray(updates, dtype=float)
            runs = [(self.biases.min(), int(samples))]
        else:
            runs = [(update, len(list(run))) for update, run in groupby(updates)]
        self.runs = [(Chain(_as_update(update), threshold), length) for update, length in runs]

    def pfa(self, levels: int) -> float:
        """The chance of one or more alarms."""
        if self.biases is not None:
            return -np.expm1(np.log1p(-self.hazards(levels)).sum())
        state = chain.reset_state(levels)
        for run, length in self.runs:
            state = chain.advance(state, run.matrix(levels), length)
        return state[ALARM]

    def hazards(self, levels: int) -> np.ndarray:
        """For each sample, the chance of an alarm given none before."""
        if self.biases is not None:
            from pingfield.active.markov.sst_chain import noise_hazards  # Only this needs numba.

            return noise_hazards(self.biases, self.threshold, self.runs[0][0].theta, levels)
        state, hazards = chain.reset_state(levels), []
        for run, length in self.runs:
            matrix = run.matrix(levels)
            for _ in range(length):
                state = state @ matrix
                hazards.append(state[ALARM])
                state[ALARM] = 0
                state /= state.sum() or 1
        return np.array(hazards)


def _secant_root(
    function: Callable[[float], float], x: float, slope: float, tolerance: float
) -> tuple[float, float]:
    """The positive root of a falling function and its slope there, by safeguarded secants.

    The last step, taken once the function is within `tolerance` of zero, is not evaluated.
    SciPy's root finders take longer to import than all of `pingfield design` takes to run.
    """
    low, high = 0.0, inf
    value = function(x)
    while abs(value) > tolerance and high - low > 1e-12 * x:
        low, high = (x, high) if value > 0 else (low, x)
        following = min(x - value / slope, 2 * x)
        if not low < following < high:
            following = (low + high) / 2
        change = function(following) - value
        slope = min(change / (following - x), slope / 10)
        x, value = following, value + change
    return max(x - value / slope, x / 2, 2 * MIN_THRESHOLD), slope
