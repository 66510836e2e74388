"""The Acoustics Toolbox's environmental files (`.env`), for KRAKEN, SCOOTER or BELLHOP."""

import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pingfield.errors import InputError
from pingfield.io.formats.fortran import Records
from pingfield.io.formats.kraken_media import db_per_wavelength, water_and_sediments
from pingfield.ocean.environment import (
    MAX_FREQUENCY_HZ,
    MAX_PROFILE_POINTS,
    MAX_SEDIMENTS,
    Environment,
    FrancoisGarrison,
    HalfSpace,
    Layer,
    PowerLaw,
)

MAX_BYTES = 16 * 2**20
MAX_LIST = 100_000
_SAME_DEPTH_M = 1e-4

_INTERPOLATIONS = {"C": "linear", "N": "n2_linear", "P": "pchip", "S": "spline"}
_BOUNDARIES = {"V": "pressure_release", "R": "rigid"}
_UNITS = {letter: letter for letter in "NFMmWQL"}
_ABSORPTIONS = {" ": "none", "T": "thorp", "F": "francois_garrison"}
_TABLE = "a table of reflection coefficients"
_LACKING = {
    "interpolation": {"A": "an analytic profile", "Q": "a range-dependent profile"}
    | {"H": "BELLHOP3D's three-dimensional profile"},
    "surface": {"A": "a half-space above the surface", "F": _TABLE, "P": _TABLE, "W": _TABLE}
    | dict.fromkeys("SHTI", "Twersky scatter from a rough surface"),
    "volume attenuation": {"B": "biological attenuation"},
    "bottom": {"F": _TABLE, "P": _TABLE, "W": _TABLE, "G": "a bottom given by grain size"},
}
_OPTION_LINE = re.compile(r"""['"]?[CNPSA][VARF][NFMWQL][TFB. 0]{0,5}['"]?(?![\w])""", re.I)


_Run = tuple[tuple[float, ...], tuple[float, ...], tuple[float, ...], float]


@dataclass(frozen=True)
class Case:
    """An environment, with the run that its file asks for and remarks on how it was read."""

    environment: Environment
    frequencies_hz: tuple[float, ...] = ()
    source_depths_m: tuple[float, ...] = ()
    receiver_depths_m: tuple[float, ...] = ()
    max_range_m: float = 0.0
    """The range out to which KRAKEN would refine its mesh."""
    notes: tuple[str, ...] = ()


class _Row(NamedTuple):
    depth: float = 0.0
    speed: float = 1500.0
    shear_speed: float = 0.0
    density: float = 1.0
    attenuation: float = 0.0
    shear_attenuation: float = 0.0


def read_kraken(path: str | Path) -> Case:
    """Read a `.env` file. Physics that the solver lacks is refused by name and line."""
    return _Reader(Records(path, MAX_BYTES)).case()


