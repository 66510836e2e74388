"""A source is never lost by being louder, or by being heard for longer."""

from pathlib import Path

import numpy as np
import pytest

import pingfield
from pingfield.inference.model.likelihood import diagonally_loaded
from pingfield.inference.plan import SearchPlan
from pingfield.inference.unknowns import Phones
from pingfield.io.environments import read_environment
from pingfield.mfp.observation import Observation
from pingfield.mfp.simulation import complex_normal
from pingfield.ocean import pressure, solve_whole_field

SHELF = read_environment("hudson_canyon")
SEARCH = {"ranges_m": "1000:3000:20", "depths_m": "1:72:1"}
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


def scene(seed, tones_hz, phones, in_prior=True):
    """A source anywhere, in an ocean drawn from the default priors or else in the stated one.

    Returns its range and depth, and a function that records it at an SNR for each phone.
    """
    rng, phones_m = np.random.default_rng(seed), np.linspace(8, 68, phones)
    source_m = rng.uniform(1100, 2900), rng.uniform(8, 65)
    ocean, offset_m, tilt_m = SHELF, 0, 0
    if in_prior:
        unknowns = SearchPlan.parse(SEARCH).unknowns(SHELF, Phones.at(phones_m))
        point = unknowns.draw(1, rng)[0]
        ocean = unknowns.environment_at(point)
        offset_m, tilt_m = (unknowns.value(f"array_{x}_m", point) for x in ("offset", "tilt"))
    place = phones_m + offset_m, *source_m, np.degrees(tilt_m / 60)
    solved = [solve_whole_field(ocean, tone_hz, 0.9 * source_m[0]) for tone_hz in tones_hz]
    field = np.array([pressure(tone, *place)[0] for tone in solved])
    field /= np.sqrt(np.mean(abs(field) ** 2, 2, keepdims=True) / 2)

    def record(snr_db, snapshots):
        heard = field * np.exp(2j * np.pi * rng.random((len(field), snapshots, 1)))
        heard += 10 ** (-snr_db / 20) * complex_normal(rng, heard.shape)
        return {"frequency_hz": tones_hz, "depth_m": phones_m, "pressure": heard}

    return source_m, record


def assert_near(found_m, source_m):
    assert found_m[0] == pytest.approx(source_m[0], rel=0.04)
    assert found_m[1] == pytest.approx(source_m[1], abs=2.5)


@pytest.mark.parametrize(
    ("seed", "tones_hz", "phones", "in_prior"),
    [
        (31, [150], 5, False),  # So few phones leave no residual but the replicas' own error.
        (100, [150], 16, True),  # The first fit is drawn to the prior, and leaves a misfit.
        (127, [120, 190], 24, True),  # A slight misfit, so that scrambled data are compared.
    ],
)
def test_locate_keeps_a_source_that_is_louder_or_longer(seed, tones_hz, phones, in_prior):
    source_m, record = scene(seed, tones_hz, phones, in_prior)
    for snr_db, snapshots in (10, 30), (np.inf, 100), (40, 2000):
        result = pingfield.locate(record(snr_db, snapshots), SHELF, **SEARCH)
        assert result.fits
        assert_near((result.range_m[0], result.depth_m[0]), source_m)


def test_a_loud_source_in_two_modes_stays_significant_however_long():
    source_m, record = scene(3, [30, 42], 12, in_prior=False)
    result = pingfield.locate(record(25, 20_000), SHELF, **SEARCH)
    assert result.fits
    assert_near((result.range_m[0], result.depth_m[0]), source_m)


@pytest.mark.parametrize(("snr_db", "snapshots"), [(10, 10), (np.inf, 1), (100, 3000)])
def test_invert_keeps_a_source_that_is_louder_or_longer(snr_db, snapshots):
    source_m, record = scene(0, [120, 190], 12, in_prior=False)
    priors = {"range_m": [1000, 3000], "depth_m": [1, 70], "water_depth_m": [71.5, 74.5]}
    result = pingfield.invert(record(snr_db, snapshots), SHELF, priors)
    assert_near(result.estimate.data, source_m)
    assert np.isfinite(result.low).all()
    assert result.notes == ""


def test_the_source_level_follows_a_source_however_loud():
    _, record = scene(1, [120, 190], 12, in_prior=False)
    quiet, loud = (pingfield.locate(record(x, 3000), SHELF, **SEARCH) for x in (0, np.inf))
    np.testing.assert_allclose(loud.source_level_db, quiet.source_level_db, atol=0.15)


@pytest.mark.parametrize("snapshots", [1, 50, 10**7])
def test_loading_caps_the_snr_and_leaves_weak_data_alone(snapshots):
    replica = complex_normal(np.random.default_rng(0), (6,))
    signal, white = np.outer(replica, replica.conj()) / np.vdot(replica, replica), np.eye(6)[None]
    weak = Observation.from_covariance(5 * signal + white, snapshots)
    assert diagonally_loaded(weak, white) is weak
    loud = diagonally_loaded(Observation.from_covariance(1e9 * signal + white, snapshots), white)
    powers = np.linalg.svdvals(loud.vectors[0]) ** 2
    assert powers[0] / powers[1:] - 1 == pytest.approx(max(1e5 / snapshots, 10))


def test_an_error_that_many_snapshots_share_does_not_average_out():
    """The phones' gains are 3% off, which is far below the noise of one snapshot."""
    source_m, record = scene(0, [120, 190], 12, in_prior=False)
    data = record(12, 3000)
    data["pressure"] = data["pressure"] * np.random.default_rng(0).normal(1, 0.03, 12)
    result = pingfield.locate(data, SHELF, **SEARCH)
    assert (result.degrees_of_freedom < 0.4 * 3000 * 11).all()
    assert result.range_low_m[0] < source_m[0] < result.range_high_m[0]
