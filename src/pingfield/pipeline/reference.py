"""`reference.csv`: the numbers, verdicts and pages' tables that a later run must agree with."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from io import StringIO
from math import hypot, isfinite, isnan, nan
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from pingfield.errors import InputError, PingfieldError, option
from pingfield.figures.catalogue import ROUNDING, Table
from pingfield.io.csv import csv_text
from pingfield.io.files import read_text, write_text
from pingfield.io.netcdf import read_netcdf
from pingfield.pipeline import pages
from pingfield.pipeline.plan import Plan
from pingfield.report.sections import judgements
from pingfield.runtime.units import with_interval

FILE = "reference.csv"
MOST_VALUES = 100
"""Of one variable. A larger one is sampled evenly."""
FALSE_ALARM = 0.01
"""The chance that a check fails for a correct run with other random numbers."""
_FAULTS_SHOWN = 20


class Key(NamedTuple):
    """`source` is an experiment, a study's judge, or a table on a page."""

    preset: str
    source: str
    name: str


class Entry(NamedTuple):
    """A number and its 95% interval, or else a text: a verdict, or the digests of a table."""

    value: float = nan
    low: float = nan
    high: float = nan
    text: str = ""


@dataclass(frozen=True)
class Reference:
    """The reference in `folder`, and a finished run of `plan` in `out`.

    A run speaks only for its own preset and targets, so each part can be recorded by itself.
    """

    folder: Path
    plan: Plan
    out: Path

    def record(self) -> str:
        """Replace this run's part of the reference, and its tables on the config's pages."""
        config, then, datasets = self.plan.config, self.read(), self._datasets()
        now = {key: entry for key, entry, _ in self._entries(datasets)}
        for path, digests in pages.rewrite(config, self.folder, datasets).items():
            now[Key(config.header.preset, "tables", path)] = Entry(text=digests)
        tables = {block.table.path for block in pages.blocks(config, self.folder)}
        gone = self._sources(datasets) | self._unknown(then)
        kept = {
            key: entry
            for key, entry in then.items()
            if (key.preset != config.header.preset or key.source not in gone)
            and (key.source != "tables" or key.name in tables or not config.header.pages)
        }
        rows = [
            [*key, *("" if isnan(v) else f"{v:.6g}" for v in entry[:3]), entry.text]
            for key, entry in sorted((kept | now).items(), key=_order)
        ]
        write_text(csv_text([[*Key._fields, *Entry._fields], *rows]), self.folder / FILE)
        return f"Recorded {_counted(now)} in {self.folder / FILE}"

    def check(self) -> str:
        """Raise an error that lists what no longer agrees."""
        config, recorded, datasets = self.plan.config, self.read(), self._datasets()
        sources = self._sources(datasets) | self._unknown(recorded)
        then = {
            k: e
            for k, e in recorded.items()
            if k.preset == config.header.preset and k.source in sources
        }
        now = {key: (entry, slack) for key, entry, slack in self._entries(datasets)}
        # Bonferroni's correction, over the numbers that have a Monte Carlo error.
        random = sum(entry.high > entry.low for entry in then.values())
        widening = ndtri(1 - FALSE_ALARM / 2 / max(random, 1)) / 1.96
        faults = [
            f"{key.source} {key.name}: {_described(then.get(key))} was recorded, "
            f"and this run has {_described(now[key][0] if key in now else None)}"
            for key in then | now
            if not (key in then and key in now and _agree(then[key], *now[key], widening))
        ]
        digests = {k.name: entry.text for k, entry in recorded.items() if k.source == "tables"}
        faults += pages.faults(config, self.folder, digests)
        if more := faults[_FAULTS_SHOWN:]:
            faults[_FAULTS_SHOWN:] = [f"and {len(more)} more"]
        if faults:
            raise PingfieldError(
                f"this run differs from {self.folder / FILE}; if that is meant, run again with "
                f"{option('record')}" + "".join(f"\n  {fault}" for fault in faults)
            )
        return f"Checked {_counted(then)}: all agree with {self.folder / FILE}"

    def read(self) -> dict[Key, Entry]:
        if not (path := self.folder / FILE).exists():
            return {}
        try:
            table = pd.read_csv(StringIO(read_text(path)), dtype=str, na_filter=False)
            rows = table[[*Key._fields, *Entry._fields]].to_numpy().tolist()
            return {
                Key(*row[:3]): Entry._make([*(float(v or nan) for v in row[3:6]), row[6]])
                for row in filter(any, rows)
            }
        except (ValueError, KeyError):
            raise InputError(
                f"{path}: not as pingfield records it, with commas between the columns "
                f"{', '.join([*Key._fields, *Entry._fields])}; restore it, or move it away"
            ) from None

    def _datasets(self) -> dict[str, xr.Dataset]:
        return {name: read_netcdf(self.out / self.plan.file_of(name)) for name in self.plan.wanted}

    def _sources(self, names: Iterable[str]) -> set[str]:
        """These results, and the judges that need no other."""
        studies = self.plan.config.all_studies
        return {*names, *(key for study in studies for key in study.judges_of(names))}

    def _unknown(self, recorded: Iterable[Key]) -> set[str]:
        """The recorded sources that the config no longer has."""
        return {key.source for key in recorded} - self._sources(self.plan.results) - {"tables"}

    def _entries(self, datasets: Mapping[str, xr.Dataset]) -> Iterator[tuple[Key, Entry, float]]:
        """Each with how far rounding may move it."""
        config = self.plan.config
        tables = [table for study in config.all_studies for table in study.tables]
        for source, data in datasets.items():
            study = config.experiments[source].study if source in config.experiments else None
            declared = getattr(study.module, "CHECKED", None) if study else None
            reading = [table for table in tables if source in table.datasets]
            for name, (rtol, atol) in _checked(data, declared, reading).items():
                for place, entry in _values(data, name):
                    slack = atol + rtol * abs(entry.value)
                    yield Key(config.header.preset, source, place), entry, slack
        for study in config.all_studies:
            for source, claims in judgements(study, datasets).items():
                for claim in claims:
                    yield Key(config.header.preset, source, claim.id), Entry(text=claim.verdict), 0


