import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.stats import kstest

from pingfield import studies
from pingfield.errors import InputError
from pingfield.figures.sweep import draw_sweep
from pingfield.io.netcdf import read_netcdf
from pingfield.mfp import processors
from pingfield.mfp.detection import statistics
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import log_marginal, probabilities
from pingfield.mfp.simulation import noisy_snapshots
from pingfield.pipeline.recipes import Recipe
from pingfield.pipeline.sweeps.grid import tidy
from pingfield.report.table_one import table_one, table_one_latex, table_one_title
from pingfield.runtime.resources import ROOT
from pingfield.studies.mfp._cases import TWO_TONES
from pingfield.studies.mfp._figures import LABELS
from pingfield.studies.mfp._monte_carlo import MonteCarlo, process, run_trials, simulate
from pingfield.studies.mfp._processors import PROCESSORS
from pingfield.studies.mfp._scenario import FITTED_NOTE, Scenario

OWN = f"{ROOT}/examples/white_noise_constraint.py:white_noise_constraint"
SMALL = {"range_step_m": 100, "depth_from_m": 4, "depth_step_m": 4, "iterations": 60, "burn_in": 10}
TINY = {
    "mfp_localization": {"realizations": 12, "snr_db": 12.5, "processors": [OWN, "mvdr"]},
    "mfp_four_tones": {"realizations": 3, "detection": False, "processors": OWN},
    "mfp_examples": {"phase_trials": 2, "true_phase_rad": 4},
    "mfp_sea_trial": {"positions": 2},
    "mfp_mixing": {"realizations": 2, "snr_db": 10},
    "mfp_off_grid": {
        "realizations": 2,
        "range_offset_m": 5,
        "depth_offset_m": 0,
        "processors": OWN,
    },
    "mfp_gap": {"realizations": 2, "processors": ["gibbs", OWN], "cases": [TWO_TONES]},
    "mfp_tone_levels": {
        "realizations": 2,
        "mapped_spread_db": 3,
        "snr_db": 10,
        "seabed_changes_m_s": 9,
    },
    "mfp_sensitivity": {"realizations": 2, "variants": ["slower_seabed", "coarser_grid"]},
}


def test_credible_sets_cover_sources_drawn_from_the_prior(rng):
    scenario = Scenario(tone_spread_db=0)
    replicas = scenario.replicas()
    levels = []
    for cell in rng.integers(replicas.unit.shape[1], size=2000):
        field = replicas.unit[:, cell]
        spectrum = scenario.spectrum(field, 14, rng.uniform(-np.pi, np.pi, 2))[0]
        data = Observation.from_snapshots(noisy_snapshots(field, spectrum, rng))
        posterior = probabilities(log_marginal(data, replicas, variance_per_tone=False))
        # The level of the smallest set that holds the source, with its last cell at random.
        at_source = posterior.flat[cell]
        levels.append(posterior[posterior > at_source].sum() + rng.random() * at_source)
    assert 0.87 <= np.mean(np.array(levels) <= 0.9) <= 0.93


@pytest.mark.parametrize(("definition", "noise_power"), [("per_part", 1), ("usual", 2)])
def test_realizations_have_the_stated_snr(definition, noise_power):
    study = MonteCarlo(snr_db=13, snr_definition=definition, tone_spread_db=0)
    data = simulate(study, 1, range(500)).squeeze("snr_db")
    signal = data.spectrum.to_numpy()[..., None] * study.source_field()
    assert_allclose((abs(signal) ** 2).sum(-1) / noise_power, 10**1.3)
    for noise in data.pressure - signal, data.noise_alone:
        assert_allclose([noise.real.var(), noise.imag.var()], 1, atol=0.03)


@pytest.mark.parametrize("spread_db", [12, -6])
def test_levels_fall_with_log_frequency_and_keep_their_mean(spread_db):
    study = MonteCarlo(snr_db=13, frequencies_hz=[400, 50, 100], tone_spread_db=spread_db)
    signal = simulate(study, 1, range(1)).spectrum.to_numpy()[0, 0, :, None] * study.source_field()
    snr = (abs(signal) ** 2).sum(-1) / 2
    assert_allclose(snr.mean(), 10**1.3)
    assert_allclose(10 * np.log10(snr[1] / snr), [spread_db, 0, spread_db / 3])


