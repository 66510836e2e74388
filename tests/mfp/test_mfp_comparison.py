"""`mfp_comparison` makes the data that the manual defines, and scores them as it says."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.stats import kstest

from pingfield import studies
from pingfield.errors import InputError
from pingfield.ocean import pressure, solve_modes, solve_whole_field, surface_noise_covariance
from pingfield.pipeline.changes import apply_changes, flatten, portable
from pingfield.pipeline.config import preset_values
from pingfield.runtime.resources import ROOT
from pingfield.studies.mfp._errors import position_errors
from pingfield.studies.mfp._monte_carlo import MonteCarlo, run_trials, simulate

STUDY = studies.load("mfp_comparison")
SMALL = {"ranges_m": [1000, 3000, 50], "depths_m": [4, 68, 4], "detection": False}
FIXED = {"source_range_m": 2000, "source_depth_m": 36}
SLOPE = {"range_m": [0, 4000], "depth_m": [73, 100]}


def setup(**keys):
    changes = flatten(portable(SMALL | keys, ROOT))
    return apply_changes(STUDY, preset_values(STUDY, "paper"), changes)


def run(**keys):
    return STUDY.run(setup(**keys), 1)


def fields(study, count=1):
    """The source's field (realization, tone, phone), from data that are nearly free of noise."""
    data = simulate(study.model_copy(update={"snr_db": (100.0,)}), 1, range(count))
    return (data.pressure / data.spectrum).squeeze("snr_db").to_numpy(), data


def field_in(ocean, phones_m, tilt_deg=0, source_m=(2000, 36)):
    modes = (solve_modes(ocean, tone_hz) for tone_hz in (175, 375))
    return np.array([pressure(m, phones_m, *source_m, tilt_deg)[0, 0] for m in modes])


def assert_same_field(ours, theirs):
    assert np.linalg.norm(ours - theirs) < 1e-3 * np.linalg.norm(theirs)


def test_with_the_papers_values_it_is_the_papers_study():
    keys = {"snr_db": [10, 13], "realizations": 60, "processors": ["bartlett", "gibbs", "exact"]}
    keys |= {"iterations": 40, "burn_in": 10, "pfa": 0.1, "detection": True}
    theirs = run_trials(MonteCarlo(**keys, range_step_m=100, tone_spread_db=0), 1)
    grid = {"ranges_m": [100, 5000, 100], "depths_m": [2, 72, 2]}
    ours = run(**keys, **grid, **FIXED, phone_depths_m="14.95:72.45:2.5")
    for name in "pcl", "pcl_difference_low", "pd", "located_pd", "pd_difference_high":
        xr.testing.assert_equal(ours[name], theirs.sel(statistic="ratio", drop=True)[name])


def test_the_snr_is_that_of_each_tone_over_the_array():
    study = setup(snr_db=13, tone_levels_db=[0, -6], phone_depths_m=[10, 50, 22], **FIXED)
    data = simulate(study, 1, range(400)).squeeze("snr_db")
    signal = data.spectrum.to_numpy()[..., None] * field_in(study.environment, [10, 50, 22])
    noise_power = np.mean(abs(data.pressure - signal) ** 2).item()
    assert_allclose((abs(signal) ** 2).sum(-1).mean(0) / noise_power, [10**1.3, 10**0.7], rtol=0.05)


def test_a_source_level_gives_the_snr_of_the_sonar_equation():
    found = run(source_level_db=[120, 130], noise_level_db=60, realizations=2, **FIXED)
    gains = (abs(field_in(setup().environment, setup().phones_m)) ** 2).sum(-1)
    assert_allclose(found.mean_snr_db, np.array([60, 70]) + 10 * np.log10(gains.mean()))
    assert found.pcl.dims == ("processor", "source_level_db")


def test_nested_keys_change_the_true_ocean_alone():
    truth = {"water_depth_m": 75, "sediments": {"0": {"sound_speed_m_s": 1600}}}
    study = setup(
        environment={"bottom": {"sound_speed_m_s": 1800}}, true_environment=truth, **FIXED
    )
    assert (study.environment.water_depth_m, study.truth.bottom.sound_speed_m_s) == (73, 1800)
    ocean = study.environment.with_values(
        {"water_depth_m": 75, "sediments.0.sound_speed_m_s": 1600}
    )
    assert_same_field(fields(study)[0][0], field_in(ocean, study.phones_m))
    other = setup(true_environment="pekeris", **{"true_environment.water_depth_m": 90})
    assert (other.truth.water_depth_m, other.truth.sediments) == (90, ())


