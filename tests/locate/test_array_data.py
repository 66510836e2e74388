from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import soundfile
import xarray as xr
from scipy.io import savemat

import pingfield
from pingfield.errors import InputError
from pingfield.io.array_data import read_array_data
from pingfield.mfp.simulation import complex_normal

CASES = Path(__file__).parents[1] / "io/cases"
AXES = {"frequency_hz": np.array([100.0, 130.0]), "depth_m": 5.0 * np.arange(1, 9)}
PRESSURE = complex_normal(np.random.default_rng(0), (2, 3, 8))
COVARIANCE = PRESSURE.mT @ PRESSURE.conj() / 3


def covariance_of(found):
    vectors = found.observation.vectors
    return vectors.mT @ vectors.conj() / found.observation.snapshots


def save(path, arrays):
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    elif path.suffix == ".mat":
        savemat(path, arrays)
    else:
        named = {k: ([f"{k}{n}" for n in range(np.ndim(v))], v) for k, v in arrays.items()}
        xr.Dataset(named).to_netcdf(path, auto_complex=True)
    return path


@pytest.mark.parametrize("suffix", [".npz", ".mat", ".nc"])
@pytest.mark.parametrize(
    "values",
    [
        {"pressure": PRESSURE},
        {"Pressure": PRESSURE.mT},
        {"pressure_real": PRESSURE.real, "pressure_imag": PRESSURE.imag},
        {"covariance": COVARIANCE, "snapshots": 3.0},
    ],
)
def test_every_format_gives_the_same_data(tmp_path, suffix, values):
    found = read_array_data(save(tmp_path / f"data{suffix}", AXES | values))
    np.testing.assert_array_equal(found.frequency_hz, AXES["frequency_hz"])
    np.testing.assert_array_equal(found.depth_m, AXES["depth_m"])
    np.testing.assert_allclose(covariance_of(found), COVARIANCE, atol=1e-12)
    assert found.observation.snapshots == 3
    assert found.observation.phased == ("covariance" not in values)


@pytest.mark.parametrize("shape", [(8,), (1, 8), (8, 1), (1, 1, 8)])
def test_one_snapshot_of_one_tone(shape):
    data = AXES | {"frequency_hz": 100, "pressure": PRESSURE[0, 0].reshape(shape)}
    np.testing.assert_array_equal(read_array_data(data).observation.vectors, PRESSURE[:1, :1])


def test_as_many_snapshots_as_phones_is_never_guessed():
    square = complex_normal(np.random.default_rng(1), (2, 8, 8))
    with pytest.raises(InputError, match="phone_axis"):
        read_array_data(AXES | {"pressure": square})
    told = read_array_data(AXES | {"pressure": square}, phone_axis=2)
    named = read_array_data(
        xr.Dataset({"pressure": (("frequency_hz", "depth_m", "t"), square)}, AXES)
    )
    np.testing.assert_array_equal(told.observation.vectors, square.mT)
    np.testing.assert_array_equal(named.observation.vectors, square.mT)


