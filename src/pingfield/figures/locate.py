"""The figure of a localization: its surfaces, and the posterior of each uncertain value."""

import textwrap

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pingfield.figures import style
from pingfield.figures.surface import draw_surface, mark_estimate
from pingfield.inference.localization import interval_names, uncertain_names
from pingfield.runtime.units import split_unit

COLUMNS = 5


@style.journal
def draw_localization(result: xr.Dataset) -> Figure:
    """Draw what `pingfield.locate` returns. Shaded bands are the 90% intervals."""
    figure, (bartlett, posterior), _ = localization_panels(result)
    if result.get("withheld"):
        figure.suptitle("No position is given: these are only the places that were tried")
    else:
        mark_peaks(bartlett, result)
        mark_peaks(posterior, result.isel(peak=_sources(result) == 1))
    style.legend_below(figure)
    return figure


def localization_panels(result: xr.Dataset) -> tuple[Figure, list[Axes], dict[str, Axes]]:
    """The figure without marks, the axes of its two surfaces, and those of each marginal."""
    names = ["range_m", "depth_m", *uncertain_names(result)]
    rows = -(-len(names) // COLUMNS)
    figure = style.blank(wide=True, height_in=2.7 + 1.2 * rows)
    halves = figure.add_gridspec(2, height_ratios=[2.4, 1.2 * rows])
    above, below = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    surfaces = list(above.subplots(1, 2))
    bartlett = result.bartlett.rename(grid_range_m="range_m", grid_depth_m="depth_m")
    draw_surface(surfaces[0], bartlett, "Bartlett power", vmin=0)
    draw_surface(surfaces[1], _close_up(result), "Probability", vmin=0)
    surfaces[1].set_facecolor(colormaps["Blues"](0))
    surfaces[0].set_title("Match in the best ocean, mean over tones")
    surfaces[1].set_title(f"Posterior, close up; p = {result.p_value.item():.2g} against noise")
    surfaces[1].use_sticky_edges = False
    surfaces[1].margins(0.08)
    surfaces[1].ticklabel_format(useOffset=False)
    best = result.isel(peak=0)
    marginals = {}
    for index, name in enumerate(names, start=1):
        marginals[name] = below.add_subplot(rows, min(len(names), COLUMNS), index)
        _draw_marginal(marginals[name], best, name)
    marginals["range_m"].set_ylabel("Density")
    return figure, surfaces, marginals


def mark_peaks(axes: Axes, result: xr.Dataset) -> None:
    """Box the best peak and number the others."""
    (range_m, depth_m), *rivals = zip(result.range_m.values, result.depth_m.values, strict=True)
    mark_estimate(axes, range_m, depth_m)
    new_sources = np.diff(_sources(result))
    for number, ((range_m, depth_m), new) in enumerate(zip(rivals, new_sources, strict=True), 2):
        place, label = (range_m / 1000, depth_m), "Second source" if new else "Rival peak"
        axes.plot(
            *place, "D" if new else "v", color=style.COLOURS[1], fillstyle="none", label=label
        )
        axes.annotate(str(number), place, (3, 2), textcoords="offset points", fontsize=6)


def quantity_label(name: str, width: int) -> str:
    """Such as "Sediment 0 speed 1 (m/s)", in lines of this `width`."""
    stem, _, point = name.rpartition(".") if name.rpartition(".")[2].isdecimal() else (name, "", "")
    quantity, unit = split_unit(stem)
    words = f"{quantity} {point}".replace(".", " ").replace("_", " ").capitalize()
    words = words.replace("Sediments", "Sediment").replace("sound speed", "speed")
    unit = unit.replace("wavelength", "λ").replace("cm3", "cm³")
    return textwrap.fill(words.strip() + ("" if unit == "1" else f" ({unit})"), width)


def _sources(result: xr.Dataset) -> np.ndarray:
    """The source of each peak. Files of 0.2.0 have one, and do not say so."""
    return np.asarray(result.get("source", np.ones(result.sizes["peak"])))


def _close_up(result: xr.Dataset) -> xr.DataArray:
    """The posterior on a grid that just holds it, however coarse or wide the search was."""
    draws = np.c_[result.draw_range_m, result.draw_depth_m]
    counts, edges = np.histogramdd(draws, 24, np.quantile(draws, [0.002, 0.998], axis=0).T.tolist())
    ranges_m, depths_m = ((edge[1:] + edge[:-1]) / 2 for edge in edges)
    return xr.DataArray(counts / len(draws), {"range_m": ranges_m, "depth_m": depths_m})


def _draw_marginal(axes: Axes, best: xr.Dataset, name: str) -> None:
    draws = best[f"draw_{name}"]
    limits = np.quantile(draws, [0.005, 0.995])
    low, high = (best[end].item() for end in interval_names(name))
    if np.isfinite(low):
        axes.axvspan(low, high, color="0.88", linewidth=0, label="90% interval")
    density, edges = np.histogram(draws, 24, tuple(limits), density=True)
    axes.stairs(density, edges, linewidth=1.1, label="Posterior", **style.line(0))
    axes.set(xlabel=quantity_label(name, 17), yticks=[])
    axes.locator_params("x", nbins=3)
    axes.ticklabel_format(axis="x", useOffset=False)
