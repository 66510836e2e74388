"""The processors that experiments compare, by name, and the trial on which they run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import AfterValidator

from pingfield.experiments.mfp._scenario import Distinct, Scenario, Start
from pingfield.mfp import gibbs, processors
from pingfield.mfp.detection import Statistics, statistics, statistics_of_fit
from pingfield.mfp.known_spectrum import KnownSpectrum
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import log_marginal, probabilities, raw_replica_log_prior
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.scoring import marginal_modes, peak
from pingfield.settings import Several, unknown
from pingfield.streams import stream


@dataclass(frozen=True)
class _Correlated(Replicas):
    """Replicas that keep their product with the `vectors` that every processor asks about."""

    vectors: np.ndarray
    products: np.ndarray

    @classmethod
    def of(cls, replicas: Replicas, vectors: np.ndarray, products: np.ndarray) -> Self:
        products.flags.writeable = False
        return cls(replicas.unit, replicas.norm, replicas.grid, vectors, products)

    def correlate(self, vectors: np.ndarray) -> np.ndarray:
        return self.products if vectors is self.vectors else super().correlate(vectors)

    def power(self, vectors: np.ndarray) -> np.ndarray:
        return self._power if vectors is self.vectors else super().power(vectors)

    @cached_property
    def _power(self) -> np.ndarray:
        power = (np.abs(self.products) ** 2).sum(-2)
        power.flags.writeable = False
        return power


@dataclass
class Trial:
    """Realization number `index` at each of `snr_db`, which is the batch axis of `data`.

    Nothing is batched across realizations, so that not even rounding depends on the chunks.
    """

    scenario: Scenario
    replicas: Replicas
    data: Observation
    spectrum: np.ndarray
    snr_db: tuple[float, ...]
    seed: int
    index: int

    def __post_init__(self) -> None:
        vectors = self.data.vectors
        self.replicas = _Correlated.of(self.replicas, vectors, self.replicas.correlate(vectors))

    def chains(
        self, row: int, start: Start | None = None, raw_replicas: bool = False, chains: int = 1
    ) -> gibbs.Chains:
        """The paper's sampler at one SNR. The start "truth" leaks the source's phases into it."""
        data = Observation(self.data.vectors[row], self.data.snapshots, self.data.phased)
        products = self.replicas.correlate(self.data.vectors)[row]
        truth = np.sqrt(data.energy) * np.exp(1j * np.angle(self.spectrum[row]))
        starts: dict[str, gibbs.Start] = {"random": "random", "peak": "peak", "truth": truth}
        return gibbs.sample(
            data,
            _Correlated.of(self.replicas, data.vectors, products),
            stream(self.seed, f"mfp chain at {self.snr_db[row]:g} dB", self.index),
            iterations=self.scenario.iterations,
            burn_in=self.scenario.burn_in,
            chains=chains,
            start=starts[start or self.scenario.chain_start],
            raw_replicas=raw_replicas,
        )

    def sampled(self, start: Start | None = None, raw_replicas: bool = False) -> np.ndarray:
        rows = range(len(self.snr_db))
        return np.stack([self.chains(row, start, raw_replicas).posterior for row in rows])

    def exact(self, variance_per_tone: bool = False, raw_replicas: bool = False) -> np.ndarray:
        log_weights = log_marginal(self.data, self.replicas, variance_per_tone=variance_per_tone)
        if raw_replicas:
            log_weights += raw_replica_log_prior(self.replicas)
        return probabilities(log_weights)

    @cached_property
    def free_delay(self) -> KnownSpectrum:
        return KnownSpectrum(self.data, self.replicas, self.spectrum, self.scenario.frequencies_hz)

    @cached_property
    def no_delay(self) -> KnownSpectrum:
        tones_hz = self.scenario.frequencies_hz
        return KnownSpectrum(self.data, self.replicas, self.spectrum, tones_hz, free_delay=False)

    @cached_property
    def paper_statistics(self) -> Statistics:
        return statistics(self.data, self.replicas, variance_per_tone=False)


class Processor(NamedTuple):
    """A surface (snr, range, depth), the rule that picks its estimate, and a detector."""

    surface: Callable[[Trial], np.ndarray]
    estimate: Callable[[np.ndarray], np.ndarray] = marginal_modes
    statistics: Callable[[Trial], Statistics] = lambda trial: trial.paper_statistics

    def position_m(self, trial: Trial) -> np.ndarray:
        """The estimated range and depth, (snr, 2)."""
        return trial.scenario.position_m(self.estimate(self.surface(trial)))


def _conventional(surface: Callable[[Observation, Replicas], np.ndarray]) -> Processor:
    return Processor(lambda trial: surface(trial.data, trial.replicas), peak)


def _known_spectrum(model: Callable[[Trial], KnownSpectrum]) -> Processor:
    return Processor(
        lambda trial: probabilities(model(trial).log_marginal()),
        statistics=lambda trial: statistics_of_fit(model(trial).explained_energy(), trial.data),
    )


PROCESSORS = {
    "bartlett": _conventional(processors.bartlett),
    "first_phone": _conventional(processors.first_phone_bartlett),
    "estimated_phase": _conventional(processors.estimated_phase_bartlett),
    "mvdr": _conventional(processors.mvdr),
    "gibbs": Processor(Trial.sampled),
    "gibbs_from_peak": Processor(partial(Trial.sampled, start="peak")),
    "gibbs_from_truth": Processor(partial(Trial.sampled, start="truth")),
    "gibbs_raw": Processor(partial(Trial.sampled, raw_replicas=True)),
    "exact": Processor(Trial.exact),
    "exact_peak": Processor(Trial.exact, peak),
    "exact_raw": Processor(partial(Trial.exact, raw_replicas=True)),
    "exact_per_tone": Processor(
        partial(Trial.exact, variance_per_tone=True),
        statistics=lambda trial: statistics(trial.data, trial.replicas),
    ),
    "known_spectrum": _known_spectrum(lambda trial: trial.free_delay),
    "known_spectrum_no_delay": _known_spectrum(lambda trial: trial.no_delay),
}


def _known(name: str) -> str:
    if name not in PROCESSORS:
        raise ValueError(unknown("processor", name, PROCESSORS))
    return name


Processors = Annotated[Several[Annotated[str, AfterValidator(_known)]], Distinct]
