"""`pingfield.locate`: find a source in array data, with error bars that allow for the ocean."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import xarray as xr

from pingfield.api._steady_tones import only_steady_tones
from pingfield.inference.forward import ForwardModel
from pingfield.inference.localization import localize
from pingfield.inference.plan import SearchPlan, sampler_stream
from pingfield.inference.unknowns import Phones
from pingfield.inference.verdict import blanked
from pingfield.io.array_data import ArraySource, read_array_data
from pingfield.io.environments import EnvironmentSource, read_case


def locate(
    data: ArraySource,
    environment: EnvironmentSource,
    ranges_m: Sequence[float] | str,
    depths_m: Sequence[float] | str,
    *,
    uncertain: Mapping[str, Sequence[float] | str] | Sequence[str] | None = None,
    exact_environment: bool = False,
    seed: int = 0,
    progress: Callable[[float], None] = lambda fraction: None,
    **reading: Any,
) -> xr.Dataset:
    """Locate a source of tones by Bayesian matched-field processing.

    Args:
        data: A SAGA covariance file; a netCDF, .npz or .mat file, a mapping or a dataset with
            `frequency_hz`, `depth_m`, and `pressure` (tone, [snapshot,] phone) or `covariance`
            (tone, phone, phone), and optionally `x_m`, `y_m` and `noise_covariance`; or a
            sound file with a channel for each phone.
        environment: A YAML or KRAKEN `.env` file, a shipped name or an `Environment`.
        ranges_m, depths_m: (from, to, step), or an evenly spaced array. The search is
            continuous; the step is only that of the surfaces.
        uncertain: (low, high) for `array_offset_m`, `array_tilt_m`, `array_bow_m`, `bearing_deg` or
            any of `Environment.named_values`. By default the water's depth and profile, the seabed
            and the array's depth and tilt have priors with a narrow core and wide tails.
        exact_environment: Take all that `uncertain` does not name as exact, and allow for no
            other model error.
        seed: Of the sampler.
        progress: Called with the fraction done.
        **reading: `tones_hz`, `phone_depths_m`, `snapshots`, `conjugate` and the other fields of
            `pingfield.io.array_data.Reading`.

    Returns:
        Along `peak`, best first: `range_m` and `depth_m`, 90% intervals from `range_low_m` to
        `range_high_m` and so on, the same for each uncertain value, `probability` and `on_edge`.
        Along `frequency_hz`: `source_level_db` and, where the data carry phase, `source_spectrum`.
        Also `p_value`, `fits`, `outside_probability`, the surfaces `posterior` and `bartlett`, and
        posterior draws such as `draw_range_m`. Where the position is `withheld`, it and all that
        follows from it are NaN. Read the attribute `notes`: a line for each thing to beware of.
    """
    rng = sampler_stream(seed, "locate")
    plan = SearchPlan.parse(
        {
            "ranges_m": ranges_m,
            "depths_m": depths_m,
            "uncertain": uncertain or {},
            "exact_environment": exact_environment,
        }
    )
    case = read_case(environment)
    recorded = read_array_data(data, **reading)
    unknowns = plan.unknowns(
        case.environment, Phones.at(recorded.depth_m, recorded.x_m, recorded.y_m)
    )
    result = localize(
        ForwardModel(unknowns, recorded.frequency_hz),
        recorded.observation,
        plan.grid_m(unknowns),
        rng,
        measured_noise=recorded.noise_covariance,
        model_error=not exact_environment,
        progress=progress,
    )
    result = only_steady_tones(result, data, recorded, reading)
    if result.withheld:
        placed = [str(name) for name in result if "peak" in result[name].dims and name != "on_edge"]
        result = blanked(result.isel(peak=[0]), "|".join([*map(re.escape, placed), "source_.*"]))
    notes = [*case.notes, *recorded.notes, *result.notes.splitlines()]
    return result.assign_attrs(notes="\n".join(notes))
