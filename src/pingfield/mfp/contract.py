"""The interface of a processor, `f(data, replicas) -> surface`, and a check that one keeps it."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from pingfield.errors import InputError
from pingfield.mfp.observation import Observation
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.scoring import peak
from pingfield.mfp.simulation import complex_normal
from pingfield.runtime import own

Processor = Callable[[Observation, Replicas], np.ndarray]

# The check's problem: a source of this spectrum, in an ideal waveguide with a rigid bottom.
TONES_HZ, SPECTRUM = (175.0, 375.0), np.array([1, 0.6 + 0.8j])
SOURCE_CELLS = np.array([[3, 8], [11, 2], [17, 5], [6, 4]])
WATER_M, MODES, PHONES, LOUD_DB = 73, 12, 24, 30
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


def check_processor(function: Processor) -> None:
    """Raise an `InputError` that names the first rule that `function` breaks.

    It is tried on two tones and 24 phones, with one snapshot and with more snapshots than phones.
    """
    replicas, rng = _replicas(), np.random.default_rng(0)
    cells = np.ravel_multi_index(tuple(SOURCE_CELLS.T), replicas.grid)
    field = (replicas.unit * replicas.norm[..., None])[:, cells].swapaxes(0, 1)
    signal = SPECTRUM[:, None, None] * field[:, :, None]
    signal *= np.sqrt(2 * 10 ** (LOUD_DB / 10)) / replicas.norm[:, cells].mean()
    for snapshots in 1, 30:
        noise = complex_normal(rng, (len(cells), len(TONES_HZ), snapshots, PHONES))
        surfaces = _check_calls(function, signal + noise, replicas)
        if (peak(surfaces) != SOURCE_CELLS).any():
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


def _replicas() -> Replicas:
    vertical = (np.arange(MODES) + 0.5) * np.pi / WATER_M
    k = np.sqrt((2 * np.pi * np.array(TONES_HZ)[:, None] / 1500) ** 2 - vertical**2)[..., None]
    ranges_m = np.linspace(1000, 3000, 21)
    depths_m = np.linspace(6, 66, 11), np.linspace(3, 72, PHONES)
    shapes = (np.sin(np.outer(vertical, each)) for each in depths_m)
    travel = np.exp(-1j * k * ranges_m) / np.sqrt(k * ranges_m)
    field = np.einsum("tmr,mz,mp->trzp", travel, *shapes)
    return Replicas.from_field(field.astype(np.complex64))


def _violation(function: Processor, rule: str) -> InputError:
    return InputError(f"the processor {own.label(function)} must {rule}")
