from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pingfield.errors import InputError
from pingfield.io.casts import MAX_POINTS, Cast, read_cast
from pingfield.io.environments import input_files, read_case, read_environment
from pingfield.pipeline.changes import portable
from pingfield.pipeline.config import load_config

CASES = Path(__file__).with_name("casts")
DEPTHS, SPEEDS = (1, 10, 20, 30, 40), (1512.0, 1511.2, 1503.5, 1496.1, 1495.4)
CNV = (CASES / "seabird.cnv").read_text()


@pytest.fixture
def read(tmp_path):
    def read(text, suffix=".csv", **options):
        (path := tmp_path / f"cast{suffix}").write_bytes(text.encode())
        return Cast(cast=path, **options).read()

    return read


def table(depths, speeds):
    return "depth,speed\n" + "".join(f"{z},{c}\n" for z, c in zip(depths, speeds, strict=True))


@pytest.mark.parametrize(
    ("name", "options", "tolerance_m"),
    [
        ("seabird.cnv", {}, 0),
        ("xbt.edf", {}, 0),
        ("kongsberg.asvp", {}, 0),
        ("five_columns.prn", {"columns": {"depth": 1, "sound_speed": 4}}, 0),
        ("pressure_only.csv", {}, 0.1),
        ("deck_rows_refused.csv", {}, 0),
        ("deck_rows_kept.csv", {}, 0),
        ("deployment.csv", {}, 0.1),
        ("feet.csv", {}, 0.002),
    ],
)
def test_one_profile_as_instruments_and_people_write_it(name, options, tolerance_m):
    water = read_cast(CASES / name, **options)
    np.testing.assert_allclose(water.depth_m, DEPTHS, rtol=0, atol=tolerance_m)
    assert water.sound_speed_m_s == SPEEDS


def test_speed_from_temperature_and_salinity(read):
    water = read_cast(CASES / "ts_only.csv")
    np.testing.assert_allclose(water.sound_speed_m_s, [1489.8, 1490.6], rtol=0, atol=0.2)
    # Salinity 35 is defined by 42.914 mS/cm at 15 °C; Mackenzie's formula gives 1506.69 m/s.
    for text, options in [
        ("pres,temp,Conductivity (S/m)\n0,15,4.2914\n", {}),
        ("z,Temp (°F),c\n0,59,1400\n", {"salinity_psu": 35}),
    ]:
        assert read(text, **options)[0].sound_speed_m_s == pytest.approx([1506.69], abs=0.1)


def test_depth_from_pressure_at_the_latitude_of_the_header(read):
    """UNESCO's check value: 10,000 dbar at 30° is 9712.653 m, in a slightly colder ocean."""
    header = "* NMEA Latitude = 30 00.00 S\n# name 0 = prDM: Pressure, Digiquartz [db]\n"
    water, notes = read(header + "# name 1 = svCM: Sound Velocity [m/s]\n*END*\n1e4 1630\n", ".cnv")
    assert (water.depth_m, notes) == (pytest.approx([9712.653], abs=1.5), [])


def test_the_airs_pressure_is_taken_off(read):
    sea = read("pressure,c\n0.5,1500\n20,1490\n")[0].depth_m
    whole = read("Pressure (kPa),c\n106,1500\n301,1490\n", surface_pressure_dbar=10.1)[0]
    assert whole.depth_m == pytest.approx(sea)
    for name, options in ("Sea pressure", {}), ("Pressure", {"surface_pressure_dbar": 0}):
        assert read(f"{name},c\n20,1490\n", **options)[0].depth_m == pytest.approx(sea[1:])


def test_two_stations_are_named_and_one_can_be_chosen(read):
    with pytest.raises(InputError, match="holds the stations A, B"):
        read_cast(CASES / "two_stations.csv")
    assert read_cast(CASES / "two_stations.csv", station="A").sound_speed_m_s == (1530, 1520, 1510)
    text = "Cast No;z;c\n7;0;1500\n;5;1501\n8;0;1490\n;5;1491\n"
    assert read(text, station=8)[0].sound_speed_m_s == (1490, 1491)


