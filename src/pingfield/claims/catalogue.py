"""Every claim that a run's datasets can judge."""

import inspect
from collections.abc import Mapping

import xarray as xr

from pingfield.claims import mfp, page_ping, page_theory
from pingfield.claims.verdicts import Claim


def judge_all(datasets: Mapping[str, xr.Dataset]) -> list[Claim]:
    """The claims in the papers' order, from each judge whose experiments have been run."""
    claims: list[Claim] = []
    for module in page_theory, page_ping, mfp:
        needed = inspect.signature(module.judge).parameters
        if needed.keys() <= datasets.keys():
            claims += module.judge(*(datasets[name] for name in needed))
    return sorted(claims, key=lambda claim: (claim.paper != "page", claim.number))
