"""A track's mismatch, and the tows of snapshots on which a wrong track fits nearly as well."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pingfield
from pingfield.inference.model.joint import Fit, Joint
from pingfield.inference.model.mismatch import track_mismatch
from pingfield.inference.model.windows import from_snapshots
from pingfield.inference.propagation.forward import ForwardModel, unit
from pingfield.inference.tracking.plan import TrackPlan
from pingfield.inference.unknowns import Phones
from pingfield.mfp.simulation import complex_normal
from pingfield.ocean import Bathymetry, LocalModes

TIME_S = np.arange(0.6, 120, 1.25)


@pytest.fixture(scope="module")
def measured(site):
    """The mismatch of a still source's replica, if it misses these shares (tone) of the field."""
    plan = TrackPlan(ranges_m=(800, 3000, 20), depths_m=(1, 72, 1), exact_environment=True)
    model = ForwardModel(plan.unknowns(site.ocean, Phones.at(site.phones_m)), site.tones_hz)
    replicas = unit(model.fields(np.array([[2000.0, 35]])))

    def measure(shares, snr_db, seed, every=1):
        rng, shares = np.random.default_rng(seed), np.reshape(shares, (-1, 1, 1))
        other = complex_normal(rng, replicas.shape)
        other = unit(other - replicas * np.vecdot(replicas, other)[..., None])
        fields = np.sqrt(1 - shares) * replicas + np.sqrt(shares) * other
        phases = np.exp(2j * np.pi * rng.random((3, len(TIME_S), 1)))
        heard = fields * phases * 2**0.5 * 10 ** (snr_db / 20)
        heard += complex_normal(rng, heard.shape)
        windows = from_snapshots(
            heard[:, ::every], TIME_S[::every], 10, np.tile(np.eye(12), (3, 1, 1))
        )
        joint = Joint(model, windows, np.ones(len(windows)), 0, 10)
        return track_mismatch(joint, Fit(np.tile([2000.0, 0, 35], (len(windows), 1)), model.centre))

    return measure


@settings(max_examples=30)
@given(st.floats(0, 0.3), st.floats(12, 80), st.integers(0, 2**32))
def test_the_mismatch_is_the_share_that_the_replica_misses(measured, share, snr_db, seed):
    found = measured(share, snr_db, seed)
    assert abs(found.share - share) < 5 * found.deviation + 0.3 * share + 1e-3


@pytest.mark.parametrize("snr_db", [3, 12, 30])
def test_noise_alone_scatters_the_mismatch_by_its_deviation(measured, snr_db):
    ratios = [np.divide(*measured(0, snr_db, seed)) for seed in range(100)]
    assert abs(np.mean(ratios)) < 0.4
    assert np.std(ratios) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("every", [8, 20])
def test_sparse_snapshots_are_paired_across_windows(measured, every):
    assert measured(0.1, 40, 0, every).share == pytest.approx(0.1, rel=0.3)
    assert not measured(0, 40, 0, every).misfit


def test_a_tone_of_another_source_counts_in_full(measured):
    assert measured([0, 0, 0.8], 30, 0).share == pytest.approx(0.8 / 3, rel=0.25)


def tracked(site, seed, fault="", snr_db=12, tones_hz=(94, 148, 201), phones=12, time_s=TIME_S):
    """The result, and the counts of windows with a right position and with a wrong one."""
    rng, phones_m = np.random.default_rng(seed), np.linspace(10, 65, phones)
    start_m, rate_m_s, depth_m, water_m = rng.uniform([1200, -4, 10, 71.6], [4000, 4, 45, 74.4])
    ranges_m = start_m + rate_m_s * time_s
    if fault == "deeper":
        water_m = rng.uniform(85, 110)
    if fault == "upslope":
        rise = max(rng.uniform(-0.5, -0.25) * water_m / ranges_m.max(), -0.0174)
        end_m, depth_m = 1.3 * ranges_m.max(), 0.7 * depth_m
        water_m = Bathymetry(range_m=(0, end_m), depth_m=(water_m, water_m + rise * end_m))
    ocean = site.ocean.model_copy(update={"water_depth_m": water_m})
    offset_m, tilt_deg = np.random.default_rng(seed + 999).uniform(-1, 1, 2)
    heard = np.array(
        [LocalModes(ocean, f).pressure(phones_m + offset_m, ranges_m, depth_m) for f in tones_hz]
    )[:, :, 0]
    delays_s = (phones_m - 37) * np.radians(tilt_deg) / 1520
    heard *= np.exp(-2j * np.pi * np.outer(tones_hz, delays_s))[:, None]
    heard *= 10 ** (snr_db / 20) / np.sqrt((abs(heard) ** 2).sum(-1).mean(-1))[:, None, None]
    noise = complex_normal(rng, heard.shape)
    heard += noise / noise.std()
    if fault == "swapped":
        pair = rng.choice(phones, 2, replace=False)
        heard[..., pair] = heard[..., pair[::-1]]
    heard = {"conjugated": heard.conj(), "reversed": heard[..., ::-1]}.get(fault, heard)
    data = {"frequency_hz": tones_hz, "depth_m": phones_m, "time_s": time_s, "pressure": heard}
    result = pingfield.track(data, site.ocean, (500, 5000, 20), (1, 72, 1), seed=0)
    near = abs(result.range_m / (start_m + rate_m_s * result.time_s) - 1) < 0.04
    right = int((near & (abs(result.depth_m - depth_m) < 3)).sum())
    return result, right, int(result.range_m.count()) - right


def test_a_source_is_found_up_a_steep_slope(site):
    assert tracked(site, 10, "upslope")[1:] == (12, 0)


def test_the_intervals_follow_the_ridge_on_which_slope_makes_up_for_range(site):
    result = tracked(site, 11, "upslope")[0]
    assert (result.range_high_m - result.range_low_m).median() > 100  # One Gaussian gives 80 m.


@pytest.mark.parametrize(
    ("seed", "fault", "snr_db"),
    [(4, "", 15), (8, "swapped", 15), (24, "swapped", 15), (0, "conjugated", 45)],
)
def test_one_tone_on_few_phones_gives_no_wrong_track(site, seed, fault, snr_db):
    """Another place ties with the first, and the others have a misfit, which gains may hide."""
    assert tracked(site, seed, fault, snr_db, [148], 8)[2] == 0


def test_however_high_a_track_of_one_tone_on_few_phones_it_needs_its_controls(site):
    """There are more unknowns than phones, so the conjugated data show no misfit."""
    assert tracked(site, 1, "conjugated", 45, [148], 8, np.arange(0.6, 500, 1.25))[2] == 0


@pytest.mark.parametrize("seed", [2, 3])
def test_water_far_deeper_than_stated_gives_no_wrong_track(site, seed):
    result, _, wrong = tracked(site, seed, "deeper")
    assert wrong == 0
    assert result.explained_share < 0.98


def test_many_phones_do_not_spare_a_weak_track_its_controls(site):
    assert "reverse order" in tracked(site, 0, "reversed", 4, phones=24)[0].notes
