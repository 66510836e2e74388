"""The numbers that Michalopoulou, Pole & Abdi (2019) give in their text.

Their Table I and their figures were not available, so nothing here is read off a curve.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Probabilities:
    """One comparison of the paper's processors, each on 2000 trials of each hypothesis.

    `quantity` is `pcl`, the probability of correct localization, which is also the level that an
    LROC reaches, or `pd`, the probability of detection at `pfa`.
    """

    claim: str
    quantity: Literal["pcl", "pd"]
    tones: int
    snr_db: float
    values: dict[str, float]
    pfa: float | None = None

    def __str__(self) -> str:
        name = "PCL" if self.quantity == "pcl" else f"Pd at Pfa {self.pfa:g}"
        return f"{name}, {self.tones} tones, {self.snr_db:g} dB"


PROBABILITIES = (
    Probabilities("M1", "pcl", 2, 10, {"bartlett": 0.32, "incoherent": 0.40, "coherent": 0.48}),
    Probabilities("M6", "pd", 2, 14, {"incoherent": 0.93, "coherent": 0.96}, pfa=0.003),
    Probabilities("M7", "pd", 2, 13, {"incoherent": 0.84, "coherent": 0.93}, pfa=0.003),
    Probabilities("M8", "pcl", 2, 14, {"incoherent": 0.73, "coherent": 0.92}),
    Probabilities("M9", "pd", 4, 9, {"incoherent": 0.81, "coherent": 0.98}, pfa=0.02),
    Probabilities("M10", "pcl", 4, 9, {"incoherent": 0.43, "coherent": 0.54}),
)

# Our processor for each of the paper's. As described, its two Bayesian ones have one posterior,
# which adds the tones. Its incoherent values are set beside Bartlett, which multiplies them.
OUR_PROCESSOR = {"bartlett": "bartlett", "incoherent": "bartlett", "coherent": "gibbs"}

# Behind each probability, for each hypothesis; and half the last digit that the text prints.
TRIALS, ROUNDING = 2000, 0.005

# The mode of the phase posterior at 175 Hz in one realization, by true phase, to one decimal.
PHASE_MODE_RAD = {0.75: 0.7, 0.0: 0.0}

# The Hudson Canyon recordings: positions found out of all, and (range, depth) from one snapshot.
POSITIONS_FOUND = (18, 20)
SNAPSHOT_ESTIMATE_M = {"coherent": (3420, 36), "incoherent": (2750, 55)}


def probabilities(quantity: str, tones: int, snr_db: float | None = None) -> list[Probabilities]:
    """The published comparisons of `quantity` for this many tones, at one SNR or at all."""
    return [
        each
        for each in PROBABILITIES
        if (each.quantity, each.tones) == (quantity, tones) and snr_db in (None, each.snr_db)
    ]
