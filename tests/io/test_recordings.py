import re
import zipfile

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import soundfile
import xarray as xr
from scipy.io import savemat

import pingfield
from pingfield.errors import InputError
from pingfield.io.formats.containers import open_arrays
from pingfield.io.recordings import Pings, open_recording

PINGS = np.random.default_rng(0).uniform(-1, 1, (3, 40, 2)) @ [1, 1j]
PING = PINGS[:1]


def check(path, expected, rate_hz=None, **layout):
    with open_recording(path, **layout) as recording:
        assert recording.shape == expected.shape
        assert recording.real == np.isrealobj(expected)
        assert recording.sample_rate_hz == (rate_hz and pytest.approx(rate_hz))
        np.testing.assert_allclose(recording[:, :], expected, atol=1e-4)
        np.testing.assert_allclose(recording[-1:, 5:9], expected[-1:, 5:9], atol=1e-4)


def save_mat_v73(path, **variables):
    """As MATLAB lays it out: a 512-byte header, reversed axes, and compound complex numbers."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            values = np.ascontiguousarray(np.atleast_2d(values).T)
            if np.iscomplexobj(values):
                values = values.view([("real", float), ("imag", float)])
            file[name] = values
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
        file["title"] = np.ones((30, 1), np.uint16)
        file["title"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def test_numpy_files(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(PINGS.astype(">c16")))
    check(tmp_path / "a.npy", PINGS)
    check(tmp_path / "a.npy", PINGS.T, transpose=True)
    check(tmp_path / "a.npy", PINGS[2:], channel=2)
    np.savez_compressed(tmp_path / "a.npz", data=PINGS, replica=PING[0, :20], Fs=500, site="x")
    check(tmp_path / "a.npz", PINGS, 500)
    check(tmp_path / "a.npz", PING[:, :20], 500, role="replica")


@pytest.mark.parametrize("save", [lambda path, **v: savemat(path, v), save_mat_v73])
def test_matlab_files(tmp_path, save):
    save(tmp_path / "matrix.mat", x=PINGS, fs=500.0)
    check(tmp_path / "matrix.mat", PINGS, 500)
    save(tmp_path / "column.mat", x=PING.T, t=np.arange(40) / 250)
    check(tmp_path / "column.mat", PING, 250)
    save(tmp_path / "two.mat", x=PING, y=PINGS.real)
    check(tmp_path / "two.mat", PINGS.real, variable="Y")
    with pytest.raises(InputError, match="pick one of y, x with variable"):
        check(tmp_path / "two.mat", PING)


def test_matlabs_objects_are_passed_over(shared):
    path = shared / "reference/matlab/with_strings.mat"
    assert pingfield.detect(path).start_s.values == pytest.approx([1.5], abs=0.005)


def test_a_function_handle_in_the_newer_matlab_format_is_no_recording(tmp_path):
    save_mat_v73(path := tmp_path / "a.mat", x=PINGS)
    with h5py.File(path, "r+") as file:
        file["f/workspace"] = np.ones((9, 1))
        file["f"].attrs["MATLAB_class"] = np.bytes_("function_handle")
    check(path, PINGS)


def test_a_matlab_struct(tmp_path):
    savemat(tmp_path / "a.mat", {"trial": {"data": PINGS, "fs": 500, "ship": "Alliance"}})
    check(tmp_path / "a.mat", PINGS, 500)


def test_netcdf_files(tmp_path):
    time = ("time", np.arange(40) * 2.0, {"units": "ms"})
    data = xr.Dataset({"p": (("time", "ping"), PINGS.T)}, {"time": time, "ping": [4, 5, 6]})
    data.to_netcdf(tmp_path / "complex.nc", auto_complex=True)
    check(tmp_path / "complex.nc", PINGS, 500)
    gap = np.where(np.arange(40) == 6, np.nan, PINGS)
    parts = {"backscatter_i": gap.imag, "backscatter_r": gap.real}
    data = xr.Dataset({k: (("n", "m"), v) for k, v in parts.items()}, attrs={"sample_rate": 9})
    packed = {"dtype": "int16", "scale_factor": 1e-4, "_FillValue": -32768}
    data.to_netcdf(tmp_path / "parts.nc", encoding=dict.fromkeys(parts, packed))
    check(tmp_path / "parts.nc", gap, 9)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_sound_files(tmp_path, subtype):
    path, stereo = tmp_path / "A.WAV", np.vstack([PING.real, PING.imag])
    soundfile.write(path, stereo.T, 8000, subtype)
    check(path, stereo, 8000)
    check(path, PING, 8000, iq=True)
    check(path, PING.imag, 8000, channel=1)


def test_tables(tmp_path):
    path, column, times_s = tmp_path / "a.csv", PING[0], np.arange(40) / 500
    np.savetxt(path, PINGS, delimiter=",")
    check(path, PINGS)
    np.savetxt(path, column.real)
    check(path, PING.real)
    np.savetxt(path, np.c_[times_s, column.real])
    check(path, PING.real, 500)
    np.savetxt(path, np.c_[column.real, column.imag])
    check(path, PING, iq=True)
    pd.DataFrame(PINGS.real).to_csv(path)
    check(path, PINGS.real)
    pd.DataFrame({"Time (ms)": 1e3 * times_s, "Q": column.imag, "I": column.real}).to_csv(path)
    check(path, PING, 500)
    pd.DataFrame(PINGS.real.T, columns=list("abc")).to_csv(path, sep=";", decimal=",", index=False)
    check(path, PINGS.real)
    check(path, PINGS.real[1:2], variable="b")


def test_a_table_whose_times_are_in_doubt_is_refused(tmp_path):
    table = pd.DataFrame({"t": np.arange(40) / 500, "re": PING[0].real, "im": PING[0].imag})
    table.drop(index=[20, 21]).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="line 22: the time jumps"):
        check(tmp_path / "a.csv", PING)
    table[["re", "im"]].mask(table.t == 0.02).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="line 12: an empty row"):
        check(tmp_path / "a.csv", PING)


def test_a_large_npz_member_is_read_in_slices(tmp_path):
    values = np.arange(3_000_000.0).reshape(-1, 3).T
    np.savez(tmp_path / "a.npz", fs=1, x=values)
    with open_arrays(tmp_path / "a.npz") as arrays:
        np.testing.assert_array_equal(arrays["x"][1:, -5:], values[1:, -5:])


def test_a_long_row_is_cut_into_pings_without_drift():
    with open_recording(np.arange(1000)) as row:
        pings = Pings(row, 99.5)[:, :]
    assert pings.shape == (11, 99)
    np.testing.assert_allclose(pings[:, 0], np.arange(11) * 99.5, atol=0.5)
    assert np.isnan(pings[-1, 5:]).all()


def test_files_are_never_unpickled(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "unpickled").touch, ()

    np.save(tmp_path / "a.npy", np.array([Marker()] * 2))
    np.savez(tmp_path / "a.npz", x=np.array([Marker()] * 2))
    for name in "a.npy", "a.npz":
        with pytest.raises(InputError, match="pickled"), open_recording(tmp_path / name) as found:
            found[:, :]
    assert not (tmp_path / "unpickled").exists()


def test_sizes_past_the_limits_are_refused_before_they_are_allocated(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("x.npy", "w") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**10,)}
        np.lib.format.write_array_header_1_0(file, header)
    with open_arrays(tmp_path / "a.npz") as arrays, pytest.raises(InputError, match="2048 MiB"):
        arrays["x"][:10]
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("n", 10**6)
        file.createVariable("x", "f4", ("n", "n"), chunksizes=(100, 100))
    with pytest.raises(InputError, match="more than the limit"):
        check(tmp_path / "a.nc", PING)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".mat", ".nc", ".h5", ".wav", ".csv", ".xls"])
@pytest.mark.parametrize("content", [None, b"", b"not what the name says\n" * 20])
def test_a_missing_or_damaged_file_is_named(tmp_path, suffix, content):
    path = tmp_path / f"broken{suffix}"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises((InputError, FileNotFoundError), match="broken"):
        check(path, PING)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1.5\n2\n\n4\n5\n", "line 3: an empty row"),
        ("x\n\n2\n3\n4\n", "line 2: an empty row"),
        ('x\n""\n2\n3\n4\n', "line 2: "),
        ("t,x\n0 ms,1\n2 ms,5\n4 ms,3\n", "'0 ms' is not a number"),
        ("1.5,2,,4,5\n", "column 3 holds no number"),
        ("1.5,2,oops,4,5\n", "column 3 holds no number"),
        ("0,1\n5,-2\n3,7\n", "could number the columns"),
        ("epoch,x\n" + "".join(f"{n / 8},{n % 3}\n" for n in range(20)), "'epoch' only rises"),
        ("".join(f"{n / 8},{n % 3}\n" for n in range(20) if n != 9), "line 10: the time jumps"),
        ("n,x\n" + "".join(f"{n},{n % 3}\n" for n in range(20) if n != 9), "line 11: the time"),
    ],
)
def test_a_table_that_could_shift_the_time_is_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        check(tmp_path / "a.csv", PING)


@pytest.mark.parametrize("form", [None, "%d/%m/%Y %H:%M:%S.%f", "%H:%M:%S,%f"])
def test_a_column_of_timestamps_gives_the_rate_across_midnight(tmp_path, form):
    clock = pd.date_range("2024-05-01 23:59:59.97", periods=40, freq="2ms", tz="UTC", name="when")
    table = pd.DataFrame({"I": PING[0].real, "Q": PING[0].imag}, clock)
    table.to_csv(tmp_path / "a.csv", date_format=form)
    check(tmp_path / "a.csv", PING, 500)
    table.drop(clock[30]).to_csv(tmp_path / "a.csv", date_format=form)
    with pytest.raises(InputError, match="line 32: the time jumps"):
        check(tmp_path / "a.csv", PING)


@pytest.mark.parametrize(
    "remark",
    ["# t0 = 0.25", "# fs=500, t0_ms: 250", "Start time (s): ,25", "% trigger_delay 1e-3", "T0;2"],
)
@pytest.mark.parametrize("layout", ["{}\nx\n1.5\n-2\n4\n", "1.5 -2 4\n#{}\n"])
def test_a_start_in_a_comment_is_not_passed_over(tmp_path, remark, layout):
    (tmp_path / "a.csv").write_text(layout.format(remark))
    with pytest.raises(InputError, match="is in a title or a comment"):
        check(tmp_path / "a.csv", PING)


@pytest.mark.parametrize(
    "remark", ["t0 = 0.00", "Start time: 12:30", "Start time 1.5.2024", "sound speed: 1480"]
)
def test_a_comment_that_moves_no_echo_is_passed_over(tmp_path, remark):
    (tmp_path / "a.csv").write_text(f"# {remark}\nx\n1.5\n-2\n4\n")
    check(tmp_path / "a.csv", np.array([[1.5, -2, 4]]), sound_speed_m_s=1480)


def test_a_rate_beside_a_decimation_needs_settling():
    arrays = {"x": PING, "fs": 2000, "decimation": 4}
    with pytest.raises(InputError, match="before decimation or after"):
        check(arrays, PING)
    check(arrays, PING, 2000, sample_rate_hz=500)
    check(arrays | {"t": np.arange(40) / 2000}, PING, 2000)
    check(arrays | {"decimation": 1}, PING, 2000)


@pytest.mark.parametrize(
    ("name", "note"), [("t", "seconds, .* 50 Hz"), ("range", "metres, .* 37500 Hz"), ("t_ms", "^$")]
)
def test_a_unit_that_is_assumed_is_shown(name, note):
    with open_recording({"x": PING, name: np.arange(40) / 50}) as recording:
        assert re.search(note, "".join(recording.notes))
