"""Ambient noise from the sea surface, after Kuperman and Ingenito (1980)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import j0

from pingfield.errors import InputError
from pingfield.ocean.attenuation import DB_PER_NEPER, thorp_db_per_km
from pingfield.ocean.environment import Environment
from pingfield.ocean.hankel import outgoing
from pingfield.ocean.modes import solve_modes
from pingfield.ocean.profile import Complexes, Floats
from pingfield.ocean.whole_field import least_range_m, solve_whole_field

_SHEET_WAVELENGTHS = 1e-6  # The sources' depth: so shallow that they radiate as dipoles.
_TAPER_NEPERS = 4.4  # At the nearest range solved for. Terms that decay faster are tapered.


def surface_noise_covariance(
    environment: Environment,
    frequency_hz: float,
    depths_m: ArrayLike,
    x_m: ArrayLike = 0.0,
    y_m: ArrayLike = 0.0,
) -> Complexes:
    """The CSDM E[p pᴴ] (phones, phones) of wind and wave noise, scaled to a mean power of 1.

    Uncorrelated sources cover a plane just under the surface. `x_m` and `y_m` are the phones'
    horizontal places; by default the array is vertical. No term loses less than Thorp's absorption,
    since an endless sheet over a lossless sea would be infinitely loud. The sum is over the
    whole field, so it holds the noise from overhead too.

    With aᵢₘ = ψₘ(zᵢ) ψₘ(sheet), and phones i and j a horizontal distance R apart,
    Cᵢⱼ ∝ Σₘₙ aᵢₘ aⱼₙ* [K₀(ikₘR) − K₀(ikₙR)*] / (kₘ² − kₙ*²).
    """
    environment.require_flat("surface noise")
    try:
        places = np.array(np.broadcast_arrays(*map(np.ravel, (depths_m, x_m, y_m))), float)
    except ValueError:
        raise InputError("give one depth, x and y for each phone, or one for all") from None
    if not (places.size and np.isfinite(places).all()):
        raise InputError("give at least one phone, at a finite place")
    depths, x, y = places
    if not (0 < frequency_hz < np.inf and depths.min() >= 0):
        raise InputError("the frequency must be positive, and no phone above the surface")
    wavelength_m = environment.water.sound_speed_m_s[0] / frequency_hz
    # The sound of the sources overhead varies over the depth of a phone, or over its Fresnel zone.
    base_m = max(environment.interfaces_m[-1], depths.max())
    # A phone in a pressure-release surface hears nothing.
    shallowest_m = depths.min(initial=base_m, where=(depths > 0) | (environment.surface == "rigid"))
    nearest_m = 0.4 * min(shallowest_m, np.sqrt(shallowest_m * wavelength_m))
    zone_m = least_range_m(base_m) / 0.4
    if shallowest_m < (least_m := max(zone_m, zone_m**2 / wavelength_m)):
        raise InputError(
            f"a phone at {shallowest_m:g} m is too near the sources of surface noise; in a "
            f"waveguide this deep, start at {1.05 * least_m:.2g} m or more"
        )
    whole = solve_whole_field(environment, frequency_hz, nearest_m, depths.max())
    # Every mode has at least the water's own absorption α, with which Im k² = −2 k₀ α.
    least = 4 * np.pi / wavelength_m * thorp_db_per_km(frequency_hz) / 1000 / DB_PER_NEPER
    squared = whole.k_per_m**2
    k = np.where(abs(squared.imag) < least, np.sqrt(squared.real - 1j * least), whole.k_per_m)
    # A sum that ends smoothly converges right under a source too.
    taper = np.exp(-((k.imag * nearest_m / _TAPER_NEPERS) ** 4))
    sheet_m = _SHEET_WAVELENGTHS * wavelength_m
    shapes = whole.shapes(np.append(depths, sheet_m))
    amplitudes = shapes[:-1] * shapes[-1] * taper
    blocks = np.array_split(k, len(k) // 256 + 1)
    cross_terms = np.hstack(
        [amplitudes.conj() @ (1 / (m**2 - k.conj()[:, None] ** 2)) for m in blocks]
    )

    half = np.empty((len(depths), len(depths)), complex)
    for phone, distances_m in enumerate(np.hypot(x - x[:, None], y - y[:, None])):
        apart = distances_m > sheet_m
        across = np.tile(-2 * np.log(1j * k), (len(depths), 1))  # Less what cancels as R → 0.
        across[apart] = outgoing(k, distances_m[apart, None])  # 2 K₀(ikR)
        half[phone] = (across * cross_terms) @ amplitudes[phone]
    covariance = half + half.conj().T
    if not (power := covariance.diagonal().real.mean()) > 0:
        raise InputError("the phones hear no surface noise at these depths")
    return covariance / power


def distant_noise_covariance(
    environment: Environment,
    frequency_hz: float,
    depths_m: Floats,
    x_m: ArrayLike = 0.0,
    y_m: ArrayLike = 0.0,
    *,
    equipartition: bool = False,
) -> Complexes:
    """The same for distant ships and wind, 0.5 m deep, which are heard in the trapped modes alone.

    Cᵢⱼ ∝ Σₘ ψₘ(zᵢ) ψₘ(zⱼ)* J₀(kₘR) |ψₘ(0.5 m)|² / (|Im kₘ| Re kₘ)

    With `equipartition`, scattering on the way has given every mode the same power.
    """
    if not len(modes := solve_modes(environment, frequency_hz)):
        raise InputError(f"no mode is trapped at {frequency_hz:g} Hz in this environment")
    k, shapes = modes.k_per_m, modes.shapes(np.r_[0.5, depths_m])
    least_loss = thorp_db_per_km(frequency_hz) / 1000 / DB_PER_NEPER
    powers = abs(shapes[0]) ** 2 / np.maximum(-k.imag, least_loss) / k.real
    powers = np.ones(len(k)) if equipartition else powers
    apart_m = np.hypot(*(np.subtract.outer(along, along) for along in (x_m, y_m)))
    covariance = sum(
        power * np.outer(shape, shape.conj()) * j0(wavenumber * apart_m)
        for power, shape, wavenumber in zip(powers, shapes[1:].T, k.real, strict=True)
    )
    return covariance / np.diagonal(covariance).real.mean()
