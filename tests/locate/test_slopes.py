"""`locate` and `invert` in oceans that change with range. The recordings are invented."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

import pingfield
from pingfield.api.invert import fitted_environment
from pingfield.errors import InputError
from pingfield.inference.model.noise import NoiseModel
from pingfield.inference.priors import Prior, default_priors
from pingfield.inference.propagation.forward import ForwardModel, mismatch, unit
from pingfield.inference.unknowns import Phones, Unknowns
from pingfield.io.environments import read_environment
from pingfield.mfp.observation import Observation
from pingfield.mfp.simulation import complex_normal
from pingfield.ocean import LocalModes
from pingfield.studies.validation import _seas

CASES, SEARCH = Path(__file__).parent / "cases", ("1000:8000:50", "1:88:1")
SHELF, PHONES_M = read_environment("hudson_canyon"), np.linspace(10, 65, 12)
WARM = SHELF.water.model_dump() | {"sound_speed_m_s": [1522, 1521, 1518, 1505, 1488, 1488]}


def assert_held(result, range_m, depth_m):
    assert result.range_low_m[0] < range_m < result.range_high_m[0] < 1.04 * range_m
    assert result.depth_m[0] == pytest.approx(depth_m, abs=1)
    assert result.notes == ""


@pytest.mark.parametrize(
    ("name", "source_m", "slope_deg"),
    [("gentle_down", (5640, 47), 0.15), ("steep_up", (3270, 38), -1)],
)
def test_an_unstated_slope_is_found(name, source_m, slope_deg):
    flat = read_environment(CASES / f"{name}.yaml").at(0)
    result = pingfield.locate(CASES / f"{name}.npz", flat, *SEARCH)
    assert_held(result, *source_m)
    assert result.seabed_slope_deg[0] == pytest.approx(slope_deg, abs=0.05)


def test_a_source_behind_a_stated_ridge_is_found():
    result = pingfield.locate(CASES / "ridge.npz", CASES / "ridge.yaml", *SEARCH)
    assert_held(result, 4380, 52)


@pytest.mark.parametrize(
    "change",
    [
        {"water_depth_m": {"range_m": [0, 9000], "depth_m": [73, 90]}},
        {"water_depth_m": {"range_m": [500, 1100, 1300, 1900], "depth_m": [73, 55, 55, 73]}},
        {"water": [SHELF.water.model_dump() | {"range_m": 1000}, WARM | {"range_m": 1600}]},
    ],
)
def test_replicas_are_those_of_local_modes_in_oceans_near_the_stated_one(change):
    stated = read_environment(SHELF.model_dump() | change)
    spans = {"range_m": (2000, 4000), "depth_m": (5, 50), "seabed_speed_change_m_s": (-9, 9)}
    beliefs = {name: Prior.uniform(*span) for name, span in spans.items()}
    model = ForwardModel(Unknowns(stated, Phones.at(PHONES_M), beliefs), [200])
    flat = LocalModes(SHELF, 200)
    for point in model.unknowns.draw(4, np.random.default_rng(0)):
        local = LocalModes(model.unknowns.transect_at(point), 200)
        exact, found = local.pressure(PHONES_M, *point[:2]), model.fields(point[None])
        assert mismatch(found, exact) < 0.01 < mismatch(found, flat.pressure(PHONES_M, *point[:2]))
        assert np.linalg.norm(found) == pytest.approx(np.linalg.norm(exact), rel=0.05)


@pytest.mark.parametrize(
    ("name", "span", "true"),
    [("seabed_slope_deg", [0.05, 0.4], 0.15), ("water_depth_m.depth_m.1", [95, 135], 116.2)],
)
def test_invert_fits_a_slope_or_a_point_of_the_bathymetry(name, span, true):
    stated = read_environment(CASES / "gentle_down.yaml")
    stated = stated.at(0) if "slope" in name else stated.with_values({name: 100})
    priors = {"range_m": [4500, 6500], "depth_m": [30, 60], name: span}
    result = pingfield.invert(CASES / "gentle_down.npz", stated, priors)
    assert result.estimate.sel(name=name) == pytest.approx(true, abs=np.ptp(span) / 12)
    assert fitted_environment(result).bathymetry.at(5640) == pytest.approx(104.8, abs=2)
    assert result.mismatch < 0.07


def test_over_mud_a_slope_is_not_assumed_and_a_stated_one_is_refused():
    mud = SHELF.with_values({"bottom.sound_speed_m_s": 1480})
    assert "seabed_slope_deg" not in default_priors(mud, 50, 0)
    sloping = mud.model_dump() | {"water_depth_m": {"range_m": [0, 9000], "depth_m": [73, 90]}}
    sloping["sediments"] = []
    with pytest.raises(InputError, match="no mode is trapped"):
        pingfield.locate(CASES / "strong.npz", sloping, *SEARCH, exact_environment=True)


def test_a_solid_seabed_takes_no_slope():
    solid = SHELF.with_values({"bottom.shear_speed_m_s": 400})
    with pytest.raises(InputError, match="seabed_slope_deg"):
        pingfield.locate(
            CASES / "strong.npz", solid, *SEARCH, uncertain={"seabed_slope_deg": "0:1"}
        )


def test_a_mode_near_cutoff_at_the_array_keeps_its_loss_down_a_slope():
    """At 94 Hz the sixth mode is only just trapped in 71.8 m of water."""
    spans = {"range_m": (3000, 3400), "depth_m": (5, 50), "water_depth_m": (71, 75)}
    spans |= {"seabed_slope_deg": (0, 0.4)}
    beliefs = {name: Prior.uniform(*span) for name, span in spans.items()}
    model = ForwardModel(Unknowns(SHELF, Phones.at(np.arange(10, 71, 4)), beliefs), [94])
    assert mismatch_at(model, 3200, 11.4, 0.21, 71.8) < 0.003


def sloping_model(**spans):
    spans |= {"range_m": (2000, 4000), "depth_m": (5, 50), "seabed_slope_deg": (-0.8, 0.8)}
    beliefs = {name: Prior.uniform(*spans[name]) for name in ["range_m", "depth_m", *spans]}
    return ForwardModel(Unknowns(SHELF, Phones.at(PHONES_M), beliefs), [375])


def mismatch_at(model, *point):
    """Against the parabolic equation."""
    model.refine(points := np.array([point], float), 1e-5, 1)
    ocean, phones_m = model.unknowns.transect_at(points[0]), model.unknowns.phones.depth_m
    exact = _seas.field(ocean, model.frequencies_hz.item(), phones_m, point[:2], 0)
    return mismatch(model.fields(points), exact).item()


def test_the_wavefronts_of_an_unstated_slope_are_bent_as_the_parabolic_equation_has_them():
    model, points = sloping_model(), product((2500, 3500), (20, 35), (-0.6, 0.5))
    assert np.mean([mismatch_at(model, *point) for point in points]) < 0.01


@pytest.mark.parametrize(("slope_deg", "flat"), [(0, True), (0.4, False)])
def test_over_a_slope_even_a_perfect_fit_has_an_error_that_does_not_average_out(slope_deg, flat):
    model, point = sloping_model(), np.array([3000, 30, slope_deg])
    replica = unit(model.fields(point[None]))
    heard = 20 * replica + complex_normal(np.random.default_rng(0), (1, 50, 12))
    noise = NoiseModel(model, point, snr=17).weighed(Observation.from_snapshots(heard), replica[0])
    assert noise.snapshots > 30 if flat else noise.snapshots < 15


@pytest.mark.parametrize("point", [(1780, 70, -0.16), (1770, 79, 0.43), (1490, 18, -0.87)])
def test_a_mode_that_is_cut_off_on_part_of_the_way_still_carries_sound(point):
    bottom = {"sound_speed_m_s": 1700, "density_g_cm3": 1.8, "attenuation_db_per_wavelength": 0.4}
    sand = {"water_depth_m": 100, "water": {"sound_speed_m_s": 1500}, "bottom": bottom}
    spans = {"range_m": (500, 4000), "depth_m": (5, 90), "seabed_slope_deg": (-1, 1)}
    beliefs = {name: Prior.uniform(*span) for name, span in spans.items()}
    unknowns = Unknowns(read_environment(sand), Phones.at(np.linspace(10, 90, 20)), beliefs)
    errors = [mismatch_at(ForwardModel(unknowns, [f]), *point) for f in (102, 125, 168)]
    assert np.mean(errors) < 0.01


def test_a_leaky_mode_of_the_sediment_is_not_taken_for_one_of_the_water():
    """At Elba, at 165 Hz, the two pass each other in about 128 m of water."""
    spans = {"range_m": (1000, 9000), "depth_m": (5, 120), "seabed_slope_deg": (-0.1, 0.1)}
    beliefs = {name: Prior.uniform(*span) for name, span in spans.items()}
    unknowns = Unknowns(read_environment("elba"), Phones.at(np.arange(19, 113, 4)), beliefs)
    model, slopes_deg = ForwardModel(unknowns, [165]), (-0.06, -0.02, 0.02, 0.06)
    assert max(mismatch_at(model, 5500, 76, slope_deg) for slope_deg in slopes_deg) < 0.002


def test_the_shapes_at_a_source_up_a_slope_follow_the_thermocline():
    model = sloping_model(thermocline_shift_m=(-3, 3))
    assert mismatch_at(model, 3221, 18, -0.48, 0.8) < 0.006


def test_a_transect_in_a_far_ocean_mends_it_and_leaves_the_stated_one_alone():
    model, place = sloping_model(thermocline_shift_m=(-5, 5)), (3221, 18, -0.48)
    assert mismatch_at(model, *place, 4) > 0.1
    assert model.recentre(np.array([*place, 4]))
    assert max(mismatch_at(model, *place, shift_m) for shift_m in (0, 4)) < 0.01
    assert not model.recentre(np.array([*place, 3.5]))
    assert not model.recentre(np.array([3221, 18, 0.01, -4]))
