"""The front end against SciPy's, `detect` against its imports, and how both scale."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from commands import python
from scipy.signal import oaconvolve, resample_poly
from timing import Ratio, cpu_seconds

import pingfield
from pingfield.active.frontend import FrontEnd
from pingfield.active.pulses import Pulse

RATE_HZ = 48_000
PULSE = Pulse(duration_s=0.25, bandwidth_hz=2000, centre_hz=8000)
SWEEP = {"pulse": "lfm", "duration_s": 0.25, "bandwidth_hz": 2000, "centre_frequency_hz": 8000}
BANKS = {
    "CW": {"pulse": "cw", "duration_s": 0.1, "centre_frequency_hz": 3000},
    "LFM": SWEEP | {"duration_s": 1, "bandwidth_hz": 1000},
}
FLAGS = ["--pulse=lfm", "--duration=0.25", "--bandwidth=2000", "--centre-frequency=8000"]
IMPORTS = "import pingfield.cli.detect, pingfield.api.detect, soundfile, rich.progress"
# numba imports most of itself only when the first kernel is loaded.
NUMBA = "import numba; numba.core.registry.cpu_target.target_context.refresh()"


def with_scipy(samples):
    """Baseband, decimate to twice the band, matched filter, and keep every other sample."""
    baseband = samples * np.exp(-2j * np.pi * 8000 / RATE_HZ * np.arange(len(samples)))
    replica = PULSE.replica(4000, baseband=True)
    return oaconvolve(resample_poly(baseband, 1, 12), replica[::-1].conj())[::2]


def tenfold(name, work, small, large, repeats=3):
    times = [cpu_seconds(work(given), repeats) for given in (small, large)]
    return Ratio(f"{name}: 10 small against one ten times as large", 10 * times[0], times[1], 0.8)


def measure():
    rng = np.random.default_rng(0)
    samples = rng.normal(0, 0.01, 600 * RATE_HZ)
    minute = samples[: 60 * RATE_HZ]
    yield Ratio(
        "front end, a minute at 48 kHz: SciPy's mixer, resampler and filter",
        cpu_seconds(lambda: with_scipy(minute), 3),
        cpu_seconds(lambda: FrontEnd.for_pulse(PULSE, RATE_HZ, real=True)(minute), 3),
        2,
    )

    def function(**options):
        return lambda given: lambda: pingfield.detect(given, sample_rate_hz=RATE_HZ, **options)

    yield tenfold("detect(), one long ping", function(**SWEEP), minute, samples)
    pings = samples[:8_000_000].view(complex).reshape(-1, 400)
    yield tenfold("detect(), short pings", function(), pings[:1000], pings)

    cells = samples[:1_000_000].view(complex).reshape(200, -1)
    spiky = cells * rng.exponential(size=(200, 250)).repeat(10, axis=1) ** 0.5
    yield Ratio(
        "detect(), 200 pings: Rayleigh against correlated K clutter",
        cpu_seconds(function()(cells), 3),
        cpu_seconds(function()(spiky), 3),
        0.67,
    )
    swell = cells * np.exp(0.35 * np.sin(np.arange(cells.shape[1]) / 32))
    yield Ratio(
        "detect(), 200 pings: a flat level against a swell",
        cpu_seconds(function()(cells), 3),
        cpu_seconds(function()(swell), 3),
        0.67,
    )
    for name, pulse in BANKS.items():
        bank = function(max_speed_m_s=10, **pulse)(minute)
        channels = bank().doppler_channels
        yield Ratio(
            f"detect(), {name}: {channels} times one channel, against a bank of them",
            channels * cpu_seconds(function(**pulse)(minute), 3),
            cpu_seconds(bank, 2, warm=False),
            1 / 0.6,
        )

    def command(path):
        return partial(python, "-m", "pingfield", "detect", path, *FLAGS)

    with TemporaryDirectory() as folder:
        paths = {seconds: Path(folder, f"{seconds}.wav") for seconds in (2, 60, 600)}
        for seconds, path in paths.items():
            soundfile.write(path, samples[: seconds * RATE_HZ], RATE_HZ)
        ours_s = cpu_seconds(command(paths[2]), 3)
        for name, code, target in [
            ("its import statements", IMPORTS, None),
            ("those and numba's deferred ones", f"{IMPORTS}; {NUMBA}", 0.75),
        ]:
            imports_s = cpu_seconds(partial(python, "-c", code), 3)
            yield Ratio(f"pingfield detect, small file: {name}", imports_s, ours_s, target)
        yield tenfold("pingfield detect", command, paths[60], paths[600], repeats=1)
