import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pingfield
from pingfield.errors import InputError, PingfieldError
from pingfield.io.csv import write_csv
from pingfield.io.files import atomic, read_yaml
from pingfield.io.netcdf import FORMAT_VERSION, parameters_of, read_netcdf, write_netcdf


def test_values_units_and_provenance_survive(tmp_path):
    data = xr.Dataset(
        {
            "wide": ("range_m", np.array([1 + 2j, 3 - 4j])),
            "narrow": ("range_m", np.array([5 + 6j, 7 - 8j], np.complex64)),
            "start_s_low": ("range_m", [0.5, 1.5]),
        },
        coords={"range_m": [10.0, 20.0]},
    )
    write_netcdf(data, tmp_path / "a.nc", parameters={"pfa": 1e-3}, seed=2**62)
    back = read_netcdf(tmp_path / "a.nc")
    xr.testing.assert_equal(back, data)
    assert [back[name].units for name in ("range_m", "start_s_low", "wide")] == ["m", "s", "1"]
    assert parameters_of(back) == {"pfa": 1e-3}
    assert (back.seed, back.pingfield_version) == (2**62, pingfield.__version__)


def test_a_file_that_is_open_elsewhere_can_be_replaced(tmp_path):
    path = tmp_path / "a.nc"
    write_netcdf(xr.Dataset({"x": 1}), path, parameters={})
    with xr.open_dataset(path):
        write_netcdf(xr.Dataset({"x": 2}), path, parameters={})
    assert read_netcdf(path).x == 2


def test_a_newer_format_is_refused(tmp_path):
    xr.Dataset(attrs={"format_version": FORMAT_VERSION + 1}).to_netcdf(tmp_path / "a.nc")
    with pytest.raises(InputError, match="newer pingfield"):
        read_netcdf(tmp_path / "a.nc")


def test_a_failed_write_keeps_the_old_file_and_leaves_no_other(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")

    def fill_the_disk():
        with atomic(path) as partial:
            partial.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(PingfieldError, match=r"a\.txt: No space left"):
        fill_the_disk()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.txt", "old")]


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    table = pd.DataFrame({"label": ["=1+1", "-2+A1", "-0.5", "plain"], "number": [-1, 2, 3, 4]})
    write_csv(table, tmp_path / "a.csv")
    back = pd.read_csv(tmp_path / "a.csv")
    assert back.label.tolist() == ["'=1+1", "'-2+A1", "-0.5", "plain"]
    assert back.number.tolist() == [-1, 2, 3, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2\n", "line 2: 'seed' is given twice"),
        ("a:\n\tb: 1\n", "line 2"),
        ("- 1\n- 2\n", "key: value"),
        ("a: !!python/object/apply:print [1]\n", "line 1"),
    ],
)
def test_bad_yaml_names_its_cause(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "a.yaml")
