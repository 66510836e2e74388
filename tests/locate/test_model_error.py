"""Errors that no ocean can explain: in the phones, in the noise's covariance, and from afar."""

import numpy as np
import pytest

import pingfield
from pingfield.inference.model.noise import NoiseModel
from pingfield.inference.plan import SearchPlan
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.search.one_source import Search
from pingfield.inference.search.two_sources import separated
from pingfield.inference.unknowns import Phones
from pingfield.io.environments import read_environment
from pingfield.mfp.observation import Observation
from pingfield.mfp.simulation import complex_normal
from pingfield.ocean import LocalModes, solve_modes

SHELF, SEARCH = read_environment("hudson_canyon"), ((500, 6000, 20), (1, 72, 1))


def model_of(ocean, phones_m, tones_hz, **options):
    plan = SearchPlan(ranges_m=SEARCH[0], depths_m=(1, ocean.water_depth_m - 1, 1), **options)
    return ForwardModel(plan.unknowns(ocean, Phones.at(phones_m)), tones_hz)


def recording(tones_hz, phones_m, place_m, snr_db, rng, gains=1, snapshots=20):
    """The SNR is that of the array."""
    fields = np.array([LocalModes(SHELF, f).pressure(phones_m, *place_m) for f in tones_hz])
    fields = gains * fields.reshape(len(tones_hz), 1, -1)
    fields *= 10 ** (snr_db / 20) * 2**0.5 / np.linalg.norm(fields, axis=-1, keepdims=True)
    heard = fields + complex_normal(rng, (len(tones_hz), snapshots, len(phones_m)))
    return {"frequency_hz": tones_hz, "depth_m": phones_m, "pressure": heard}


@pytest.mark.parametrize("seed", [21, 33])
def test_one_tone_on_eight_phones_of_which_two_are_swapped_gives_no_wrong_position(seed):
    rng, phones_m = np.random.default_rng(seed), np.linspace(10, 65, 8)
    range_m, depth_m, tone_hz = rng.uniform([1000, 8, 100], [5000, 65, 200])
    data = recording([tone_hz], phones_m, (range_m, depth_m), 17, rng)
    pair = rng.choice(8, 2, replace=False)
    data["pressure"][..., pair] = data["pressure"][..., pair[::-1]]
    result = pingfield.locate(data, SHELF, *SEARCH)
    assert "arbitrary field" in result.notes


@pytest.mark.parametrize(("snr_db", "snapshots", "error"), [(25, 30, 0.1), (-5, 20_000, 0)])
def test_a_source_on_few_phones_is_told_from_an_arbitrary_field(snr_db, snapshots, error):
    """The first has phones that are not calibrated, and the second is weak and heard for long."""
    rng, phones_m = np.random.default_rng(0), np.linspace(10, 65, 8)
    gains = 1 + error * complex_normal(rng, (8,))
    data = recording([130], phones_m, (2300, 36), snr_db, rng, gains, snapshots)
    assert pingfield.locate(data, SHELF, *SEARCH).range_m[0] == pytest.approx(2300, rel=0.03)


def test_intervals_hold_though_the_fit_hides_part_of_the_phones_errors():
    rng, phones_m = np.random.default_rng(2), np.linspace(10, 65, 48)
    gains = 1 + 0.1 * complex_normal(rng, (48,))
    data = recording([94, 148], phones_m, (2300, 36), 50, rng, gains)
    peak = pingfield.locate(data, SHELF, *SEARCH, uncertain={"seabed_slope_deg": (0, 0)})
    assert peak.range_low_m[0] < 2300 < peak.range_high_m[0] < 2400
    assert peak.depth_low_m[0] < 36 < peak.depth_high_m[0]


def test_an_error_outside_the_span_of_the_modes_does_not_average_out():
    """The replica is the best that any ocean could give: the data's own sum of the modes."""
    rng, phones_m = np.random.default_rng(0), np.linspace(10, 65, 24)
    gains = 1 + 0.1 * complex_normal(rng, (24,))
    heard = recording([49], phones_m, (2300, 36), 30, rng, gains)["pressure"]
    model, point = model_of(SHELF, phones_m, [49], exact_environment=True), np.array([2300, 36])
    modes = model.modal_factors(point, np.zeros(1))[0][2]
    replica = modes @ np.linalg.lstsq(modes, heard[0].mean(0))[0]
    noise = NoiseModel(model, point, snr=30).weighed(
        Observation.from_snapshots(heard), replica[None]
    )
    assert noise.snapshots < 17


@pytest.mark.parametrize("seed", [2, 3])
def test_noise_that_has_lost_its_steep_modes_is_no_pair_of_sources(seed):
    """After 15 km it has so few that two replicas span most of it."""
    bottom = {"sound_speed_m_s": 1620, "density_g_cm3": 1.7, "attenuation_db_per_wavelength": 0.4}
    water = {"depth_m": [0, 20, 55], "sound_speed_m_s": [1505, 1492, 1489]}
    ocean = read_environment({"water_depth_m": 55, "water": water, "bottom": bottom})
    rng, phones_m, tones_hz = np.random.default_rng(seed), np.linspace(7, 45, 16), [120, 150, 210]
    heard = complex_normal(rng, (3, 4, 16))
    for tone, tone_hz in zip(heard, tones_hz, strict=True):
        modes = solve_modes(ocean, tone_hz)
        shapes = modes.shapes(phones_m) * np.exp(15_000 * modes.k_per_m.imag)
        modal = complex_normal(rng, (4, len(modes))) @ shapes.T
        tone += 100 * modal / modal.std()
    data = Observation.from_snapshots(heard)
    assert not separated(Search(model_of(ocean, phones_m, tones_hz), data, rng).find(), data)
