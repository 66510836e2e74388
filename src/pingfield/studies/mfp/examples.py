"""Single realizations: posteriors of location and of source phase (Figures 1 and 3 to 5)."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import draw_cells, draw_source
from pingfield.mfp.scoring import PHASES_RAD, density_mode, phase_density, phase_mode
from pingfield.settings import Several
from pingfield.streams import stream
from pingfield.studies.mfp._processors import PROCESSORS, Trial
from pingfield.studies.mfp._scenario import Distinct, Realization, Scenario, Snr

EXACT_DRAWS = 20_000


class Parameters(Scenario):
    """The surfaces and phase densities show the first realization of `mfp_localization`."""

    high_snr_db: Snr = 14
    """SNR of the posteriors of location and phase."""
    low_snr_db: Snr = 10
    """SNR at which Bartlett is set beside the posterior."""
    true_phase_rad: Annotated[Several[Annotated[float, Field(ge=-7, le=7)]], Distinct] = Field(
        (0.75, 0.0), max_length=4
    )
    """Source phases at the first tone."""
    phase_trials: int = Field(400, ge=1, le=100_000)
    """Realizations over which the mode of the phase is collected, for each true phase."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    """Surfaces at both SNRs, and the phase at the first tone."""
    replicas, field = parameters.replicas(), parameters.source_field()

    def trial(snr_db: float, index: int = 0, phase_rad: float | None = None) -> Trial:
        realization = Realization.draw(parameters, seed, index)
        if phase_rad is not None:
            realization.phases_rad[0] = phase_rad
        spectrum = parameters.spectrum(field, np.array(snr_db), realization.phases_rad)
        data = Observation.from_snapshots(realization.pressure(field, spectrum))
        return Trial(parameters, replicas, data, spectrum, (snr_db,), seed, index)

    names = ["bartlett", "gibbs", "exact", "known_spectrum"]
    shown = trial(parameters.high_snr_db), trial(parameters.low_snr_db)
    surfaces = np.array([[PROCESSORS[name].surface(t)[0] for name in names] for t in shown])
    estimates = [
        [PROCESSORS[name].estimate(surface) for name, surface in zip(names, row, strict=True)]
        for row in surfaces
    ]
    phase_modes, densities = [], []
    for phase_rad in parameters.true_phase_rad:
        densities.append(_phase_densities(trial(parameters.high_snr_db, 0, phase_rad)))
        trials = (
            trial(parameters.high_snr_db, i, phase_rad) for i in range(parameters.phase_trials)
        )
        phase_modes.append([phase_mode(np.angle(t.chains(0).spectrum[..., 0])) for t in trials])

    two_chains = shown[0].chains(0, chains=2)
    grid, case = ("range_m", "depth_m"), ("example", "processor")
    return xr.Dataset(
        {
            "surface": ((*case, *grid), surfaces),
            "estimate_m": ((*case, "axis"), parameters.position_m(np.array(estimates))),
            "second_chain": (grid, replace(two_chains, cell=two_chains.cell[1:]).posterior),
            "variance_mode": density_mode(two_chains.variance),
            "phase_density": (("true_phase_rad", "computed_by", "phase_rad"), densities),
            "phase_mode_rad": (("true_phase_rad", "phase_trial"), phase_modes),
            "source_m": ("axis", list(parameters.source_m)),
        },
        parameters.axes
        | {
            "example": ["high", "low"],
            "snr_db": ("example", [parameters.high_snr_db, parameters.low_snr_db]),
            "processor": names,
            "axis": ["range", "depth"],
            "computed_by": ["gibbs", "exact"],
            "true_phase_rad": list(parameters.true_phase_rad),
            "phase_rad": PHASES_RAD,
            "phone_depth_m": parameters.phone_depths_m,
        },
        {
            "environment": parameters.environment.model_dump_json(),
            "frequency_hz": parameters.frequencies_hz[0],
            "tones": len(parameters.frequencies_hz),
            "tone_spread_db": parameters.tone_spread_db,
        },
    )


def _phase_densities(trial: Trial) -> list[np.ndarray]:
    """The posterior of the first tone's phase, from the chain and from exact draws."""
    rng = stream(trial.seed, "mfp exact draws")
    cells = draw_cells(trial.exact(), EXACT_DRAWS, rng)
    data = Observation.from_snapshots(trial.data.vectors[0])
    exact = draw_source(data, trial.replicas, cells, rng, variance_per_tone=False).spectrum
    assert exact is not None
    return [phase_density(np.angle(mu)) for mu in (trial.chains(0).spectrum[..., 0], exact[:, 0])]
