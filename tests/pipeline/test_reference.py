"""`reproduce --record` and `--check`, on results that are computed here and not by Snakemake."""

from pathlib import Path

import pandas as pd
import pytest

from pingfield.errors import InputError, PingfieldError
from pingfield.io.netcdf import write_netcdf
from pingfield.pipeline.config import load_config
from pingfield.pipeline.plan import Plan
from pingfield.pipeline.receipts import Receipts
from pingfield.pipeline.reference import Reference

STUDY = """
import numpy as np, xarray as xr
from pingfield.claims.verdicts import judge_number
from pingfield.figures.catalogue import table
from pingfield.figures.cells import estimates
from pingfield.settings import Settings
from pingfield.studies._intervals import proportion

class Parameters(Settings):
    chance: float = 0.5
    side: float = 2

def run(parameters, seed):
    heads = np.random.default_rng(seed).binomial(1000, parameters.chance, 50)
    found = proportion("share", xr.DataArray(heads, dims="coin"), 1000)
    return xr.Dataset(found | {"first": heads[0]})

def square(parameters: Parameters, seed):
    return xr.Dataset({"area": parameters.side**2})

@table("area")
def area(square):
    return estimates(square, "area")

def judge(square):
    return judge_number("A", "Area", 4, square.area, tolerance=1e-9)
"""
PAGE = "Before\n<!-- table: coins/area -->\n<!-- end of table -->\nAfter\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("coins.py").write_text(STUDY)
    Path("page.md").write_text(PAGE)
    after_running().record()


def after_running(targets=("coins",), **content):
    config = load_config({"experiment": "coins.py", "pages": "*.md"} | content)
    plan = Plan(config, Receipts(Path()), targets)
    for name in plan.wanted:
        data = config.experiments[name].run(config.parameters[name], config.header.seed)
        write_netcdf(data, f"data/{name}.nc", parameters={})
    return Reference(Path(), plan, Path())


def test_other_random_numbers_pass_and_another_chance_fails():
    for seed in range(2, 7):
        assert "51 numbers and 1 verdict:" in after_running(seed=seed).check()
    with pytest.raises(PingfieldError, match=r"coins share coin=\d+: 0\.\d+ \(.*\) was recorded"):
        after_running(coins={"chance": 0.6}).check()


def test_an_edited_value_does_not_widen_its_own_interval():
    recorded = pd.read_csv("reference.csv")
    recorded.loc[0, "value"] += 0.12
    recorded.to_csv("reference.csv", index=False)
    with pytest.raises(PingfieldError, match="coins share coin=0"):
        after_running().check()


def test_a_number_without_an_interval_may_move_by_rounding_alone():
    with pytest.raises(PingfieldError, match=r"A: reproduced was recorded, .* differs") as failure:
        after_running(square={"side": 2.00001}).check()
    assert "square area" not in str(failure.value)
    with pytest.raises(PingfieldError, match=r"square area: 4 was recorded, .* 4\.004"):
        after_running(square={"side": 2.001}).check()


def test_a_run_replaces_only_its_own_part():
    before = pd.read_csv("reference.csv")
    after_running(["square"], square={"side": 3}).record()
    after_running(["square"], preset="quick", pages=None).record()
    after = pd.read_csv("reference.csv")
    assert after[after.source == "coins"].equals(before[before.source == "coins"])
    assert after[after.name == "area"].set_index("preset").value.to_dict() == {
        "paper": 9,
        "quick": 4,
    }
    assert Path("page.md").read_text() == PAGE.replace(
        "\n<!-- e", "\n\n| Area |\n| --- |\n| 9 |\n\n<!-- e"
    )


def test_what_is_new_or_gone_fails_until_it_is_recorded():
    Path("coins.py").write_text(STUDY.replace("square", "tile"))
    with pytest.raises(
        PingfieldError, match=r"(?s)square area: .* has nothing.*tile area: nothing"
    ):
        after_running().check()
    after_running().record()
    assert "square" not in Path("reference.csv").read_text()


def test_a_stale_table_is_found_without_running_its_experiment():
    with pytest.raises(PingfieldError, match="the table coins/area has another side"):
        after_running([], square={"side": 3}).check()
    Path("coins.py").write_text(STUDY.replace("side: float", "new: int = 0\n    side: float"))
    after_running([]).check()
    Path("page.md").write_text(Path("page.md").read_text().replace("4", "5"))
    with pytest.raises(PingfieldError, match="the table coins/area has another text"):
        after_running([]).check()


def test_another_file_of_that_name_is_left_alone():
    Path("reference.csv").write_text("depth,value\n1,2\n")
    with pytest.raises(InputError, match="not as pingfield records it"):
        after_running().record()
    assert Path("reference.csv").read_text() == "depth,value\n1,2\n"
