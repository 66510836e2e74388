"""A simulated stand-in for the recorded ping of section V, and the detectors that process it."""

from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from pingfield.active import matched_filter_theory, page_theory
from pingfield.active.bias import page_bias
from pingfield.active.detectors import AhPage, Detector, MatchedFilter, SstPage
from pingfield.active.normalizers import Normalizer
from pingfield.active.simulation import Echo, PingSimulator
from pingfield.active.sonar_equation import MarshSchulkin, SonarEquation
from pingfield.active.updates import Linear
from pingfield.io.environments import EnvironmentField
from pingfield.ocean import depth_averaged_loss, solve_modes
from pingfield.settings import Probability, Settings, Several, assumed

MATCHED_FILTER, AH_PAGE, SST_PAGE = "matched_filter", "ah_page", "sst_page"
TWO_WAY_SPEED_M_S = 750.0
_LOSS_RANGES = 200  # The loss is smooth, so it is interpolated between so many.


class Sonar(Settings):
    """The sonar, the site and the settings of the detectors."""

    simulator: PingSimulator = assumed(PingSimulator())
    """The pulse and the background of the simulated ping."""
    blanking_s: float = assumed(1.0, gt=0, le=1e4)
    """Delay at which detection starts."""
    normalizer: Normalizer = assumed(Normalizer())
    """The normalizer. The paper uses a trimmed mean, of a size that is lost."""
    environment: EnvironmentField = assumed("page_site")
    """The waveguide."""
    propagation: Literal["normal_modes", "marsh_schulkin"] = "normal_modes"
    """The model of transmission loss that tunes the SST test."""
    transmitter_depth_m: float = Field(78.0, gt=0, le=12_000)
    """Depth of the transmitter."""
    receiver_depth_m: float = Field(65.0, gt=0, le=12_000)
    """Depth of the receiver."""
    source_level_db: float = Field(230.0, ge=0, le=300)
    """Source level, dB re 1 µPa at 1 m."""
    target_strength_db: float = Field(10.0, ge=-100, le=100)
    """Target strength that the SST test expects."""
    design_snr_db: float = Field(10.0, ge=-10, le=30)
    """The SNR that a Page test is tuned to; for SST, its floor."""
    bias: Literal["optimal", "dyson"] = "dyson"
    """How the bias follows from the design SNR: "optimal" or "dyson"."""
    pfa: Probability = assumed(1e-3)
    """The Pfa of a ping of ideally normalized Rayleigh reverberation."""
    false_ending: float = assumed(0.01, ge=1e-12, le=0.9)
    """Chance that a steady echo at the design SNR is cut short, which sets h₁."""
    false_ending_samples: int = assumed(50, ge=1, le=100_000)
    """Length of the echo for `false_ending`."""

    @model_validator(mode="after")
    def _can_be_processed(self) -> Self:
        self.environment.require_flat("the simulated ping")
        for key in ("transmitter_depth_m", "receiver_depth_m"):
            if getattr(self, key) > self.environment.water_depth_m:
                raise ValueError(f"{key} lies below the seabed")
        if len(self.simulator.times_s) < self.normalizer.shortest_ping:
            raise ValueError("simulator.duration_s is too short for the normalizer's window")
        if len(self.times_s) < 2:
            raise ValueError("blanking_s must be shorter than simulator.duration_s")
        page_theory.threshold(self.pfa, len(self.times_s), page_bias(self.design_snr_db, self.bias))
        return self

    @property
    def first_cell(self) -> int:
        """The first cell after the blanking."""
        return int(np.searchsorted(self.simulator.times_s, self.blanking_s))

    @property
    def times_s(self) -> NDArray:
        """The delays that the detectors see."""
        return self.simulator.times_s[self.first_cell :]

    @property
    def equation(self) -> SonarEquation:
        """The simulator's output is already in µPa, so it needs no calibration."""
        return SonarEquation(
            source_level_db=self.source_level_db, target_strength_db=self.target_strength_db
        )

    def loss_db(self) -> NDArray:
        """One-way loss at each delay, shape (2, time): from the transmitter, to the receiver."""
        ranges_m = TWO_WAY_SPEED_M_S * self.times_s
        frequency_hz = self.simulator.pulse.centre_hz
        if self.propagation == "marsh_schulkin":
            depth_m = self.environment.water_depth_m
            model = MarshSchulkin(frequency_hz=frequency_hz, water_depth_m=depth_m)
            return np.tile(model.loss_db(ranges_m), (2, 1))
        nodes_m = np.geomspace(ranges_m[0], ranges_m[-1], _LOSS_RANGES)
        depths_m = [self.transmitter_depth_m, self.receiver_depth_m]
        legs = depth_averaged_loss(solve_modes(self.environment, frequency_hz), nodes_m, depths_m)
        return np.array([np.interp(ranges_m, nodes_m, leg) for leg in legs.T])

    def estimate(self, output: NDArray) -> tuple[NDArray, NDArray]:
        """Power and its estimated background after the blanking, from the filter's `output`."""
        power, seen = abs(output) ** 2, np.s_[..., self.first_cell :]
        return power[seen], self.normalizer.background(power)[seen]

    def detectors(self) -> dict[str, Detector]:
        """Each with the paper's threshold; the SST test takes that of its weakest signal (24)."""
        samples, bias = len(self.times_s), page_bias(self.design_snr_db, self.bias)
        signal = Linear(bias, self.design_snr_db)
        shared = self.model_dump(include={"bias", "design_snr_db"}) | {
            "threshold": page_theory.threshold(self.pfa, samples, bias),
            "end_threshold": page_theory.end_threshold(
                self.false_ending, self.false_ending_samples, signal
            ),
        }
        crossing = float(matched_filter_theory.threshold(self.pfa, samples))
        return {
            MATCHED_FILTER: MatchedFilter(threshold=crossing),
            AH_PAGE: AhPage(**shared),
            SST_PAGE: SstPage(**shared),
        }


