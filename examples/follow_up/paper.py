"""A trained whitening processor against the baselines, under mismatch and surface noise."""

from pingfield.claims.verdicts import Claim, verdict
from pingfield.figures import style
from pingfield.figures.catalogue import figure, table
from pingfield.figures.cells import estimates

NAMES = {
    "Whitened": "Whitened (ours)",
    "exact": "Exact posterior",
    "bartlett": "Bartlett",
    "matched_mode": "Matched mode",
    "sbl": "Sparse Bayesian learning",
}


@figure("pcl")
def pcl(mfp_comparison):
    """The probability of correct localization (PCL), with 95% intervals."""
    fig, axes = style.panels(height_in=3)
    for series, (name, label) in enumerate(NAMES.items()):
        data = mfp_comparison.sel(processor=name)
        style.points(axes, data.snr_db, data, "pcl", series, label=label, **style.line(series))
    axes.set(xlabel="Array SNR (dB)", ylabel="PCL", ylim=(0, 1))
    style.legend_below(fig, 2)
    return fig


@table("scores")
def scores(mfp_comparison):
    """The PCL and the RMS error in range at 12 dB, with 95% intervals."""
    data = mfp_comparison.sel(snr_db=12, processor=[*NAMES])
    return estimates(data.assign_coords(processor=[*NAMES.values()]), "pcl", "range_rmse_m")


def judge(mfp_comparison):
    for name in [*NAMES][1:]:
        behind = mfp_comparison.sel(snr_db=12, processor=name)
        claim = f"At 12 dB, whitening locates better than: {NAMES[name]}"
        test = "Holds if the 95% interval of the paired difference in PCL lies above zero"
        lead = f"a lead of {-float(behind.pcl_difference):.2f}"
        yield Claim(name, claim, "a lead", lead, verdict(behind.pcl_difference_high < 0), test)
