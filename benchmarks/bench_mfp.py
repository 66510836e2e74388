"""Matched-field speed on the paper's grid: the Gibbs sampler and batches of exact posteriors."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
from timing import Ratio, cpu_seconds

from pingfield.mfp import gibbs
from pingfield.mfp.known_spectrum import KnownSpectrum
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import log_marginal, probabilities
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.simulation import complex_normal
from pingfield.studies.mfp._monte_carlo import MonteCarlo, process, run_trials, simulate

SEED = 2019
PAPER = MonteCarlo()


def numpy_chain(
    x: np.ndarray, replicas: Replicas, rng: np.random.Generator, iterations: int = 2000
) -> np.ndarray:
    """The paper's sampler in plain NumPy, which evaluates the whole grid in each iteration.

    Like ours, it correlates the data (tone, phone) with the replicas once, not once per iteration.
    """
    fit = (replicas.unit @ x.conj()[..., None].astype(replicas.unit.dtype))[..., 0].conj()
    fit, energy = fit.astype(complex), (np.abs(x) ** 2).sum(1)
    amplitudes = np.sqrt(energy) * np.exp(2j * np.pi * rng.random(len(x)))
    variance, cells = energy.sum() / (2 * x.size), np.empty(iterations, int)
    for step in range(iterations):
        log_weights = (amplitudes.conj() @ fit).real / variance
        cumulative = np.exp(log_weights - log_weights.max()).cumsum()
        cells[step] = cell = cumulative.searchsorted(rng.random() * cumulative[-1])
        amplitudes = fit[:, cell] + np.sqrt(variance) * complex_normal(rng, (len(x),))
        misfit = x - amplitudes[:, None] * replicas.unit[:, cell]
        variance = np.vdot(misfit, misfit).real / rng.chisquare(2 * x.size)
    return cells


@cache
def numpy_chain_seconds() -> float:
    """The mean CPU time of a 2000-iteration `numpy_chain`, over Table I's SNRs."""
    return _seconds_per_chain(numpy_chain, _paper_data()[0][0])


def measure() -> Iterator[Ratio]:
    with_source, noise_alone = _paper_data()
    ours_s = _seconds_per_chain(_our_chain, with_source.reshape(-1, *noise_alone.shape[1:]))
    yield Ratio("Gibbs chain over Table I's SNRs, against NumPy", numpy_chain_seconds(), ours_s, 50)
    yield Ratio(
        "Gibbs chain on noise alone, against NumPy",
        _seconds_per_chain(numpy_chain, noise_alone[:3]),
        _seconds_per_chain(_our_chain, noise_alone),
        15,
    )
    yield _exact_batch(with_source.reshape(-1, *noise_alone.shape[1:]))
    yield _own_processor()
    yield from _scaling(with_source[:, 4])


@cache
def _paper_data() -> tuple[np.ndarray, np.ndarray]:
    realizations = simulate(PAPER, SEED, range(40))
    return realizations.pressure.to_numpy(), realizations.noise_alone.to_numpy()


def _our_chain(
    x: np.ndarray, replicas: Replicas, rng: np.random.Generator, iterations: int = 2000
) -> np.ndarray:
    data = Observation.from_snapshots(x[:, None])
    return gibbs.sample(data, replicas, rng, iterations=iterations, chains=1, start="random").cell


def _seconds_per_chain(chain, data: np.ndarray, study: MonteCarlo = PAPER, **options: int) -> float:
    replicas = study.replicas()

    def work() -> None:
        for x in data:
            chain(x, replicas, np.random.default_rng(SEED), **options)

    return cpu_seconds(work, repeats=2, warm=False) / len(data)


def _exact_batch(x: np.ndarray) -> Ratio:
    """From the pressure to normalized posteriors, in at most 2.5 times the product's time."""
    replicas = PAPER.replicas()
    rows = np.ascontiguousarray(x.swapaxes(0, 1), np.complex64)
    columns = np.ascontiguousarray(replicas.unit.conj().mT)

    def posteriors() -> np.ndarray:
        data = Observation.from_snapshots(x[:, :, None])
        return probabilities(log_marginal(data, replicas, variance_per_tone=False))

    name = f"{len(x)} exact posteriors, against the bare complex64 product"
    return Ratio(name, cpu_seconds(lambda: rows @ columns), cpu_seconds(posteriors), 1 / 2.5)


def _own_processor() -> Ratio:
    """One function, by its built-in name and as a user names it, in at most 1.1 times the time."""
    realizations = simulate(PAPER, SEED, range(200))
    built_in_s, own_s = (
        cpu_seconds(partial(process, MonteCarlo(processors=name), SEED, realizations))
        for name in ("first_phone", "pingfield.mfp.processors:first_phone_bartlett")
    )
    return Ratio("A user's processor, against the same code built in", built_in_s, own_s, 1 / 1.1)


def _scaling(x: np.ndarray) -> Iterator[Ratio]:
    """Ten times the small job's time, over that of a job ten times as large: 1 is linear."""
    fine, short_s = MonteCarlo(range_step_m=2), _seconds_per_chain(_our_chain, x)
    longer_s = _seconds_per_chain(_our_chain, x, iterations=20_000)
    yield Ratio("Gibbs: 10 chains, against one 10 times as long", 10 * short_s, longer_s)
    finer_s = _seconds_per_chain(_our_chain, x, fine)
    yield Ratio("Gibbs: 10 chains, against one on 10 times the cells", 10 * short_s, finer_s)

    def known_spectrum(replicas: Replicas) -> float:
        problem = Observation.from_snapshots(x[:8, :, None]), replicas, [1, 1], PAPER.frequencies_hz
        return cpu_seconds(lambda: KnownSpectrum(*problem).log_marginal(), repeats=3)

    small_s, large_s = (known_spectrum(study.replicas()) for study in (PAPER, fine))
    yield Ratio("Known spectrum: 10 grids, against one 10 times as large", 10 * small_s, large_s)

    def study(realizations: int) -> float:
        parameters = MonteCarlo(realizations=realizations, detection=False)
        return cpu_seconds(lambda: run_trials(parameters, SEED), repeats=1, warm=False)

    yield Ratio("Table I: 10 studies of 20 realizations, against 200", 10 * study(20), study(200))
