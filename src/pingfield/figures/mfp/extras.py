"""Beyond the matched-field paper: mixing, off-grid sources, the gap and our assumptions."""

import re
from textwrap import fill

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from pingfield.claims import published
from pingfield.claims.mfp import judge_variant
from pingfield.claims.verdicts import Claim
from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.mfp._series import (
    PCL,
    draw_processors,
    label,
    legend_below,
    state_setting,
)

SHADES = {"reproduced": "#9ecae9", "fitted": "#ecc9dc", "explained": "#a8dfcc", "differs": "white"}


@figure("extras/mfp_mixing")
def mixing(mfp_mixing: xr.Dataset) -> Figure:
    """The Gibbs sampler against the exact posterior. (a) Four long chains on the first realization.
    (b) A chain is stuck when it misjudges by more than a half the probability that the source is
    near the exact estimate. (c) What that costs. Bars are 95% intervals.
    """
    data = mfp_mixing
    fig, (marginal, stuck, located) = style.panels(1, 3, wide=True, height_in=2.8)
    chains, exact = (data.range_marginal.sel(computed_by=name) for name in ("gibbs", "exact"))
    marginal.plot([1e-5, 1], [1e-5, 1], color=style.GREY, linestyle="-", linewidth=0.6)
    marginal.loglog(exact, chains.where(chains > 0), **style.marker(0), markersize=1.8)
    marginal.set(xlabel="Exact probability of each range", ylabel="Share of the chains' draws")
    marginal.set(xlim=(1e-5, 1), ylim=(1e-5, 1))
    start = f"{data.chain_start.capitalize()} start"
    labels = {"gibbs": start, "gibbs_longer": f"{start}, longer chains", "exact": "Exact"}
    draw_processors(stuck, data, "stuck", "snr_db", "sampler", labels)
    stuck.set(xlabel="SNR (dB)", ylabel="Share of chains that are stuck")
    draw_processors(located, data, "pcl", "snr_db", labels=labels)
    located.set(xlabel="SNR (dB)", ylabel=PCL)
    diagnostics = f"worst R-hat {float(data.r_hat.max()):.2f}, ESS {float(data.ess.min()):.0f}"
    titles = [
        f"{float(data.snr_db[0]):g} dB: {diagnostics}",
        f"{data.iterations} or {data.iterations * data.lengthening} iterations",
        f"{data.realizations} realizations",
    ]
    style.lettered([marginal, stuck, located], titles)
    legend_below(fig, 4)
    return fig


@figure("extras/mfp_off_grid")
def off_grid(mfp_off_grid: xr.Dataset) -> Figure:
    """Localization as the source moves off its grid node, with 95% intervals. A processor that
    takes the phase between tones as known, with no free delay, gains only on the node itself;
    between the offsets shown, its curve oscillates with the beat of the tones.
    """
    depths_m, cases = mfp_off_grid.depth_offset_m.to_numpy(), mfp_off_grid.cases.to_numpy()
    shared = {"sharex": True, "sharey": True, "squeeze": False}
    height_in = 0.9 + 2.1 * len(depths_m)
    fig, grid = style.panels(len(depths_m), len(cases), wide=True, height_in=height_in, **shared)
    titles = []
    for (row, column), axes in np.ndenumerate(grid):
        case = mfp_off_grid.isel(depth_offset_m=row, cases=column)
        draw_processors(axes, case, "pcl", "range_offset_m")
        axes.set(xlabel="Range from the node (m)", ylabel="PCL", ylim=(0, 1))
        axes.label_outer()
        depth = f"{depths_m[row]:g} m below the node" if depths_m[row] else "at the node's depth"
        titles.append(f"{_setting(case)}, {depth}")
    style.lettered(grid.flat, titles)
    legend_below(fig, 4)
    state_setting(fig, mfp_off_grid)
    return fig


