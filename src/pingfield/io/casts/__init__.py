"""A cast, as an instrument or a person wrote it, as the water of an environment."""

import logging
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, StrictInt

from pingfield.errors import InputError, listed
from pingfield.io.casts import cleaning, text
from pingfield.io.casts.columns import Log, Profile, Quantity
from pingfield.io.casts.seawater import depth_and_speed, isothermal_speeds
from pingfield.io.formats.hdf5 import NETCDF_SUFFIXES
from pingfield.io.formats.labelled import Array, naming
from pingfield.io.formats.quantities import convert
from pingfield.io.names import means
from pingfield.ocean.environment import Water
from pingfield.settings import Settings, Several

MAX_POINTS = 10_000
"""A longer cast is averaged into this many equal steps of depth."""
# Our units, and limits that are wider than any natural water but catch other units.
_KINDS = {
    "depth": ("m", -2, 12_000),
    "pressure": ("dbar", -2, 12_500),
    "sound_speed": ("m/s", 1300, 1800),
    "temperature": ("degC", -3, 45),
    "potential_temperature": ("degC", -3, 45),
    "salinity": ("psu", 0, 50),
    "conductivity": ("mS/cm", 0, 90),
}
_MID_LATITUDE_DEG = 45.0
_FILL_VALUES = -99999, -9999, -999, -99, 9999, 99999  # With any decimals.
_LEAST_AIR_DBAR = 9
_READERS = {".cnv": text.read_cnv, ".edf": text.read_edf, ".asvp": text.read_asvp}


class Cast(Settings):
    """A cast's file, and what the file does not say."""

    cast: Path
    """The file."""
    columns: dict[Quantity, StrictInt | str] = {}  # noqa: RUF012
    """The name, or the number from 1, of the column that holds a quantity."""
    units: dict[Quantity, str] = {}  # noqa: RUF012
    """The unit of a quantity, in place of the file's."""
    station: str | float | None = None
    """Which of several casts in the file."""
    good_flags: Several[float | str] | None = None
    """The quality flags of the rows to keep, in place of what the file says they mean."""
    salinity_psu: float | None = Field(None, ge=0, le=50)
    """Work out the speed from the temperature and this salinity."""
    latitude_deg: float | None = Field(None, ge=-90, le=90)
    """For depth from pressure; by default the file's, or else 45."""
    surface_pressure_dbar: float | None = Field(None, ge=-20, le=20)
    """What the pressure reads at the surface: 0, or about 10.1 if it includes the air's."""
    max_depth_m: float | None = Field(None, gt=0)
    """Leave out deeper rows."""
    extend: Literal["constant", "isothermal"] | None = None
    """Under the cast, hold its last speed, or let that rise with pressure alone."""

    def read(self, water_depth_m: float | None = None) -> tuple[Water, list[str]]:
        """The water, down to the seabed if that is given, and notes on what was left or assumed."""
        if not self.cast.is_file():
            raise InputError(f"water: there is no cast file {self.cast}")
        with naming(self.cast):
            reader = _Reader(self)
            depths, speeds = reader.cleaned()
            if water_depth_m:
                depths, speeds = reader.down_to(water_depth_m, depths, speeds)
            water = Water.parse({"depth_m": depths, "sound_speed_m_s": speeds})
        return water, [f"{self.cast.name}: {note}" for note in reader.notes]


def read_cast(path: str | Path, water_depth_m: float | None = None, **options: Any) -> Water:
    """The water column in a `.cnv`, `.edf`, `.asvp` or netCDF file, or in a table.

    `options` are the fields of `Cast`, such as `columns={"depth": 1, "sound_speed": 4}`. With
    `water_depth_m`, a cast that ends far above the seabed needs `extend`. Notes are logged.
    """
    water, notes = Cast.parse({"cast": path, **options}).read(water_depth_m)
    log_notes(notes)
    return water


def log_notes(notes: Iterable[str]) -> None:
    """Show each note once, where a result has no place for it."""
    for note in notes:
        _log_once(note)


@cache
def _log_once(note: str) -> None:
    logging.getLogger("pingfield").warning("note: %s", note)


