"""Design a Page test: the threshold for a Pfa, or the Pfa of a threshold.

SciPy, numba and xarray are imported only where needed, so that the command answers at once.
"""

from math import expm1, inf, log1p
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pingfield.active import page_theory
from pingfield.active.bias import BiasRule, noncentrality, page_bias
from pingfield.active.updates import Linear, LogLikelihood
from pingfield.errors import InputError, option
from pingfield.options.design import DesignOptions
from pingfield.options.function import takes
from pingfield.runtime.progress import progress_bar
from pingfield.streams import stream

if TYPE_CHECKING:
    from pingfield.active.normalizers import Normalizer

_ECHOES, _ECHOES_AT_ONCE, _MOST_CELLS_IN_A_PING = 10_000, 200, 20_000


@takes(DesignOptions)
def design(options: DesignOptions) -> Any:
    """The threshold of a Page test for a `pfa`, or the Pfa of a `threshold`.

        pingfield.design(pfa=1e-3, samples=10_000).threshold  # 29.37

    Returns:
        A dataset of scalars: `bias`, `threshold`, `pfa`, `mean_run_length` in samples and, if asked
        for, `pd` and `end_threshold`.
    """
    pfa, threshold, samples = options.pfa, options.threshold, options.samples
    duration, false_ending, accuracy = options.duration, options.false_ending, options.accuracy
    snr_db = options.design_snr_db if options.snr_db is None else options.snr_db
    family, rule = LogLikelihood if options.log_likelihood else Linear, cast(BiasRule, options.bias)
    tuning = options.design_snr_db
    if not options.log_likelihood:
        tuning = page_bias(tuning, rule)
    noise, echo = family(tuning), []
    with progress_bar("design"):
        if options.normalizer_settings is None:
            found = _for_known_background(pfa, threshold, samples, noise, accuracy)
            if duration:
                signal, chance = family(tuning, snr_db), page_theory.detection_probability
                echo.append(float(chance(found[0], duration, noise, signal, accuracy=accuracy)))
                if false_ending:
                    echo.append(page_theory.end_threshold(false_ending, duration, signal))
        else:
            from pingfield.active.normalizers import Normalizer

            normalizer = Normalizer.parse(options.normalizer_settings, "normalizer")
            found = _behind_normalizer(pfa, threshold, samples, tuning, normalizer)
            if duration:
                echo = _simulated_echo(found[0], tuning, normalizer, duration, snr_db, false_ending)
    names = ("bias", "threshold", "pfa", "mean_run_length", "pd", "end_threshold")
    result = dict(zip(names, map(float, (-noise.support()[0], *found, *echo)), strict=False))
    return result if options.as_dict else _as_dataset(result, samples)


def _for_known_background(
    pfa: Any, threshold: Any, samples: int, noise: Linear | LogLikelihood, accuracy: float
) -> tuple[float, float, float]:
    """Threshold, Pfa and mean run length, from whichever of the first two is not None."""
    if threshold is None:
        threshold = page_theory.threshold(pfa, samples, noise, accuracy)
    else:
        pfa = page_theory.false_alarm_probability(threshold, samples, noise, accuracy)
    return threshold, pfa, page_theory.mean_run_length(threshold, noise, accuracy)


def _behind_normalizer(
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
