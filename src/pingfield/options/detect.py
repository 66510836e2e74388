"""The options of `detect`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pingfield.errors import option
from pingfield.options.base import Options, Shell
from pingfield.options.limits import NARROWEST_WINDOW, Kind


def _mapping(given: Any) -> Any:
    """The shell gives a method with options as YAML."""
    if not (isinstance(given, str) and given.startswith("{")):
        return given
    from ruamel.yaml import YAML, YAMLError

    try:
        return YAML(typ="safe", pure=True).load(given)
    except YAMLError:
        raise ValueError(f"expected {{method: NAME, OPTION: VALUE}} (got {given!r})") from None


class RecordingOptions(Options):
    panel = "Recording"

    sample_rate_hz: float | None = Field(None, ge=1e-3, le=1e10)
    """Samples a second, unless the file states them."""
    variable: Annotated[str | None, Shell("NAME")] = None
    """The array or column to read, or REAL,IMAG for two."""
    channel: int | None = Field(None, ge=0)
    """The one channel or row to read, counted from 0."""
    iq: bool = False
    """The two channels or columns are I and Q."""
    transpose: bool = False
    """A column is a ping."""
    power: Literal["linear", "db"] | None = None
    """The samples are power alone, unless the file says so itself."""
    sound_speed_m_s: float | None = Field(None, ge=100, le=10_000)
    """Turns two-way times into ranges, unless the file states it."""
    ping_interval_s: float | None = Field(None, gt=0, le=1e6)
    """Cut a continuous recording into pings this long."""
    blank_s: float = Field(0.0, ge=0, le=1e6)
    """Ignore this much of each ping's start, such as the transmission."""


class PulseOptions(Options):
    panel = "Pulse"

    replica: Annotated[Any, Shell("FILE", type=Path)] = None
    """The transmitted pulse. With no pulse, complex samples are matched-filter output.

    It is a file or an array.
    """
    replica_variable: Annotated[str | None, Shell("NAME")] = None
    """The array to read from the replica's file."""
    pulse: Literal["lfm", "hfm", "cw"] | None = None
    """The kind of pulse, in place of a replica."""
    duration_s: float | None = Field(None, gt=0, le=1e3)
    """The length of that pulse."""
    taper: Annotated[float, Shell("SHARE")] = Field(0.0, ge=0, le=1)
    """The share of that pulse under cosine ramps."""
    descending: bool = False
    """That pulse sweeps from high to low."""
    centre_frequency_hz: float | None = Field(None, ge=0, le=1e9)
    """The carrier."""
    carrier: Literal["removed", "kept"] | None = None
    """Whether complex samples of that pulse are at baseband, or still around the carrier."""
    bandwidth_hz: float | None = Field(None, gt=0, le=1e9)
    """The band of the pulse, and so the rate of independent cells. By default it is measured."""
    max_speed_m_s: float | None = Field(None, gt=0, le=100)
    """Search Doppler up to this closing or opening speed."""

    @model_validator(mode="after")
    def _check_pulse(self) -> Self:
        pulse = option("pulse")
        if self.pulse and self.duration_s is None:
            raise ValueError(f"{pulse} needs {option('duration_s')}")
        if not self.pulse and (self.duration_s or self.taper or self.descending):
            raise ValueError(f"{option('duration_s', 'taper', 'descending')} need {pulse}")
        if self.carrier and not self.pulse:
            raise ValueError(f"{option('carrier')} needs {pulse}; a replica shows its own band")
        return self


class BackgroundOptions(Options):
    panel = "Background"

    clutter: Literal["fitted", "rayleigh"] = "fitted"
    """The tail comes from the recording, or is Rayleigh's as in the paper."""
    window: Annotated[int, Shell("CELLS")] = Field(100, ge=NARROWEST_WINDOW, le=10_000)
    """The fewest cells that a level lasts, and those on each side of a sliding normalizer."""
    guard: Annotated[int, Shell("CELLS")] = Field(10, ge=0, le=10_000)
    """Cells beside an echo that are left out of the clutter's fit and a sliding normalizer."""
    normalizer: Annotated[Literal["fitted", Kind], Shell("KIND")] = "fitted"
    """The level is fitted. The paper's trimmed_mean, cell_averaging or order_statistic CFAR
    normalizer may follow that fit."""


class DetectorOptions(Options):
    panel = "Detector"

    pfa: Annotated[float, Shell("P")] = Field(1e-3, ge=1e-15, le=0.5)
    """The chance of one or more false alarms in one ping of one beam."""
    threshold: Annotated[float | None, Shell("H")] = None
    """The detector's threshold, in place of the one that gives that chance."""
    detector: Annotated[str | Callable | dict, BeforeValidator(_mapping), Shell("NAME")] = "page"
    """`page`, `matched_filter`, or your own as `file.py:name` or `{method: NAME, OPTION: VALUE}`.

    In Python it may be the function itself.
    """
    design_snr_db: float = Field(10.0, ge=0, le=30)
    """The SNR in a cell that the Page test is tuned to; for SST, its floor. A lower one favours
    long, weak echoes."""
    bias: Literal["optimal", "dyson"] = "optimal"
    """The rule for the bias, (12) or (13). Under SST, Dyson's rejects far more clutter."""
    end_threshold: Annotated[float | None, Shell("H")] = Field(None, ge=0)
    """h₁. A larger one bridges longer gaps within an echo. By default it equals h₀."""


class TuningOptions(Options):
    panel = "Signal-strength tuning (SST)"

    source_level_db: float | None = Field(None, ge=-500, le=500)
    """In dB re 1 µPa at 1 m. With it, the detector is SST-Page."""
    target_strength_db: float | None = Field(None, ge=-500, le=500)
    """Of the weakest target of interest, in dB re 1 m²."""
    calibration_db: float | None = Field(None, ge=-500, le=500)
    """The level in dB re 1 µPa of samples whose mean square is 1."""
    water_depth_m: float | None = Field(None, gt=0, le=12_000)
    """For Marsh and Schulkin's transmission loss."""
    environment: Annotated[Any, Shell("ENV")] = None
    """A waveguide, whose normal modes give the transmission loss."""
    source_depth_m: float | None = Field(None, gt=0, le=12_000)
    """The source's depth in that waveguide."""
    receiver_depth_m: float | None = Field(None, gt=0, le=12_000)
    """The receiver's depth in it; by default the source's."""


class DetectOptions(
    TuningOptions, DetectorOptions, BackgroundOptions, PulseOptions, RecordingOptions
):
    positional = ("recording",)

    recording: Annotated[Any, Shell("file", type=Path, kind="argument")]
    """WAV, .npy, .npz, .mat, netCDF or CSV, of (ping, beam, sample).

    It may also be an array or a dataset. The axes of pings and beams may be absent.
    """
    trace_ping: Annotated[int | None, Shell(name="figure-ping")] = None
    """The ping whose trace and tail a figure shows, counted from 0.

    Only with it does the result hold them.
    """

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        if self.threshold is not None and "pfa" in self.model_fields_set:
            raise ValueError(f"give {option('pfa')} or {option('threshold')}, not both")
        terms = "source_level_db", "target_strength_db", "calibration_db"
        depths = "water_depth_m", "source_depth_m", "receiver_depth_m"
        given = {name for name in terms + depths if getattr(self, name) is not None}
        if given and not (given.issuperset(terms) and self.centre_frequency_hz):
            raise ValueError(f"SST needs {option(*terms, 'centre_frequency_hz')}")
        return self
