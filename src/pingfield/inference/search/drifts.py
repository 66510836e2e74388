"""A sea that will not keep still: the array's tilt and the thermocline drift along the track."""

from dataclasses import replace
from functools import reduce

import numpy as np

from pingfield.inference.model.joint import Fit, Joint
from pingfield.inference.priors import SHIFT
from pingfield.inference.search.lattice import CELL_ERROR, Lattice, smoothed_states

DRIFTING = "array_tilt_m", SHIFT
# A drift is first sought at these shares of its prior's limits.
LEVELS = np.linspace(-0.75, 0.75, 21)
# Drifts must gain this much log-likelihood in a window. Chance gives under 1.
LEAST_NEPERS = 2
# While they are sought, the table of modes may miss this share of a replica's energy.
SOUGHT_ERROR = 0.03


def with_drifts(joint: Joint, fit: Fit, lattice: Lattice) -> tuple[Joint, Fit]:
    """The same `joint` and `fit`, unless the sound fits clearly better with drifts.

    The steady fit may be in a wrong ocean, so the search starts from the stated one too.
    """
    model = joint.model
    axes = [axis for axis, name in enumerate(model.unknowns.names) if name in DRIFTING]
    if not axes or len(fit.path) < 3:
        return joint, fit
    rough = replace(joint, error=CELL_ERROR)
    found = [
        (*_acquired(rough, np.r_[fit.typical[:2], point[2:]], lattice, axes, axis), axis)
        for point in (fit.point, model.centre)
        for axis in axes
    ]
    _, best, axis = max(found, key=lambda each: _nepers(*each[:2]))
    found.append((*_acquired(rough, best.typical, lattice, axes, axis), axis))
    drifting, best, _ = max(found, key=lambda each: _nepers(*each[:2]))
    if _nepers(drifting, best) < _nepers(rough, fit) + LEAST_NEPERS:
        return joint, fit
    drifting = replace(drifting, error=joint.error)
    return drifting, drifting.settled(best)[1]


def _nepers(joint: Joint, fit: Fit) -> float:
    """The mean log-likelihood of a window, which is 0 where the source is silent."""
    return float(np.logaddexp(joint.log_likelihoods(fit), 0).mean())


def _acquired(
    joint: Joint, point: np.ndarray, lattice: Lattice, axes: list[int], axis: int
) -> tuple[Joint, Fit]:
    """The best path if each window may have any value on `axis`, then the likeliest values along
    that path, and from there a climb in which all the `axes` drift."""
    model, windows = joint.model, joint.windows
    points = np.tile(point, (len(LEVELS), 1))
    points[:, axis] = np.interp(LEVELS, [-1, 1], model.unknowns.bounds[:, axis])
    model.refine(points, SOUGHT_ERROR, len(points))
    surfaces = reduce(np.logaddexp, (lattice.surfaces(windows, each) for each in points))
    smoothed = lattice.smooth(surfaces - np.float32(np.log(len(points))))
    joint = replace(joint, present=smoothed.present)
    fits = [(joint.weights * joint.matched(Fit(smoothed.path, each))).sum(1) for each in points]
    moves = 1 / (1 + (np.subtract.outer(LEVELS, LEVELS) / 0.25) ** 2) ** 2.5
    values = smoothed_states(np.transpose(fits), moves / moves.sum(1)[:, None]) @ points[:, axis]
    point = np.where(np.arange(len(point)) == axis, values.mean(), point)
    fit = Fit(np.c_[smoothed.path, np.outer(values - values.mean(), np.equal(axes, axis))], point)
    for steps in 3, 4:
        sizes = np.sqrt((np.diff(fit.path[:, 3:], axis=0) ** 2).sum(0) / len(values) + 0.01)
        joint = replace(joint, drifts=dict(zip(axes, sizes, strict=True)))
        _, fit = joint.climb(fit, steps)
    return joint, fit
