"""How far the agreement with the matched-field paper depends on the tones' levels."""

from itertools import product
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pingfield.claims import published
from pingfield.claims.published import Probabilities
from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.mfp._series import legend_below, state_setting

SPREAD = "Spread of the tones' levels (dB)"
# The exact posterior stands for the sampler, which it is checked against elsewhere.
OURS = {"bartlett": "bartlett", "incoherent": "bartlett", "coherent": "exact"}
TONES = {"bartlett": "multiplied", "exact": "added"}
QUANTITIES = {"pcl": "PCL", "pd": "Pd"}


@figure("extras/mfp_tone_levels")
def maps(mfp_tone_levels: xr.Dataset) -> Figure:
    """PCL and Pd with the tones multiplied and added, over SNR and the spread of their levels. A
    positive spread makes the lowest tone the strongest. Each contour is a published value: Bartlett
    and incoherent on the maps of tones multiplied, coherent on those of tones added. Its symbol
    stands at the published SNR and the spread in use, so the two agree where they meet.
    """
    data = mfp_tone_levels.sortby("snr_db")
    fig, grid = style.panels(2, 4, wide=True, height_in=5.4, sharey=True)
    cases = list(product((2, 4), QUANTITIES, TONES))
    for axes, (tones, quantity, processor) in zip(grid.flat, cases, strict=True):
        values = data[quantity].sel(tones=tones, processor=processor).transpose("snr_db", ...)
        # The scale runs past 1, so that the greys stay light behind the contours.
        mesh = axes.pcolormesh(
            data.tone_spread_db,
            data.snr_db,
            values,
            cmap="Greys",
            vmin=0,
            vmax=2.5,
            rasterized=True,
        )
        _draw_contours(axes, values, data.used_spread_db, published.probabilities(quantity, tones))
        axes.set_xlabel("Spread (dB)")
    for axes in grid[:, 0]:
        axes.set_ylabel("SNR (dB)")
    bar = fig.colorbar(mesh, ax=grid, label="Probability", pad=0.02, aspect=35)
    bar.ax.set_ylim(0, 1)
    style.lettered(grid.flat, [f"{QUANTITIES[q]}, {n} tones {TONES[p]}" for n, q, p in cases])
    for axes in grid.flat:
        axes.set_title(axes.get_title("left"), fontsize=7)
    state_setting(fig, data)
    return fig


@figure("extras/mfp_tone_fit")
def fit(mfp_tone_levels: xr.Dataset) -> Figure:
    """(a) The root mean square by which ours miss the published probabilities, at each spread of
    the tones' levels. (b) The miss of each, with our 95% interval, on seabeds that are slower and
    faster than the assumed one. On each the spread is fitted anew to Bartlett's PCL alone.
    """
    data = mfp_tone_levels
    fig, (overall, each) = style.panels(1, 2, wide=True, height_in=3.7, width_ratios=[1.1, 1])
    rows = [
        (numbers, processor)
        for numbers in published.PROBABILITIES
        for processor in numbers.values
        if numbers.snr_db in data.snr_db
    ]
    for tones, colour, dash in (2, "0", "D-"), (4, "0.5", "v--"):
        if misses := [miss(data, *row) for row in rows if row[0].tones == tones]:
            text = f"{tones} tones, {len(misses)} values"
            rms = np.sqrt(np.mean(np.square(misses), 0))
            overall.plot(data.tone_spread_db, rms, dash, color=colour, label=text)
    overall.axvline(data.used_spread_db, color=style.GREY, lw=0.6, ls=":", label="Spread in use")
    overall.set(xlabel=SPREAD, ylabel="Root-mean-square miss", ylim=0)

    seabeds = data.sizes["seabed_change_m_s"]
    for series in range(seabeds):
        seabed = data.isel(seabed_change_m_s=series)
        middle, low, high = (
            np.array([miss(seabed, *row, f"fitted_{{}}{end}") for row in rows])
            for end in ("", "_low", "_high")
        )
        change_m_s, spread_db = float(seabed.seabed_change_m_s), float(seabed.fitted_spread_db)
        name = f"Seabed {change_m_s:+g} m/s".replace("-", "−") if change_m_s else "Assumed seabed"
        text = f"{name}: " + ("no fit" if np.isnan(spread_db) else f"fit {spread_db:.1f} dB")
        y = np.arange(len(rows)) + 0.7 * ((series + 0.5) / seabeds - 0.5)
        bars = np.abs([low - middle, high - middle])
        look = style.marker(series) | {"markersize": 2.8}
        each.errorbar(middle, y, xerr=bars, elinewidth=0.7, label=text, **look)
    names = [f"{QUANTITIES[n.quantity]}, {n.tones} tones, {n.snr_db:g} dB, {p}" for n, p in rows]
    each.set_yticks(range(len(rows)), [name.replace("bartlett", "Bartlett") for name in names])
    each.axvline(0, color=style.GREY, lw=0.6, ls="-")
    each.set(xlabel="Ours − published", ylim=(len(rows) - 0.4, -0.6))
    style.lettered([overall, each], ["Over the spread", "Fitted on each seabed"])
    legend_below(fig, 2)
    state_setting(fig, data)
    return fig


def miss(data: xr.Dataset, numbers: Probabilities, processor: str, name: str = "{}") -> np.ndarray:
    """Ours less the published value of one of the paper's processors."""
    where = {"tones": numbers.tones, "snr_db": numbers.snr_db, "processor": OURS[processor]}
    return data[name.format(numbers.quantity)].sel(where).to_numpy() - numbers.values[processor]


def _draw_contours(
    axes: Axes, values: xr.DataArray, spread_db: float, comparisons: list[Probabilities]
) -> None:
    theirs = [
        (numbers.snr_db, value)
        for numbers in comparisons
        for processor, value in numbers.values.items()
        if OURS[processor] == values.processor
    ]
    for series, (snr_db, value) in enumerate(theirs):
        look: dict[str, Any] = style.marker(series) | style.line(series) | {"fillstyle": "none"}
        axes.plot(spread_db, snr_db, label=f"{value:.2f} at {snr_db:g} dB", zorder=4, ms=5, **look)
        if min(values.shape) > 1 and values.min() < value < values.max():
            line: dict[str, Any] = {"colors": look["color"], "linestyles": [look["linestyle"]]}
            axes.contour(
                values.tone_spread_db, values.snr_db, values, [value], linewidths=1, **line
            )
    below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.24)}
    axes.legend(fontsize=6.5, borderpad=0, borderaxespad=0, labelspacing=0.2, **below)
