"""`locate` against a plain sum over oceans and on larger inputs, and `invert` against SAGA."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from bench_mfp import numpy_chain_seconds
from commands import python
from timing import Ratio, cpu_seconds

import pingfield
from pingfield.api.locate import _model
from pingfield.inference.sampling.posterior import EFFECTIVE_SIZE
from pingfield.io.environments import read_environment
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import log_marginal
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.simulation import noisy_snapshots, source_spectrum
from pingfield.ocean import pressure, solve_modes

SHELF = read_environment("hudson_canyon")
TONES_HZ = [150.0, 330.0]
# SAGA's times for a best fit (Fortran, -O3), in units of the NumPy chain's.
SAGA_CHAINS = {"waa": 520, "yellow_shark": 1990}


def recording(tones_hz=TONES_HZ, phones=20, snapshots=1) -> dict:
    depths_m = np.linspace(8, 68, phones)
    ocean = SHELF.with_values({"water_depth_m": 72.4})
    field = np.array(
        [pressure(solve_modes(ocean, f), depths_m, 3210, 28.7)[0, 0] for f in tones_hz]
    )
    spectrum = source_spectrum(field, 20, 0)
    noisy = noisy_snapshots(field, spectrum, np.random.default_rng(0), snapshots)
    return {"frequency_hz": tones_hz, "depth_m": depths_m, "pressure": noisy}


def locate_s(data: dict, ranges_m=(500, 5000, 20), warm=False) -> float:
    def first_call() -> None:
        _model.cache_clear()
        pingfield.locate(data, SHELF, ranges_m, (1, 71, 1))

    return cpu_seconds(first_call, 1, warm)


def one_ocean(data: dict) -> None:
    """The exact marginal on a grid about as fine as the peak is wide, in single precision."""
    places_m = data["depth_m"], np.arange(500, 5000, 5), np.arange(1, 71, 0.5)
    field = [pressure(solve_modes(SHELF, f), *places_m, 0.3, np.complex64) for f in TONES_HZ]
    log_marginal(Observation.from_snapshots(data["pressure"]), Replicas.from_field(field))


def command_s(folder: str, seconds: int) -> float:
    data, path = recording(), Path(folder) / "array.wav"
    waves = np.exp(2j * np.pi * np.outer(np.arange(2000 * seconds) / 2000, TONES_HZ))
    noise = np.random.default_rng(0).standard_normal((len(waves), 20))
    soundfile.write(path, 1e-3 * (waves @ data["pressure"][:, 0]).real + 0.02 * noise, 2000)
    line = ["-m", "pingfield", "locate", path, "--environment", "hudson_canyon"]
    line += ["--ranges", "500:5000:20", "--depths", "1:71:1", "--tones", "150,330"]
    line += ["--phone-depths", ",".join(map(str, data["depth_m"]))]
    return cpu_seconds(lambda: python(*line), 1, False)


def inversions() -> Iterator[Ratio]:
    """Only with PINGFIELD_DATA. SAGA is not run: its recorded times are scaled to this machine."""
    chain_s = numpy_chain_seconds()
    for name, chains in SAGA_CHAINS.items():
        folder = Path(os.environ["PINGFIELD_DATA"], "measured", name)
        files = [folder / file for file in ("data.npz", "start.yaml", "priors.yaml")]
        ours_s = cpu_seconds(partial(pingfield.invert, *files), 1, False)
        yield Ratio(f"invert {name}, against SAGA's best fit alone", chains * chain_s, ours_s, 2)


def measure() -> Iterator[Ratio]:
    data = recording()
    usual_s = locate_s(data, warm=True)
    # No sum over fewer oceans could reach the same effective sample size; most need many more.
    plain_s = EFFECTIVE_SIZE * cpu_seconds(lambda: one_ocean(data), 3)
    yield Ratio(f"locate against grids in {EFFECTIVE_SIZE} oceans", plain_s, usual_s, 2)
    for name, larger_s in {
        "ranges": locate_s(data, (500, 45_500, 20)),
        "tones": locate_s(recording(np.linspace(150, 330, 20))),
        "phones": locate_s(recording(phones=200)),
        "snapshots": locate_s(recording(snapshots=10)),
    }.items():
        yield Ratio(f"locate: ten runs against ten times the {name}", 10 * usual_s, larger_s, 0.7)
    with tempfile.TemporaryDirectory() as folder:
        short_s, long_s = (command_s(folder, seconds) for seconds in (30, 300))
    yield Ratio(
        "locate command: ten runs against a WAV ten times as long", 10 * short_s, long_s, 0.7
    )
    if os.environ.get("PINGFIELD_DATA"):
        yield from inversions()
