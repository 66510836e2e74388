import json

import numpy as np
import pytest

import pingfield
from pingfield.api.invert import fitted_environment
from pingfield.errors import InputError
from pingfield.inference import inversion, localization
from pingfield.inference.unknowns import Phones
from pingfield.io.environments import read_environment
from pingfield.io.netcdf import read_netcdf
from pingfield.io.priors import read_priors
from pingfield.mfp.simulation import noisy_snapshots, source_spectrum
from pingfield.ocean import pressure, solve_modes

SHELF = read_environment("hudson_canyon")
PHONES_M = np.linspace(5, 68, 22)
POSITION = {"range_m": [2000, 2400], "depth_m": [30, 50]}
SPEED = "sediments.0.sound_speed_m_s"
WAA = {
    "range_m": 5220.7,
    "depth_m": 26.40,
    "water_depth_m": 115.33,
    "sediments.0.thickness_m": 27.07,
    f"{SPEED}.0": 1515.9,
    f"{SPEED}.1": 1572.2,
    "sediments.0.density_g_cm3": 1.54,
}


def recording(ocean, tones_hz, bow_m=0.0, snr_db=40):
    ranges_m = 2137 + bow_m * (1 - np.linspace(-1, 1, len(PHONES_M)) ** 2)
    solved = [solve_modes(ocean, tone_hz) for tone_hz in tones_hz]
    field = np.array([pressure(one, PHONES_M, ranges_m, 41.3)[:, 0].diagonal() for one in solved])
    noisy = noisy_snapshots(field, source_spectrum(field, snr_db, 0.0), np.random.default_rng(0))
    return {"frequency_hz": tones_hz, "depth_m": PHONES_M, "pressure": noisy}


def test_each_form_of_prior_builds_its_ocean():
    priors = POSITION | {
        "water_depth_m": 75,
        f"{SPEED}.0": [1500, 1600],
        f"{SPEED}.1": {"above": f"{SPEED}.0", "by": [0, 200]},
        "bottom.sound_speed_m_s": {"same_as": f"{SPEED}.1"},
        "warming": {"times": [-3, 3], "depth_m": [0, 30], "change_m_s": [1, 0]},
    }
    unknowns = read_priors(priors, SHELF, Phones.at(PHONES_M))
    ocean = unknowns.environment_at(np.array([2100, 40, 1550, 120, 2]))
    assert ocean.water_depth_m == 75
    assert ocean.sediments[0].sound_speed_m_s == (1550, 1670)
    assert ocean.bottom.sound_speed_m_s == 1670
    warming = ocean.sound_speed_m_s([0, 15, 22, 50]) - SHELF.sound_speed_m_s([0, 15, 22, 50])
    np.testing.assert_allclose(warming, [2, 1, 16 / 30, 0], atol=1e-9)


def test_twenty_unknowns_are_recovered():
    changes = {"water_depth_m": 73.6, f"{SPEED}.0": 1580, "water.sound_speed_m_s.3": 1493.5}
    truth = SHELF.with_values(changes)
    true = truth.named_values() | {"range_m": 2137, "depth_m": 41.3, "array_bow_m": 1.2}
    priors = POSITION | {f"array_{name}_m": [-2, 2] for name in ("offset", "tilt", "bow")}
    priors |= {"water_depth_m": [71, 75], "sediments.0.thickness_m": [15, 28]}
    priors |= {f"{SPEED}.0": [1530, 1620], f"{SPEED}.1": {"above": f"{SPEED}.0", "by": [50, 200]}}
    priors |= {"bottom.sound_speed_m_s": [1720, 1850]}
    for index, speed in enumerate(SHELF.water.sound_speed_m_s):
        priors[f"water.sound_speed_m_s.{index}"] = [speed - 2.5, speed + 2.5]
    for part in "sediments.0", "bottom":
        priors[f"{part}.density_g_cm3"] = [1.5, 2.2]
        priors[f"{part}.attenuation_db_per_wavelength"] = [0.1, 0.6]
    result = pingfield.invert(recording(truth, [60, 110, 180], 1.2), SHELF, priors)
    expected = np.array([true.get(name, 0) for name in priors])
    assert list(result["name"]) == list(priors)
    assert len(priors) == 20
    assert list(result.unit.sel(name=[f"{SPEED}.0", "bottom.density_g_cm3"])) == ["m/s", "g/cm3"]
    assert ((result.low <= expected) & (expected <= result.high)).sum() >= 15
    widths = result.high - result.low
    assert (widths.sel(name=["array_bow_m", f"{SPEED}.0"]) < [0.3, 25]).all()
    assert result.effective_sample_size.min() > 300
    assert result.mismatch < 2.2e-3  # The noise alone leaves 21/10⁴.
    assert fitted_environment(result).water_depth_m == result.estimate.sel(name="water_depth_m")


