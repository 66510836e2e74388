"""`pingfield.locate`: find a source in array data, with error bars that allow for the ocean."""

import re
from functools import lru_cache

import numpy as np
import xarray as xr

from pingfield.api._steady_tones import withhold_unless_steady
from pingfield.inference.checks.withholding import blanked
from pingfield.inference.localization import localize
from pingfield.inference.plan import SearchPlan
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.unknowns import Phones
from pingfield.io.array_data import read_array_data
from pingfield.io.environments import read_case
from pingfield.ocean import Environment
from pingfield.options.array import LocateOptions, Reading
from pingfield.options.function import takes
from pingfield.runtime.progress import Progress
from pingfield.streams import stream

KEPT = "on_edge", "source"


@takes(LocateOptions)
def locate(options: LocateOptions, progress: Progress) -> xr.Dataset:
    """Locate a source of tones by Bayesian matched-field processing.

    Returns:
        Along `peak`, best first: `range_m` and `depth_m`, 90% intervals from `range_low_m` to
        `range_high_m` and so on, the same for each uncertain value, `probability` and `on_edge`.
        Where there are two sources, `source` numbers each peak's, the strongest first.
        Along `frequency_hz`: `source_level_db` and, where the data carry phase, `source_spectrum`.
        Also `p_value`, `fits`, `outside_probability`, the surfaces `posterior` and `bartlett`, and
        posterior draws such as `draw_range_m`. Where the position is `withheld`, it and all that
        follows from it are NaN. Read the attribute `notes`: a line for each thing to beware of.
    """
    plan, case = options.part(SearchPlan), read_case(options.environment)
    recorded = read_array_data(options.data, **dict(options.part(Reading)))
    phones = Phones.at(recorded.depth_m, recorded.x_m, recorded.y_m)
    places = np.vstack([phones.depth_m, phones.across_m]).tobytes()
    result = localize(
        _model(case.environment, plan.model_dump_json(), places, tuple(recorded.frequency_hz)),
        recorded.observation,
        plan,
        stream(options.seed, "locate"),
        measured_noise=recorded.noise_covariance,
        progress=progress,
    )
    result = withhold_unless_steady(result, recorded, options)
    if result.withheld:
        placed = [str(name) for name in result if "peak" in result[name].dims and name not in KEPT]
        result = blanked(result.isel(peak=[0]), "|".join([*map(re.escape, placed), "source_.*"]))
    notes = [*case.notes, *recorded.notes, *result.notes.splitlines()]
    return result.assign_attrs(notes="\n".join(notes))


@lru_cache(2)
def _model(ocean: Environment, plan: str, places: bytes, tones_hz: tuple) -> ForwardModel:
    """Most of the work is the same for each recording of a set-up, so the latest are kept."""
    depths_m, *across_m = np.frombuffer(places).reshape(3, -1)
    phones = Phones(depths_m, np.array(across_m))
    return ForwardModel(SearchPlan.model_validate_json(plan).unknowns(ocean, phones), tones_hz)
