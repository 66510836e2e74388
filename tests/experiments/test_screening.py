"""The bound that spares the calibration study most of its pings."""

import numpy as np
import pytest

from pingfield.active.contract import page
from pingfield.active.normalizers import Normalizer
from pingfield.experiments.page._screening import Screen


@pytest.mark.parametrize(("window", "guard", "samples"), [(8, 0, 30), (50, 10, 60), (700, 3, 2000)])
def test_no_ping_exceeds_the_bound_and_it_is_close(window, guard, samples):
    kinds, biases = ("trimmed_mean", "cell_averaging", "order_statistic"), (2.8, 5.3)
    normalizers = [Normalizer(kind=kind, window=window, guard=guard) for kind in kinds]
    power = np.random.default_rng(0).exponential(2, (60, samples))
    power[:5] *= np.array([1e-3, 0.1, 0.5, 3, 100])[:, None]
    bound = Screen(normalizers, samples).bound(power, biases)
    true = np.array(
        [[page(n.normalize(power), bias=b).max(-1) for b in biases] for n in normalizers]
    )
    assert (bound >= true).all()
    assert np.median(bound[:, 1]) < 1.6 * np.median(true[:, 1])
