"""A source is never lost by being louder, or by being heard for longer."""

from pathlib import Path

import pytest

import pingfield

STRONG = Path(__file__).parent / "cases/strong.npz"


def test_sixty_snapshots_at_20_db_a_phone_are_located():
    result = pingfield.locate(STRONG, "hudson_canyon", "500:6000:50", "1:72:1")
    assert result.range_m[0] == pytest.approx(2300, abs=15)
    assert result.depth_m[0] == pytest.approx(36, abs=0.3)
    assert result.p_value < 1e-100
    assert result.notes == ""


def test_sixty_snapshots_at_20_db_a_phone_are_inverted():
    priors = {"range_m": [2000, 2600], "depth_m": [20, 50], "water_depth_m": [71, 75]}
    result = pingfield.invert(STRONG, "hudson_canyon", priors)
    assert result.estimate.data == pytest.approx([2300, 36, 73], rel=0.005)
    assert result.p_value < 1e-100
    assert result.notes == ""
