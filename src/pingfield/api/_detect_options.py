"""The options of `pingfield.detect`, validated before a file is opened."""

from collections.abc import Callable
from typing import Literal, Self

from pydantic import Field, model_validator

from pingfield.active.contract import page
from pingfield.active.recording.chain import Chain
from pingfield.errors import option


class Options(Chain):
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
    power: Literal["linear", "db"] | None = None
    """The samples are power alone, unless the file says so itself."""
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
    carrier: Literal["removed", "kept"] | None = None
    """Whether complex samples of that pulse are at baseband, or still around the carrier."""
    bandwidth_hz: float | None = Field(None, gt=0, le=1e9)
    """The band of the pulse, which is the rate of independent cells."""
    max_speed_m_s: float | None = Field(None, gt=0, le=100)
    """Search closing and opening speeds up to this."""
    sound_speed_m_s: float | None = Field(None, ge=100, le=10_000)
    """Turns two-way times into ranges, unless the file states it."""

    detector: str | Callable = Chain.model_fields["detector"].default  # type: ignore[assignment]
    """A name, or the function itself."""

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
            raise ValueError(f"{option('pulse')} needs {option('duration_s')}")
        if not self.pulse and (self.duration_s or self.taper or self.descending):
            raise ValueError(
                f"{option('duration_s', 'taper', 'descending')} need {option('pulse')}"
            )
        if self.carrier and not self.pulse:
            raise ValueError(
                f"{option('carrier')} needs {option('pulse')}; a replica shows its own band"
            )
        if self.threshold is not None and "pfa" in self.model_fields_set:
            raise ValueError(f"give {option('pfa')} or {option('threshold')}, not both")
        terms = self.source_level_db, self.target_strength_db, self.calibration_db
        depths = self.water_depth_m, self.source_depth_m, self.receiver_depth_m
        asked = any(value is not None for value in terms + depths)
        if asked and (None in terms or not self.centre_frequency_hz):
            needed = "source_level_db", "target_strength_db", "calibration_db"
            raise ValueError(f"SST needs {option(*needed, 'centre_frequency_hz')}")
        if asked and self.function is not page:
            raise ValueError(f"SST tunes the Page test; drop {option('detector')}")
        return self
