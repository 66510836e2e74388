"""Mean run lengths of the Page test on Gaussian data, against R's spc package.

A study in one file: an experiment, a figure and four claims. Run it with
`pingfield reproduce run_lengths.py`.
"""

import xarray as xr

from pingfield.active.page_theory import mean_run_length
from pingfield.active.updates import Gaussian
from pingfield.claims.verdicts import judge_number
from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.settings import Settings, Several

# By the data's mean and the threshold, for a bias of 0.5.
PUBLISHED = {(0, 4): 335.3675776, (0, 5): 930.8870121, (1, 4): 8.383202130, (1, 5): 10.37597530}
ACCURACY = 1e-6


class Parameters(Settings):
    threshold: Several[float] = (1, 2, 3, 4, 5, 6)
    """The thresholds to evaluate."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    means, thresholds = [0, 1], list(parameters.threshold)
    samples = [[mean_run_length(h, Gaussian(0.5, m), ACCURACY) for h in thresholds] for m in means]
    coords = {"shift": means, "threshold": thresholds}
    return xr.Dataset({"run_length": (list(coords), samples)}, coords)


@figure("curves")
def curves(run_lengths):
    """The mean number of samples before an alarm. Open markers are the published values."""
    fig, axes = style.panels()
    for shift in run_lengths["shift"].values:
        curve = run_lengths.run_length.sel(shift=shift)
        axes.semilogy(curve.threshold, curve, label=f"Mean {shift}", **style.line(shift))
    for (shift, threshold), value in PUBLISHED.items():
        style.published(axes, threshold, value, shift)
    axes.set(xlabel="Threshold", ylabel="Mean run length (samples)")
    axes.legend()
    return fig


def judge(run_lengths):
    for number, ((shift, threshold), value) in enumerate(PUBLISHED.items(), start=1):
        if threshold in run_lengths.threshold:
            ours = run_lengths.run_length.sel(shift=shift, threshold=threshold)
            claim = f"Mean run length at mean {shift}, threshold {threshold}"
            yield judge_number(f"R{number}", claim, value, ours, tolerance=ACCURACY * value)
