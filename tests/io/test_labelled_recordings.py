"""Names, dimensions, coordinates and units decide how a recording is read."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import soundfile
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat

import pingfield
from pingfield.errors import InputError
from pingfield.io.recordings import Pings, open_recording

CASES = Path(__file__).parent / "cases"
CUBE = np.random.default_rng(0).uniform(-1, 1, (3, 4, 40, 2)) @ [1, 1j]
PINGS, PING = CUBE[0], CUBE[0, :1]
BEARINGS_DEG, TIMES_S = [-30.0, -10, 10, 30], np.arange(40) / 500


def read(source, **options):
    with open_recording(source, **options) as recording:
        return recording, recording[:, :]


def check(source, expected, rate_hz=500, start_s=0, **options):
    recording, values = read(source, **options)
    assert recording.shape == expected.shape
    np.testing.assert_allclose(values, expected, atol=1e-4)
    assert recording.sample_rate_hz == rate_hz
    assert recording.start_s == pytest.approx(start_s)
    return recording


def refused(source, message, **options):
    with pytest.raises(InputError, match=message):
        read(source, **options)


@pytest.mark.parametrize(
    ("name", "options", "pings"),
    [
        ("time_in_ms.h5", {}, [0]),
        ("rate_in_khz.nc", {}, [0]),
        ("timestamp.csv", {}, [0]),
        ("timestamp.csv", {"sample_rate_hz": 500}, [0]),
        ("time_by_hydrophone.nc", {}, [0, 1]),
        ("cell_array.mat", {"variable": "pings"}, [0, 1]),
    ],
)
def test_each_file_has_its_echo_at_one_and_a_half_seconds(name, options, pings):
    echoes = pingfield.detect(CASES / name, **options)
    assert echoes.ping.values.tolist() == pings
    np.testing.assert_allclose(echoes.start_s, 1.5, atol=0.005)


def test_files_that_leave_a_doubt_are_refused():
    refused(CASES / "cell_array.mat", "pick one of pings, noise")
    refused(CASES / "cut_short.wav", "holds 50% of the sound that its header states", iq=True)
    both = {"x": PING, "replica": PING[0, :9], "fs": 500}
    refused(both, "also holds replica; give the file as replica", filtered=True)
    check(both, PING, filtered=True, variable="x")


@given(st.permutations(["ping", "bearing_deg", "time"]), st.slices(12), st.slices(40))
def test_beams_in_any_order_and_any_slice(order, rows, samples):
    rows, samples = (slice(s.start, s.stop, abs(s.step or 1)) for s in (rows, samples))
    coordinates = {"bearing_deg": BEARINGS_DEG, "time": 0.25 + TIMES_S}
    data = xr.DataArray(CUBE, coordinates, ("ping", "bearing_deg", "time")).transpose(*order)
    recording = check(data, CUBE.reshape(12, 40), start_s=0.25)
    assert (recording.beams, recording.bearings_deg.tolist()) == (4, BEARINGS_DEG)
    np.testing.assert_array_equal(recording[rows, samples], CUBE.reshape(12, 40)[rows, samples])


def test_beams_in_files(tmp_path):
    arrays = {"x": CUBE, "bearing_rad": np.radians(BEARINGS_DEG), "t_ms": 1e3 * TIMES_S}
    np.savez(tmp_path / "a.npz", **arrays)
    savemat(tmp_path / "a.mat", arrays | {"x": CUBE.T})
    coordinates = {"azimuth": ("beam", BEARINGS_DEG), "time": TIMES_S, "lat": ("ping", [1, 2, 4])}
    data = xr.Dataset({"x": (("time", "beam", "ping"), CUBE.T)}, coordinates)
    data.to_netcdf(tmp_path / "a.nc", auto_complex=True)
    (tmp_path / "a.h5").write_bytes((tmp_path / "a.nc").read_bytes())
    for name in "a.npz", "a.mat", "a.nc", "a.h5":
        found = check(tmp_path / name, CUBE.reshape(12, 40))
        np.testing.assert_allclose(found.bearings_deg, BEARINGS_DEG)
    assert check(data, CUBE[:, 2], channel=2).bearings_deg.tolist() == [10]
    assert check(data.isel(beam=1), CUBE[:, 1]).bearings_deg.tolist() == [-10]
    assert check(data.isel(ping=0), PINGS).beams == 4
    for source in CUBE, arrays | {"bearing_rad": np.arange(5)}:
        refused(source, "a bearing for each beam")
    check(arrays | {"replica": PING[0, :9]}, PING[:, :9], None, role="replica")


@given(st.floats(3, 39), st.integers(0, 3), st.integers(1, 30), st.integers(0, 2))
def test_many_channels_are_cut_into_pings(interval, first, count, sample):
    pings = Pings(read(PINGS)[0], interval)
    padded = np.pad(PINGS, ((0, 0), (0, 40)), constant_values=np.nan)
    starts = [round(ping * interval) for ping in range(pings.shape[0] // 4)]
    expected = np.concatenate([padded[:, start : start + int(interval)] for start in starts])
    for key in np.s_[first : first + count, sample:], np.s_[first::4, sample : sample + 1]:
        np.testing.assert_array_equal(pings[key], expected[key])


def test_power_alone_is_handed_over_as_linear_power():
    power, levels_db = abs(PINGS) ** 2, 20 * np.log10(abs(PINGS))
    stored = np.load(CASES / "power_db.npz")["power_db"]
    assert check(CASES / "power_db.npz", 10 ** (stored.astype(float) / 10), 1000).power == "db"
    assert check(xr.DataArray(levels_db, attrs={"units": "dB re 1 m-1"}), power, None).power == "db"
    assert check(xr.DataArray(power, attrs={"units": "V^2"}), power, None).power == "linear"
    assert check({"power": power}, power, None).power == "linear"
    assert check({"power": levels_db}, power, None, power="db").power == "db"
    assert check(pd.DataFrame({"Level (dB)": levels_db[0]}), power[:1], None).power == "db"
    assert check(power, power, None).power is None
    refused({"power": levels_db}, "power cannot be negative")
    refused(PINGS, "are complex", power="linear")


def test_ranges_stand_for_times():
    data = xr.DataArray(PINGS, {"range_m": 30 + 1.48 * np.arange(40)}, ("time", "range_m"))
    check(data, PINGS, start_s=60 / 1480, sound_speed_m_s=1480)
    assert check(data.assign_attrs(sound_speed=1480), PINGS, 500, 60 / 1480).sound_speed_m_s == 1480
    refused(data.assign_attrs(fs=500), "range_m gives 506.757 Hz; give sound_speed_m_s")


def test_times_of_a_clock(tmp_path):
    clock = pd.date_range("2024-05-01 12:00", periods=40, freq="2ms", unit="ns")
    data = xr.DataArray(PINGS.real.T, {"time": clock}, ("time", "n"), name="x")
    units = {"time": {"units": "nanoseconds since 1970-01-01"}}
    data.to_netcdf(tmp_path / "a.nc", encoding=units)
    np.savez(tmp_path / "a.npz", x=PINGS.real, time=clock.values)
    table = pd.DataFrame(PINGS.real.T, clock.tz_localize("CET"))
    for source in data, tmp_path / "a.nc", tmp_path / "a.npz", table, table.reset_index():
        check(source, PINGS.real)
    check(pd.Series(PING[0], clock - clock[0] + pd.Timedelta("1s")), PING, start_s=1)
    check(data.to_series(), PINGS.real)
    check(pd.DataFrame(PINGS), PINGS, None)
    check(pd.Series(PING[0])[5:], PING[:, 5:], None)
    refused(pd.Series(PING[0]).drop(20), "value 20 of time: the time jumps")


def test_a_dimension_of_time_may_be_that_of_the_pings():
    sent = np.array([0, 10, 21, 30], "M8[s]")
    check(xr.DataArray(PINGS, {"time": sent}, ("time", "n"), attrs={"fs": 500}), PINGS)


@given(st.integers(1, 299_998), st.sampled_from([np.delete, lambda t, at: np.insert(t, at, t[at])]))
def test_one_sample_lost_or_repeated_anywhere_is_found(at, change):
    times_s = change(np.arange(300_000) / 48_000, at)
    arrays = {"x": np.zeros(len(times_s)), "t": times_s, "fs": 48_000}
    refused(arrays, f"value ({at}|{at + 1}) of t: the time jumps")


def test_rounded_times():
    times_s, zeros = np.arange(300_000) / 48_000, np.zeros((1, 300_000))
    for times in times_s.round(6), times_s.astype("f4"), 1.7e9 + times_s:
        check({"x": zeros, "t": times}, zeros, 48_000)
    check({"x": zeros, "t": times_s.round(3), "fs": 48_000}, zeros, 48_000)
    refused({"x": zeros, "t": times_s.round(3)}, "t is rounded too coarsely.*sample_rate_hz")
    refused({"x": PING, "t": 1.7e12 + 1e3 * TIMES_S}, "too large to be in seconds")
    refused({"x": PINGS, "t": np.tile(TIMES_S, (4, 1)), "fs": 500}, "one vector for all pings")
    check({"x": zeros, "t": np.arange(300_000)}, zeros, None)
    refused({"x": zeros, "t": (times_s + 0.01 * (times_s > 4)).round(3)}, "the time")
    refused({"x": zeros, "t": times_s**1.01}, "the time changes its step")


def test_rates_that_disagree():
    for extra, message in ({"t": 1e3 * TIMES_S}, "t gives 0.5 Hz"), ({"Fs": 9}, "one positive"):
        refused({"x": PING, "fs": 500} | extra, f"{message}.*sample_rate_hz")
        read({"x": PING, "fs": 500} | extra, sample_rate_hz=500)
    check({"x": PINGS, "f_s": 500, "t": [0, 10, 20, 30]}, PINGS)
    refused(xr.Dataset({"x": ("n", PING[0]), "fs": ((), 9, {"units": "rad/s"})}), "'rad/s'")


def test_hdf5_groups_scales_and_packing(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["one/x"], file["one/fs"], file["two/x"] = PING, 9, PINGS
        file["two"].attrs.update(sample_rate=0.5, sample_rate_units=np.bytes_("kHz"))
        file["packed"] = np.where(TIMES_S == 0, -32768, PINGS.real * 2e4).astype("i2").T
        file["packed"].attrs.update(scale_factor=5e-5, _FillValue=-32768)
        file["time"] = 2.0 * np.arange(40)
        file["time"].attrs["units"] = np.array([b"ms"])
        file["time"].make_scale()
        file["packed"].dims[0].attach_scale(file["time"])
    unpacked = np.where(TIMES_S == 0, np.nan, PINGS.real)
    check(tmp_path / "a.h5", unpacked, variable="packed", sample_rate_hz=500)
    check({"one.x": PING, "one.fs": 9, "two.x": PING}, PING, None, variable="two.x")
    check(tmp_path / "a.h5", PINGS, variable="two.x")
    refused(tmp_path / "a.h5", "rate of 9 Hz, but time gives 500", variable="one.x")


def test_matlab_cells_and_struct_arrays(tmp_path):
    path, cells = tmp_path / "a.mat", np.empty(2, object)
    cells[:] = PINGS[0, :, None], PINGS[1, :30]
    padded = np.where([TIMES_S >= 0, np.arange(40) < 30], PINGS[:2], np.nan)
    savemat(path, {"pings": cells, "fs": 500, "names": np.array(["a", "bc"], object)})
    check(path, padded)
    savemat(path, {"ping": np.array([(cell, 500) for cell in cells], [("x", "O"), ("fs", "O")])})
    check(path, padded)
    savemat(path, {"x": sparse.csc_matrix(PINGS), "noise": PING})
    refused(path, "pick one of x, noise")
    with h5py.File(path, "w", userblock_size=512) as file:
        stored = [
            file.create_dataset(f"#refs#/{n}", data=c.reshape(-1, 1)) for n, c in enumerate(cells)
        ]
        file["pings"] = np.array([[cell.ref] for cell in stored], h5py.ref_dtype)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    check(path, padded, None)


@pytest.mark.parametrize("suffix", ["wav", "w64", "rf64", "aiff", "flac"])
def test_sound_that_is_cut_short(tmp_path, suffix):
    path, sound = tmp_path / f"a.{suffix}", np.random.default_rng(0).uniform(-1, 1, (1, 20_001))
    soundfile.write(path, sound.T, 500, "PCM_24")
    check(path, sound)
    path.write_bytes(path.read_bytes()[:-15_000])
    refused(path, "not a readable" if suffix == "flac" else "holds 75% of the sound")


def test_sound_that_goes_on_past_its_header(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", PING[0].real, 500)
    whole = path.read_bytes()
    for tail in b"LIST\x14\0\0\0" + bytes(20), b"TAG" + bytes(125):
        path.write_bytes(whole + tail)
        check(path, PING.real)
    path.write_bytes(whole[:40] + b"\xff" * 4 + whole[44:])
    check(path, PING.real)
    path.write_bytes(whole[:40] + (20).to_bytes(4, "little") + whole[44:])
    refused(path, "holds 80 bytes of sound, but its header states 20")


def test_classic_netcdf_that_is_cut_short(tmp_path):
    xr.Dataset({"x": (("a", "b"), PINGS.real)}).to_netcdf(
        tmp_path / "a.nc", format="NETCDF3_CLASSIC"
    )
    (tmp_path / "a.nc").write_bytes((tmp_path / "a.nc").read_bytes()[:700])
    refused(tmp_path / "a.nc", "cut short")


def test_the_time_of_the_first_sample_is_used_or_refused(tmp_path):
    plain = {"x": PINGS, "fs": 500}
    savemat(tmp_path / "a.mat", plain | {"t0": 0.25})
    check(tmp_path / "a.mat", PINGS, start_s=0.25)
    check(plain | {"start_time_ms": [250] * 4, "delay": 9}, PINGS, start_s=0.25)
    check(plain | {"t0": 0.25, "t": 1.7e9 + TIMES_S}, PINGS, start_s=0.25)
    for settled in {"t0": 0}, {"t": TIMES_S}, {"delay": 0, "start_time": 1.7e9}:
        check(plain | {"delay": 0.25} | settled, PINGS)
    refused(plain | {"delay": 0.25}, "delay could shift every echo", sample_rate_hz=500)
    refused(plain | {"t0": [0, 1, 2, 3]}, "one time for all pings")
    refused(plain | {"t0": 0.25, "t": TIMES_S}, "at 0.25 s, but its own time is 0 s")
    table = pd.DataFrame({"x": PING[0].real}, pd.to_timedelta(0.25 + TIMES_S, "s"))
    table.to_csv(tmp_path / "a.csv")
    check(tmp_path / "a.csv", PING.real, start_s=0.25)


@pytest.mark.parametrize(
    "coordinate",
    [{"twtt": 0.25 + TIMES_S}, {"sample": 125 + np.arange(40)}, {"d_m": 187.5 + 750 * TIMES_S}],
)
def test_the_coordinate_of_the_samples_counts_under_any_name(coordinate):
    data = xr.DataArray(PINGS, coordinate, ("ping", *coordinate), attrs={"fs": 500})
    check(data, PINGS, start_s=0.25)


def test_a_lone_number_named_c_is_the_sound_speed():
    assert read({"x": PING, "c": 1480})[0].sound_speed_m_s == 1480
    assert read({"c": PING.real})[0].sound_speed_m_s == 1500
    refused({"x": PING, "c": 3}, "c must give one speed of sound.*sound_speed_m_s")


def test_milliseconds_and_days_are_not_taken_for_seconds():
    for times in 1e3 * TIMES_S, 739_000 + TIMES_S / 86_400:
        refused({"x": PING, "t": times}, "t states no unit.*sample_rate_hz")
    check({"x": PING, "t_s": 1e3 * TIMES_S}, PING, 0.5)


def test_tables_with_times_across_or_pings_end_to_end_are_refused(tmp_path):
    path, wide = tmp_path / "a.csv", pd.DataFrame(PINGS.real, columns=TIMES_S)
    refused(wide, "turn the table")
    for index in True, False:
        wide.to_csv(path, index=index)
        refused(path, "line 1: this row only rises")
    long = pd.DataFrame({"ping": np.arange(4).repeat(40), "x": PINGS.real.ravel()})
    refused(long, "pings lie end to end", variable="x")


@pytest.mark.parametrize("header", ["mag,phase", "I1,Q1,I2,Q2", "amplitude,depth"])
def test_columns_of_different_kinds_are_not_pings(tmp_path, header):
    columns = PINGS.real.T[:, : header.count(",") + 1]
    np.savetxt(tmp_path / "a.csv", columns, delimiter=",", header=header, comments="")
    with pytest.raises(InputError, match="pick one of"):
        read(tmp_path / "a.csv")


def test_times_of_the_wrong_length_are_refused():
    with pytest.raises(InputError, match="has 39 values, which fits no axis"):
        read({"samples": PINGS, "fs": 500, "time_s": 2 + TIMES_S[1:]})


def test_parts_along_an_axis_or_in_a_record_are_complex_numbers(tmp_path):
    for name, options in ("parts.nc", {}), ("busy.nc", {"variable": "echo"}):
        echoes = pingfield.detect(CASES / name, **options)
        assert echoes.ping.values.tolist() == [1]
        assert echoes.start_s.values == pytest.approx([0.6], abs=0.005)
    parts = xr.DataArray([PINGS.imag, PINGS.real], {"part": ["Q", "I"]}, ("part", "ping", "n"))
    check(parts, PINGS, None)
    data = xr.Dataset({"x": (("ping", "n"), PINGS)})
    data.to_netcdf(tmp_path / "a.nc", format="NETCDF3_CLASSIC", auto_complex=True)
    check(tmp_path / "a.nc", PINGS, None)


def test_a_long_list_of_arrays_starts_with_the_largest_and_says_that_it_is_cut():
    refused(CASES / "busy.nc", "pick one of echo, sensor_0.* and 3 more with variable")


@pytest.mark.parametrize(
    ("suffix", "chunk", "stated"),
    [
        ("wav", b"data", bytes(4)),
        ("wav", b"data", (2**31).to_bytes(4, "little")),  # arecord's
        ("wav", b"data", (0x7FFFF000 // 3 * 3).to_bytes(4, "little")),  # SoX's, in whole frames
        ("aiff", b"SSND", (0x7F000000 // 3 * 3 + 8).to_bytes(4, "big")),
    ],
)
def test_sound_that_was_written_to_a_pipe(tmp_path, suffix, chunk, stated):
    soundfile.write(path := tmp_path / f"a.{suffix}", PING[0].real, 500, "PCM_24")
    head, _, tail = path.read_bytes().partition(chunk)
    path.write_bytes(head + chunk + stated + tail[4:])
    check(path, PING.real)
    assert path.read_bytes() == head + chunk + stated + tail[4:]
    assert read(CASES / "piped.wav")[1].shape == (1, 8000)


def test_a_flac_stream_that_states_no_length_is_counted(tmp_path):
    sound = np.random.default_rng(0).uniform(-1, 1, (2, 70_000))
    soundfile.write(path := tmp_path / "a.flac", sound.T, 500, "PCM_24")
    whole = path.read_bytes()
    path.write_bytes(whole[:22] + bytes(20) + whole[42:])  # The length and the checksum.
    with open_recording(path) as recording:
        for part in np.s_[:], np.s_[-5:], np.s_[3:9]:
            np.testing.assert_allclose(recording[:, part], sound[:, part], atol=1e-6)


def test_a_netcdf_file_with_strings_may_be_open_elsewhere(tmp_path):
    samples = np.arange(200) * (1 + 1j)
    data = xr.Dataset({"x": ("sample", samples)}, {"label": ["a", "b"]}, {"fs": 100})
    data.to_netcdf(path := tmp_path / "ping.nc", auto_complex=True)
    with xr.open_dataset(path, auto_complex=True):
        for _ in range(8):
            with open_recording(path) as recording:
                np.testing.assert_array_equal(recording[:, :][0], samples)
