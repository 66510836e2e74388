"""Monte Carlo results as labelled arrays, with 95% intervals as `name_low` and `name_high`."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import betaincinv

from pingfield.settings import Settings


def grid(parameters: Settings, *keys: str) -> dict[str, list[Any]]:
    """The coordinates of list-valued keys, in the order given."""
    return {key: list(getattr(parameters, key)) for key in keys}


def labelled(values: Any, coords: dict[str, Any], *dims: str) -> xr.DataArray:
    """`values` along the named dimensions of `coords`, or along all of them."""
    return xr.DataArray(np.asarray(values), {dim: coords[dim] for dim in dims or coords})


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


def paired_difference(
    name: str, successes: xr.DataArray, baseline: xr.DataArray, dim: str
) -> dict[str, xr.DataArray]:
    """How much more often a method succeeds than a baseline on the same trials, with its interval.

    Both hold a truth value for each trial along `dim`, and broadcast against each other. Only the
    trials on which they disagree count, so this is far tighter than two separate intervals. It is
    Bonett and Price's: a Wald interval after adding one disagreement each way.
    """
    successes, baseline, trials = (
        successes.astype(bool),
        baseline.astype(bool),
        successes.sizes[dim],
    )
    gains, losses = (successes & ~baseline).sum(dim), (~successes & baseline).sum(dim)
    centre, discord = (gains - losses) / (trials + 2), (gains + losses + 2) / (trials + 2)
    half_width = 1.96 * ((discord - centre**2) / (trials + 2)) ** 0.5
    return {
        name: (gains - losses) / trials,
        f"{name}_low": (centre - half_width).clip(min=-1),
        f"{name}_high": (centre + half_width).clip(max=1),
    }
