"""From each realization's estimate to RMS errors, biases and quantiles, with their intervals."""

import warnings

import numpy as np
import xarray as xr
from scipy.special import bdtr

from pingfield.runtime.units import with_interval
from pingfield.streams import stream
from pingfield.studies._intervals import proportion

RESAMPLES = 1000
QUANTILES = (*(np.arange(1, 20) / 20).tolist(), 0.99)


def position_errors(outcomes: xr.Dataset, baseline: str | None, seed: int) -> xr.Dataset:
    """The results of `mfp_comparison` in range and in depth. NaN estimates are left out."""
    estimates = outcomes.estimate_m.transpose("axis", "processor", ..., "realization")
    errors = estimates - outcomes.source_m
    like, names = errors.isel(realization=0, drop=True), outcomes.processor.to_numpy().tolist()
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # None may be left.
        moments = _moments(errors.to_numpy(), names.index(baseline or names[0]), seed)
    found = {
        name: [like.copy(data=part) for part in parts]
        for name, parts in zip(("rmse_m", "bias_m", "rmse_difference_m"), moments, strict=True)
        if baseline or name != "rmse_difference_m"
    }
    ranked = like.expand_dims(quantile=list(QUANTILES), axis=-1)
    found["error_m"] = [ranked.copy(data=part) for part in _quantiles(abs(errors.to_numpy()))]
    each = {
        key: part
        for name, parts in found.items()
        for key, part in zip(with_interval(name), parts, strict=True)
    }
    each["bound_m"] = (outcomes.bound_m**2).mean("realization") ** 0.5
    each["estimate_m"] = estimates
    data = xr.Dataset()
    for axis in "range", "depth":
        data.update(
            {f"{axis}_{k}": v.sel(axis=axis, drop=True).drop_attrs() for k, v in each.items()}
        )
        data[f"true_{axis}_m"] = outcomes.source_m.sel(axis=axis, drop=True)
    withheld = estimates.isnull().any("axis").sum("realization").drop_attrs()
    return data.assign(proportion("withheld", withheld, outcomes.sizes["realization"]))


def _moments(errors: np.ndarray, baseline: int, seed: int) -> np.ndarray:
    """RMSE, bias and RMSE less the baseline's, as (3, value/low/high, axis, processor, level).

    The intervals are a percentile bootstrap of the realizations, which all processors share. A
    difference counts the realizations in which both processors answer.
    """
    answered = np.isfinite(errors)
    both, errors = answered & answered[:, [baseline]], np.nan_to_num(errors)
    squares = errors**2
    terms = np.array(
        [answered, errors, squares, both, both * squares, both * squares[:, [baseline]]]
    )

    def measures(copies: np.ndarray) -> list[np.ndarray]:
        count, total, square, pairs, ours, theirs = terms @ copies
        return [
            (square / count) ** 0.5,
            total / count,
            (ours / pairs) ** 0.5 - (theirs / pairs) ** 0.5,
        ]

    size, rng = errors.shape[-1], stream(seed, "mfp error resampling")
    value = np.array(measures(np.ones(size)))
    copies = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    low, high = np.nanquantile([measures(each) for each in copies], [0.025, 0.975], axis=0)
    return np.stack([value, np.minimum(low, value), np.maximum(high, value)], 1)


def _quantiles(sizes: np.ndarray) -> np.ndarray:
    """`QUANTILES` of `sizes` (..., realization), as (value/low/high, ..., quantile).

    Each is an order statistic, and so are the ends of its distribution-free interval. A withheld
    estimate counts as an infinite error.
    """
    count, shares = sizes.shape[-1], np.array(QUANTILES)
    below = bdtr(np.arange(count + 1), count, shares[:, None])
    ranks = np.ceil(shares * count - 1e-9), (below <= 0.025).sum(-1), (below < 0.975).sum(-1) + 1
    ordered = np.sort(np.where(np.isnan(sizes), np.inf, sizes))
    ordered = np.pad(ordered, [(0, 0)] * (sizes.ndim - 1) + [(1, 1)], constant_values=(0, np.inf))
    return np.array([ordered[..., rank.astype(int)] for rank in ranks])
