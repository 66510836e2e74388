"""The tables on `track`."""

import math

import xarray as xr
from cells import Rows, decibels, table

# The quick run is one tow of seven sounding windows. Another processor may turn a few of them.
_WINDOW = 0.15


def _percent(data: xr.Dataset, name: str) -> str:
    """With the worst and the best tow."""
    value, low, high = (100 * data[f"{name}_by_snr{end}"].item() for end in ("", "_low", "_high"))
    return "none given" if math.isnan(value) else f"{value:.0f}% ({low:.0f} to {high:.0f})"


@table("given_by_snr", "pcl_by_snr", "invented_by_snr", slack=2 * _WINDOW)
def positions(mfp_tracking: xr.Dataset) -> Rows:
    yield "SNR", "Given a position", "Right", "Right when taken alone", "Silent, but given one"
    for snr_db in mfp_tracking.snr_db.to_numpy()[::-1]:
        at = mfp_tracking.sel(snr_db=snr_db)
        right = (_percent(at.sel(estimate=each), "pcl") for each in ("track", "alone"))
        yield *decibels(snr_db), _percent(at, "given"), *right, _percent(at, "invented")


@table("coverage_by_snr", slack=3 * _WINDOW)
def coverage(mfp_tracking: xr.Dataset) -> Rows:
    yield "SNR", "90% intervals that hold the range", "The depth"
    for snr_db in mfp_tracking.snr_db.to_numpy()[::-1]:
        at = mfp_tracking.sel(snr_db=snr_db)
        held = (_percent(at.sel(coordinate=each), "coverage") for each in ("range", "depth"))
        yield *decibels(snr_db), *held
