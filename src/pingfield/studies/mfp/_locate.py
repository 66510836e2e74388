"""`pingfield.locate` as a processor of `mfp_comparison`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pingfield.streams import stream
from pingfield.studies.mfp._processors import Trial


@dataclass(frozen=True)
class Locate:
    """Its best peak is the estimate, NaN if it is withheld, and −ln p is the detection statistic.

    It is told what any processor is. The options are those of `locate`.
    """

    exact_environment: bool = False
    uncertain: dict[str, tuple[float, float]] = field(default_factory=dict)

    def outcome(self, trial: Trial, estimate: bool, detect: bool) -> np.ndarray:
        """As `Processor.outcome`."""
        from pingfield.api.locate import locate

        setup, rows = trial.scenario, []
        for pressure in trial.data.vectors:
            data: dict[str, Any] = {"frequency_hz": setup.frequencies_hz, "depth_m": setup.phones_m}
            found = locate(
                data | {"pressure": pressure},
                setup.environment,
                *setup.steps_m,
                phone_axis=3,
                exact_environment=self.exact_environment,
                uncertain=self.uncertain,
                seed=int(stream(trial.seed, "mfp locate", trial.index).integers(2**62)),
            ).isel(peak=0)
            statistic = -np.log(max(float(found.p_value), np.finfo(float).tiny))
            rows.append([float(found.range_m), float(found.depth_m), statistic, statistic])
        return np.array(rows)
