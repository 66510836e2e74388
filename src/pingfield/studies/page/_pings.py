"""Simulated pings of ideally normalized Rayleigh noise, with and without a steady echo."""

from collections.abc import Iterator, Sequence

import numpy as np

from pingfield.active.bias import noncentrality
from pingfield.active.detectors import Detector
from pingfield.streams import stream

_BATCH_CELLS = 120_000


def noise_pings(seed: int, pings: int, samples: int) -> Iterator[np.ndarray]:
    """Noise, in batches of shape (ping, `samples`)."""
    size = _BATCH_CELLS // samples + 1
    for batch, first in enumerate(range(0, pings, size)):
        yield stream(seed, "noise", batch).exponential(2, (min(size, pings - first), samples))


def count_detections(
    seed: int,
    pings: int,
    margin: int,
    duration: int,
    snrs_db: Sequence[float],
    tests: Sequence[tuple[Detector, np.ndarray | None]],
) -> np.ndarray:
    """Detections and trials, shape (2, snr, test). A test is a detector and its design SNRs.

    The echo lies between two margins of noise, in which the statistic settles and returns to zero.
    A trial is a ping with no alarm before the echo. An alarm after the echo counts if the statistic
    has not been at zero since.
    """
    counts = np.zeros((2, len(snrs_db), len(tests)), int)
    for batch, x in enumerate(noise_pings(seed, pings, 2 * margin + duration)):
        in_phase, quadrature = stream(seed, "echo", batch).standard_normal((2, len(x), duration))
        for row, snr_db in enumerate(snrs_db):
            echo = (in_phase + np.sqrt(noncentrality(snr_db))) ** 2 + quadrature**2
            x[:, margin : margin + duration] = echo
            for column, (detector, tuned_snr_db) in enumerate(tests):
                found = detector.detect(x, tuned_snr_db)
                first = found[np.unique(found["ping"], return_index=True)[1]]
                early = np.count_nonzero(first["alarm"] < margin)
                hits = np.count_nonzero(first["start"] < margin + duration)
                counts[:, row, column] += hits - early, len(x) - early
    return counts
