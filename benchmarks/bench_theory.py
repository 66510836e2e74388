"""Thresholds of the Page test, against a dense chain with matrix powers and a root finder."""

from functools import partial

import numpy as np
from commands import python
from scipy.optimize import brentq
from timing import Ratio, cpu_seconds

from pingfield.active import page_theory
from pingfield.active.bias import page_bias
from pingfield.active.calibration import calibrated_threshold
from pingfield.active.normalizers import Normalizer

PFA, SAMPLES, BIAS = 1e-3, 10_000, page_bias(10)
EXACT_THRESHOLD = 29.37017339  # From a solution of the integral equation.


def dense_threshold(levels=400):
    """The paper's method (25), with a bracket that is already close and a loose tolerance."""

    def log_excess(threshold):
        step = threshold / (levels - 0.5)
        upper_edges = step * (np.arange(levels) - np.arange(levels)[:, None] + 0.5)
        below = -np.expm1(-np.maximum(upper_edges + BIAS, 0) / 2)
        matrix = np.diff(below, prepend=0)
        return np.log((1 - np.linalg.matrix_power(matrix, SAMPLES)[0].sum()) / PFA)

    return brentq(log_excess, 20, 40, xtol=1e-4)


def tuned_threshold(samples):
    """Every sample has its own bias."""
    return page_theory.threshold(PFA, samples, page_bias(np.linspace(30, 10, samples)))


def measure():
    ours = partial(page_theory.threshold, PFA, SAMPLES, BIAS)
    assert abs(ours() - EXACT_THRESHOLD) <= abs(dense_threshold() - EXACT_THRESHOLD)
    dense_s, ours_s = cpu_seconds(dense_threshold, 3), cpu_seconds(ours)
    tuned_s = cpu_seconds(partial(tuned_threshold, SAMPLES))
    yield Ratio("Page threshold: dense 400-level chain", dense_s, ours_s, 20)
    yield Ratio("Exact SST threshold, 1e4 biases: the same chain, one bias", dense_s, tuned_s, 1)

    longer_s = cpu_seconds(partial(tuned_threshold, 10 * SAMPLES), 3)
    yield Ratio("Exact SST threshold, 1e5 biases: ten times 1e4", 10 * tuned_s, longer_s, 0.5)

    calibrate = partial(calibrated_threshold.__wrapped__, PFA, bias=BIAS, normalizer=Normalizer())
    short_s, long_s = (cpu_seconds(partial(calibrate, n), 3) for n in (SAMPLES, 10**9))
    yield Ratio("Calibrated threshold, 1e9 samples: 1e4 samples", short_s, long_s)

    imports_s = cpu_seconds(partial(python, "-c", "import numpy, typer"), 3)
    for samples in ("1e4", "1e9"):
        design = partial(python, "-m", "pingfield", "design", "--pfa", "1e-3", "--samples", samples)
        name = f"pingfield design, {samples} samples: importing NumPy and typer"
        yield Ratio(name, imports_s, cpu_seconds(design, 3))
