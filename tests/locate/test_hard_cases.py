"""Cases of the kind of `mfp_coverage`, picked from many as those on which `locate` easily errs."""

import numpy as np
import pytest

import pingfield
from pingfield.mfp.simulation import complex_normal
from pingfield.ocean import Environment, LocalModes
from pingfield.streams import stream
from pingfield.studies.validation import _coverage_cases as cases

SET_UP = cases.Parameters(seabed_error_m_s=90)


def located(case, index, fault=""):
    """The result, and the true range and depth."""
    usual, rng = cases._usual_errors(SET_UP), stream(77, "c", index)
    point, snr_db = usual.draw(1, rng)[0], 20 + 10 * rng.random()
    if fault in (faults := {"range_m": (7000, 14_000), "water_depth_m": (85, 110)}):
        point[usual.names.index(fault)] = rng.uniform(*faults[fault])
    truth_m = np.array([point[:2], [np.nan] * 2])
    heard = cases._source(SET_UP, usual, point, truth_m, case, snr_db, 77, index)
    data = {"frequency_hz": SET_UP.frequencies_hz, "depth_m": SET_UP.array.depth_m}
    data["pressure"] = heard.conj() if fault == "conjugated" else heard
    search = SET_UP.environment, SET_UP.ranges_m, SET_UP.depths_m
    return pingfield.locate(data, *search, phone_axis=3, seed=0), truth_m[0]


@pytest.mark.parametrize(
    ("case", "index"), [("seabed", 5), ("seabed", 8), ("seabed", 14), ("slope", 4), ("slope", 8)]
)
def test_the_search_does_not_stop_at_a_wrong_peak(case, index):
    result, (range_m, depth_m) = located(case, index)
    right = abs(result.range_m[0] / range_m - 1) < 0.04 and abs(result.depth_m[0] - depth_m) < 3
    assert right or result.withheld


@pytest.mark.parametrize(
    ("index", "fault", "note"),
    [
        (1, "conjugated", "only when conjugated"),
        (1, "range_m", "may be beyond"),
        (0, "water_depth_m", "no position fits"),
        (11, "water_depth_m", "no position fits"),
    ],
)
def test_the_reason_to_withhold_is_the_true_one(index, fault, note):
    assert note in located("none", index, fault)[0].notes


def test_in_water_of_one_speed_the_true_slope_is_told_from_its_mirages():
    bottom = {"sound_speed_m_s": 1620, "density_g_cm3": 1.8, "attenuation_db_per_wavelength": 0.2}
    flat = {"water_depth_m": 45, "water": {"sound_speed_m_s": 1500}, "bottom": bottom}
    tones_hz, phones_m, rng = [150, 260, 340], np.linspace(5, 40, 10), np.random.default_rng(1)
    range_m, depth_m, rise = rng.uniform([1500, 5, -0.25], [4000, 30, 0.4])
    seabed = {"range_m": [0, 2 * range_m], "depth_m": [45, 45 + 90 * rise]}
    local = [LocalModes(Environment.parse(flat | {"water_depth_m": seabed}), f) for f in tones_hz]
    heard = np.array([x.pressure(phones_m, np.full(8, range_m), depth_m)[:, 0] for x in local])
    heard += complex_normal(rng, heard.shape) * abs(heard).mean() * 10 ** -rng.uniform(0.5, 1.75)
    data = {"frequency_hz": tones_hz, "depth_m": phones_m, "pressure": heard}
    result = pingfield.locate(data, flat, (500, 5000, 20), (1, 44, 1))
    assert result.range_m[0] == pytest.approx(range_m, rel=0.04)
