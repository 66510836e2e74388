"""Random streams that do not depend on cores, batch size or order."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    """The generator of realization `index`. Streams for different purposes are independent."""
    key = (zlib.crc32(purpose.encode()), int(index))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
