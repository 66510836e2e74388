"""The field over slopes against pyram's, how its cost grows, and the cost of pulses.

pyram is in `benchmarks/requirements.txt`. The oceans and their fields are the tests' own.
"""

import time
import tracemalloc
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Ratio, cpu_seconds

from pingfield import studies
from pingfield.io.environments import read_environment
from pingfield.ocean import Environment, impulse_response, solve_pressure

FOLDER = Path(__file__).parents[1] / "tests" / "reference" / "range"
# pyram's range step (m), its cells in the water and its Padé terms. Of 32 settings tried against
# the reference, each is the quickest that comes within twice the least error of any.
TUNED = {
    "wedge": (50, 200, 6),
    "shelf": (25, 2880, 6),
    "ridge": (5, 720, 3),
    "front": (50, 2880, 8),
}


def measure() -> Iterator[Ratio]:
    if not find_spec("pyram"):
        print("skipped pyram: install benchmarks/requirements.txt")
    for name, steps in TUNED.items():
        table = pd.read_csv(FOLDER / f"{name}.csv")
        table = table.query("frequency_hz == frequency_hz.max() and range_m >= 1000")
        parts = table.pivot(index="range_m", columns="depth_m")
        grid = parts.p_real + 1j * parts.p_imag
        case = read_environment(FOLDER / f"{name}.yaml"), table.frequency_hz.max()
        case += grid.columns.to_numpy(), grid.index.to_numpy(), table.source_depth_m.max()
        ours = partial(solve_pressure, *case)
        label, ours_s = f"{name} ({error(ours()[:, 0], grid):.4f} off)", cpu_seconds(ours)
        yield Ratio(f"{label}, against 0.5 s", 0.5, ours_s, target=1)
        if find_spec("pyram"):
            theirs = partial(pyram_pressure, *case, *steps)
            label += f", against pyram ({error(theirs(), grid):.4f} off)"
            yield Ratio(label, cpu_seconds(theirs), ours_s, None if name == "wedge" else 2)
    yield from _growth()
    yield from _pulses()


def error(found: np.ndarray, reference: pd.DataFrame) -> float:
    """Relative L2, where there is a reference."""
    expected = reference.to_numpy(complex)
    known = np.isfinite(expected)
    return np.linalg.norm((found - expected)[known]) / np.linalg.norm(expected[known])


