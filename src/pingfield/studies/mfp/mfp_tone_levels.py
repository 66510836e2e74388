"""Adding the tones against multiplying them, over the spread of their levels and the SNR."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Annotated, Any, Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import decibels, numbers
from pingfield.settings import Probability, Several
from pingfield.studies.mfp import _published as published
from pingfield.studies.mfp._cases import FOUR_TONES, TWO_TONES
from pingfield.studies.mfp._figures import state_setting
from pingfield.studies.mfp._monte_carlo import MonteCarlo, all_outcomes, probabilities, run_trials
from pingfield.studies.mfp._published import Probabilities
from pingfield.studies.mfp._scenario import COARSE_GRID, Placement, Snr, Snrs, Spread
from pingfield.studies.mfp._search import Distinct, Realizations

TARGET = "extras"

FIT_BETWEEN_DB = 0, 30
MAPPED_DB = -15, -10, -5, 0, 5, 7.5, 10, 12.5, 15  # The steps are finer around the fitted spread.
QUICK_PRESET = {
    "mfp_tone_levels": {
        "realizations": 50,
        **COARSE_GRID,
        "mapped_spread_db": [-10, 0, 10],
        "snr_db": [9, 10, 14],
        "seabed_changes_m_s": 0,
    }
}
SPREAD = "Spread of the tones' levels (dB)"
# The exact posterior stands for the sampler, which it is checked against elsewhere.
OURS = {"bartlett": "bartlett", "incoherent": "bartlett", "coherent": "exact"}
TONES = {"bartlett": "multiplied", "exact": "added"}
QUANTITIES = {"pcl": "PCL", "pd": "Pd"}


class Parameters(Placement):
    """The exact posterior adds the tones, and Bartlett multiplies them. Pd is read at the paper's
    Pfa: 0.003 for two tones, and 0.02 for four.
    """

    mapped_spread_db: Annotated[Several[Spread], Field(max_length=100), Distinct] = MAPPED_DB
    """The values of `tone_spread_db`, closer above 5. Below 0 the highest tone is the strongest."""
    snr_db: Snrs = (7, 9, 10, 11.5, 13, 14, 16)
    """Array SNR, averaged over the tones."""
    realizations: Realizations = 2000
    """Trials at each point, and as many without the source."""
    seabed_changes_m_s: Annotated[Several[Annotated[float, Field(ge=-500, le=500)]], Distinct] = (
        Field((-50, 0, 50), max_length=7)
    )
    """The spread is fitted again with each of these added to the seabed's speeds."""
    fit_snr_db: Snr = 10
    """The SNR at which the spread is fitted, with two tones."""
    fit_pcl: Probability = 0.32
    """The PCL that Bartlett has there with the fitted spread."""

    @model_validator(mode="after")
    def _check_setups(self) -> Self:
        for change_m_s in self.seabed_changes_m_s:
            self.setups(environment=self.with_seabed(change_m_s))
        return self

    def setups(self, **changes: Any) -> list[MonteCarlo]:
        """The trials with two tones and with four, with `changes` to their keys."""
        keys = {"processors": ("bartlett", "exact"), "tone_spread_db": self.spread_db} | changes
        cases = (case.model_dump(exclude={"snr_db"}) for case in (TWO_TONES, FOUR_TONES))
        return [MonteCarlo.of(self, **case | keys) for case in cases]


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    """`pcl` and `pd` over (tone_spread_db, tones, processor, snr_db); and on each seabed
    `fitted_spread_db`, with `fitted_pcl` and `fitted_pd` there. These are NaN if no spread fits.
    """

    # On noise alone, neither processor depends on the source. So the map runs those trials once.
    on_noise = [all_outcomes(each, seed) for each in parameters.setups(snr_db=0)]

    def both(like: Sequence[xr.Dataset | None] = (None, None), **changes: Any) -> xr.Dataset:
        setups = zip(parameters.setups(**changes), like, strict=True)
        results = [probabilities(each, seed, lent).squeeze("pfa") for each, lent in setups]
        joined = xr.concat(results, "tones", coords=["pfa"])
        return joined.sel(statistic="ratio", drop=True).drop_attrs()

    def refitted(change_m_s: float) -> xr.Dataset:
        environment = parameters.with_seabed(change_m_s)
        spread_db = _fit(parameters, seed, environment=environment)
        result = both(environment=environment, tone_spread_db=np.nan_to_num(spread_db))
        result = result.where(np.isfinite(spread_db)).assign(spread_db=spread_db)
        named = result.rename({name: f"fitted_{name}" for name in result})
        return named.expand_dims(seabed_change_m_s=[change_m_s])

    spreads_db = sorted(parameters.mapped_spread_db)
    mapped = [both(on_noise, tone_spread_db=x).expand_dims(tone_spread_db=[x]) for x in spreads_db]
    fits = xr.concat(map(refitted, parameters.seabed_changes_m_s), "seabed_change_m_s")
    stated = {"realizations": parameters.realizations, "used_spread_db": parameters.spread_db}
    return xr.concat(mapped, "tone_spread_db").assign(fits).assign_attrs(stated)