@figure("extras/mfp_gap")
def gap(mfp_gap: xr.Dataset) -> Figure:
    """Candidates for the published gap between the coherent and incoherent processors. Each row
    departs in one way from the paper's model. The upper panels show the probability of correct
    localization, the lower that of detection, with 95% intervals.
    """
    names, cases = mfp_gap.processor.to_numpy(), mfp_gap.sizes["cases"]
    height_in = 2.0 + 0.3 * len(names)
    fig, grid = style.panels(2, cases, wide=True, height_in=height_in, sharey=True, squeeze=False)
    for column, (upper, lower) in enumerate(grid.T):
        case = mfp_gap.isel(cases=column)
        _draw_rows(upper, case, "pcl")
        _draw_rows(lower, case.sel(statistic=case.detection_statistic), "pd")
        upper.set(xlabel="PCL")
        lower.set(xlabel=f"Pd at Pfa {float(case.pfa):g}")
        for axes, quantity in (upper, "pcl"), (lower, "pd"):
            for numbers in published.probabilities(quantity, int(case.tones), float(case.snr_db)):
                if numbers.pfa in (None, case.pfa):
                    for processor, dash in ("incoherent", "--"), ("coherent", "-"):
                        rule = {"color": style.GREY, "linestyle": dash, "lw": 0.8, "zorder": 0}
                        axes.axvline(
                            numbers.values[processor], label=f"Published {processor}", **rule
                        )
    style.lettered(grid.flat, 2 * [_setting(mfp_gap.isel(cases=column)) for column in range(cases)])
    grid[0, 0].set_yticks(range(len(names)), list(map(label, names)))
    grid[0, 0].set_ylim(len(names) - 0.5, -0.5)
    legend_below(fig, 4)
    state_setting(fig, mfp_gap)
    return fig


@figure("extras/mfp_sensitivity")
def sensitivity(mfp_sensitivity: xr.Dataset) -> Figure:
    """Our value and the verdict for each claim, with one assumption changed at a time and nothing
    fitted again. The rows of M2 give the posterior's lead over Bartlett, or the least PCL. At a
    small Pfa the threshold rests on a few noise trials, so a Pd can be far from the published one
    and still agree with it.
    """
    variants = list(mfp_sensitivity.variants.to_numpy())
    rows: dict[str, dict[str, Claim]] = {}
    for variant in variants:
        for claim in judge_variant(mfp_sensitivity, variant):
            rows.setdefault(claim.id, {})[variant] = claim
    fig, axes = style.panels(wide=True, height_in=1.0 + 0.19 * len(rows))
    for y, row in enumerate(rows.values()):
        theirs = next(iter(row.values())).published
        axes.text(-1, y, _short(theirs), ha="center", va="center", fontsize=6.5)
        for variant, claim in row.items():
            x, shade = variants.index(variant), SHADES[claim.verdict]
            axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, fc=shade, ec="0.75", lw=0.4))
            axes.text(x, y, _short(claim.ours), ha="center", va="center", fontsize=6.5)
    headings = [name.replace("_", " ").capitalize().replace("snr", "SNR") for name in variants]
    axes.set_xticks(range(-1, len(variants)), [fill(h, 10) for h in ["Published", *headings]])
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(xlim=(-1.5, len(variants) - 0.5), ylim=(len(rows) - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    key = [Patch(fc=shade, ec="0.5", label=verdict) for verdict, shade in SHADES.items()]
    title = f"{label(mfp_sensitivity.posterior)}, {mfp_sensitivity.realizations} realizations"
    fig.legend(handles=key, loc="outside lower center", ncols=4, title=title)
    return fig


def _setting(case: xr.Dataset) -> str:
    return f"{int(case.tones)} tones, {float(case.snr_db):g} dB"


def _draw_rows(axes: Axes, case: xr.Dataset, name: str) -> None:
    bars = np.abs([case[name + end] - case[name] for end in ("_low", "_high")])
    rows = np.arange(case.sizes["processor"])
    axes.errorbar(case[name], rows, xerr=bars, elinewidth=0.7, **style.marker(0))
    axes.grid(axis="y", color="0.92", linewidth=0.5)


def _short(value: float | str) -> str:
    """A claim's value with two decimals, and without the words that its row makes needless."""
    text = re.sub(r"^Pd |^a small |^a lead of | or more$", "", str(value))
    return re.sub(r"\d\.\d+", lambda number: f"{float(number[0]):.2f}", text)
