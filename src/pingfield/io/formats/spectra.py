"""An array's pressure or covariance at some tones, found among labelled arrays and put in order."""

import re
from collections.abc import Mapping
from itertools import permutations
from typing import Any

import numpy as np

from pingfield.errors import InputError, option
from pingfield.io.formats.labelled import Array, attributes, nearest

# Patterns for the whole of `Array.quantity`, and of a dimension's name.
_FREQUENCY, _DEPTH = "frequency|frequencies|freq", "(phone_)?depths?"
_GAIN, _TILT = "(.*_)?(gains?|sensitivity|calibration)", "(.*_)?tilt"
_TONE_DIMENSION = "(tone|freq).*"
_PHONE_DIMENSION = "(phone|hydrophone|channel|sensor|element|receiver|depth).*"


class Spectra:
    """The arrays of one file, which remembers those that have been asked for."""

    def __init__(self, name: str, arrays: Mapping[str, Array]) -> None:
        self.name, self._arrays = name, list(arrays.values())
        self._used: list[Array] = []
        # What a DataArray without a name holds is the pressure.
        for pattern in "pressure(_real)?", "covariance(_real)?", "array":
            if found := [array for array in self._arrays if re.fullmatch(pattern, array.quantity)]:
                break
        else:
            raise InputError(f"{name}: holds neither 'pressure' nor 'covariance'")
        self._data = data = self._only(found)
        self._arrays += attributes(data.path, data.name, data.attrs)

    def holds(self, quantity: str) -> bool:
        """Whether the data are "pressure", or "covariance"."""
        return self._data.quantity.startswith("covariance") == (quantity == "covariance")

    def frequency_hz(self) -> np.ndarray:
        return self._required(_FREQUENCY, "frequency_hz").vector("Hz")

    def depth_m(self) -> np.ndarray:
        return self._required(_DEPTH, "depth_m").vector("m")

    def times(self, pattern: str) -> Array:
        """Those of the snapshots."""
        return self._required(pattern, "time_s")

    def place_m(self, axis: str, phones: int) -> np.ndarray | None:
        """Each phone's "x" or "y". Without a unit, only a vector of their number can be meant."""
        found = nearest(self._arrays, f"(phone_)?{axis}", self._data)
        found = [
            array for array in found if array.unit or (array.is_vector and array.size == phones)
        ]
        if not found:
            return None
        place_m = self._only(found).vector("m")
        if len(place_m) not in (1, phones):
            raise InputError(
                f"{self.name}: {len(place_m)} values of {found[0].name}, but {phones} phones"
            )
        return np.resize(place_m, phones)

    def snapshots(self) -> dict[str, Any]:
        """The count of a covariance's snapshots as an option, if the file states it."""
        if not (array := self._find("snapshots")):
            return {}
        if len(counts := np.unique(array.read(2**20))) != 1:
            raise InputError(
                f"{self.name}: {array.name} must be one number; give {option('snapshots')}"
            )
        return {"snapshots": counts.item()}

    def pressure(self, tones: int, phones: int, phone_axis: int | None) -> np.ndarray:
        """As (tone, snapshot, phone). `phone_axis` counts from 1."""
        values = self._complex(self._data)
        tone, phone = (
            self._named(_FREQUENCY, _TONE_DIMENSION),
            self._named(_DEPTH, _PHONE_DIMENSION),
        )
        if tone == phone:  # One dimension cannot be both.
            tone, phone = [], []
        added = int(tones == 1 and values.ndim < 3 and not tone)
        cube = values.reshape((1,) * added + values.shape + (1,) * (3 - added - values.ndim))
        orders = [
            (t, s, p)
            for t, s, p in permutations(range(3))
            if cube.ndim == 3
            and (cube.shape[t], cube.shape[p]) == (tones, phones)
            and t - added in (tone or [t - added])
            and p - added in (phone or [p - added])
        ]
        if not orders:
            raise InputError(
                f"{self.name}: pressure has shape {values.shape}, but {tones} tones and {phones} "
                f"phone depths need ({tones}, {phones}) or ({tones}, snapshots, {phones})"
            )
        # Where the shape allows it, the tones come first.
        orders = [order for order in orders if order[0] == 0] or orders
        orders = [order for order in orders if order[2] + 1 == phone_axis] or orders
        if len({order[2] for order in orders}) > 1:
            raise InputError(
                f"{self.name}: pressure has {phones} snapshots and as many phones; "
                f"say which axis holds the phones with {option('phone_axis')} 2 or 3"
            )
        if len(orders) > 1 and tones > 1:
            raise InputError(
                f"{self.name}: pressure has as many snapshots as tones; put the tones first"
            )
        return cube.transpose(orders[0])

    def covariance(self, tones: int, phones: int) -> np.ndarray:
        """As (tone, phone, phone)."""
        return self._matrices(self._data, self._complex(self._data), tones, phones)

    def noise_covariance(self, tones: int, phones: int) -> np.ndarray | None:
        """The same, if there is one. It may be real, and one matrix may serve all tones."""
        if not (array := self._find("noise_covariance(_real)?")):
            return None
        values = self._complex(array, may_be_real=True)
        if values.shape == (phones, phones):
            return np.broadcast_to(values, (tones, phones, phones))
        return self._matrices(array, values, tones, phones)

    def unused(self, phones: int) -> list[str]:
        """The variables that nothing has asked for. One that would change the answer is refused."""
        others = [
            array
            for array in self._arrays
            if array not in self._used
            and not re.fullmatch(f"{_DEPTH}|snapshots", array.quantity)
            and array.dims != (array.name,)
        ]
        for array in others:
            if self._tells_phones_apart(array, phones):
                raise InputError(
                    f"{self.name}: {array.name} could change the answer, but cannot be applied. "
                    "Work it into the data, or into depth_m, x_m and y_m; then leave it out"
                )
        return [array.name for array in others if not array.auxiliary]

    def _tells_phones_apart(self, array: Array, phones: int) -> bool:
        """A tilt, unequal gains, or anything else measured for each phone, such as its place."""
        if re.fullmatch(_TILT, array.quantity):
            return bool(array.read().any())
        if phones not in array.shape:
            return False
        if not re.fullmatch(_GAIN, array.quantity):
            # Where another axis of the data is as long, only names show that it is the phones'.
            dims = {self._data.dims[axis] for axis in self._named(_DEPTH, _PHONE_DIMENSION)}
            alone = self._data.shape.count(phones) <= 1 + self.holds("covariance")
            most = phones if array.dtype.kind == "c" else 3 * phones
            if array.size > most or not (alone or dims & {*array.dims}):
                return False
            if not array.unit and (array.read().round() == array.read()).all():  # Serial numbers.
                return False
        return bool(np.diff(array.read(), axis=array.shape.index(phones)).any())

    def _matrices(self, array: Array, values: np.ndarray, tones: int, phones: int) -> np.ndarray:
        """Rows and columns keep their order. MATLAB's users put the tones last."""
        cube = values[None] if values.ndim == 2 else values
        named = self._named(_FREQUENCY, _TONE_DIMENSION, array) if values.ndim == 3 else []
        for axis in named or range(cube.ndim):
            if (matrices := np.moveaxis(cube, axis, 0)).shape == (tones, phones, phones):
                return matrices
        raise InputError(
            f"{self.name}: {array.name} has shape {values.shape}, but {tones} tones and {phones} "
            f"phone depths need ({tones}, {phones}, {phones})"
        )

    def _complex(self, array: Array, may_be_real: bool = False) -> np.ndarray:
        """An array of complex numbers, or the real part of one, joined to its imaginary part."""
        if array.quantity.endswith("_real"):
            name = array.quantity.removesuffix("real") + "imag"
            imag = self._required(name, name)
            if (array.shape, array.unit) != (imag.shape, imag.unit) or (
                array.dims != imag.dims and set(array.dims) == set(imag.dims)
            ):
                raise InputError(
                    f"{self.name}: {array.name} and {imag.name} differ in axes or unit"
                )
            return array.read().astype(complex) + 1j * imag.read()
        if array.dtype.kind != "c" and not may_be_real:
            raise InputError(
                f"{self.name}: {array.name} is real; matched-field processing needs its phase too"
            )
        return array.read().astype(complex, copy=False)

    def _named(self, quantity: str, pattern: str, array: Array | None = None) -> list[int]:
        """The axes that share the dimension of a quantity's vector, or else have such a name."""
        dims = list(enumerate((array or self._data).dims))
        shared = {vector.along for vector in nearest(self._arrays, quantity, self._data)}
        return [axis for axis, dim in dims if dim in shared] or [
            axis for axis, dim in dims if re.fullmatch(pattern, dim, re.I)
        ]

    def _required(self, quantity: str, name: str) -> Array:
        if not (array := self._find(quantity)):
            held = ", ".join(array.name for array in self._arrays[:20])
            raise InputError(f"{self.name}: has no {name}; it holds {held}")
        return array

    def _find(self, quantity: str) -> Array | None:
        found = nearest(self._arrays, quantity, self._data)
        return self._only(found) if found else None

    def _only(self, found: list[Array]) -> Array:
        """The one array of a quantity. A name such as `depth_m` goes before one like `depth`."""
        found = [a for a in found if a.name.lower().endswith(("_m", "_hz"))] or found
        if len(found) > 1:
            raise InputError(
                f"{self.name}: holds both {found[0].name} and {found[1].name}; keep one"
            )
        self._used.append(found[0])
        return found[0]
