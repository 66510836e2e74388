"""The wait on a command's first use, while its kernels compile, against the command when warm."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from timing import Ratio, cpu_seconds

from pingfield.active.pulses import Pulse
from pingfield.io.environments import read_environment
from pingfield.ocean import pressure, solve_modes

COMMANDS = (
    "modes hudson_canyon --frequency 175",
    "locate array.npz --environment hudson_canyon --ranges 500:5000:20 --depths 1:72:1",
    "detect ping.wav --replica pulse.wav",
)


def measure() -> Iterator[Ratio]:
    """Each row's baseline is the time to compile, so here a smaller ratio is better."""
    with TemporaryDirectory() as folder:
        _write_inputs(Path(folder))
        for command in COMMANDS:
            name, *options = command.split()
            run = partial(
                subprocess.run,
                [sys.executable, "-m", "pingfield", name, *options],
                cwd=folder,
                env=os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, name))},
                check=True,
                capture_output=True,
            )
            first_s = cpu_seconds(run, repeats=1, warm=False)
            warm_s = cpu_seconds(run, repeats=2, warm=False)
            label = f"{name}: compiling, over the warm command (less is better)"
            yield Ratio(label, first_s - warm_s, warm_s)


def _write_inputs(folder: Path) -> None:
    rng, ocean = np.random.default_rng(0), read_environment("hudson_canyon")
    tones_hz, phones_m = [175, 375], np.linspace(10, 70, 24)
    field = [pressure(solve_modes(ocean, tone), phones_m, 2345, 36.3)[0, 0] for tone in tones_hz]
    heard = field + rng.normal(0, 2e-4, (2, 24, 2)) @ [1, 1j]
    np.savez(folder / "array.npz", frequency_hz=tones_hz, depth_m=phones_m, pressure=heard)

    pulse = Pulse(kind="lfm", duration_s=0.5, bandwidth_hz=500, centre_hz=2000)
    times_s = np.arange(80_000) / 8000
    ping = rng.normal(size=len(times_s)) + 0.4 * pulse.at(times_s - 4).real
    soundfile.write(folder / "ping.wav", ping / 10, 8000)
    soundfile.write(folder / "pulse.wav", pulse.at(times_s[:4000]).real / 2, 8000)
