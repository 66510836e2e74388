"""Arrays with names, dimensions and units: the form that every file and Python object is given."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np

from pingfield.errors import InputError, PingfieldError
from pingfield.io.formats.quantities import convert, name_and_unit
from pingfield.io.names import complex_pair, means
from pingfield.settings import unknown

MAX_BYTES = 2 * 2**30
"""The most that is held in memory at once. Only arrays that are read in slices can be larger."""


@dataclass(frozen=True, eq=False)
class Array:
    """An array in a file that is open. Slicing reads it; values marked as missing become NaN.

    fetch: reads it, given an index or a slice for each axis.
    dims: the name of each axis, if the file gives any.
    auxiliary: it is an attribute or a coordinate, and so never the data themselves.
    """

    path: str | Path
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    fetch: Callable[[Any], Any]
    dims: tuple[str, ...] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)
    auxiliary: bool = False

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_vector(self) -> bool:
        """Real numbers along one axis at most."""
        return self.dtype.kind != "c" and 0 < self.size == max(self.shape, default=1)

    @property
    def along(self) -> str | None:
        """The name of a vector's dimension."""
        return self.dims[np.argmax(self.shape)] or None if self.dims else None

    @property
    def stem(self) -> str:
        """The name in lower case, less its groups and unit: "time" for "run.Time (ms)"."""
        return name_and_unit(self.name)[0].rstrip(".").rpartition(".")[2]

    @property
    def unit(self) -> str | None:
        """From the `units` attribute, or else from the name, as in "t (ms)" and "depth_ft"."""
        stated = (self.attrs.get(key) for key in ("units", "Units", "unit"))
        unit = next((unit.strip() for unit in stated if isinstance(unit, str)), None)
        return unit or name_and_unit(self.name)[1]

    def means(self, *meanings: str) -> bool:
        """Whether its name has one of these meanings in the table of names."""
        return means(self.stem, *meanings)

    def __getitem__(self, key: Any) -> np.ndarray:
        key = key if isinstance(key, tuple) else (key,)
        with reading(self.path):
            return np.asarray(self.fetch(key + (slice(None),) * (self.ndim - len(key))))

    def read(self, max_bytes: int = MAX_BYTES) -> np.ndarray:
        """The whole array, unless it is larger than `max_bytes`."""
        check_size(self.name, self.size * self.dtype.itemsize, max_bytes)
        return self[()]

    def vector(self, unit: str) -> np.ndarray:
        """A coordinate or a single number, as floats in `unit` along one axis."""
        if not self.is_vector:
            raise InputError(f"{self.name} must be a real vector (got shape {self.shape})")
        return convert(self.read(2**26).ravel(), self.unit, unit, self.name)

    def take(self, axis: int, index: int) -> Self:
        """What lies at one index of an axis, still unread."""
        return replace(
            self,
            shape=self.shape[:axis] + self.shape[axis + 1 :],
            dims=self.dims[:axis] + self.dims[axis + 1 :],
            fetch=lambda key: self[(*key[:axis], index, *key[axis:])],
        )


class Labelled:
    """The array that holds the `data`, and the `others` that may describe it.

    Those include its own attributes, but nothing in a group that holds other data of its name.
    """

    def __init__(self, data: Array, arrays: Iterable[Array]) -> None:
        self.data, leaf = data, data.name.rpartition(".")[2]
        arrays = [array for array in arrays if array.name != data.name]
        groups = (a.name.removesuffix(leaf) for a in arrays if a.name.endswith(f".{leaf}"))
        foreign = tuple(group for group in groups if not data.name.startswith(group))
        self.others = [array for array in arrays if not array.name.startswith(foreign)]
        self.others += attributes(data.path, data.name, data.attrs)

    def find(self, *meanings: str, among: Iterable[Array] | None = None) -> list[Array]:
        """The arrays with such a name, in the group or struct that is closest to the data."""
        groups = self.data.name.split(".")

        def distance(array: Array) -> tuple[int, int]:
            own = array.name.split(".")[:-1]
            return -max(n for n in range(len(own) + 1) if own[:n] == groups[:n]), len(own)

        found = [a for a in (self.others if among is None else among) if a.means(*meanings)]
        least = min(map(distance, found), default=None)
        return [array for array in found if distance(array) == least]

    def axes(self, meaning: str, among: Sequence[int]) -> list[int]:
        """Those of the data's axes that have such a name."""
        dims = self.data.dims
        return [axis for axis in among if dims and means(dims[axis].rpartition(".")[2], meaning)]

    def coordinate(self, axis: int, *meanings: str) -> Array | None:
        """The vector with such a name along an axis: that of its dimension, or of its length."""
        dims, size = self.data.dims, self.data.shape[axis]
        elsewhere = set(dims) - {dims[axis]} if dims and dims[axis] else set()
        along = (a for a in self.others if a.is_vector and a.size == size)
        found = self.find(*meanings, among=(a for a in along if a.along not in elsewhere))
        return found[0] if found else None


def pick(arrays: Mapping[str, Array], name: str) -> Array:
    """The array called `name`, in any letter case."""
    found = arrays.get(name) or {key.lower(): a for key, a in arrays.items()}.get(name.lower())
    if not found:
        raise InputError(unknown("variable", name, arrays))
    return found


