"""The tables on `locate`."""

import xarray as xr
from cells import Rows, table

_ERRORS = {
    "none": "Usual errors",
    "seabed": "And the seabed ±30 m/s",
    "thermocline": "And the thermocline ±2 m/s",
    "tilt": "And a tilt of ±5°",
}


def _percent(data: xr.Dataset, name: str) -> str:
    value, low, high = (100 * data[name + end].item() for end in ("", "_low", "_high"))
    return f"{value:.0f}% ({low:.0f} to {high:.0f})"


@table("coverage", "coverage_by_error", "withheld", "withheld_by_error")
def coverage(mfp_coverage: xr.Dataset) -> Rows:
    yield "Case", "90% intervals that hold the range", "The depth", "Withheld"
    cases = [(label, {"error": key}, "_by_error") for key, label in _ERRORS.items()]
    cases.append(("Usual errors, with `--exact-environment`", {"posterior": "fixed"}, ""))
    for label, where, by in cases:
        at = mfp_coverage.sel(where)
        held = (_percent(at.sel(coordinate=axis), f"coverage{by}") for axis in ("range", "depth"))
        yield label, *held, _percent(at, f"withheld{by}")


@table("pfa_by_noise", "pd")
def p_values(mfp_coverage: xr.Dataset) -> Rows:
    yield "Data", "p ≤ 0.01", "p ≤ 0.05"
    noises = {"white": "White noise", "surface": "Surface noise", "uneven": "Noise uneven by 10 dB"}
    for noise, label in noises.items():
        at = mfp_coverage.sel(noise=noise)
        yield label, *(_percent(at.sel(significance=p), "pfa_by_noise") for p in (0.01, 0.05))
    yield "A source at 14 dB", _percent(mfp_coverage, "pd"), ""
