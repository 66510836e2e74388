"""Published numbers against ours: a row for each claim that has an interval."""

from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pingfield.claims.verdicts import VERDICTS, Claim
from pingfield.figures import style

# Each verdict's series in the style.
SERIES = {"reproduced": 0, "differs": 1, "explained": 2, "fitted": 4, "unverifiable": 6}


@style.journal
def draw_agreement(claims: Mapping[str, Sequence[Claim]]) -> Figure:
    """A panel for each title in `claims`, all of which have an interval."""
    rows = [len(each) + 1 for each in claims.values()]
    height_in = 0.3 + 0.5 * len(rows) + 0.16 * sum(rows)
    layout: dict[str, Any] = {"squeeze": False, "height_ratios": rows}
    figure, grid = style.panels(len(rows), wide=True, height_in=height_in, **layout)
    handles: dict[str, Any] = {}
    for axes, (title, each) in zip(grid.flat, claims.items(), strict=True):
        handles |= _draw_rows(axes, each)
        axes.set_title(title, parse_math=False)
    found = [key for key in ("published", *VERDICTS) if key in handles]
    labels = [f"Ours: {key}" if key in VERDICTS else "Published" for key in found]
    figure.legend([handles[key] for key in found], labels, loc="outside lower right", ncols=6)
    return figure


def _draw_rows(axes: Axes, claims: Sequence[Claim]) -> dict[str, Any]:
    """Numbers above 1 may be of any size, so they are shown relative to the published one."""
    values = np.array([[c.published, c.ours, *(c.interval or ())] for c in claims], float)
    theirs = values[:, :1].copy()
    relative = theirs.all() and np.abs(theirs).max() > 1
    if relative:
        values = 100 * (values - theirs) / np.abs(theirs)
    rows = np.arange(len(claims))
    (published,) = style.published(axes, values[:, 0], rows, 3, markersize=5.5)
    handles: dict[str, Any] = {"published": published}
    for row, (claim, (_, ours, low, high)) in enumerate(zip(claims, values, strict=True)):
        look = style.marker(SERIES[claim.verdict])
        bar = np.abs([[ours - low], [high - ours]])
        handles[claim.verdict] = axes.errorbar(ours, row, xerr=bar, elinewidth=1.2, **look)
    labels = [shorten(f"{claim.claim} ({claim.id.partition('-')[0]})", 70) for claim in claims]
    axes.set_yticks(rows, labels, parse_math=False)
    axes.set_ylim(len(claims) - 0.3, -0.7)
    axes.set_xlabel(
        "Difference from the published value (%)"
        if relative
        else "Value, and the span that agrees with ours"
    )
    axes.grid(axis="y", color="0.92", linewidth=0.5)
    return handles