def test_a_source_drawn_anywhere_is_scored_where_it_is():
    study = MonteCarlo(source_position="anywhere", snr_db=30, processors="exact", detection=False)
    realizations = simulate(study, 1, range(100))
    range_m, depth_m = realizations.source_m.to_numpy().T
    assert kstest(range_m, "uniform", (100, 4900)).pvalue > 0.01
    assert kstest(depth_m, "uniform", (2, 70)).pvalue > 0.01
    assert process(study, 1, realizations).located.mean() > 0.9


def test_snapshots_help_every_processor_and_heavy_loading_turns_mvdr_into_bartlett():
    names = ["bartlett", "mvdr", "gibbs", "known_spectrum"]
    keys = SMALL | {"snr_db": 6, "realizations": 30, "processors": names, "detection": False}
    one, many = (run_trials(MonteCarlo(**keys, snapshots=count), 1).pcl for count in (1, 30))
    assert (one < 0.4).all()
    assert (many > 0.7).all()

    # For one tone, 1/Gᴴ(K + εI)⁻¹G rises with GᴴKG once ε is large.
    keys |= {
        "tone_spread_db": 0,
        "frequencies_hz": 175,
        "snapshots": 24,
        "snr_db": 0,
        "processors": names[:2],
    }
    light, heavy = (run_trials(MonteCarlo(**keys, diagonal_loading=x), 1) for x in (1e-4, 100))
    assert light.pcl_difference_high.sel(processor="mvdr") < 0
    assert abs(heavy.pcl_difference.sel(processor="mvdr")) < 0.04


def test_each_processor_detects_by_its_own_statistic():
    study = MonteCarlo(**SMALL, snr_db=10, processors=["bartlett", "mvdr", "first_phone", "exact"])
    realizations = simulate(study, 1, range(5))
    found = process(study, 1, realizations).noise_alone.sel(statistic="ratio")
    data = Observation.from_snapshots(realizations.noise_alone.to_numpy()[:, :, None])
    functions = processors.bartlett, processors.mvdr, processors.first_phone_bartlett
    expected = [function(data, study.replicas()).max((1, 2)) for function in functions]
    expected[1] /= np.median(processors.mvdr(data, study.replicas()), (1, 2))
    expected.append(statistics(data, study.replicas(), variance_per_tone=False).ratio)
    assert_allclose(found.T, expected, rtol=1e-3)


def test_a_function_gives_the_same_results_as_a_users_and_built_in():
    names = ["exact", "first_phone", "pingfield.mfp.processors:first_phone_bartlett"]
    keys = SMALL | {"snr_db": 12, "realizations": 40, "pfa": 0.1, "baseline": "first_phone"}
    found = run_trials(MonteCarlo(**keys, processors=names), 1)
    own, built_in = (found.sel(processor=n, drop=True) for n in ("first_phone_bartlett", names[1]))
    kept = ["pcl", "pd", "located_pd", "pcl_difference", "pd_difference"]
    xr.testing.assert_identical(own[kept], built_in[kept])
    assert_allclose(found.pcl_difference, found.pcl - built_in.pcl)
    assert_allclose(found.pd_difference, found.pd - built_in.pd, atol=1e-12)
    assert found.pcl_difference_low.sel(processor="exact") > 0


def test_outcomes_depend_on_neither_chunks_nor_the_other_processors():
    study = MonteCarlo(**SMALL, snr_db=[10, 14], processors=list(PROCESSORS))

    def outcomes(study, indices):
        return process(study, 1, simulate(study, 1, indices))

    whole = outcomes(study, range(12))
    parts = [outcomes(study, indices) for indices in (range(1), range(1, 12))]
    xr.testing.assert_identical(xr.concat(parts, "realization"), whole)
    alone = outcomes(study.model_copy(update={"processors": ("gibbs",)}), range(12))
    xr.testing.assert_identical(alone, whole.sel(processor=["gibbs"]))


