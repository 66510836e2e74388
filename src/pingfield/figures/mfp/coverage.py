"""The figure of the coverage study."""

import xarray as xr
from matplotlib.figure import Figure

from pingfield.figures import style
from pingfield.figures.catalogue import figure

ERRORS = {
    "none": "Usual errors",
    "seabed": "+ seabed",
    "thermocline": "+ thermocline",
    "tilt": "+ tilt",
}


@figure("extras/coverage")
def coverage(mfp_coverage: xr.Dataset) -> Figure:
    """Can the error bars of `locate` be believed? Each simulated case has its own water depth,
    array depth and tilt, and a source off the grid; in some the seabed, the thermocline or the tilt
    is far off too. (a, b) How often central intervals of the posterior hold the true range and
    depth; a calibrated posterior follows the diagonal. (c) How often noise alone gives a p-value at
    or below a level; that of an honest p-value is no higher than the diagonal. Bars are 95%
    intervals."""
    drawn, (*positions, noise) = style.panels(1, 3, wide=True, height_in=3.0)
    for axes, letter, coordinate in zip(positions, "ab", ("range", "depth"), strict=True):
        axes.axline((0, 0), slope=1, color=style.GREY, linewidth=0.7, label="Calibrated")
        data = mfp_coverage.sel(coordinate=coordinate)
        for series, error in enumerate(data.error.to_numpy()):
            levels, one = data.level + 0.015 * (series - 1.5), data.sel(error=error)
            style.points(
                axes, levels, one, "coverage_at_level_by_error", series, label=ERRORS[error]
            )
        fixed, label = data.sel(posterior="fixed"), "Usual errors, ocean taken as exact"
        style.points(axes, data.level, fixed, "coverage_at_level", 4, label=label)
        axes.set(xlim=(0, 1), ylim=(0, 1), title=f"({letter}) Source {coordinate}")
        axes.set(xlabel="Probability in the interval", ylabel="Share of cases held")
    noise.plot([0, 0.22], [0, 0.22], "-", color=style.GREY, linewidth=0.7)
    small = mfp_coverage.sel(significance=[0.01, 0.05, 0.1, 0.2])
    for series, kind in enumerate(small.noise.to_numpy()):
        levels = small.significance + 0.005 * (series - 1)
        look = {"label": kind.capitalize(), "fillstyle": "none", "clip_on": False}
        style.points(noise, levels, small.sel(noise=kind), "pfa_by_noise", series, **look)
    noise.set(xlim=(0, 0.22), ylim=(0, None), title="(c) Noise alone")
    noise.set(xlabel="Significance level", ylabel="Share of cases called a source")
    noise.legend(loc="upper left")
    drawn.legend(*positions[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    counts = {mfp_coverage.attrs[key] for key in ("realizations", "other_realizations")}
    cases, low_db = " or ".join(map(str, sorted(counts))), mfp_coverage.attrs["array_snr_db"]
    snr = f"{low_db:g} to {low_db + mfp_coverage.attrs['snr_spread_db']:g} dB"
    style.label_stand_in(
        drawn, f"{cases} simulated cases of each kind, at {snr} array SNR per tone"
    )
    return drawn
