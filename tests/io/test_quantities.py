import subprocess
import sys

import pytest

from pingfield.errors import InputError
from pingfield.io.formats.quantities import convert, convertible, name_and_unit, split_label


@pytest.mark.parametrize(
    ("unit", "to", "expected"),
    [
        (None, "m", 10),
        ("ft", "m", 3.048),
        ("METERS", "m", 10),
        ("fathoms", "m", 18.288),
        ("km s-1", "m/s", 1e4),
        ("ft.s^-1", "m/s", 3.048),
        ("M/SEC", "m/s", 10),
        ("KHz", "Hz", 1e4),
        ("mHz", "Hz", 1e-2),
        ("MHZ", "Hz", 1e7),
        ("1/ms", "Hz", 1e4),
        ("samples/s", "Hz", 10),
        ("μs", "s", 1e-5),
        ("nanoseconds", "s", 1e-8),
        ("°F", "degC", -110 / 9),
        ("degree_Celsius", "degC", 10),
        ("degree_C", "degC", 10),
        ("degree_celsius", "degC", 10),
        ("degs_C", "degC", 10),
        ("℃", "degC", 10),
        ("Celsius", "degC", 10),
        ("degrees_K", "degC", -263.15),
        ("degrees_F", "degC", -110 / 9),
        ("ITS-90", "degC", 10),
        ("PSS-78", "psu", 10),
        ("decibars", "dbar", 10),
        ("meters per second", "m/s", 10),
        ("mhos/m", "mS/cm", 100),
        ("kPa", "dbar", 1),
        ("rad", "degree", 572.9578),
    ],
)
def test_units_are_converted(unit, to, expected):
    assert convert(10, unit, to, "x") == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("unit", ["rad/s", "rpm", "m", "dB", "wiggles", "9**9**9", "(", "in/", "1"])
def test_other_units_are_refused(unit):
    assert not convertible(unit, "Hz")
    with pytest.raises(InputError, match=r"a\.nc: fs is in .* cannot be converted to Hz"):
        convert(1, unit, "Hz", "a.nc: fs")


def test_a_heading_is_split():
    assert split_label("Depth (ft)") == ("Depth", "ft")
    assert split_label("t_[ms]") == ("t", "ms")
    assert split_label("depth_m") == ("depth_m", None)


@pytest.mark.parametrize(
    "label", ["sound_speed_m_s", "Sound Speed M S", "sound_speed_m_s m/s", "Sound speed/(m/s)"]
)
def test_a_name_is_parted_from_its_unit(label):
    assert name_and_unit(label) == ("sound_speed", "m/s")


def test_pint_is_loaded_only_to_convert():
    code = "from pingfield.io.formats.quantities import convert; convert(1, 'm', 'm', 'x')"
    subprocess.run(
        [sys.executable, "-c", f"{code}; import sys; exit('pint' in sys.modules)"], check=True
    )