class Scene(Sonar):
    """The sonar, with early clutter spikes and a distant reflector to hear."""

    spike_time_s: Several[Annotated[float, Field(gt=0)]] = assumed((2, 3, 5, 8), max_length=100)
    """Delays of the clutter spikes, each one cell long."""
    reflector: Echo = assumed(Echo(start_s=21.7, duration_s=0.15, snr_db=15, fluctuating=True))
    """The echo of the reflector under the seabed, which the paper sees just before 22 s."""

    @model_validator(mode="after")
    def _echoes_are_seen(self) -> Self:
        first_s, last_s = self.times_s[[0, -1]]
        starts_s = {
            "spike_time_s": self.spike_time_s,
            "reflector.start_s": [self.reflector.start_s],
        }
        for key, times_s in starts_s.items():
            if min(times_s) < first_s or max(times_s) > last_s:
                raise ValueError(f"{key} must lie within the ping, {first_s:g} to {last_s:g} s")
        return self

    def echoes(self, spike_snr_db: float) -> list[Echo]:
        """The spikes, then the reflector."""
        spikes = [Echo(start_s=time_s, snr_db=spike_snr_db) for time_s in self.spike_time_s]
        return [*spikes, self.reflector]

    def score(self, reported: NDArray, pings: int) -> tuple[NDArray, NDArray, NDArray]:
        """Match a detector's echoes to the true ones that they overlap or touch.

        Returns for each ping whether each spike is reported, shape (ping, spike), whether the
        reflector is, and the number of reported echoes that are neither.
        """
        cells = [echo.cells(self.simulator.front_end.cell_rate_hz) for echo in self.echoes(0)]
        starts, ends = np.array([(each.start, each.stop) for each in cells]).T - self.first_cell
        touches = (reported["start"][:, None] <= ends) & (reported["stop"][:, None] >= starts - 1)
        found = np.zeros((pings, len(cells)), bool)
        np.logical_or.at(found, reported["ping"], touches)
        others = np.bincount(reported["ping"][~touches.any(axis=1)], minlength=pings)
        return found[:, :-1], found[:, -1], others


def batches(pings: int, cells: int) -> list[range]:
    """The indices of `pings`, in runs that are small enough to hold in memory."""
    size = 200_000 // cells + 1
    return [range(first, min(first + size, pings)) for first in range(0, pings, size)]
