"""The mode solver against its peers, and how its cost grows.

The peers are in `benchmarks/requirements.txt`; the reference cases are found by `PINGFIELD_DATA`.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from commands import python
from timing import Ratio, cpu_seconds

from pingfield.io.environments import read_case, read_environment
from pingfield.io.formats.kraken import Case
from pingfield.mfp.observation import Observation
from pingfield.mfp.processors import bartlett
from pingfield.mfp.replicas import Replicas
from pingfield.ocean import Environment, pressure, solve_modes, solve_whole_field, transmission_loss

TONES_HZ = (75.0, 275.0, 525.0, 600.0)
PHONES_M = np.linspace(14.95, 72.45, 24)
RANGES_M = np.linspace(10, 5000, 500)
DEPTHS_M = np.linspace(1, 72, 72)
# Speed, density and loss of a seabed, under 100 m of water.
SEABEDS = {"sand": (1800, 1.8, 0.5), "mud": (1470, 1.5, 0.1)}
# KRAKENC's upper phase speed. Over sand at 50 Hz, its search fails with 15,000 m/s.
MAPS = {("sand", 50): 4000, ("mud", 50): 15_000, ("sand", 1000): 15_000, ("mud", 1000): 15_000}


def measure() -> Iterator[Ratio]:
    folder = Path(os.environ.get("PINGFIELD_DATA", "")) / "reference" / "modes"
    peers = {name: peer for name, peer in PEERS.items() if find_spec(name)}
    if missing := PEERS.keys() - peers.keys():
        print(f"skipped {' and '.join(sorted(missing))}: install benchmarks/requirements.txt")
    if not folder.is_dir():
        print("skipped the reference cases: set PINGFIELD_DATA")
    for path in sorted(folder.glob("*.env")):
        yield from _against_peers(path, peers)
    if "pelagic" in peers and folder.is_dir():
        yield _bartlett_surface(folder / "shelf_600Hz.env")
    if "pelagic" in peers:
        yield from (_loss_map(name, tone) for name, tone in MAPS)
    yield from _growth()
    yield from _command()


def _against_peers(path: Path, peers: dict[str, Callable]) -> Iterator[Ratio]:
    """Wavenumbers, and shapes at the file's depths. No side is charged for reading the file, or
    for setting up the profile that all its frequencies share."""
    case = read_case(path)

    def ours() -> np.ndarray:
        modes = solve_modes(case.environment, case.frequencies_hz[0])
        modes.shapes(case.source_depths_m + case.receiver_depths_m)
        return modes.k_per_m

    k = ours()
    runs = {name: peer(path, case) for name, peer in peers.items()}
    if "pykrak" in peers:  # Its default: one mesh, not refined for any range.
        runs["pykrak at rmax=0"] = _pykrak(path, replace(case, max_range_m=0))
    for name, theirs in runs.items():
        with redirect_stdout(None):
            found = theirs()
            # In turns, so that both sides meet the same load.
            turns = [(cpu_seconds(theirs, 3, False), cpu_seconds(ours, 3, False)) for _ in range(8)]
        assert abs(found[0] - k[0]) < 1e-3, "the peer solved another problem"
        label = f"{path.stem}, {len(k)} modes, against {name} (finds {len(found)})"
        yield Ratio(label, *np.min(turns, axis=0), target=2 if len(k) > 10 else None)


def _load_pelagic(path: Path, solver: str) -> Any:
    """pelagic always runs FIELD after the modes; here for one point."""
    import pelagic

    depth_m = read_case(path).source_depths_m[0]
    with TemporaryDirectory() as folder:
        point = Path(folder) / "point.flp"
        point.write_text(f"/\n'RA'\n9999\n1\n0\n1\n1 /\n1\n{depth_m} /\n1\n{depth_m} /\n1\n0 /\n")
        return pelagic.kraken.load(path, flp=point, solver=solver)


def _pelagic(path: Path, case: Case) -> Callable[[], np.ndarray]:
    """KRAKENC, at the accuracy that the file's maximum range asks for."""
    loaded = _load_pelagic(path, "krakenc")
    return lambda: loaded.run().frequencies[0].profiles[0].modes.wavenumbers


