"""The false-alarm measure of the paper: the chance of one or more alarms in a ping (17)."""

import numpy as np
from numpy.typing import ArrayLike

from pingfield.errors import InputError
from pingfield.options.limits import MAX_PFA, MAX_SAMPLES, MIN_PFA


def check_pfa(pfa: ArrayLike, name: str = "pfa") -> None:
    """Refuse a probability for which no threshold is sought."""
    if not np.all((np.asarray(pfa) >= MIN_PFA) & (np.asarray(pfa) <= MAX_PFA)):
        raise InputError(f"{name} must lie between {MIN_PFA:g} and {MAX_PFA:g} (got {pfa!s})")


def check_samples(samples: ArrayLike, name: str = "samples", most: int = MAX_SAMPLES) -> None:
    """Refuse a length that is not a whole number of samples."""
    count = np.asarray(samples, dtype=float)
    if not np.all((count >= 1) & (count <= most) & (count == np.floor(count))):
        raise InputError(f"{name} must be a whole number from 1 to {most:.0e} (got {samples!s})")


def at_least_once(chance: ArrayLike, tries: ArrayLike) -> np.ndarray:
    """1 − (1 − chance)^tries (21), without cancellation."""
    with np.errstate(divide="ignore"):
        return -np.expm1(np.multiply(tries, np.log1p(np.negative(chance))))
