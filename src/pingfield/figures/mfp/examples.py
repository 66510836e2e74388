"""Figures 1 and 3 to 6: the site, and posteriors of single realizations."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from pingfield.claims import published
from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.environment import draw_environment
from pingfield.figures.mfp._series import (
    LABELS,
    STAND_IN_SITE,
    legend_below,
    look,
    state_setting,
)
from pingfield.figures.surface import decibels, draw_surface, mark_estimate, mark_truth
from pingfield.ocean import Environment

FLOOR_DB = -30
DEEPEST_DB = -370  # Where single precision ends.


@figure("mfp/fig01")
def site(mfp_examples: xr.Dataset) -> Figure:
    """The waveguide, the vertical array and the depth of the source. The paper's own profile was
    not available, so this one stands in for it. The source and the phones are placed by depth
    alone; the upper axis applies only to the profile.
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
    """Posteriors of range and depth for the first realization. (a) The exact posterior over the
    whole search, down to its median. (b–d) The cells around its peak. As the text describes them,
    the incoherent and coherent posteriors are one function, so two chains of one sampler stand for
    them. They differ only by chance. A chain seldom steps in range, as that takes other phases.
    """
    case = mfp_examples.sel(example="high")
    exact = case.surface.sel(processor="exact")
    shown = {
        "One Gibbs chain": case.surface.sel(processor="gibbs"),
        "A second chain": case.second_chain,
        "Exact": exact,
    }
    fig = Figure(figsize=(style.PAGE_IN, 4.3))
    above, below = np.ravel(fig.subfigures(2, height_ratios=[1.1, 1], squeeze=False))
    whole, row = above.subplots(), below.subplots(1, 3, sharey=True)
    _draw_landscape(whole, exact, case.source_m)
    at = exact.argmax(...)
    near = {dim: slice(max(0, int(index) - 2), int(index) + 3) for dim, index in at.items()}
    top = max(float(posterior.max()) for posterior in shown.values())
    for axes, posterior in zip(row, shown.values(), strict=True):
        mesh = draw_surface(axes, posterior.isel(near), norm=LogNorm(top / 1e4, top, clip=True))
        axes.set_autoscale_on(False)
        mark_truth(axes, *case.source_m.to_numpy())
        axes.lines[-1].set_clip_on(True)
        axes.label_outer()
    below.colorbar(mesh, ax=row, label="Probability", pad=0.02)
    style.lettered([whole, *row], [f"Exact posterior, {float(case.snr_db):g} dB", *shown])
    legend_below(fig, 1)
    state_setting(fig, case, float(case.snr_db))
    return fig


@figure("mfp/fig04")
def phases(mfp_examples: xr.Dataset) -> Figure:
    """The posterior of the source's phase at the first tone, for the first realization.
    Each grid cell implies its own phase, so cells that share the posterior add side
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
            curve = look(method) | {"marker": "", "label": method.capitalize()}
            axes.plot(case.phase_rad, case.phase_density.sel(computed_by=method), **curve)
        wrapped = np.angle(np.exp(1j * truth))
        axes.axvline(wrapped, color=style.COLOURS[1], linestyle="--", lw=0.8, label="True phase")
        if truth in published.PHASE_MODE_RAD:
            mode = published.PHASE_MODE_RAD[truth]
            style.published(axes, mode, 0, 3, label="Published mode", clip_on=False)
        axes.set(xlim=(-np.pi, np.pi), xlabel=f"Phase at {case.frequency_hz:g} Hz (rad)")
    row[0].set_ylabel("Density (1/rad)")
    style.lettered(row, [f"True phase {truth:g} rad" for truth in truths])
    legend_below(fig, 5)
    state_setting(fig, mfp_examples, float(mfp_examples.snr_db.sel(example="high")))
    return fig


@figure("mfp/fig05")
def sidelobes(mfp_examples: xr.Dataset) -> Figure:
    """The Bartlett surface (15) beside the Gibbs and exact posteriors, for the first realization.
    The chain visits only the likeliest cells. The exact posterior, drawn down to its median, still
    has sidelobes. Each panel has its own colour scale.
    """
    case = mfp_examples.sel(example="low")
    names = ["bartlett", "gibbs", "exact"]
    fig, column = style.panels(3, height_in=5.4, sharex=True)
    for axes, name in zip(column, names, strict=True):
        surface = case.surface.sel(processor=name)
        if name == "bartlett":
            _draw_bartlett(axes, surface, case.source_m)
        elif name == "gibbs":
            _draw_posterior(axes, surface, case.source_m, FLOOR_DB)
            visited = f"The chain visits {int((surface > 0).sum())} of {surface.size} cells"
            axes.text(0.98, 0.04, visited, transform=axes.transAxes, ha="right", size=7)
        else:
            _draw_landscape(axes, surface, case.source_m)
        mark_estimate(axes, *case.estimate_m.sel(processor=name).to_numpy())
        axes.label_outer()
    style.lettered(column, [f"{LABELS[name]}, {float(case.snr_db):g} dB" for name in names])
    legend_below(fig, 2)
    state_setting(fig, case, float(case.snr_db))
    return fig


@figure("mfp/fig06")
def one_snapshot(mfp_sea_trial: xr.Dataset) -> Figure:
    """One synthetic snapshot that stands in for the Hudson Canyon recording: (a) the Bartlett
    surface, and (b) the exact posterior, each down to its median. It says nothing about the
    estimates that the paper made from the real one.
    """
    trial, exact = mfp_sea_trial, mfp_sea_trial.sel(model="exact")
    fig, column = style.panels(2, wide=True, height_in=4.3, sharex=True)
    _draw_bartlett(column[0], trial.bartlett, trial.source_m)
    _draw_landscape(column[1], exact.posterior, trial.source_m)
    for axes, estimate_m in zip(column, [trial.bartlett_estimate_m, exact.estimate_m], strict=True):
        mark_estimate(axes, *estimate_m.to_numpy())
        axes.label_outer()
    style.lettered(
        column, [f"{LABELS[name]}, {trial.snr_db:g} dB" for name in ("bartlett", "exact")]
    )
    legend_below(fig, 2)
    style.label_stand_in(fig)
    state_setting(fig, trial, trial.snr_db)
    return fig


def _draw_bartlett(axes: Axes, surface: xr.DataArray, source_m: xr.DataArray) -> None:
    shown = decibels(surface, DEEPEST_DB)
    draw_surface(axes, shown, "Power (dB re peak)", vmin=float(shown.median()), vmax=0)
    mark_truth(axes, *source_m.to_numpy())


def _draw_landscape(axes: Axes, posterior: xr.DataArray, source_m: xr.DataArray) -> None:
    """A posterior on a scale deep enough to show its sidelobes, however sharp its peak."""
    median_db = float(decibels(posterior, DEEPEST_DB).median())
    _draw_posterior(axes, posterior, source_m, min(median_db, FLOOR_DB))


def _draw_posterior(
    axes: Axes, posterior: xr.DataArray, source_m: xr.DataArray, floor_db: float
) -> None:
    shown = decibels(posterior, floor_db)
    draw_surface(axes, shown, "Posterior (dB re peak)", vmin=floor_db, vmax=0)
    mark_truth(axes, *source_m.to_numpy())
