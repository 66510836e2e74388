"""One tone's modes in several oceans, tabulated so that a replica costs about a microsecond.

Each ocean, or anchor, stores its wavenumbers and mode shapes and their slopes with respect to the
ocean's uncertain values. `terms` (1, Δθ₁, Δθ₂, ...) then give the modes of an ocean nearby.
"""

from collections.abc import Sequence

import numpy as np

from pingfield.jit import kernel
from pingfield.ocean import Modes

# The steepest mode turns by this much between rows; cubic interpolation then errs by 2e-4.
ROW_RAD = 0.3
# Modes are padded with zeros to whole vector registers.
LANES = 16


class ModeTable:
    """Modes down to `deepest_m`, whose vertical wavenumbers are up to `steepest_per_m`."""

    def __init__(self, steepest_per_m: float, deepest_m: float, terms: int) -> None:
        self.row_m = ROW_RAD / steepest_per_m
        self.depths_m = np.arange(-1, deepest_m / self.row_m + 3) * self.row_m
        self.anchors = 0
        self._k = np.zeros((1, terms, 0), complex)
        # (anchor, term, depth, part, mode) of ψ/k^¼, whose products hold the far field's 1/√k.
        self._shapes = np.zeros((1, terms, len(self.depths_m), 2, 0), np.float32)

    def bytes_per_anchor(self, modes: int) -> int:
        return self._k.shape[1] * len(self.depths_m) * 8 * (modes + LANES)

    def add(self, modes: Modes, nudged: Sequence[Modes], nudges: np.ndarray) -> None:
        """Add an anchor. Its slopes come from oceans with one value `nudged` at a time."""
        self._reserve(len(modes))
        k, shapes = self._k[self.anchors], self._shapes[self.anchors]
        here = self._tabulated(modes)
        k[0, : len(modes)] = modes.k_per_m
        shapes[0, ..., : len(modes)] = np.stack([here.real, here.imag], axis=1)
        for term, (other, nudge) in enumerate(zip(nudged, nudges, strict=True), start=1):
            both = slice(min(len(modes), len(other)))
            there = self._tabulated(other)[:, both]
            there *= np.sign(np.vecdot(here[:, both].T, there.T).real)
            slope = (there - here[:, both]) / nudge
            k[term, both] = (other.k_per_m[both] - modes.k_per_m[both]) / nudge
            shapes[term, ..., both] = np.stack([slope.real, slope.imag], axis=1)
        self.anchors += 1

    def wavenumbers(self, anchor: int) -> np.ndarray:
        """An anchor's wavenumbers and their slopes, (term, mode). Below cut-off, one zero."""
        return self._k[anchor, :, : max(1, np.count_nonzero(self._k[anchor, 0]))]

    def modes(
        self, anchor: int, terms: np.ndarray, depths_m: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The wavenumbers (mode) and ψ/k^¼ (depth, mode) of one ocean."""
        k = terms @ self.wavenumbers(anchor)
        parts = _rows(self._shapes[anchor], terms, depths_m / self.row_m)[..., : len(k)]
        return k.real + 1j * np.minimum(k.imag, 0), parts[:, 0] + 1j * parts[:, 1]

    def fields(
        self,
        anchors: np.ndarray,
        terms: np.ndarray,
        sources_m: np.ndarray,
        phones_m: np.ndarray,
    ) -> np.ndarray:
        """Σ ψ(zₛ) ψ(z) exp(−ikr)/√(kr) (point, phone), each point in its own ocean.

        `sources_m` is (point, 2) of range and depth. `phones_m` is (point, 2, phone) of the range
        that each phone adds, and its depth.
        """
        return _fields(self._k, self._shapes, self.row_m, anchors, terms, sources_m, phones_m)

    def _tabulated(self, modes: Modes) -> np.ndarray:
        """Shapes are mirrored in the surface, and held constant below the last fluid."""
        environment = modes.environment
        fluid = not getattr(environment.bottom, "shear_speed_m_s", True)
        depths_m = np.minimum(abs(self.depths_m), np.inf if fluid else environment.interfaces_m[-1])
        mirror = 1 if environment.surface == "rigid" else np.sign(self.depths_m)[:, None]
        return modes.shapes(depths_m) * mirror / modes.k_per_m**0.25

    def _reserve(self, modes: int) -> None:
        anchors = self.anchors if self.anchors == len(self._k) else 0
        lanes = max(0, -(-max(modes, 1) // LANES) * LANES - self._k.shape[-1])
        if anchors or lanes:
            self._k = np.pad(self._k, [(0, anchors), (0, 0), (0, lanes)])
            self._shapes = np.pad(self._shapes, [(0, anchors), *[(0, 0)] * 3, (0, lanes)])


@kernel(fastmath=True)
def _interpolate(shapes: np.ndarray, terms: np.ndarray, row: float, out: np.ndarray) -> None:
    """Fill `out` from the four rows of `shapes` (term, depth, column) around a fractional one."""
    row = min(max(row, 0.0), shapes.shape[1] - 3.001)
    first = int(row)
    t = row - first
    out[:] = 0
    for term in range(len(terms)):
        w0 = np.float32(terms[term] * t * (t - 1) * (2 - t) / 6)
        w1 = np.float32(terms[term] * (t + 1) * (t - 1) * (t - 2) / 2)
        w2 = np.float32(terms[term] * (t + 1) * t * (2 - t) / 2)
        w3 = np.float32(terms[term] * (t + 1) * t * (t - 1) / 6)
        for column in range(len(out)):
            out[column] += (
                w0 * shapes[term, first, column]
                + w1 * shapes[term, first + 1, column]
                + w2 * shapes[term, first + 2, column]
                + w3 * shapes[term, first + 3, column]
            )


@kernel(fastmath=True)
def _rows(shapes: np.ndarray, terms: np.ndarray, rows: np.ndarray) -> np.ndarray:
    flat = shapes.reshape(shapes.shape[0], shapes.shape[1], -1)
    out = np.empty((len(rows), flat.shape[2]), np.float32)
    for index in range(len(rows)):
        _interpolate(flat, terms, rows[index], out[index])
    return out.reshape(len(rows), 2, -1)


@kernel(fastmath=True, inline="always")
def _cos_sin(turns: np.float32) -> tuple[np.float32, np.float32]:
    """Of 2π·turns, to 3e-7, by Taylor series of the half angle. Unlike libm's, it vectorizes."""
    f = np.float32
    x = f(np.pi) * (turns - np.floor(turns + f(0.5)))
    y = x * x
    c = f(1 / 40320) + y * (f(-1 / 3628800) + y * f(1 / 479001600))
    c = f(1) + y * (f(-1 / 2) + y * (f(1 / 24) + y * (f(-1 / 720) + y * c)))
    s = f(-1 / 5040) + y * (f(1 / 362880) + y * f(-1 / 39916800))
    s = x * (f(1) + y * (f(-1 / 6) + y * (f(1 / 120) + y * s)))
    return c * c - s * s, f(2) * s * c


@kernel(fastmath=True)
def _fields(
    k: np.ndarray,
    shapes: np.ndarray,
    row_m: float,
    anchors: np.ndarray,
    terms: np.ndarray,
    sources_m: np.ndarray,
    phones_m: np.ndarray,
) -> np.ndarray:
    modes = k.shape[2]
    flat = shapes.reshape(shapes.shape[0], shapes.shape[1], shapes.shape[2], -1)
    fields = np.empty((len(anchors), phones_m.shape[2]), np.complex128)
    source, phone = np.empty(2 * modes, np.float32), np.empty(2 * modes, np.float32)
    turns, turns_per_m = np.empty(modes, np.float32), np.empty(modes, np.float32)
    for point in range(len(anchors)):
        table, weights, range_m = flat[anchors[point]], terms[point], sources_m[point, 0]
        _interpolate(table, weights, sources_m[point, 1] / row_m, source)
        for m in range(modes):
            here = 0j
            for term in range(len(weights)):
                here += weights[term] * k[anchors[point], term, m]
            turns_per_m[m] = -here.real / (2 * np.pi)
            whole = -here.real / (2 * np.pi) * range_m
            turns[m] = whole - np.floor(whole)
            decay = np.exp(min(here.imag * range_m, 0.0)) if here.imag * range_m > -50 else 0.0
            source[m] *= decay
            source[modes + m] *= decay
        for index in range(phones_m.shape[2]):
            _interpolate(table, weights, phones_m[point, 1, index] / row_m, phone)
            further_m = np.float32(phones_m[point, 0, index])
            real, imag = np.float32(0), np.float32(0)
            for m in range(modes):
                a = source[m] * phone[m] - source[modes + m] * phone[modes + m]
                b = source[m] * phone[modes + m] + source[modes + m] * phone[m]
                c, s = _cos_sin(turns[m] + turns_per_m[m] * further_m)
                real += a * c - b * s
                imag += a * s + b * c
            fields[point, index] = complex(real, imag) / np.sqrt(max(range_m + further_m, 1.0))
    return fields
