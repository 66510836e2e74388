"""A cast, as an instrument or a person wrote it, as the water of an environment."""

import logging
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, StrictInt

from pingfield.errors import InputError
from pingfield.io import downcast
from pingfield.io.formats import cast_text
from pingfield.io.formats.cast_columns import KINDS, VAGUE_SPEED, Column, Log, Quantity
from pingfield.io.formats.hdf5 import NETCDF_SUFFIXES
from pingfield.io.formats.quantities import name_and_unit, split_label
from pingfield.io.seawater import depth_and_speed, isothermal_speeds
from pingfield.ocean.environment import Water
from pingfield.settings import Settings, unknown

MAX_POINTS = 10_000
"""A longer cast is averaged into this many equal steps of depth."""
_MID_LATITUDE_DEG = 45.0
_FILL_VALUES = -99999, -9999, -999, -99, 9999, 99999  # With any decimals.
_LEAST_AIR_DBAR = 9
_SEA_PRESSURE = "sea.*|pres|pr.?[me]?"  # Argo's and Sea-Bird's names promise zero at the surface.
_READERS = {".cnv": cast_text.read_cnv, ".edf": cast_text.read_edf, ".asvp": cast_text.read_asvp}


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
    salinity_psu: float | None = Field(None, ge=0, le=50)
    """Work out the speed from the temperature and this salinity."""
    latitude_deg: float | None = Field(None, ge=-90, le=90)
    """For depth from pressure; by default the file's, or else 45."""
    surface_pressure_dbar: float | None = Field(None, ge=-20, le=20)
    """What the pressure reads at the surface: 0, or about 10.1 if it includes the air's."""
    max_depth_m: float = Field(20_000, gt=0)
    """Leave out deeper rows."""
    extend: Literal["constant", "isothermal"] | None = None
    """Under the cast, hold its last speed, or let that rise with pressure alone."""

    def read(self, water_depth_m: float | None = None) -> tuple[Water, list[str]]:
        """The water, down to the seabed if that is given, and notes on what was left or assumed."""
        reader = _Reader(self)
        depths, speeds = reader.profile()
        if water_depth_m:
            depths, speeds = reader.down_to(water_depth_m, depths, speeds)
        water = Water.parse({"depth_m": depths, "sound_speed_m_s": speeds}, str(self.cast))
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
        self.cast, self.source = cast, str(cast.cast)
        self.log = _read_log(cast)
        self.notes = self.log.notes
        self.rows = self._station_rows()
        self.latitude_deg = self._latitude()

    def profile(self) -> tuple[np.ndarray, np.ndarray]:
        given = self._measurements()
        if "pressure" in given and self.latitude_deg is None:
            self.notes.append("depth is from pressure at 45°, good to 0.3%; or give latitude_deg")
        points = np.array(depth_and_speed(given, self._gravity_latitude))
        del given
        points = self._keep(points, np.isfinite(points).all(0), "with impossible values")
        points = self._keep(points, downcast.in_water(*points), "logged in air")
        points = self._keep(points, downcast.steady(points[0]), "with spikes in depth")
        if points.shape[1] > 1 and not np.ptp(points[0]):
            raise InputError(f"{self.source}: not a profile; every row is at {points[0, 0]:g} m")
        if self.log.in_time_order or downcast.seems_logged(points[0]):
            on_the_way = downcast.downcast(points[0], self.source)
            points = self._keep(points, on_the_way, "from the soak, the upcast or the ship's heave")
        elif (np.diff(points[0]) < 0).any():
            self.notes.append("its rows are in no order, so all were used")
        points = points[:, points[0].argsort()]
        points = self._keep(points, downcast.unspiked(*points), "with spikes")
        points = self._keep(points, points[0] <= self.cast.max_depth_m, "under max_depth_m")
        steps = points[0].round(6)
        if np.count_nonzero(np.diff(steps)) >= MAX_POINTS:
            steps = np.round(steps / steps[-1] * (MAX_POINTS - 1))
            self.notes.append(f"its rows were averaged into {MAX_POINTS:,} steps of depth")
        starts = np.flatnonzero(np.diff(steps, prepend=-1))
        depths, speeds = np.add.reduceat(points, starts, 1) / np.diff(starts, append=len(steps))
        downcast.check_no_dropout(depths, speeds, self.source)
        return depths, speeds

    def down_to(
        self, seabed_m: float, depths: np.ndarray, speeds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A gap may be 5 m, or a quarter of the water up to 100 m, where pressure adds 1.7 m/s."""
        gap_m = max(depths[0], seabed_m - depths[-1])
        covers = f"from {depths[0]:.4g} to {depths[-1]:.5g} m"
        if not self.cast.extend and gap_m > np.clip(seabed_m / 4, 5, 100):
            raise InputError(
                f"{self.source}: a cast {covers} cannot stand for {seabed_m:g} m of water. Use a "
                f"fuller one, or write 'water: {{cast: {self.cast.cast.name}, extend: isothermal}}'"
                " (or 'extend: constant', to hold its last speed)"
            )
        if not self.cast.extend and gap_m > 5:
            self.notes.append(f"it runs {covers}; its end speeds are held beyond that")
        if self.cast.extend == "isothermal" and seabed_m - depths[-1] > 1e-3:
            deeper = np.linspace(depths[-1], seabed_m, 2 + int(gap_m / 250))
            faster = isothermal_speeds(deeper, speeds[-1], self._gravity_latitude)
            return np.append(depths, deeper[1:]), np.append(speeds, faster[1:])
        return depths, speeds

    @property
    def _gravity_latitude(self) -> float:
        return _MID_LATITUDE_DEG if self.latitude_deg is None else self.latitude_deg

    def _keep(self, values: np.ndarray, kept: np.ndarray, reason: str) -> np.ndarray:
        if not kept.any():
            raise InputError(f"{self.source}: no row is left without those {reason}")
        if dropped := len(kept) - int(kept.sum()):
            self.notes.append(f"left out {dropped} row{'s' * (dropped > 1)} {reason}")
        return values[..., kept] if dropped else values

    def _column(self, quantity: Quantity) -> Column | None:
        columns, chosen = self.log.columns, self.cast.columns.get(quantity)
        if isinstance(chosen, int):
            if not 1 <= chosen <= len(columns):
                raise InputError(f"{self.source}: its columns are numbered 1 to {len(columns)}")
            return columns[chosen - 1]
        if chosen:
            found = [c for c in columns if chosen in (c.name, split_label(c.name)[0])]
            if not found:
                names = [c.name for c in columns]
                raise InputError(f"{self.source}: {unknown('column', chosen, names)}")
        else:
            found = [c for c in columns if c.quantity == quantity]
        if not found and quantity == "sound_speed":
            found = [c for c in columns if name_and_unit(c.name)[0] in VAGUE_SPEED]
        if len(found) > 1 and quantity not in ("station", "latitude"):
            raise InputError(
                f"{self.source}: both {found[0].name!r} and {found[1].name!r} could be the "
                f"{quantity}; choose one, as in 'columns: {{{quantity}: ...}}'"
            )
        return found[0] if found else None

    def _first_of(self, *quantities: Quantity) -> dict[Quantity, Column]:
        """One that the user named, or else the first that the file has."""
        for quantity in sorted(quantities, key=lambda q: q not in self.cast.columns):
            if column := self._column(quantity):
                return {quantity: column}
        return {}

    def _needed_columns(self) -> dict[Quantity, Column]:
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
            raise InputError(f"{self.source}: it has no sound speed or salinity; give salinity_psu")
        names = ", ".join(filter(None, (column.name for column in self.log.columns)))
        raise InputError(
            f"{self.source}: expected depth or pressure, and sound speed or temperature, but found "
            f"{names[:200] or 'no header'}. Name the columns, as in "
            f"'water: {{cast: {cast.cast.name}, columns: {{depth: 1, sound_speed: 4}}}}'"
        )

    def _station_rows(self) -> np.ndarray:
        rows = np.arange(len(self.log.columns[0].values), dtype=np.int32)
        column, wanted = self._column("station"), self.cast.station
        if column is None:
            if wanted is not None:
                raise InputError(f"{self.source}: it has no column of stations to choose from")
            return rows
        labels = column.values
        if self.log.words and np.isnan(labels).any():
            labels = self.log.words(self.log.columns.index(column))
        distinct, which = np.unique(labels, return_inverse=True)
        names = [_label(label) for label in distinct.tolist()]
        listed = list(dict.fromkeys(filter(None, names)))
        if wanted is None and len(listed) <= 1:
            return rows
        if wanted is None or _label(wanted) not in names:
            raise InputError(
                f"{self.source}: it holds the stations {', '.join(listed[:20])}"
                f"{', ...' * (len(listed) > 20)}; choose one, as in "
                f"'water: {{cast: {self.cast.cast.name}, station: {max(names)}}}'"
            )
        if self.log.words:  # A table may name a station on its first row alone.
            named = np.where((np.array(names) == "")[which], 0, rows)
            which = which[np.maximum.accumulate(named)]
        return rows[(np.array(names) == _label(wanted))[which]]

    def _latitude(self) -> float | None:
        stated = [self.cast.latitude_deg, self.log.latitude_deg]
        if column := self._column("latitude"):
            values = column.values[self.rows]
            stated += values[abs(values) <= 90][:1].tolist()
        return next((value for value in stated if value is not None and abs(value) <= 90), None)

    def _measurements(self) -> dict[Quantity, np.ndarray]:
        """The rows that are whole and possible, in our units."""
        columns, given = self._needed_columns(), {}
        whole = np.ones(len(self.rows), bool)
        for column in columns.values():
            raw = np.trunc(column.values[self.rows])
            if np.isnan(raw).all():
                raise InputError(f"{self.source}: {column.name!r} holds no good numbers")
            whole &= (abs(raw) < 1e9) & ~np.isin(raw, _FILL_VALUES)
        rows = self._keep(self.rows, whole, "with missing or flagged values")
        for quantity, column in columns.items():
            unit = self.cast.units.get(quantity)
            given[quantity] = column.as_quantity(quantity, unit, self.source)[rows]
        if "pressure" in given:
            given["pressure"] -= self._surface_dbar(columns["pressure"], given["pressure"].min())
        if "depth" in given and given["depth"].max() <= 0 and given["depth"].min() < -2:
            given["depth"] = abs(given["depth"])
            self.notes.append("its depths are negative, so they were taken as heights")
        shallow = abs(next(iter(given.values()))) < downcast.HEAVE_M
        possible = np.ones(len(rows), bool)
        for quantity, values in given.items():
            low, high = KINDS[quantity].limits
            possible &= (inside := (low <= values) & (values <= high))
            # A sensor in air reads anything, and a long log has a few faults. More mean a mistake.
            wrong = np.flatnonzero(~inside & ~shallow)
            if len(wrong) > len(rows) / 100:
                lines, row = self.log.lines, rows[wrong[0]]
                raise InputError(
                    f"{self.source}{'' if lines is None else f', line {lines[row]}'}: expected a "
                    f"{quantity} from {low:g} to {high:g} {KINDS[quantity].unit}, but "
                    f"found {values[wrong[0]]:g}. If its unit differs, say so in 'units'"
                )
        kept = self._keep(np.array([*given.values()]), possible, "with impossible values")
        given = dict(zip(given, kept, strict=True))
        if self.cast.salinity_psu is not None:
            given["salinity"] = np.full(kept.shape[1], self.cast.salinity_psu)
        return given

    def _surface_dbar(self, column: Column, least_dbar: float) -> float:
        known = re.fullmatch(_SEA_PRESSURE, name_and_unit(column.name)[0])
        if self.cast.surface_pressure_dbar is None and least_dbar > _LEAST_AIR_DBAR and not known:
            raise InputError(
                f"{self.source}: the pressure is never under {least_dbar:.4g} dbar, so it may "
                f"include the air's. If so, write 'water: {{cast: {self.cast.cast.name}, "
                "surface_pressure_dbar: 10.1}'; if not, the same with 0"
            )
        return self.cast.surface_pressure_dbar or 0.0


def _read_log(cast: Cast) -> Log:
    suffix = cast.cast.suffix.lower()
    if not cast.cast.is_file():
        raise InputError(f"water: there is no cast file {cast.cast}")
    if suffix in NETCDF_SUFFIXES:
        from pingfield.io.formats.cast_netcdf import read_cast_netcdf

        return read_cast_netcdf(cast.cast, {q: str(name) for q, name in cast.columns.items()})
    return _READERS.get(suffix, cast_text.read_cast_table)(cast.cast)


def _label(station: Any) -> str:
    """So that 7, 7.0 and "007" are one station."""
    text = (
        station.decode(errors="replace") if isinstance(station, bytes) else str(station)
    ).strip()
    try:
        return f"{float(text):.15g}".replace("nan", "")
    except ValueError:
        return text
