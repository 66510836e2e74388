"""Ambient noise from the sea surface, after Kuperman and Ingenito (1980)."""

import numpy as np
from numpy.typing import ArrayLike

from pingfield.errors import InputError
from pingfield.ocean.attenuation import DB_PER_NEPER, thorp_db_per_km
from pingfield.ocean.environment import Environment
from pingfield.ocean.mesh import Complexes
from pingfield.ocean.modes import solve_modes

_SHEET_WAVELENGTHS = 0.01  # The sources' depth: so shallow that they radiate as dipoles.


def surface_noise_covariance(
    environment: Environment,
    frequency_hz: float,
    depths_m: ArrayLike,
    x_m: ArrayLike = 0.0,
    y_m: ArrayLike = 0.0,
) -> Complexes:
    """E[p pᴴ] (phones, phones) of wind and wave noise, scaled so that the phones' mean power is 1.

    Uncorrelated sources cover a plane just under the surface. `x_m` and `y_m` are the phones'
    horizontal places; by default the array is vertical. No mode loses less than Thorp's absorption,
    since an endless sheet over a lossless sea would be infinitely loud.

    With aᵢₘ = ψₘ(zᵢ) ψₘ(sheet), and phones i and j a horizontal distance R apart,
    Cᵢⱼ ∝ Σₘₙ aᵢₘ aⱼₙ* [K₀(ikₘR) − K₀(ikₙR)*] / (kₘ² − kₙ*²).
    """
    from scipy.special import kv

    try:
        places = np.array(np.broadcast_arrays(*map(np.ravel, (depths_m, x_m, y_m))), float)
    except ValueError:
        raise InputError("give one depth, x and y for each phone, or one for all") from None
    if not (places.size and np.isfinite(places).all()):
        raise InputError("give at least one phone, at a finite place")
    depths, x, y = places
    modes = solve_modes(environment, frequency_hz)
    if not len(modes):
        raise InputError(f"no mode is trapped at {frequency_hz:g} Hz in this environment")
    least_loss = thorp_db_per_km(frequency_hz) / 1000 / DB_PER_NEPER
    k = modes.k_per_m.real + 1j * np.minimum(modes.k_per_m.imag, -least_loss)
    sheet_m = _SHEET_WAVELENGTHS * environment.water.sound_speed_m_s[0] / frequency_hz
    heard = modes.shapes(depths) * modes.shapes(sheet_m)
    partners = heard.conj() @ (1 / (k**2 - k.conj()[:, None] ** 2))

    half = np.empty((len(depths), len(depths)), complex)
    for phone, distances_m in enumerate(np.hypot(x - x[:, None], y - y[:, None])):
        apart = distances_m > 1e-6 * sheet_m
        across = np.tile(-np.log(1j * k), (len(depths), 1))  # K₀, less what cancels as R → 0.
        across[apart] = kv(0, 1j * k * distances_m[apart, None])
        half[phone] = (across * partners) @ heard[phone]
    covariance = half + half.conj().T
    if not (power := covariance.diagonal().real.mean()) > 0:
        raise InputError("the phones hear no surface noise at these depths")
    return covariance / power
