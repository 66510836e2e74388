"""The processors that experiments compare, by name, and the trial on which they run."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from pingfield.mfp import baselines, contract, gibbs, processors
from pingfield.mfp.detection import Statistics, statistics, statistics_of_fit
from pingfield.mfp.known_spectrum import KnownSpectrum
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import log_marginal, probabilities, raw_replica_log_prior
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.scoring import marginal_modes, peak
from pingfield.streams import stream
from pingfield.studies.mfp._search import Search, Start


@dataclass(frozen=True)
class _Correlated(Replicas):
    """Replicas that keep their product with the `vectors` that every processor asks about.

    Each caller gets a copy of it, and the rest is read-only, so no processor can disturb another.
    """

    vectors: np.ndarray

    @classmethod
    def keeping(cls, replicas: Replicas, vectors: np.ndarray) -> Self:
        for shared in replicas.unit, replicas.norm, vectors:
            shared.flags.writeable = False
        told = {each.name: getattr(replicas, each.name) for each in fields(Replicas)}
        return cls(**told, vectors=vectors)

    def correlate(self, vectors: np.ndarray) -> np.ndarray:
        return self.products.copy() if vectors is self.vectors else super().correlate(vectors)

    def power(self, vectors: np.ndarray) -> np.ndarray:
        return self._power.copy() if vectors is self.vectors else super().power(vectors)

    def row(self, row: int) -> "_Correlated":
        """The same for one item of the batch."""
        single = self.keeping(self, self.vectors[row])
        vars(single)["products"] = self.products[row]
        return single

    @cached_property
    def products(self) -> np.ndarray:
        return super().correlate(self.vectors)

    @cached_property
    def _power(self) -> np.ndarray:
        power = np.abs(self.products) ** 2
        return power[..., 0, :] if power.shape[-2] == 1 else power.sum(-2)


@dataclass
class Trial:
    """Realization number `index` at each of `snr_db`, which is the batch axis of `data`.

    Nothing is batched across realizations, so that not even rounding depends on the chunks.
    """

    scenario: Search
    replicas: Replicas
    data: Observation
    spectrum: np.ndarray
    snr_db: tuple[float, ...]
    seed: int
    index: int

    def __post_init__(self) -> None:
        self.replicas = self._correlated = _Correlated.keeping(self.replicas, self.data.vectors)

    def chains(
        self, row: int, start: Start | None = None, raw_replicas: bool = False, chains: int = 1
    ) -> gibbs.Chains:
        """The paper's sampler at one SNR. The start "truth" leaks the source's phases into it."""
        replicas = self._correlated.row(row)
        data = Observation(replicas.vectors, self.data.snapshots, self.data.phased)
        phasors = np.exp(1j * np.angle(self.spectrum[row]))
        truth = (np.linalg.norm(data.vectors, axis=-1) * phasors[:, None]).ravel()
        starts: dict[str, gibbs.Start] = {"random": "random", "peak": "peak", "truth": truth}
        return gibbs.sample(
            data,
            replicas,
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
    """A surface (snr, range, depth), the rule that picks its estimate, and a detector.

    Without a `likelihood`, the height of the surface's peak serves as both statistics. If
    `relative`, it is taken over the surface's median.
    """

    surface: Callable[[Trial], np.ndarray]
    estimate: Callable[[np.ndarray], np.ndarray] = marginal_modes
    likelihood: Callable[[Trial], Statistics] | None = lambda trial: trial.paper_statistics
    relative: bool = False

    def position_m(self, trial: Trial, surface: np.ndarray | None = None) -> np.ndarray:
        """The estimated range and depth, (snr, 2). Give the `surface` if it is at hand."""
        surface = self.surface(trial) if surface is None else surface
        return trial.scenario.position_m(self.estimate(surface))

    def statistics(self, trial: Trial, surface: np.ndarray | None = None) -> Statistics:
        """The detection statistics, (snr,)."""
        if self.likelihood:
            return self.likelihood(trial)
        surface = self.surface(trial) if surface is None else surface
        height = surface.max((-2, -1)) / (np.median(surface, (-2, -1)) if self.relative else 1)
        return Statistics(height, height)

    def outcome(self, trial: Trial, estimate: bool, detect: bool) -> np.ndarray:
        """Range, depth and both statistics, (snr, 4). What is not asked for is NaN."""
        found = np.full((len(trial.snr_db), 4), np.nan)
        surface = self.surface(trial) if estimate else None
        if estimate:
            found[:, :2] = self.position_m(trial, surface)
        if detect:
            found[:, 2:] = np.transpose(self.statistics(trial, surface))
        return found


def plain(function: contract.Processor) -> Processor:
    """The processor of a function `f(data, replicas)`, whether ours or a user's."""
    return Processor(lambda t: contract.surface_of(function, t.data, t.replicas), peak, None)


def _mvdr(trial: Trial) -> np.ndarray:
    return plain(partial(processors.mvdr, loading=trial.scenario.diagonal_loading)).surface(trial)


def _known_spectrum(model: Callable[[Trial], KnownSpectrum]) -> Processor:
    return Processor(
        lambda trial: probabilities(model(trial).log_marginal()),
        likelihood=lambda trial: statistics_of_fit(model(trial).explained_energy(), trial.data),
    )


FUNCTIONS: dict[str, contract.Processor] = {
    "bartlett": processors.bartlett,
    "first_phone": processors.first_phone_bartlett,
    "estimated_phase": processors.estimated_phase_bartlett,
    "mvdr": processors.mvdr,
    "matched_mode": baselines.matched_mode,
    "sbl": baselines.sparse_bayesian_learning,
}
PROCESSORS = {name: plain(function) for name, function in FUNCTIONS.items()} | {
    "mvdr": Processor(_mvdr, peak, None),
    "gibbs": Processor(Trial.sampled),
    "gibbs_from_peak": Processor(partial(Trial.sampled, start="peak")),
    "gibbs_from_truth": Processor(partial(Trial.sampled, start="truth")),
    "gibbs_raw": Processor(partial(Trial.sampled, raw_replicas=True)),
    "exact": Processor(Trial.exact),
    "exact_peak": Processor(Trial.exact, peak),
    "exact_raw": Processor(partial(Trial.exact, raw_replicas=True)),
    "exact_per_tone": Processor(
        partial(Trial.exact, variance_per_tone=True),
        likelihood=lambda trial: statistics(trial.data, trial.replicas),
    ),
    "known_spectrum": _known_spectrum(lambda trial: trial.free_delay),
    "known_spectrum_no_delay": _known_spectrum(lambda trial: trial.no_delay),
}
BUILT_IN: dict[str, Any] = PROCESSORS | FUNCTIONS
"""As a list of processors names them. The functions take options."""
