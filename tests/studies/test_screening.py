"""The screen that spares the calibration study most of its cells."""

import numpy as np
import pytest

from pingfield.active.contract import page
from pingfield.active.normalizers import Normalizer
from pingfield.studies.page._screening import Screen


@pytest.mark.parametrize(("window", "guard", "samples"), [(8, 0, 30), (50, 10, 60), (700, 3, 2000)])
@pytest.mark.parametrize("quantile", [0.1, 0.8])
def test_it_is_exact_above_its_floor_and_stays_below_otherwise(window, guard, samples, quantile):
    kinds, biases = ("trimmed_mean", "cell_averaging", "order_statistic"), (2.8, 5.3)
    normalizers = [Normalizer(kind=kind, window=window, guard=guard) for kind in kinds]
    power = np.random.default_rng(0).exponential(2, (60, samples))
    power[:5] *= np.array([1e-3, 0.1, 0.5, 3, 100])[:, None]
    true = np.array(
        [[page(n.normalize(power), bias=b).max(-1) for b in biases] for n in normalizers]
    )
    floors = np.quantile(true, quantile, axis=-1) + 0.01
    found = Screen(normalizers, samples).highest(power, biases, floors)
    above = true >= floors[..., None]
    assert above.any()
    np.testing.assert_array_equal(found >= floors[..., None], above)
    np.testing.assert_allclose(found[above], true[above], rtol=1e-9)
