"""A user's study as a section of the report: its figures, and the claims of its `judge`."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import xarray as xr

from pingfield.claims.verdicts import Claim
from pingfield.errors import InputError
from pingfield.figures.catalogue import Drawing
from pingfield.report.sections import Section
from pingfield.studies import Study


def study_drawings(study: Study) -> list[Drawing]:
    """Its figures. One that names no folder goes into the study's own."""
    drawings = []
    for each in vars(study.module).values():
        if isinstance(each, Drawing):
            if not re.fullmatch(r"([\w-]+/)?[\w-]+", each.path):
                raise InputError(
                    f"{study.source}: name the figure {each.path!r} as NAME or FOLDER/NAME, "
                    "in letters, digits, _ and -"
                )
            path = each.path if "/" in each.path else f"{study.name}/{each.path}"
            drawings.append(replace(each, path=path))
    return drawings


def judged_datasets(study: Study) -> list[str]:
    """The experiments that its claims are about."""
    judge = getattr(study.module, "judge", None)
    return list(inspect.signature(judge).parameters) if judge else []


def study_section(study: Study, datasets: Mapping[str, xr.Dataset]) -> Section:
    """Its title is the first paragraph of the study's docstring."""
    judge: Any = getattr(study.module, "judge", list)
    judged = judge(*(datasets[name] for name in judged_datasets(study)))
    claims = list(judged) if hasattr(judged, "__iter__") else [judged]
    if not all(isinstance(claim, Claim) for claim in claims):
        raise InputError(f"{study.source}: judge must return claims, such as judge_number gives")
    title = " ".join((study.module.__doc__ or study.name).strip().partition("\n\n")[0].split())
    return Section(study.name, title.removesuffix("."), (), claims, study_drawings(study))
