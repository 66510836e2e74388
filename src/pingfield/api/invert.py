"""`pingfield.invert`: find the seabed, the water and the array's shape from array data."""

from collections.abc import Callable
from typing import Any

import xarray as xr

from pingfield.api._steady_tones import only_steady_tones
from pingfield.errors import InputError
from pingfield.inference.forward import ForwardModel
from pingfield.inference.inversion import INTERVALS, invert_ocean
from pingfield.inference.plan import sampler_stream
from pingfield.inference.unknowns import Phones
from pingfield.inference.verdict import blanked
from pingfield.io.array_data import ArraySource, read_array_data
from pingfield.io.environments import EnvironmentSource, read_case
from pingfield.io.priors import PriorsSource, read_priors
from pingfield.ocean import Environment


def invert(
    data: ArraySource,
    environment: EnvironmentSource,
    priors: PriorsSource,
    *,
    seed: int = 0,
    progress: Callable[[float], None] = lambda fraction: None,
    **reading: Any,
) -> xr.Dataset:
    """Invert a source's tones for the ocean, the array and the source's position.

    Args:
        data: Anything that `pingfield.locate` reads.
        environment: The ocean to start from. What `priors` does not name stays as it is here.
        priors: A YAML file or a mapping, with `[low, high]` for `range_m`, `depth_m` and each other
            unknown. `pingfield.io.priors.read_priors` lists the other forms.
        seed: Of the sampler.
        progress: Called with the fraction done.
        **reading: The fields of `pingfield.io.array_data.Reading`.

    Returns:
        Along `name`: the best fit `estimate`, `posterior_median`, a 90% interval from `low` to
        `high`, `effective_sample_size`, and the joint `draws`. Also the best fit's `mismatch` and
        `tone_bartlett`, and the profiles `water_speed_m_s` and `seabed_speed_m_s` with their bands.
        `fitted_environment` gives the best ocean. Where the fit is `withheld`, its values are NaN.
        Read the attribute `notes`.
    """
    rng = sampler_stream(seed, "invert")
    case, recorded = read_case(environment), read_array_data(data, **reading)
    phones = Phones.at(recorded.depth_m, recorded.x_m, recorded.y_m)
    result = invert_ocean(
        ForwardModel(read_priors(priors, case.environment, phones), recorded.frequency_hz),
        recorded.observation,
        rng,
        measured_noise=recorded.noise_covariance,
        progress=progress,
    )
    result = only_steady_tones(result, data, recorded, reading)
    if result.withheld:
        result = blanked(result, f"{INTERVALS}|estimate|(water|seabed)_speed_m_s")
    notes = [*case.notes, *recorded.notes, *result.notes.splitlines()]
    return result.assign_attrs(notes="\n".join(notes))


def fitted_environment(result: xr.Dataset) -> Environment:
    """The best ocean of an inversion, for `locate`, `modes` or `write_environment`."""
    if result.get("withheld"):
        raise InputError("no ocean fits these data, so there is none to use; see the notes")
    return Environment.model_validate_json(result.attrs["environment"])