def _pykrak(path: Path, case: Case) -> Callable[[], np.ndarray]:
    """At the accuracy that the file's maximum range asks for.

    It finds no mode faster than the bottom's shear waves, so it gets the bottom without them.
    """
    vars(np).setdefault("trapz", np.trapezoid)  # pykrak predates its removal.
    from pykrak.pykrak_env import Env

    ocean, bottom = case.environment, case.environment.bottom
    depths = [
        top + np.array(layer.depth_m or np.linspace(0, base - top, len(layer.sound_speed_m_s)))
        for layer, top, base in zip(
            ocean.layers, ocean.interfaces_m, ocean.interfaces_m[1:], strict=False
        )
    ]

    def along(key: str) -> list[np.ndarray]:
        return [
            getattr(x, key) * np.ones_like(z) for x, z in zip(ocean.layers, depths, strict=True)
        ]

    zeros = [0 * z for z in depths]
    peer = Env(
        *(depths, along("sound_speed_m_s"), zeros, along("density_g_cm3")),
        *(along("attenuation_db_per_wavelength"), zeros, 0.0, 0.0, 0.0, 0.0, 0.0),
        *(bottom.sound_speed_m_s, 0.0, bottom.density_g_cm3),
        *(bottom.attenuation_db_per_wavelength, 0.0),
        *("dbplam", np.zeros(len(depths) + 1)),
    )
    limits = {
        "c_low": ocean.min_phase_speed_m_s,
        "c_high": ocean.max_phase_speed_m_s or bottom.sound_speed_m_s,
    }
    # It keeps the mesh sizes in its default list, so each call brings an empty one.
    return lambda: peer.get_modes(case.frequencies_hz[0], [], case.max_range_m, **limits)[0]


PEERS = {"pelagic": _pelagic, "pykrak": _pykrak}


def _bartlett_surface(path: Path) -> Ratio:
    """Both sides end in our Bartlett processor, so the baseline pays only for its replicas."""
    import pelagic

    ocean = read_environment(path)
    heard = [pressure(solve_modes(ocean, tone), PHONES_M, 2000, 36)[0] for tone in TONES_HZ]
    data = Observation.from_snapshots(heard)
    case = _load_pelagic(path, "kraken").to_dict()
    case["kraken"]["mode_depths"] = np.union1d(PHONES_M, DEPTHS_M).tolist()
    # By reciprocity the 24 phones are the sources, which is FIELD's quicker way round.
    case["source"]["depth"] = PHONES_M.tolist()
    case["receivers"] = {"depth": DEPTHS_M.tolist(), "range": RANGES_M.tolist()}
    cases = [pelagic.kraken.Case.from_dict(case | {"frequency": [tone]}) for tone in TONES_HZ]

    peaks = set()

    def surface(fields: Iterator[np.ndarray]) -> None:
        peaks.add(bartlett(data, Replicas.from_field(list(fields))).argmax())

    def ours(tone: float) -> np.ndarray:
        modes = solve_modes(ocean, tone)
        return pressure(modes, PHONES_M, RANGES_M, DEPTHS_M, dtype=np.complex64)

    theirs = (case.run().frequencies[0].field.pressure.T for case in cases)
    baseline_s = cpu_seconds(lambda: surface(theirs), repeats=1, warm=False)
    ours_s = cpu_seconds(lambda: surface(map(ours, TONES_HZ)))
    assert len(peaks) == 1, "the surfaces peak in different cells"
    name = "environment to Bartlett surface, against pelagic's KRAKEN and FIELD"
    return Ratio(name, baseline_s, ours_s, target=100)