def test_faulty_phones_and_snapshots_are_left_out():
    pressure = np.tile(PRESSURE, 2)
    pressure[..., 0], pressure[..., 1], pressure[0, 2, 5] = 0, np.nan, np.inf
    pressure[..., 2] *= 100
    data = AXES | {"depth_m": np.arange(16.0), "pressure": pressure}
    found = read_array_data(data, skip_phones=[4], tones_hz=[100.2, 130], conjugate=True)
    np.testing.assert_array_equal(found.observation.vectors, pressure[:, :2, 4:].conj())
    np.testing.assert_array_equal(found.depth_m, np.arange(4, 16))
    assert len(found.notes) == 4


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"pressure": PRESSURE.real}, {}, "pressure is real"),
        ({"pressure": PRESSURE[..., 1:]}, {}, r"need \(2, 8\) or \(2, snapshots, 8\)"),
        ({"pressure": 0 * PRESSURE}, {}, "zero, NaN or infinite on every phone"),
        ({"pressure": 1e200 * PRESSURE}, {}, "zero, NaN or infinite on every phone"),
        ({"pressure": "text"}, {}, "neither 'pressure' nor 'covariance'"),
        ({"pressure": None, "covariance": np.triu(COVARIANCE)}, {}, "not Hermitian"),
        ({"depth_m": -AXES["depth_m"]}, {}, "count down from the surface"),
        ({"depth_m": np.ones(8)}, {}, "two depths or more"),
        ({"frequency_hz": [100, 100]}, {}, "100 Hz is given twice"),
        ({"frequency_hz": [100, np.nan]}, {}, "positive and finite"),
        ({"x_m": np.ones(7)}, {}, "7 values of x_m, but 8 phones"),
        ({"noise_covariance": np.triu(COVARIANCE)}, {}, "noise_covariance is not Hermitian"),
        ({}, {"tones_hz": [110]}, "no tone within 1% of 110 Hz"),
        ({}, {"snapshots": 5}, "is for a covariance"),
        ({}, {"skip_phones": [9]}, "cannot skip phone 9 of 8"),
        ({}, {"snapshot": 5}, "unknown key 'snapshot'"),
    ],
)
def test_errors_name_the_cause(change, options, message):
    with pytest.raises(InputError, match=message):
        read_array_data(AXES | {"pressure": PRESSURE} | change, **options)


def test_pickled_arrays_are_not_loaded(tmp_path):
    path = save(tmp_path / "data.npz", AXES | {"pressure": PRESSURE.astype(object)})
    with pytest.raises(InputError, match="pickled"):
        read_array_data(path)


@pytest.fixture
def sound(tmp_path):
    """Two tones 60 dB apart, neither on a bin, and their true pressure (tone, phone)."""
    tones_hz, true = np.array([100.3, 104.9]), PRESSURE[:, 0] * [[0.1], [1e-4]]
    waves = np.exp(2j * np.pi * np.outer(np.arange(4000) / 1000, tones_hz))
    soundfile.write(tmp_path / "array.WAV", (waves @ true).real, 1000, "FLOAT")
    return tmp_path / "array.WAV", tones_hz, true


def test_sound_gives_each_tones_amplitude_and_phase(sound):
    path, tones_hz, true = sound
    found = read_array_data(path, tones_hz=tones_hz, phone_depths_m=AXES["depth_m"], start_s=0.5)
    assert found.observation.snapshots == 6
    errors = np.linalg.norm(found.observation.vectors - true[:, None], axis=-1)
    assert ([1e-6, 0.04] * np.linalg.norm(true, axis=-1) > errors.T).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tones_hz": None}, "needs tones_hz and phone_depths_m"),
        ({"tones_hz": [600]}, "half the sample rate"),
        ({"snapshot_s": 0.2}, "cannot tell these tones apart"),
        ({"start_s": 5}, "no sound after 5 s"),
        ({"phone_depths_m": range(7)}, "8 channels, but 7 phone depths"),
        ({"phone_depths_m": range(5)}, "8 channels, but 5 phone depths"),
    ],
)
def test_sound_errors(sound, options, message):
    path, tones_hz, _ = sound
    with pytest.raises(InputError, match=message):
        read_array_data(path, **{"tones_hz": tones_hz, "phone_depths_m": range(8)} | options)


@pytest.mark.parametrize("order", ["fsz", "zsf", "szf", "fzs"])
def test_named_dimensions_may_come_in_any_order(tmp_path, order):
    cube = complex_normal(np.random.default_rng(1), (8, 8, 8))
    data = xr.Dataset(
        {"pressure": (list("fsz"), cube)},
        {"frequency_hz": ("f", 100.0 + np.arange(8)), "depth_m": ("z", AXES["depth_m"])},
    ).transpose(*order)
    data.to_netcdf(tmp_path / "data.nc", auto_complex=True)
    for source in data, tmp_path / "data.nc":
        np.testing.assert_array_equal(read_array_data(source).observation.vectors, cube)