def test_each_realization_has_the_ocean_and_array_that_were_drawn_for_it():
    laws = {"array_tilt_m": [-3, 3], "array_offset_m": 0.5, "water_depth_m": {"sd": 0.4}}
    study = setup(mismatch=laws | {"bottom.sound_speed_m_s": [1700, 1800]}, **FIXED)
    ours, data = fields(study, 200)
    assert kstest(data.true_array_tilt_m, "uniform", (-3, 6)).pvalue > 0.01
    assert kstest((data.true_water_depth_m - 73) / 0.4, "norm").pvalue > 0.01
    for index in range(3):
        drawn, names = data.isel(realization=index), ("water_depth_m", "bottom.sound_speed_m_s")
        ocean = study.environment.with_values({name: drawn[f"true_{name}"] for name in names})
        tilt_deg = np.degrees(np.arctan(drawn.true_array_tilt_m.item() / np.ptp(study.phones_m)))
        assert_same_field(ours[index], field_in(ocean, study.phones_m + 0.5, tilt_deg))


@pytest.mark.parametrize("sloping", [False, True])
@pytest.mark.parametrize("name", ["water_shape_1_m_s", "seabed_speed_change_m_s", "water_depth_m"])
def test_a_default_prior_moves_the_field(name, sloping):
    keys = FIXED | ({"environment.water_depth_m": SLOPE} if sloping else {})
    stated, (moved, _) = fields(setup(**keys))[0], fields(setup(mismatch=name, **keys), 4)
    errors = np.linalg.norm(moved - stated, axis=(1, 2)) / np.linalg.norm(stated)
    assert errors.min() > 2e-3
    assert np.ptp(errors) > 2e-3
    none = 73 if name == "water_depth_m" else 0
    assert_same_field(fields(setup(mismatch={name: none}, **keys))[0], stated)


def test_a_nested_key_adds_to_a_list_of_default_priors():
    study = setup(mismatch="all", **{"mismatch.array_tilt_m": 2})
    assert study.mismatch == {"all": "default", "array_tilt_m": 2}
    data = simulate(study, 1, range(2))
    assert (data.true_array_tilt_m == 2).all()
    assert np.ptp(data.true_water_shape_4_m_s.to_numpy()) > 0


def test_phone_gains_have_their_spread_and_are_common_to_the_tones():
    study = setup(phone_gain_sd_db=2, phone_phase_sd_deg=10, **FIXED)
    gains = fields(study, 100)[0] / field_in(study.environment, study.phones_m)
    assert_allclose(gains[:, 0], gains[:, 1], rtol=0.02)
    spreads = 20 * np.log10(abs(gains)).std(), np.angle(gains, deg=True).std()
    assert_allclose(spreads, [2, 10], rtol=0.05)


def test_the_noise_has_the_surfaces_covariance_and_the_interferers():
    keys = {"interferer_snr_db": 7, "interferer_range_m": 900, "interferer_depth_m": 5}
    study = setup(
        surface_noise_share=0.8, snapshots=1000, snr_db=-100, phone_depths_m="20:34:2", **keys
    )
    data, other = simulate(study, 1, range(30)), field_in(study.truth, study.phones_m, 0, (900, 5))
    for tone, field in enumerate(other / np.linalg.norm(other, axis=-1, keepdims=True)):
        surface = surface_noise_covariance(study.truth, (175, 375)[tone], study.phones_m)
        expected = 0.2 * np.eye(8) + 0.8 * surface + 10**0.7 * np.outer(field, field.conj())
        for noise in data.noise_alone, data.pressure:
            x = noise.isel(frequency_hz=tone).to_numpy().reshape(-1, 8)
            assert_allclose(x.T @ x.conj() / (2 * len(x)), expected, atol=0.05)


def test_the_exact_posterior_meets_the_bound_on_a_fine_grid():
    grid = {"ranges_m": [1985, 2015, 0.25], "depths_m": [34.5, 37.5, 0.05], "snapshots": 2}
    found = run(**grid, **FIXED, snr_db=22, processors="exact", realizations=400).squeeze()
    for axis in "range", "depth":
        assert 0.9 < found[f"{axis}_rmse_m"] / found[f"{axis}_bound_m"] < 1.12
    errors_m = found.range_estimate_m - found.true_range_m
    assert_allclose(
        [found.range_rmse_m, found.range_bias_m],
        [np.hypot.reduce(errors_m.values) / 20, errors_m.mean()],
    )


