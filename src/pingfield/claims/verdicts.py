"""A judged claim, and the rule that judges a published number."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite, sqrt
from typing import Literal, SupportsFloat, get_args

from pingfield.errors import InputError

Verdict = Literal["reproduced", "fitted", "explained", "differs", "unverifiable"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


@dataclass(frozen=True)
class Claim:
    """One row of `claims.csv`.

    `published` and `ours` are numbers where the paper gives one, and otherwise a few words. `test`
    is the condition under which it holds. `explanation` is the known cause of a difference, or what
    stands in; the report states it once for all the claims that share it. `interval` spans the
    published values that would agree with ours, and puts the claim in the report's plot.
    """

    id: str
    claim: str
    published: float | str
    ours: float | str
    verdict: Verdict
    test: str
    explanation: str = ""
    interval: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if self.verdict not in VERDICTS:
            raise InputError(f"claim {self.id}: the verdict must be one of {', '.join(VERDICTS)}")
        if self.interval and str in (type(self.published), type(self.ours)):
            raise InputError(f"claim {self.id}: with an interval, both values must be numbers")


def verdict(holds: object) -> Verdict:
    """The verdict on a predicate."""
    return "reproduced" if holds else "differs"


def judge_number(
    id: str,
    claim: str,
    published: SupportsFloat,
    ours: SupportsFloat,
    *,
    error: SupportsFloat = 0,
    tolerance: SupportsFloat = 0,
) -> Claim:
    """A published number is reproduced if ours lies within 1.96 `error` + `tolerance` of it.

    `error` is the standard error of their difference. `tolerance` is in the number's own unit,
    and allows for its rounding or for the accuracy of a computation.
    """
    published, ours, error, tolerance = map(float, (published, ours, error, tolerance))
    allowed = 1.96 * error + tolerance
    if not isfinite(published + ours + allowed) or min(error, tolerance) < 0:
        raise InputError(
            f"claim {id}: each number must be finite, error and tolerance not negative"
        )
    basis = ["the 95% interval of the difference"] * (error > 0)
    basis += [f"a tolerance of {tolerance:g}"] * (tolerance > 0)
    test = f"Holds if ours is within {allowed:.3g} of the published value: {', plus '.join(basis)}"
    return Claim(
        id,
        claim,
        published,
        ours,
        verdict(abs(ours - published) <= allowed),
        test if basis else "Holds if ours equals the published value",
        interval=(ours - allowed, ours + allowed),
    )


def tally(claims: Sequence[Claim]) -> list[str]:
    """Sentences that say how many claims are reproduced, and which are not."""
    checked = [claim for claim in claims if claim.verdict != "unverifiable"]
    if not checked:
        return ["None of its claims can be checked."] if claims else []
    agreed = sum(claim.verdict == "reproduced" for claim in claims)
    return [
        f"Of the claims that can be checked, we reproduce {agreed} of {len(checked)}.",
        *(f"Not reproduced: {c.claim} ({c.id})." for c in claims if c.verdict == "differs"),
    ]


def binomial_error(probability: float, trials: int) -> float:
    """The standard error of a proportion."""
    return sqrt(probability * (1 - probability) / trials)
