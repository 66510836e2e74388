"""Writes `claims.csv`, Table I and the self-contained `report.html` in the current folder."""

import inspect
import platform
from base64 import b64encode
from collections.abc import Container, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from io import BytesIO
from math import log10
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd
import xarray as xr
from PIL import Image

from pingfield import __version__
from pingfield.claims.verdicts import Claim
from pingfield.figures import style
from pingfield.figures.agreement import draw_agreement
from pingfield.figures.catalogue import Drawing
from pingfield.figures.tables import as_html, shown
from pingfield.io.csv import write_csv
from pingfield.io.files import write_text
from pingfield.report.parameters import describe, users_of
from pingfield.report.sections import Section
from pingfield.report.table_one import TABLE_ONE_FILES, table_one_title, write_table_one
from pingfield.runtime.resources import PAPERS
from pingfield.settings import Settings, Several

_LIBRARIES = ("numpy", "scipy", "numba", "xarray", "matplotlib", "snakemake")
_COLUMNS = ("id", "claim", "published", "ours", "verdict", "test", "explanation")


class Front(Settings):
    """What a config says of how its work is presented."""

    title: str | None = None
    """The report's title. It makes the config a project, which runs without the papers."""
    authors: Several[str] | None = None
    """The names under the title."""
    references: Several[str] | None = None
    """The works to list at the report's end."""
    figures: style.FigureSettings = style.FigureSettings()
    """The figures' width, font and formats."""


class Result(NamedTuple):
    """An experiment's data, with its file and parameters, or a sweep's, which has none."""

    file: str
    data: xr.Dataset
    parameters: Settings | None


def report_files(experiments: Container[str]) -> list[str]:
    """What `write_report` writes, given these experiments."""
    tables = TABLE_ONE_FILES if "mfp_localization" in experiments else ()
    return ["report.html", "claims.csv", *tables]


def write_report(front: Front, sections: Sequence[Section], results: Mapping[str, Result]) -> None:
    """Present `sections`, with the `results` behind them, by name."""
    rows = [
        [*(getattr(claim, key) for key in _COLUMNS), *(claim.interval or (None, None)), section.key]
        for section in sections
        for claim in section.claims
    ]
    write_csv(pd.DataFrame(rows, columns=[*_COLUMNS, "low", "high", "section"]), "claims.csv")
    datasets = {name: each.data for name, each in results.items()}
    parameters = {name: each.parameters for name, each in results.items() if each.parameters}
    localization = datasets.get("mfp_localization")
    papers = any(section.key in PAPERS for section in sections)
    # What pingfield had to assume of the papers is no concern of a project that does not run them.
    assuming = {
        name: each
        for name, each in parameters.items()
        if papers or not (front.title and _file(each).startswith("pingfield/"))
    }
    # Notes are numbered as they appear, so those among the findings come first.
    noted = [(text not in each.summary, each.key, text) for each in sections for text in each.notes]
    notes = [note[1:] for note in sorted(noted, key=lambda note: note[0])]

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pingfield", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"picture": _drawn, "code": inspect.getsource, "file": _file}
    templates.filters |= {"shown": _shown, "html": as_html}
    page = templates.get_template("report.html.jinja").render(
        front=front,
        papers=papers,
        sections=sections,
        numbers={note: number for number, note in enumerate(notes, 1)},
        agreement=_agreement(sections),
        table=None if localization is None else write_table_one(localization),
        table_title=None if localization is None else table_one_title(localization),
        assumed={each: names for each, names in users_of(assuming).items() if each.assumed},
        changes={name: changes for name, p in parameters.items() if (changes := _changes(p))},
        datasets=datasets,
        results=results,
        versions={"pingfield": __version__, "Python": platform.python_version()}
        | {library: version(library) for library in _LIBRARIES},
        system=f"{platform.system()} {platform.machine()}",
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    )
    write_text(page, "report.html")


class _Picture(NamedTuple):
    """A PNG at half its print resolution, to keep the page small, and the values that it shows."""

    base64: str
    stated: str

    @classmethod
    def of(cls, png: str | BytesIO) -> "_Picture":
        halved = BytesIO()
        with Image.open(png) as image:
            image.convert("RGB").reduce(2).save(halved, "png")
            return cls(b64encode(halved.getvalue()).decode(), image.info.get("Description", ""))


def _drawn(drawing: Drawing) -> _Picture:
    return _Picture.of(f"{drawing.stem}.png")


def _agreement(sections: Sequence[Section]) -> _Picture | None:
    numbers = {each.title: [claim for claim in each.claims if claim.interval] for each in sections}
    numbers = {title: claims for title, claims in numbers.items() if claims}
    return _Picture.of(style.rendered(draw_agreement(numbers), "png")) if numbers else None


def _shown(claim: Claim, value: float | str) -> str:
    """One of a claim's two values, with as many figures as tell them apart within its test."""
    if isinstance(value, str) or not claim.interval:
        return shown(value)
    reach = (claim.interval[1] - claim.interval[0]) / 2
    figures = 2 + log10(abs(value) / reach) if reach and value else 10
    return f"{value:.{min(max(4, int(figures)), 10)}g}".replace("-", "−", value < 0)


def _file(code: Any) -> str:
    """The file of a function or model: its place in the package, or the name of a user's file."""
    code = type(code) if isinstance(code, Settings) else code
    if code.__module__.startswith("pingfield."):
        return code.__module__.replace(".", "/") + ".py"
    return Path(inspect.getfile(inspect.unwrap(code))).name


def _changes(parameters: Settings) -> list[str]:
    """What differs from the defaults."""
    preset = type(parameters)()
    changed = {key for key, value in parameters if value != getattr(preset, key)}
    unchanged = set(describe(preset))
    return [
        f"{each.key} = {each.value}"
        for each in describe(parameters)
        if each.key in changed or each not in unchanged
    ]
