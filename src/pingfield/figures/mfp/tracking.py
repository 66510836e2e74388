"""The figure of the tracking study."""

import xarray as xr
from matplotlib.figure import Figure

from pingfield.figures import style
from pingfield.figures.catalogue import figure

LABELS = {"track": "Track", "alone": "Each window alone"}


@figure("extras/tracking")
def tracking(mfp_tracking: xr.Dataset) -> Figure:
    """What a motion prior gains. Each simulated tow has its own ocean and array, a closest
    approach, a silence, surface noise and a ship. The panels show the share of the windows with a
    source whose position is right, at each speed; one that `track` withholds is not. A window taken
    alone is given the ocean and the Doppler shifts that `track` has found. Bars run from the worst
    tow to the best."""
    speeds = mfp_tracking.speed_m_s.to_numpy()
    drawn, (row,) = style.panels(1, len(speeds), wide=len(speeds) > 1, sharey=True, squeeze=False)
    for axes, speed in zip(row, speeds, strict=True):
        for series, (estimate, label) in enumerate(LABELS.items()):
            data = mfp_tracking.sel(speed_m_s=speed, estimate=estimate).sortby("snr_db")
            style.points(axes, data.snr_db, data, "pcl", series, label=label, **style.line(series))
        axes.set(xlabel="Array SNR of a tone in 1 Hz (dB)", ylim=(-0.03, 1.03))
    style.lettered(row, (f"{speed:g} m/s" for speed in speeds))
    row[0].set_ylabel("Share of windows right")
    drawn.legend(*row[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    style.label_stand_in(
        drawn, f"Simulated tows: {mfp_tracking.attrs['realizations']} at each point"
    )
    return drawn
