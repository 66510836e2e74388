"""Whether the best fit is a source: against noise, and against the same data scrambled."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pingfield.inference.checks.withholding import Reading
from pingfield.inference.model.mismatch import Mismatch
from pingfield.inference.model.noise import MISFIT_SHARE, MODEL_ERROR
from pingfield.inference.search.hopping import BasinHopping
from pingfield.inference.search.one_source import SIGNIFICANT, Search

# These are the log odds that data have been read the right way.
PRIOR_NEPERS = 3
# Beyond those, a fit that beats another is this many times as high, or leaves this share as much.
HIGHER, CLOSER = 1.15, 0.5
# A track has gains and drifts that its controls lack, so it may leave only this share as much.
FAR_CLOSER = 1 / 3
MISFIT = (
    "the misfit is more than noise, and the intervals allow for it unless the environment is taken "
    "as exact; the ocean or the array differs from the model, or other sound comes from afar"
)


def best_reading(search: BasinHopping, doubtful: bool, missed: Mismatch | None = None) -> Reading:
    """Search the data conjugated, and with the phones reversed. One of them may really fit. If not,
    they show how well a wrong model matches by chance, which a `doubtful` fit must beat.

    A track comes with what it has `missed`. It has no p-value to vouch for it, so it must always be
    higher than they are, and with a misfit it must miss far less than they do.

    Reversing a horizontal array only mirrors the bearing, so that is not tried.
    """
    if search.beyond_chance and not (doubtful or (missed and missed.misfit)):
        return "given"
    phones = search.model.unknowns.phones
    readings: list[Reading] = ["conjugated", "reversed"]
    upright = np.ptp(phones.depth_m) > phones.radius_m
    controls = {how: search.misread(how) for how in readings[: 1 + upright]}
    for control in controls.values():
        control.restart(effort=0.5)
    how, best = max(controls.items(), key=lambda pair: pair[1].height)
    if best.height > search.height + PRIOR_NEPERS and best.find().significant:
        others = (other for other in (search, *controls.values()) if other is not best)
        return how if all(_beats(best, other) for other in others) else "none"
    matched = doubtful and not _beats(search, best)
    if missed is None:
        return "none" if matched and search.significant else "given"
    matched |= search.height < best.height + PRIOR_NEPERS
    matched |= missed.misfit and missed.share > FAR_CLOSER * best.mismatch
    return "none" if matched else "given"


def _beats(first: BasinHopping, second: BasinHopping) -> bool:
    factor = 1 if first.mismatch < CLOSER * second.mismatch else HIGHER
    return first.height > max(factor * second.height, second.height) + PRIOR_NEPERS


@dataclass(frozen=True)
class Verdict:
    """The `p_value` against noise, the `reading` of the data that the model fits, and whether the
    best fit leaves a `misfit`."""

    p_value: float
    reading: Reading
    misfit: bool

    @classmethod
    def of(cls, search: Search) -> Self:
        """Of a finished search. Noise that sounds like a source is one that was not matched.

        Noise in the modes is much the same when scrambled, so the controls are its surrogates. If
        they match as well, no small p-value stands.
        """
        reading, share = best_reading(search, search.noise.misfit), search.noise.shares[MODEL_ERROR]
        if reading == "given" and not search.significant and share.mean() > MISFIT_SHARE:
            reading = "none"
        return cls(search.p_value if reading == "given" else 1.0, reading, search.noise.misfit)

    @property
    def believed(self) -> bool:
        return self.reading == "given" and self.p_value <= SIGNIFICANT

    @property
    def notes(self) -> list[str]:
        """What stands against a fit that is not withheld."""
        if self.p_value > SIGNIFICANT:
            chance = f"{self.p_value:.2g}"
            return [f"noise alone could match as well (p = {chance}); there may be no source"]
        return [MISFIT] if self.misfit else []
