"""Figures 1 and 3 to 6: the site, and posteriors of single realizations."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

from pingfield.claims import published
from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.environment import draw_environment
from pingfield.figures.mfp._series import (
    LABELS,
    PUBLISHED_LOOK,
    STAND_IN_SITE,
    legend_below,
    lettered,
    look,
)
from pingfield.figures.surface import decibels, draw_surface, mark_estimate, mark_truth
from pingfield.ocean import Environment

FLOOR_DB = -30
POSTERIOR_DB = "Posterior (dB re peak)"


@figure("mfp/fig01")
def site(mfp_examples: xr.Dataset) -> Figure:
    """The waveguide, the vertical array and the depth of the source. The paper's own profile was
    not available, so this one stands in for it.
    """
    fig, axes = style.panels(height_in=3.4)
    draw_environment(axes, Environment.model_validate_json(mfp_examples.environment))
    across = {"transform": axes.get_yaxis_transform(), "linestyle": "none"}
    phones_m, (range_m, depth_m) = mfp_examples.phone_depth_m, mfp_examples.source_m.to_numpy()
    array = {"marker": "o", "markersize": 2.5, "color": "black", "label": f"{len(phones_m)} phones"}
    axes.plot(np.full(len(phones_m), 0.92), phones_m, **across, **array)
    source = {"marker": "*", "markersize": 9, "color": style.COLOURS[1]}
    axes.plot(0.06, depth_m, label=f"Source, {range_m / 1000:g} km away", **across, **source)
    legend_below(fig, 2)
    style.label_stand_in(fig, STAND_IN_SITE)
    return fig


@figure("mfp/fig03")
def posteriors(mfp_examples: xr.Dataset) -> Figure:
    """Posteriors of range and depth for the first realization at the higher SNR. The paper's
    incoherent and coherent posteriors are one function, so (a) and (b) are two chains of one
    sampler. Both estimate (c), and they differ only by chance: either can stick in a sidelobe.
    """
    case = mfp_examples.sel(example="high")
    surface = case.surface.sel
    shown = {
        "Gibbs, “incoherent”": surface(processor="gibbs"),
        "Gibbs, “coherent” (a second chain)": case.second_chain,
        "Exact": surface(processor="exact"),
        "Known spectrum": surface(processor="known_spectrum"),
    }
    layout = {"sharex": "col", "sharey": "col", "width_ratios": [3, 1]}
    fig, grid = style.panels(4, 2, wide=True, height_in=5.6, **layout)
    range_m, depth_m = case.source_m.to_numpy()
    for (whole, close), posterior in zip(grid, shown.values(), strict=True):
        for axes in whole, close:
            mesh = _draw_posterior(axes, posterior, case.source_m)
            axes.set_xlabel("")
        close.set(xlim=(range_m / 1000 - 0.2, range_m / 1000 + 0.2), ylabel="")
        close.set_ylim(depth_m + 10, depth_m - 10)
    for axes in grid[-1]:
        axes.set_xlabel("Range (km)")
    grid[0, 1].set_title("Near the source")
    fig.colorbar(mesh, ax=grid, label=POSTERIOR_DB, pad=0.02, aspect=40)
    lettered(grid[:, 0], [f"{name}, {float(case.snr_db):g} dB" for name in shown])
    legend_below(fig, 1)
    return fig


@figure("mfp/fig04")
def phases(mfp_examples: xr.Dataset) -> Figure:
    """The posterior of the source's phase at the first tone, for the first realization at the
    higher SNR. Each grid cell implies its own phase, so cells that share the posterior add side
    peaks. The shaded histogram holds the modes of many realizations.
    """
    truths = mfp_examples.true_phase_rad.to_numpy()
    fig, (row,) = style.panels(1, len(truths), wide=True, squeeze=False, sharey=True)
    for axes, truth in zip(row, truths, strict=True):
        case = mfp_examples.sel(true_phase_rad=truth)
        label = f"Modes of {case.sizes['phase_trial']} realizations"
        axes.hist(
            case.phase_mode_rad,
            np.linspace(-np.pi, np.pi, 42),
            density=True,
            color="0.85",
            label=label,
        )
        for method in case.computed_by.to_numpy():
            curve = look(method) | {"marker": "", "label": LABELS[method]}
            axes.plot(case.phase_rad, case.phase_density.sel(computed_by=method), **curve)
        wrapped = np.angle(np.exp(1j * truth))
        axes.axvline(wrapped, color=style.COLOURS[1], linestyle="--", lw=0.8, label="True phase")
        if truth in published.PHASE_MODE_RAD:
            mode = published.PHASE_MODE_RAD[truth]
            style.published(axes, mode, 0, 3, label="Published mode", clip_on=False)
        axes.set(xlim=(-np.pi, np.pi), xlabel=f"Phase at {case.frequency_hz:g} Hz (rad)")
    row[0].set_ylabel("Density (1/rad)")
    lettered(row, [f"True phase {truth:g} rad" for truth in truths])
    legend_below(fig, 5)
    return fig


@figure("mfp/fig05")
def sidelobes(mfp_examples: xr.Dataset) -> Figure:
    """The Bartlett surface (15) beside the Gibbs and exact posteriors, for the first realization
    at the lower SNR. The posterior is close to a high power of the Bartlett surface: it hides the
    sidelobes, and ranks them alike.
    """
    case = mfp_examples.sel(example="low")
    names = ["bartlett", "gibbs", "exact"]
    fig, column = style.panels(3, height_in=5.4, sharex=True)
    for axes, name in zip(column, names, strict=True):
        surface = case.surface.sel(processor=name)
        if name == "bartlett":
            draw_surface(axes, surface / surface.max(), "Power re peak", vmin=0)
            mark_truth(axes, *case.source_m.to_numpy())
        else:
            _draw_posterior(axes, surface, case.source_m, POSTERIOR_DB)
        mark_estimate(axes, *case.estimate_m.sel(processor=name).to_numpy())
        axes.label_outer()
    lettered(column, [f"{LABELS[name]}, {float(case.snr_db):g} dB" for name in names])
    legend_below(fig, 2)
    return fig


@figure("mfp/fig06")
def one_snapshot(mfp_sea_trial: xr.Dataset) -> Figure:
    """Posteriors from one synthetic snapshot that stands in for the Hudson Canyon recording, with
    the estimates that the paper made from the real one. A Gibbs chain can stay in the sidelobe in
    which it starts; the exact posterior cannot.
    """
    names = mfp_sea_trial.model.to_numpy()
    fig, column = style.panels(len(names), height_in=5.7, sharex=True)
    for axes, name in zip(column, names, strict=True):
        case = mfp_sea_trial.sel(model=name)
        _draw_posterior(axes, case.posterior, case.source_m, POSTERIOR_DB)
        mark_estimate(axes, *case.estimate_m.to_numpy())
        axes.label_outer()
    for processor, (range_m, depth_m) in published.SNAPSHOT_ESTIMATE_M.items():
        marker, label = PUBLISHED_LOOK[processor], f"Published {processor}"
        style.published(column[0], range_m / 1000, depth_m, label=label, mew=0.6, **marker)
    lettered(column, [f"{LABELS[name]}, {mfp_sea_trial.snr_db:g} dB" for name in names])
    legend_below(fig, 2)
    style.label_stand_in(fig)
    return fig


def _draw_posterior(
    axes: Axes, posterior: xr.DataArray, source_m: xr.DataArray, label: str | None = None
) -> QuadMesh:
    mark_truth(axes, *source_m.to_numpy())
    return draw_surface(axes, decibels(posterior, FLOOR_DB), label, vmin=FLOOR_DB, vmax=0)
