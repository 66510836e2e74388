"""What a study's file may hold, whether it is ours or a user's."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from pingfield import studies
from pingfield.errors import InputError
from pingfield.pipeline.config import load_config
from pingfield.report.parameters import describe
from pingfield.studies.validation import mfp_coverage

STUDY = '''
import xarray as xr
from pingfield.settings import Settings, Several, assumed

class Parameters(Settings):
    side_m: Several[float] = assumed((2,), max_length=2)
    """The squares' sides."""
    scale: float = assumed(1, gt=0)

def run(parameters, seed):
    return xr.Dataset({"area": ("side_m", [parameters.scale * s**2 for s in parameters.side_m])})
'''


def write(folder, lines):
    (folder / "small.py").write_text(STUDY + lines)
    return str(folder / "small.py")


def test_a_parameter_set_changes_defaults_and_keeps_limits(tmp_path):
    source = write(tmp_path, "PARAMETER_SETS = {'large': {'side_m': 10, 'scale': assumed(3)}}")
    small, large = studies.load(source), studies.load(f"{source}:large")
    assert small.run(small.model(), 1).area.item() == 4
    assert large.run(large.model(), 1).area.item() == 300
    side, scale = describe(large.model())
    assert (side.meaning, side.assumed, scale.assumed) == ("The squares' sides.", False, True)
    for key, value in {"side_m": [1, 2, 3], "scale": 0}.items():
        with pytest.raises(InputError, match=key):
            large.model.parse({key: value})


def test_the_quick_preset_lies_between_the_defaults_and_a_config(tmp_path):
    lines = "PARAMETER_SETS = {'large': {'side_m': 10}}\n"
    lines += "QUICK_PRESET = {'large': {'side_m': 5, 'scale': 2}}"
    content = {"experiment": write(tmp_path, lines), "large": {"scale": 7}}
    paper, quick = (load_config(content | {"preset": p}).parameters for p in ("paper", "quick"))
    assert (paper["large"].side_m, quick["large"].side_m) == ((10,), (5,))
    assert (quick["large"].scale, quick["small"].scale) == (7, 1)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("PARAMETER_SETS = {'large': {'side': 1}}", "large: unknown key 'side'; did you mean"),
        ("PARAMETER_SETS = {'large': {'scale': -1}}", "large: scale: .*greater than 0"),
        ("PARAMETER_SETS = {'small': {'scale': 2}}", "'small' is taken"),
        ("PARAMETER_SETS = {'../large': {}}", "write PARAMETER_SETS as"),
        ("QUICK_PRESET = {'scale': 2}", "write QUICK_PRESET as"),
        ("QUICK_PRESET = {'smal': {}}", "unknown experiment 'smal'; did you mean 'small'"),
    ],
)
def test_a_mistake_in_a_set_is_named(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        load_config({"experiment": write(tmp_path, lines)})


def test_a_copy_of_a_built_in_study_is_a_users_study(tmp_path):
    ours = studies.load("page_range")
    text = Path(ours.study.module.__file__).read_text("utf-8")
    text = text.replace("page_range", "mine").replace("page/fig09", "range")
    (tmp_path / "mine.py").write_text(text, "utf-8")
    config = load_config({"experiment": str(tmp_path / "mine.py"), "preset": "quick"})
    assert config.parameters["mine"].model_dump() == config.parameters["page_range"].model_dump()
    assert [each.path for each in config.studies[0].drawings] == ["mine/range"]


def test_a_study_loads_without_matplotlib_or_the_other_studies():
    code = """if True:
        import sys
        from pingfield import studies
        studies.load("page_calibration_rare")
        print(*(each.name for each in studies.built_in() if each.source in sys.modules))
        studies.names()
        print("matplotlib" in sys.modules)"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["page_calibration", "False"]


def test_the_validation_target_is_apart_from_the_extras():
    found = {name for name in studies.names() if studies.load(name).target == "validation"}
    assert found == {"asa_wedge", "page_detect", "mfp_coverage", "mfp_tracking"}


def test_a_withheld_position_is_neither_held_nor_missed(monkeypatch):
    """Every second answer is withheld, and the others hold any truth."""
    calls = iter(range(1000))

    def locate(*arguments, **options):
        withheld = next(calls) % 2
        ends = {"": 50, "_low": 0, "_high": 1e5}
        values = {
            f"{axis}{end}_m": ("peak", [np.nan if withheld else value])
            for axis in ("range", "depth")
            for end, value in ends.items()
        }
        draws = dict.fromkeys(["draw_range_m", "draw_depth_m"], ("draw", [0, 1e5]))
        verdict = {"withheld": withheld, "fits": 1 - withheld, "p_value": 0}
        return xr.Dataset(values | draws | verdict | {"effective_sample_size": 100})

    monkeypatch.setattr(mfp_coverage, "locate", locate)
    study = studies.load("mfp_coverage")
    # There are five cases in a realization, so each kind is withheld in one of the two.
    small = {"realizations": 2, "frequencies_hz": 50, "errors": None, "noises": "uneven"}
    result = study.run(study.model.parse(small), 1)
    assert (result.withheld == 0.5).all()
    assert (result.coverage == 1).all()
    assert (result.coverage_at_level == 1).all()
