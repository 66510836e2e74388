import numpy as np
import pytest
import xarray as xr

from pingfield.errors import InputError
from pingfield.io.casts import read_cast

Z = {"standard_name": "depth", "units": "m"}
C = {"standard_name": "speed_of_sound_in_sea_water", "units": "m s-1"}


@pytest.fixture
def read(tmp_path):
    def read(variables, **options):
        xr.Dataset(variables).to_netcdf(tmp_path / "a.nc")
        return read_cast(tmp_path / "a.nc", **options)

    return read


def write_argo(path, modes, schemes):
    """As the Argo user's manual lays a file out: raw at 10 °C, adjusted at 15 °C."""
    import netCDF4

    with netCDF4.Dataset(path, "w", format="NETCDF3_CLASSIC") as file:
        for name, size in ("N_PROF", 2), ("N_LEVELS", 4), ("STRING256", 256):
            file.createDimension(name, size)

        def add(name, kind, dims, values, **attrs):
            fill = b" " if kind == "S1" else 99999
            variable = file.createVariable(name, kind, ("N_PROF", *dims), fill_value=fill)
            variable.setncatts(attrs)
            variable[:] = np.broadcast_to(np.array(values, kind), variable.shape)

        add("DATA_MODE", "S1", (), list(modes))
        add("VERTICAL_SAMPLING_SCHEME", "S1", ["STRING256"], [list(s.ljust(256)) for s in schemes])
        add("LATITUDE", "f8", (), 30, standard_name="latitude", units="degree_north")
        for ending, degrees in ("", 10), ("_ADJUSTED", 15):
            for name, values, flags, standard, unit in [
                ("PRES", [0, 50, 100, 99999], "111 ", "pressure", "decibar"),
                ("TEMP", [degrees, 30, degrees, 99999], "141 ", "temperature", "degree_Celsius"),
                ("PSAL", [35, 35, 35, 99999], "112 ", "salinity", "psu"),
            ]:
                attrs = {"standard_name": f"sea_water_{standard}", "units": unit}
                add(name + ending, "f4", ["N_LEVELS"], values, **attrs)
                add(f"{name}{ending}_QC", "S1", ["N_LEVELS"], list(flags))


def test_argo_gives_its_primary_profile_adjusted_and_without_flagged_levels(tmp_path):
    write_argo(path := tmp_path / "a.nc", "DR", ["Primary sampling: averaged", "Near-surface"])
    water = read_cast(path)
    np.testing.assert_allclose(water.depth_m, [0, 99.3], atol=0.05)
    np.testing.assert_allclose(water.sound_speed_m_s, [1506.69, 1508.31], atol=0.1)  # Mackenzie
    write_argo(path, "DR", ["Primary sampling"] * 2)
    with pytest.raises(InputError, match="holds the stations 1, 2"):
        read_cast(path)
    assert read_cast(path, station=2).sound_speed_m_s[0] == pytest.approx(1489.8, abs=0.1)


ROWS = {"a": ("obs", [0, 9, 0, 5.0], Z), "b": ("obs", [1490, 1491, 1500, 1501.0], C)}
NAMES = {"id": ("p", ["N", "S"], {"cf_role": "profile_id"})}


@pytest.mark.parametrize(
    "variables",
    [
        {"z": ("z", [0, 5], Z), "b": (("z", "p"), [[1490, 1500], [1491, 1501]], C)},
        {
            "a": (("p", "n"), [[0, 9, 12], [0, 5, np.nan]], Z),
            "b": (("p", "n"), [[1490, 1491, 1492], [1500, 1501, np.nan]], C),
        },
        ROWS | {"count": ("p", [2, 2], {"sample_dimension": "obs"})},
        ROWS | {"index": ("obs", [0, 0, 1, 1], {"instance_dimension": "p"})},
    ],
    ids=["orthogonal", "incomplete", "contiguous", "indexed"],
)
def test_each_cf_layout_of_several_profiles(read, variables):
    with pytest.raises(InputError, match="holds the stations N, S"):
        read(variables | NAMES)
    for water in read(variables | NAMES, station="S"), read(variables, station=2):
        assert (water.depth_m, water.sound_speed_m_s) == ((0, 5), (1500, 1501))


@pytest.mark.parametrize(
    "heat",
    [{"standard_name": "sea_water_potential_temperature"}, {"long_name": "Potential temperature"}],
)
def test_a_models_potential_temperature_is_not_taken_for_the_temperature(read, heat):
    """At 4000 m, 1 °C potential is 1.32 °C, for which Mackenzie's formula gives 1523.2 m/s."""
    dims = "time", "depth", "lat"
    grid = {"depth": [4000], "temp": (dims, [[[1.0]]], heat), "salinity": (dims, [[[35.0]]])}
    assert read(grid).sound_speed_m_s == pytest.approx([1523.2], abs=0.4)


def test_variables_by_name_with_their_units_and_flags(read):
    flags = {"flag_values": [0, 1], "flag_meanings": "good bad"}
    variables = {
        "tiefe": ("n", [0, 5, 10], {"units": "feet"}),
        "b": ("n", [1500, 1400, 1501], C | {"ancillary_variables": "quality"}),
        "quality": ("n", [0, 1, 0], flags),
    }
    with pytest.raises(InputError, match="found tiefe, b, quality"):
        read(variables)
    assert read(variables, columns={"depth": "tiefe"}).depth_m == pytest.approx((0, 3.048))


def test_what_the_file_itself_rules_out(read, tmp_path):
    speeds = "z", [1500, 1700, 1501.0], C | {"valid_max": 1600.0}
    assert read({"z": [0, 5, 10], "b": speeds}).sound_speed_m_s == (1500, 1501)
    with pytest.raises(InputError, match="z counts upwards"):
        read(upwards := {"z": ("z", [0, 5, 10], {"positive": "up"}), "b": speeds})
    assert read(upwards, columns={"depth": "z"}).depth_m == (0, 10)
    data = xr.Dataset({"z": np.arange(99.0), "c": ("z", np.full(99, 1500.0))})
    data.to_netcdf(path := tmp_path / "cut.nc", format="NETCDF3_CLASSIC")
    path.write_bytes(path.read_bytes()[:-400])
    with pytest.raises(InputError, match="cut short"):
        read_cast(path)
