"""`pingfield.track`: follow a moving source through a whole recording."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from pingfield.errors import InputError, option
from pingfield.inference.forward import ForwardModel
from pingfield.inference.plan import sampler_stream
from pingfield.inference.tracking.follow import follow, follow_sound
from pingfield.inference.tracking.lines import steady_lines
from pingfield.inference.tracking.plan import TrackPlan
from pingfield.inference.tracking.spectra import Sound
from pingfield.inference.tracking.windows import from_snapshots, snapshot_noise
from pingfield.inference.unknowns import Phones
from pingfield.io.environments import EnvironmentSource, read_case
from pingfield.io.long_recordings import LongReading, open_long_recording
from pingfield.runtime.progress import Progress
from pingfield.runtime.units import with_units

Grid = Sequence[float] | np.ndarray | str


def track(
    data: Any,
    environment: EnvironmentSource | None = None,
    ranges_m: Grid | None = None,
    depths_m: Grid | None = None,
    *,
    tones_hz: ArrayLike | str | None = None,
    phone_depths_m: ArrayLike | str | None = None,
    max_speed_m_s: float = 10.0,
    window_s: float = 10.0,
    uncertain: Mapping[str, Sequence[float] | str] | Sequence[str] | None = None,
    exact_environment: bool = False,
    sample_rate_hz: float | None = None,
    start_s: float = 0.0,
    stop_s: float | None = None,
    skip_phones: ArrayLike | str | None = None,
    phone_axis: int | None = None,
    conjugate: bool = False,
    seed: int = 0,
    progress: Progress = lambda fraction: None,
) -> xr.Dataset:
    """Follow a source of tones past a vertical array, in one ocean that is learned on the way.

    Args:
        data: A sound file with a channel for each phone; a real array (sample, phone) or (phone,
            sample), in memory or in a file; or snapshots as `locate` takes them, with `time_s`.
        environment: A YAML or KRAKEN `.env` file, a shipped name or an `Environment`.
        ranges_m, depths_m: (from, to, step), or an even grid. The search is continuous; the step is
            only that of the surfaces.
        tones_hz: The tones as sent. For snapshots, those to keep. Without them, a sound's steady
            lines are listed, and nothing is tracked.
        phone_depths_m: The depth of each channel, unless the data hold `depth_m`.
        max_speed_m_s: The source's top speed.
        window_s: The time from one position to the next.
        uncertain, exact_environment: As for `locate`.
        sample_rate_hz: Of a time series that does not state it.
        start_s, stop_s: The part to use.
        skip_phones: Phones to leave out, counted from 1.
        phone_axis, conjugate: For snapshots, as for `locate`.
        seed: Of the search.
        progress: Called with the fraction done.

    Returns:
        Along `time_s`, the middle of each window: `range_m`, `depth_m` and `range_rate_m_s`, with
        90% intervals from `range_low_m` to `range_high_m` and so on, all NaN where there is no
        source or its place is unsure; `source_probability`, `present`, `p_value`, the `probability`
        of the track's own peak, and `alone_range_m` and `alone_depth_m`, which each window gives by
        itself. For the whole recording: each uncertain value with its interval, `fits` and
        `explained_share`. The surfaces are `range_posterior` and `depth_posterior`, and a sound
        adds `heard_hz` and `spectrogram_db`. The attribute `notes` says what was withheld, and why.

        A list of lines has `frequency_hz` and more along `line`, and `spectrogram_db`.
    """
    given = locals()
    rng = sampler_stream(seed, "track")
    reading = LongReading.parse(
        {key: given[key] for key in given.keys() & LongReading.model_fields}
    )
    with (
        threadpool_limits(1),  # The matrices are small, and on a busy computer threads only wait.
        open_long_recording(data, reading) as found,
    ):
        if isinstance(found.data, Sound) and not reading.tones_hz:
            lines = steady_lines(found.data, progress)
            note = f"name the source's own lines with {option('tones_hz')} to track it"
            return lines.assign_attrs(notes=note if lines.sizes["line"] else "no steady lines")
        if environment is None or ranges_m is None or depths_m is None:
            raise InputError(f"a track needs {option('environment', 'ranges_m', 'depths_m')}")
        options = {key: given[key] for key in TrackPlan.model_fields}
        plan = TrackPlan.parse(options | {"uncertain": uncertain or {}})
        case, heard = read_case(environment), found.data
        unknowns = plan.unknowns(case.environment, Phones.at(found.depth_m))
        model = ForwardModel(unknowns, found.frequency_hz)
        if isinstance(heard, Sound):
            result = follow_sound(model, heard, plan, rng, progress)
        else:
            noise = snapshot_noise(model, heard.pressure, heard.noise_covariance)
            windows = from_snapshots(heard.pressure, heard.time_s, reading.window_s, noise)
            result = follow(model, windows, plan, rng, progress).isel(time_s=windows.counts.any(1))
    notes = [*case.notes, *found.notes, *result.notes.splitlines()]
    return with_units(result.assign_attrs(notes="\n".join(notes)))
