"""The judges, on made-up results whose verdicts are known."""

import numpy as np
import pytest
import xarray as xr

from pingfield.claims import published
from pingfield.claims.mfp import judge, judge_studies
from pingfield.claims.mfp_alternatives import alternatives
from pingfield.report.table_one import table_one, table_one_latex


def study(tones, processor="incoherent"):
    """A study that agrees with the paper's words, and with its numbers for one processor."""
    snr_db = np.arange(9.0, 18)
    coords = {"processor": ["bartlett", "gibbs"], "snr_db": snr_db}
    bartlett = np.array([0.2, 0.32, 0.4, 0.5, 0.6, 0.7, 0.9, 0.99, 1])
    pcl = xr.DataArray([bartlett, bartlett + np.where(snr_db < 15, 0.05, -0.01)], coords)
    pd = xr.ones_like(pcl).expand_dims(statistic=["numerator", "ratio"], pfa=[0.003, 0.02]).copy()
    data = xr.Dataset({"pcl": pcl, "pd": pd})
    for quantity in data:
        for numbers in published.probabilities(quantity, tones):
            where = {"processor": "gibbs", "snr_db": numbers.snr_db}
            data[quantity].loc[where] = numbers.values[processor]
    data = data.assign(pd_error=0.005 * xr.ones_like(pd), pcl_low=0.9 * pcl, pcl_high=1.1 * pcl)
    return data.assign_attrs(
        realizations=2000, tones=tones, detection_statistic="numerator", snr_definition="per_part"
    )


def verdicts(claims):
    return {claim.id: claim.verdict for claim in claims}


@pytest.mark.parametrize(
    ("like", "unlike"), [("incoherent", "coherent"), ("coherent", "incoherent")]
)
def test_a_number_is_reproduced_only_where_it_agrees(like, unlike):
    claims = judge_studies(study(2, like), study(4, like))
    judged = verdicts(claims)
    for name in "M1", "M6", "M7", "M8", "M9", "M10":
        found = [judged[f"{name}-{row}"] for row in (like, unlike, "gap")]
        assert found == ["reproduced", "differs", "differs"]
    assert all(claim.explanation for claim in claims if claim.verdict == "differs")


def test_the_tolerance_is_the_interval_of_the_difference_plus_rounding():
    for pcl, expected in (0.353, "reproduced"), (0.356, "differs"):
        data = study(2)
        data.pcl.loc["bartlett", 10] = pcl
        assert verdicts(judge_studies(data, study(4)))["M1-bartlett"] == expected


@pytest.mark.parametrize(
    ("claim", "quantity", "snr_db", "value"),
    [
        ("M2-advantage", "pcl", 12, 0.49),
        ("M2-advantage", "pcl", 12, 0.7),
        ("M2-reversal", "pcl", 15, 0.95),
        ("M2-saturation", "pcl", 17, 0.9),
        ("M5", "pd", 17, 0.98),
    ],
)
def test_each_claim_in_words_can_hold_and_can_fail(claim, quantity, snr_db, value):
    data = study(2)
    assert verdicts(judge_studies(data, study(4)))[claim] == "reproduced"
    data[quantity].loc[{"processor": "gibbs", "snr_db": snr_db}] = value
    assert verdicts(judge_studies(data, study(4)))[claim] == "differs"


@pytest.mark.parametrize(
    ("bias", "spread", "expected"),
    [(0, 0.2, "reproduced"), (0.5, 0.2, "differs"), (0, 9, "differs")],
)
def test_phase_modes_and_recordings(rng, bias, spread, expected):
    modes = np.array([[0.75], [0]]) + rng.normal(bias, spread, (2, 2000))
    examples = xr.Dataset(
        {"phase_mode_rad": (("true_phase_rad", "phase_trial"), modes)},
        {"true_phase_rad": [0.75, 0], "example": ["high"], "snr_db": ("example", [14])},
    )
    trial = xr.Dataset(
        {"pcl": ("processor", [1, 0.5]), "estimate_m": (("model", "axis"), [[3480, 36]])},
        {"processor": ["exact", "mvdr"], "model": ["gibbs"]},
        {"positions": 20},
    )
    judged = verdicts(judge(study(2), study(4), examples, trial))
    assert judged["M4-0.75"] == judged["M4-0"] == expected
    assert {name.partition("-")[0] for name in judged} == {f"M{n}" for n in range(1, 12)}
    assert {name[:3] for name, found in judged.items() if found == "unverifiable"} == {"M11"}


def test_claims_that_a_config_cannot_judge_are_left_out():
    claims = judge_studies(study(2).sel(snr_db=[10]).drop_vars("pd"), study(3))
    assert list(verdicts(claims)) == ["M1-bartlett", "M1-incoherent", "M1-coherent", "M1-gap"]


def test_the_usual_snr_definition_reads_the_study_3_db_higher():
    data = study(2)
    data.pcl.loc["gibbs", 13] = 0.48
    row = alternatives(data, study(4)).loc["M1-coherent"]
    assert list(row) == ["differs", "differs", "reproduced", "reproduced"]


def test_table_one():
    table = table_one(study(2)).set_index("snr_db")
    assert table.loc[10, ["bartlett", "bartlett_low", "published_coherent"]].tolist() == [
        0.32,
        0.288,
        0.48,
    ]
    assert np.isnan(table.loc[11, "published_coherent"])
    rows = [line for line in table_one_latex(study(2)).splitlines() if line[0].isdigit()]
    assert [row.count("&") for row in rows] == [5] * 9
