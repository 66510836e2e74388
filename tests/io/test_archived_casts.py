"""Casts as archives and instruments write them. All the files are invented."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from pingfield.errors import InputError
from pingfield.io.casts import read_cast

CASES = Path(__file__).with_name("casts")
SPEEDS = {"depth": ("n", [0, 5, 10.0]), "c": ("n", [1500, 1490, 1480.0])}


def saved(tmp_path, variables, **options):
    xr.Dataset(dict(variables)).to_netcdf(tmp_path / "a.nc", **options)
    return tmp_path / "a.nc"


def speeds_at(water, *depths_m):
    return np.interp(depths_m, water.depth_m, water.sound_speed_m_s)


@pytest.mark.parametrize(
    ("name", "options", "levels"),
    [
        ("clean.nc", {}, 100),
        ("woce_flags.nc", {}, 80),
        ("wod_flags.nc", {}, 80),
        ("absolute_pressure.nc", {"surface_pressure_dbar": 10.1325}, 100),
        ("salinity_difference.cnv", {}, 100),
        ("wod_names.nc", {}, 100),
    ],
)
def test_one_water_in_each_archives_form(name, options, levels):
    water = read_cast(CASES / name, **options)
    assert len(water.depth_m) == levels
    clean = speeds_at(read_cast(CASES / "clean.nc"), *water.depth_m)
    np.testing.assert_allclose(water.sound_speed_m_s, clean, atol=0.5 if "names" in name else 0.01)
    if levels == 100:
        assert speeds_at(water, 30, 50) == pytest.approx([1497.0, 1483.7], abs=0.5)


def test_only_argos_pres_is_known_to_leave_out_the_air(tmp_path):
    with pytest.raises(InputError, match="surface_pressure_dbar"):
        read_cast(CASES / "absolute_pressure.nc")
    data = xr.load_dataset(CASES / "absolute_pressure.nc")
    data[["PRES", "temp", "salt"]].to_dataframe().to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="surface_pressure_dbar"):
        read_cast(tmp_path / "a.csv")
    relative = data.PRES.assign_attrs(standard_name="sea_water_pressure_due_to_sea_water")
    for known in data.assign(CYCLE_NUMBER=3), data.assign(PRES=relative):
        assert read_cast(saved(tmp_path, known)).depth_m[0] == pytest.approx(11.04, abs=0.01)


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC", "csv"])
@pytest.mark.parametrize(("mode", "speed_m_s"), [("D", 1515.76), ("R", 1515.19)])
def test_argo_in_rows_as_erddap_serves_it(tmp_path, form, mode, speed_m_s):
    """The speeds are Mackenzie's at 17.75 °C and 5 m, for salinities of 35.5 and 35."""
    data = xr.load_dataset(CASES / "float_rows.nc").drop_encoding()
    flags = "row", ["1"] * 19 + ["4"]
    data = data.assign(data_mode=("row", [mode] * 20), temp_qc=flags, temp_adjusted_qc=flags)
    if form == "csv":
        header, rows = data.to_dataframe().to_csv(index=False).split("\n", 1)
        units = ",".join(data[name].attrs.get("units", "") for name in data)
        (path := tmp_path / "a.csv").write_text(f"{header}\n{units}\n{rows}")
    else:
        path = saved(tmp_path, data, format=form)
    water = read_cast(path)
    assert (len(water.depth_m), water.sound_speed_m_s[0]) == (19, pytest.approx(speed_m_s, abs=0.2))


def test_floats_and_cycles_are_told_apart(tmp_path):
    with pytest.raises(InputError, match=r"100, 101, 102 \(3 profiles\); choose one.*station: 102"):
        read_cast(CASES / "three_floats.nc")
    assert len(read_cast(CASES / "three_floats.nc", station=101).depth_m) == 20
    data = xr.load_dataset(CASES / "three_floats.nc")
    data.cycle_number.attrs["cf_role"] = "profile_id"
    path = saved(tmp_path, data.assign(platform_number=data.platform_number.clip(max=101)))
    with pytest.raises(InputError, match="100/7, 101/8, 101/9"):
        read_cast(path)
    assert read_cast(path, station="101/8") == read_cast(CASES / "three_floats.nc", station=101)


def test_a_float_that_states_no_sampling_scheme_is_kept(tmp_path):
    data = xr.load_dataset(CASES / "three_floats.nc")
    schemes = np.tile(["Primary sampling", "", "Near-surface sampling"], 20)
    path = saved(tmp_path, data.assign(vertical_sampling_scheme=("row", schemes)))
    with pytest.raises(InputError, match=r"100, 101 \(2 profiles"):
        read_cast(path)


