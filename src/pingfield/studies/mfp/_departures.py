"""What a result of the paper's studies must say of itself: the fitted value, and any change."""

import xarray as xr

from pingfield import studies
from pingfield.io.netcdf import parameters_of
from pingfield.studies.mfp._scenario import FITTED_NOTE, FITTED_SPREAD_DB

# These choose what is computed, and how closely, without changing the problem.
_HARMLESS = {
    "processors",
    "baseline",
    "diagonal_loading",
    "detection",
    "pfa",
    "snr_db",
    "realizations",
}


def is_fitted(data: xr.Dataset) -> bool:
    spread_db = data.attrs.get("tone_spread_db", data.attrs.get("used_spread_db"))
    return bool(spread_db == FITTED_SPREAD_DB)


def changed_keys(data: xr.Dataset) -> set[str]:
    """The keys in which a stored result's problem differs from the paper preset's."""
    if "parameters" not in data.attrs:
        return set()
    preset = studies.load(data.attrs["experiment"]).model().model_dump(mode="json")
    given = parameters_of(data)
    if given.get("tone_spread_db") == FITTED_SPREAD_DB:
        given["tone_spread_db"] = "fitted"
    return {key for key, value in given.items() if value != preset.get(key)} - _HARMLESS


def notes(data: xr.Dataset) -> list[str]:
    """For a figure or a table of this result."""
    return [FITTED_NOTE] * is_fitted(data) + ["Not the paper's set-up"] * bool(changed_keys(data))


def fitted(heading: str) -> str:
    """The first heading of a table that is made with the fitted value."""
    return f"{heading} (fitted {FITTED_SPREAD_DB:g} dB spread)"