def test_data_that_fit_no_ocean_give_none():
    data = recording(SHELF, [60, 110, 180])
    result = pingfield.invert(data, SHELF, POSITION, conjugate=True)
    assert result[["estimate", "low", "seabed_speed_m_s"]].isnull().to_dataarray().all()
    assert "conjugate" in result.notes
    assert "No fit is given" in pingfield.plot(result).texts[0].get_text()
    with pytest.raises(InputError, match="no ocean fits"):
        fitted_environment(result)


def test_chains_that_have_not_mixed_give_no_intervals(monkeypatch):
    monkeypatch.setattr(inversion, "RUNS", ((1, 0),))
    data = recording(SHELF, [60, 110])
    result = pingfield.invert(data, SHELF, POSITION)
    np.testing.assert_allclose(result.estimate, [2137, 41.3], rtol=0.01)
    assert result[["low", "high", "posterior_median"]].isnull().to_dataarray().all()
    assert "did not settle" in result.notes
    located = pingfield.locate(data, SHELF, "2000:2400:20", "30:50:1")
    assert not located.withheld
    monkeypatch.setattr(localization, "RUNS", ((1, 0),))
    assert pingfield.locate(data, SHELF, "2000:2400:20", "30:50:1").withheld


@pytest.mark.parametrize("seed", [1, 35])
def test_the_search_passes_a_close_peak_of_the_workshop_case(shared, seed):
    """These seeds first reach a sediment that is 2 m too thick, with a mismatch of 4e-4."""
    files = (shared / "measured/waa" / name for name in ("data.npz", "start.yaml", "priors.yaml"))
    assert pingfield.invert(*files, seed=seed).mismatch < 1e-4


def test_the_command_on_the_workshop_case(shared, command, tmp_path):
    folder = shared / "measured/waa"
    done = command(
        *("invert", folder / "data.npz", "--environment", folder / "start.yaml", "--json"),
        *("--priors", folder / "priors.yaml", "--fitted", "fit.yaml"),
        *("--output", "out.nc", "--figure", "out.svg"),
        cwd=tmp_path,
    )
    records = {record["name"]: record for record in json.loads(done.stdout)}
    assert len(records) == 12
    assert records["mismatch"]["estimate"] < 1e-4
    for name, value in WAA.items():
        assert records[name]["estimate"] == pytest.approx(value, rel=0.01)
    assert read_netcdf(tmp_path / "out.nc").mismatch == records["mismatch"]["estimate"]
    assert (tmp_path / "out.svg").stat().st_size > 10_000

    ocean, data = read_environment(tmp_path / "fit.yaml"), np.load(folder / "data.npz")
    place = (records[name]["estimate"] for name in ("range_m", "depth_m"))
    replica = pressure(solve_modes(ocean, 200), data["depth_m"], *place).ravel()
    heard = data["pressure"][-1]
    assert abs(np.vdot(replica, heard)) > 0.9999 * np.linalg.norm(replica) * np.linalg.norm(heard)


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"range_m": [2000, 2400]}, "give the source's depth_m"),
        (POSITION | {"water_depth": [70, 75]}, "did you mean 'water_depth_m'"),
        (POSITION | {"water_depth_m": [75, 70]}, "water_depth_m.*lower end first"),
        (POSITION | {"water_depth_m": [70, 72, 75]}, "expected LOW:HIGH"),
        (POSITION | {"water_depth_m": [-2, 2]}, "the depth itself"),
        (POSITION | {"water_depth_m": {"low": 70}}, "same_as, above or times"),
        (POSITION | {"bottom.density_g_cm3": [1, 99]}, "density_g_cm3"),
        (POSITION | {SPEED: {"same_as": SPEED}}, "depends on itself"),
        (POSITION | {SPEED: {"same_as": "bottom.speed"}}, "unknown value 'bottom.speed'"),
        (POSITION | {"warm": {"times": [0, 1], "depth_m": [0, 9], "change_m_s": 1}}, "for each"),
        (POSITION | {"bearing_deg": [0, 90]}, "vertical array cannot tell"),
    ],
)
def test_faulty_priors_are_named(priors, message):
    with pytest.raises(InputError, match=message):
        read_priors(priors, SHELF, Phones.at(PHONES_M))


def test_the_fitted_ocean_cannot_overwrite_an_input(command, tmp_path):
    (tmp_path / "priors.yaml").write_text("kept")
    options = "--environment", "pekeris", "--priors", "priors.yaml", "--fitted", "priors.yaml"
    done = command("invert", "data.npz", *options, cwd=tmp_path)
    assert "is an input too" in done.stderr
    assert (tmp_path / "priors.yaml").read_text() == "kept"