def test_the_bound_in_coloured_noise_inverts_the_whole_fisher_matrix():
    keys = {"interferer_snr_db": 20, "interferer_range_m": 2030, "interferer_depth_m": 34}
    study = setup(**keys, **FIXED, frequencies_hz=175, snr_db=10, snapshots=3)

    def field(*source_m):
        return field_in(study.truth, study.phones_m, 0, source_m)[0]

    g, other = field(2000, 36), field(2030, 34) / np.linalg.norm(field(2030, 34))
    noise = np.eye(24) + 100 * np.outer(other, other.conj())
    slopes = [
        (field(2000 + r, 36 + z) - field(2000 - r, 36 - z)) / 2e-3 for r, z in 1e-3 * np.eye(2)
    ]
    jacobian = np.array([*slopes, g, 1j * g]).T * np.sqrt(10) / np.linalg.norm(g)
    fisher = 2 * 3 * (jacobian.conj().T @ np.linalg.solve(noise, jacobian)).real
    expected = np.sqrt(np.linalg.inv(fisher).diagonal()[:2])
    assert_allclose(simulate(study, 1, range(1)).bound_m.squeeze(), expected, rtol=1e-3)


def test_one_mode_bounds_nothing():
    found = run(environment="pekeris", frequencies_hz=12, realizations=2, snr_db=20)
    assert np.isinf(found.range_bound_m).all()


def test_the_intervals_of_the_errors_cover():
    """Each of 300 "levels" is a study of its own, with errors of mean 1 and deviations 2 and 3."""
    errors = 1 + np.random.default_rng(0).normal(size=(200, 2, 300, 2)) * [[[2]], [[3]]]
    dims = "realization", "processor", "snr_db", "axis"
    outcomes = xr.Dataset(
        {"estimate_m": (dims, errors)}, {"processor": ["a", "b"], "axis": ["range", "depth"]}
    )
    zeros = 0 * outcomes.estimate_m.isel(processor=0, drop=True)
    outcomes = outcomes.assign(source_m=zeros.isel(snr_db=0), bound_m=zeros)
    found = position_errors(outcomes, "a", 1).sel(processor="b", quantile=0.5)
    truths = {"rmse": 10**0.5, "bias": 1, "rmse_difference": 10**0.5 - 5**0.5, "error": 2.1370}
    for name, truth in truths.items():
        covered = (found[f"range_{name}_m_low"] < truth) & (truth < found[f"range_{name}_m_high"])
        assert 0.91 < covered.mean() < 0.99, name


def test_a_slope_is_located_when_known_and_is_a_mirage_when_not():
    keys = {"snr_db": 30, "realizations": 20, "ranges_m": [1000, 3000, 20], "processors": "exact"}
    keys |= {"source_range_m": 2500, "source_depth_m": [30, 50], "depths_m": [2, 72, 2]}
    assert run(**keys, **{"environment.water_depth_m": SLOPE}).pcl == 1
    flat = run(**keys, **{"true_environment.water_depth_m": SLOPE})
    # The range comes out scaled by the water's depth at the array over that at the source.
    assert_allclose(flat.range_estimate_m.median(), 2500 * 73 / 89.9, rtol=0.04)


def test_over_mud_data_and_replicas_are_the_whole_field():
    mud = {"sound_speed_m_s": 1480, "density_g_cm3": 1.4}
    keys = FIXED | {"environment": "pekeris", "environment.bottom": mud, "snr_db": 30}
    study = setup(**keys, mismatch={"array_tilt_m": 4})
    tilt_deg = np.degrees(np.arctan(4 / np.ptp(study.phones_m)))
    wholes = (solve_whole_field(study.truth, tone_hz, 1000) for tone_hz in (175, 375))
    expected = [pressure(each, study.phones_m, 2000, 36, tilt_deg)[0, 0] for each in wholes]
    assert_same_field(fields(study)[0][0], np.array(expected))
    assert (run(**keys, realizations=3).pcl == 1).all()
    with pytest.raises(InputError, match="no mode is trapped"):
        run(**keys, propagation="trapped")


def test_over_a_slope_the_whole_field_and_the_trapped_modes_agree_far_out():
    keys = {"environment.water_depth_m": SLOPE, "frequencies_hz": 100, "mismatch.array_tilt_m": 3}
    keys |= {"phone_depths_m": "10:70:12", "source_range_m": 3000, "source_depth_m": 80}
    keys["depths_m"] = [4, 80, 4]
    (trapped, first), (whole, second) = (
        fields(setup(**keys, propagation=kind)) for kind in ("trapped", "whole")
    )
    assert 1e-3 < np.linalg.norm(trapped - whole) / np.linalg.norm(whole) < 0.15
    assert_allclose(first.bound_m, second.bound_m, rtol=0.15)