def test_a_covariance_holds_no_more_snapshots_than_its_rank():
    found = read_array_data(AXES | {"covariance": COVARIANCE}, snapshots=100)
    assert found.observation.snapshots == 3
    assert "rank 3" in found.notes[0]
    np.testing.assert_allclose(covariance_of(found), COVARIANCE, atol=1e-12)


@pytest.mark.parametrize("name", ["khz_and_feet.nc", "matlab_order.mat"])
def test_other_units_and_orders_give_the_true_position(name):
    grid = (500, 4000, 20), (1, 89, 1)
    found = pingfield.locate(CASES / name, CASES / "site.yaml", *grid, exact_environment=True)
    assert found.range_m[0] == pytest.approx(2600, abs=20)
    assert found.depth_m[0] == pytest.approx(35, abs=1)


def test_axes_without_names_are_told_by_their_lengths():
    for order in permutations(range(3)):
        found = read_array_data(AXES | {"pressure": PRESSURE.transpose(order)})
        np.testing.assert_array_equal(found.observation.vectors, PRESSURE)
    with pytest.raises(InputError, match="as many snapshots as tones"):
        read_array_data(AXES | {"pressure": PRESSURE[:, :2].T})


def test_objects_of_xarray_and_pandas():
    axes = {
        "frequency_khz": AXES["frequency_hz"] / 1e3,
        "look": [0, 1, 2],
        "depth": AXES["depth_m"],
    }
    data = xr.DataArray(PRESSURE, axes, list(axes)).T
    for source in data, data.to_series(), data.to_dataframe("pressure"):
        found = read_array_data(source)
        np.testing.assert_allclose(found.frequency_hz, AXES["frequency_hz"])
        np.testing.assert_array_equal(found.observation.vectors, PRESSURE)
        assert not found.notes


def test_places_and_noise_follow_the_tones_and_phones_that_are_kept():
    extra = {
        "x_ft": np.arange(8),
        "y_m": np.ones(8),
        "noise_covariance": COVARIANCE.transpose(1, 2, 0),
    }
    data = AXES | extra | {"pressure": PRESSURE, "depth_m": np.full(8, 50)}
    found = read_array_data(data, tones_hz=130, skip_phones=1, conjugate=True)
    np.testing.assert_allclose(found.x_m, 0.3048 * np.arange(1, 8))
    np.testing.assert_array_equal(found.y_m, np.ones(7))
    np.testing.assert_array_equal(found.noise_covariance, COVARIANCE[1:, 1:, 1:].conj())
    assert read_array_data(data | {"noise_covariance": np.eye(8)}).noise_covariance.shape == (
        2,
        8,
        8,
    )
    plain = read_array_data(AXES | {"pressure": PRESSURE})
    assert plain.x_m is plain.y_m is plain.noise_covariance is None


def test_a_variable_that_is_not_used_is_named():
    harmless = {"gain_db": np.ones(8), "tilt_deg": 0, "serial": np.arange(8.0) ** 2, "range_m": 9}
    found = read_array_data(AXES | {"pressure": PRESSURE} | harmless)
    assert "gain_db, tilt_deg, serial, range_m" in found.notes[0]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("gain_db", np.arange(8)),
        ("sensitivity", np.arange(16).reshape(2, 8)),
        ("tilt_deg", 3),
        ("positions", np.linspace(0, 1, 24).reshape(8, 3)),
        ("weights", PRESSURE[0, 0]),
    ],
)
def test_a_variable_that_would_change_the_answer_is_refused(name, values):
    with pytest.raises(InputError, match=f"{name} could change the answer"):
        read_array_data(AXES | {"pressure": PRESSURE, name: values})


def test_attributes_of_the_data_count_too():
    data = xr.Dataset({"covariance": (("frequency_hz", "depth_m", "z"), COVARIANCE)}, AXES)
    data.covariance.attrs["snapshots"] = 3
    assert read_array_data(data).observation.snapshots == 3
    with pytest.raises(InputError, match="gain_db could change"):
        read_array_data(data.assign_coords(gain_db=("depth_m", np.arange(8))))