def test_a_strong_source_is_found_unless_the_water_depth_is_wrong():
    names = list(PROCESSORS)
    keys = SMALL | {"snr_db": 30, "realizations": 10, "processors": names, "pfa": 0.1}
    matched = run_trials(MonteCarlo(**keys), 1)
    assert (matched.pcl == 1).all()
    assert (matched.located_pd == 1).all()
    assert run_trials(MonteCarlo(**keys, water_depth_mismatch_m=10), 1).pcl.max() < 0.5


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"iterations": 100}, "burn_in must be less than iterations"),
        ({"source_depth_m": 80}, "source_depth_m .* below the 73 m"),
        ({"processors": "gibs"}, "did you mean 'gibbs'"),
        ({"baseline": "mvdr"}, "baseline: unknown processor 'mvdr'"),
        ({"processors": "nowhere.py:mine"}, "nowhere.py: no such file"),
        ({"snapshots": 1000}, "snapshots.* above the limit"),
        ({"snr_db": [10, 10]}, "snr_db: a value is given twice"),
        ({"range_step_m": 0.01}, "range_step_m.* above the limit"),
        ({"frequencies_hz": [3, 175]}, "3 Hz is below the waveguide's cut-off"),
        ({"water_depth_mismatch_m": -80}, "leaves no water"),
    ],
)
def test_impossible_parameters_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        MonteCarlo.parse(keys)


def test_every_figure_draws_under_another_config():
    assert set(PROCESSORS) <= set(LABELS)
    data = {}
    for name, keys in TINY.items():
        experiment = studies.load(name)
        data[name] = experiment.run(experiment.model.parse(SMALL | keys), 1)
    drawings = [each for s in studies.built_in() if s.name in data for each in s.drawings]
    assert {f"mfp/fig{number:02}" for number in range(1, 12)} <= {d.path for d in drawings}
    for drawing in drawings:
        drawn = drawing.draw(*(data[name] for name in drawing.datasets))
        # Figure 1 shows only the site, and Figure 11 is a notice that detection was left out.
        assert (FITTED_NOTE in drawn.get_suptitle()) == (
            drawing.path[-5:] not in ("fig01", "fig11")
        )


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("mfp_localization", {"frequencies_hz": [100, 400]}),
        ("mfp_sea_trial", {"second_tones_hz": [100, 400]}),
        ("mfp_gap", {"cases": [{"frequencies_hz": 90, "snr_db": 9, "pfa": 0.1}]}),
        *((name, {"environment": "pekeris"}) for name in TINY),
    ],
)
def test_the_fitted_spread_stays_with_the_papers_ocean_and_tones(name, keys):
    model = studies.load(name).model
    with pytest.raises(InputError, match=r"tone_spread_db was fitted.*mfp_comparison"):
        model.parse(keys)
    assert model.parse(keys | {"tone_spread_db": 3}).spread_db == 3


@pytest.mark.parametrize(
    ("keys", "note"),
    [
        ({}, FITTED_NOTE),
        ({"phones": 12}, f"{FITTED_NOTE}. Not the paper's set-up"),
        ({"environment": "pekeris", "tone_spread_db": 0}, "Not the paper's set-up"),
    ],
)
def test_a_result_says_if_it_is_fitted_or_not_the_papers(keys, note, tmp_path):
    study = studies.load("mfp_localization")
    setup = study.model.parse(keys | {"realizations": 2, "processors": "exact", "detection": False})
    Recipe.of(study, setup, 1).store(study.run(setup, 1), tmp_path / "stored.nc")
    data = read_netcdf(tmp_path / "stored.nc")
    assert set(table_one(data).note) == {note}
    assert all(part in table_one_latex(data) for part in note.split(". "))
    assert ("Table I" in table_one_title(data)) == (not keys)
    assert study.study.drawings[0].draw(data).get_suptitle() == note
    assert (FITTED_NOTE in draw_sweep(data).get_suptitle()) == (FITTED_NOTE in note)
    assert ("note" in tidy(data)) == (FITTED_NOTE in note)
