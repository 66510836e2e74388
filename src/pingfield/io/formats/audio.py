"""Sound files, read in slices."""

import mmap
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
# A program that writes to a pipe states 0, or a length near one of these in whole frames.
_PLACEHOLDERS = 0x7F000000, 2**31, 2**32, 2**63, 2**64


def open_audio(path: Path, stack: ExitStack) -> Iterator[Array]:
    """The array "sound" (channel, sample), with full scale 1 and the attribute `sample_rate_hz`."""
    import soundfile

    def fetch(key: tuple[Any, slice]) -> np.ndarray:
        start, stop, step = key[1].indices(frames)
        sound.seek(start if start < stop else 0)
        return sound.read(max(stop - start, 0), always_2d=True)[::step].T[key[0]]

    sound = stack.enter_context(soundfile.SoundFile(_whole(stack.enter_context(path.open("rb")))))
    if (frames := sound.frames) > 2**62:
        # A FLAC stream must be counted. Its end cannot be sought, as soundfile does after a read.
        sound.seekable = lambda: False
        frames = sum(iter(lambda: len(sound.read(2**16)), 0))
    shape, attrs = (sound.channels, frames), {"sample_rate_hz": float(sound.samplerate)}
    yield Array(path, "sound", shape, np.dtype(float), fetch, ("channel", "sample"), attrs)


def _whole(file: BinaryIO) -> Any:
    """What libsndfile is to open. It reads the lesser of the sound and what the header states.

    Where those differ the file is refused, unless the length is a placeholder.
    """
    if (start := file.read(36))[:4] not in _CHUNKS:
        return file.name
    at, layout, padding = _CHUNKS[start[:4]]
    header, name, end = struct.calcsize(layout), b"", file.seek(0, os.SEEK_END)
    while name not in (b"data", b"SSND"):
        if file.seek(at) + header > end:
            return file.name
        name, stated = struct.unpack(layout, file.read(header))
        if start[:4] == b"riff":  # Wave64 counts the header in.
            stated = max(stated - header, 0)
        elif start[:4] == b"RF64" and name == b"data":
            stated = int.from_bytes(start[28:], "little")
        held, at = end - at - header, at + header + stated + -stated % padding
    placeholder = not stated or any(abs(stated - length) <= 2**16 for length in _PLACEHOLDERS)
    if held < stated and not placeholder:
        raise InputError(
            f"is cut short: it holds {held / stated:.0%} of the sound that its header states "
            f"({held} of {stated} bytes). To use that part, save it again in a sound editor"
        )
    # A chunk or a tag may follow, also where its writer forgot the padding.
    file.seek(end - max(held - stated, 0))
    follows = file.read(16).lstrip(b"\0")[:4]
    named = follows.replace(b"_", b"a").rstrip().isalnum() or follows[:3] in (b"ID3", b"TAG")
    if held <= stated + 16 or (named and stated):
        return file.name
    if placeholder and start[:4] == b"RIFF" and held < 2**32:
        mended = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)  # The file stays as it is.
        mended[end - held - 4 : end - held] = held.to_bytes(4, "little")
        return mended
    raise InputError(
        f"holds {held} bytes of sound, but its header states {stated}, as when a recorder "
        "stops before closing its file. Repair the header, as sox --ignore-length does"
    )
