"""The options of `pingfield.detect`, validated before a file is opened."""

from typing import Literal, Self

from pydantic import Field, model_validator

from pingfield.active.calibration import NARROWEST_WINDOW
from pingfield.active.normalizers import Kind
from pingfield.settings import Settings


class Options(Settings):
    """Each is a keyword of `pingfield.detect` and, without its unit, an option of the command."""

    sample_rate_hz: float | None = Field(None, ge=1e-3, le=1e10)
    """Samples a second, unless the file states them."""
    variable: str | None = None
    """The array or column to read; "a,b" names a real and an imaginary part."""
    channel: int | None = Field(None, ge=0)
    """The one channel or row to read, counted from 0."""
    iq: bool = False
    """Two channels or columns hold the real and imaginary parts."""
    transpose: bool = False
    """A column is a ping."""
    ping_interval_s: float | None = Field(None, gt=0, le=1e6)
    """Cut a continuous recording into pings this long."""
    blank_s: float = Field(0.0, ge=0, le=1e6)
    """Ignore the samples this early in each ping, such as the transmission."""

    replica_variable: str | None = None
    """The array to read from the replica's file."""
    pulse: Literal["lfm", "hfm", "cw"] | None = None
    """The kind of pulse, in place of a replica."""
    duration_s: float | None = Field(None, gt=0, le=1e3)
    """Length of that pulse."""
    taper: float = Field(0.0, ge=0, le=1)
    """Share of that pulse under cosine ramps."""
    descending: bool = False
    """That pulse sweeps from high to low."""
    centre_frequency_hz: float | None = Field(None, ge=0, le=1e9)
    """The carrier."""
    bandwidth_hz: float | None = Field(None, gt=0, le=1e9)
    """The band of the pulse, which is the rate of independent cells."""

    pfa: float = Field(1e-3, ge=1e-15, le=0.5)
    """The chance of one or more false alarms in a ping."""
    design_snr_db: float = Field(10.0, ge=0, le=30)
    """The SNR in a cell that the test is tuned to; for SST, its floor."""
    bias: Literal["optimal", "dyson"] = "optimal"
    """The rule for the bias, (12) or (13). Under SST, Dyson's rejects far more clutter."""
    end_threshold: float | None = Field(None, ge=0)
    """h₁. A larger one bridges longer gaps within an echo. By default it equals h₀."""
    normalizer: Kind = "trimmed_mean"
    """How the cells in the windows are combined."""
    window: int = Field(100, ge=NARROWEST_WINDOW, le=10_000)
    """Cells in the window on each side."""
    guard: int = Field(10, ge=0, le=10_000)
    """Cells between the test cell and each window."""
    sound_speed_m_s: float = Field(1500.0, ge=100, le=10_000)
    """Turns two-way times into ranges."""

    source_level_db: float | None = None
    """dB re 1 µPa at 1 m. With it, the detector is SST-Page."""
    target_strength_db: float | None = None
    """Of the weakest target of interest, dB re 1 m²."""
    calibration_db: float | None = None
    """The level in dB re 1 µPa of samples whose mean square is 1."""
    water_depth_m: float | None = Field(None, gt=0, le=12_000)
    """For Marsh and Schulkin's loss."""
    source_depth_m: float | None = Field(None, gt=0, le=12_000)
    """For the loss from normal modes."""
    receiver_depth_m: float | None = Field(None, gt=0, le=12_000)
    """The same; by default the source's."""

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        if self.pulse and self.duration_s is None:
            raise ValueError("--pulse needs --duration")
        if not self.pulse and (self.duration_s or self.taper or self.descending):
            raise ValueError("--duration, --taper and --descending need --pulse")
        terms = self.source_level_db, self.target_strength_db, self.calibration_db
        depths = self.water_depth_m, self.source_depth_m, self.receiver_depth_m
        asked = any(value is not None for value in terms + depths)
        if asked and (None in terms or not self.centre_frequency_hz):
            raise ValueError(
                "SST needs --source-level, --target-strength, --calibration and --centre-frequency"
            )
        return self
