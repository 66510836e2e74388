"""What `locate` says of a recording in which the source moves."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from pingfield.errors import InputError
from pingfield.io.array_data import ArrayData
from pingfield.io.formats.audio import AUDIO_SUFFIXES
from pingfield.io.long_recordings import LongReading, open_long_recording
from pingfield.mfp.inference.tracking.movement import snapshots_move, sound_moves
from pingfield.mfp.inference.tracking.spectra import Sound

WINDOW_S = 5
NOTE = (
    "the source moves during this recording, so no one position fits; follow it with "
    "`pingfield track`, or locate a few seconds of it"
)


def unless_moving(
    result: xr.Dataset, data: Any, recorded: ArrayData, reading: Mapping[str, Any]
) -> xr.Dataset:
    """The `result`, with movement in place of all other explanations if the source moves."""
    if not _moves(data, recorded, reading):
        return result
    return result.assign(fits=np.int8(0), fits_only_conjugated=np.int8(0)).assign_attrs(notes=NOTE)


def _moves(data: Any, recorded: ArrayData, reading: Mapping[str, Any]) -> bool:
    if not (isinstance(data, str | os.PathLike) and Path(data).suffix.lower() in AUDIO_SUFFIXES):
        return recorded.observation.phased and snapshots_move(recorded.observation.vectors)
    options = LongReading.parse({**reading, "conjugate": False, "window_s": WINDOW_S})
    # A sound that is too short, or whose tones are too close, cannot show it.
    with suppress(InputError), open_long_recording(data, options) as found:
        return isinstance(found.data, Sound) and sound_moves(found.data, found.frequency_hz)
    return False