class _Reader:
    """Narrows a file's rows down to one profile, with a note for each step that drops some."""

    def __init__(self, cast: Cast) -> None:
        self.cast, log = cast, _read_log(cast)
        self.profile, self.notes = Profile(log, cast.columns, cast.station), log.notes
        stated = np.array([cast.latitude_deg, log.latitude_deg], float)
        if column := self.profile.column("latitude"):
            stated = np.append(stated, self.profile.values(column))
        self.latitude_is_known = (known := abs(stated) <= 90).any()
        self.latitude_deg = stated[known.argmax()] if known.any() else _MID_LATITUDE_DEG

    def cleaned(self) -> tuple[np.ndarray, np.ndarray]:
        given = self._measurements()
        if "pressure" in given and not self.latitude_is_known:
            self.notes.append("depth is from pressure at 45°, good to 0.3%; or give latitude_deg")
        points = np.array(depth_and_speed(given, self.latitude_deg))
        del given
        points = self._keep(points, np.isfinite(points).all(0), "with impossible values")
        points = self._keep(points, cleaning.in_water(*points), "logged in air")
        points = self._keep(points, cleaning.steady(points[0]), "with spikes in depth")
        if points.shape[1] > 1 and not np.ptp(points[0]):
            raise InputError(f"not a profile; every row is at {points[0, 0]:g} m")
        if self.profile.log.in_time_order or cleaning.seems_logged(points[0]):
            on_the_way = cleaning.downcast(points[0])
            points = self._keep(points, on_the_way, "from the soak, the upcast or the ship's heave")
        elif (np.diff(points[0]) < 0).any():
            self.notes.append("its rows are in no order, so all were used")
        points = points[:, points[0].argsort()]
        if self.cast.max_depth_m:
            points = self._keep(points, points[0] <= self.cast.max_depth_m, "under max_depth_m")
        points = self._keep(points, cleaning.unspiked(*points), "with spikes")
        steps = points[0].round(6)
        if np.count_nonzero(np.diff(steps)) >= MAX_POINTS:
            steps = np.round(steps / steps[-1] * (MAX_POINTS - 1))
            self.notes.append(f"its rows were averaged into {MAX_POINTS:,} steps of depth")
        starts = np.flatnonzero(np.diff(steps, prepend=-1))
        depths, speeds = np.add.reduceat(points, starts, 1) / np.diff(starts, append=len(steps))
        cleaning.check_no_dropout(depths, speeds)
        return depths, speeds

    def down_to(
        self, seabed_m: float, depths: np.ndarray, speeds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A gap may be 5 m, or a quarter of the water up to 100 m, where pressure adds 1.7 m/s."""
        gap_m = max(depths[0], seabed_m - depths[-1])
        covers = f"from {depths[0]:.4g} to {depths[-1]:.5g} m"
        if not self.cast.extend and gap_m > np.clip(seabed_m / 4, 5, 100):
            raise InputError(
                f"a cast {covers} cannot stand for {seabed_m:g} m of water. Use a "
                f"fuller one, or write 'water: {{cast: {self.cast.cast.name}, extend: isothermal}}'"
                " (or 'extend: constant', to hold its last speed)"
            )
        if not self.cast.extend and gap_m > 5:
            self.notes.append(f"it runs {covers}; its end speeds are held beyond that")
        if self.cast.extend == "isothermal" and seabed_m - depths[-1] > 1e-3:
            deeper = np.linspace(depths[-1], seabed_m, 2 + int(gap_m / 250))
            faster = isothermal_speeds(deeper, speeds[-1], self.latitude_deg)
            return np.append(depths, deeper[1:]), np.append(speeds, faster[1:])
        return depths, speeds

    def _keep(self, values: np.ndarray, kept: np.ndarray, reason: str) -> np.ndarray:
        if not kept.any():
            raise InputError(f"no row is left without those {reason}")
        if dropped := len(kept) - int(kept.sum()):
            self.notes.append(f"left out {dropped} row{'s' * (dropped > 1)} {reason}")
        return values[..., kept] if dropped else values

    def _first_of(self, *quantities: Quantity) -> dict[Quantity, Array]:
        """One that the user named, or else the first that the file has."""
        for quantity in sorted(quantities, key=lambda q: q not in self.cast.columns):
            if column := self.profile.column(quantity):
                return {quantity: column}
        return {}

    def _needed_columns(self) -> dict[Quantity, Array]:
        cast = self.cast
        height = self._first_of("depth", "pressure")
        derive = cast.salinity_psu is not None or "temperature" in cast.columns
        measured = "sound_speed" in cast.columns or not derive
        if height and measured and (speed := self._first_of("sound_speed")):
            return height | speed
        heat = self._first_of("temperature", "potential_temperature")
        salt = self._first_of("salinity", "conductivity") if cast.salinity_psu is None else {}
        if height and heat and (salt or cast.salinity_psu is not None):
            return height | heat | salt
        if height and heat:
            raise InputError("it has no sound speed or salinity; give salinity_psu")
        names = listed(c.name[:40] for c in self.profile.log.columns if c.name)
        raise InputError(
            "expected depth or pressure, and sound speed or temperature, but found "
            f"{names or 'no header'}. Name the columns, as in "
            f"'water: {{cast: {cast.cast.name}, columns: {{depth: 1, sound_speed: 4}}}}'"
        )

    def _measurements(self) -> dict[Quantity, np.ndarray]:
        """The rows that are whole and possible, in our units."""
        cast, profile, columns = self.cast, self.profile, self._needed_columns()
        whole = profile.good_rows([*columns.values()], cast.good_flags)
        for column in columns.values():
            if np.isnan(raw := np.trunc(profile.values(column))).all():
                first = str(column[:][profile.rows[0]])
                raise InputError(f"{column.name!r} holds no good numbers; it starts with {first!r}")
            whole &= (abs(raw) < 1e9) & ~np.isin(raw, _FILL_VALUES)
        profile.rows = self._keep(profile.rows, whole, "with missing or flagged values")
        given = {quantity: self._converted(quantity, c) for quantity, c in columns.items()}
        # A sensor in air or on a broken wire reads anything, and a long log has a few faults.
        height = abs(next(iter(given.values())))
        counts = (height >= cleaning.HEAVE_M) & (height <= (cast.max_depth_m or np.inf))
        possible = np.ones(len(height), bool)
        for quantity, values in given.items():
            unit, low, high = _KINDS[quantity]
            possible &= (inside := (low <= values) & (values <= high))
            if len(wrong := np.flatnonzero(~inside & counts)) > len(height) / 100:
                lines = profile.log.lines
                line = f"line {lines()[profile.rows[wrong[0]]]}: " if lines else ""
                raise InputError(
                    f"{line}expected a {quantity} from {low:g} to {high:g} {unit}, but found "
                    f"{values[wrong[0]]:g}. If its unit differs, say so in 'units'; if the probe "
                    "failed there, give max_depth_m"
                )
        kept = self._keep(np.array([*given.values()]), possible, "with impossible values")
        given = dict(zip(given, kept, strict=True))
        if cast.salinity_psu is not None:
            given["salinity"] = np.full(kept.shape[1], cast.salinity_psu)
        return given

    def _converted(self, quantity: Quantity, column: Array) -> np.ndarray:
        """In our unit. Depth and pressure count down from the surface."""
        unit, name = self.cast.units.get(quantity) or column.unit, repr(column.name[:60])
        if quantity == "conductivity" and not unit:
            raise InputError(f"{name} could be in S/m or mS/cm; say which in 'units'")
        values = convert(self.profile.values(column), unit, _KINDS[quantity][0], name)
        if quantity == "pressure":
            return values - self._surface_dbar(column, values.min())
        if quantity == "depth" and values.max() <= 0 and values.min() < -2:
            self.notes.append("its depths are negative, so they were taken as heights")
            return abs(values)
        upwards = quantity == "depth" and column.attrs.get("positive") == "up"
        if upwards and values.min() >= 0 and "depth" not in self.cast.columns:
            raise InputError(
                f"{column.name} counts upwards, not down from the surface. If it is the depth all "
                f"the same, write 'columns: {{depth: {column.name}}}'"
            )
        return values

    def _surface_dbar(self, column: Array, least_dbar: float) -> float:
        """CF's `sea_water_pressure` and IMOS's PRES include the air's; Argo's PRES does not."""
        argo = self.profile.by_stem.keys() & {"data_mode", "cycle_number", "platform_number"}
        known = (
            column.means("sea_pressure")
            or means(str(column.attrs.get("standard_name")), "sea_pressure")
            or "0 at sea" in str(column.attrs.get("long_name"))
            or (column.stem in ("pres", "pres_adjusted") and argo)
        )
        if self.cast.surface_pressure_dbar is None and least_dbar > _LEAST_AIR_DBAR and not known:
            raise InputError(
                f"the pressure is never under {least_dbar:.4g} dbar, so it may include the air's. "
                f"If so, write 'water: {{cast: {self.cast.cast.name}, surface_pressure_dbar: "
                "10.1}'; if not, the same with 0"
            )
        return self.cast.surface_pressure_dbar or 0.0


def _read_log(cast: Cast) -> Log:
    if (suffix := cast.cast.suffix.lower()) in NETCDF_SUFFIXES:
        from pingfield.io.casts.netcdf import read_netcdf

        return read_netcdf(cast.cast, {q: str(name) for q, name in cast.columns.items()})
    return _READERS.get(suffix, text.read_any_table)(cast.cast)
