"""Design a Page test: the threshold for a Pfa, or the Pfa of a threshold.

Only NumPy is imported up front, so that the command answers at once.
"""

from collections.abc import Mapping
from contextlib import suppress
from math import expm1, inf, log1p
from typing import TYPE_CHECKING, Any

from pingfield.active import page_theory
from pingfield.active.bias import BiasRule, page_bias
from pingfield.active.ping_pfa import check_samples
from pingfield.active.updates import Linear, LogLikelihood
from pingfield.errors import InputError

if TYPE_CHECKING:
    from pingfield.active.normalizers import Normalizer

DESIGN_SNR_DB = 10.0
_MOST_THRESHOLD = 1e6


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
            SNR). The result then has Pd, for a known background.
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
        raise InputError("give either a pfa or a threshold")
    check_samples(samples)
    samples = int(samples)
    _check_range("threshold", threshold, page_theory.MIN_THRESHOLD, _MOST_THRESHOLD)
    _check_range("accuracy", accuracy, 1e-8, 0.1)
    _check_range("the design SNR in dB", design_snr_db, -20, 60)
    _check_range("the SNR in dB", snr_db, -60, 60)
    if bias is not None and not isinstance(bias, str) and design_snr_db is not None:
        raise InputError("give either a bias or a design SNR")
    if log_likelihood and (bias is not None or normalizer is not None):
        raise InputError("the log-likelihood test takes neither a bias nor a normalizer")
    if duration is None and (snr_db, false_ending) != (None, None):
        raise InputError("an SNR or a chance of a false ending needs the echo's duration")
    if duration is not None and snr_db is None and isinstance(bias, int | float):
        raise InputError("with a number for the bias, the echo's duration needs its SNR too")

    design_snr_db = DESIGN_SNR_DB if design_snr_db is None else design_snr_db
    family = LogLikelihood if log_likelihood else Linear
    rule: Any = "optimal" if bias is None else bias
    tuning = design_snr_db if log_likelihood else page_bias(design_snr_db, rule)
    noise = family(tuning)
    if normalizer is None:
        found = _ideal(pfa, threshold, samples, noise, accuracy)
    else:
        found = _calibrated(pfa, threshold, samples, tuning, normalizer)
    names = ("bias", "threshold", "pfa", "mean_run_length")
    result = dict(zip(names, map(float, (-noise.support()[0], *found)), strict=True))

    if duration is not None:
        signal = family(tuning, design_snr_db if snr_db is None else snr_db)
        pd = page_theory.detection_probability(found[0], duration, noise, signal, accuracy=accuracy)
        result["pd"] = float(pd)
        if false_ending is not None:
            result["end_threshold"] = page_theory.end_threshold(false_ending, duration, signal)
    return result if as_dict else _as_dataset(result, samples)


def _settings(normalizer: Any) -> dict[str, Any]:
    return {"kind": normalizer} if isinstance(normalizer, str) else dict(normalizer)


def _check_range(name: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise InputError(f"{name} must lie between {low:g} and {high:g} (got {value:g})")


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
    pfa: Any, threshold: Any, samples: int, bias: float, settings: Any
) -> tuple[float, float, float]:
    """The same behind a normalizer. The run length is one over the ping's mean alarm rate."""
    from pingfield.active.calibration import calibrated_threshold, delivered_alarms
    from pingfield.active.normalizers import Normalizer

    normalizer = Normalizer.parse(_settings(settings), "normalizer")
    if threshold is None:
        threshold, alarms = calibrated_threshold(pfa, samples, bias, normalizer), -log1p(-pfa)
    else:
        alarms = delivered_alarms(threshold, samples, bias, normalizer)
        pfa = -expm1(-alarms)
    return threshold, pfa, samples / alarms if alarms else inf


def _as_dataset(result: dict[str, float], samples: int) -> Any:
    import xarray as xr

    from pingfield.units import with_units

    data = xr.Dataset(result, attrs={"samples": samples})
    data["mean_run_length"].attrs["units"] = "samples"
    return with_units(data)
