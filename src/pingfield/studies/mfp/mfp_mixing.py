"""The Gibbs sampler against the exact posterior, and how often a random start sticks."""

from dataclasses import replace
from typing import Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import decibels, numbers
from pingfield.mfp.scoring import marginal_modes
from pingfield.studies._intervals import proportion
from pingfield.studies.mfp._departures import fitted
from pingfield.studies.mfp._figures import PCL, draw_processors, state_setting
from pingfield.studies.mfp._monte_carlo import Trials, chunks, trials
from pingfield.studies.mfp._processors import Trial
from pingfield.studies.mfp._scenario import Snrs
from pingfield.studies.mfp._search import Realizations, Start, check_size

TARGET = "extras"

SAMPLERS = ["gibbs", "gibbs_from_peak", "gibbs_longer"]
QUICK_PRESET = {
    "mfp_mixing": {"realizations": 20, "snr_db": [10, 14, 17], "iterations": 400, "burn_in": 100}
}


class Parameters(Trials):
    """A chain is stuck when it misjudges by more than a half the probability that the source is
    within the tolerances of the exact estimate.
    """

    snr_db: Snrs = (10, 12, 14, 15, 16, 17, 20)
    """Array SNR, averaged over the tones."""
    realizations: Realizations = 400
    """Trials at each SNR."""
    chain_start: Start = "random"
    """Where the chains start that are compared with those from the posterior's peak."""
    lengthening: int = Field(10, ge=2, le=20)
    """How many times longer the longer chains and their burn-in are."""

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        draws = self.iterations * self.lengthening * len(self.frequencies_hz)
        name = "iterations × lengthening × frequencies_hz"
        check_size(name, draws, 500_000)
        check_size(f"{name} × snapshots", draws * self.snapshots, 5 * 10**6)
        return self


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    """`stuck` and `pcl` over (processor, snr_db), and four long chains on one realization."""
    cells_m = parameters.position_m(np.moveaxis(np.indices(parameters.grid), 0, -1))
    stuck = np.zeros((len(SAMPLERS), len(parameters.snr_db)), int)
    located = np.zeros((len(SAMPLERS) + 1, len(parameters.snr_db)), int)
    for realizations in chunks(parameters, seed):
        for trial in trials(parameters, seed, realizations):
            longer = _lengthened(trial, parameters.lengthening)
            surfaces = trial.sampled(), trial.sampled("peak"), longer.sampled(), trial.exact()
            posteriors = np.array(surfaces)
            estimates_m = parameters.position_m(marginal_modes(posteriors))
            around_exact = parameters.near(cells_m, estimates_m[-1, :, None, None])
            mass = (posteriors * around_exact).sum((-2, -1))
            stuck += np.abs(mass[:-1] - mass[-1]) > 0.5
            located += parameters.near(estimates_m, parameters.draw_source_m(seed, trial.index))

    def share(name: str, counts: np.ndarray, names: list[str], dim: str) -> dict[str, xr.DataArray]:
        labelled = xr.DataArray(counts, {dim: names, "snr_db": np.array(parameters.snr_db)})
        return proportion(name, labelled, parameters.realizations)

    shares = share("stuck", stuck, SAMPLERS, "sampler")
    shares |= share("pcl", located, [*SAMPLERS, "exact"], "processor")
    stated = "realizations", "iterations", "lengthening", "chain_start"
    sizes = {key: getattr(parameters, key) for key in stated}
    return parameters.with_spread(xr.Dataset(shares | _long_chains(parameters, seed), attrs=sizes))


def _lengthened(trial: Trial, factor: int) -> Trial:
    lengths = {key: factor * getattr(trial.scenario, key) for key in ("iterations", "burn_in")}
    return replace(trial, scenario=trial.scenario.model_copy(update=lengths))


def _long_chains(parameters: Parameters, seed: int) -> dict[str, xr.DataArray]:
    """The marginal of range at the first SNR of the first realization, with the diagnostics."""
    trial = next(trials(parameters, seed, next(chunks(parameters, seed))))
    chains = _lengthened(trial, parameters.lengthening).chains(0, chains=4)
    draws = chains.to_dataset(parameters.axes, parameters.frequencies_hz)
    marginals = [chains.posterior.sum(-1), trial.exact()[0].sum(-1)]
    coords = {"computed_by": ["gibbs", "exact"], "range_m": parameters.axes["range_m"]}
    return {
        "range_marginal": xr.DataArray(marginals, coords),
        "r_hat": draws.r_hat,
        "ess": draws.ess,
    }


@figure("extras/mfp_mixing")
def mixing(mfp_mixing: xr.Dataset) -> style.Figure:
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
    style.legend_below(fig, 4)
    state_setting(fig, data)
    return fig


@table("mixing", reads=["stuck", "pcl"])
def stuck_chains(mfp_mixing: xr.Dataset) -> Rows:
    stuck, short = mfp_mixing.stuck.sel(snr_db=[10, 14, 17, 20]), mfp_mixing.iterations
    yield fitted("Chains"), *(f"Stuck at {snr}" for snr in decibels(stuck.snr_db)), "PCL at 17 dB"
    for sampler, name in {
        "gibbs": f"Random start, {short} iterations",
        "gibbs_longer": f"Random start, {short * mfp_mixing.lengthening:,} iterations",
        "gibbs_from_peak": f"From the peak, {short} iterations",
    }.items():
        pcl = mfp_mixing.pcl.sel(processor=sampler, snr_db=17)
        yield name, *numbers([*stuck.sel(sampler=sampler), pcl])
