"""The inversion of a public case, which is a folder of data, a starting ocean and priors."""

from collections.abc import Sequence

import xarray as xr

from pingfield.inference.forward import ForwardModel
from pingfield.inference.inversion import invert_ocean
from pingfield.inference.unknowns import Phones
from pingfield.io.array_data import read_array_data
from pingfield.io.environments import read_environment
from pingfield.io.measured import case_files
from pingfield.io.priors import read_priors
from pingfield.streams import stream


def inverted(case: str, tones_hz: Sequence[float] | None, seed: int) -> xr.Dataset:
    """What `pingfield.invert` gives, and its main results again as a study's, with intervals.

    `fitted` is the posterior's median. The `best_fit` and its `least_mismatch` may lie at an end of
    the posterior's interval, so theirs reach that interval's width to either side.
    """
    data, start, priors = case_files(case)
    recorded = read_array_data(data, tones_hz=tones_hz)
    unknowns = read_priors(priors, read_environment(start), Phones.at(recorded.depth_m))
    model = ForwardModel(unknowns, recorded.frequency_hz)
    found = invert_ocean(model, recorded.observation, stream(seed, case.replace("_", " ")))
    more = {"fitted": found.posterior_median, "fitted_low": found.low, "fitted_high": found.high}
    for name, best, width in (
        ("best_fit", found.estimate, found.high - found.low),
        ("least_mismatch", found.mismatch, found.mismatch_high - found.mismatch_low),
    ):
        more |= {name: best, f"{name}_low": best - width, f"{name}_high": best + width}
    return found.assign(more)
