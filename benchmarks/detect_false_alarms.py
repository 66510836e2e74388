"""The share of pings with an alarm from `pingfield.detect`, over the `pfa` that was asked for.

`benchmarks/detect_false_alarms.py [PINGS [WORD]]` runs the cases whose name holds WORD. The
backgrounds are made here with plain convolutions, not with the package's ping simulator.
"""

import sys

import numpy as np
from scipy.signal import fftconvolve
from scipy.stats import binomtest

import pingfield
from pingfield.active.pulses import Pulse

PFA, BATCH, RATE_HZ = 0.01, 500, 1000.0
rng = np.random.default_rng(0)


def white(samples):
    return rng.standard_normal((BATCH, 2 * samples), np.float32).view(np.complex64)


def cells(power, count=3000, **options):
    """Independent cells with a given power at each."""
    amplitude = np.sqrt(power(np.arange(count, dtype=float))).astype(np.float32)
    return lambda: (white(count) * amplitude, options)


def reverberation(pulse, samples, filtered=False, level=1e4, **options):
    """Scatterers that fall as t^-3 from `level` times the noise, each returning the pulse."""
    replica = pulse.replica(RATE_HZ, baseband=True)[None].astype(np.complex64)
    strength = level * pulse.band_hz / RATE_HZ * (1 + np.arange(samples) / (samples / 40)) ** -3

    def make():
        scatterers = white(samples) * np.sqrt(strength, dtype=np.float32)
        raw = fftconvolve(scatterers, replica, axes=1)[:, :samples] + white(samples)
        if filtered:
            return fftconvolve(raw, replica[:, ::-1].conj(), "valid", axes=1), options
        return raw, {"replica": replica} | options

    return make


def passband():
    raw, options = reverberation(LFM, 7500)()
    carrier = np.exp(2j * np.pi * 0.25 * np.arange(7500)).astype(np.complex64)
    return (raw * carrier).real, options | {"centre_frequency_hz": 250}


LFM = Pulse(duration_s=0.6, bandwidth_hz=330)
CW = Pulse(kind="cw", duration_s=0.008)
HANN = Pulse(duration_s=0.6, bandwidth_hz=800, taper=1)
HFM = Pulse(kind="hfm", duration_s=0.4, bandwidth_hz=500, centre_hz=750)
CASES = {
    "cells: level": cells(np.ones_like),
    "cells: 40 dB exponential decay": cells(lambda n: 10 ** (-n / 750)),
    "cells: 40 dB in 600 cells": cells(lambda n: 10 ** (-n / 150), 600),
    "cells: t^-3 from the first cell": cells(lambda n: (n + 1) ** -3),
    "cells: t^-2 from cell 100": cells(lambda n: (n + 100) ** -2),
    "cells: t^-2 from cell 20, 1000 cells": cells(lambda n: (n + 20) ** -2, 1000),
    "cells: t^-3 in 300 cells": cells(lambda n: (n + 1) ** -3, 300),
    "cells: t^-3 in 400 cells": cells(lambda n: (n + 1) ** -3, 400),
    "cells: t^-2 from cell 20, 400 cells": cells(lambda n: (n + 20) ** -2, 400),
    "cells: a rise of 25 dB, then t^-3": cells(lambda n: 1 + n**2 / 9 / (1 + n / 300) ** 5),
    "cells: 60 dB decay into noise": cells(lambda n: 1 + 1e6 * np.exp(-n / 70)),
    "cells: 40 dB, with a dropout": cells(lambda n: 10 ** (-n / 750) * (abs(n - 1500) > 100)),
    "cells: 40 dB, window 25": cells(lambda n: 10 ** (-n / 750), window=25),
    "cells: 40 dB, window 200": cells(lambda n: 10 ** (-n / 750), window=200),
    "cells: 40 dB, design SNR 3 dB": cells(lambda n: 10 ** (-n / 750), design_snr_db=3),
    "raw: LFM": reverberation(LFM, 7500),
    "raw: LFM, real passband": passband,
    "raw: LFM a third of the ping long": reverberation(LFM, 1800),
    "raw: HFM": reverberation(HFM, 4000, bandwidth_hz=500),
    "raw: Hann-weighted LFM": reverberation(HANN, 4000, bandwidth_hz=800),
    "raw: CW": reverberation(CW, 6000),
    "raw: CW, 10 dB more reverberation": reverberation(CW, 12_000, level=1e5),
    "filtered: white noise through a moving average of 8": lambda: (
        fftconvolve(white(12_000), np.ones((1, 8), np.float32), "valid", axes=1),
        {},
    ),
    "filtered: each cell repeated 4 times": lambda: (white(1500).repeat(4, axis=1), {}),
    "filtered: 3 times oversampled, no bandwidth": reverberation(LFM, 6000, True),
    "filtered: the same, with it": reverberation(LFM, 6000, True, bandwidth_hz=330),
    "filtered: Hann-weighted, no bandwidth": reverberation(HANN, 4000, True),
}

if __name__ == "__main__":
    pings, word = int(sys.argv[1]) if sys.argv[1:] else 20_000, "".join(sys.argv[2:])
    for name, make in CASES.items():
        if word in name:
            alarms = 0
            for _ in range(pings // BATCH):
                samples, options = make()
                echoes = pingfield.detect(samples, sample_rate_hz=RATE_HZ, pfa=PFA, **options)
                alarms += len(np.unique(echoes.ping))
            low, high = np.array(binomtest(alarms, pings).proportion_ci()) / PFA
            print(f"{name:46} {alarms / pings / PFA:5.2f}  ({low:.2f} to {high:.2f})", flush=True)