def test_a_short_cast_needs_to_be_told_how_to_go_on(tmp_path):
    with pytest.raises(InputError, match="from 1 to 40 m cannot stand for 400 m of water"):
        read_environment(CASES / "short_cast.yaml")

    def speed_at_400_m(extend):
        water = f"{{cast: {CASES / 'short_cast.csv'}, extend: {extend}, density_g_cm3: 1.03}}"
        (tmp_path / "a.yaml").write_text(f"water_depth_m: 400\nbottom: rigid\nwater: {water}\n")
        assert input_files(tmp_path / "a.yaml")[1] == CASES / "short_cast.csv"
        ocean = read_environment(tmp_path / "a.yaml")
        assert ocean.water.density_g_cm3 == 1.03
        return ocean.sound_speed_m_s(400)

    assert speed_at_400_m("constant") == 1495.4
    assert speed_at_400_m("isothermal") == pytest.approx(
        1495.4 + 360 * 0.0163, abs=0.2
    )  # Mackenzie
    case = read_case({"water_depth_m": 50, "water": CASES / "short_cast.csv", "bottom": "rigid"})
    assert "its end speeds are held" in case.notes[0]


def test_depths_padded_with_zeros_are_decimal():
    water = read_environment(CASES / "padded_numbers.yaml").water
    assert water.depth_m == (0, 10, 20, 50, 75, 100)


@pytest.mark.parametrize(
    "text",
    [
        "0,1510\n10.5,1500.5\n",
        "Station 4\n\nTemp;Sound Velocity (m/s);DEPTH [m]\r\n9;1500,5;10,5\r\n12;1510;0\r\n",
        "z\tc\n0\t1510\n5\t\n10.5\t1500\n10.5\t1501\n",
        "depSM,svCM,descent speed\n0,1510,1\n10.5,1500.5,1\n",
        "depth,speed\n0,1510\n5,-999\n9999,1500\n7,1e35\n10.5,1500.5\n",
        "z,sound_speed_km_s\n0,1.51\n-10.5,1.5005\n",
    ],
)
def test_tables_as_they_are_saved(read, text):
    water, _ = read(text)
    assert (water.depth_m, water.sound_speed_m_s) == ((0, 10.5), pytest.approx((1510, 1500.5)))


def test_sea_bird_flags_and_fields_that_touch(read):
    extra = "     41.000    11.6000 -9.990e-29  0.000e+00\n"
    extra += "     42.000    11.6000    1400.00 -9.990e-29\n"
    water, notes = read(CNV.replace("    16.6000", "16.60000000") + extra, ".CNV")
    assert (water.depth_m, water.sound_speed_m_s) == (DEPTHS, SPEEDS)
    assert notes == ["cast.CNV: left out 2 rows with missing or flagged values"]


def test_the_newer_edf_layout_in_feet_with_decimal_commas(read):
    fields = "Field1 : Time (sec)\nField2 : Depth (ft)\nField3 : Sound Velocity (ft/s)\n// Data\n"
    water, notes = read(f"Salinity : 30 ppt\n{fields}0,1\t10,0\t5000,0\n", ".edf")
    assert (*water.depth_m, *water.sound_speed_m_s) == pytest.approx((3.048, 1524))
    assert "assume a salinity of 30" in notes[0]


@given(st.integers(0, 2**32), st.floats(30, 300))
def test_only_the_downcast_of_a_raw_log_counts(tmp_path_factory, seed, deepest_m):
    """On deck, down to soak, up, down under a heaving ship, and up again through its own wake."""
    rng = np.random.default_rng(seed)
    legs = [(-0.2, -0.2, 9), (0.6, 10, 80), (10, 10, 200), (10, 1, 80), (1, deepest_m, 1500)]
    legs += [(deepest_m - 3, 0, 900)]
    depths = np.concatenate([np.linspace(*leg) for leg in legs])
    errors = np.repeat([-1500, 4, 2, 1, 0, 3], [leg[2] for leg in legs])
    heave = rng.uniform(0, 0.7) * np.sin(np.linspace(0, 40 * np.pi, 1500))
    depths[errors == 0] += heave
    errors[369 + rng.integers(200, 1300)] = -45  # The conductivity cell drops out.
    speeds = 1520 - 0.1 * depths + errors
    depths[369 + rng.integers(200, 1300)] = 700  # So does the pressure gauge.
    (path := tmp_path_factory.mktemp("log") / "a.csv").write_text(table(depths, speeds))
    water = read_cast(path)
    z, c = np.array([water.depth_m, water.sound_speed_m_s])
    assert z[0] < 1.1
    assert z[-1] > deepest_m - 0.1
    np.testing.assert_allclose(c[z > 1.1], 1520 - 0.1 * z[z > 1.1], rtol=0, atol=1e-6)


@pytest.mark.parametrize("rows", [3, 5, 30, 300])
def test_a_list_may_have_any_order(read, rows):
    rng, depths = np.random.default_rng(rows), np.arange(rows) * 2.0
    for order in [depths[::-1], *(rng.permutation(depths) for _ in range(10))]:
        assert read(table(order, 1500 + order / 10))[0].depth_m == tuple(depths)


