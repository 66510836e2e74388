"""`pingfield.invert`: find the seabed, the water and the array's shape from array data."""

import xarray as xr

from pingfield.api._steady_tones import withhold_unless_steady
from pingfield.errors import InputError
from pingfield.inference.checks.withholding import blanked
from pingfield.inference.inversion import INTERVALS, invert_ocean
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.unknowns import Phones
from pingfield.io.array_data import read_array_data
from pingfield.io.environments import read_case
from pingfield.io.priors import read_priors
from pingfield.ocean import Environment
from pingfield.options.array import InvertOptions, Reading
from pingfield.options.function import takes
from pingfield.runtime.progress import Progress
from pingfield.streams import stream


@takes(InvertOptions)
def invert(options: InvertOptions, progress: Progress) -> xr.Dataset:
    """Invert a source's tones for the ocean, the array and the source's position.

    Returns:
        Along `name`: the best fit `estimate`, `posterior_median`, a 90% interval from `low` to
        `high`, `effective_sample_size`, and the joint `draws`. Also the best fit's `mismatch` and
        `tone_bartlett`, and the profiles `water_speed_m_s` and `seabed_speed_m_s` with their bands.
        `fitted_environment` gives the best ocean. Where the fit is `withheld`, its values are NaN.
        Read the attribute `notes`.
    """
    case = read_case(options.environment)
    recorded = read_array_data(options.data, **dict(options.part(Reading)))
    phones = Phones.at(recorded.depth_m, recorded.x_m, recorded.y_m)
    result = invert_ocean(
        ForwardModel(read_priors(options.priors, case.environment, phones), recorded.frequency_hz),
        recorded.observation,
        stream(options.seed, "invert"),
        measured_noise=recorded.noise_covariance,
        progress=progress,
    )
    result = withhold_unless_steady(result, recorded, options)
    if result.withheld:
        result = blanked(result, f"{INTERVALS}|estimate|(water|seabed)_speed_m_s")
    notes = [*case.notes, *recorded.notes, *result.notes.splitlines()]
    return result.assign_attrs(notes="\n".join(notes))


def fitted_environment(result: xr.Dataset) -> Environment:
    """The best ocean of an inversion, for `locate`, `modes` or `write_environment`."""
    if result.get("withheld"):
        raise InputError("no ocean fits these data, so there is none to use; see the notes")
    return Environment.model_validate_json(result.attrs["environment"])
