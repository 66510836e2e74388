"""The figure of `pingfield.design`."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from pingfield.figures import style


@style.journal
def draw_design(result: xr.Dataset) -> Figure:
    """The Pfa that the threshold gives in pings of other lengths, at a steady rate of alarms."""
    samples = result.attrs["samples"]
    lengths = np.geomspace(max(samples / 100, 1), 100 * samples)
    figure, axes = style.panels()
    pfa = -np.expm1(-lengths / float(result.mean_run_length))
    axes.loglog(lengths, pfa, label="From the mean run length")
    axes.plot(samples, result.pfa, label="This design", **style.marker(1))
    axes.set(xlabel="Samples in a ping", ylabel="Probability of a false alarm")
    axes.set_title(f"Threshold {float(result.threshold):.4g}, bias {float(result.bias):.4g}")
    axes.legend()
    return figure
