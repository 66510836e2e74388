import io

import numpy as np
import pytest

from pingfield import studies
from pingfield.errors import InputError
from pingfield.studies.page.page_claims import judge_theory as judge

SMALL = {
    "page_thresholds": {"samples": [100, 1000], "pfa": [0.01, 0.1], "pings": 1000},
    "page_stopping": {"samples": 400, "floor_sample": 200, "pfa": 0.1, "pings": 5000},
    "page_detection": {"design_snr_db": [10, 20], "snr_db": [3, 10], "duration": [1, 2, 3, 5]},
    "page_range": {"range_m": [30, 300, 3000], "snr_db": [7, 16]},
    "page_exact_sst": {"samples": 300, "floor_sample": [50, 300], "pfa": 0.1, "pings": 3000},
    "page_calibration": {"window": 25, "design_snr_db": 10, "samples": 300, "pings": 3000},
    "page_calibration_rare": {"kind": "cell_averaging", "samples": 300, "pings": 10},
}
JUDGED = ["page_thresholds", "page_stopping", "page_detection", "page_range"]


def run(name, **values):
    experiment = studies.load(name)
    parameters = experiment.model.parse(values)
    return experiment.run(parameters, seed=1).assign_attrs(parameters=parameters.model_dump_json())


@pytest.fixture(scope="module")
def results():
    return {name: run(name, **values) for name, values in SMALL.items()}


@pytest.fixture(scope="module")
def single_values():
    """One value for every list, another bias, and no simulation."""
    shared = {"pings": 0, "pfa": 0.01, "samples": 300, "bias": "dyson", "design_snr_db": 8}
    own = [{"cells": 8}, {}, {"snr_db": 4, "duration": 9}, {"snr_db": 4, "range_m": 90}]
    return {name: run(name, **shared, **more) for name, more in zip(JUDGED, own, strict=True)}


def assert_simulation_agrees(data, name, theory):
    """Within twice the 95% interval, which is about four standard errors."""
    assert (abs(data[name] - theory) <= data[f"{name}_high"] - data[f"{name}_low"]).all()


@pytest.mark.parametrize("detector", ["page", "matched_filter", "cell_averaging"])
def test_thresholds_give_their_pfa(results, detector):
    data = results["page_thresholds"]
    assert_simulation_agrees(data, f"{detector}_pfa", data.pfa)


def test_stopping_times_agree(results):
    data = results["page_stopping"]
    cdf = data.cdf.sel(sample=data.bin_end)
    assert_simulation_agrees(data, "simulated_cdf", cdf)
    pmf = np.diff(cdf, prepend=0) / np.diff(data.bin_end, prepend=0)
    assert_simulation_agrees(data, "simulated_pmf", pmf)


@pytest.mark.parametrize(
    ("experiment", "simulated", "theory"),
    [
        ("page_detection", "simulated_pd", "pd"),
        ("page_detection", "simulated_matched_filter_pd", "matched_filter_pd"),
        ("page_range", "simulated_pd", "pd"),
        ("page_exact_sst", "simulated_pfa", "delivered_pfa"),
    ],
)
def test_real_detectors_agree_with_theory(results, experiment, simulated, theory):
    assert_simulation_agrees(results[experiment], simulated, results[experiment][theory])


def test_only_calibrated_thresholds_hold(results):
    data = results["page_calibration"]
    assert_simulation_agrees(data.sel(rule="calibrated"), "delivered_pfa", data.requested_pfa)
    assert (data.delivered_pfa_low.sel(rule="paper") > 2 * data.requested_pfa).all()


def test_claims_follow_the_data():
    data = {name: run(name, pings=0) for name in JUDGED}
    assert {c.id: c.verdict for c in judge(**data)} == {f"P{n}": "reproduced" for n in range(2, 10)}
    thresholds, stopping, detection, over_range = data.values()
    spoiled = judge(
        thresholds.assign(matched_filter_threshold=thresholds.page_threshold * thresholds.samples),
        stopping.assign_coords(detector=["matched_filter", "sst_page", "page"]),
        detection.assign(pd=detection.pd * 0 + 1e-9),
        over_range.assign(pd=over_range.pd * 0 + 1),
    )
    assert [claim.verdict for claim in spoiled] == ["differs"] * 8


def test_claims_without_their_values_are_left_out(single_values):
    assert [claim.id for claim in judge(**single_values)] == ["P4", "P5"]


def test_figures_draw(results, single_values):
    for data in results, single_values:
        for drawing in (d for s in studies.built_in() if s.name in data for d in s.drawings):
            figure = drawing.draw(*(data[name] for name in drawing.datasets))
            assert all(axes.lines for axes in figure.axes)
            figure.savefig(io.BytesIO(), format="raw", dpi=20)


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("page_detection", {"bias": 1.0}, "bias: must be"),
        ("page_range", {"bias": 6.0}, "follows the design SNR"),
        ("page_calibration", {"samples": 50}, "samples must be at least"),
        ("page_calibration", {"bias": "dyson"}, "out of reach"),
    ],
)
def test_impossible_values_fail_at_validation(name, values, cause):
    with pytest.raises(InputError, match=cause):
        studies.load(name).model.parse(values)
