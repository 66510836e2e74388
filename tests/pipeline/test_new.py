"""`pingfield new`. The manual's page on writing a paper runs the project that it makes."""

import re
import tomllib
from importlib.metadata import version
from zipfile import ZipFile

import pytest

import pingfield
from pingfield.errors import InputError
from pingfield.runtime.resources import BUNDLED, ROOT


def test_the_environment_pins_what_is_installed_with_a_whole_copy_of_pingfield(tmp_path):
    folder = pingfield.new(tmp_path / "my paper")
    pins = dict(re.findall(r"^(\S+)==(\S+)$", (folder / "requirements.txt").read_text(), re.M))
    assert (pins["numpy"], pins["llvmlite"]) == (version("numpy"), version("llvmlite"))
    assert "pytest" not in pins
    with ZipFile(folder / f"wheels/pingfield-{pins['pingfield']}-py3-none-any.whl") as wheel:
        names = set(wheel.namelist())
    assert {"pingfield/report/report.html.jinja", "pingfield/bundled/Snakefile"} <= names
    build = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"]["build"]
    assert set(BUNDLED) == set(build["targets"]["wheel"]["force-include"])


def test_no_file_is_replaced(tmp_path):
    (tmp_path / "study.py").write_text("mine")
    with pytest.raises(InputError, match=r"study\.py exists already"):
        pingfield.new(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
