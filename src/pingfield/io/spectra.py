"""An array's pressure or covariance at some tones, found among labelled arrays and put in order."""

from collections.abc import Collection
from itertools import permutations
from typing import Any

import numpy as np

from pingfield.errors import InputError, listed, option
from pingfield.io.formats.labelled import Array, Labelled, joined
from pingfield.io.names import complex_pair, means

_TONES, _PHONES = ("frequency", "tone_axis"), ("phone_depth", "phone_axis")


class Spectra(Labelled):
    """The arrays of one file. It remembers those that have been asked for."""

    def __init__(self, arrays: Collection[Array]) -> None:
        self._used: list[Array] = []
        pressures = [array for array in arrays if array.means("snapshot")]
        covariances = [array for array in arrays if array.means("covariance")]
        # What a DataArray without a name holds is the pressure.
        data = self._only(pressures or covariances or [a for a in arrays if a.name == "array"])
        if not data:
            raise InputError("holds neither 'pressure' nor 'covariance'")
        if data.dtype.kind != "c":
            raise InputError(f"{data.name} is real; matched-field processing needs its phase too")
        super().__init__(data, arrays)
        self.phased = not data.means("covariance")

    def required(self, meaning: str, name: str) -> Array:
        """The one array with this meaning, which a message calls `name`."""
        if not (array := self._only(self.find(meaning))):
            held = listed(array.name for array in (self.data, *self.others))
            raise InputError(f"has no {name}; it holds {held}")
        return array

    def place_m(self, axis: str, phones: int) -> np.ndarray | None:
        """Each phone's "x" or "y". Without a unit, only a vector of their number can be meant."""
        found = [a for a in self.find(axis) if a.unit or (a.is_vector and a.size == phones)]
        if not (array := self._only(found)):
            return None
        if array.size not in (1, phones):
            raise InputError(f"{array.size} values of {array.name}, but {phones} phones")
        return np.resize(array.vector("m"), phones)

    def snapshots(self) -> dict[str, Any]:
        """The count of a covariance's snapshots as an option, if the file states it."""
        if not (array := self._only(self.find("snapshots"))):
            return {}
        if len(counts := np.unique(array.read(2**20))) != 1:
            raise InputError(f"{array.name} must be one number; give {option('snapshots')}")
        return {"snapshots": counts.item()}

    def pressure(self, tones: int, phones: int, phone_axis: int | None) -> np.ndarray:
        """As (tone, snapshot, phone). `phone_axis` counts from 1."""
        values = self.data.read().astype(complex, copy=False)
        tone, phone = self._named(self.data, *_TONES), self._named(self.data, *_PHONES)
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
                f"pressure has shape {values.shape}, but {tones} tones and {phones} "
                f"phone depths need ({tones}, {phones}) or ({tones}, snapshots, {phones})"
            )
        # Where the shape allows it, the tones come first.
        orders = [order for order in orders if order[0] == 0] or orders
        orders = [order for order in orders if order[2] + 1 == phone_axis] or orders
        if len({order[2] for order in orders}) > 1:
            raise InputError(
                f"pressure has {phones} snapshots and as many phones; "
                f"say which axis holds the phones with {option('phone_axis')} 2 or 3"
            )
        if len(orders) > 1 and tones > 1:
            raise InputError("pressure has as many snapshots as tones; put the tones first")
        return cube.transpose(orders[0])

    def covariance(self, array: Array, tones: int, phones: int) -> np.ndarray:
        """As (tone, phone, phone). Rows and columns keep their order; the tones may come last."""
        cube = array.read().astype(complex, copy=False)[(None,) * (array.ndim == 2)]
        for axis in (array.ndim == 3 and self._named(array, *_TONES)) or range(cube.ndim):
            if (matrices := np.moveaxis(cube, axis, 0)).shape == (tones, phones, phones):
                return matrices
        raise InputError(
            f"{array.name} has shape {array.shape}, but {tones} tones and {phones} phone depths "
            f"need ({tones}, {phones}, {phones})"
        )

    def noise_covariance(self, tones: int, phones: int) -> np.ndarray | None:
        """The same, if there is one. It may be real, and one matrix may serve all tones."""
        if not (array := self._only(self.find("noise_covariance"))):
            return None
        matrices = self.covariance(array, 1 if array.ndim == 2 else tones, phones)
        return np.broadcast_to(matrices, (tones, phones, phones))

    def unused(self, phones: int) -> list[str]:
        """The variables that nothing has asked for. One that would change the answer is refused."""
        others = [a for a in self.others if a not in self._used and a.dims != (a.name,)]
        others = [array for array in others if not array.means("phone_depth", "snapshots")]
        for array in others:
            if self._tells_phones_apart(array, phones):
                raise InputError(
                    f"{array.name} could change the answer, but cannot be applied. Work it into "
                    "the data, or into depth_m, x_m and y_m; then leave it out"
                )
        return [array.name for array in others if not array.auxiliary]

    def _tells_phones_apart(self, array: Array, phones: int) -> bool:
        """A tilt, unequal gains, or anything else measured for each phone, such as its place."""
        if array.means("tilt"):
            return bool(array.read().any())
        if phones not in array.shape:
            return False
        if not array.means("gain"):
            # Where another axis of the data is as long, only names show that it is the phones'.
            dims = {self.data.dims[axis] for axis in self._named(self.data, *_PHONES)}
            alone = self.data.shape.count(phones) <= 2 - self.phased
            most = phones if array.dtype.kind == "c" else 3 * phones
            if array.size > most or not (alone or dims & {*array.dims}):
                return False
            if not array.unit and (array.read().round() == array.read()).all():  # Serial numbers.
                return False
        return bool(np.diff(array.read(), axis=array.shape.index(phones)).any())

    def _named(self, array: Array, coordinate: str, dimension: str) -> list[int]:
        """The axes that share the dimension of a coordinate, or else have such a name."""
        shared = {vector.along for vector in self.find(coordinate)}
        axes = [axis for axis, dim in enumerate(array.dims) if dim in shared]
        return axes or [axis for axis, dim in enumerate(array.dims) if means(dim, dimension)]

    def _only(self, found: list[Array]) -> Array | None:
        """One array, or two parts. A name such as `depth_m` goes before one like `depth`."""
        named = {a.name: a for a in found if a.name.lower().endswith(("_m", "_hz"))}
        names = list(named := named or {array.name: array for array in found})
        if len(names) > 1 and not complex_pair(names):
            raise InputError(f"holds both {names[0]} and {names[1]}; keep one")
        self._used += named.values()
        return joined(*(named[name] for name in complex_pair(names) or names)) if names else None
