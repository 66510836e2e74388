"""Modelled fields of candidate sources, and their correlation with data."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pingfield.errors import InputError
from pingfield.mfp.observation import Observation, eigenpairs
from pingfield.ocean.environment import Environment
from pingfield.runtime.jit import kernel

if TYPE_CHECKING:
    from pingfield.ocean import Modes

# Correlations are formed this many at a time, so that they stay in the processor's cache.
BLOCK = 2**19


@dataclass(frozen=True)
class Replicas:
    """Replicas G as unit vectors `unit` (tone, cell, phone) and their lengths `norm` (tone, cell).

    Cells are the flattened `grid`, the shape in which surfaces come back. All arithmetic on
    surfaces has the precision of `unit`: complex64 is twice as fast, and serves up to about 50 dB.
    Replicas from `of`, as in every experiment, also say what they were made from.
    """

    unit: np.ndarray
    norm: np.ndarray
    grid: tuple[int, ...]
    _: KW_ONLY
    environment: Environment | None = None
    frequencies_hz: np.ndarray | None = None
    phone_depths_m: np.ndarray | None = None
    ranges_m: np.ndarray | None = None
    depths_m: np.ndarray | None = None
    modes: "tuple[Modes, ...] | None" = None
    """The trapped modes of each tone at the array."""

    @classmethod
    def of(
        cls,
        environment: Environment,
        frequencies_hz: ArrayLike,
        phone_depths_m: ArrayLike,
        ranges_m: ArrayLike,
        depths_m: ArrayLike,
        whole: bool = False,
    ) -> Self:
        """The trapped modes' field or the `whole` one, on (range, depth), in single precision."""
        from pingfield.mfp.channel import whole_field
        from pingfield.ocean import solve_modes

        names = "frequencies_hz", "phone_depths_m", "ranges_m", "depths_m"
        given = zip(names, (frequencies_hz, phone_depths_m, ranges_m, depths_m), strict=True)
        axes: dict[str, Any] = {name: np.array(values, float).ravel() for name, values in given}
        for values in axes.values():
            values.flags.writeable = False
        tones_hz, *places = axes.values()
        modes = tuple(solve_modes(environment.at(0), tone_hz) for tone_hz in tones_hz)
        if whole:
            field = np.array([whole_field(environment, f, *places) for f in tones_hz], np.complex64)
        else:
            field = trapped_field(environment, **axes, dtype=np.complex64)
        return replace(cls.from_field(field), environment=environment, modes=modes, **axes)

    @classmethod
    def from_field(cls, field: ArrayLike) -> Self:
        """From complex pressure (tone, *grid, phone). A cell without a field matches nothing."""
        field = np.asarray(field)
        if field.ndim < 3 or field.size == 0:
            raise InputError(f"replicas must be (tone, *grid, phone) (got shape {field.shape})")
        unit = np.array(field, dtype=np.result_type(field, np.complex64), order="C")
        unit = unit.reshape(len(field), -1, field.shape[-1])
        parts = unit.view(unit.real.dtype)
        norm = _normalize(parts)
        if not np.isfinite(norm).all():
            raise InputError("the replicas hold NaN or infinity")
        return cls(unit, norm, field.shape[1:-1])

    def on_grid(self, values: np.ndarray) -> np.ndarray:
        """Reshape (..., cell) to (..., *grid)."""
        return values.reshape(*values.shape[:-1], *self.grid)

    def correlate(self, vectors: np.ndarray) -> np.ndarray:
        """Ĝᴴv (..., tone, vector, cell), for `vectors` (..., tone, vector, phone)."""
        rows = self._conjugate_rows(vectors)
        # For a few rows, matrix-vector products beat repacking the replicas for a matrix product.
        few = rows.shape[1] <= 3
        products = (
            (rows[:, :, None] @ self.unit.mT[:, None])[:, :, 0] if few else rows @ self.unit.mT
        )
        np.conjugate(products, out=products)
        *batch, tones, count, _ = vectors.shape
        return np.moveaxis(products.reshape(tones, *batch, count, -1), 0, -3)

    def power(self, vectors: np.ndarray) -> np.ndarray:
        """Σ|Ĝᴴv|² (..., tone, cell) over `vectors` (..., tone, vector, phone)."""
        rows = self._conjugate_rows(vectors)
        *batch, tones, count, _ = vectors.shape
        cells = self.unit.shape[1]
        power = np.zeros((tones, rows.shape[1] // count, cells), self.unit.real.dtype)
        step = max(8, BLOCK // cells)
        for tone in range(tones):
            for first in range(0, rows.shape[1], step):
                products = rows[tone, first : first + step] @ self.unit[tone].T
                _add_power(products, first, count, power[tone])
        return np.moveaxis(power.reshape(tones, *batch, cells), 0, -2)

    def check(self, vectors: np.ndarray) -> None:
        """Refuse `vectors` (..., tone, vector, phone) that come from another array."""
        tones, _, phones = self.unit.shape
        if (vectors.shape[-3], vectors.shape[-1]) != (tones, phones):
            raise InputError(
                f"the data have {vectors.shape[-3]} tones on {vectors.shape[-1]} phones, "
                f"the replicas {tones} on {phones}"
            )

    def _conjugate_rows(self, vectors: np.ndarray) -> np.ndarray:
        self.check(vectors)
        rows = np.moveaxis(vectors, -3, 0).reshape(len(self.unit), -1, vectors.shape[-1])
        return rows.conj().astype(self.unit.dtype, copy=False)


def trapped_field(
    environment: Environment,
    frequencies_hz: Iterable[float],
    phone_depths_m: ArrayLike,
    ranges_m: ArrayLike,
    depths_m: ArrayLike,
    dtype: DTypeLike = np.complex128,
) -> np.ndarray:
    """The trapped modes' pressure (tone, range, depth, phone), with the array at range 0."""
    from pingfield.ocean import LocalModes, pressure, solve_modes

    places = phone_depths_m, ranges_m, depths_m
    if environment.range_dependent:
        fields = [LocalModes(environment, tone_hz).pressure(*places) for tone_hz in frequencies_hz]
        return np.array(fields, dtype)
    modes = [solve_modes(environment, tone_hz) for tone_hz in frequencies_hz]
    return np.array([pressure(each, *places, dtype=dtype) for each in modes])


def whitening_matrix(noise_covariance: ArrayLike) -> np.ndarray:
    """C^(−1/2), for the noise covariance C (phone, phone) or (tone, phone, phone)."""
    values, axes = eigenpairs(np.asarray(noise_covariance, complex), "the noise covariance")
    if (values[..., 0] <= 1e-12 * values[..., -1]).any():
        raise InputError("the noise covariance is singular: add a little to its diagonal")
    return (axes / np.sqrt(values[..., None, :])) @ axes.conj().mT


def whiten(
    data: Observation, replicas: Replicas, noise_covariance: ArrayLike
) -> tuple[Observation, Replicas]:
    """The same problem in white noise, given the noise covariance up to its level."""
    replicas.check(data.vectors)
    matrix = whitening_matrix(noise_covariance)
    if matrix.shape not in [(data.phones,) * 2, (data.tones, data.phones, data.phones)]:
        raise InputError(
            f"the noise covariance has shape {matrix.shape}, "
            f"but the data have {data.tones} tones on {data.phones} phones"
        )
    white = Replicas.from_field(replicas.unit @ matrix.mT.astype(replicas.unit.dtype))
    names = "environment", "frequencies_hz", "phone_depths_m", "ranges_m", "depths_m"
    told = {name: getattr(replicas, name) for name in names}
    return (
        replace(data, vectors=data.vectors @ matrix.mT),
        # The modes' shapes would no longer be those of these replicas.
        Replicas(white.unit, white.norm * replicas.norm, replicas.grid, **told),
    )


@kernel(fastmath={"reassoc", "contract"})
def _normalize(parts: np.ndarray) -> np.ndarray:
    """Scale each row of (tone, cell, part) to unit length in place, and return the lengths."""
    norm = np.empty(parts.shape[:2], parts.dtype)
    for tone in range(parts.shape[0]):
        for cell in range(parts.shape[1]):
            total = 0.0
            for part in range(parts.shape[2]):
                total += np.float64(parts[tone, cell, part]) ** 2
            norm[tone, cell] = np.sqrt(total)
            scale = 1 / np.sqrt(total) if total > 0 else 0.0
            for part in range(parts.shape[2]):
                parts[tone, cell, part] *= scale
    return norm


@kernel
def _add_power(products: np.ndarray, first: int, count: int, power: np.ndarray) -> None:
    """Add |products|², which start at row `first`, to `power`, `count` rows to each of its own."""
    for row in range(len(products)):
        total = power[(first + row) // count]
        for cell in range(len(total)):
            value = products[row, cell]
            total[cell] += value.real * value.real + value.imag * value.imag
