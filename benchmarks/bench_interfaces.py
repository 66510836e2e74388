"""Features as a function and through each command that runs them, on small and large inputs."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import in_empty_folder, python
from timing import Ratio, cpu_seconds

import pingfield
from pingfield import studies

EXAMPLES = Path(__file__).parents[1] / "examples"
PROCESSOR = f"{EXAMPLES / 'white_noise_constraint.py'}:white_noise_constraint"
DETECTOR = f"{EXAMPLES / 'm_of_n.py'}:m_of_n"
SLOPE = {
    "water_depth_m": {"range_m": [0, 4000, 9000], "depth_m": [60, 95, 160]},
    "water": {"depth_m": [0, 30, 160], "sound_speed_m_s": [1515, 1498, 1491]},
    "bottom": {"sound_speed_m_s": 1680, "density_g_cm3": 1.8, "attenuation_db_per_wavelength": 0.4},
}


def measure() -> Iterator[Ratio]:
    keys = {"realizations": 2000, "mismatch": "all"}
    spent_s, _ = in_empty_folder("reproduce", "mfp_comparison", content={"mfp_comparison": keys})
    yield Ratio("mfp_comparison in 2000 oceans, against a budget of 30 s", 30, spent_s, 1)
    yield from _new()
    for size, scale in ("small", 1), ("large", 10):
        yield _modes(f"modes over a slope, {size}", 80 * scale)
        study = {"processors": ["bartlett", PROCESSOR], "snr_db": [3, 8], "snapshots": 4}
        study |= {"frequencies_hz": [120, 310], "realizations": 100 * scale}
        study |= {"mismatch": {"water_depth_m": {"sd": 1}}}
        yield from _ways(f"own processor, {size}", "mfp_comparison", study)
        study = {"detectors": ["page", DETECTOR], "duration": 8, "k_shape": 2, "samples": 1500}
        study |= {"pings": 1000 * scale, "false_alarms": 100 * scale}
        yield from _ways(f"own detector, {size}", "page_comparison", study)
        pulse = {"duration_s": 0.5, "bandwidth_hz": 60 * scale, "centre_hz": 200 * scale}
        study = {"environment": "hudson_canyon", "pulse": pulse, "range_m": [1500, 4000, 9000]}
        yield from _ways(f"pulse in a waveguide, {size}", "page_waveguide", study)


def _new() -> Iterator[Ratio]:
    def seconds(start) -> float:
        with TemporaryDirectory() as folder:
            return cpu_seconds(partial(start, folder), 1, warm=False)

    command_s = seconds(partial(python, "-m", "pingfield", "new"))
    yield Ratio("new: the function, against the command", seconds(pingfield.new), command_s)


def _modes(label: str, frequency_hz: float) -> Ratio:
    """The field at 500 ranges and 200 depths. The command also draws it."""
    pingfield.modes(SLOPE, 20, field=True)  # Compiles the kernels.
    bare_s = cpu_seconds(partial(pingfield.modes, SLOPE, frequency_hz, field=True), 1, warm=False)
    with TemporaryDirectory() as folder:
        (file := Path(folder, "slope.yaml")).write_text(json.dumps(SLOPE))
        line = "modes", file, "--frequency", frequency_hz, "--figure", Path(folder, "field.png")
        command_s = cpu_seconds(partial(python, "-m", "pingfield", *line), 1, warm=False)
    return Ratio(f"{label}: the function, against the command", bare_s, command_s)


def _ways(label: str, name: str, values: dict) -> Iterator[Ratio]:
    experiment = studies.load(name)
    run = partial(experiment.run, experiment.model(**values), 1)
    bare_s = cpu_seconds(run, 1, warm=label.endswith("small"))
    sweep = {"experiment": name, "base": values, "axes": {"seed": [1]}}
    swept_s, _ = in_empty_folder("sweep", content=sweep)
    yield Ratio(f"{label}: the bare call, against pingfield sweep", bare_s, swept_s)
    reproduced_s, _ = in_empty_folder("reproduce", name, content={name: values})
    yield Ratio(f"{label}: the bare call, against pingfield reproduce", bare_s, reproduced_s)
