"""The options of the commands that read an array's data: `locate`, `invert` and `track`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from pingfield.options.base import Options, Shell
from pingfield.options.limits import MAX_TONES
from pingfield.options.spans import Spans, Steps
from pingfield.settings import Numbers

_FILE, _GRID = Shell("file", type=Path, kind="argument"), Shell("FROM:TO:STEP")
_Tones = Annotated[Numbers[PositiveFloat], Field(max_length=MAX_TONES)]


class DataOptions(Options):
    panel = "Data"

    tones_hz: Annotated[_Tones | None, Shell("HZ,...")] = None
    """The tones of a sound file, as sent; for other data, those to keep."""
    phone_depths_m: Annotated[Numbers[float] | None, Shell("M,...")] = None
    """The depth of each channel, or FIRST:LAST:STEP, in place of the data's `depth_m`."""
    skip_phones: Annotated[Numbers[PositiveInt] | None, Shell("N,...")] = None
    """Phones to leave out, counted from 1."""
    phone_axis: Literal[2, 3] | None = None
    """The axis of `pressure`, counted from 1, that holds the phones, if its shape cannot tell."""
    conjugate: bool = False
    """Conjugate data that have the time factor exp(−iωt)."""
    start_s: float = Field(0.0, ge=0, le=1e9)
    """Where to start in a recording."""
    stop_s: float | None = Field(None, gt=0)
    """Where to stop in a recording."""


class Reading(DataOptions):
    """How to read the data of a source at rest."""

    panel = "Data"

    snapshot_s: Annotated[float | None, Shell(name="snapshot-length")] = Field(None, gt=0, le=1e6)
    """The length of a snapshot in a sound file, if not 1 s."""
    snapshots: int | None = Field(None, ge=1, le=10**6)
    """How many independent snapshots a covariance is the mean of; by default the file's, or 1."""


class LongReading(DataOptions):
    """How to read a long recording."""

    panel = "Data"

    window_s: float = Field(10.0, gt=0, le=1e4)
    """The length of a window, which is the time from one position to the next."""
    sample_rate_hz: float | None = Field(None, gt=0, le=1e8)
    """Samples a second, for a time series that does not state them."""


class SearchOptions(Options):
    """The extent of a search, and the spans of what is uncertain."""

    ranges_m: Annotated[Steps, _GRID]
    """The ranges to search: from, to, and the step of the surfaces, in m.

    An evenly spaced array serves too. The search itself is continuous.
    """
    depths_m: Annotated[Steps, _GRID]
    """The source depths to search, in the same form."""
    uncertain: Annotated[Spans, Shell("NAME=LOW:HIGH", type=list[str])] = {}  # noqa: RUF012
    """A uniform prior for `water_depth_m`, `array_tilt_m`, `bottom.sound_speed_m_s` or any other
    named value, in place of its default.

    Give (low, high) by name, also for `array_offset_m`, `array_bow_m`, `bearing_deg` or any of
    `Environment.named_values`. By default the water's depth and profile, the seabed and its slope,
    and the array's depth and tilt have priors with a narrow core and wide tails.
    """
    exact_environment: bool = False
    """Take all that is not named as uncertain to be exact, and allow for no other model error."""


class MotionOptions(Options):
    max_speed_m_s: float = Field(10.0, gt=0, le=50)
    """The source's top speed."""


class InferenceOptions(Options):
    data: Annotated[Any, _FILE]
    """SAGA covariances, netCDF, .npz, .mat, or a sound file with a channel for each phone.

    It may also be a mapping or a dataset. Arrays are `frequency_hz`, `depth_m`, and `pressure`
    (tone, [snapshot,] phone) or `covariance` (tone, phone, phone), and optionally `x_m`, `y_m` and
    `noise_covariance`.
    """
    environment: Annotated[Any, Shell("ENV")]
    """A YAML or KRAKEN .env file, or a shipped name.

    It may also be a mapping or an `Environment`.
    """
    seed: int = Field(0, ge=0, lt=2**63)
    """The seed of the search and of the MCMC."""


class LocateOptions(Reading, SearchOptions, InferenceOptions):
    positional = ("data", "environment", "ranges_m", "depths_m")


class InvertOptions(Reading, InferenceOptions):
    positional = ("data", "environment", "priors")

    priors: Annotated[Any, Shell("FILE", type=Path)]
    """YAML with a line such as `range_m: [4000, 6000]` for each unknown. What it does not name
    stays as it is in the environment.

    It may also be a mapping. It must name `range_m` and `depth_m`;
    `pingfield.io.priors.read_priors` lists the other forms of a prior.
    """


def _optional(group: type[Options], name: str) -> Any:
    return Field(None, description=group.model_fields[name].description)


class TrackOptions(LongReading, MotionOptions, SearchOptions, InferenceOptions):
    """To list a sound's lines takes no ocean and no search, so those are checked on use."""

    positional = LocateOptions.positional

    data: Annotated[Any, _FILE]
    """A multichannel sound file or time series, or snapshots with `time_s`. Without tones, a
    sound's steady lines are listed, and nothing is tracked.

    A time series is a real array (sample, phone) or (phone, sample), in memory or in a file.
    """
    environment: Annotated[Any, Shell("ENV")] = _optional(InferenceOptions, "environment")
    ranges_m: Annotated[Any, _GRID] = _optional(SearchOptions, "ranges_m")
    depths_m: Annotated[Any, _GRID] = _optional(SearchOptions, "depths_m")
