"""The interface of a processor, `f(data, replicas) -> surface`, and a check that one keeps it."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from itertools import product
from typing import Any

import numpy as np

from pingfield.errors import InputError
from pingfield.mfp.observation import Observation
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.simulation import complex_normal
from pingfield.runtime import own

Processor = Callable[[Observation, Replicas], np.ndarray]

# The check's sources lie this far along the cells that have a field, and are this loud.
SOURCES, LOUD_DB = np.array([0.177, 0.532, 0.831, 0.303]), 30
# Of a surface's span. Rounding in single precision differs between a batch and its items.
ROUNDING = 0.01


def surface_of(processor: Processor, data: Observation, replicas: Replicas) -> np.ndarray:
    """Run a processor, and refuse anything but a finite, real surface (*batch, *grid)."""
    result: Any = processor(data, replicas)
    surface, shape = np.asarray(result), (*data.batch, *replicas.grid)
    if surface.dtype.kind not in "fiu":
        got = "None" if result is None else surface.dtype
        raise _violation(processor, f"return an array of real numbers, not {got}")
    if surface.shape != shape:
        rule = f"return the shape (*data.batch, *replicas.grid), here {shape}, not {surface.shape}"
        raise _violation(processor, f"{rule}; replicas.on_grid turns cells into the grid")
    if not np.isfinite(surface).all():
        raise _violation(processor, "return finite values, not NaN or infinity")
    return surface


def check_processor(
    function: Processor,
    replicas: Replicas,
    snapshots: Iterable[int] = (1, 30),
    tolerances_m: tuple[float, float] | None = (0, 0),
) -> None:
    """Raise an `InputError` that names the first rule that `function` breaks.

    It is given four loud sources on the grid of `replicas`, with each number of `snapshots`. Its
    peaks must lie within `tolerances_m` of them. Without those, as after a brief training, it need
    only score them above its surface's mean.
    """
    heard, rng = np.flatnonzero(replicas.norm.all(0)), np.random.default_rng(0)
    cells = heard[(SOURCES * len(heard)).astype(int)]
    field = (replicas.unit * replicas.norm[..., None])[:, cells].swapaxes(0, 1)
    gains = np.sqrt(2 * 10 ** (LOUD_DB / 10)) / replicas.norm[:, cells].mean(0)
    signal = (gains[:, None, None] * field)[:, :, None]
    for count in snapshots:
        noise = complex_normal(rng, (*field.shape[:2], count, field.shape[2]))
        surfaces = _check_calls(function, signal + noise, replicas).reshape(len(cells), -1)
        if tolerances_m is None:
            found = (surfaces[range(len(cells)), cells] - surfaces.mean(1)).mean() >= 0
        else:
            assert replicas.ranges_m is not None
            assert replicas.depths_m is not None
            places_m = np.array(list(product(replicas.ranges_m, replicas.depths_m)))
            found = (abs(places_m[surfaces.argmax(1)] - places_m[cells]) <= tolerances_m).all()
        if not found:
            raise _violation(function, f"have its largest value at a loud source ({LOUD_DB} dB)")


def _check_calls(function: Processor, pressure: np.ndarray, replicas: Replicas) -> np.ndarray:
    """The surface of each of four observations, if every way of asking gives the same."""

    def run(pressure: np.ndarray) -> np.ndarray:
        data, given = Observation.from_snapshots(pressure.copy()), deepcopy(replicas)
        surface = surface_of(function, data, given).astype(float)
        pairs = (data.vectors, pressure), (given.unit, replicas.unit), (given.norm, replicas.norm)
        if not all(np.array_equal(*pair) for pair in pairs):
            raise _violation(function, "leave its input alone; work on a copy")
        return surface

    alone = np.array([run(each) for each in pressure])
    slack = ROUNDING * np.ptp(alone, axis=(-2, -1), keepdims=True)
    if (np.abs(run(pressure[0]) - alone[0]) > 1e-4 * slack[0]).any():
        raise _violation(function, "be repeatable: the same data must give the same surface")
    for batch in (4,), (2, 2):
        rule = "treat the leading axes of data.vectors as a batch of separate observations"
        try:
            together = run(pressure.reshape(*batch, *pressure.shape[1:]))
        except (InputError, ValueError, IndexError) as error:
            raise _violation(function, f"{rule} ({own.blame(error) or error})") from error
        if (np.abs(together.reshape(alone.shape) - alone) > slack).any():
            raise _violation(function, rule)
    return alone


def _violation(function: Processor, rule: str) -> InputError:
    return InputError(f"the processor {own.label(function)} must {rule}")
