"""The figure of the coverage study."""

import xarray as xr
from matplotlib.figure import Figure

from pingfield.figures import style
from pingfield.figures.catalogue import figure

LABELS = {"integrated": "Integrated over the ocean", "fixed": "Nominal ocean taken as exact"}


@figure("extras/coverage")
def coverage(mfp_coverage: xr.Dataset) -> Figure:
    """Can the error bars of `locate` be believed? Each simulated case has its own water depth,
    array depth and tilt, and a source off the grid. (a, b) How often central intervals of the
    posterior hold the true range and depth; a calibrated posterior follows the diagonal. (c) How
    often noise alone gives a p-value at or below a level. Bars are 95% intervals."""
    drawn, (*positions, noise) = style.panels(1, 3, wide=True, height_in=2.7)
    for axes, letter, coordinate in zip(positions, "ab", ("range", "depth"), strict=True):
        axes.axline((0, 0), slope=1, color=style.GREY, linewidth=0.7, label="Calibrated")
        for series, (name, label) in enumerate(LABELS.items()):
            data = mfp_coverage.sel(posterior=name, coordinate=coordinate)
            style.points(axes, data.level, data, "coverage_at_level", series, label=label)
        axes.set(xlim=(0, 1), ylim=(0, 1), title=f"({letter}) Source {coordinate}")
        axes.set(xlabel="Probability in the interval", ylabel="Share of cases held")
    noise.axline((0.01, 0.01), (1, 1), color=style.GREY, linewidth=0.7)
    style.points(noise, mfp_coverage.significance, mfp_coverage, "pfa")
    noise.set(xscale="log", yscale="log", xlim=(0.007, 1), ylim=(1e-3, 1), title="(c) Noise alone")
    noise.set(xlabel="Significance level", ylabel="Share of cases called a source")
    drawn.legend(*positions[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    cases, snr_db = mfp_coverage.attrs["realizations"], mfp_coverage.attrs["array_snr_db"]
    style.label_stand_in(drawn, f"{cases} simulated cases at {snr_db:g} dB array SNR per tone")
    return drawn
