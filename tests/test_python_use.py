"""pingfield in a script or a notebook."""

import io
import sys
import time

import numpy as np
import pytest
import xarray as xr
from IPython.core.formatters import DisplayFormatter

import pingfield
from pingfield import studies
from pingfield.errors import InputError
from pingfield.inference.plan import SearchPlan
from pingfield.io.netcdf import write_netcdf
from pingfield.options.array import Reading
from pingfield.runtime.progress import progress_bar

PINGS = np.random.default_rng(0).normal(size=(3, 1000, 2)) @ [1, 1j] + 20 * (np.arange(1000) == 400)
RESULTS = {
    "Samples in a ping": lambda: pingfield.design(pfa=1e-3, samples=1000),
    "Mode": lambda: pingfield.modes("pekeris", 50),
    "Peak SNR": lambda: pingfield.detect(PINGS[0], sample_rate_hz=100),
    "Ping": lambda: pingfield.detect(PINGS, sample_rate_hz=100),
    "Time": lambda: pingfield.detect(PINGS, sample_rate_hz=100, trace_ping=1),
    "SNR (dB)": lambda: xr.Dataset({"pd": ("snr_db", [0.1, 0.9])}, {"snr_db": [0, 9]}),
}


@pytest.mark.parametrize("label", RESULTS)
def test_a_result_is_drawn_and_shows_inline_even_from_its_file(label, tmp_path):
    write_netcdf(RESULTS[label](), tmp_path / "result.nc", parameters={})
    figure = pingfield.plot(tmp_path / "result.nc", tmp_path / "result.svg")
    assert label in (tmp_path / "result.svg").read_text("utf-8")
    assert DisplayFormatter().format(figure)[0]["image/png"]


def test_one_variable_is_drawn_and_the_receivers_depth_is_obeyed():
    modes = pingfield.modes("pekeris", 50)
    assert pingfield.plot(modes.phase_speed_m_s).axes[0].get_ylabel() == "Phase speed (m/s)"
    titles = [axes.get_title("left") for axes in pingfield.plot(modes, receiver_depth_m=7.3).axes]
    assert "Receiver at 7.3 m" in titles


def test_a_report_gives_its_published_numbers_or_a_figure_by_name(tmp_path):
    heading = "id,claim,published,ours,verdict,test,explanation,low,high,section\n"
    (tmp_path / "claims.csv").write_text(heading)
    study = studies.load("page_detection")
    keys = study.model(pings=0, duration=[1, 5])
    file = tmp_path / "data/page_detection.nc"
    write_netcdf(study.run(keys, 1), file, parameters=keys.model_dump())
    report = tmp_path / "report.html"
    assert "duration" in pingfield.plot(report).axes[0].get_xlabel()
    assert "SNR" in pingfield.plot(report, figure="page/fig08").axes[0].get_xlabel()
    with pytest.raises(InputError, match="unknown figure"):
        pingfield.plot(report, figure="mfp/fig02")
    (tmp_path / "claims.csv").write_text(heading + "R1,Pd,0.5,0.52,reproduced,,,0.49,0.55,mine\n")
    assert pingfield.plot(tmp_path).axes[0].get_yticklabels()[0].get_text() == "Pd (R1)"


def test_grids_and_lists_may_be_arrays_or_the_commands_text():
    def plan(ranges_m):
        return SearchPlan.parse({"ranges_m": ranges_m, "depths_m": "1:9:2"}).ranges_m

    assert plan(np.arange(500, 901, 100)) == plan(range(500, 901, 100)) == (500, 900, 100)
    assert plan(np.array([500, 900, 100])) == plan("500:900:100") == (500, 900, 100)
    assert plan(np.linspace(100, 300, 3)) == (100, 300, 100)
    with pytest.raises(InputError, match="evenly spaced"):
        plan(np.geomspace(100, 900))
    assert Reading.parse({"phone_depths_m": "5, 10:30:10"}).phone_depths_m == (5, 10, 20, 30)


@pytest.mark.parametrize("notebook", [True, False])
def test_a_long_call_shows_a_bar_in_a_notebook_but_not_in_a_log(notebook, monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    if not notebook:
        del sys.modules["ipykernel"]
    with progress_bar("locate") as progress:
        progress(0.5)
        time.sleep(1.6)  # The bar must appear with no further call.
    assert ("locate:  50%" in sys.stderr.getvalue()) == notebook
