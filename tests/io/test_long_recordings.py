"""`track` reads a time series as `detect` does."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from pingfield.errors import InputError
from pingfield.io.long_recordings import open_long_recording
from pingfield.io.recordings import open_recording
from pingfield.options.array import LongReading

SOUND, TIMES_S = np.random.default_rng(0).normal(size=(1000, 3)), np.arange(1000) / 500


def read(source, **options):
    with open_long_recording(source, LongReading(window_s=1, **options)) as found:
        np.testing.assert_allclose(found.data.read(0, 1000), SOUND.T)
        return found


@pytest.mark.parametrize(
    "source",
    [
        {"x": SOUND, "sampling_frequency": 500, "depth_m": [1, 2, 3]},
        {"x": SOUND.T, "Fs_kHz": 0.5},
        {"run.x": SOUND, "run.timestamp": 1.7e9 + TIMES_S},
        xr.DataArray(SOUND, {"time_ms": 1e3 * TIMES_S}, ("time_ms", "hydrophone")),
        pd.DataFrame(SOUND[:, [2, 0, 1]], columns=["ch10", "ch8", "ch9"]).assign(time_s=TIMES_S),
        pd.DataFrame(SOUND, columns=["ch1", "ch2", "ch3"]).assign(time_s=TIMES_S),
    ],
)
def test_the_names_that_detect_knows(source):
    assert read(source).data.rate_hz == 500


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"t": TIMES_S}, "rate of 2000 Hz, but t gives 500"),
        ({"decimation": 4}, "before decimation"),
    ],
)
def test_a_rate_in_doubt_is_refused_by_both_until_it_is_given(extra, message):
    source = {"x": SOUND.T, "fs": 2000} | extra
    with pytest.raises(InputError, match=message):
        read(source)
    with pytest.raises(InputError, match=message), open_recording(source):
        pass
    found = read(source, sample_rate_hz=500)
    assert found.data.rate_hz == 500
    assert found.notes == ["the file states 2000 Hz; sample_rate_hz was used instead"]
