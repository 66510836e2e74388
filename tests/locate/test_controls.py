"""How the searches of misread data are judged, on searches whose outcome is given."""

from types import SimpleNamespace

import numpy as np
import pytest

from pingfield.inference.checks.controls import best_reading
from pingfield.inference.model.mismatch import Mismatch
from pingfield.inference.unknowns import Phones


def search(height, mismatch=0.3, *, doubtful=False, beyond_chance=False):
    found = SimpleNamespace(height=height, mismatch=mismatch, doubtful=doubtful)
    found.significant, found.beyond_chance = height > 8, beyond_chance
    found.restart = found.find = lambda **_: found
    return found


def beside(given, conjugated, reversed_):
    given.misread = {"conjugated": conjugated, "reversed": reversed_}.get
    given.model = SimpleNamespace(unknowns=SimpleNamespace(phones=Phones.at(np.arange(5, 50))))
    return given


@pytest.mark.parametrize(
    ("given", "conjugated", "reversed_", "reading"),
    [
        (search(30), search(50), search(25), "conjugated"),
        (search(30), search(25), search(50), "reversed"),
        (search(30), search(50), search(48), "none"),  # Two wrong readings cannot both be right.
        (search(30), search(35), search(25), "none"),  # Higher, but too little to give advice.
        (search(12), search(14), search(9), "given"),  # Most data are read the right way.
        (search(1), search(7), search(0), "given"),  # All three are noise.
        (search(4, doubtful=True), search(3), search(3), "given"),  # Noise is said to be noise.
        (search(40, doubtful=True), search(35), search(25), "none"),
        (search(60, doubtful=True), search(35), search(25), "given"),
        (search(190, 0.01, doubtful=True), search(170, 0.1), search(25), "given"),
        (search(40, beyond_chance=True), None, None, "given"),
        (search(40, doubtful=True, beyond_chance=True), search(80), search(25), "conjugated"),
    ],
)
def test_the_reading_that_the_data_support(given, conjugated, reversed_, reading):
    assert best_reading(beside(given, conjugated, reversed_), given.doubtful) == reading


@pytest.mark.parametrize(
    ("height", "missed", "reading"),
    [
        (60, Mismatch(0.12, 0.01), "none"),
        (60, Mismatch(0.12, 0.1), "given"),  # No misfit is seen.
        (39, Mismatch(0.08, 0.01), "given"),
        (37, Mismatch(0, 0.01), "none"),
    ],
)
def test_a_track_must_be_higher_and_with_a_misfit_far_closer(height, missed, reading):
    given = beside(search(height), search(35), search(25))
    assert best_reading(given, False, missed) == reading
