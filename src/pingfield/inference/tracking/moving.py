"""The replicas of a source that moves."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from pingfield.inference.forward import ForwardModel, turned
from pingfield.ocean import Environment, solve_modes

NUDGE = 1e-5


def fields_along(
    model: ForwardModel,
    paths: np.ndarray,
    points: np.ndarray,
    offsets_s: np.ndarray,
    anchor: np.ndarray,
) -> Iterator[np.ndarray]:
    """For each tone, replicas (window, part, case, phone) of any length.

    Each case has one of `paths` (case, window, 3) of range, range rate and depth, and the ocean of
    one of `points` (case, axis), expanded from `anchor`. `offsets_s` is (window, part).

    A mode of group speed u left the source when its range was less by vr/u, which turns the mode by
    vr·k/u. That is much the same for all modes, but the rest would bias the ocean.
    """
    factors = model.many_factors(points, paths[..., 2], anchor.repeat(len(points)))
    range_m, rate_m_s = paths[..., :1], paths[..., 1:2]
    ranges_m = np.maximum(range_m + rate_m_s * offsets_s, 1)[..., None]
    for tone_hz, (k, sources, phones) in zip(model.frequencies_hz, factors, strict=True):
        lag = np.interp(k[0].real, *_dispersion(model.unknowns.environment, tone_hz))
        k = k[:, None, None]
        travel = turned(ranges_m * (rate_m_s[..., None] * lag - k.real))
        # The floor keeps out denormal numbers, which are slow.
        decay = (k.imag - k.imag.max()).astype(np.float32) * ranges_m.astype(np.float32)
        travel *= np.exp(np.maximum(decay, -20)) * sources[:, :, None]
        fields = travel.reshape(len(k), -1, k.shape[-1]) @ phones.mT
        yield fields.swapaxes(0, 1).reshape(*offsets_s.shape, len(k), -1)


@lru_cache(512)
def _dispersion(environment: Environment, tone_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Rising k, and k/u less its value in water of one speed, which steep paths have."""
    low, high = (solve_modes(environment, tone_hz * x).k_per_m.real for x in (1, 1 + NUDGE))
    if not 1 < len(low) <= len(high):
        return np.zeros(1), np.zeros(1)
    omega, speed_m_s = 2 * np.pi * tone_hz, np.mean(environment.water.sound_speed_m_s)
    excess = (high[: len(low)] ** 2 - low**2) / (2 * omega * NUDGE) - omega / speed_m_s**2
    return np.r_[2 * low[-1] - low[-2], low[::-1]], np.r_[0, excess[::-1]]
