import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

from pingfield import experiments
from pingfield.errors import InputError
from pingfield.experiments.mfp._processors import PROCESSORS
from pingfield.experiments.mfp._scenario import Scenario
from pingfield.experiments.mfp._study import Study, process, run_study, simulate
from pingfield.figures import catalogue
from pingfield.figures.mfp._series import LABELS
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import log_marginal, probabilities
from pingfield.mfp.simulation import noisy_snapshots

SMALL = {"range_step_m": 100, "depth_from_m": 4, "depth_step_m": 4, "iterations": 60, "burn_in": 10}
TINY = {
    "mfp_localization": {"realizations": 12, "snr_db": 12.5, "processors": "exact"},
    "mfp_four_tones": {"realizations": 3, "detection": False},
    "mfp_examples": {"phase_trials": 2, "true_phase_rad": 4},
    "mfp_sea_trial": {"positions": 2},
    "mfp_mixing": {"realizations": 2, "snr_db": 10},
    "mfp_off_grid": {"realizations": 2, "range_offset_m": 5, "depth_offset_m": 0},
    "mfp_gap": {"realizations": 2},
    "mfp_sensitivity": {"realizations": 2, "variants": ["slower_seabed", "coarser_grid"]},
}


def test_credible_sets_cover_sources_drawn_from_the_prior(rng):
    scenario = Scenario()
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
    study = Study(snr_db=13, snr_definition=definition)
    data = simulate(study, 1, range(500)).squeeze("snr_db")
    signal = data.spectrum.to_numpy()[..., None] * study.source_field()
    assert_allclose((abs(signal) ** 2).sum(-1) / noise_power, 10**1.3)
    for noise in data.pressure - signal, data.noise_alone:
        assert_allclose([noise.real.var(), noise.imag.var()], 1, atol=0.03)


def test_outcomes_depend_on_neither_chunks_nor_the_other_processors():
    study = Study(**SMALL, snr_db=[10, 14], processors=list(PROCESSORS))

    def outcomes(study, indices):
        return process(study, 1, simulate(study, 1, indices))

    whole = outcomes(study, range(12))
    parts = [outcomes(study, indices) for indices in (range(1), range(1, 12))]
    xr.testing.assert_identical(xr.concat(parts, "realization"), whole)
    alone = outcomes(study.model_copy(update={"processors": ("gibbs",)}), range(12))
    xr.testing.assert_identical(alone, whole.sel(processor=["gibbs"]))


def test_a_strong_source_is_found_unless_the_water_depth_is_wrong():
    names = [name for name in PROCESSORS if name not in ("gibbs", "gibbs_raw")]
    keys = SMALL | {"snr_db": 30, "realizations": 10, "processors": names, "pfa": 0.1}
    matched = run_study(Study(**keys), 1)
    assert (matched.pcl == 1).all()
    assert (matched.located_pd == 1).all()
    assert run_study(Study(**keys, water_depth_mismatch_m=10), 1).pcl.max() < 0.5


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"iterations": 100}, "burn_in must be less than iterations"),
        ({"source_depth_m": 80}, "source_depth_m .* below the 73 m"),
        ({"processors": "gibs"}, "did you mean 'gibbs'"),
        ({"snr_db": [10, 10]}, "snr_db: a value is given twice"),
        ({"range_step_m": 0.01}, "range_step_m.* above the limit"),
        ({"frequencies_hz": [3, 175]}, "3 Hz is below the waveguide's cut-off"),
        ({"water_depth_mismatch_m": -80}, "leaves no water"),
    ],
)
def test_impossible_parameters_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        Study.parse(keys)


def test_every_figure_draws_under_another_config():
    assert set(PROCESSORS) <= set(LABELS)
    data = {}
    for name, keys in TINY.items():
        experiment = experiments.load(name)
        data[name] = experiment.run(experiment.model.parse(SMALL | keys), 1)
    modules = "mfp.examples", "mfp.performance", "mfp.extras"
    drawings = [drawing for module in modules for drawing in catalogue.drawings(module)]
    assert {f"mfp/fig{number:02}" for number in range(1, 12)} <= {d.path for d in drawings}
    for drawing in drawings:
        assert drawing.draw(*(data[name] for name in drawing.datasets)).axes
