import numpy as np
import pytest
import xarray as xr

from pingfield.studies._intervals import paired_difference


@pytest.mark.parametrize(
    ("trials", "gain", "loss"), [(2000, 0.1, 0.05), (40, 0.3, 0.02), (300, 0.004, 0), (20, 0.9, 0)]
)
def test_a_paired_interval_holds_the_true_difference(trials, gain, loss):
    draws = xr.DataArray(np.random.default_rng(0).random((2000, trials)), dims=["study", "trial"])
    both = (draws > gain) & (draws < (1 + gain - loss) / 2)
    found = paired_difference("d", both | (draws < gain), both | (draws > 1 - loss), "trial")
    value, low, high = found.values()
    assert ((low <= value) & (value <= high)).all()
    assert ((low <= gain - loss) & (gain - loss <= high)).mean() > 0.935
    assert (high - low).mean() < 2 * 1.96 * np.sqrt((gain + loss + 2 / trials) / trials)
