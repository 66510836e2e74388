from types import SimpleNamespace

import numpy as np
import pytest

from pingfield.io.environments import read_environment
from pingfield.mfp.tow import Course, simulate_tow


@pytest.fixture(scope="session")
def site():
    """A small trial: three low tones and twelve phones on the shelf."""
    ocean, tones_hz, phones_m = (
        read_environment("hudson_canyon"),
        [94, 148, 201],
        np.linspace(10, 65, 12),
    )
    course = Course.passing(160, 5, 1200, 50, 41, heave_m=1)

    def sound(course=course, changes=None, tones_hz=tones_hz, **options):
        true = ocean.with_values(changes or {})
        return simulate_tow(true, tones_hz, phones_m, course, sample_rate_hz=500, **options)

    search = {"environment": ocean, "ranges_m": (800, 3000, 20), "depths_m": (1, 72, 1)}
    return SimpleNamespace(
        ocean=ocean,
        tones_hz=tones_hz,
        phones_m=phones_m,
        course=course,
        ship=Course.passing(160, 5, 2500, 0, 6),
        sound=sound,
        search=search,
        options={**search, "tones_hz": tones_hz, "phone_depths_m": phones_m, "sample_rate_hz": 500},
    )
