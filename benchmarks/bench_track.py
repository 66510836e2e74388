"""`pingfield track` on a tow with 13 tones: against real time, and on one ten times as long."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from timing import Ratio

TONES = "49,64,79,94,112,130,148,166,201,235,283,338,388"
# The source sails a circle, so that its sound can be repeated. Another process makes it, since a
# child's peak memory starts from that of its parent.
SIMULATE = f"""
import sys, numpy as np, soundfile
from pingfield.io.environments import read_environment
from pingfield.mfp.tow import Course, simulate_tow
ocean = read_environment("hudson_canyon").with_values({{"water_depth_m": 73.9}})
time_s = np.arange(0, 600.1, 0.25)
course = Course(time_s, abs(2000 + 450 * np.exp(2j * np.pi * time_s / 600)), 0 * time_s + 37)
ship = Course.passing(600, 5, 3000, 200, 6)
sound = simulate_tow(
    ocean, [{TONES}], np.arange(10, 68.1, 2.9), course, snr_db=6, silent_s=(200, 260), ship=ship
)
for laps in 1, 10:
    with soundfile.SoundFile(f"{{sys.argv[1]}}/{{laps}}.wav", "w", 1000, 21, "FLOAT") as file:
        for _ in range(laps):
            file.write(sound)
"""


def run(path: Path, *more: str) -> tuple[float, float]:
    """The command's CPU seconds, and its peak memory in MiB."""
    line = [sys.executable, "-m", "pingfield", "track", path, "--environment=hudson_canyon"]
    line += ["--ranges=500:5000:20", "--depths=1:72:1", "--phone-depths=10:68:2.9"]
    child = subprocess.Popen([*line, f"--tones={TONES}", *more], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError("pingfield track failed")
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def measure() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", SIMULATE, folder], check=True)
        run(Path(folder, "1.wav"), "--stop=10", "--exact-environment")  # Compiles.
        (short_s, short_mib), (long_s, long_mib) = (run(Path(folder, f"{n}.wav")) for n in (1, 10))
    yield Ratio("track command, 13 tones: ten minutes of sound against its time", 600, short_s, 30)
    yield Ratio(
        "track command: ten runs against ten times the sound", 10 * short_s, long_s, 10 / 11
    )
    name = "track command: memory against ten times the sound"
    yield Ratio(name, short_mib, long_mib, 1 / 1.5, "MiB")