def test_a_sharp_thermocline_is_no_spike_and_a_long_cast_is_averaged(read):
    depths = np.arange(2 * MAX_POINTS) / 100
    water, notes = read(table(depths, np.where(depths < 50, 1530, 1490)))
    assert len(water.depth_m) == MAX_POINTS
    assert notes == ["cast.csv: its rows were averaged into 10,000 steps of depth"]
    speeds = np.interp([49.95, 50.05], water.depth_m, water.sound_speed_m_s)
    assert speeds.tolist() == [1530, 1490]


@pytest.mark.parametrize(
    ("text", "suffix", "message"),
    [
        ("depth,speed\n0,1500\n5,4920\n", ".csv", "line 3: expected a sound_speed from 1300"),
        ("Depth (s),speed\n0,1500\n", ".csv", "'s', which cannot be converted to m"),
        ("depth,temperature\n0,15\n5,14\n", ".csv", "give salinity_psu"),
        ("depth,temp,cond\n0,15,4.2\n", ".csv", "S/m or mS/cm"),
        ("depth,z,c\n0,1,1500\n", ".csv", "both 'depth' and 'z' could be the depth"),
        ("depth_error,c\n0,1500\n", ".csv", "but found depth_error, c. Name the columns"),
        ("depth,pres,c\n90,1,1500\n90,9,1490\n", ".csv", "every row is at 90 m"),
        ("depth,c\n0,\n5,NaN\n", ".csv", "'c' holds no good numbers"),
        ("pressure,c\n10.4,1500\n30,1490\n", ".csv", "never under 10.4 dbar"),
        ("z,c,QF\n0,1500,0\n5,1400,8\n", ".csv", "flags under 'QF' differ"),
        ("z,c,c_qc\n0,1500,gut\n5,1400,schlecht\n", ".csv", "flags under 'c_qc' differ"),
        ("z,c,c_qc,flag\n0,1500,1,0\n5,1400,1,1\n", ".csv", "flags under 'flag' differ"),
        (table(range(40), [1500] * 9 + [1470] * 12 + [1499] * 19), ".csv", "9 m and back at 20 m"),
        ("0,15,1500\n5,14,1501\n", ".csv", "no header"),
        (table([0, 20, 40, 1, 21, 41], [1500] * 6), ".csv", "goes down more than once"),
        (CNV.replace("ascii", "binary"), ".cnv", "a binary file"),
        (CNV[:-15], ".cnv", "line 14: expected the 4 numbers"),
        ("1 1500\n", ".asvp", "must have the line"),
    ],
    ids=lambda text: text[:24],
)
def test_doubtful_casts_are_refused(read, text, suffix, message):
    with pytest.raises(InputError, match=message):
        read(text, suffix)


def test_a_config_may_name_a_cast_with_its_options():
    water = {"cast": "two_stations.csv", "station": "B", "extend": "constant"}
    config = load_config(portable({"mfp_comparison": {"environment": {"water": water}}}, CASES))
    assert config.parameters["mfp_comparison"].environment.water.depth_m == (1, 21, 41)


@pytest.mark.parametrize(
    "text",
    [
        "depFM,svCM\n0,1510\n3.048,1500\n",
        "Depth/ft,c/(m/s)\n0,1510\n10,1500\n",
        "depth,c\nfeet,m/s\n0,1510\n10,1500\n",
        "z,c,c_qc\n0,1510,1\n2,1400,4\n3.048,1500,2\n",
        "z,c,c_qc\n0,1510,good\n2,1400,not_good\n3.048,1500,Good\n",
        "Depth (m)\tSound velocity (m/s)\n0\t1510\n3.048\t1500\n",
        '"z","c"\n"0","1510"\n"3.048","1500"\n"END_DATA"\n',
        "z,c,oxygen,oxygen_flag\n0,1510,200,1\n3.048,1500,0,4\n",
        "depth_m,c,depth_qc,flag\n0,1510,1,0\n2,1400,4,0\n3.048,1500,2,0\n",
    ],
)
def test_names_units_and_flags_in_a_header(read, text):
    water, _ = read(text)
    assert (water.depth_m, water.sound_speed_m_s) == (pytest.approx((0, 3.048)), (1510, 1500))


@pytest.mark.parametrize(
    "depths", [[0, 10, 30, 20, 40, 50, 60, 70, 80, 100], [*range(0, 90, 10), 100, 90], [0, -9, -18]]
)
def test_a_list_loses_no_row(read, depths):
    assert read(table(depths, [1500] * len(depths)))[0].depth_m == tuple(sorted(map(abs, depths)))
