"""Design a Page test: the threshold for a Pfa, or the Pfa of a threshold.

Only NumPy is imported up front, so that the command answers at once.
"""

from collections.abc import Mapping
from contextlib import suppress
from math import expm1, inf, log1p
from typing import TYPE_CHECKING, Any

import numpy as np

from pingfield.active import page_theory
from pingfield.active.bias import BiasRule, noncentrality, page_bias
from pingfield.active.ping_pfa import MAX_PFA, MAX_SAMPLES, MIN_PFA, check_samples
from pingfield.active.updates import Linear, LogLikelihood
from pingfield.errors import InputError, option
from pingfield.runtime.progress import progress_bar
from pingfield.streams import stream

if TYPE_CHECKING:
    from pingfield.active.normalizers import Normalizer

DESIGN_SNR_DB = 10.0
_MOST_THRESHOLD = 1e6
_ECHOES, _ECHOES_AT_ONCE, _MOST_CELLS_IN_A_PING = 10_000, 200, 20_000


def design(
    *,
    samples: float,
    pfa: float | None = None,
    threshold: float | None = None,
    bias: BiasRule | str | None = None,
    design_snr_db: float | None = None,
    log_likelihood: bool = False,
    normalizer: "Normalizer | Mapping[str, Any] | str | None" = None,
    window: int | None = None,
    guard: int | None = None,
    duration: int | None = None,
    snr_db: float | None = None,
    false_ending: float | None = None,
    accuracy: float = page_theory.ACCURACY,
    as_dict: bool = False,
) -> Any:
    """The threshold of a Page test for a `pfa`, or the Pfa of a `threshold`.

        pingfield.design(pfa=1e-3, samples=10_000).threshold  # 29.37

    Args:
        samples: Independent samples in a ping.
        pfa: The chance of one or more false alarms among them.
        threshold: Give this in place of `pfa`, to find its Pfa.
        bias: "optimal" (the default) or "dyson", which follow `design_snr_db`, or a number in
            units of normalized power, whose mean in noise is 2.
        design_snr_db: The SNR that the test is tuned to; 10 by default.
        log_likelihood: Add up the log-likelihood ratio for the design SNR, in place of x − bias.
        normalizer: A `Normalizer`, its kind or its settings, to allow for its estimate of the
            background. The default is the paper's: a known background.
        window, guard: That normalizer's cells on each side.
        duration, snr_db: The length in samples of a steady echo, and its SNR (by default the design
            SNR). The result then has Pd. Behind a normalizer it is simulated, to about ±0.01.
        false_ending: The chance that this echo is cut short. The result then has h₁ too.
        accuracy: Relative accuracy of the probabilities for a known background.
        as_dict: Return plain numbers.

    Returns:
        A dataset of scalars: `bias`, `threshold`, `pfa`, `mean_run_length` in samples and, if asked
        for, `pd` and `end_threshold`.
    """
    if isinstance(bias, str):
        bias = bias.lower()
        with suppress(ValueError):
            bias = float(bias)
    if sizes := {key: n for key, n in [("window", window), ("guard", guard)] if n is not None}:
        normalizer = _settings(normalizer or {}) | sizes
    if (pfa is None) == (threshold is None):
        raise InputError(f"give either {option('pfa')} or {option('threshold')}")
    _check_range(option("samples"), samples, 1, MAX_SAMPLES)
    _check_range(option("pfa"), pfa, MIN_PFA, MAX_PFA)
    _check_range(option("threshold"), threshold, page_theory.MIN_THRESHOLD, _MOST_THRESHOLD)
    _check_range(option("accuracy"), accuracy, 1e-8, 0.1)
    _check_range(option("design_snr_db"), design_snr_db, -20, 60)
    _check_range(option("duration"), duration, 1, MAX_SAMPLES)
    _check_range(option("snr_db"), snr_db, -60, 60)
    _check_range(option("false_ending"), false_ending, MIN_PFA, MAX_PFA)
    check_samples([samples, duration or 1], f"each of {option('samples', 'duration')}")
    samples, numbered = int(samples), not isinstance(bias, str | None)
    if numbered and design_snr_db is not None:
        raise InputError(f"give either a number for {option('bias')}, or {option('design_snr_db')}")
    if log_likelihood and (bias is not None or normalizer is not None):
        raise InputError(
            f"{option('log_likelihood')} takes neither {option('bias')} nor a normalizer"
        )
    if duration is None and (snr_db, false_ending) != (None, None):
        raise InputError(f"{option('snr_db', 'false_ending')} need the echo's {option('duration')}")
    if duration is not None and snr_db is None and numbered:
        raise InputError(
            f"with a number for {option('bias')}, {option('duration')} needs {option('snr_db')} too"
        )

    design_snr_db = DESIGN_SNR_DB if design_snr_db is None else design_snr_db
    family = LogLikelihood if log_likelihood else Linear
    rule: Any = "optimal" if bias is None else bias
    tuning = design_snr_db if log_likelihood else page_bias(design_snr_db, rule)
    noise, snr_db = family(tuning), design_snr_db if snr_db is None else snr_db
    echo: list[float] = []
    with progress_bar("Designing"):
        if normalizer is None:
            found = _ideal(pfa, threshold, samples, noise, accuracy)
        else:
            from pingfield.active.normalizers import Normalizer

            real = Normalizer.parse(_settings(normalizer), "normalizer")
            found = _calibrated(pfa, threshold, samples, tuning, real)
        if duration and normalizer is not None:
            echo = _simulated_echo(found[0], tuning, real, int(duration), snr_db, false_ending)
        elif duration:
            signal, chance = family(tuning, snr_db), page_theory.detection_probability
            echo = [float(chance(found[0], duration, noise, signal, accuracy=accuracy))]
            if false_ending:
                echo.append(page_theory.end_threshold(false_ending, duration, signal))
    names = ("bias", "threshold", "pfa", "mean_run_length", "pd", "end_threshold")
    result = dict(zip(names, map(float, (-noise.support()[0], *found, *echo)), strict=False))
    return result if as_dict else _as_dataset(result, samples)


