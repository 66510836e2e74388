"""A processor of your own: MVDR with a constraint on its white-noise gain.

Plain MVDR cancels the source itself when the ocean is not quite the modelled one. This one adds,
at each cell, the least diagonal loading that keeps the weights' gain against white noise within
`loss_db` of Bartlett's. It wants as many snapshots as phones. To compare it with ours:

    pingfield sweep examples/white_noise_constraint.yaml
"""

import numpy as np

LOADINGS = np.geomspace(1e-4, 10, 21, dtype=np.float32)  # As shares of the covariance's trace.


def white_noise_constraint(data, replicas, loss_db=2):
    """The output power wᴴKw at each cell, multiplied over the tones, as (..., range, depth)."""
    covariance = data.vectors.mT @ data.vectors.conj() / data.energy[..., None, None]
    values, axes = np.linalg.eigh(covariance)
    values = values.clip(min=0).astype(np.float32)[..., None, :]

    # With w = (K + εI)⁻¹G / Gᴴ(K + εI)⁻¹G, each term is a sum over the eigenvectors of K.
    shares = np.abs(replicas.correlate(axes.mT)) ** 2  # (..., tone, eigenvector, cell)
    inverse = 1 / (values + LOADINGS[:, None])  # (..., tone, loading, eigenvector)
    scale = np.maximum(inverse @ shares, 1e-9) ** 2  # A cell may have no field.
    noise_power = inverse**2 @ shares / scale
    power = (values * inverse**2) @ shares / scale

    # More loading passes less noise, so the first loading that is allowed is the least.
    least = (noise_power <= 10 ** (loss_db / 10)).argmax(-2, keepdims=True)
    tone_power = np.take_along_axis(power, least, -2)[..., 0, :]
    return replicas.on_grid(tone_power.prod(-2))