def test_whp_exchange_with_its_latitude_and_flags(tmp_path, caplog):
    water = read_cast(CASES / "exchange_ct1.csv")
    assert (len(water.depth_m), water.depth_m[-1]) == (20, pytest.approx(99.3, abs=0.02))
    assert water.sound_speed_m_s[0] == pytest.approx(1515.19, abs=0.2)  # Mackenzie
    cells = (CASES / "exchange_ct1.csv").read_text().replace(",", '","').splitlines()
    (tmp_path / "quoted.csv").write_text("".join(f'"{line}"\n' for line in cells))
    assert read_cast(tmp_path / "quoted.csv") == water
    assert "45°" not in caplog.text
    text = (CASES / "exchange_ct1.csv").read_text().replace("17.750,2", "27.750,3")
    (tmp_path / "a_ct1.csv").write_text(text.replace("17.500,2", "17.500,6"))
    assert read_cast(tmp_path / "a_ct1.csv").sound_speed_m_s == water.sound_speed_m_s[1:]


def test_an_xctd_with_hexadecimal_frames_or_numbers_in_its_memo(tmp_path):
    water = read_cast(CASES / "probe.edf")
    assert (len(water.depth_m), water.sound_speed_m_s[-1]) == (20, 1502.5)
    (tmp_path / "a.edf").write_text("// Memo\n3847\n" + (CASES / "xbt.edf").read_text())
    assert read_cast(tmp_path / "a.edf") == read_cast(CASES / "xbt.edf")


def test_max_depth_rescues_a_broken_wire(tmp_path):
    rows = "".join(f"{z},{1500 - z / 10 if z <= 60 else 2400}\n" for z in range(100))
    (path := tmp_path / "a.csv").write_text(f"depth,c\n{rows}")
    with pytest.raises(InputError, match=r"line 63: .*give max_depth_m"):
        read_cast(path)
    assert read_cast(path, max_depth_m=55).depth_m == tuple(range(56))


@pytest.mark.parametrize(
    ("meanings", "flags", "depths_m"),
    [
        ("PASS NOT_EVALUATED SUSPECT", [0, 1, 2], (0,)),
        ("no_qc_performed good_data bad_data", [0, 0, 2], (0, 5)),
        ("good_data bad_data_that_are_potentially_correctable value_changed", [0, 1, 2], (0, 10)),
        ("acceptable unacceptable not_reported", [0, 1, 7], (0,)),
        ("real-time provisional delayed-mode", [2, 2, 2], (0, 5, 10)),
    ],
)
def test_a_flag_keeps_good_rows_or_else_unchecked_ones(tmp_path, meanings, flags, depths_m):
    attrs = {"flag_values": [0, 1, 2], "flag_meanings": meanings}
    path = saved(tmp_path, SPEEDS | {"c_quality_control": ("n", flags, attrs)})
    assert read_cast(path).depth_m == depths_m


@pytest.mark.parametrize(
    "attrs",
    [{}, {"flag_values": [0, 1], "flag_meanings": "gut schlecht"}, {"flag_masks": [1, 2]}],
)
def test_flags_of_unknown_meaning_must_be_explained(tmp_path, attrs):
    speeds = *SPEEDS["c"], {"ancillary_variables": "quality"}
    path = saved(tmp_path, SPEEDS | {"c": speeds, "quality": ("n", [0, 1, 0], attrs)})
    with pytest.raises(InputError, match=r"flags under 'quality' differ.*good_flags"):
        read_cast(path)
    assert read_cast(path, good_flags=[0]).depth_m == (0, 10)


@pytest.mark.parametrize("name", ["sound_speed_qc", "quality_flag", "QC"])
def test_a_flag_need_not_repeat_its_variables_name(tmp_path, name):
    attrs = {"flag_values": [1, 4], "flag_meanings": "good bad"}
    flags = {name: ("n", [1, 4, 1], attrs), "position_qc": ("n", [4, 1, 1], attrs)}
    assert read_cast(saved(tmp_path, SPEEDS | flags)).depth_m == (0, 10)


def test_codes_0_and_1_could_mean_either(tmp_path):
    path = saved(tmp_path, SPEEDS | {"c_qc": ("n", [0, 1, 0])})
    with pytest.raises(InputError, match="good_flags"):
        read_cast(path)


@given(st.lists(st.tuples(st.integers(2, 5), st.booleans()), min_size=2, max_size=4), st.data())
def test_each_quantity_may_have_a_ragged_dimension_of_its_own(tmp_path_factory, casts, draw):
    """As in the World Ocean Database, where a cast that lacks a quantity has no rows of it."""
    levels, measured = np.array([(3, 1), *casts]).T
    depths = np.concatenate([np.arange(count) * 5.0 for count in levels])
    speeds = 1500.0 + np.arange(len(levels)).repeat(levels) + depths
    variables = {
        "z": ("z_obs", depths, {"standard_name": "altitude", "positive": "down"}),
        "sound_speed": ("c_obs", speeds[measured.repeat(levels) > 0]),
        "z_row_size": ("casts", levels, {"sample_dimension": "z_obs"}),
        "c_row_size": ("casts", levels * measured, {"sample_dimension": "c_obs"}),
    }
    path = saved(tmp_path_factory.mktemp("wod"), variables)
    if measured[cast := draw.draw(st.integers(0, len(casts)))]:
        water = read_cast(path, station=cast + 1)
        assert water.sound_speed_m_s == tuple(1500 + cast + 5.0 * np.arange(levels[cast]))
    else:
        with pytest.raises(InputError, match="holds no good numbers"):
            read_cast(path, station=cast + 1)
