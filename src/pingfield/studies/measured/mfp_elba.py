"""The source in the Elba sea trial, located with the ocean uncertain and with it taken as exact."""

import xarray as xr
from pydantic import Field

from pingfield.api.locate import locate
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import interval
from pingfield.figures.surface import mark_truth
from pingfield.inference.plan import SearchPlan
from pingfield.io.environments import EnvironmentField, read_environment
from pingfield.io.measured import elba_at_hand, fetch_elba
from pingfield.options.spans import Steps
from pingfield.studies.measured._tables import DECIMALS, KNOWN, known_position

DOWNLOADS = True
NOMINAL_M = {"range": 5600.0, "depth": 80.0}
# The two inversions of these data that come with SAGA.
SAGA_M = {"range": [5382.0, 5423.0], "depth": [74.6, 74.7]}
POSTERIORS = ("integrated", "fixed")


class Parameters(SearchPlan):
    environment: EnvironmentField = Field(default_factory=lambda: read_environment("elba"))
    """The ocean as surveyed near the array."""
    ranges_m: Steps = (1000, 10_000, 20)
    """From, to, and the step of the surfaces."""
    depths_m: Steps = (1, 129, 1)
    """From, to, and the step of the surfaces."""


def at_hand() -> bool:
    return bool(elba_at_hand())


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    results = [
        locate(fetch_elba(), **dict(plan), seed=seed) for plan in (parameters, parameters.fixed())
    ]
    integrated, exact = results[0], results[1].isel(peak=0, drop=True)
    kept = [name for name in exact if str(name).startswith(("range", "depth", "tone"))]
    result = integrated.assign({f"fixed_{name}": exact[name] for name in kept})
    for end in "", "_low", "_high":
        rows = [[one[f"{axis}{end}_m"].item(0) for axis in NOMINAL_M] for one in results]
        labels = {"ocean": list(POSTERIORS), "coordinate": list(NOMINAL_M)}
        result[f"located_m{end}"] = xr.DataArray(rows, labels)
    for axis, nominal_m in NOMINAL_M.items():
        holds = result[f"{axis}_low_m"][0] <= nominal_m <= result[f"{axis}_high_m"][0]
        result[f"nominal_{axis}_m"], result[f"holds_nominal_{axis}"] = nominal_m, int(holds)
        result[f"saga_{axis}_m"] = "saga_inversion", SAGA_M[axis]
    return result


@figure("measured/elba")
def elba(mfp_elba: xr.Dataset) -> style.Figure:
    """A moored source north of Elba, October 1993, heard on 48 phones at three tones near 170 Hz
    (SACLANT Centre's data, distributed with SAGA). Above: the Bartlett surface and the posterior.
    Below: the marginal posteriors, integrated over the uncertain ocean and array, beside the 90%
    interval that the paper's posterior claims by taking the surveyed ocean as exact, and
    beside SAGA's two inversions of the same data."""
    from pingfield.figures.locate import localization_panels, mark_peaks

    drawn, surfaces, marginals = localization_panels(mfp_elba)
    for axes in surfaces:
        mark_peaks(axes, mfp_elba)
        mark_truth(
            axes, mfp_elba.nominal_range_m.item(), mfp_elba.nominal_depth_m.item(), "Nominal"
        )
    for axis in "range", "depth":
        axes = marginals[f"{axis}_m"]
        ends_m = [mfp_elba[f"fixed_{axis}_{end}_m"].item() for end in ("low", "high")]
        axes.plot(ends_m, [1.1 * axes.get_ylim()[1]] * 2, "k|-", label="90%, ocean exact")
        nominal_m = mfp_elba[f"nominal_{axis}_m"].item()
        axes.axvline(nominal_m, label="Nominal value", **style.line(1))
        for saga_m in mfp_elba[f"saga_{axis}_m"].to_numpy():
            axes.axvline(saga_m, label="SAGA", **style.line(2))
    style.legend_below(drawn)
    return drawn


@table("elba", reads=["located_m", *KNOWN])
def position(mfp_elba: xr.Dataset) -> Rows:
    yield "Elba", "Range (m)", "Depth (m)"
    yield "Nominal position", *known_position(mfp_elba, "nominal")
    yield "SAGA's two inversions", *known_position(mfp_elba, "saga")
    for model, label in ("integrated", "`locate`"), ("fixed", "With `--exact-environment`"):
        at = mfp_elba.sel(ocean=model)
        cells = (interval(at.sel(coordinate=axis), "located_m", n) for axis, n in DECIMALS.items())
        yield label, *cells
