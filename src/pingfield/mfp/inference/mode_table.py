"""One tone's modes in several oceans, tabulated so that a replica costs a few microseconds.

Each ocean, or anchor, stores its wavenumbers and mode shapes and their slopes with respect to the
ocean's unknowns. `terms` (1, Δθ₁, Δθ₂, ...) then give the modes of an ocean nearby. Depths count
in units of the water depth, in which the shapes hardly change with it.
"""

from collections.abc import Sequence

import numpy as np

from pingfield.jit import kernel
from pingfield.ocean import Modes

# The steepest mode turns by this much between rows; cubic interpolation errs by 3e-3 of it.
ROW_RAD = 0.6
# Modes are padded with zeros to whole vector registers.
LANES = 16


class _Pool:
    """A flat array that only grows. Tables that begin alike share one, until both have added."""

    def __init__(self, values: np.ndarray) -> None:
        self.values, self._end = values, 0

    def with_block(self, start: int, block: np.ndarray) -> "_Pool":
        """A pool with the values before `start`, and then `block`."""
        pool, end = self, start + block.size
        if start != self._end or end > len(self.values):
            pool = _Pool(np.empty(min(8 * end, end + 2**27), self.values.dtype))
            pool.values[:start] = self.values[:start]
        pool.values[start:end], pool._end = block.ravel(), end
        return pool


