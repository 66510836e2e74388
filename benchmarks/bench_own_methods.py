"""A user's processor and detector, in a bare call and through the sweep and the workflow."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from commands import in_empty_folder
from timing import Ratio, cpu_seconds

from pingfield import studies

EXAMPLES = Path(__file__).parents[1] / "examples"
PROCESSOR = f"{EXAMPLES / 'white_noise_constraint.py'}:white_noise_constraint"
DETECTOR = f"{EXAMPLES / 'm_of_n.py'}:m_of_n"


def measure() -> Iterator[Ratio]:
    keys = {"realizations": 2000, "mismatch": "all"}
    spent_s, _ = in_empty_folder("reproduce", "mfp_comparison", content={"mfp_comparison": keys})
    yield Ratio("mfp_comparison in 2000 oceans, against a budget of 30 s", 30, spent_s, 1)
    for size, scale in ("small", 1), ("large", 10):
        study = {"processors": ["bartlett", PROCESSOR], "snr_db": [3, 8], "snapshots": 4}
        study |= {"frequencies_hz": [120, 310], "realizations": 150 * scale}
        yield from _ways(f"own processor, {size}", "mfp_comparison", study)
        study = {"detectors": ["page", DETECTOR], "duration": 8, "k_shape": 2, "samples": 1500}
        study |= {"pings": 2000 * scale, "false_alarms": 200 * scale}
        yield from _ways(f"own detector, {size}", "page_comparison", study)


def _ways(label: str, name: str, values: dict) -> Iterator[Ratio]:
    experiment = studies.load(name)
    bare_s = cpu_seconds(partial(experiment.run, experiment.model(**values), 1), 1)
    sweep = {"experiment": name, "base": values, "axes": {"seed": [1]}}
    swept_s, _ = in_empty_folder("sweep", content=sweep)
    yield Ratio(f"{label}: the bare call, against pingfield sweep", bare_s, swept_s)
    reproduced_s, _ = in_empty_folder("reproduce", name, content={name: values})
    yield Ratio(f"{label}: the bare call, against pingfield reproduce", bare_s, reproduced_s)
