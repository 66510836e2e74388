"""Sound files, read in slices."""

import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from pingfield.errors import InputError
from pingfield.io.formats.labelled import Array

AUDIO_SUFFIXES = (".wav", ".w64", ".rf64", ".flac", ".aif", ".aiff")

# For each kind of file: where its chunks start, their header, and what their lengths are padded to.
_CHUNKS = {
    b"RIFF": (12, "<4sI", 2),
    b"RF64": (12, "<4sI", 2),
    b"RIFX": (12, ">4sI", 2),
    b"FORM": (12, ">4sI", 2),
    b"riff": (40, "<4s12xQ", 8),
}
# A program that writes to a pipe states a length near one of these, rounded to whole frames.
_PLACEHOLDERS = 0x7F000000, 2**31, 2**32, 2**63, 2**64


def open_audio(path: Path, stack: ExitStack) -> Iterator[Array]:
    """The array "sound" (channel, sample), with full scale 1 and the attribute `sample_rate_hz`."""
    import soundfile

    def fetch(key: tuple[Any, slice]) -> np.ndarray:
        start, stop, step = key[1].indices(frames)
        sound.seek(start if start < stop else 0)
        return sound.read(max(stop - start, 0), always_2d=True)[::step].T[key[0]]

    _check_length(stack.enter_context(path.open("rb")))
    sound = stack.enter_context(soundfile.SoundFile(path))
    if (frames := sound.frames) > 2**62:
        # A FLAC stream must be counted. Its end cannot be sought, as soundfile does after a read.
        sound.seekable = lambda: False
        frames = sum(iter(lambda: len(sound.read(2**16)), 0))
    shape, attrs = (sound.channels, frames), {"sample_rate_hz": float(sound.samplerate)}
    yield Array(path, "sound", shape, np.dtype(float), fetch, ("channel", "sample"), attrs)


def _check_length(file: BinaryIO) -> None:
    """Refuse a file with less or more sound than its header states; libsndfile reads the lesser."""
    if (start := file.read(36))[:4] not in _CHUNKS:
        return
    at, layout, padding = _CHUNKS[start[:4]]
    header, name, end = struct.calcsize(layout), b"", file.seek(0, os.SEEK_END)
    while name not in (b"data", b"SSND"):
        if file.seek(at) + header > end:
            return
        name, stated = struct.unpack(layout, file.read(header))
        if start[:4] == b"riff":  # Wave64 counts the header in.
            stated = max(stated - header, 0)
        elif start[:4] == b"RF64" and name == b"data":
            stated = int.from_bytes(start[28:], "little")
        held, at = end - at - header, at + header + stated + -stated % padding
    if held < stated and all(abs(stated - length) > 2**16 for length in _PLACEHOLDERS):
        raise InputError(
            f"is cut short: it holds {held / stated:.0%} of the sound that its header states "
            f"({held} of {stated} bytes). To use that part, save it again in a sound editor"
        )
    # A chunk or a tag may follow, also where its writer forgot the padding.
    file.seek(end - max(held - stated, 0))
    follows = file.read(16).lstrip(b"\0")[:4]
    named = follows.replace(b"_", b"a").rstrip().isalnum() or follows[:3] in (b"ID3", b"TAG")
    if held > stated + 16 and not (named and stated):
        raise InputError(
            f"holds {held} bytes of sound, but its header states {stated}, as when a recorder "
            "stops before closing its file. Repair the header, as sox --ignore-length does"
        )
