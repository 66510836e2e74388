"""The limits and choices that the options share with the science that they are passed to."""

from typing import Literal

MIN_PFA, MAX_PFA = 1e-20, 0.999
MAX_SAMPLES = 10**12
MIN_THRESHOLD = 1e-6
ACCURACY = 1e-4
MAX_TONES = 256
MAX_RANGE_M = 2e7

NARROWEST_WINDOW = 8
"""Behind fewer cells x is so heavy-tailed that alarms no longer come from single bursts."""

Kind = Literal["trimmed_mean", "cell_averaging", "order_statistic"]
"""The paper's sliding CFAR normalizers."""
