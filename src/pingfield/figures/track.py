"""The figure of `track`."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure

from pingfield.figures import style

TRACK = style.COLOURS[1]
LEAST_PROBABILITY = 3e-3


@style.journal
def draw_track(result: xr.Dataset) -> Figure:
    """Range and depth against time, over their posteriors, and a sound's spectrogram with the tones
    that were followed. For a list of lines, the spectrogram with those lines."""
    tracked, sounded = "range_m" in result, "spectrogram_db" in result
    rows = 2 * tracked + sounded
    figure, grid = style.panels(
        rows, wide=True, height_in=1.5 + 1.5 * rows, sharex=True, squeeze=False
    )
    panels, titles = list(grid[:, 0]), []
    if tracked:
        for axes, name in zip(panels, ("range", "depth"), strict=False):
            image = _draw_position(axes, result, name)
            titles.append(name.capitalize())
        panels[1].invert_yaxis()
        figure.colorbar(image, ax=panels[:2], label="Probability at each node", aspect=40, pad=0.02)
    if sounded:
        _draw_spectrogram(figure, panels[-1], result)
        titles.append("Mean power of the phones")
    if tracked:
        style.lettered(panels, titles)
    panels[-1].set_xlabel("Time (s)")
    style.legend_below(figure, 6)
    return figure


def _draw_position(axes: Axes, result: xr.Dataset, name: str) -> Any:
    time_s, half_s = result.time_s.to_numpy(), result.attrs["window_s"] / 2
    nodes_m, posterior = result[f"grid_{name}_m"].to_numpy(), result[f"{name}_posterior"].to_numpy()
    step_m = np.diff(nodes_m).max(initial=0) or 1
    # An empty column after each window leaves any gap in the times blank.
    columns = np.stack([posterior, 0 * posterior], 1).reshape(-1, len(nodes_m))[:-1]
    image = axes.pcolormesh(
        np.add.outer(time_s, [-half_s, half_s]).ravel(),
        np.r_[nodes_m - step_m / 2, nodes_m[-1] + step_m / 2],
        np.ma.masked_less(columns.T, LEAST_PROBABILITY),
        norm=LogNorm(LEAST_PROBABILITY, 1),
        cmap=ListedColormap(colormaps["Blues"](np.linspace(0.2, 0.8, 64))),
        rasterized=True,
    )
    given = result.range_m.notnull().to_numpy()
    for middle_s, present in zip(time_s[~given], result.present.data[~given], strict=True):
        label, colour = ("Too unsure", "#fbeccb") if present else ("No source", "0.92")
        span = middle_s - half_s, middle_s + half_s
        axes.axvspan(*span, color=colour, linewidth=0, zorder=0, label=label)
    alone = result[f"alone_{name}_m"]
    axes.plot(time_s, alone, "x", color="0.1", mew=0.5, markersize=2.5, label="Each window alone")
    axes.plot(time_s, result[f"{name}_m"], ".-", color=TRACK, markersize=2, label="Track")
    low, high = (result[f"{name}_{end}_m"] for end in ("low", "high"))
    for end_m in low, high:
        axes.plot(time_s, end_m, "--", color=TRACK, linewidth=0.6, label="90% interval")
    # The axes close in on the positions that are given.
    likely = (posterior[given] > LEAST_PROBABILITY).any(0)
    shown_m = np.r_[nodes_m[likely], low[given], high[given]] if given.any() else nodes_m
    margin_m = 0.1 * np.ptp(shown_m) + 4 * step_m
    limits_m = max(shown_m.min() - margin_m, 0), shown_m.max() + margin_m
    axes.set(ylabel=f"{name.capitalize()} (m)", ylim=limits_m)
    return image


def _draw_spectrogram(figure: Figure, axes: Axes, result: xr.Dataset) -> None:
    level_db = result.spectrogram_db.fillna(result.spectrogram_db.min()).fillna(0)
    # A band is as wide as a pixel or two, so that no line falls between them.
    level_db = level_db.coarsen(band_hz=-(-level_db.sizes["band_hz"] // 250), boundary="trim").max()
    time_s, half_s = result.time_s.to_numpy(), result.attrs["window_s"] / 2
    low_db, high_db = np.quantile(level_db, [0.02, 0.998])
    image = axes.imshow(
        level_db.T,
        extent=(time_s[0] - half_s, time_s[-1] + half_s, 0, result.band_hz.max().item()),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        vmin=low_db,
        vmax=high_db,
    )
    label = "Tone" if "heard_hz" in result else "Steady line"
    edge: Any = {"transform": axes.get_yaxis_transform(), "clip_on": False, "color": TRACK}
    if len(tones_hz := result.frequency_hz):
        axes.plot(np.full(len(tones_hz), 1.008), tones_hz, "<", label=label, **edge)
    if "heard_hz" in result:
        heard_hz = result.heard_hz.where(result.present == 1)
        axes.plot(time_s, heard_hz, color=TRACK, linestyle=(0, (1, 4)), linewidth=0.6)
    axes.set_ylabel("Frequency (Hz)")
    figure.colorbar(image, ax=axes, label="Level (dB)", aspect=19, pad=0.02)
