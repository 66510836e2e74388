"""Sound files, read in slices."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pingfield.io.formats.containers import Array, reading

AUDIO_SUFFIXES = (".wav", ".w64", ".rf64", ".flac", ".aif", ".aiff")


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
            path.open("rb").close()
            sound = stack.enter_context(soundfile.SoundFile(path))
        attrs = {"sample_rate_hz": float(sound.samplerate)}
        shape = sound.channels, sound.frames
        yield Array(path, "sound", shape, np.dtype(float), fetch, ("channel", "sample"), attrs)
