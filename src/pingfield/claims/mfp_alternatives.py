"""The verdicts on the matched-field claims under other assumptions than ours."""

import pandas as pd
import xarray as xr

from pingfield.claims.mfp import judge_studies
from pingfield.claims.verdicts import Claim

# The two definitions of SNR differ by 3.01 dB, which is 3 dB well within Monte Carlo error.
DEFINITIONS_APART_DB = 3


def alternatives(mfp_localization: xr.Dataset, mfp_four_tones: xr.Dataset) -> pd.DataFrame:
    """Verdicts by claim id under both SNR definitions and both detection statistics.

    The other definition reads the same studies 3 dB away. A cell is empty if they lack that SNR.
    """

    def relabelled(study: xr.Dataset, definition: str, statistic: str) -> xr.Dataset:
        steps = (study.snr_definition == "usual") - (definition == "usual")
        shifted = study.assign_coords(snr_db=study.snr_db + steps * DEFINITIONS_APART_DB)
        return shifted.assign_attrs(detection_statistic=statistic)

    return _verdicts(
        {
            f"{label}, {statistic}": judge_studies(
                relabelled(mfp_localization, definition, statistic),
                relabelled(mfp_four_tones, definition, statistic),
            )
            for definition, label in [("per_part", "SNR ‖μG‖²/σ²"), ("usual", "SNR ‖μG‖²/2σ²")]
            for statistic in ("numerator", "ratio")
        }
    )


def judge_variants(mfp_sensitivity: xr.Dataset) -> dict[tuple[str, str], list[Claim]]:
    """The claims, judged for each variant and statistic."""

    def study(variant: str, statistic: str, tones: int) -> xr.Dataset:
        chosen = mfp_sensitivity.sel(variants=variant, tones=tones, drop=True)
        return chosen.assign_attrs(tones=tones, detection_statistic=statistic)

    return {
        (variant, statistic): judge_studies(*(study(variant, statistic, n) for n in (2, 4)))
        for statistic in mfp_sensitivity.statistic.to_numpy().tolist()
        for variant in mfp_sensitivity.variants.to_numpy().tolist()
    }


def _verdicts(columns: dict[str, list[Claim]]) -> pd.DataFrame:
    """The gaps are left out, because no assumption moves them."""
    cells = {name: {c.id: c.verdict for c in claims} for name, claims in columns.items()}
    table = pd.DataFrame(cells).fillna("").rename_axis("id")
    return table.loc[[name for name in table.index if not name.endswith("-gap")]]