def _settings(normalizer: Any) -> dict[str, Any]:
    return {"kind": normalizer} if isinstance(normalizer, str) else dict(normalizer)


def _check_range(name: str, value: float | None, low: float, high: float) -> None:
    if value is None:
        return
    if np.ndim(value) or isinstance(value, str):
        raise InputError(f"{name} must be one number (got {value!r:.40})")
    if not low <= value <= high:
        raise InputError(f"{name} must lie between {low:g} and {high:g} (got {float(value):g})")


def _ideal(
    pfa: Any, threshold: Any, samples: int, noise: Linear | LogLikelihood, accuracy: float
) -> tuple[float, float, float]:
    """Threshold, Pfa and mean run length, from whichever of the first two is not None."""
    if threshold is None:
        threshold = page_theory.threshold(pfa, samples, noise, accuracy)
    else:
        pfa = page_theory.false_alarm_probability(threshold, samples, noise, accuracy)
    return threshold, pfa, page_theory.mean_run_length(threshold, noise, accuracy)


def _calibrated(
    pfa: Any, threshold: Any, samples: int, bias: float, normalizer: "Normalizer"
) -> tuple[float, float, float]:
    """The same behind a normalizer. The run length is one over the ping's mean alarm rate."""
    from pingfield.active.calibration import calibrated_threshold, delivered_alarms

    if threshold is None:
        threshold, alarms = calibrated_threshold(pfa, samples, bias, normalizer), -log1p(-pfa)
    else:
        alarms = delivered_alarms(threshold, samples, bias, normalizer)
        pfa = -expm1(-alarms)
    return threshold, pfa, samples / alarms if alarms else inf


def _simulated_echo(
    threshold: float,
    bias: float,
    normalizer: "Normalizer",
    duration: int,
    snr_db: float,
    false_ending: float | None,
) -> list[float]:
    """Pd and, if asked for, h₁ behind a normalizer, whose background a long echo raises."""
    from pingfield.active.contract import page

    margin = max(2 * normalizer.reach, 200)
    cells, echo = duration + 2 * margin, slice(margin, margin + duration)
    if cells > _MOST_CELLS_IN_A_PING or (false_ending or 1) * _ECHOES < 10:
        raise InputError(
            f"behind a normalizer the echo is simulated, for a {option('false_ending')} of "
            f"{10 / _ECHOES:g} or more, and up to {_MOST_CELLS_IN_A_PING} cells in "
            f"{option('duration')} plus four times {option('window', 'guard')}"
        )
    found, falls, rng = [], [], stream(0, "design")
    for _ in range(_ECHOES // _ECHOES_AT_ONCE):
        power = rng.exponential(2, (_ECHOES_AT_ONCE, cells))
        power[:, echo] = rng.noncentral_chisquare(2, noncentrality(snr_db), power[:, echo].shape)
        x = normalizer.normalize(power)
        rises = page(x, bias=bias)[:, margin:]
        # As in (39), an alarm counts until the statistic is back at zero after the echo.
        over = np.cumsum((rises == 0) & (np.arange(cells - margin) >= duration - 1), axis=1) > 0
        found.append(((rises >= threshold) & ~over).any(axis=1))
        falls.append(page(-x[:, echo], bias=-bias).max(axis=1))
    ends = [np.quantile(falls, 1 - false_ending)] if false_ending else []
    return [float(np.mean(found)), *(max(h, page_theory.MIN_THRESHOLD) for h in ends)]


def _as_dataset(result: dict[str, float], samples: int) -> Any:
    import xarray as xr

    from pingfield.runtime.units import with_units

    data = xr.Dataset(result, attrs={"samples": samples})
    data["mean_run_length"].attrs["units"] = "samples"
    return with_units(data)
