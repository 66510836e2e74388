"""Every claim of the two papers that a run's datasets can judge."""

import inspect
import re
from collections.abc import Mapping

import xarray as xr

from pingfield.claims import mfp, page_ping, page_theory
from pingfield.claims.verdicts import Claim

JUDGES = {"page": (page_theory.judge, page_ping.judge), "mfp": (mfp.judge,)}
"""Each paper's judges. Their arguments name the experiments that they need."""


def judge_paper(paper: str, datasets: Mapping[str, xr.Dataset]) -> list[Claim]:
    """The claims in the paper's order, from each judge whose experiments have been run."""
    claims: list[Claim] = []
    for judge in JUDGES[paper]:
        needed = inspect.signature(judge).parameters
        if needed.keys() <= datasets.keys():
            claims += judge(*(datasets[name] for name in needed))
    return sorted(claims, key=lambda claim: int(re.findall(r"\d+", claim.id)[0]))
