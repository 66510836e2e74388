"""The figure of the sea trial north of Elba."""

import xarray as xr
from matplotlib.figure import Figure

from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.locate import add_legend, localization_panels, mark_peaks
from pingfield.figures.surface import mark_truth


@figure("measured/elba")
def elba(mfp_elba: xr.Dataset) -> Figure:
    """A moored source north of Elba, October 1993, heard on 48 phones at three tones near 170 Hz
    (SACLANT Centre's data, distributed with SAGA). Above: the Bartlett surface and the posterior.
    Below: the marginal posteriors, integrated over the uncertain ocean and array, beside the 90%
    interval that the paper's posterior claims by taking the surveyed ocean as exact, and
    beside SAGA's two inversions of the same data."""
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
    add_legend(drawn)
    return drawn
