"""A study's tables, in each format."""

import io

import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from pingfield.errors import InputError
from pingfield.figures.catalogue import table
from pingfield.figures.cells import estimates
from pingfield.figures.tables import as_csv, as_latex, as_markdown, shown

DATA = xr.Dataset(
    {
        "pcl": ("processor", [0.5, 0.912345]),
        "pcl_low": ("processor", [0.43, 0.9]),
        "pcl_high": ("processor", [0.57, 0.92]),
        "range_bias_m": ("processor", [-0.769786548, float("nan")]),
    },
    {"processor": ["first_phone", "R&D 100%"]},
)


def rows(function, **options):
    return table("name", **options)(function).rows({"mine": DATA})


def test_estimates_are_rounded_for_readers_and_whole_in_csv():
    found = rows(lambda mine: estimates(mine, "pcl", "range_bias_m"))
    assert as_markdown(found).splitlines() == [
        "| Processor | PCL | Range bias (m) |",
        "| --- | --- | --- |",
        "| first_phone | 0.500 (0.430 to 0.570) | −0.7698 |",
        "| R&D 100% | 0.912 (0.900 to 0.920) | – |",
    ]
    lines = as_latex(found).splitlines()
    assert lines[0] == r"\begin{tabular}{lrr}"
    assert lines[4:6] == [
        r"first\_phone & 0.500 (0.430 to 0.570) & $-$0.7698 \\",
        r"R\&D 100\% & 0.912 (0.900 to 0.920) & -- \\",
    ]
    read = pd.read_csv(io.StringIO(as_csv(found)))
    assert read["PCL high"].tolist() == [0.57, 0.92]
    assert read["Range bias (m)"][0] == -0.769786548


def test_a_data_frame_keeps_an_index_that_means_something():
    assert rows(lambda mine: mine[["pcl"]].to_dataframe())[:2] == [
        ["processor", "pcl"],
        ["first_phone", 0.5],
    ]
    assert rows(lambda mine: pd.DataFrame({"a": [1]})) == [["a"], [1]]


def test_text_stays_text_but_for_its_marks():
    found = [["`--a_b`", "**1**", r"$\sigma_0$"], ["=1+1", "a|<b>", "σ $5 or $6"]]
    assert r"\texttt{-{}-a\_b} & \textbf{1} & $\sigma_0$ \\" in as_latex(found)
    assert r"=1+1 & a$|$$<$b$>$ & $\sigma$ \$5 or \$6 \\" in as_latex(found)
    assert r"a\|\<b>" in as_markdown(found)
    assert as_csv(found).splitlines()[1].startswith("'=1+1")


@given(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300))
def test_a_number_is_shown_to_four_figures(value):
    assert float(shown(value).replace("−", "-")) == pytest.approx(value, rel=5e-4)


def test_a_table_sees_only_what_it_declares():
    assert rows(lambda mine: [list(mine)], reads=["pcl"]) == [["pcl", "pcl_low", "pcl_high"]]


@pytest.mark.parametrize("returned", [None, "text", [], [1, 2], [["a", "b"], [1]]])
def test_what_is_no_table_is_refused(returned):
    with pytest.raises(InputError, match="table name: give a DataFrame"):
        rows(lambda mine: returned)