def _fit(parameters: Parameters, seed: int, **changes: Any) -> float:
    """The spread at which Bartlett has `fit_pcl`. Every try sees the same realizations."""
    from scipy.optimize import brentq  # Slow to import, and only this job needs it.

    changes |= {"processors": "bartlett", "snr_db": parameters.fit_snr_db, "detection": False}

    @cache
    def excess(spread_db: float) -> float:
        setup = parameters.setups(tone_spread_db=spread_db, **changes)[0]
        return run_trials(setup, seed).pcl.item() - parameters.fit_pcl

    low_db, high_db = FIT_BETWEEN_DB
    if excess(low_db) * excess(high_db) > 0:
        return np.nan
    return brentq(excess, low_db, high_db, xtol=0.05)


@figure("extras/mfp_tone_levels")
def maps(mfp_tone_levels: xr.Dataset) -> style.Figure:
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
def fit(mfp_tone_levels: xr.Dataset) -> style.Figure:
    """(a) The root mean square by which ours miss the published probabilities, at each spread of
    the tones' levels. (b) The miss of each, with our 95% interval, on seabeds that are slower and
    faster than the assumed one. On each the spread is fitted anew to Bartlett's PCL alone.
    """
    data = mfp_tone_levels
    fig, (overall, each) = style.panels(1, 2, wide=True, height_in=3.7, width_ratios=[1.1, 1])
    rows = [
        (reported, processor)
        for reported in published.PROBABILITIES
        for processor in reported.values
        if reported.snr_db in data.snr_db
    ]
    for tones, colour, dash in (2, "0", "D-"), (4, "0.5", "v--"):
        if residuals := [_residual(data, *row) for row in rows if row[0].tones == tones]:
            text = f"{tones} tones, {len(residuals)} values"
            rms = np.sqrt(np.mean(np.square(residuals), 0))
            overall.plot(data.tone_spread_db, rms, dash, color=colour, label=text)
    overall.axvline(data.used_spread_db, color=style.GREY, lw=0.6, ls=":", label="Spread in use")
    overall.set(xlabel=SPREAD, ylabel="Root-mean-square miss", ylim=0)

    seabeds = data.sizes["seabed_change_m_s"]
    for series in range(seabeds):
        seabed = data.isel(seabed_change_m_s=series)
        middle, low, high = (
            np.array([_residual(seabed, *row, f"fitted_{{}}{end}") for row in rows])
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
    style.legend_below(fig, 2)
    state_setting(fig, data)
    return fig


@table("spread", reads=["pcl", "pd"])
def spread(mfp_tone_levels: xr.Dataset) -> Rows:
    data = mfp_tone_levels.sel(tone_spread_db=[-10, 0, 5, 7.5, 10, 12.5, 15])
    yield "Spread", *decibels(data.tone_spread_db)
    for tones, in_words in (2, "two"), (4, "four"):
        theirs = (each for each in published.PROBABILITIES if each.tones == tones)
        residuals = [
            _residual(data, each, processor) for each in theirs for processor in each.values
        ]
        rms = np.sqrt(np.mean(np.square(residuals), 0))
        cells = numbers(rms)
        cells[rms.argmin()] = f"**{cells[rms.argmin()]}**"
        yield f"The {len(residuals)} values for {in_words} tones", *cells


@table("seabeds", reads=["fitted_spread_db", "fitted_pcl", "fitted_pd"])
def seabeds(mfp_tone_levels: xr.Dataset) -> Rows:
    data, rows = mfp_tone_levels, published.PROBABILITIES
    residuals = [_residual(data, each, who, "fitted_{}") for each in rows for who in each.values]
    yield "Change in the seabed's speed", *(f"{v} m/s" for v in numbers(data.seabed_change_m_s, 0))
    yield "Fitted spread (dB)", *numbers(data.fitted_spread_db, 1)
    yield (
        f"Miss of all {len(residuals)} values",
        *numbers(np.sqrt(np.mean(np.square(residuals), 0))),
    )


def _residual(
    data: xr.Dataset, reported: Probabilities, processor: str, name: str = "{}"
) -> np.ndarray:
    """Ours less the published value of one of the paper's processors."""
    where = {"tones": reported.tones, "snr_db": reported.snr_db, "processor": OURS[processor]}
    return data[name.format(reported.quantity)].sel(where).to_numpy() - reported.values[processor]


def _draw_contours(
    axes: style.Axes, values: xr.DataArray, spread_db: float, comparisons: list[Probabilities]
) -> None:
    theirs = [
        (reported.snr_db, value)
        for reported in comparisons
        for processor, value in reported.values.items()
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
