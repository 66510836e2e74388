"""The report of a made-up study, and the helper that judges its numbers."""

import re
from dataclasses import replace

import pandas as pd
import pytest
import xarray as xr
from PIL import Image

from pingfield.claims.verdicts import Claim, judge_number
from pingfield.errors import InputError
from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.report.document import Front, Result, write_report
from pingfield.report.sections import Section
from pingfield.settings import Settings


class Parameters(Settings):
    bias: float = 0.5


@figure("mine/run_length")
def run_length(mine):
    """Run length {against} threshold."""
    fig, _ = style.panels()
    style.state_values(fig, f"Bias {mine.bias:g}, σ² = 1.")
    return fig


@pytest.mark.parametrize(
    ("ours", "margins", "expected"),
    [
        (10.19, {"error": 0.1}, "reproduced"),
        (10.2, {"error": 0.1}, "differs"),
        (9.76, {"error": 0.1, "tolerance": 0.05}, "reproduced"),
        (9.94, {"tolerance": 0.05}, "differs"),
    ],
)
def test_a_number_is_reproduced_when_it_lies_in_the_interval(ours, margins, expected):
    claim = judge_number("a", "A number", 10, xr.DataArray(ours), **margins)
    assert claim.verdict == expected
    assert (claim.interval[0] <= 10 <= claim.interval[1]) == (expected == "reproduced")


def test_a_claim_that_cannot_be_shown_is_refused():
    with pytest.raises(InputError, match=r"claim a: .*finite"):
        judge_number("a", "A number", 10, float("nan"))
    with pytest.raises(InputError, match="verdict must be one of"):
        Claim("a", "Words", "yes", "yes", "true", "None")


def test_any_study_gets_a_section(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = xr.Dataset(attrs={"bias": 0.5, "seed": 1, "fingerprint": "0"})
    png = f"{run_length.stem}.png"
    style.save(run_length.draw(data), png)
    assert round(Image.open(png).info["dpi"][0]) == 300
    wrong = replace(judge_number("h=4", r"<b> $\no$", 335, 300, error=1), explanation="One cause.")
    claims = [wrong, replace(wrong, id="again"), judge_number("ok", "Short", 8.4, 8.4)]
    sections = [
        Section("mine", "My paper", claims=claims, drawings=[run_length]),
        Section("other", "Another", ["Shared."], [replace(wrong, explanation="Shared.")]),
    ]
    front = Front(title="<Mine>", authors=["A. One", "B. Two"], references="Page (1954)")
    sections.append(
        Section("digits", "Digits", claims=[Claim("d", "D", 0, -0.769786548, "differs", "")])
    )
    write_report(front, sections, {"mine": Result("data/mine.nc", data, Parameters())})

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "we reproduce 1 of 3" in page
    assert page.count("One cause.") == page.count("Shared.") == 1
    assert "&lt;b&gt; $" in page
    assert "Run length {against} threshold. Bias 0.5, σ² = 1." in page
    assert all(text in page for text in ("<h1>&lt;Mine", "A. One, B. Two", "<li>Page (1954)"))
    assert "papers' text" not in page
    assert "<td>−0.7698\n" in page
    assert re.findall(r'id="note-(\d)', page) == ["1", "2"]
    rows = pd.read_csv("claims.csv")
    assert list(rows.section) == ["mine"] * 3 + ["other", "digits"]
    assert rows.low[0] == pytest.approx(298.04)
