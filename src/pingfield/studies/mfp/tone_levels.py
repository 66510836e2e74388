"""Adding the tones against multiplying them, over the spread of their levels and the SNR."""

from functools import cache
from typing import Annotated, Any, Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.settings import Probability, Several
from pingfield.studies.mfp._cases import FOUR_TONES, TWO_TONES, probabilities
from pingfield.studies.mfp._scenario import Distinct, Placement, Realizations, Snr, Snrs, Spread
from pingfield.studies.mfp._study import Study, run_study

TARGET = "extras"

FIT_BETWEEN_DB = 0, 30


class Parameters(Placement):
    """The exact posterior adds the tones, and Bartlett multiplies them. Pd is read at the paper's
    Pfa: 0.003 for two tones, and 0.02 for four.
    """

    mapped_spread_db: Annotated[Several[Spread], Field(max_length=100), Distinct] = tuple(
        np.arange(-15, 15.1, 2.5)
    )
    """The values of `tone_spread_db` on the map. Below zero the highest tone is the strongest."""
    snr_db: Snrs = (7, 9, 10, 11.5, 13, 14, 16)
    """Array SNR, averaged over the tones."""
    realizations: Realizations = 2000
    """Trials at each point, and as many of noise alone."""
    seabed_changes_m_s: Annotated[Several[Annotated[float, Field(ge=-500, le=500)]], Distinct] = (
        Field((-50, 0, 50), max_length=7)
    )
    """The spread is fitted again with every layer of the seabed faster by each of these."""
    fit_snr_db: Snr = 10
    """The SNR at which the spread is fitted, with two tones."""
    fit_pcl: Probability = 0.32
    """The PCL that Bartlett has there with the fitted spread."""

    @model_validator(mode="after")
    def _check_studies(self) -> Self:
        for change_m_s in self.seabed_changes_m_s:
            self.studies(environment=self.with_seabed(change_m_s))
        return self

    def studies(self, **changes: Any) -> list[Study]:
        """The two-tone and the four-tone study, with `changes` to their keys."""
        keys = {key: value for key, value in self if key in Study.model_fields}
        keys["processors"] = "bartlett", "exact"
        return [
            Study.parse(keys | {"frequencies_hz": case.frequencies_hz, "pfa": case.pfa} | changes)
            for case in (TWO_TONES, FOUR_TONES)
        ]


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    """`pcl` and `pd` over (tone_spread_db, tones, processor, snr_db); and on each seabed
    `fitted_spread_db`, with `fitted_pcl` and `fitted_pd` there. These are NaN if no spread fits.
    """

    def both(**changes: Any) -> xr.Dataset:
        results = [
            probabilities(run_study(study, seed))
            .sel(statistic="ratio", drop=True)
            .squeeze("pfa")
            .expand_dims(tones=[len(study.frequencies_hz)])
            for study in parameters.studies(**changes)
        ]
        return xr.concat(results, "tones", coords=["pfa"]).drop_attrs()

    def refitted(change_m_s: float) -> xr.Dataset:
        environment = parameters.with_seabed(change_m_s)
        spread_db = _fit(parameters, seed, environment=environment)
        result = both(environment=environment, tone_spread_db=np.nan_to_num(spread_db))
        result = result.where(np.isfinite(spread_db)).assign(spread_db=spread_db)
        named = result.rename({name: f"fitted_{name}" for name in result})
        return named.expand_dims(seabed_change_m_s=[change_m_s])

    spreads_db = sorted(parameters.mapped_spread_db)
    mapped = [both(tone_spread_db=each).expand_dims(tone_spread_db=[each]) for each in spreads_db]
    fits = xr.concat(map(refitted, parameters.seabed_changes_m_s), "seabed_change_m_s")
    stated = {"realizations": parameters.realizations, "used_spread_db": parameters.tone_spread_db}
    return xr.concat(mapped, "tone_spread_db").assign(fits).assign_attrs(stated)


def _fit(parameters: Parameters, seed: int, **changes: Any) -> float:
    """The spread at which Bartlett has `fit_pcl`. Every try sees the same realizations."""
    from scipy.optimize import brentq  # Slow to import, and only this job needs it.

    changes |= {"processors": "bartlett", "snr_db": parameters.fit_snr_db, "detection": False}

    @cache
    def excess(spread_db: float) -> float:
        study = parameters.studies(tone_spread_db=spread_db, **changes)[0]
        return run_study(study, seed).pcl.item() - parameters.fit_pcl

    low_db, high_db = FIT_BETWEEN_DB
    if excess(low_db) * excess(high_db) > 0:
        return np.nan
    return brentq(excess, low_db, high_db, xtol=0.05)
