"""Cases of the kind of `mfp_coverage`, picked from many as those on which `locate` easily errs."""

import numpy as np
import pytest

import pingfield
from pingfield.mfp.simulation import complex_normal
from pingfield.ocean import Environment, solve_modes
from pingfield.streams import stream
from pingfield.studies.validation import _coverage_cases as cases
from pingfield.studies.validation import _seas

SET_UP = cases.Parameters(seabed_error_m_s=90)


def _search_once(search, *_):
    search.restart()


def located_in(heard, **options):
    data = {"frequency_hz": SET_UP.frequencies_hz, "depth_m": SET_UP.array.depth_m}
    search = SET_UP.environment, SET_UP.ranges_m, SET_UP.depths_m
    return pingfield.locate(data | {"pressure": heard}, *search, phone_axis=3, seed=0, **options)


def located(case, index, fault="", **options):
    """The result, and the true range and depth."""
    usual, rng = cases._usual_errors(SET_UP), stream(77, "c", index)
    point, snr_db = usual.draw(1, rng)[0], 20 + 10 * rng.random()
    if fault in (faults := {"range_m": (7000, 14_000), "water_depth_m": (85, 110)}):
        point[usual.names.index(fault)] = rng.uniform(*faults[fault])
    truth_m = np.array([point[:2], [np.nan] * 2])
    heard = cases._source(SET_UP, usual, point, truth_m, case, snr_db, 77, index)
    return located_in(heard.conj() if fault == "conjugated" else heard, **options), truth_m[0]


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


def test_a_loud_source_that_matches_nowhere_is_not_called_noise():
    result = located("none", 2, "water_depth_m")[0]
    assert result.withheld


def test_up_a_steep_slope_the_search_hops_from_a_mirage_to_the_source(monkeypatch):
    monkeypatch.setattr("pingfield.inference.search.hopping.BasinHopping.find", _search_once)
    found = [located("slope", index) for index in (73, 117, 156, 197)]
    assert sum(abs(result.range_m[0] / true_m[0] - 1) < 0.04 for result, true_m in found) >= 3


def test_the_search_goes_on_while_far_places_match_about_as_well():
    found = [located("seabed", index) for index in (4, 6, 20)]
    assert sum(abs(result.range_m[0] / true_m[0] - 1) < 0.04 for result, true_m in found) >= 2


@pytest.mark.parametrize("index", [0, 4])
def test_a_second_source_that_shows_only_once_the_first_is_nulled(index):
    assert located("second_source", index)[0].source.max() == 2


def test_noise_from_afar_is_given_no_narrow_interval():
    usual, widths_m = cases._usual_errors(SET_UP), []
    for index in 0, 4:
        point = usual.draw(1, stream(77, "c", index))[0]
        result = located_in(cases._noise(SET_UP, usual, point, "distant", 77, index))
        widths_m.append((result.range_high_m - result.range_low_m)[0].item())
    assert min(widths_m) > 1500


@pytest.mark.parametrize(("afar_m", "level_db"), [(15_000, 20), (15_000, 40), (0, 40)])
def test_loud_noise_in_the_modes_of_another_ocean_is_no_source(afar_m, level_db):
    """The array leans by 1°, and the noise has lost its steep modes on the way."""
    rng, phones_m, heard = np.random.default_rng(0), SET_UP.array.depth_m, []
    for tone_hz in SET_UP.frequencies_hz:
        modes = solve_modes(SET_UP.environment.with_values({"water_depth_m": 74.2}), tone_hz)
        k, shapes = modes.k_per_m, modes.shapes(phones_m + 0.6)
        shapes *= np.exp(-1j * np.outer(phones_m * np.radians(1), k.real) + k.imag * afar_m)
        modal = complex_normal(rng, (4, len(k))) @ shapes.T
        heard.append(modal / modal.std() * 10 ** (level_db / 20) + complex_normal(rng, modal.shape))
    assert located_in(np.array(heard)).p_value > 0.05


def test_a_pair_needs_very_strong_evidence():
    """In an ocean wrongly taken as exact, two replicas have 15 times the evidence of one."""
    assert located("none", 21, exact_environment=True)[0].source.max() == 1


@pytest.mark.parametrize("seed", [1, 10, 23])
def test_in_water_of_one_speed_the_true_slope_is_told_from_its_mirages(seed):
    """The last two are loud enough to pass for modal noise before they are found."""
    bottom = {"sound_speed_m_s": 1620, "density_g_cm3": 1.8, "attenuation_db_per_wavelength": 0.2}
    flat = {"water_depth_m": 45, "water": {"sound_speed_m_s": 1500}, "bottom": bottom}
    tones_hz, phones_m, rng = [150, 260, 340], np.linspace(5, 40, 10), np.random.default_rng(seed)
    range_m, depth_m, rise = rng.uniform([1500, 5, -0.25], [4000, 30, 0.4])
    seabed = {"range_m": [0, 2 * range_m], "depth_m": [45, 45 + 90 * rise]}
    ocean = Environment.parse(flat | {"water_depth_m": seabed})
    heard = np.array(
        [[_seas.field(ocean, f, phones_m, (range_m, depth_m), 0)] * 8 for f in tones_hz]
    )
    heard += complex_normal(rng, heard.shape) * abs(heard).mean() * 10 ** -rng.uniform(0.5, 1.75)
    data = {"frequency_hz": tones_hz, "depth_m": phones_m, "pressure": heard}
    result = pingfield.locate(data, flat, (500, 5000, 20), (1, 44, 1))
    assert result.range_m[0] == pytest.approx(range_m, rel=0.04)
