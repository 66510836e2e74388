"""The judges, on made-up results whose verdicts are known."""

import json
import re

import numpy as np
import pytest
import xarray as xr

from pingfield.report.table_one import table_one, table_one_latex
from pingfield.studies.mfp import _published as published
from pingfield.studies.mfp import mfp_claims as causes
from pingfield.studies.mfp import mfp_localization as localization
from pingfield.studies.mfp._scenario import FITTED_SPREAD_DB
from pingfield.studies.mfp.mfp_claims import judge, judge_studies, summarize_claims

COMPARISONS = "M1", "M6", "M7", "M8", "M9", "M10"


def study(tones, **like):
    """A study that agrees with the paper's words, and in which each of our processors named in
    `like` has the published numbers of one of theirs.
    """
    snr_db = np.arange(9.0, 18)
    coords = {"processor": ["bartlett", "gibbs"], "snr_db": snr_db}
    bartlett = np.array([0.2, 0.32, 0.4, 0.5, 0.6, 0.7, 0.9, 0.99, 1])
    pcl = xr.DataArray([bartlett, bartlett + np.where(snr_db < 15, 0.05, -0.01)], coords)
    pd = xr.ones_like(pcl).expand_dims(statistic=["numerator", "ratio"], pfa=[0.003, 0.02]).copy()
    data = xr.Dataset({"pcl": pcl, "pd": pd})
    for quantity in data:
        for numbers in published.probabilities(quantity, tones):
            for ours, theirs in like.items():
                where = {"processor": ours, "snr_db": numbers.snr_db}
                data[quantity].loc[where] = numbers.values[theirs]
    data = data.assign(pd_error=0.005 * xr.ones_like(pd), pcl_low=0.9 * pcl, pcl_high=1.1 * pcl)
    return data.assign_attrs(
        realizations=2000,
        tones=tones,
        detection_statistic="ratio",
        snr_definition="usual",
        chain_start="peak",
        tone_spread_db=FITTED_SPREAD_DB,
    )


def verdicts(claims):
    return {claim.id: claim.verdict for claim in claims}


@pytest.mark.parametrize(
    ("bartlett", "gibbs", "expected", "counts"),
    [
        ("incoherent", "coherent", ["explained", "reproduced", "explained"], "666"),
        ("incoherent", "incoherent", ["explained", "differs", "differs"], "006"),
        ("coherent", "coherent", ["differs", "reproduced", "differs"], "060"),
        ("coherent", "incoherent", ["differs", "differs", "differs"], "000"),
    ],
)
def test_verdicts_and_findings_follow_the_numbers(bartlett, gibbs, expected, counts):
    two, four = (study(tones, bartlett=bartlett, gibbs=gibbs) for tones in (2, 4))
    claims = judge_studies(two, four)
    judged = verdicts(claims)
    for name in COMPARISONS:
        assert [judged[f"{name}-{row}"] for row in ("incoherent", "coherent", "gap")] == expected
    assert all(claim.explanation for claim in claims if claim.verdict != "reproduced")
    findings = summarize_claims(claims, {"mfp_localization": two})
    assert re.findall(r"(\d) of 6", " ".join(findings)) == list(counts)
    assert (causes.ADDED_OR_MULTIPLIED in findings) == ("explained" in expected)


def test_nothing_is_called_fitted_under_other_levels():
    for spread_db, expected in (FITTED_SPREAD_DB, "fitted"), (0, "reproduced"):
        two = study(2).assign_attrs(tone_spread_db=spread_db)
        claims = judge_studies(two, study(4))
        assert verdicts(claims)["M1-bartlett"] == expected
        assert (causes.FITTED in summarize_claims(claims, {"mfp_localization": two})) == bool(
            spread_db
        )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, causes.WEAK_TONE),
        ({"realizations": 500, "processors": ["bartlett", "gibbs"]}, causes.WEAK_TONE),
        ({"water_depth_mismatch_m": 3}, "changes water_depth_mismatch_m."),
        ({"tone_spread_db": 0.5, "phones": 4}, "changes phones, tone_spread_db."),
    ],
)
def test_a_cause_is_given_only_for_the_settings_under_which_it_was_found(changes, cause):
    values = json.dumps(localization.Parameters(**changes).model_dump(mode="json"))
    data = study(2).assign_attrs(experiment="mfp_localization", parameters=values)
    data.pcl.loc["bartlett", 16] = 0.8
    claims = {claim.id: claim for claim in judge_studies(data, study(4))}
    assert cause in claims["M2-saturation"].explanation
    assert claims["M1-bartlett"].explanation == causes.FITTED


def test_the_tolerance_is_the_interval_of_the_difference_plus_rounding():
    for pcl, expected in (0.353, "fitted"), (0.356, "differs"):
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
        {
            "pcl": ("processor", [1, 0.5]),
            "estimate_m": (("model", "axis"), [[3480, 36]]),
            "bartlett_estimate_m": ("axis", [3480, 36]),
        },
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
