"""A folder with a `pingfield.yaml`: its sweeps, its chained experiments, and its figures' look."""

import json
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import xarray as xr
from PIL import Image

import pingfield
from pingfield.errors import InputError
from pingfield.figures import style
from pingfield.io.netcdf import read_netcdf
from pingfield.pipeline.config import load_config, read_config
from pingfield.pipeline.plan import Plan
from pingfield.pipeline.receipts import Receipts

STUDY = """
from pathlib import Path
import xarray as xr
from pingfield.settings import Settings

class Parameters(Settings):
    side: float = 1
    scale: float = 1

def run(parameters, seed):
    gain = float(Path("gain").read_text())
    return xr.Dataset({"area": gain * parameters.scale * parameters.side**2})

def total(parameters: Parameters, seed, sides, square):
    return xr.Dataset({"area": parameters.side * sides.area.sum() + square.area})

def helper(parameters: Parameters, seed, anything): ...
"""
CONFIG = {
    "experiment": "square.py",
    "square": {"scale": 10},
    "sweeps": {"sides": {"experiment": "square", "axes": {"side": [1, 2]}}},
    "figures": {"column_width_in": 2, "font": "serif", "formats": "svg"},
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("square.py").write_text(STUDY)
    Path("gain").write_text("1")
    Path("pingfield.yaml").write_text(json.dumps(CONFIG))


def plan(**changes):
    return Plan(load_config(read_config(None)[0] | changes), Receipts(Path()), None)


def test_an_experiment_follows_the_sweep_and_the_experiment_that_it_takes(tmp_path):
    report = pingfield.reproduce(cores=1)
    assert read_netcdf("results/data/total.nc").area == 60
    assert {path.stem for path in Path("results/data").iterdir()} == {"square", "total"}
    assert f"<h1>{tmp_path.name}" in report.read_text("utf-8")
    assert Image.open("results/sweeps/sides.png").width == 600
    assert "DejaVuSerif" in Path("results/sweeps/sides.svg").read_text("utf-8")
    assert not Path("results/sweeps/sides.pdf").exists()

    sweep = {"experiment": "total", "axes": {"side": [1, 2]}}
    Path("gain").write_text("2")  # Only what `total` takes reads this file.
    assert pingfield.sweep(sweep, cores=1).area.values.tolist() == [120, 220]


def test_a_project_runs_alone_and_another_config_beside_the_papers():
    assert plan().wanted == ["square", "total", "sides"]
    assert plan(page_range={"pings": 1}).wanted == ["page_range", "square", "total", "sides"]
    assert "mfp_localization" in plan(title=None).wanted


def test_a_change_reaches_what_takes_the_result_and_a_font_reaches_no_result():
    def changed(**changes):
        pairs = zip(before.steps, plan(**changes).steps, strict=True)
        return {a.name for a, b in pairs if a.recipe.fingerprint != b.recipe.fingerprint}

    before = plan()
    assert changed(square={"scale": 2}) == {"square", "sweeps/sides", "total"}
    assert {name.partition("/")[0] for name in changed(figures={})} == {"figures", "report"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"sweeps": {"sides": {"experiment": "total", "axes": {"side": 1}}}},
            "sides needs sides, so none",
        ),
        ({"sweeps": {"square": "a.yaml"}}, "'square' is taken"),
        ({"sweeps": {"../up": "a.yaml"}}, "only letters"),
        ({"sweeps": ["a/b.yaml", "b.yaml"]}, "same name"),
        ({"sweeps": ["pfa_windw"]}, "did you mean 'pfa_window'"),
        ({"figures": {"formats": "jpg"}}, "figures.formats"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        plan(**changes)


def test_an_argument_of_run_must_name_a_result():
    Path("square.py").write_text(
        STUDY.replace("run(parameters, seed", "run(parameters, seed, side")
    )
    with pytest.raises(
        InputError, match="unknown experiment or sweep 'side'; did you mean 'sides'"
    ):
        plan()


def five_axes(**figure):
    """Saturated, but where both `a` and `b` are least."""
    sizes = {"snr_db": 6, "phones": 4, "tones": 4, "a": 3, "b": 3}
    pcl = xr.DataArray(np.ones([*sizes.values()]), {dim: np.arange(n) for dim, n in sizes.items()})
    pcl[..., 0, 0] = pcl.snr_db / 5
    return pingfield.plot(
        xr.Dataset({"pcl": pcl}, attrs={"axes": "", "figure": json.dumps(figure)})
    )


def test_a_sweeps_figure_shows_where_the_result_varies_or_the_chosen_slice():
    assert five_axes().get_suptitle() == "A: 0, B: 0"
    chosen = five_axes(x="a", panels="b", at={"snr_db": 3, "tones": 2})
    assert chosen.get_suptitle() == "SNR (dB): 3, Tones: 2"
    assert (chosen.axes[0].get_xlabel(), chosen.axes[0].get_title("left")) == ("A", "B: 0")
    assert chosen.axes[0].lines[0].get_ydata().tolist() == [0.6, 1, 1]


@pytest.mark.parametrize(
    ("figure", "message"),
    [({"x": "sid"}, "did you mean 'side'"), ({"at": {"side": 5}}, "from 1, 2")],
)
def test_a_slice_that_the_sweep_lacks_is_refused(figure, message):
    with pytest.raises(InputError, match=message):
        pingfield.sweep(CONFIG["sweeps"]["sides"] | {"figure": figure}, cores=1)


def test_plot_obeys_matplotlibs_settings_and_a_config_overrules_them():
    def drawn():
        figure = pingfield.plot(xr.DataArray([0.1, 0.9], {"snr_db": [0, 9]}, name="pd"))
        (axes,) = figure.axes
        sizes = axes.xaxis.label.get_size(), axes.get_xticklabels()[0].get_size()
        return figure.get_figwidth(), *sizes, axes.lines[0].get_color()

    usual = 3.4, 8, 7, style.COLOURS[0]
    assert drawn() == usual
    theirs = {"font.size": 16, "figure.figsize": (9, 4), "axes.prop_cycle": "cycler(color='rg')"}
    with matplotlib.rc_context(theirs):
        assert drawn() == (9, 16, 14, "r")
        with style.configured(style.FigureSettings()):
            assert drawn() == usual
    with (
        pytest.raises(InputError, match="No Such is not installed"),
        style.configured(style.FigureSettings(font="No Such")),
    ):
        pass
