"""Sound files, read in slices."""

import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pingfield.errors import InputError
from pingfield.io.formats.labelled import Array, reading

AUDIO_SUFFIXES = (".wav", ".w64", ".rf64", ".flac", ".aif", ".aiff")

# For each kind of file: where its chunks start, their header, and what their lengths are padded to.
_CHUNKS = {
    b"RIFF": (12, "<4sI", 2),
    b"RF64": (12, "<4sI", 2),
    b"RIFX": (12, ">4sI", 2),
    b"FORM": (12, ">4sI", 2),
    b"riff": (40, "<4s12xQ", 8),
}
_UNSTATED = (0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF)  # What programs write when they cannot seek back.


@contextmanager
def open_audio(path: str | Path) -> Iterator[Array]:
    """A sound file as (channel, sample), with full scale 1 and the attribute `sample_rate_hz`."""
    import soundfile

    path = Path(path)

    def fetch(key: tuple[Any, ...]) -> np.ndarray:
        channels, samples = (*key, slice(None))[:2]
        start, stop, step = samples.indices(sound.frames)
        sound.seek(start)
        return sound.read(max(stop - start, 0), always_2d=True)[::step].T[channels]

    with ExitStack() as stack:
        with reading(path):
            _check_length(path)
            sound = stack.enter_context(soundfile.SoundFile(path))
        attrs = {"sample_rate_hz": float(sound.samplerate)}
        shape = sound.channels, sound.frames
        yield Array(path, "sound", shape, np.dtype(float), fetch, ("channel", "sample"), attrs)


def _check_length(path: Path) -> None:
    """Refuse a file with less or more sound than its header states; libsndfile reads the lesser."""
    with path.open("rb") as file:
        start = file.read(36)
        if start[:4] not in _CHUNKS:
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
        # A chunk or a tag may follow, also where its writer forgot the padding.
        file.seek(at - -stated % padding)
        follows = file.read(16).lstrip(b"\0")[:4]
    named = follows.replace(b"_", b"a").rstrip().isalnum() or follows[:3] in (b"ID3", b"TAG")
    if held < stated and stated not in _UNSTATED:
        raise InputError(
            f"{path}: is cut short: it holds {held / stated:.0%} of the sound that its header "
            f"states ({held} of {stated} bytes). To use that part, save it again in a sound editor"
        )
    if held > stated + 16 and not named:
        raise InputError(
            f"{path}: holds {held} bytes of sound, but its header states {stated}, as when a "
            "recorder stops before closing its file. Repair the header, as sox --ignore-length does"
        )
