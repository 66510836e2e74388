"""Single realizations: posteriors of location and of source phase (Figures 1 and 3 to 5)."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.environment import draw_environment
from pingfield.figures.surface import draw_surface, mark_estimate, mark_truth
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import draw_cells, draw_source
from pingfield.mfp.scoring import PHASES_RAD, density_mode, phase_density, phase_mode
from pingfield.ocean import Environment
from pingfield.settings import Several
from pingfield.streams import stream
from pingfield.studies.mfp import _published as published
from pingfield.studies.mfp._figures import (
    FLOOR_DB,
    LABELS,
    STAND_IN_SITE,
    draw_bartlett,
    draw_posterior,
    draw_sidelobes,
    processor_style,
    state_setting,
)
from pingfield.studies.mfp._processors import PROCESSORS, Trial
from pingfield.studies.mfp._scenario import Realization, Scenario, Snr, stand_in_site
from pingfield.studies.mfp._search import Distinct

EXACT_DRAWS = 20_000
CHECKED = ()  # These are single realizations, which have no Monte Carlo error.
QUICK_PRESET = {"mfp_examples": {"phase_trials": 40}}


class Parameters(Scenario):
    """The surfaces and phase densities show the first realization of `mfp_localization`."""

    high_snr_db: Snr = 14
    """SNR of the posteriors of location and phase."""
    low_snr_db: Snr = 10
    """SNR at which Bartlett is set beside the posterior."""
    true_phase_rad: Annotated[Several[Annotated[float, Field(ge=-7, le=7)]], Distinct] = Field(
        (0.75, 0.0), max_length=4
    )
    """Source phases at the first tone."""
    phase_trials: int = Field(400, ge=1, le=100_000)
    """Trials for each true phase."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    """Surfaces at both SNRs, and the phase at the first tone."""
    replicas, field = parameters.replicas(), parameters.source_field()

    def trial(snr_db: float, index: int = 0, phase_rad: float | None = None) -> Trial:
        realization = Realization.draw(parameters, seed, index)
        if phase_rad is not None:
            realization.phases_rad[0] = phase_rad
        spectrum = parameters.spectrum(field, np.array(snr_db), realization.phases_rad)
        data = Observation.from_snapshots(realization.pressure(field, spectrum))
        return Trial(parameters, replicas, data, spectrum, (snr_db,), seed, index)

    names = ["bartlett", "gibbs", "exact", "known_spectrum"]
    shown = trial(parameters.high_snr_db), trial(parameters.low_snr_db)
    surfaces = np.array([[PROCESSORS[name].surface(t)[0] for name in names] for t in shown])
    estimates = [
        [PROCESSORS[name].estimate(surface) for name, surface in zip(names, row, strict=True)]
        for row in surfaces
    ]
    phase_modes, densities = [], []
    for phase_rad in parameters.true_phase_rad:
        densities.append(_phase_densities(trial(parameters.high_snr_db, 0, phase_rad)))
        trials = (
            trial(parameters.high_snr_db, i, phase_rad) for i in range(parameters.phase_trials)
        )
        phase_modes.append([phase_mode(np.angle(t.chains(0).spectrum[..., 0])) for t in trials])

    two_chains = shown[0].chains(0, chains=2)
    grid, case = ("range_m", "depth_m"), ("example", "processor")
    data = xr.Dataset(
        {
            "surface": ((*case, *grid), surfaces),
            "estimate_m": ((*case, "axis"), parameters.position_m(np.array(estimates))),
            "second_chain": (grid, replace(two_chains, cell=two_chains.cell[1:]).posterior),
            "variance_mode": density_mode(two_chains.variance),
            "phase_density": (("true_phase_rad", "computed_by", "phase_rad"), densities),
            "phase_mode_rad": (("true_phase_rad", "phase_trial"), phase_modes),
            "source_m": ("axis", list(parameters.source_m)),
        },
        parameters.axes
        | {
            "example": ["high", "low"],
            "snr_db": ("example", [parameters.high_snr_db, parameters.low_snr_db]),
            "processor": names,
            "axis": ["range", "depth"],
            "computed_by": ["gibbs", "exact"],
            "true_phase_rad": list(parameters.true_phase_rad),
            "phase_rad": PHASES_RAD,
            "phone_depth_m": parameters.phones_m,
        },
        {
            "environment": parameters.environment.model_dump_json(),
            "frequency_hz": parameters.frequencies_hz[0],
            "tones": len(parameters.frequencies_hz),
        },
    )
    return parameters.with_spread(data)


def _phase_densities(trial: Trial) -> list[np.ndarray]:
    """The posterior of the first tone's phase, from the chain and from exact draws."""
    rng = stream(trial.seed, "mfp exact draws")
    cells = draw_cells(trial.exact(), EXACT_DRAWS, rng)
    data = Observation.from_snapshots(trial.data.vectors[0])
    exact = draw_source(data, trial.replicas, cells, rng, variance_per_tone=False).spectrum
    assert exact is not None
    return [phase_density(np.angle(mu)) for mu in (trial.chains(0).spectrum[..., 0], exact[:, 0])]


