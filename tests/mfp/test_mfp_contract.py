"""Every built-in processor keeps the contract, and each broken rule is named."""

import numpy as np
import pytest

from pingfield.errors import InputError
from pingfield.mfp.contract import check_processor
from pingfield.mfp.observation import Observation
from pingfield.mfp.processors import bartlett
from pingfield.runtime import own
from pingfield.runtime.resources import ROOT
from pingfield.studies.mfp._monte_carlo import MonteCarlo, run_trials
from pingfield.studies.mfp._processors import PROCESSORS, Trial

SMALL = {"range_step_m": 500, "depth_step_m": 10, "realizations": 2, "snr_db": 10}
STUDY = MonteCarlo(range_from_m=1000, range_step_m=200, depth_step_m=6, iterations=60, burn_in=30)
EXAMPLE = f"{ROOT}/examples/white_noise_constraint.py:white_noise_constraint"


@pytest.mark.parametrize("name", PROCESSORS)
def test_a_built_in_processor_keeps_the_contract(name):
    def function(data, replicas):
        vectors = data.vectors.reshape(-1, *data.vectors.shape[-3:])
        rows, spectra = Observation.from_snapshots(vectors), np.ones((len(vectors), 2))
        trial = Trial(STUDY, replicas, rows, spectra, (30,) * len(vectors), seed=1, index=0)
        return PROCESSORS[name].surface(trial).reshape(*data.batch, *replicas.grid)

    check_processor(function, STUDY.replicas())


def test_the_example_keeps_the_contract():
    check_processor(own.resolve(EXAMPLE, {}, "processor"), STUDY.replicas())


def scaling_in_place(data, replicas):
    data.vectors[...] *= 2
    return bartlett(data, replicas)


def unbatched(data, replicas):
    products = np.einsum("tcp,tvp->tvc", replicas.unit.conj(), data.vectors)
    return replicas.on_grid((abs(products) ** 2).sum((0, 1)))


@pytest.mark.parametrize(
    ("function", "rule"),
    [
        (lambda d, r: None, "real numbers, not None"),
        (lambda d, r: bartlett(d, r) + 0j, "real numbers, not complex"),
        (lambda d, r: bartlett(d, r).ravel(), "return the shape"),
        (lambda d, r: bartlett(d, r) * np.nan, "finite"),
        (scaling_in_place, "scaling_in_place must leave its input alone"),
        (lambda d, r: bartlett(d, r) * np.random.default_rng().uniform(1, 2, r.grid), "repeatable"),
        (unbatched, "as a batch"),
        (lambda d, r: bartlett(d, r) / bartlett(d, r).sum(), "as a batch"),
        (lambda d, r: -bartlett(d, r), "loud source"),
    ],
)
def test_a_broken_rule_is_named(function, rule):
    with pytest.raises(InputError, match=rule):
        check_processor(function, STUDY.replicas())


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return replicas.power(data.vectors)", "mine must return the shape"),
        ("return replicas.on_grid(replicas.power(data.vectors)[:, 0] * float('nan'))", "finite"),
        ("data.vectors[...] = 0", "read-only"),
    ],
)
def test_a_run_stops_at_a_broken_processor(tmp_path, body, message):
    (tmp_path / "mine.py").write_text(f"def mine(data, replicas):\n    {body}\n")
    with pytest.raises(ValueError, match=message):
        run_trials(MonteCarlo(**SMALL, processors=f"{tmp_path}/mine.py:mine"), 1)
