"""The paper's two studies again, with one assumption changed at a time."""

from typing import Annotated, Any, Literal, Self, get_args

import xarray as xr
from pydantic import Field, model_validator

from pingfield.settings import Several
from pingfield.studies.mfp._cases import FOUR_TONES, TWO_TONES, probabilities
from pingfield.studies.mfp._scenario import Distinct, Placement, Realizations
from pingfield.studies.mfp._study import Study, run_study

TARGET = "extras"

Variant = Literal[
    "as_assumed",
    "other_snr_definition",
    "slower_seabed",
    "faster_seabed",
    "coarser_grid",
    "finer_grid",
    "narrower_search",
]


class Parameters(Placement):
    """Each variant keeps the spread of the tones' levels; `mfp_tone_levels` fits it again."""

    variants: Annotated[Several[Variant], Distinct] = get_args(Variant)
    """The assumptions to change."""
    seabed_change_m_s: float = Field(50, gt=0, le=500)
    """How much slower or faster every layer of the other seabeds is."""
    realizations: Realizations = 2000
    """Trials at each SNR, and as many of noise alone."""
    posterior: Literal["exact", "gibbs"] = "exact"
    """What adds the tones: the exact posterior, or the paper's sampler, which is slower."""

    @model_validator(mode="after")
    def _check_studies(self) -> Self:
        for variant in self.variants:
            self.studies(variant)
        return self

    def studies(self, variant: Variant) -> list[Study]:
        """The two-tone and the four-tone study."""
        keys = self.placement() | self._changes(variant)
        keys["realizations"], keys["processors"] = self.realizations, ("bartlett", self.posterior)
        keys["pfa"] = TWO_TONES.pfa, FOUR_TONES.pfa
        one_case = keys | {"frequencies_hz": FOUR_TONES.frequencies_hz, "snr_db": FOUR_TONES.snr_db}
        return [Study.parse(keys), Study.parse(one_case)]

    def _changes(self, variant: Variant) -> dict[str, Any]:
        match variant:
            case "other_snr_definition":
                return {"snr_definition": "per_part" if self.snr_definition == "usual" else "usual"}
            case "slower_seabed":
                return {"environment": self.with_seabed(-self.seabed_change_m_s)}
            case "faster_seabed":
                return {"environment": self.with_seabed(self.seabed_change_m_s)}
            case "coarser_grid":
                return self._grid(2 * self.range_step_m, 2 * self.depth_step_m, self.range_from_m)
            case "finer_grid":
                return self._grid(self.range_step_m / 2, self.depth_step_m, self.range_from_m)
            case "narrower_search":
                grid = self._grid(self.range_step_m, self.depth_step_m, self.source_range_m / 2)
                return grid | {"range_to_m": 1.5 * self.source_range_m}
        return {}

    def _grid(self, range_step_m: float, depth_step_m: float, nearest_m: float) -> dict[str, Any]:
        """A grid that keeps a node on the source."""
        first_depth_m = self.depth_from_m + (self.source_depth_m - self.depth_from_m) % depth_step_m
        return {
            "range_from_m": nearest_m + (self.source_range_m - nearest_m) % range_step_m,
            "range_step_m": range_step_m,
            "depth_from_m": first_depth_m,
            "depth_step_m": depth_step_m,
        }


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    """`pcl` and `pd` over (variants, tones, ...), NaN at the SNRs that a study lacks."""

    def result(variant: Variant, study: Study) -> xr.Dataset:
        kept = probabilities(run_study(study, seed))
        return kept.expand_dims(variants=[variant], tones=[len(study.frequencies_hz)])

    results = [[result(v, study) for study in parameters.studies(v)] for v in parameters.variants]
    joined = xr.combine_nested(results, ["variants", "tones"], join="outer")
    stated = "realizations", "tone_spread_db", "chain_start", "snr_definition", "posterior"
    return joined.assign_attrs({key: getattr(parameters, key) for key in stated})
