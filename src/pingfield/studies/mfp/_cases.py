"""The paper's operating points, and the comparison of processors at several of them."""

from typing import Annotated, Any, Self

import xarray as xr
from pydantic import Field, model_validator

from pingfield.runtime.methods import Method
from pingfield.settings import Probability, Settings, Several
from pingfield.studies.mfp._monte_carlo import MonteCarlo, probabilities
from pingfield.studies.mfp._scenario import FOUR_TONES_HZ, TWO_TONES_HZ, Placement, Snr
from pingfield.studies.mfp._search import Distinct, Realizations, Snapshots, Tones


class Case(Settings):
    """An operating point."""

    frequencies_hz: Tones
    """The source's tones."""
    snr_db: Snr
    """Array SNR, averaged over the tones."""
    pfa: Probability
    """False-alarm probability at which Pd is read."""

    def __str__(self) -> str:
        tones = ", ".join(f"{frequency:g}" for frequency in self.frequencies_hz)
        return f"{tones} Hz at {self.snr_db:g} dB, Pfa {self.pfa:g}"


TWO_TONES_WEAK = Case(frequencies_hz=TWO_TONES_HZ, snr_db=10, pfa=0.003)
TWO_TONES = Case(frequencies_hz=TWO_TONES_HZ, snr_db=14, pfa=0.003)
FOUR_TONES = Case(frequencies_hz=FOUR_TONES_HZ, snr_db=9, pfa=0.02)
Cases = Annotated[Several[Case], Field(max_length=6), Distinct]


class Comparison(Placement):
    """Processors compared at several operating points. Subclasses give the defaults."""

    cases: Cases
    processors: Several[Method]
    realizations: Realizations
    baseline: str | None = None
    """The processor from which paired differences are taken; by default the first."""
    snapshots: Snapshots = 1
    """Snapshots in a trial, each with the stated SNR and its own noise and overall phase."""

    @model_validator(mode="after")
    def _check_setups(self) -> Self:
        self.setups()
        return self

    def setups(self, **changes: Any) -> list[MonteCarlo]:
        """One for each case, with `changes` to its keys."""
        return [MonteCarlo.of(self, **dict(case) | changes) for case in self.cases]

    def compare(self, seed: int, **changes: Any) -> xr.Dataset:
        """`pcl`(cases, processor) and `pd`(cases, processor, statistic), as `probabilities`."""
        point = ["snr_db", "pfa", "tones"]
        results = [probabilities(each, seed).squeeze(point) for each in self.setups(**changes)]
        joined = xr.concat(results, "cases", coords=point)
        del joined.attrs["tones"]
        return joined.assign_coords(cases=list(map(str, self.cases)))
