"""A power mean of the tones against Bartlett and the exact posterior.

Each further argument of a function here names the experiment or the sweep whose result it gets.
"""

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.claims.verdicts import Claim, verdict
from pingfield.figures import style
from pingfield.figures.catalogue import figure, table
from pingfield.figures.cells import estimates
from pingfield.settings import Settings


class Parameters(Settings):
    pcl: float = Field(0.5, gt=0, lt=1)
    """The probability of correct localization (PCL) to reach."""


def run(parameters, seed, mfp_comparison):
    """The experiment `study`: the SNR that each processor needs, or NaN if it is out of range."""
    data = mfp_comparison.sortby("snr_db")

    def crossing(curves):
        rising = np.maximum.accumulate(curves.transpose("processor", "snr_db").values, axis=1)
        found = [np.interp(parameters.pcl, pcl, data.snr_db, np.nan, np.nan) for pcl in rising]
        return xr.DataArray(found, {"processor": data.processor})

    return xr.Dataset(
        {
            "required_snr_db": crossing(data.pcl),
            "required_snr_db_low": crossing(data.pcl_high),
            "required_snr_db_high": crossing(data.pcl_low),
        }
    )


@figure("localization")
def localization(mfp_comparison):
    """The probability of correct localization, with 95% intervals."""
    fig, axes = style.panels()
    for series, name in enumerate(mfp_comparison.processor.values):
        data = mfp_comparison.sel(processor=name)
        style.points(axes, data.snr_db, data, "pcl", series, label=name, **style.line(series))
    axes.set(xlabel="Array SNR (dB)", ylabel="PCL", ylim=(0, 1.02))
    axes.legend()
    return fig


@table("required_snr")
def required_snr(study):
    """The SNR at which each processor reaches the required PCL, with 95% intervals."""
    return estimates(study, "required_snr_db")


def judge(mfp_comparison, tilt):
    lead = mfp_comparison.sel(processor="power_mean").sel(snr_db=12, method="nearest")
    yield Claim(
        id="C1",
        claim="With tones of unequal level, the power mean locates better than Bartlett",
        published="a higher PCL",
        ours=f"{float(lead.pcl_difference):+.2f} at {float(lead.snr_db):g} dB",
        verdict=verdict(lead.pcl_difference_low > 0),
        test="Holds if the 95% interval of the paired difference in PCL lies above zero",
    )
    ours = tilt.sel(processor="power_mean").squeeze()
    upright, tilted = (ours.isel({"mismatch.array_tilt_m": end}) for end in (0, -1))
    yield Claim(
        id="C2",
        claim="An unknown tilt of the array lowers its PCL",
        published="a lower PCL",
        ours=f"from {float(upright.pcl):.2f} to {float(tilted.pcl):.2f}",
        verdict=verdict(tilted.pcl_high < upright.pcl_low),
        test="Holds if the 95% intervals at the least and the greatest tilt do not overlap",
    )