@figure("mfp/fig01")
def site(mfp_examples: xr.Dataset) -> style.Figure:
    """The waveguide, the vertical array and the depth of the source. The paper's own profile was
    not available. The source and the phones are placed by depth alone; the upper axis applies only
    to the profile.
    """
    fig, axes = style.panels(height_in=3.4)
    ocean = Environment.model_validate_json(mfp_examples.environment)
    draw_environment(axes, ocean)
    across = {"transform": axes.get_yaxis_transform(), "linestyle": "none"}
    phones_m, (range_m, depth_m) = mfp_examples.phone_depth_m, mfp_examples.source_m.to_numpy()
    array = {"marker": "o", "markersize": 2.5, "color": "black", "label": f"{len(phones_m)} phones"}
    axes.plot(np.full(len(phones_m), 0.92), phones_m, **across, **array)
    source = {"marker": "*", "markersize": 9, "color": style.COLOURS[1]}
    axes.plot(0.06, depth_m, label=f"Source, {range_m / 1000:g} km away", **across, **source)
    style.legend_below(fig, 2)
    style.label_stand_in(fig, STAND_IN_SITE if ocean == stand_in_site() else "Not the paper's site")
    return fig


@figure("mfp/fig03")
def posteriors(mfp_examples: xr.Dataset) -> style.Figure:
    """Posteriors of range and depth for the first realization. (a) The exact posterior over the
    whole search, down to its median. (b–d) The cells around its peak. As the text describes them,
    the incoherent and coherent posteriors are one function, so two chains of one sampler stand for
    them. They differ only by chance. A chain seldom steps in range, as that takes other phases.
    """
    from matplotlib.colors import LogNorm

    case = mfp_examples.sel(example="high")
    exact = case.surface.sel(processor="exact")
    shown = {
        "One Gibbs chain": case.surface.sel(processor="gibbs"),
        "A second chain": case.second_chain,
        "Exact": exact,
    }
    fig = style.blank(wide=True, height_in=4.3)
    above, below = np.ravel(fig.subfigures(2, height_ratios=[1.1, 1], squeeze=False))
    whole, row = above.subplots(), below.subplots(1, 3, sharey=True)
    draw_sidelobes(whole, exact, case.source_m)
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
    style.legend_below(fig, 1)
    state_setting(fig, case, float(case.snr_db))
    return fig


@figure("mfp/fig04")
def phases(mfp_examples: xr.Dataset) -> style.Figure:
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
            curve = processor_style(method) | {"marker": "", "label": method.capitalize()}
            axes.plot(case.phase_rad, case.phase_density.sel(computed_by=method), **curve)
        wrapped = np.angle(np.exp(1j * truth))
        axes.axvline(wrapped, color=style.COLOURS[1], linestyle="--", lw=0.8, label="True phase")
        if truth in published.PHASE_MODE_RAD:
            mode = published.PHASE_MODE_RAD[truth]
            style.published(axes, mode, 0, 3, label="Published mode", clip_on=False)
        axes.set(xlim=(-np.pi, np.pi), xlabel=f"Phase at {case.frequency_hz:g} Hz (rad)")
    row[0].set_ylabel("Density (1/rad)")
    style.lettered(row, [f"True phase {truth:g} rad" for truth in truths])
    style.legend_below(fig, 5)
    state_setting(fig, mfp_examples, float(mfp_examples.snr_db.sel(example="high")))
    return fig


@figure("mfp/fig05")
def sidelobes(mfp_examples: xr.Dataset) -> style.Figure:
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
            draw_bartlett(axes, surface, case.source_m)
        elif name == "gibbs":
            draw_posterior(axes, surface, case.source_m, FLOOR_DB)
            visited = f"The chain visits {int((surface > 0).sum())} of {surface.size} cells"
            axes.text(0.98, 0.04, visited, transform=axes.transAxes, ha="right", size=7)
        else:
            draw_sidelobes(axes, surface, case.source_m)
        mark_estimate(axes, *case.estimate_m.sel(processor=name).to_numpy())
        axes.label_outer()
    style.lettered(column, [f"{LABELS[name]}, {float(case.snr_db):g} dB" for name in names])
    style.legend_below(fig, 2)
    state_setting(fig, case, float(case.snr_db))
    return fig
