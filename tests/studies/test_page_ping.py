"""The experiments on segmentation and on the stand-in ping, with their figures and claims."""

import numpy as np
import pytest
from scipy.special import gamma, kv

from pingfield import studies
from pingfield.errors import InputError
from pingfield.io.netcdf import parameters_of, read_netcdf, write_netcdf
from pingfield.studies.page.page_claims import judge_recorded_ping, judge_segmentation

SHORT = {"simulator": {"duration_s": 4}, "propagation": "marsh_schulkin"}
SCENE = SHORT | {"spike_time_s": 1.5, "reflector": {"start_s": 3, "snr_db": 22}}


def run(name, **values):
    experiment = studies.load(name)
    parameters = experiment.model.parse(values)
    return experiment.run(parameters, 1).assign_attrs(parameters=parameters.model_dump_json())


@pytest.fixture(scope="module")
def datasets():
    """The smallest cases: lists of one value, and a reflector of one cell."""
    return {
        "page_segmentation": run("page_segmentation", signal_level=2, segmentation_trials=50),
        "page_ping": run("page_ping", **SCENE, spike_snr_db=15),
        "page_clutter": run("page_clutter", **SHORT, k_shape=3, pings=5),
        "page_clutter_comparison": run(
            "page_clutter_comparison", samples=20, pings=5, pfa=0.5, k_shape=3, duration=1
        ),
        "page_suppression": run("page_suppression", **SCENE, clutter_snr_db=40, pings=5),
    }


def test_sst_drops_a_spike_far_below_its_design_snr(datasets):
    ping = datasets["page_ping"]
    by_hand_db = 230 + 10 - 2 * (20 * np.log10(1125) - 6) - (113 - 16 * np.log10(1.5))
    assert float(ping.tuned_snr_db.sel(time_s=1.5)) == pytest.approx(by_hand_db, abs=1.2)
    assert ping.spikes_reported.sel(detector=["ah_page", "sst_page"]).values.tolist() == [1, 0]
    assert (ping.in_echo.sel(time_s=3) == 1).all()
    assert (ping.reflector_reported == 1).all()


def test_no_detector_drops_a_spike_above_the_design_snr(datasets):
    study = datasets["page_suppression"]
    assert (study.spike_reported == 1).all()
    assert (study.reflector_reported == 1).all()
    assert (study.reflector_alone == 0).all()


def test_clutter_pfa_agrees_with_the_closed_forms():
    quiet = SHORT | {"simulator": {"duration_s": 2, "ambient_db": 0}}
    study = run("page_clutter", **quiet, k_shape=[4, 1e6], pfa=0.1, pings=3000)
    known = study.simulated_pfa.sel(background="known")
    crossing = -np.log(1 - 0.9 ** (1 / 200))
    tail = 2 / gamma(4) * (4 * crossing) ** 2 * kv(4, 2 * np.sqrt(4 * crossing))
    spiky = known.sel(detector="matched_filter", k_shape=4)
    assert float(spiky) == pytest.approx(1 - (1 - tail) ** 200, abs=0.027)  # Three deviations.
    rayleigh = known.sel(k_shape=1e6)
    assert rayleigh.drop_sel(detector="sst_page").values == pytest.approx(0.1, abs=0.017)
    assert rayleigh.sel(detector="sst_page") < rayleigh.sel(detector="ah_page")


def test_claims_follow_the_data(datasets):
    ping, trials = datasets["page_ping"], run("page_segmentation", signal_level=[2, 0.75])
    (improving,), recorded = judge_segmentation(trials), judge_recorded_ping(ping)
    assert (improving.verdict, recorded.verdict) == ("reproduced", "unverifiable")
    assert "AH-Page: 1 spike, reflector; SST-Page: 0 spikes, reflector" in recorded.ours
    assert judge_segmentation(trials.assign_coords(signal_level=[0.75, 2]))[0].verdict == "differs"
    assert not judge_segmentation(datasets["page_segmentation"])


def test_every_figure_draws_from_the_files(datasets, tmp_path):
    for name, data in datasets.items():
        write_netcdf(data, tmp_path / f"{name}.nc", parameters=parameters_of(data), seed=1)
    drawings = [each for s in studies.built_in() if s.name in datasets for each in s.drawings]
    assert len(drawings) == 11
    for drawing in drawings:
        figure = drawing.draw(*(read_netcdf(tmp_path / f"{name}.nc") for name in drawing.datasets))
        assert all(axes.has_data() for axes in figure.axes)
        assert bool(figure.get_suptitle()) == (drawing.path != "page/fig03")
        letters = [axes.get_title("left")[:3] for axes in figure.axes]
        assert len(letters) == 1 or letters == ["(a)", "(b)", "(c)"][: len(letters)]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"receiver_depth_m": 140}, "receiver_depth_m"),
        ({"spike_time_s": 0.5}, "spike_time_s"),
        ({"simulator": {"duration_s": 10}}, "reflector.start_s"),
        ({"blanking_s": 40}, "blanking_s"),
        ({"normalizer": {"window": 50_000}}, "too short"),
        ({"design_snr_db": 25}, "no threshold"),
    ],
)
def test_impossible_scenes_fail_before_the_job(values, cause):
    with pytest.raises(InputError, match=cause):
        studies.load("page_ping").model.parse(values)
