"""The figure of an inversion: a corner plot of its posterior, and the profiles with their bands."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter
from scipy.ndimage import gaussian_filter

from pingfield.figures import style
from pingfield.figures.locate import quantity_label

BINS = 24
BAND = "0.85"


@style.journal
def draw_inversion(result: xr.Dataset) -> Figure:
    """Draw what `pingfield.invert` returns. Contours hold 50% and 90% of the posterior."""
    figure, _ = inversion_panels(result)
    if result.get("withheld"):
        figure.text(0.02, 0.98, "No fit is given: these are only the values that were tried")
    style.legend_below(figure, loc="lower center")
    return figure


def inversion_panels(result: xr.Dataset) -> tuple[Figure, dict[str, Axes]]:
    """The figure without its legend, and the axes of each unknown's own posterior."""
    free = result.sel(name=np.isfinite(result.effective_sample_size))
    free = free.sel(name=free.prior_high - free.prior_low > 1e-5)
    count = free.sizes["name"]
    side_in = max(style.PAGE_IN, 0.68 * count)
    figure = Figure(figsize=(side_in, side_in + 0.3))
    figure.set_layout_engine("none")
    size = max(count, 4)
    # The profiles fill the upper right, or stand beside a corner plot that is too small for that.
    margins = {"left": 0.95 / side_in, "bottom": 1.35 / side_in, "right": 0.99, "top": 0.97}
    grid = figure.add_gridspec(size, size, wspace=0.07, hspace=0.07, **margins)
    top, marginals = size - count, {}
    draws, names = free.draws.to_numpy(), [str(name) for name in free["name"].to_numpy()]
    ends = np.quantile(draws, [0.002, 0.998], axis=0)
    limits = np.array([np.fmin(ends[0], free.low), np.fmax(ends[1], free.high)]).T
    for row in range(count):
        for column in range(row + 1):
            axes = figure.add_subplot(grid[top + row, column])
            if row == column:
                marginals[names[row]] = axes
                _draw_marginal(axes, free.isel(name=row), limits[row])
            else:
                _draw_pair(axes, free.isel(name=[column, row]), limits[[column, row]])
            axes.set_xlim(limits[column])
            _label(axes.xaxis, names[column] if row == count - 1 else None)
            _label(axes.yaxis, names[row] if column == 0 < row else None)
    figure.align_labels()
    corner = figure.add_gridspec(1, 2, left=0.6, right=0.98, bottom=0.69, top=0.95, wspace=0.45)
    for place, part in enumerate(("water", "seabed")):
        _draw_profile(figure.add_subplot(corner[place]), result, part)
    return figure, marginals


def _label(axis: Axis, name: str | None) -> None:
    """Only the outer panels have ticks, and none so near an end as to touch the next panel's."""
    if name is None:
        axis.set_ticks([])
        return
    low, high = axis.get_view_interval()
    ticks = np.asarray(MaxNLocator(3, min_n_ticks=2).tick_values(low, high))
    axis.set_ticks(ticks[abs(ticks - (low + high) / 2) < 0.44 * (high - low)])
    axis.set_major_formatter(ScalarFormatter(useOffset=False))
    axis.set_tick_params(labelsize=6, labelrotation=60 if isinstance(axis, XAxis) else 0, pad=1)
    axis.set_label_text(quantity_label(name, 11), fontsize=6, parse_math=False)


def _draw_marginal(axes: Axes, one: xr.Dataset, limits: np.ndarray) -> None:
    if np.isfinite(low := one.low.item()):
        axes.axvspan(low, one.high.item(), color=BAND, linewidth=0, label="90% interval")
    density, edges = np.histogram(one.draws, BINS, tuple(limits))
    axes.stairs(density, edges, linewidth=1, label="Posterior", **style.line(0))
    axes.axvline(one.estimate.item(), color=style.COLOURS[1], linewidth=0.9, label="Best fit")
    axes.spines["left"].set_visible(False)


def _draw_pair(axes: Axes, pair: xr.Dataset, limits: np.ndarray) -> None:
    counts, edges = np.histogramdd(pair.draws.to_numpy(), BINS, limits.tolist())
    density = gaussian_filter(counts, 0.8)
    rising = np.sort(density, axis=None)
    levels = rising[np.searchsorted(rising.cumsum() / rising.sum(), [0.1, 0.5])]
    centres = [(edge[1:] + edge[:-1]) / 2 for edge in edges]
    levels = np.r_[levels * [1, 1 + 1e-9], 2 * rising[-1]]
    axes.contourf(*centres, density.T, levels, colors=["#B3D5E8", style.COLOURS[0]])
    axes.plot(*pair.estimate.to_numpy(), "+", color=style.COLOURS[1], markersize=4, clip_on=False)
    axes.set_ylim(limits[1])


def _draw_profile(axes: Axes, result: xr.Dataset, part: str) -> None:
    depths_m = result[f"depth_in_{part}_m"]
    best, low, high, start = (
        result[f"{part}_speed{end}_m_s"] for end in ("", "_low", "_high", "_start")
    )
    axes.fill_betweenx(depths_m, low, high, color=BAND, linewidth=0)
    axes.plot(start, depths_m, ":", color="black", linewidth=0.9, label="Starting ocean")
    axes.plot(best, depths_m, "-", color=style.COLOURS[1], linewidth=0.9)
    below = "surface" if part == "water" else "seabed"
    axes.set(xlabel="Sound speed (m/s)", ylabel=f"Depth below the {below} (m)")
    axes.set(ylim=(depths_m.max(), 0), title=part.capitalize())
    axes.locator_params("x", nbins=3)
