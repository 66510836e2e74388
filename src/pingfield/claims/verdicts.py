"""A judged claim, and the rule that judges a published probability."""

from dataclasses import dataclass
from math import hypot, sqrt
from typing import Literal

Verdict = Literal["reproduced", "differs", "unverifiable"]

PUBLISHED_TRIALS = 2000
ROUNDING = 0.005


@dataclass(frozen=True)
class Claim:
    """One row of `claims.csv`.

    `published` and `ours` are numbers where the paper gives one, and otherwise a few words. `test`
    is the criterion. `explanation` is the known cause of a difference, or what stands in.
    """

    id: str
    claim: str
    published: float | str
    ours: float | str
    verdict: Verdict
    test: str
    explanation: str = ""

    @property
    def paper(self) -> str:
        return "page" if self.id.startswith("P") else "mfp"

    @property
    def number(self) -> int:
        """1 for "M1-bartlett"."""
        return int(self.id[1:].partition("-")[0])


def verdict(holds: object) -> Verdict:
    """The verdict on a predicate."""
    return "reproduced" if holds else "differs"


def binomial_error(probability: float, trials: int = PUBLISHED_TRIALS) -> float:
    """The standard error of a proportion."""
    return sqrt(probability * (1 - probability) / trials)


def tolerance(published_error: float, our_error: float) -> float:
    """Half the 95% interval of a difference, from both standard errors, widened for rounding."""
    return 1.96 * hypot(published_error, our_error) + ROUNDING
