"""Whether a source moves during a recording, which `locate` takes to be of one position.

No ocean is needed. Half of a window's snapshots give the pattern of each tone on the array. If the
source stays, that pattern matches the other half of every window as well as its own.
"""

from dataclasses import replace

import numpy as np

from pingfield.inference.model.windows import PARTS, Windows, from_snapshots
from pingfield.inference.tracking.doppler import listen
from pingfield.inference.tracking.spectra import Sound

MOST_WINDOWS, TOP_SPEED_M_S = 24, 10
# A window holds a source if its halves match by this many standard deviations.
HEARD = 4
# A source has moved if distant windows match less than this share as well.
KEPT = 0.8


def sound_moves(sound: Sound, tones_hz: np.ndarray) -> bool:
    """From some windows that are spread over the `sound`."""
    sound = replace(sound, starts_s=sound.starts_s[:: -(-len(sound.starts_s) // MOST_WINDOWS)])
    bases = [np.eye(sound.phones, dtype=np.complex64)] * len(tones_hz)
    return _moves(listen(sound, tones_hz, bases, TOP_SPEED_M_S).windows)


def snapshots_move(pressure: np.ndarray) -> bool:
    """From `pressure` (tone, snapshot, phone), in the order of time."""
    tones, count, phones = pressure.shape
    if count < 2 * PARTS:
        return False
    length = count / min(MOST_WINDOWS, max(2, count // (2 * PARTS)))
    white = np.tile(np.eye(phones), (tones, 1, 1))
    return _moves(from_snapshots(pressure, np.arange(count), length, white))


def _moves(windows: Windows) -> bool:
    matches = np.zeros((len(windows), len(windows)))  # (window heard, window of the pattern)
    for tone in windows.tones:
        first, second = (
            tone.vectors[:, half::2].reshape(len(windows), -1, len(tone.basis)) for half in (0, 1)
        )
        signs = np.tile(windows.signs, PARTS // 2)
        strongest = np.linalg.svd(first[:, signs > 0], full_matrices=False).Vh[:, 0]
        patterns = np.linalg.solve(tone.whitening, strongest[..., None])[..., 0]
        patterns = tone.replicas(np.tile(patterns @ tone.basis.conj(), (len(windows), 1, 1)))
        matches += abs(patterns.conj() @ second.mT) ** 2 @ signs
    snapshots = len(windows.tones) * windows.counts[:, 1::2].sum(1, keepdims=True)
    matches = matches / np.maximum(snapshots, 1) - (1 - windows.taken)
    heard = matches.diagonal() * np.sqrt(snapshots[:, 0]) > HEARD
    if heard.sum() < max(2, len(windows) / 4):
        return False
    matches = matches[heard][:, heard]
    own = matches.diagonal()
    apart = abs(np.subtract.outer(*[np.arange(len(own))] * 2)) >= len(own) // 2
    others = matches.mean(1, where=apart)
    # Windows that are only just heard were chosen for their luck, which must not pass for motion.
    doubt = np.sqrt(((1 + 2 * own) / snapshots[heard, 0]).sum())
    return bool(others.sum() < KEPT * own.sum() - HEARD * doubt)
