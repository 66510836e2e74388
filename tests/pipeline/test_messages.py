"""What the workflow says of a name that it does not know, and of a result that holds nothing."""

import pytest

import pingfield
from pingfield.errors import InputError

STUDY = """
import xarray as xr
from pingfield.settings import Settings

class Parameters(Settings):
    side_m: float = 0

def run(parameters, seed):
    return xr.Dataset({"area": parameters.side_m**2 or float("nan")})
"""


@pytest.mark.parametrize(
    ("name", "hint"), [("pong", "page_ping"), ("gap", "mfp_gap"), ("Page_Rnage", "'page_range'")]
)
def test_a_wrong_name_gets_the_nearest_and_not_all(tmp_path, name, hint):
    with pytest.raises(InputError, match=hint) as target:
        pingfield.reproduce(name, out=tmp_path)
    with pytest.raises(InputError, match=hint) as experiment:
        pingfield.sweep({"experiment": name, "axes": {"pfa": [0.1]}}, out=tmp_path)
    assert max(str(each.value).count(",") for each in (target, experiment)) <= 3


def test_a_study_that_returns_only_nan_is_reported(tmp_path, capfd):
    (study := tmp_path / "empty.py").write_text(STUDY)
    note = "note: empty returned only NaN, in area"
    pingfield.reproduce(study, out=tmp_path / "out", cores=1)
    assert note in capfd.readouterr().out
    for sides_m, noted in ([0], True), ([0, 1], False):
        sweep = {"experiment": str(study), "axes": {"side_m": sides_m}}
        pingfield.sweep(sweep, out=tmp_path / "out", cores=1)
        assert (note in capfd.readouterr().out) == noted
