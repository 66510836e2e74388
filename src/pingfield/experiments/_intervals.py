"""95% intervals of Monte Carlo results, stored beside `name` as `name_low` and `name_high`."""

import xarray as xr
from scipy.special import betaincinv


def proportion(
    name: str, successes: xr.DataArray, trials: int | xr.DataArray
) -> dict[str, xr.DataArray]:
    """A proportion and its Clopper–Pearson interval, as three variables for a dataset."""
    successes = successes.astype(float)
    failures = trials - successes
    return {
        name: successes / trials,
        f"{name}_low": betaincinv(successes, failures + 1, 0.025).where(successes != 0, 0.0),
        f"{name}_high": betaincinv(successes + 1, failures, 0.975).where(failures != 0, 1.0),
    }