def _checked(
    data: xr.Dataset, declared: Iterable[str] | None, tables: list[Table]
) -> dict[str, tuple[float, float]]:
    """The variables to record, each with its relative and absolute tolerance.

    They are the study's `CHECKED` and its tables' `reads`. Without `CHECKED`, and unless each table
    says what it reads, they are all that have an interval, and in a result without intervals, all.
    """
    read = {name: (table.rtol, table.atol) for table in tables for name in table.reads or ()}
    numeric = [str(name) for name, each in data.items() if each.dtype.kind in "iufb"]
    if declared is None and not (tables and all(table.reads for table in tables)):
        declared = [name for name in numeric if {*with_interval(name)} <= data.keys()] or numeric
    found = dict.fromkeys(declared or (), (ROUNDING, 0.0)) | read
    return {name: found[name] for name in numeric if name in found}


def _values(data: xr.Dataset, name: str) -> Iterator[tuple[str, Entry]]:
    """Each of a variable's values, by a name such as "pcl processor=exact snr_db=10"."""
    variable = data[name]
    ends = (data.get(key, variable).broadcast_like(variable) for key in with_interval(name))
    columns = [each.transpose(*variable.dims).to_numpy().ravel() for each in ends]
    labels = {dim: variable[dim].to_numpy().tolist() for dim in variable.dims}
    for index in np.linspace(0, variable.size - 1, min(variable.size, MOST_VALUES)).round():
        at = zip(labels.items(), np.unravel_index(int(index), variable.shape), strict=True)
        place = (f" {dim}={_label(values[i])}" for (dim, values), i in at)
        value, low, high = (float(column[int(index)]) for column in columns)
        yield name + "".join(place), Entry(value, low, high) if low < high else Entry(value)


def _label(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _agree(then: Entry, now: Entry, slack: float, widening: float) -> bool:
    """Whether the difference is within its error, from the sides of the intervals that face."""
    if not (isfinite(then.value) and isfinite(now.value)):
        return then.text == now.text and str(then.value) == str(now.value)
    error = hypot(_reach(then, now.value), _reach(now, then.value))
    return abs(now.value - then.value) <= widening * error + slack + 1e-12


def _reach(entry: Entry, towards: float) -> float:
    """How far an interval reaches from its value; half its width, if the value is not in it."""
    if not entry.low <= entry.value <= entry.high:
        return (entry.high - entry.low) / 2 if isfinite(entry.high - entry.low) else 0
    return entry.high - entry.value if towards > entry.value else entry.value - entry.low


def _described(entry: Entry | None) -> str:
    if entry is None or entry.text:
        return entry.text if entry else "nothing"
    return f"{entry.value:.5g}" + f" ({entry.low:.5g} to {entry.high:.5g})" * (
        entry.low < entry.high
    )


def _counted(entries: Mapping[Key, Entry]) -> str:
    texts = [key for key, entry in entries.items() if entry.text]
    counts = {
        "number": len(entries) - len(texts),
        "verdict": sum(k.source != "tables" for k in texts),
    }
    return " and ".join(f"{count} {word}{'s' * (count != 1)}" for word, count in counts.items())


def _order(item: tuple[Key, Entry]) -> tuple[str, bool, str, str]:
    """Within a source the rows keep their order, but for the tables, which come one by one."""
    (preset, source, name), entry = item
    return preset, bool(entry.text), source, name * (source == "tables")