def test_a_drawn_source_stays_in_the_water():
    study = setup(**{"true_environment.water_depth_m": {"range_m": [0, 3000], "depth_m": [73, 40]}})
    range_m, depth_m = simulate(study, 1, range(30)).source_m.to_numpy().T
    assert 0.9 < (depth_m / (73 - 0.011 * range_m)).max() <= 1


def test_locate_finds_the_source_of_a_tilted_array_that_bartlett_misses():
    keys = {"processors": ["bartlett", "locate"], "mismatch": {"array_tilt_m": 5}, **FIXED}
    found = run(**keys, snr_db=30, realizations=1, ranges_m=[1500, 2500, 50]).squeeze()
    assert found.pcl.to_numpy().tolist() == [0, 1]
    assert found.range_rmse_m.sel(processor="locate") < 50


def test_a_withheld_estimate_has_no_error_but_is_counted():
    study = setup(snr_db=[5, 10], realizations=4)
    outcomes = STUDY.call("process", study, 1, simulate(study, 1, range(4)))
    outcomes.estimate_m[:] = outcomes.source_m.to_numpy()[:, None, None] + 3
    outcomes.estimate_m[:, 1, 0] = outcomes.estimate_m[0, 1, 1] = np.nan
    found = STUDY.call("summarize", study, 1, outcomes).sel(processor="exact")
    assert_allclose([found.withheld, found.range_rmse_m], [[1, 0.25], [np.nan, 3]])
    assert_allclose(found.range_error_m.sel(snr_db=10, quantile=[0.75, 0.8]), [3, np.inf])


@pytest.mark.parametrize(
    "keys",
    [{"detection": True}, {"processors": "sbl", "source_level_db": 130, "noise_level_db": 60}],
)
def test_the_figures_draw(keys):
    found = run(realizations=10, **keys)
    for drawing in STUDY.study.drawings:
        drawing.draw(found).draw_without_rendering()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"snr_db": 3, "source_level_db": 100, "noise_level_db": 50}, "not both"),
        ({"source_level_db": 100}, "go together"),
        ({"tone_levels_db": [1, 2, 3]}, "one for each of 2 tones"),
        ({"phone_depths_m": [10, 80]}, "phone_depths_m .80. lies below the 73 m"),
        ({"depths_m": [2, 90, 2]}, "depths_m .90. lies below"),
        ({"ranges_m": [0, 900, 10]}, "ranges_m must start beyond"),
        ({"source_depth_m": 60, "true_environment.water_depth_m": 50}, "below the 50 m"),
        ({"source_range_m": [3000, 1000]}, "source_range_m: .*lower end first"),
        ({"source_range_m": 0}, "source_range_m must be above 0"),
        ({"interferer_range_m": 900}, "needs its level"),
        ({"mismatch": "tilt_m"}, "did you mean 'array_tilt_m'"),
        ({"mismatch": {"array_tilt_m": "some"}}, "array_tilt_m: expected a number"),
        ({"mismatch": {"array_tilt_m": ["a", 2]}}, "array_tilt_m: "),
        ({"mismatch": {"water_depth_m": [1, 2]}}, "the depth itself"),
        ({"mismatch": {"water_depth_m": [-1, 1]}}, "the depth itself"),
        ({"mismatch": ["bottom.sound_speed_m_s"]}, "no default prior"),
        ({"training": {"ranges_m": [1, 2, 1]}}, "training: unknown key 'ranges_m'"),
        ({"snapshots": 1000}, "above the limit"),
    ],
)
def test_impossible_parameters_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        setup(**keys)


def test_mvdr_detects_a_very_strong_source_between_the_nodes():
    keys = {"snr_db": 60, "snapshots": 50, "ranges_m": [1000, 2000, 20], "pfa": 0.05}
    keys["detection"] = True
    assert run(processors="mvdr", realizations=40, **keys).pd.item() == 1


@pytest.mark.parametrize(
    ("keys", "cause"),
    [({"ranges_m": [1, 5, 0.02]}, "in metres"), ({"source_range_m": 9000}, "outside the grid")],
)
def test_a_grid_on_which_the_score_means_nothing_is_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        setup(**keys)


def test_the_captions_state_the_mismatch_and_the_options():
    processors = ["bartlett", {"method": "matched_mode", "modes": 6}]
    keys = {"true_environment.water_depth_m": 73.5, "phone_gain_sd_db": 1, "realizations": 2}
    assert run(processors=processors, **keys).departures == (
        "true water_depth_m 73.5; phone_gain_sd_db 1; matched_mode with modes 6"
    )
