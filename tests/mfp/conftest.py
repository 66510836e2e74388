import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def toy_field():
    """Pressure (tone, range, depth, phone) in an ideal waveguide, summed from its closed form."""

    def field(frequencies_hz=(100, 150), ranges=30, depths=11, phones=6):
        range_m, depth_m = np.linspace(1000, 2000, ranges), np.linspace(5, 55, depths)
        phone_m, vertical = np.linspace(8, 57, phones), (np.arange(6) + 0.5) * np.pi / 60
        k = np.sqrt((2 * np.pi * np.array(frequencies_hz)[:, None] / 1500) ** 2 - vertical**2)
        travel = np.exp(-1j * k[..., None] * range_m) / np.sqrt(k[..., None] * range_m)
        source, phone = (np.sin(np.outer(vertical, z)) for z in (depth_m, phone_m))
        return np.einsum("tmr,mz,mp->trzp", travel, source, phone)

    return field
