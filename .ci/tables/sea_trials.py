"""The tables on public data. Rounding sends a chain another way, so each value has an interval."""

import xarray as xr
from cells import Rows, table

_DECIMALS = {"range": 0, "depth": 1}


def _interval(data: xr.Dataset, name: str, axis: str) -> str:
    value, low, high = (
        f"{data[name + end].item():.{_DECIMALS[axis]}f}" for end in ("", "_low", "_high")
    )
    return f"{value} ({low} to {high})"


def _known(data: xr.Dataset, key: str) -> list[str]:
    values = (data[f"{key}_{axis}_m"].to_numpy().ravel() for axis in _DECIMALS)
    return [" and ".join(f"{value:g}" for value in each) for each in values]


_KNOWN = "nominal_range_m", "nominal_depth_m", "saga_range_m", "saga_depth_m"


@table("located_m", *_KNOWN)
def elba(mfp_elba: xr.Dataset) -> Rows:
    yield "Elba", "Range (m)", "Depth (m)"
    yield "Nominal position", *_known(mfp_elba, "nominal")
    yield "SAGA's two inversions", *_known(mfp_elba, "saga")
    for model, label in ("integrated", "`locate`"), ("fixed", "With `--exact-environment`"):
        at = mfp_elba.sel(ocean=model)
        yield label, *(_interval(at.sel(coordinate=axis), "located_m", axis) for axis in _DECIMALS)


@table("best_fit", "fitted", *_KNOWN)
def yellow_shark(mfp_yellow_shark: xr.Dataset) -> Rows:
    data = mfp_yellow_shark
    yield "Yellow Shark", "Range (m)", "Depth (m)"
    yield "Nominal position", *_known(data, "nominal")
    yield "SAGA's best fit", *_known(data, "saga")
    rows = {axis: data.sel(name=f"{axis}_m") for axis in _DECIMALS}
    yield "Our best fit", *(f"{at.best_fit.item():.{_DECIMALS[a]}f}" for a, at in rows.items())
    yield "Our median and interval", *(_interval(at, "fitted", axis) for axis, at in rows.items())


@table("least_mismatch", "saga_mismatch")
def mismatch(mfp_waa: xr.Dataset, mfp_yellow_shark: xr.Dataset) -> Rows:
    yield "Data", "Mismatch of `invert`", "Of SAGA"
    for label, data, form in ("WAa", mfp_waa, ".1e"), ("Yellow Shark", mfp_yellow_shark, ".3f"):
        yield label, *(f"{data[key].item():{form}}" for key in ("least_mismatch", "saga_mismatch"))