def joined(real: Array, imag: Array | None = None) -> Array:
    """One complex array from its two parts, if there are two."""
    if imag is None:
        return real
    transposed = real.dims != imag.dims and set(real.dims) == set(imag.dims)
    kinds = real.dtype.kind, imag.dtype.kind
    if transposed or "c" in kinds or (real.shape, real.unit) != (imag.shape, imag.unit):
        raise InputError(f"{real.name} and {imag.name} must be real, of one shape and one unit")
    dtype = np.result_type(real.dtype, imag.dtype, 1j)
    return replace(real, dtype=dtype, fetch=lambda key: real[key] + 1j * imag[key])


def in_memory(path: str | Path, name: str, values: Any, dims: tuple[str, ...] = ()) -> Array:
    """Values that are already loaded, as an `Array`. Masked values become NaN."""
    attrs = {}
    if hasattr(values, "magnitude"):  # A quantity of pint's.
        values, attrs = values.magnitude, {"units": str(values.units)}
    values = unmasked(values)
    return Array(path, name, values.shape, values.dtype, values.__getitem__, dims, attrs)


def unmasked(values: Any) -> np.ndarray:
    """A plain array, with NaN for any values that were masked."""
    if np.ma.is_masked(values) and values.dtype.kind in "iufc":
        return values.astype(np.result_type(values, np.float32)).filled(np.nan)
    return np.asarray(values)


def unreadable(path: str | Path, name: str, shape: tuple[int, ...], why: str) -> Array:
    """What may be the data but cannot be read. It is listed, lest another array be taken for it."""

    def refuse(key: Any) -> NoReturn:
        raise InputError(f"{name} {why}")

    return Array(path, name, shape, np.dtype(complex if shape else float), refuse)


def attributes(path: str | Path, owner: str, attrs: Mapping[Any, Any]) -> Iterator[Array]:
    """The numbers among the attributes of a file, group or variable, as arrays called owner.key."""
    for key, value in attrs.items():
        with suppress(ValueError):  # A ragged list.
            array = in_memory(path, f"{owner}.{key}".lstrip("."), value)
            if array.dtype.kind in "iuf":
                yield replace(array, attrs={"units": attrs.get(f"{key}_units")}, auxiliary=True)


def numeric(arrays: Iterable[Array]) -> dict[str, Array]:
    """The arrays of numbers, by name. Times become nanoseconds, and records their fields.

    Real and imaginary parts become complex numbers, be they two fields or along an axis.
    """
    found, arrays = {}, list(arrays)
    labels = {a.name: a for a in arrays if a.shape == (2,) and a.dtype.kind in "OSU"}
    for array in arrays:
        if array.dtype.kind in "mM":
            units = "ns since 1970-01-01" if array.dtype.kind == "M" else "ns"
            fetch = partial(_nanoseconds, array)
            array = replace(array, dtype=np.dtype(np.int64), fetch=fetch, attrs={"units": units})
        if pair := complex_pair(array.dtype.names or ()):
            array = joined(*(_field(array, key, array.name) for key in pair))
        for axis, dim in enumerate(array.dims):
            if array.dtype.kind in "iuf" and array.shape[axis] == 2 and not array.auxiliary:
                parts = labels[dim][:].astype(str).tolist() if dim in labels else []
                if order := [*map(parts.index, complex_pair(parts))] or (
                    [0, 1] if not parts and means(dim, "complex_axis") else []
                ):
                    array = joined(*(array.take(axis, index) for index in order))
        if array.dtype.kind in "iufc":
            found[array.name] = array
        found |= numeric(_field(array, k, f"{array.name}.{k}") for k in array.dtype.names or ())
    return found


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    """Start each message with the name of the file, unless it names that or an option already."""
    try:
        yield
    except InputError as error:
        if error.field or str(error).startswith((f"{path}:", f"{path},")):
            raise
        comma = str(error).startswith(("line ", "value "))
        raise InputError(f"{path}{',' if comma else ':'} {error}") from None


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """The same, also for whatever error a format's library raises on damaged input."""
    with naming(path):
        try:
            yield
        except PingfieldError:
            raise
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise InputError(str(error.strerror)) from None
        except Exception as error:
            kind = f"a readable {suffix} file" if (suffix := Path(path).suffix) else "readable"
            raise InputError(f"not {kind} ({error})") from None


def check_size(name: str, size: int, max_bytes: int = MAX_BYTES) -> None:
    """Refuse to load `size` bytes if they are too many."""
    if size > max_bytes:
        raise InputError(
            f"{name!r} takes {size / 2**20:.0f} MiB, more than the {max_bytes / 2**20:.0f} MiB "
            "that can be read at once"
        )


def _nanoseconds(times: Array, key: Any) -> np.ndarray:
    return times[key].astype(f"{times.dtype.kind}8[ns]").astype(np.int64)


def _field(records: Array, field: str, name: str) -> Array:
    return replace(
        records, name=name, dtype=records.dtype[field], fetch=lambda k: records[k][field]
    )
