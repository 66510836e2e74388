"""The Cramér–Rao bound on a source's range and depth, when its amplitudes are unknown."""

import numpy as np


def position_information(field: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """The Fisher information (tone, 2, 2) of one snapshot of `field` (tone, phone).

    `slopes` (tone, 2, phone) are the field's derivatives in range and depth. The noise is white,
    of power 1 on a phone. F = 2 Re(DᴴD), where D holds the slopes less their parts along the field.
    """
    unit = field / np.linalg.norm(field, axis=-1, keepdims=True)
    across = slopes - np.vecdot(unit[:, None], slopes)[..., None] * unit[:, None]
    # What is left at the size of rounding tells nothing, as when a single mode carries the field.
    across *= np.linalg.norm(across, axis=-1, keepdims=True) > 1e-9 * abs(slopes).max()
    return 2 * (across.conj() @ across.mT).real


def position_bound_m(information: np.ndarray) -> np.ndarray:
    """The least standard deviations (..., 2) of unbiased estimates of range and depth, √diag F⁻¹.

    They are infinite where the `information` (..., 2, 2) is singular.
    """
    diagonal = information.diagonal(0, -2, -1)
    determinant = (diagonal.prod(-1) - information[..., 0, 1] ** 2)[..., None]
    regular = determinant > 1e-12 * diagonal.prod(-1, keepdims=True)
    return np.sqrt(
        np.where(regular, diagonal[..., ::-1] / np.where(regular, determinant, 1), np.inf)
    )