def _loss_map(seabed: str, frequency_hz: float) -> Ratio:
    """500 ranges × 200 depths. The label gives the peer's error in its worst band of range."""
    import pelagic

    speed, density, loss = SEABEDS[seabed]
    bottom = {"sound_speed_m_s": speed, "density_g_cm3": density}
    bottom["attenuation_db_per_wavelength"] = loss
    ocean = Environment.parse(dict(read_environment("pekeris"), bottom=bottom))
    depths_m, ranges_m = np.arange(1, 201) / 2, np.linspace(20, 5000, 500)
    limits = {"phase_speed": [1400, MAPS[seabed, frequency_hz]], "max_range": 5000}
    case = pelagic.kraken.Case.from_dict(
        {
            "pelagic": 2,
            "model": "kraken",
            "frequency": [frequency_hz],
            "interpolation": "c_linear",
            "media": [{"to": 100, "ssp": [[0, 1500], [100, 1500]]}],
            "surface": "vacuum",
            "bottom": {"type": "halfspace", "cp": speed, "rho": density, "ap": loss},
            "source": {"depth": [36]},
            "receivers": {"depth": depths_m.tolist(), "range": ranges_m.tolist()},
            "kraken": {"solver": "krakenc", "mode_depths": depths_m.tolist(), **limits},
        }
    )

    def ours(output: Callable = transmission_loss) -> np.ndarray:
        return output(solve_whole_field(ocean, frequency_hz, 20), depths_m, ranges_m, 36)[:, 0]

    exact, theirs = ours(pressure), -case.run().frequencies[0].field.pressure.squeeze().T
    bands = np.split(np.stack([theirs - exact, exact], 1), ranges_m.searchsorted([100, 500, 2000]))
    errors = [np.linalg.norm(band[:, 0]) / np.linalg.norm(band[:, 1]) for band in bands]
    assert errors[-1] < 0.02, "the peer solved another problem"
    name = (
        f"loss map, {seabed}, {frequency_hz} Hz, against KRAKENC and FIELD ({max(errors):.1%} off)"
    )
    return Ratio(name, cpu_seconds(case.run, repeats=3, warm=False), cpu_seconds(ours), target=2)


def _growth() -> Iterator[Ratio]:
    """Each baseline is the small case's time, scaled by the growth of the job."""
    shelf = read_environment("hudson_canyon")

    def cast(points: int) -> Environment:
        depths = np.linspace(0, 73, points)
        speeds = shelf.sound_speed_m_s(depths) + np.random.default_rng(0).normal(0, 0.1, points)
        return Environment.parse(dict(shelf, water={"depth_m": depths, "sound_speed_m_s": speeds}))

    modes = solve_modes(shelf, 600)
    jobs = {
        "modes: 10 × the frequency, against 100 × the time (modes × depth)": (
            100, partial(solve_modes, shelf), 900, 9000),
        "modes: 10 × the points in a cast, against 10 × the time": (
            10, partial(solve_modes, frequency_hz=600), cast(1000), cast(10_000)),
        "pressure: 10 × the ranges, against 10 × the time": (
            10, lambda ranges: pressure(modes, PHONES_M, ranges, DEPTHS_M),
            RANGES_M, np.linspace(10, 5000, 5000)),
    }  # fmt: skip
    for name, (growth, work, small, large) in jobs.items():
        seconds = [cpu_seconds(partial(work, size), repeats=3) for size in (small, large)]
        yield Ratio(name, growth * seconds[0], seconds[1])


def _command() -> Iterator[Ratio]:
    def seconds(*arguments: str) -> float:
        return cpu_seconds(lambda: python(*arguments), repeats=1)

    def command(tones: int) -> float:
        options = [f"--frequency={150 + tone / 10}" for tone in range(tones)]
        return seconds("-m", "pingfield", "modes", "elba", *options)

    # numba imports its second half when the first kernel is loaded.
    imports = "import pingfield.cli, pingfield.api.modes, numba.core.registry as r"
    imports += "; r.cpu_target.target_context.refresh()"
    yield Ratio("pingfield modes, against its imports", seconds("-c", imports), command(1))
    name = "pingfield modes: 10 × the frequencies, against 10 × the time"
    yield Ratio(name, 10 * command(100), command(1000))
