"""The sound that a vertical array hears of a towed source of tones, with noise and a passing ship.

It is made from the solver's whole field, and shares nothing with the tables that `track` searches.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from pingfield.errors import InputError
from pingfield.ocean import (
    Environment,
    LocalModes,
    solve_modes,
    solve_pressure,
    solve_whole_field,
    surface_noise_covariance,
)
from pingfield.ocean.hankel import outgoing
from pingfield.streams import stream

# The field is solved this often along the course, and noise is made in frames this long.
STEP_S, FRAME_S = 0.25, 2.0
NOISE_RMS = 1e-3
FRAMES_AT_ONCE = 32


@dataclass(frozen=True)
class Course:
    """A source's `range_m` and `depth_m` at rising times `time_s`. It goes straight between."""

    time_s: np.ndarray
    range_m: np.ndarray
    depth_m: np.ndarray

    @classmethod
    def passing(
        cls,
        duration_s: float,
        speed_m_s: float,
        closest_m: float,
        closest_s: float,
        depth_m: float,
        heave_m: float = 0.0,
    ) -> Self:
        """A straight pass, nearest at `closest_s`. It rises and sinks by `heave_m` every 200 s."""
        time_s = np.linspace(0, duration_s, int(duration_s / STEP_S) + 2)
        range_m = np.hypot(closest_m, speed_m_s * (time_s - closest_s))
        return cls(time_s, range_m, depth_m + heave_m * np.sin(2 * np.pi * time_s / 200))

    def at(self, time_s: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The range and the depth at any times."""
        times = np.asarray(time_s, float)
        range_m, depth_m = (np.interp(times, self.time_s, x) for x in (self.range_m, self.depth_m))
        return range_m, depth_m


def simulate_tow(
    environment: Environment,
    tones_hz: ArrayLike,
    phone_depths_m: ArrayLike,
    course: Course,
    *,
    sample_rate_hz: float = 1000,
    snr_db: float = 10,
    silent_s: Sequence[float] = (0, 0),
    surface_share: float = 0.5,
    ship: Course | None = None,
    ship_db: float = 6,
    tilt_deg: float = 0,
    seed: int = 0,
) -> np.ndarray:
    """Sound (sample, phone) from time 0 to the end of the `course`, as `soundfile.write` takes it.

    Each mode left the source at its own earlier time, and so has its own Doppler shift.

    In an ocean that changes with range, the array is at range 0 and the source's field is marched.
    The surface noise, which comes mostly from nearby, is that of the ocean at the array.

    Args:
        snr_db: A tone's power, summed over the phones, over one phone's noise in 1 Hz. It holds on
            average over the course: the source's level is steady, so it is louder when near.
        silent_s: When the source is switched off, and on again.
        surface_share: The share of the noise that comes from the surface. The rest is white.
        ship: The course of a source of broadband noise.
        ship_db: Its mean power in 1 Hz, over that of a tone.
        tilt_deg: A positive tilt leans the top of the array away from the source.
    """
    tones_hz, depths_m = np.sort(np.ravel(tones_hz)), np.ravel(phone_depths_m).astype(float)
    if not 0 < tones_hz[0] <= tones_hz[-1] < sample_rate_hz / 2:
        raise InputError(f"the tones must lie between 0 and {sample_rate_hz / 2:g} Hz")
    rng, step = stream(seed, "tow"), max(1, round(STEP_S * sample_rate_hz))
    samples = round(course.time_s[-1] * sample_rate_hz)
    time_s = np.arange(-(-samples // step) + 1) * step / sample_rate_hz
    lean_m = ((depths_m.min() + depths_m.max()) / 2 - depths_m) * np.tan(np.radians(tilt_deg))
    array = _Array(environment, depths_m, lean_m)
    level = None if ship is None else (ship, 10 ** ((snr_db + ship_db) / 10))
    sound = _noise(array, tones_hz, time_s[-1], sample_rate_hz, surface_share, level, rng)
    # A tone of amplitude P has the power |P|²/2, and noise of variance 1 has 2/rate in each hertz.
    amplitude = np.sqrt(4 / sample_rate_hz * 10 ** (snr_db / 10))
    on = (time_s < silent_s[0]) | (time_s >= silent_s[1])
    heard = [array.received(tone_hz, course, time_s) for tone_hz in tones_hz]
    fields = np.stack([field * amplitude * on[:, None] for field, _ in heard], 1)
    phases = np.stack([phase + rng.uniform(0, 2 * np.pi) for _, phase in heard], 1)
    share = np.arange(step)[:, None] / step
    for index, turn in enumerate(np.diff(phases, axis=0)):
        angles = (phases[index] % (2 * np.pi) + share * turn).astype(np.float32)
        waves = np.cos(angles) + 1j * np.sin(angles)
        before, after = waves @ fields[index : index + 2].astype(np.complex64)
        sound[index * step : (index + 1) * step] += before.real + share * (after - before).real
    sound *= NOISE_RMS
    return sound[:samples]


@dataclass(frozen=True)
class _Array:
    environment: Environment
    depths_m: np.ndarray
    lean_m: np.ndarray

    def trapped(self, tone_hz: float) -> tuple[np.ndarray, np.ndarray]:
        """The trapped modes' wavenumbers, and their slownesses dk/dω."""
        modes = solve_modes(self.environment.at(0), tone_hz)
        return modes.k_per_m, 1 / modes.group_speed_m_s

    def received(
        self, tone_hz: float, course: Course, time_s: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The tone is Re P·exp(iφ). Returns the slow P (time, phone), of mean power 1, and φ."""
        range_m, depth_m = course.at(time_s)
        water_k = 2 * np.pi * tone_hz / np.mean(self.environment.at(0).water.sound_speed_m_s)
        # Sound left at the range r − vr/u, which turns its phase by vr · k/u. For steep paths, and
        # for all over a slope, k/u is as in water of one speed.
        moving, k_over_u = (
            np.gradient(range_m, time_s) * range_m,
            water_k**2 / (2 * np.pi * tone_hz),
        )
        if self.environment.range_dependent:
            field = (
                self._marched(tone_hz, range_m, depth_m) * np.exp(1j * moving * k_over_u)[:, None]
            )
        else:
            whole = solve_whole_field(self.environment, tone_hz, 0.9 * range_m.min()).beyond(0)
            k, (trapped, slowness) = whole.k_per_m, self.trapped(tone_hz)
            each = np.full(len(k), k_over_u)
            each[abs(k - trapped[:, None]).argmin(1)] = trapped.real * slowness
            nodes_m = np.linspace(depth_m.min(), depth_m.max(), int(np.ptp(depth_m) / 0.01) + 2)
            sources = whole.shapes(nodes_m)[nodes_m.searchsorted(depth_m)]
            terms = sources * outgoing(k, range_m[:, None]) * np.exp(1j * np.outer(moving, each))
            field = terms @ (whole.shapes(self.depths_m) * np.exp(-1j * np.outer(self.lean_m, k))).T
        field *= np.exp(1j * water_k * range_m)[:, None]
        scale = np.sqrt(np.vecdot(field, field).real.mean())
        return field / scale, 2 * np.pi * tone_hz * time_s - water_k * range_m

    def _marched(self, tone_hz: float, range_m: np.ndarray, depth_m: np.ndarray) -> np.ndarray:
        """The field (time, phone). By reciprocity the phones are the sources of the march."""
        field = np.empty((len(range_m), len(self.depths_m)), complex)
        for lean_m in np.unique(self.lean_m):
            phones = self.lean_m == lean_m
            places = depth_m[:, None], range_m + lean_m, self.depths_m[phones]
            field[:, phones] = solve_pressure(self.environment, tone_hz, *places)[..., 0]
        return field

    def transfer(
        self, tone_hz: float, band_hz: np.ndarray, ship: Course, time_s: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of a ship near a tone: modes (time, mode) that give a mean power of 1, their phases
        (frequency, mode) for each metre of range, and their shapes (mode, phone)."""
        (k, slowness), (range_m, depth_m) = self.trapped(tone_hz), ship.at(time_s)
        modes = solve_modes(self.environment.at(0), tone_hz)
        phones = (modes.shapes(self.depths_m) * np.exp(-1j * np.outer(self.lean_m, k))).T
        if self.environment.range_dependent:
            nodes_m, nearest = np.unique(depth_m.round(1), return_inverse=True)
            terms = LocalModes(self.environment, tone_hz).amplitudes(range_m, nodes_m)
            terms = terms[np.arange(len(range_m)), nearest]
        else:
            terms = modes.shapes(depth_m) * outgoing(k, range_m[:, None])
        terms /= np.sqrt((abs(terms @ phones) ** 2).sum(1).mean()) or 1
        per_m = -2 * np.pi * np.outer(band_hz - tone_hz, slowness - slowness[:1])
        return terms.astype(np.complex64), per_m.astype(np.float32), phones.astype(np.complex64)


def _noise(
    array: _Array,
    tones_hz: np.ndarray,
    duration_s: float,
    rate_hz: float,
    surface_share: float,
    ship: tuple[Course, float] | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Ambient noise of variance 1, and a ship of the given power, from half-overlapping frames.
    Each frequency has the modes of the nearest tone, with their dispersion."""
    hop, phones = round(FRAME_S * rate_hz / 2), len(array.depths_m)
    time_s = np.arange(int(duration_s * rate_hz / hop) + 2) * hop / rate_hz
    bins_hz = fft.rfftfreq(2 * hop, 1 / rate_hz)
    edges = np.r_[0, bins_hz.searchsorted((tones_hz[1:] + tones_hz[:-1]) / 2), len(bins_hz)]
    roots, transfers = [], []
    # The ship's modes pass from one tone's to the next in the middle half of the way between.
    ends_hz = np.interp(
        np.add.outer(np.arange(len(tones_hz)), [-0.25, 0.25]), np.arange(len(tones_hz)), tones_hz
    )
    places = np.interp(bins_hz, ends_hz.ravel(), np.arange(len(tones_hz)).repeat(2))
    for index, tone_hz in enumerate(tones_hz):
        surface = surface_noise_covariance(array.environment.at(0), tone_hz, array.depths_m)
        values, axes = np.linalg.eigh(
            surface_share * surface + (1 - surface_share) * np.eye(phones)
        )
        roots.append((axes * np.sqrt(values.clip(0))).T.astype(np.complex64))
        if ship:
            bins = np.flatnonzero(abs(places - index) < 1)
            sizes = (ship[1] ** 0.5 * np.cos(np.pi / 2 * (places[bins] - index))).astype(np.float32)
            ranges_m = ship[0].at(time_s)[0].astype(np.float32)
            transfers.append(
                (bins, sizes, *array.transfer(tone_hz, bins_hz[bins], ship[0], time_s))
            )
    taper = np.sin(np.pi * (np.arange(2 * hop) + 0.5) / (2 * hop))[:, None].astype(np.float32)
    sound = np.zeros((len(time_s) + 1, hop, phones), np.float32)
    for first in range(0, len(time_s), FRAMES_AT_ONCE):
        frames = slice(first, min(first + FRAMES_AT_ONCE, len(time_s)))
        shape = frames.stop - first, len(bins_hz), phones + 1, 2
        white = rng.standard_normal(shape, np.float32).view(np.complex64)[..., 0]
        spectra = np.empty_like(white[..., 1:])
        for root, band in zip(roots, map(slice, edges, edges[1:]), strict=False):
            spectra[:, band] = white[:, band, 1:] @ root
        for bins, sizes, terms, per_m, shapes in transfers:
            angles = ranges_m[frames, None, None] * per_m
            heard = (terms[frames, None] * (np.cos(angles) + 1j * np.sin(angles))) @ shapes
            spectra[:, bins] += sizes[:, None] * white[:, bins, :1] * heard
        waves = fft.irfft(spectra, axis=1) * (taper * hop**0.5)
        sound[frames] += waves[:, :hop]
        sound[first + 1 : frames.stop + 1] += waves[:, hop:]
    return sound[1:].reshape(-1, phones)
