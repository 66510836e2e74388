"""The cells that the tables of positions share."""

import xarray as xr

DECIMALS = {"range": 0, "depth": 1}
KNOWN = "nominal_range_m", "nominal_depth_m", "saga_range_m", "saga_depth_m"


def known_position(data: xr.Dataset, key: str) -> list[str]:
    """The range and depth that `key`, "nominal" or "saga", gives."""
    values = (data[f"{key}_{axis}_m"].to_numpy().ravel() for axis in DECIMALS)
    return [" and ".join(f"{value:g}" for value in each) for each in values]
