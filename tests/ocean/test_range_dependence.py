"""The marched field and the cheap replicas, in oceans that change with range."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pingfield
from pingfield import studies
from pingfield.errors import InputError
from pingfield.figures.modes import draw_modes
from pingfield.io.environments import read_environment
from pingfield.ocean import (
    Bathymetry,
    Environment,
    LocalModes,
    depth_averaged_loss,
    marching,
    parabolic,
    pressure,
    solve_modes,
    solve_pressure,
    solve_whole_field,
    surface_noise_covariance,
)

SEEDS = st.integers(0, 10_000)


def error(found, expected, axis=None):
    return np.sqrt((abs(found - expected) ** 2).sum(axis) / (abs(expected) ** 2).sum(axis))


def sloping(fields, ranges_m, depths_m):
    seabed = {"range_m": ranges_m, "depth_m": depths_m}
    return Environment.parse(dict(fields, water_depth_m=seabed))


def random_ocean(rng, fastest_m_s=3000):
    """Its fields, depths throughout its water, and a frequency."""
    depth_m, speed = rng.uniform(20, 300), rng.uniform(1430, 1700)
    sediment = {
        "thickness_m": depth_m * rng.uniform(0.01, 0.3),
        "sound_speed_m_s": [speed, speed + 50],
        "density_g_cm3": rng.uniform(1.2, 2),
        "attenuation_db_per_wavelength": rng.uniform(0, 1),
    }
    fields = {
        "water_depth_m": depth_m,
        "water": {"sound_speed_m_s": rng.uniform(1475, 1525, 6)},
        "sediments": [sediment] * rng.integers(2),
        "bottom": {
            "sound_speed_m_s": rng.uniform(1450, fastest_m_s),
            "density_g_cm3": rng.uniform(1.3, 2.6),
            "attenuation_db_per_wavelength": rng.uniform(0.05, 0.8),
        },
        "surface": str(rng.choice(["pressure_release", "rigid"], p=[0.8, 0.2])),
        "absorption": "thorp",
    }
    return fields, np.linspace(0.03, 0.97, 8) * depth_m, 1500 / depth_m * 20 ** rng.uniform(0, 1)


def random_hills(rng):
    """Hills of up to 3° between two plains of the same depth."""
    fields, depths_m, frequency_hz = random_ocean(rng, 1900)
    hills_m = fields["water_depth_m"] * np.r_[1, rng.uniform(0.5, 1.5, 3), 1]
    plain_m, slope = 15 * hills_m[0], rng.uniform(0.02, 0.05)
    ranges_m = plain_m + np.r_[0, abs(np.diff(hills_m)).cumsum() / slope]
    return fields, ranges_m, hills_m, (frequency_hz, depths_m, ranges_m[-1] + plain_m, depths_m)


@pytest.mark.parametrize(
    ("name", "most"), [("shelf", 0.002), ("front", 0.001), ("wedge", 0.006), ("ridge", 0.006)]
)
def test_the_field_meets_the_reference(name, most, reference):
    for (frequency_hz, source_m), table in pd.read_csv(reference / f"range/{name}.csv").groupby(
        ["frequency_hz", "source_depth_m"]
    ):
        grid = {"ranges_m": table.range_m, "depths_m": table.depth_m, "source_depths_m": source_m}
        field = pingfield.modes(reference / f"range/{name}.yaml", frequency_hz, **grid).pressure
        rows = table[table.range_m >= 1000].to_xarray()
        found = field.squeeze().sel(range_m=rows.range_m, depth_m=rows.depth_m)
        assert error(found.values, (rows.p_real + 1j * rows.p_imag).values) < most


@settings(max_examples=15)
@given(SEEDS)
def test_a_vanishing_slope_gives_the_flat_field_at_every_range(seed):
    fields, depths_m, frequency_hz = random_ocean(np.random.default_rng(seed))
    depth_m = fields["water_depth_m"]
    places = depths_m, depth_m * np.geomspace(0.1, 200, 25), depths_m[2]
    flat = solve_whole_field(Environment.parse(fields), frequency_hz, places[1][0])
    ocean = sloping(fields, [0, 1e5], [depth_m, depth_m + 1e-6])
    found = solve_pressure(ocean, frequency_hz, *places)
    assert error(found, pressure(flat, *places), (1, 2)).max() < 0.008


@pytest.mark.parametrize("frequency_hz", [25, 100, 190])
@pytest.mark.parametrize(("gassy_m_s", "bottom_m_s"), [(0, 5250), (0, 6500), (250, 1800)])
def test_rock_and_gas_reflect_steep_paths_as_in_the_flat_ocean(frequency_hz, gassy_m_s, bottom_m_s):
    gassy = {"thickness_m": 3, "sound_speed_m_s": gassy_m_s, "density_g_cm3": 1.3}
    fields = {
        "water_depth_m": 100,
        "water": {"sound_speed_m_s": 1500},
        "sediments": [gassy | {"attenuation_db_per_wavelength": 0.5}] * bool(gassy_m_s),
        "bottom": {"sound_speed_m_s": bottom_m_s, "density_g_cm3": 2.5},
    }
    places = np.linspace(3, 97, 12), np.geomspace(500, 30_000, 9), 37
    flat = solve_whole_field(Environment.parse(fields), frequency_hz, 500)
    found = solve_pressure(sloping(fields, [0, 1e7], [100, 100 + 1e-6]), frequency_hz, *places)
    assert error(found, pressure(flat, *places), (1, 2)).max() < 0.008


@settings(max_examples=8)
@given(SEEDS)
def test_source_and_phone_can_change_places(seed):
    fields, ranges_m, hills_m, call = random_hills(np.random.default_rng(seed))
    there = solve_pressure(sloping(fields, ranges_m, hills_m), *call)[0]
    back = solve_pressure(sloping(fields, call[2] - ranges_m[::-1], hills_m[::-1]), *call)[0]
    assert error(back.T, there) < 0.015  # Each spreads by the wavenumbers at its own far end.


@pytest.mark.parametrize("seed", range(4))
def test_a_finer_mesh_and_shorter_steps_change_little(seed, monkeypatch):
    fields, ranges_m, hills_m, call = random_hills(np.random.default_rng(seed))
    found = solve_pressure(ocean := sloping(fields, ranges_m, hills_m), *call)
    for name, value in {"_RISE": 0.004, "_STEP": 0.5, "_ELEMENT": 1.0}.items():
        monkeypatch.setattr(parabolic, name, value)
    assert 0 < error(found, solve_pressure(ocean, *call)) < 0.008


def test_a_thin_sediment_on_a_slope_neither_gains_nor_loses_energy():
    lossless = {"sound_speed_m_s": 1900, "density_g_cm3": 2.5}
    sediment = {"thickness_m": 0.5, "sound_speed_m_s": 1550, "density_g_cm3": 1.6}
    fields = {"water": {"sound_speed_m_s": 1500}, "sediments": [sediment], "bottom": lossless}
    ocean = sloping(fields, np.arange(9) * 2000 + 2000, [30, 50] * 4 + [30])
    replica = LocalModes(ocean, 30).pressure(20, 20_000, 20, coupled=False)
    assert abs(solve_pressure(ocean, 30, 20, 20_000, 20) / replica) == pytest.approx(1, abs=0.02)


def test_a_steep_seabed_that_is_just_like_the_water_leaves_lloyds_mirror():
    same = {"sound_speed_m_s": 1500, "density_g_cm3": 1}
    ocean = sloping({"water": same, "bottom": same}, [0, 200, 500, 800], [100, 100, 0, 160])
    depths_m, ranges_m = np.arange(10, 200, 20), np.array([[400], [700], [3000]])
    direct, mirrored = (np.hypot(ranges_m, depths_m + side * 40) for side in (-1, 1))
    k = 2 * np.pi * 60 / 1500
    expected = np.exp(-1j * k * direct) / direct - np.exp(-1j * k * mirrored) / mirrored
    assert error(solve_pressure(ocean, 60, depths_m, ranges_m, 40)[:, 0], expected) < 0.005


@pytest.mark.parametrize(("step", "steep"), [(1.0, True), (2.0, False)])
def test_no_step_amplifies(step, steep):
    x = np.r_[-np.geomspace(1e-3, 1e5, 4000), np.geomspace(1e-3, 1e3, 1000)][:, None]
    for poles, residues in parabolic._rules(step, steep):
        assert len(poles) == marching.POLES
        assert abs((residues / (x - poles)).sum(1)).max() < 1 + 1e-5


def test_the_mean_loss_over_depth_meets_the_flat_one():
    flat, ranges_m = read_environment("pekeris"), np.geomspace(300, 20_000, 9)
    ocean = sloping(flat, [0, 1e5], [100, 100.001])
    expected = depth_averaged_loss(solve_whole_field(flat, 300, 200), ranges_m, [20, 60])
    found = parabolic.depth_averaged_loss_along(ocean, 300, ranges_m, [20, 60])
    np.testing.assert_allclose(found, expected, atol=0.4)


@pytest.mark.parametrize(
    ("ranges_m", "depths_m", "source", "rough"),
    [
        ([0, 10_000], [90, 116.2], (5640, 47), False),
        ([0, 4500], [120, 41.5], (3270, 38), True),
        ([0, 1500, 2000, 2100, 2500], [100, 100, 70, 70, 100], (4380, 52), True),
    ],
)
def test_replicas_match_the_whole_field(ranges_m, depths_m, source, rough, reference):
    ocean = sloping(read_environment(reference / "range/shelf.yaml"), ranges_m, depths_m)
    phones_m = np.linspace(10, 85, 20)
    for frequency_hz in 110, 290:
        local = LocalModes(ocean, frequency_hz)
        replica = local.pressure(phones_m, *source).ravel()
        whole = solve_pressure(ocean, frequency_hz, source[1], source[0], phones_m).ravel()
        assert local.is_rough(source[0]) == rough
        assert error(replica, whole) < 0.2


def test_replicas_follow_a_front_and_meet_the_flat_modes(reference):
    front, places = read_environment(reference / "range/front.yaml"), ([20, 50, 80], 6000, [55])
    whole = solve_pressure(front, 150, 55, 6000, places[0])
    assert error(LocalModes(front, 150).pressure(*places).ravel(), whole.ravel()) < 0.05
    flat, local = front.at(0), LocalModes(front.at(0), 150)
    np.testing.assert_allclose(local.pressure(*places), pressure(solve_modes(flat, 150), *places))
    seabed = Bathymetry(range_m=(0, 6000), depth_m=(90, 70))
    own = LocalModes(sloping(flat, [0, 6000], [90, 70]), 150).pressure(*places)
    np.testing.assert_allclose(local.pressure(*places, bathymetry=seabed), own)


def test_the_command_lists_the_sources_modes_and_draws_the_seabed():
    result = pingfield.modes("asa_wedge", 25, field=True)
    at_source = solve_modes(read_environment("asa_wedge").at(0), 25)
    np.testing.assert_allclose(result.k_real[0], at_source.k_per_m.real)
    assert result.range_m[-1] == 4000
    assert np.isfinite(result.incoherent_loss_db).all()
    seabed = draw_modes(result).axes[1].lines[0]
    np.testing.assert_allclose(seabed.get_ydata(), 200 - 50 * seabed.get_xdata(), atol=1e-9)


def test_the_wedge_study_meets_its_benchmark():
    experiment = studies.load("asa_wedge")
    result = experiment.run(experiment.model(), 0)
    assert 0 < result.relative_error < 0.006
    assert abs(result.receiver_loss_db - result.reference_loss_db).mean() < 0.1


def test_a_bathymetry_and_casts_come_from_files_and_have_dotted_names(tmp_path):
    files = {
        "a.bty": "'L'\n3\n-1 120\n1 80 /\n2.5 60\n",
        "b.csv": "Depth (ft);Range (km)\n328,084;0\n262,467;1\n196,85;2,5\n",
        "c.txt": "0 100\n1000 80\n2500 60\n",
        "cast.csv": "depth,sound_speed\n0,1510\n100,1490\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    rest = "water: [{range_m: 0, cast: cast.csv}, {range_m: 2000, sound_speed_m_s: 1500}]\n"
    rest += "bottom: {sound_speed_m_s: 1700, density_g_cm3: 1.5}\n"
    for name in "a.bty", "b.csv", "c.txt":
        (tmp_path / "site.yaml").write_text(f"water_depth_m: {name}\n{rest}")
        ocean = read_environment(tmp_path / "site.yaml")
        assert ocean.bathymetry.at([0, 1000, 9000]) == pytest.approx([100, 80, 60], abs=1e-3)
    assert ocean.at(1000).sound_speed_m_s(0) == pytest.approx(1505)
    changed = ocean.with_values({"water_depth_m.depth_m.1": 70, "water.1.sound_speed_m_s": 1520})
    assert changed.at(1000).water_depth_m == 70
    assert changed.at(1000).sound_speed_m_s(0) == pytest.approx(1515)


SOLID = {"sound_speed_m_s": 3000, "density_g_cm3": 2, "shear_speed_m_s": 1600}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"bottom": SOLID}, "shear waves of a solid seabed"),
        ({"bottom": "rigid"}, "needs a fluid half-space"),
        ({"water_depth_m": {"range_m": [0, 10], "depth_m": [100, 50]}}, "cliff of 79°"),
        ({"water_depth_m": {"range_m": [0, 900, 800], "depth_m": [9, 8, 7]}}, "800 follows 900"),
        ({"water_depth_m": {"range_m": [0, 900], "depth_m": [0, 50]}}, "on land"),
        ({"water": [{"range_m": r, "sound_speed_m_s": 1500} for r in (5, 0)]}, "0 follows 5"),
    ],
)
def test_what_cannot_be_marched_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        Environment.parse(dict(read_environment("asa_wedge"), **changes))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda ocean: solve_modes(ocean, 25), "changes with range"),
        (lambda ocean: solve_whole_field(ocean, 25, 100), "changes with range"),
        (lambda ocean: surface_noise_covariance(ocean, 25, 50), "changes with range"),
        (lambda ocean: solve_pressure(ocean, 50_000, 10, 4000, 10), "past the limit"),
        (lambda ocean: solve_pressure(ocean, 25, -1, 4000, 10), "above the surface"),
    ],
)
def test_nothing_falls_back_to_a_flat_ocean(call, cause):
    with pytest.raises(InputError, match=cause):
        call(read_environment("asa_wedge"))
