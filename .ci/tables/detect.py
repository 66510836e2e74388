"""The tables on `detect`."""

import xarray as xr
from cells import Rows, numbers, table


def _with_interval(data: xr.Dataset, name: str, decimals: int = 1) -> str:
    value, low, high = numbers([data[name + end] for end in ("", "_low", "_high")], decimals)
    return f"{value} ({low} to {high})".replace("−0.0", "0.0")


@table("delivered_pfa", "rayleigh_pfa")
def false_alarms(page_detect: xr.Dataset) -> Rows:
    yield "Scene", "Clutter fitted", "With `--clutter rayleigh`"
    ratios = page_detect.sel(pings_per_file=200) / page_detect.requested_pfa
    for scene in ratios.scene.values:
        at = ratios.sel(scene=scene)
        yield f"`{scene}`", _with_interval(at, "delivered_pfa"), _with_interval(at, "rayleigh_pfa")


@table("loss_db")
def sensitivity(page_detect: xr.Dataset) -> Rows:
    data = page_detect.sel(pings_per_file=200)
    yield "Scene", *(f"{cells}-cell echo (dB)" for cells in data.echo_cells.values)
    for scene in data.echo_scene.values:
        each = (data.sel(echo_scene=scene, echo_cells=cells) for cells in data.echo_cells)
        yield f"`{scene}`", *(_with_interval(at, "loss_db") for at in each)
