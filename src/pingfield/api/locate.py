"""`pingfield.locate`: find a source in array data, with error bars that allow for the ocean."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import xarray as xr

from pingfield.errors import InputError
from pingfield.io.array_data import ArraySource, read_array_data
from pingfield.io.environments import EnvironmentSource, read_case
from pingfield.mfp.inference.plan import SearchPlan
from pingfield.mfp.inference.result import localize
from pingfield.streams import stream


def locate(
    data: ArraySource,
    environment: EnvironmentSource,
    ranges_m: Sequence[float] | str,
    depths_m: Sequence[float] | str,
    *,
    uncertain: Mapping[str, Sequence[float] | str] | None = None,
    exact_environment: bool = False,
    seed: int = 0,
    progress: Callable[[float], None] = lambda fraction: None,
    **reading: Any,
) -> xr.Dataset:
    """Locate a source of tones by Bayesian matched-field processing.

    Args:
        data: A SAGA covariance file; a netCDF, .npz or .mat file, a mapping or a dataset with
            `frequency_hz`, `depth_m`, and `pressure` (tone, [snapshot,] phone) or `covariance`
            (tone, phone, phone); or a sound file with a channel for each phone.
        environment: A YAML or KRAKEN `.env` file, a shipped name or an `Environment`.
        ranges_m, depths_m: (from, to, step). The search is continuous; the step is only that of
            the surfaces.
        uncertain: (low, high) for `water_depth_m`, `array_offset_m`, `array_tilt_m` or any of
            `Environment.named_values`. The first three default to ±2% (at most 3 m), ±1 m and ±1°.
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
        Also `p_value`, the surfaces `posterior` and `bartlett`, and posterior draws such as
        `draw_range_m`. Read the attribute `notes`: a line for each thing to beware of.
    """
    if not 0 <= seed < 2**63:
        raise InputError(f"the seed must be from 0 to 2^63 − 1 (got {seed})")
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
    if any(held is not None for held in (recorded.x_m, recorded.y_m, recorded.noise_covariance)):
        raise InputError("locate cannot use x_m, y_m or noise_covariance; remove them")
    space = plan.space(case.environment, recorded.frequency_hz, recorded.depth_m)
    result = localize(
        space,
        recorded.observation,
        plan.grid_m(space),
        stream(seed, "locate"),
        model_error=not exact_environment,
        progress=progress,
    )
    notes = [*case.notes, *recorded.notes, *result.notes.splitlines()]
    return result.assign_attrs(notes="\n".join(notes))
