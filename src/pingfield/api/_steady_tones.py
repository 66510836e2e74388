"""The check of `locate` and `invert` that a recording is of tones from a source at rest."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import xarray as xr

from pingfield.errors import InputError, option
from pingfield.inference.tracking.movement import snapshots_move, sound_moves
from pingfield.inference.tracking.spectra import Sound
from pingfield.io.array_data import ArrayData
from pingfield.io.formats.audio import AUDIO_SUFFIXES
from pingfield.io.long_recordings import open_long_recording
from pingfield.options.array import InvertOptions, LocateOptions, LongReading

WINDOW_S = 5
MOVES = (
    "the source moves during this recording, so no one position fits; follow it with "
    "`pingfield track`, or locate a few seconds of it"
)
# A match this near the best possible is to the loudest sound, which is no tone if it keeps this
# share of its power beside the tones.
NEAR_BEST, BESIDE = 0.8, 0.4


def withhold_unless_steady(
    result: xr.Dataset, recorded: ArrayData, options: LocateOptions | InvertOptions
) -> xr.Dataset:
    """Mark the result as withheld if the source moves or is broadband, with that as its note."""
    data = options.data
    sound = isinstance(data, str | os.PathLike) and Path(data).suffix.lower() in AUDIO_SUFFIXES
    heard = recorded.observation
    if _sound_moves(options) if sound else heard.phased and snapshots_move(heard.vectors):
        reason = MOVES
    elif sound and _broadband(recorded, result.tone_bartlett.to_numpy()):
        reason = (
            "the best match is to a sound that is as loud beside the tones as at them, such as a "
            f"ship's; check {option('tones_hz')}, or use a longer recording"
        )
    else:
        return result
    cleared = {name: np.int8(0) for name in ("fits", "fits_only_conjugated") if name in result}
    return result.assign(cleared | {"withheld": np.int8(1)}).assign_attrs(notes=reason)


def _broadband(recorded: ArrayData, bartlett: np.ndarray) -> bool:
    """Whether a match of this power (tone) is to a sound that is also heard beside the tones."""
    heard, noise = recorded.observation, np.asarray(recorded.noise_covariance)
    powers, axes = np.linalg.eigh(heard.vectors.mT @ heard.vectors.conj() / heard.snapshots)
    floor = np.trace(noise, 0, 1, 2).real / heard.phones
    beside = np.vecdot(axes[..., -1], np.matvec(noise, axes[..., -1])).real
    loudest = np.mean(bartlett * powers.sum(1) / powers[:, -1]) > NEAR_BEST
    return bool(loudest and np.mean(beside - floor > BESIDE * abs(powers[:, -1] - floor)) >= 0.5)


def _sound_moves(options: LocateOptions | InvertOptions) -> bool:
    reading = options.part(LongReading).model_copy(
        update={"conjugate": False, "window_s": WINDOW_S}
    )
    # A sound that is too short, or whose tones are too close, cannot show it.
    with suppress(InputError), open_long_recording(options.data, reading) as found:
        return isinstance(found.data, Sound) and sound_moves(found.data, found.frequency_hz)
    return False
