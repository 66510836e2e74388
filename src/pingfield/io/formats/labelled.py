"""Arrays with names, dimensions and units: the form that every file and Python object is given."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from pingfield.errors import InputError, PingfieldError
from pingfield.io.formats.quantities import convert, name_and_unit
from pingfield.settings import unknown

MAX_BYTES = 2 * 2**30
"""The most that is held in memory at once. Only arrays that are read in slices can be larger."""


@dataclass(frozen=True, eq=False)
class Array:
    """An array in a file that is open. Slicing reads it; values marked as missing become NaN.

    dims: the name of each axis, if the file gives any.
    auxiliary: it is an attribute or a coordinate, and so never the data themselves.
    """

    path: Path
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
    def quantity(self) -> str:
        """The name in lower case, less its groups and unit: "time" for "run.Time (ms)"."""
        return name_and_unit(self.name)[0].rpartition(".")[2]

    @property
    def unit(self) -> str | None:
        """From the `units` attribute, or else from the name, as in "t (ms)" and "depth_ft"."""
        stated = (self.attrs.get(key) for key in ("units", "Units", "unit"))
        unit = next((unit.strip() for unit in stated if isinstance(unit, str)), None)
        return unit or name_and_unit(self.name)[1]

    def __getitem__(self, key: Any) -> np.ndarray:
        with reading(self.path):
            return np.asarray(self.fetch(key if isinstance(key, tuple) else (key,)))

    def read(self, max_bytes: int = MAX_BYTES) -> np.ndarray:
        """The whole array, unless it is larger than `max_bytes`."""
        check_size(self.path, self.name, self.size * self.dtype.itemsize, max_bytes)
        return self[...]

    def vector(self, unit: str) -> np.ndarray:
        """A coordinate or a single number, as floats in `unit` along one axis."""
        what = f"{self.path}: {self.name}"
        if not self.is_vector:
            raise InputError(f"{what} must be a real vector (got shape {self.shape})")
        return convert(self.read(2**26).ravel(), self.unit, unit, what)


def pick(arrays: Mapping[str, Array], name: str, path: str | Path) -> Array:
    """The array called `name`, in any letter case."""
    for candidate in (name, *(known for known in arrays if known.lower() == name.lower())):
        if candidate in arrays:
            return arrays[candidate]
    raise InputError(f"{path}: {unknown('variable', name, arrays)}")


def nearest(arrays: Iterable[Array], quantity: str, to: Array) -> list[Array]:
    """The arrays whose quantity matches a pattern, in the group or struct closest to `to`."""
    groups = to.name.split(".")

    def distance(array: Array) -> tuple[int, int]:
        own = array.name.split(".")[:-1]
        shared = max(n for n in range(len(own) + 1) if own[:n] == groups[:n])
        return -shared, len(own)

    found = [a for a in arrays if a is not to and re.fullmatch(quantity, a.quantity)]
    least = min(map(distance, found), default=None)
    return [array for array in found if distance(array) == least]


def in_memory(path: str | Path, name: str, values: Any, dims: tuple[str, ...] = ()) -> Array:
    """Values that are already loaded, as an `Array`. Masked values become NaN."""
    attrs = {}
    if hasattr(values, "magnitude"):  # A quantity of pint's.
        values, attrs = values.magnitude, {"units": str(values.units)}
    values = unmasked(values)
    return Array(Path(path), name, values.shape, values.dtype, values.__getitem__, dims, attrs)


def unmasked(values: Any) -> np.ndarray:
    """A plain array, with NaN for any values that were masked."""
    if np.ma.is_masked(values) and values.dtype.kind in "iufc":
        return values.astype(np.result_type(values, np.float32)).filled(np.nan)
    return np.asarray(values)


def unreadable(path: Path, name: str, shape: tuple[int, ...], why: str) -> Array:
    """What may be the data but cannot be read. It is listed, lest another array be taken for it."""

    def refuse(key: Any) -> NoReturn:
        raise InputError(f"{path}: {name} {why}")

    return Array(path, name, shape, np.dtype(complex), refuse)


def attributes(path: str | Path, owner: str, attrs: Mapping[Any, Any]) -> Iterator[Array]:
    """The numbers among the attributes of a file, group or variable, as arrays called owner.key."""
    for key, value in attrs.items():
        with suppress(ValueError):  # A ragged list.
            array = in_memory(path, f"{owner}.{key}".lstrip("."), value)
            if array.dtype.kind in "iuf":
                yield replace(array, attrs={"units": attrs.get(f"{key}_units")}, auxiliary=True)


def from_object(source: Any, path: str) -> Iterator[Array]:
    """The arrays in a mapping, an object of xarray's, or a table of pandas' with a MultiIndex.

    Anything else, and a DataArray without a name, is called "array".
    """
    if hasattr(source, "to_xarray"):
        with reading(Path(path)):
            source = source.to_xarray()
    if hasattr(source, "coords"):
        yield from attributes(path, "", source.attrs)
        for name, coordinate in source.coords.items():
            yield replace(_from_value(path, str(name), coordinate), auxiliary=True)
    if not isinstance(source, Mapping):
        source = {getattr(source, "name", None) or "array": source}
    for name, value in source.items():
        yield _from_value(path, str(name), value)


def numeric(arrays: Iterable[Array]) -> dict[str, Array]:
    """The arrays of numbers, by name. Times become nanoseconds, and records their fields."""
    found = {}
    for array in arrays:
        if array.dtype.kind in "mM":
            units = "ns since 1970-01-01" if array.dtype.kind == "M" else "ns"
            fetch = partial(_nanoseconds, array)
            array = replace(array, dtype=np.dtype(np.int64), fetch=fetch, attrs={"units": units})
        if array.dtype.kind in "iufc":
            found[array.name] = array
        for key in array.dtype.names or ():
            name, fetch = f"{array.name}.{key}", partial(_field, array, key)
            found |= numeric([replace(array, name=name, dtype=array.dtype[key], fetch=fetch)])
    return found


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever error a format's library raises on damaged input."""
    try:
        yield
    except PingfieldError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except Exception as error:
        kind = f"a readable {path.suffix} file" if path.suffix else "readable"
        raise InputError(f"{path}: not {kind} ({error})") from None


def check_size(path: Path, name: str, size: int, max_bytes: int = MAX_BYTES) -> None:
    """Refuse to load `size` bytes if they are too many."""
    if size > max_bytes:
        raise InputError(
            f"{path}: {name!r} takes {size / 2**20:.0f} MiB, more than the "
            f"{max_bytes / 2**20:.0f} MiB that can be read at once"
        )


def _from_value(path: str, name: str, value: Any) -> Array:
    if hasattr(value, "dims") and hasattr(value, "attrs"):  # Of xarray's, perhaps still on disk.
        variable, dims = getattr(value, "variable", value), tuple(map(str, value.dims))
        layout = value.shape, value.dtype, variable.__getitem__
        return Array(Path(path), name, *layout, dims, value.attrs)
    try:
        return in_memory(path, name, value)
    except ValueError:
        raise InputError(
            f"{path}: the rows of {name} must be equally long; pad them with NaN"
        ) from None


def _nanoseconds(times: Array, key: Any) -> np.ndarray:
    return times[key].astype(f"{times.dtype.kind}8[ns]").astype(np.int64)


def _field(records: Array, name: str, key: Any) -> np.ndarray:
    return records[key][name]
