"""From each realization's outcome to probabilities, curves and paired differences."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from pingfield.mfp.detection import Curve, curve_differences, operating_curve
from pingfield.mfp.scoring import density
from pingfield.runtime.units import with_interval
from pingfield.streams import stream
from pingfield.studies._intervals import paired_difference, proportion

DENSITY_POINTS = 256
HYPOTHESES = ["with_source", "noise_alone"]

Variables = dict[str, xr.DataArray]


def localization(outcomes: xr.Dataset, baseline: str | None) -> Variables:
    """`pcl`(processor, snr_db), and `pcl_difference` from the `baseline` if there is one."""
    located = outcomes.located
    found = proportion("pcl", located.sum("realization", dtype=int), len(outcomes.realization))
    found["pcl"].attrs["long_name"] = "Probability of correct localization"
    if baseline is None:
        return found
    theirs = located.sel(processor=baseline, drop=True)
    differences = paired_difference("pcl_difference", located, theirs, "realization")
    return found | {
        key: each.where(each.processor != baseline, 0) for key, each in differences.items()
    }


def detection_curves(
    outcomes: xr.Dataset, baseline: str | None, pfa: Sequence[float], seed: int
) -> Variables:
    """The ROC `pd`, the LROC `located_pd` and `pd_difference` from the `baseline`, each over
    (processor, statistic, snr_db, pfa) with its interval and standard error.
    """

    def curve(signal: np.ndarray, noise: np.ndarray, counted: np.ndarray) -> Curve:
        return operating_curve(signal, noise, pfa, stream(seed, "mfp resampling"), counted)

    def differences(signal: np.ndarray, noise: np.ndarray) -> Curve:
        index = outcomes.processor.to_numpy().tolist().index(baseline)
        return curve_differences(signal, noise, pfa, index, stream(seed, "mfp paired resampling"))

    statistics, curves = [outcomes[name] for name in HYPOTHESES], {}
    for name, counted in ("pd", xr.DataArray(True)), ("located_pd", outcomes.located):
        curves[name] = xr.apply_ufunc(
            curve,
            *statistics,
            counted.broadcast_like(outcomes.realization),
            input_core_dims=[["realization"]] * 3,
            output_core_dims=[["pfa"]] * 4,
            vectorize=True,
        )
    if baseline is not None:
        level = outcomes.located.dims[-1]
        curves["pd_difference"] = xr.apply_ufunc(
            differences,
            *statistics,
            input_core_dims=[["processor", level, "realization"], ["processor", "realization"]],
            output_core_dims=[["processor", level, "pfa"]] * 4,
            vectorize=True,
        )
    return {
        key: part.transpose("processor", "statistic", ...).assign_coords(pfa=list(pfa))
        for name, parts in curves.items()
        for key, part in zip([*with_interval(name), f"{name}_error"], parts, strict=True)
    }


def densities(outcomes: xr.Dataset) -> Variables:
    """Kernel densities under each hypothesis, at `level`(processor, statistic, snr_db, point)."""
    least, most = (
        each[HYPOTHESES].to_dataarray()
        for each in (outcomes.min("realization"), outcomes.max("realization"))
    )
    least, most = least.min("variable"), most.max("variable")
    steps = xr.DataArray(np.linspace(-0.05, 1.05, DENSITY_POINTS), dims="point")
    level = (least + (most - least).where(most > least, 1) * steps).drop_attrs()
    return {"level": level} | {
        f"density_{name}": xr.apply_ufunc(
            density,
            outcomes[name],
            level,
            input_core_dims=[["realization"], ["point"]],
            output_core_dims=[["point"]],
            vectorize=True,
        )
        for name in HYPOTHESES
    }
