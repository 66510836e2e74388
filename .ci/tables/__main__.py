"""Rewrite the manual's tables of results, or check that they are not stale.

Usage: python .ci/tables check|refresh PAPER_RESULTS QUICK_RESULTS

A block in docs/*.md from `<!-- table: mfp_gap/candidates -->` to `<!-- end of table -->` holds the
rows of that `@table` of the study `mfp_gap`. CI cannot afford `extras` and `validation` at full
size, so `record.json` keeps what it can check: a digest of the block and its function, each
experiment's parameters, and the numbers of the run that CI repeats, which for those is quick.
"""

import inspect
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from pingfield import studies
from pingfield.figures.catalogue import Table
from pingfield.io.files import write_text
from pingfield.io.netcdf import parameters_of, read_netcdf
from pingfield.pipeline.digests import digest
from pingfield.pipeline.layout import data_file

RECORD = Path(__file__).with_name("record.json")
PAGES = sorted((RECORD.parents[2] / "docs").glob("*.md"))
BLOCK = re.compile(r"^(<!-- table: (\S+) -->\n)(.*?)(?=^<!-- end of table -->)", re.S | re.M)
TABLES = {table.path: table for study in studies.built_in() for table in study.tables}


def refresh(paper: Path, quick: Path, record: dict[str, Any]) -> None:
    """A table stays as it is unless the folders hold its experiments."""
    fresh, named = {}, set()

    def rewritten(block: re.Match) -> str:
        opening, name, _ = block.groups()
        table = TABLES[name]
        named.add(name)
        if not all((paper / data_file(each)).exists() for each in table.datasets):
            print(f"{name}: left as it is, since {paper} lacks its results")
            return block[0]
        datasets = {each: read_netcdf(paper / data_file(each)) for each in table.datasets}
        text = _markdown(table.rows(datasets))
        fresh[f"{name} text"] = _digest(table, text)
        for each, data in datasets.items():
            fresh[f"{each} parameters"] = parameters_of(data)
            for key, (value, *_) in _numbers(table, each, paper, quick).items():
                fresh[key] = [float(f"{v:.5g}") if np.isfinite(v) else None for v in value]
        return opening + text

    for page in PAGES:
        write_text(BLOCK.sub(rewritten, page.read_text("utf-8")), page)
    named |= {each for name in named for each in TABLES[name].datasets}
    kept = sorted(item for item in (record | fresh).items() if item[0].split()[0] in named)
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in kept)
    write_text(f"{{\n{lines}\n}}\n", RECORD)


def check(paper: Path, quick: Path, record: dict[str, Any]) -> None:
    blocks = [(page, *b[1:]) for page in PAGES for b in BLOCK.findall(page.read_text("utf-8"))]
    stale = [
        f"docs/{page.name}, table {name}: {fault}"
        for page, name, text in blocks
        for fault in _faults(name, text, paper, quick, record)
    ]
    if stale:
        sys.exit("\n".join([*stale, "If this change is meant, run `make reference`."]))
    print(f"None of the manual's {len(blocks)} tables of results is stale.")


def _faults(name: str, text: str, paper: Path, quick: Path, record: dict) -> Iterator[str]:
    table = TABLES[name]
    if record.get(f"{name} text") != _digest(table, text):
        yield "it, or its function, has been edited"
        return
    for experiment in map(studies.load, table.datasets):
        then = record[f"{experiment.name} parameters"]
        now = experiment.model().model_dump(mode="json")
        if changed := sorted(k for k in then | now if then.get(k) != now.get(k)):
            yield f"{experiment.name} was run with other values of {', '.join(changed)}"
        if not experiment.at_hand:
            print(f"{name}: its numbers are not checked without the data of {experiment.name}")
            continue
        # The seed is the same, so only rounding moves a number: far less than its interval.
        for key, (value, low, high) in _numbers(table, experiment.name, paper, quick).items():
            recorded, slack = np.array(record[key], float), table.atol + table.rtol * abs(value)
            if recorded.shape != value.shape or not np.all(
                np.where(
                    np.isfinite(value),
                    ~(recorded < low - slack) & ~(recorded > high + slack) & ~np.isnan(recorded),
                    np.isnan(recorded),
                )
            ):
                yield f"{key} has moved"


def _numbers(table: Table, experiment: str, paper: Path, quick: Path) -> dict[str, list]:
    """Each variable that the table reads, in the run that CI repeats: value, low and high, flat."""
    folder = quick if studies.load(experiment).target in ("extras", "validation") else paper
    data: xr.Dataset = read_netcdf(folder / data_file(experiment))
    return {
        f"{experiment} {name}": [
            data.get(name + end, data[name]).transpose(*data[name].dims).to_numpy().ravel()
            for end in ("", "_low", "_high")
        ]
        for name in table.reads
        if name in data
    }


def _markdown(rows: list[list[str]]) -> str:
    lines = rows[0], ["---"] * len(rows[0]), *rows[1:]
    return "\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines) + "\n"


def _digest(table: Table, text: str) -> str:
    return digest([inspect.getsource(table.tabulate), text])


if __name__ == "__main__":
    action, *folders = sys.argv[1:]
    recorded = json.loads(RECORD.read_bytes())
    {"check": check, "refresh": refresh}[action](*map(Path, folders), recorded)