class ModeTable:
    """Modes down to `deepest` water depths. The anchors lie end to end in two flat arrays.

    More can be added to a shallow copy without changing this table.
    """

    def __init__(self, deepest: float) -> None:
        self._deepest = deepest
        # For each anchor: where it starts in each array, its lanes, rows, and rows in the water.
        self._index = np.empty((0, 5), np.int64)
        self._ends = 0, 0
        # k (term, part, mode), then the slopes' overlaps (term, term, mode).
        self._waves = _Pool(np.empty(0))
        # (row, term, part, mode) of ψ/k^¼, whose products hold the far field's 1/√k.
        self._shapes = _Pool(np.empty(0, np.float32))

    @property
    def bytes(self) -> int:
        return 4 * self._ends[1]

    def rows(self, modes: Modes, kept: np.ndarray) -> tuple[int, int]:
        """How many rows an anchor needs in all, and in the water."""
        environment, squared = modes.environment, (modes.k_per_m[kept] ** 2).real
        k = 2 * np.pi * modes.frequency_hz / min(environment.water.sound_speed_m_s)
        steepest_per_m = np.sqrt(abs(k**2 - squared.min(initial=k**2)))
        in_water = int(steepest_per_m * environment.water_depth_m / ROW_RAD) + 16
        return int(self._deepest * in_water) + 4, in_water

    def add(
        self, modes: Modes, kept: np.ndarray, nudged: Sequence[Modes], nudges: np.ndarray
    ) -> None:
        """Add an anchor with the modes numbered `kept`. Its slopes come from oceans with one value
        `nudged` at a time."""
        rows, in_water = self.rows(modes, kept)
        depths = np.arange(-1, rows - 1) / in_water
        k = np.zeros((1 + len(nudged), len(kept)), complex)
        shapes = np.zeros((len(k), rows, len(kept)), complex)
        k[0], shapes[0] = modes.k_per_m[kept], _tabulated(modes, depths)[:, kept]
        for term, (other, nudge) in enumerate(zip(nudged, nudges, strict=True), start=1):
            # A mode that is cut off by the nudge keeps no slope.
            found = len(other) >= len(modes) or kept < len(other)
            same = np.broadcast_to(found, kept.shape)
            there = _tabulated(other, depths)[:, kept[same]]
            there *= np.sign(np.vecdot(shapes[0][:, same].T, there.T).real)
            shapes[term][:, same] = (there - shapes[0][:, same]) / nudge
            k[term, same] = (other.k_per_m[kept[same]] - k[0, same]) / nudge
        by_mode = shapes.transpose(2, 0, 1)
        overlaps = (by_mode.conj() @ by_mode.mT).real.T
        overlaps /= overlaps[0, 0] + 1e-300
        lanes = max(1, -(-len(kept) // LANES)) * LANES
        waves = np.zeros((len(k) * (2 + len(k)), lanes))
        waves[:, : len(kept)] = np.concatenate([*np.stack([k.real, k.imag], 1), *overlaps])
        waves[1, len(kept) :] = -1
        block = np.zeros((rows, len(k), 2, lanes), np.float32)
        block[..., 0, : len(kept)] = shapes.real.swapaxes(0, 1)
        block[..., 1, : len(kept)] = shapes.imag.swapaxes(0, 1)
        self._index = np.vstack([self._index, [*self._ends, lanes, rows, in_water]])
        self._waves = self._waves.with_block(self._ends[0], waves)
        self._shapes = self._shapes.with_block(self._ends[1], block)
        self._ends = self._ends[0] + waves.size, self._ends[1] + block.size

    def modes(
        self, anchor: int, terms: np.ndarray, depths: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The wavenumbers (mode) and ψ/k^¼ (depth, mode) of one ocean."""
        return _modes(self._waves.values, self._shapes.values, self._index[anchor], terms, depths)

    def fields(
        self, anchors: np.ndarray, terms: np.ndarray, sources: np.ndarray, phones: np.ndarray
    ) -> np.ndarray:
        """Σ ψ(zₛ) ψ(z) exp(−ikr)/√(kr) (point, phone), each point in its own ocean.

        `sources` is (point, 2) of range and depth. `phones` is (point, 2, phone) of the range that
        each phone adds, and its depth.
        """
        return _fields(
            self._waves.values, self._shapes.values, self._index, anchors, terms, sources, phones
        )


def _tabulated(modes: Modes, depths: np.ndarray) -> np.ndarray:
    """Shapes are mirrored in the surface, and held constant below the last fluid."""
    environment = modes.environment
    depths_m = np.minimum(abs(depths) * environment.water_depth_m, modes.deepest_m)
    mirror = 1 if environment.surface == "rigid" else np.sign(depths)[:, None]
    return modes.shapes(depths_m) * mirror / modes.k_per_m**0.25


@kernel(fastmath=True, inline="always")
def _expand(waves: np.ndarray, entry: np.ndarray, terms: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (3, mode) with Re k, Im k, and a factor for each shape.

    Where two modes cross, their shapes turn into each other, and a straight line through the slope
    would grow without limit. The factor is that of a rotation, and is 1 to first order.
    """
    count, lanes = len(terms), entry[2]
    table = waves[entry[0] : entry[0] + count * (2 + count) * lanes].reshape(-1, lanes)
    out[:2], out[2] = 0, 1
    for term in range(count):
        for m in range(lanes):
            out[0, m] += terms[term] * table[2 * term, m]
            out[1, m] += terms[term] * table[2 * term + 1, m]
        for other in range(1, term + 1):
            weight = terms[term] * terms[other] * (1 if other == term else 2)
            overlaps = table[(2 + term) * count + other]
            for m in range(lanes):
                out[2, m] += weight * overlaps[m]
    for m in range(lanes):
        out[1, m] = min(out[1, m], 0.2 * table[1, m])
        out[2, m] = 1 / np.sqrt(max(out[2, m], 1.0))


@kernel(fastmath=True, inline="always")
def _interpolate(
    shapes: np.ndarray, entry: np.ndarray, terms: np.ndarray, depth: float, out: np.ndarray
) -> None:
    """Fill `out` (part and mode): cubic in depth for the shapes, and linear for their slopes."""
    f, u = np.float32, np.uint64
    row = min(max(depth * entry[4], 0.0), entry[3] - 3.001)
    t, width = f(row - int(row)), u(2 * entry[2])
    stride = width * u(len(terms))
    r0 = u(entry[1]) + u(row) * stride
    r1, r2, r3 = r0 + stride, r0 + u(2) * stride, r0 + u(3) * stride
    w0, w1 = f(t * (t - 1) * (2 - t) / 6), f((t + 1) * (t - 1) * (t - 2) / 2)
    w2, w3 = f((t + 1) * t * (2 - t) / 2), f((t + 1) * t * (t - 1) / 6)
    for c in range(width):
        near = w1 * shapes[r1 + c] + w2 * shapes[r2 + c]
        out[c] = w0 * shapes[r0 + c] + near + w3 * shapes[r3 + c]
    for term in range(1, len(terms)):
        r1, r2 = r1 + width, r2 + width
        w1, w2 = f(terms[term]) * (f(1) - t), f(terms[term]) * t
        for c in range(width):
            out[c] += w1 * shapes[r1 + c] + w2 * shapes[r2 + c]


@kernel(fastmath=True)
def _modes(
    waves: np.ndarray, shapes: np.ndarray, entry: np.ndarray, terms: np.ndarray, depths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    lanes = entry[2]
    k, row = np.empty((3, lanes)), np.empty(2 * lanes, np.float32)
    _expand(waves, entry, terms, k)
    modes = max(1, int(np.count_nonzero(k[0])))
    values = np.empty((len(depths), modes), np.complex64)
    for index in range(len(depths)):
        _interpolate(shapes, entry, terms, depths[index], row)
        for m in range(modes):
            values[index, m] = complex(row[m] * k[2, m], row[lanes + m] * k[2, m])
    return k[0, :modes] + 1j * k[1, :modes], values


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


@kernel(fastmath=True, inline="always")
def _fade(nepers: np.float32) -> np.float32:
    """exp(−nepers), to 1e-5 of exp(0), and never so small as to be denormal, which is slow."""
    f = np.float32
    x = min(max(nepers, f(0)), f(20)) * f(-1 / 16)
    y = f(1) + x * (f(1) + x * (f(1 / 2) + x * (f(1 / 6) + x * f(1 / 24))))
    y *= y
    y *= y
    y *= y
    return y * y


@kernel(fastmath=True)
def _fields(
    waves: np.ndarray,
    shapes: np.ndarray,
    index: np.ndarray,
    anchors: np.ndarray,
    terms: np.ndarray,
    sources: np.ndarray,
    phones: np.ndarray,
) -> np.ndarray:
    f, most = np.float32, index[:, 2].max()
    fields = np.empty((len(anchors), phones.shape[2]), np.complex128)
    k, each = np.empty((3, most)), np.empty((6, most), f)
    source, phone = np.empty(2 * most, f), np.empty(2 * most, f)
    for point in np.argsort(anchors, kind="mergesort"):
        entry, weights, range_m = index[anchors[point]], terms[point], sources[point, 0]
        lanes = np.uint64(entry[2])
        _expand(waves, entry, weights, k)
        _interpolate(shapes, entry, weights, sources[point, 1], source)
        least = k[1, : entry[2]].max()
        for m in range(lanes):
            per_m = -k[0, m] / (2 * np.pi)
            each[0, m], each[1, m] = per_m * range_m - np.floor(per_m * range_m), per_m
            each[2, m] = least - k[1, m]
            each[3, m], each[4, m] = source[m] * k[2, m] ** 2, source[lanes + m] * k[2, m] ** 2
        level = np.exp(max(least * range_m, -200.0))
        for number in range(phones.shape[2]):
            _interpolate(shapes, entry, weights, phones[point, 1, number], phone)
            further_m = f(phones[point, 0, number])
            distance_m = max(f(range_m) + further_m, f(1))
            real, imag = f(0), f(0)
            for m in range(lanes):
                size = _fade(each[2, m] * distance_m)
                a = size * (each[3, m] * phone[m] - each[4, m] * phone[lanes + m])
                b = size * (each[3, m] * phone[lanes + m] + each[4, m] * phone[m])
                c, s = _cos_sin(each[0, m] + each[1, m] * further_m)
                real += a * c - b * s
                imag += a * s + b * c
            scale = level * _fade(f(1) - f(least) * further_m) * np.e / np.sqrt(distance_m)
            fields[point, number] = complex(real * scale, imag * scale)
    return fields
