"""Writes `claims.csv`, Table I and the self-contained `report.html` in the current folder."""

import inspect
import platform
from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import xarray as xr

from pingfield import __version__, experiments
from pingfield.claims.catalogue import judge_all
from pingfield.claims.mfp_alternatives import alternatives
from pingfield.claims.verdicts import Claim
from pingfield.figures import catalogue
from pingfield.io.csv import write_csv
from pingfield.io.files import write_text
from pingfield.io.netcdf import parameters_of
from pingfield.pipeline.layout import TABLE_ONE_FILES, figure_files
from pingfield.report.parameters import describe, users_of
from pingfield.report.table_one import table_one, table_one_latex
from pingfield.settings import Settings

_LIBRARIES = ("numpy", "scipy", "numba", "xarray", "matplotlib", "snakemake")


def write_report(datasets: Mapping[str, xr.Dataset]) -> None:
    """Judge and present `datasets`, by experiment name. Their figures must have been drawn."""
    claims = judge_all(datasets)
    columns = [field.name for field in fields(Claim)]
    write_csv(pd.DataFrame(map(asdict, claims), columns=columns), "claims.csv")
    table = None
    if (localization := datasets.get("mfp_localization")) is not None:
        table = table_one(localization)
        csv_file, latex_file = TABLE_ONE_FILES
        write_csv(table, csv_file)
        write_text(table_one_latex(localization), latex_file)

    parameters = {
        name: experiments.load(name).model.parse(parameters_of(data))
        for name, data in datasets.items()
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pingfield", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("report.html.jinja").render(
        claims=claims,
        table=table,
        alternatives=_alternatives(datasets),
        figures=sorted(_figures(datasets), key=lambda figure: figure["drawing"].path),
        assumed={each: names for each, names in users_of(parameters).items() if each.assumed},
        changes={name: changes for name, p in parameters.items() if (changes := _changes(p))},
        datasets=datasets,
        versions={"pingfield": __version__, "Python": platform.python_version()}
        | {library: version(library) for library in _LIBRARIES},
        system=f"{platform.system()} {platform.machine()}",
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    )
    write_text(page, "report.html")


def _alternatives(datasets: Mapping[str, xr.Dataset]) -> pd.DataFrame:
    if not {"mfp_localization", "mfp_four_tones"} <= datasets.keys():
        return pd.DataFrame()
    return alternatives(datasets["mfp_localization"], datasets["mfp_four_tones"])


def _figures(datasets: Mapping[str, xr.Dataset]) -> Iterator[dict[str, Any]]:
    for module in catalogue.module_names():
        drawings = catalogue.drawings(module)
        if all(name in datasets for drawing in drawings for name in drawing.datasets):
            for drawing in drawings:
                png = Path(figure_files(drawing.path)[1]).read_bytes()
                yield {
                    "drawing": drawing,
                    "group": drawing.path.partition("/")[0],
                    "png": b64encode(png).decode(),
                    "width_px": int.from_bytes(png[16:20]) * 2 // 3,  # From the PNG's header.
                    "source": inspect.getsource(drawing.draw),
                }


def _changes(parameters: Settings) -> list[str]:
    """What differs from the paper preset."""
    preset = type(parameters)()
    changed = {key for key, value in parameters if value != getattr(preset, key)}
    unchanged = set(describe(preset))
    return [
        f"{each.key} = {each.value}"
        for each in describe(parameters)
        if each.key in changed or each not in unchanged
    ]