class _Reader:
    """Reads the file's blocks in order, remembering the row that a short row inherits from."""

    def __init__(self, records: Records) -> None:
        self.records, self.row, self.notes = records, _Row(), list[str]()
        self.surface_m: float | None = None
        self.rough: InputError | None = None
        title = records.next_line("the title")
        quoted = re.match(r"""(['"])(.*?)\1(?=[\s,/!]|$)""", title)
        self.title = (quoted[2] if quoted else title).strip()
        (self.frequency_hz,) = records.numbers("the frequency", [None])
        if re.match(r"\d+,\d", records.text):
            raise records.error("write the frequency with a decimal point, not a comma")
        self._check_frequencies([self.frequency_hz])
        self.media = records.count("media", MAX_SEDIMENTS + 1)
        self.options = records.words("the options, such as 'CVW'", 1)[0].ljust(6)
        self.interpolation = self._option(self.options[0], "interpolation", _INTERPOLATIONS)
        self.surface = self._option(self.options[1], "surface", _BOUNDARIES)
        self.unit = self._option(self.options[2], "attenuation unit", _UNITS)
        self.absorption: Any = self._option(self.options[3], "volume attenuation", _ABSORPTIONS)
        if self.absorption == "francois_garrison":
            values = records.numbers("the temperature, salinity, pH and depth", [None] * 4)
            fields = dict(zip(FrancoisGarrison.model_fields, values, strict=True))
            self.absorption = FrancoisGarrison.parse(fields, f"{records.path}, line {records.line}")
        if self.options[4] in "*~":
            self.notes.append("the altimetry file is not used; the surface is flat, as in KRAKEN")

    def case(self) -> Case:
        records = self.records
        layers = [self._layer() for _ in range(self.media)]
        water, sediments = water_and_sediments(layers, self.interpolation, self.notes)
        bottom = self._bottom()
        records.next_line("the two phase-speed limits")
        records.backspace()
        if self.media == 1 and not records.has_two_numbers():
            slowest, fastest, run = 0.0, None, self._bellhop_run()
        else:
            slowest, fastest = records.numbers("the two phase-speed limits", [None, None])
            if not max(slowest, 0) < fastest:
                raise records.error("the phase-speed limits must be positive and in rising order")
            run = self._kraken_run()
        if self.surface_m:
            self.notes.append(
                f"the surface is at the first depth, {self.surface_m:g} m, as in KRAKEN; every "
                "depth that you give or get here counts from there"
            )
        # A limit that merely repeats the bottom's speed should not stay behind if that is changed.
        repeats_bottom = isinstance(bottom, HalfSpace) and fastest == bottom.sound_speed_m_s
        fields = {
            "description": self.title,
            "water_depth_m": water.pop("thickness_m"),
            "water": water,
            "sediments": sediments,
            "bottom": bottom,
            "surface": self.surface,
            "interpolation": self.interpolation,
            "absorption": self.absorption,
            "min_phase_speed_m_s": slowest if slowest > 0 else None,
            "max_phase_speed_m_s": None if repeats_bottom else fastest,
        }
        environment = Environment.parse(fields, str(records.path))
        return Case(environment, *run, tuple(self.notes))

    def _kraken_run(self) -> _Run:
        records = self.records
        if self.rough:
            raise self.rough
        (max_range_km,) = records.numbers("the maximum range", [None])
        depths = self._depths("source depths"), self._depths("receiver depths")
        frequencies = [self.frequency_hz]
        if self.options[5].upper() == "B":
            frequencies = records.vector("frequencies", MAX_LIST).tolist()
            self._check_frequencies(frequencies)
        unused = 0
        for text in records:
            if _OPTION_LINE.match(text):
                raise records.error("several profiles in one file are not supported")
            unused = unused or records.line * text[0].isdigit()
        if unused:
            self.notes.append(f"the values from line {unused} on are not used, as in KRAKEN")
        return tuple(frequencies), *depths, 1000 * max_range_km

    def _bellhop_run(self) -> _Run:
        """BELLHOP has no phase-speed limits. Its run type shows that they are not just missing."""
        records = self.records
        neither = records.expected("the two phase-speed limits, or a BELLHOP run")
        try:
            depths = self._depths("source depths"), self._depths("receiver depths")
            ranges_km = records.vector("ranges", MAX_LIST)
            self._run_type()
        except InputError as error:
            if self._is_bellhop3d():
                raise records.error("this is a BELLHOP3D run, which is not supported") from None
            raise InputError(f"{neither}. As the latter: {error}") from None
        self.notes.append(
            "this is a BELLHOP file; its ranges, run type and beams are not used"
            + ", nor its roughness, which BELLHOP ignores too" * bool(self.rough)
        )
        return (self.frequency_hz,), *depths, 1000 * float(ranges_km.max())

    def _run_type(self) -> None:
        if not re.match("[REISCAa]", self.records.words("the run type", 1)[0]):
            raise self.records.expected("the run type, such as 'C'")

    def _is_bellhop3d(self) -> bool:
        """It has three more lists before its run type: the sources' x and y, and bearings."""
        self.records.backspace()
        with suppress(InputError):
            for _ in range(3):
                self.records.vector("positions", MAX_LIST)
            self._run_type()
            return True
        return False

    def _depths(self, what: str) -> tuple[float, ...]:
        return tuple((self.records.vector(what, MAX_LIST) - (self.surface_m or 0)).tolist())

    def _check_frequencies(self, frequencies_hz: list[float]) -> None:
        if not 1e-3 <= min(frequencies_hz) <= max(frequencies_hz) <= MAX_FREQUENCY_HZ:
            raise self.records.error("a frequency must be 0.001 to 1e7 Hz")

    def _option(self, letter: str, what: str, choices: dict[str, str]) -> str:
        letter = letter if letter in choices else letter.upper()
        if letter in choices:
            return choices[letter]
        if lacking := _LACKING.get(what, {}).get(letter):
            raise self.records.error(f"{lacking} (option {letter!r}) is not supported")
        known = ", ".join(map(repr, choices))
        raise self.records.error(f"unknown {what} option {letter!r}; choose from {known}")

    def _interface(self, what: str, leading: int) -> tuple[list[str], PowerLaw | None]:
        """The line that opens a medium: its words, of which the second is the roughness."""
        records = self.records
        words = records.words(what, leading + 2 * (self.unit == "m"))
        if records.number(words[1], what, 0.0):
            problem = f"interface roughness ({words[1]} m) is not supported"
            self.rough = self.rough or records.error(problem)
        if self.unit not in "NMm":
            return words, None
        law = {"reference_hz": self.frequency_hz, "exponent": 0.0}
        if self.unit == "m":
            exponent, knee = (records.number(w, f"{what}, beta and fT") for w in words[leading:])
            law |= {"exponent": exponent, "linear_above_hz": knee}
        return words, PowerLaw.parse(law, f"{records.path}, line {records.line}")

    def _next_row(self, what: str) -> _Row:
        self.row = _Row(*self.records.numbers(what, [None, *self.row[1:]]))
        return self.row

    def _layer(self) -> dict[str, Any]:
        records = self.records
        what = "a medium's mesh points, roughness and depth"
        words, law = self._interface(what, 3)
        records.number(words[0], what, 0.0)
        base_m, first_line = records.number(words[2], what), records.line
        columns = array("d"), array("d"), array("d")
        for index, row in enumerate(self._rows(base_m)):
            if not index:
                top, varies = row, False
            varies |= row.density != top.density
            loss = self._per_wavelength(row.attenuation, row.speed, law)
            for column, value in zip(
                columns, (row.depth - top.depth, row.speed, loss), strict=True
            ):
                column.append(value)
        if varies:
            self.notes.append(
                f"density varies in the medium at line {first_line}; the format ignores that, "
                f"so it is {top.density:g} g/cm3 throughout"
            )
        depths, speeds, losses = columns
        layer = {
            "depth_m": depths.tolist(),
            "sound_speed_m_s": speeds.tolist(),
            "density_g_cm3": top.density,
            "attenuation_db_per_wavelength": losses.tolist()
            if min(losses) < max(losses)
            else [losses[0]],
            "attenuation_law": law,
        }
        Layer.parse(layer, f"{records.path}, lines {first_line} to {records.line}")
        return layer | {"thickness_m": depths[-1]}

    def _rows(self, base_m: float) -> Iterator[_Row]:
        records = self.records
        for index in range(MAX_PROFILE_POINTS):
            above_m = self.row.depth
            row = self._next_row(f"a row of the profile, down to {base_m:g} m")
            if self.surface_m is None:
                self.surface_m = above_m = row.depth
            if row.shear_speed:
                raise records.error(
                    f"an elastic layer (shear speed {row.shear_speed:g} m/s) is not supported; "
                    "only the half-space may have shear"
                )
            if not index and abs(row.depth - above_m) > _SAME_DEPTH_M:
                raise records.error(f"this medium must start at {above_m:g} m, not {row.depth:g}")
            if index and not above_m < row.depth <= base_m + _SAME_DEPTH_M:
                raise records.error(
                    f"depths must rise to the medium's base at {base_m:g} m, but {row.depth:g} "
                    f"follows {above_m:g}"
                )
            yield row
            if index and row.depth >= base_m - _SAME_DEPTH_M:
                return
        raise records.error(f"a profile may have at most {MAX_PROFILE_POINTS} points")

    def _bottom(self) -> HalfSpace | str:
        records = self.records
        words, law = self._interface("the bottom option, such as 'A' 0.0", 2)
        option = words[0].ljust(2)
        kind = self._option(option[0], "bottom", {"A": "half-space", **_BOUNDARIES})
        if option[1] in "*~":
            self.notes.append(
                f"the bathymetry file is not used; the bottom is flat at {self.row.depth:g} m, "
                "as in KRAKEN (for the slope, name it as water_depth_m in a YAML file)"
            )
        if kind != "half-space":
            return kind
        row = self._next_row("the half-space's depth, speeds, density and attenuations")
        fields = {
            "sound_speed_m_s": row.speed,
            "density_g_cm3": row.density,
            "attenuation_db_per_wavelength": self._per_wavelength(row.attenuation, row.speed, law),
            "shear_speed_m_s": row.shear_speed,
            "shear_attenuation_db_per_wavelength": row.shear_speed
            and self._per_wavelength(row.shear_attenuation, row.shear_speed, law),
            "attenuation_law": law,
        }
        return HalfSpace.parse(fields, f"{records.path}, line {records.line}")

    def _per_wavelength(self, value: float, speed_m_s: float, law: PowerLaw | None) -> float:
        return db_per_wavelength(value, self.unit, speed_m_s, self.frequency_hz, law)
