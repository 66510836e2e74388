"""`pingfield.track`: follow a moving source through a whole recording."""

import xarray as xr
from threadpoolctl import threadpool_limits

from pingfield.errors import InputError, option
from pingfield.inference.model.windows import in_fitted_noise
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.tracking.follow import follow, follow_sound
from pingfield.inference.tracking.lines import steady_lines
from pingfield.inference.tracking.plan import TrackPlan
from pingfield.inference.tracking.spectra import Sound
from pingfield.inference.unknowns import Phones
from pingfield.io.environments import read_case
from pingfield.io.long_recordings import open_long_recording
from pingfield.options.array import LongReading, TrackOptions
from pingfield.options.function import takes
from pingfield.runtime.progress import Progress
from pingfield.runtime.units import with_units
from pingfield.streams import stream


@takes(TrackOptions)
def track(options: TrackOptions, progress: Progress) -> xr.Dataset:
    """Follow a source of tones past a vertical array, in one ocean that is learned on the way.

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
    reading, rng = options.part(LongReading), stream(options.seed, "track")
    with (
        threadpool_limits(1),  # The matrices are small, and on a busy computer threads only wait.
        open_long_recording(options.data, reading) as found,
    ):
        if isinstance(found.data, Sound) and not reading.tones_hz:
            lines = steady_lines(found.data, progress)
            note = f"name the source's own lines with {option('tones_hz')} to track it"
            return lines.assign_attrs(notes=note if lines.sizes["line"] else "no steady lines")
        if options.environment is None or options.ranges_m is None or options.depths_m is None:
            raise InputError(f"a track needs {option('environment', 'ranges_m', 'depths_m')}")
        plan, case, heard = options.part(TrackPlan), read_case(options.environment), found.data
        unknowns = plan.unknowns(case.environment, Phones.at(found.depth_m))
        model = ForwardModel(unknowns, found.frequency_hz)
        if isinstance(heard, Sound):
            result = follow_sound(model, heard, plan, rng, progress)
        else:
            windows = in_fitted_noise(
                model, heard.pressure, heard.time_s, reading.window_s, heard.noise_covariance
            )
            result = follow(model, windows, plan, rng, progress).isel(time_s=windows.counts.any(1))
    notes = [*case.notes, *found.notes, *result.notes.splitlines()]
    return with_units(result.assign_attrs(notes="\n".join(notes)))
