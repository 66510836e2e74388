import numpy as np
import pytest
from numpy.testing import assert_allclose

from pingfield.active.sonar_equation import MarshSchulkin, SonarEquation

# 150 ft of water under a 50 ft layer: H is 5 kiloyards.
SHELF = MarshSchulkin(frequency_hz=1000, water_depth_m=45.72, layer_depth_m=15.24)
THORP_DB_PER_KYD = 0.063


@pytest.mark.parametrize(
    ("r", "in_yards"),
    [
        (2, 20 * np.log10(2) + 60),
        (20, 15 * np.log10(20) + 1.8 * 3 + 5 * np.log10(5) + 60),
        (50, 10 * np.log10(50) + 1.8 * 9 + 10 * np.log10(5) + 64.5),
    ],
)
def test_each_zone_follows_the_formula_in_kiloyards(r, in_yards):
    expected_db = in_yards + THORP_DB_PER_KYD * r - 6 + 20 * np.log10(0.9144)
    assert SHELF.loss_db(914.4 * r) == pytest.approx(expected_db, abs=0.03)


def test_loss_is_finite_and_continuous_from_zero_range():
    assert np.isfinite(SHELF.loss_db(0))
    steps_db = np.diff(SHELF.loss_db(np.geomspace(1, 1e5, 20_000)))
    assert abs(steps_db).max() < 0.05


def test_snr_does_not_depend_on_a_calibrated_gain():
    loss_db, background = np.array([120.0, 140.0]), np.array([1e10, 1e9])
    for gain_db in (0, -170):
        sonar = SonarEquation(source_level_db=230, target_strength_db=10, calibration_db=-gain_db)
        assert_allclose(sonar.snr_db(loss_db, background * 10 ** (gain_db / 10)), [20, 10])