def pyram_pressure(
    ocean: Environment,
    frequency_hz: float,
    depths_m: np.ndarray,
    ranges_m: np.ndarray,
    source_m: float,
    dr: float,
    cells: int,
    terms: int,
) -> np.ndarray:
    """(ranges, depths). Its media are updated at each step, by NumPy in place of its own loop."""
    from pyram.PyRAM import PyRAM

    flat, middles_m = ocean.at(0), np.arange(dr / 2, ranges_m[-1] + dr, dr)
    dz = flat.water_depth_m / (cells + 0.5)  # RAM's seabed lies midway between two nodes.
    seabed_m, deepest_m = ocean.bathymetry.at(middles_m), max(ocean.bathymetry.depth_m)
    sediment_m = flat.interfaces_m[-1] - flat.water_depth_m
    places = np.interp(middles_m, list(ocean.waters), range(len(ocean.waters)))

    class Following(PyRAM):
        def setup(self) -> None:
            self.z = np.arange(int((deepest_m + sediment_m + 10 * wavelength_m) / dz) + 1) * dz
            self.waters = [
                np.interp(self.z, w.depth_m or [0], w.sound_speed_m_s)
                for w in (*ocean.waters.values(), ocean.at(1e7).water)
            ]
            under_m = flat.water_depth_m + dz / 2 + self.z
            media = *flat.sediments, flat.bottom
            loss = np.array([np.max(part.attenuation_db_per_wavelength) for part in media])
            loss = loss[flat.interfaces_m[2:].searchsorted(under_m)]
            self.under = flat.sound_speed_m_s(under_m), flat.density_g_cm3(under_m), loss
            self.absorber = 10 * ((self.z - self.z[-1]) / (5 * wavelength_m) + 1).clip(0) ** 2
            super().setup()

        def profl(self) -> None:
            step = changes[self.sb_ind]
            index, share = divmod(places[step], 1)
            water = self.waters[int(index)] * (1 - share) + self.waters[int(index) + 1] * share
            below = (np.arange(len(self.z)) - int(seabed_m[step] / dz) - 1).clip(0)
            speed, self.rhob, loss = (values[below] for values in self.under)
            loss = 1 + 1j * self.eta * (loss + self.absorber)
            self.ksqw = (self.omega / water) ** 2 - self.k0**2
            self.ksqb = (self.omega / speed * loss) ** 2 - self.k0**2
            self.alpw, self.alpb = np.sqrt(water / 1500), np.sqrt(self.rhob * speed / 1500)

    wavelength_m = 1500 / frequency_hz
    moved = np.diff(seabed_m // dz * bool(sediment_m), prepend=-1) != 0
    changes = np.flatnonzero(moved | (np.diff(places, prepend=0) != 0))
    unused = np.ones((2, len(changes)))
    run = Following(
        *(frequency_hz, source_m, source_m, np.array([0.0, deepest_m]), np.zeros(1), unused[:, :1]),
        *(np.array([0, sediment_m]), changes * dr - 1e-6, unused, unused, unused),
        ocean.bathymetry.between(0, ranges_m[-1] + 2 * dr).T,
        np=terms,
        c0=1500,
        dr=dr,
        dz=dz,
        lyrw=10,
        rmax=ranges_m[-1] + 1e-6,
        ndr=round(50 / dr),
        zmplt=depths_m[-1] + 2 * dz,
    ).run()
    field = np.conj(
        [np.interp(depths_m, run["Depths"], run["CP Grid"][:, r // 50 - 1]) for r in ranges_m]
    )
    return (
        field * (np.exp(-2j * np.pi * (ranges_m / wavelength_m + 1 / 8)) / ranges_m**0.5)[:, None]
    )


def _growth() -> Iterator[Ratio]:
    """Over sand waves, so that a longer track has as much slope in each kilometre."""
    ranges_m = np.arange(0, 400_001, 1000)
    waves = {"range_m": ranges_m, "depth_m": 100 + ranges_m // 1000 % 2 * 10}
    ocean = Environment.parse(dict(read_environment(FOLDER / "shelf.yaml"), water_depth_m=waves))
    runs = [partial(solve_pressure, ocean, 150, 50, far_m, 50) for far_m in (40_000, 400_000)]
    near_s, far_s = (cpu_seconds(run, repeats=2) for run in runs)
    yield Ratio("10 × the range, against 10 × the time", 10 * near_s, far_s, target=0.9)
    peaks_mb = []
    for run in runs:
        tracemalloc.start()
        run()
        peaks_mb.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    yield Ratio("10 × the range, against the same memory", *peaks_mb, target=0.9, unit="MB")


def _pulses() -> Iterator[Ratio]:
    for name, range_m in product(("pekeris", "hudson_canyon"), (2000, 20_000)):
        ocean, places = read_environment(name), (np.linspace(10, 70, 8), range_m, 40)
        ours = partial(impulse_response, ocean, (750, 1250), *places)
        response, start_s = ours(), time.process_time()
        exact = np.stack([solve_pressure(ocean, f, *places) for f in response.frequencies_hz], -1)
        baseline_s = time.process_time() - start_s
        off = np.linalg.norm(response.transfer - exact) / np.linalg.norm(exact)
        label = f"impulse response, {name}, {range_m} m ({off:.4f} off), against each tone"
        yield Ratio(label, baseline_s, cpu_seconds(ours), target=10)
    study = studies.load("page_waveguide")
    for k_shape in None, 3:
        run = partial(study.run, study.model(k_shape=k_shape), 0)
        yield Ratio(f"page_waveguide, k_shape {k_shape}, against 20 s", 20, cpu_seconds(run, 1), 1)
