"""Matched-mode processing and sparse Bayesian learning against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from pingfield.io.environments import read_environment
from pingfield.mfp.baselines import matched_mode, sparse_bayesian_learning
from pingfield.mfp.observation import Observation
from pingfield.mfp.processors import bartlett
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.simulation import complex_normal


@pytest.mark.parametrize("kept", [None, 3])
def test_matched_mode_correlates_the_modal_amplitudes_of_an_ideal_waveguide(kept):
    water = {"sound_speed_m_s": 1500}
    ocean = read_environment({"water_depth_m": 60, "water": water, "bottom": "rigid"})
    ranges_m, depths_m = np.linspace(1000, 2000, 21), np.linspace(5, 55, 11)
    phones_m = np.linspace(3, 52, 14)
    vertical = (np.arange(8) + 0.5) * np.pi / 60
    k = np.sqrt((2 * np.pi * 100 / 1500) ** 2 - vertical**2)
    travel = np.exp(-1j * k * ranges_m[:, None, None]) / np.sqrt(k)
    amplitudes = travel * np.sin(np.outer(depths_m, vertical))
    data = Observation.from_snapshots([[np.sin(np.outer(phones_m, vertical)) @ amplitudes[7, 4]]])
    unit = amplitudes[..., :kept] / np.linalg.norm(amplitudes[..., :kept], axis=-1, keepdims=True)
    replicas = Replicas.of(ocean, [100], phones_m, ranges_m, depths_m)
    found = matched_mode(data, replicas, modes=kept, cutoff=1e-3)
    assert_allclose(found, abs(unit @ unit[7, 4].conj()) ** 2, atol=1e-3)


def test_sbl_on_orthogonal_replicas_is_the_power_above_the_noise(rng):
    pressure = complex_normal(rng, (1, 40, 8)) * [6, 1, 1, 1, 4, 1, 1, 1]
    data, replicas = Observation.from_snapshots(pressure), Replicas.from_field([np.eye(8)])
    shares = (abs(pressure[0]) ** 2).sum(0) / data.energy
    noise = (1 - shares[0] - shares[4]) / 6
    found = sparse_bayesian_learning(data, replicas, sources=2, iterations=2000, tolerance=0)
    assert_allclose(found, np.maximum(shares - noise, 0), atol=1e-4)


def test_sbl_maximizes_the_evidence_of_several_tones(rng):
    replicas = Replicas.from_field(complex_normal(rng, (2, 9, 6)))
    signal = 4 * complex_normal(rng, (2, 20, 1)) * replicas.unit[:, [3]]
    data = Observation.from_snapshots(signal + complex_normal(rng, (2, 20, 6)))
    csdm = data.vectors.mT @ data.vectors.conj() / data.energy[:, None, None]
    noise = (1 - replicas.power(data.vectors)[:, 3] / data.energy) / 5

    def cost(powers):
        model = (replicas.unit.mT * powers) @ replicas.unit.conj() + noise[:, None, None] * np.eye(
            6
        )
        return (
            np.linalg.slogdet(model)[1].sum()
            + np.linalg.solve(model, csdm).trace(0, 1, 2).real.sum()
        )

    best = minimize(cost, np.full(9, 0.1), bounds=[(0, None)] * 9, tol=1e-12).x
    assert_allclose(sparse_bayesian_learning(data, replicas, tolerance=1e-6), best, atol=1e-3)


def test_sbl_finds_a_weak_source_under_bartletts_sidelobes(rng, toy_field):
    replicas, cells = Replicas.from_field(toy_field(phones=12)), [40, 215]
    signal = (complex_normal(rng, (2, 30, 2)) * [30, 10]) @ replicas.unit[:, cells]
    data = Observation.from_snapshots(signal + complex_normal(rng, signal.shape))
    found = sparse_bayesian_learning(data, replicas, sources=2).ravel()
    assert found.argsort()[:-3:-1].tolist() == cells
    assert cells[1] not in bartlett(data, replicas).ravel().argsort()[-4:]
