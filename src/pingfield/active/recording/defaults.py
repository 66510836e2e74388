"""The defaults of `detect`. They stand apart, so that its `--help` need import nothing else."""

from typing import Final

PFA: Final = 1e-3
DETECTOR: Final = "page"
CLUTTER: Final = "fitted"
NORMALIZER: Final = "fitted"
WINDOW: Final = 100
GUARD: Final = 10
DESIGN_SNR_DB: Final = 10.0
BIAS: Final = "optimal"
