"""The Page recursion, the normalizers, and what it costs that a detector is a user's own."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.stats import trim_mean
from timing import Ratio, cpu_seconds

from pingfield import studies
from pingfield.active.detectors import AhPage
from pingfield.active.normalizers import Normalizer

BIAS, THRESHOLD = 5.27537, 25.0
OWN_DETECTORS = """
from pingfield.active.detectors import Page

def own_matched_filter(x):
    return x

def own_page(x):
    return Page(threshold=1e300).statistic(x)
"""


@numba.njit
def bare_recursion(x, bias, threshold):
    """The fastest form found: it has no branch, and not even a restart after an alarm."""
    w, crossings = 0.0, 0
    for value in x:
        w += value - bias
        w = w if w > 0 else 0.0
        crossings += w >= threshold
    return crossings


def scipy_trimmed_mean(power):
    """200 cells, but in one window and with no guard bands or ends, which spares it a copy."""
    return trim_mean(sliding_window_view(power, 200), 0.25, axis=-1)


def compare(detector):
    experiment = studies.load("page_comparison")
    experiment.run(experiment.model(detectors=detector), seed=1)


def measure_own() -> Iterator[Ratio]:
    with TemporaryDirectory() as folder:
        (file := Path(folder, "mine.py")).write_text(OWN_DETECTORS)
        for name in ("matched_filter", "page"):
            built_in_s = cpu_seconds(partial(compare, name))
            own_s = cpu_seconds(partial(compare, f"{file}:own_{name}"))
            label = f"page_comparison: {name} built in / from a user's file"
            yield Ratio(label, built_in_s, own_s, 1 / 1.1)


def measure() -> Iterator[Ratio]:
    rng = np.random.default_rng(0)
    x = rng.exponential(2, 4_000_000)
    x.reshape(-1, 4000)[:, 2000:2020] *= 11  # A 10 dB echo in every 4000 samples.
    detector = AhPage(threshold=THRESHOLD, end_threshold=20, bias=BIAS)
    bare_s = cpu_seconds(partial(bare_recursion, x, BIAS, THRESHOLD))
    for name, data in (("one series", x), ("1000 pings", x.reshape(1000, -1))):
        ours_s = cpu_seconds(partial(detector.detect, data))
        yield Ratio(f"AH-Page with segmentation / bare numba loop, {name}", bare_s, ours_s, 0.5)

    normalizer = Normalizer(window=100, trim_low=0.25, trim_high=0.25)
    power = x[:100_000]
    yield Ratio(
        "trimmed mean of 2 x 100 cells / scipy.stats.trim_mean",
        cpu_seconds(partial(scipy_trimmed_mean, power), repeats=3),
        cpu_seconds(partial(normalizer.background, power), repeats=15),
        40,
    )

    for name, work in (("AH-Page", detector.detect), ("trimmed mean", normalizer.background)):
        small_s, large_s = (cpu_seconds(partial(work, x[:n])) for n in (400_000, 4_000_000))
        yield Ratio(f"{name}: ten short inputs / one ten times as long", 10 * small_s, large_s)
    wide = Normalizer(window=1000, trim_low=0.25, trim_high=0.25)
    narrow_s, wide_s = (cpu_seconds(partial(n.background, x[:400_000])) for n in (normalizer, wide))
    yield Ratio("trimmed mean: 2 x 100 cells / 2 x 1000 cells", narrow_s, wide_s)
    yield from measure_own()
