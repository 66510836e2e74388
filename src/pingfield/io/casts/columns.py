"""Which of a file's rows and columns hold the profile: stations, adjusted values and flags."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np

from pingfield.errors import InputError, listed
from pingfield.io.formats.labelled import Array
from pingfield.io.formats.quantities import split_label
from pingfield.io.names import means
from pingfield.settings import unknown

Quantity = Literal[
    "depth",
    "pressure",
    "sound_speed",
    "temperature",
    "potential_temperature",
    "salinity",
    "conductivity",
    "latitude",
    "station",
]

# How the meaning of a flag starts, in Argo, OceanSITES, IMOS, SeaDataNet, WOCE, WOD and QARTOD.
_GOOD = re.compile("(probably_|appears_|qc_)?(good|accept|pass|correct$|no_problem|ok$|valid$)")
_MENDED = re.compile("(value_)?(changed|adjusted|interpolated|estimated|despiked|nominal|mean_of)")
_UNCHECKED = re.compile(r"$|unknown$|no_(qc|quality|flag)|\w*not_(evaluated|assessed|calibrated)")
_OWNED = re.compile("(.+?)_(qc|quality(_control)?|[a-z]*flags?(_w)?)")
# The meanings of flags that state none, by how their name ends.
_CODES = {
    "qc": dict.fromkeys(["", *"01258"], "good"),
    "flag_w": {"1": "not_calibrated", "2": "good", "6": "interpolated", "7": "despiked"},
    "wodflag": {"0": "accepted"},
}


@dataclass
class Log:
    """All that a file holds of one profile or of several, as columns of equal length.

    lines: gives the line of each row, in a text file.
    in_time_order: the format promises that. In a table the rows may have any order.
    """

    columns: list[Array]
    lines: Callable[[], np.ndarray] | None = None
    latitude_deg: float | None = None
    in_time_order: bool = False
    notes: list[str] = field(default_factory=list)


def quantity_of(column: Array) -> str | None:
    """Models call their potential temperature "temp", so the attributes go before the name."""
    attrs, name = column.attrs, column.stem.removesuffix("_adjusted")
    standard, described = str(attrs.get("standard_name", "")), str(attrs.get("long_name")).lower()
    if attrs.get("cf_role") == "profile_id":
        return "station"
    if standard in ("altitude", "height"):
        standard = "depth" if attrs.get("positive") == "down" else ""
    if column.means("flag") or name.endswith("_error") or "conservative" in described:
        return None
    if means(standard or name, "temperature") and not standard and "potential" in described:
        return "potential_temperature"
    if means(standard or name, "short_sound_speed"):
        return "sound_speed"
    return next((q for q in (*get_args(Quantity), "speed") if means(standard or name, q)), None)


class Profile:
    """The `rows` of one station, and the column of each quantity.

    chosen: the user's columns, by name or by number from 1.
    """

    def __init__(self, log: Log, chosen: Mapping[Any, int | str], station: Any) -> None:
        self.log, self.chosen = log, chosen
        self.by_stem = {column.stem: column for column in log.columns}
        self._quantities = [quantity_of(column) for column in log.columns]
        self.rows: Any = np.arange(log.columns[0].size, dtype=np.int32)
        self.rows = self._station_rows(station)

    def column(self, quantity: str) -> Array | None:
        """The column that was chosen, or else the one that is named so."""
        columns, chosen = self.log.columns, self.chosen.get(quantity)
        if isinstance(chosen, int):
            if not 1 <= chosen <= len(columns):
                raise InputError(f"its columns are numbered 1 to {len(columns)}")
            return columns[chosen - 1]
        if not chosen:
            found = [c for c, q in zip(columns, self._quantities, strict=True) if q == quantity]
            found = self._adjusted_or_raw(found)
        elif not (found := [c for c in columns if chosen in (c.name, split_label(c.name)[0])]):
            raise InputError(unknown("column", chosen, [column.name for column in columns]))
        if len(found) > 1 and quantity not in ("station", "latitude"):
            raise InputError(
                f"both {found[0].name!r} and {found[1].name!r} could be the {quantity}; choose "
                f"one, as in 'columns: {{{quantity}: ...}}'"
            )
        return found[0] if found else self.column("speed") if quantity == "sound_speed" else None

    def values(self, column: Array) -> np.ndarray:
        """A column's numbers in these rows. Text is NaN."""
        numeric = column.dtype.kind in "iuf"
        return column[:][self.rows].astype(float) if numeric else np.full(len(self.rows), np.nan)

    def good_rows(self, columns: Sequence[Array], good_flags: Sequence[Any] | None) -> np.ndarray:
        """The rows that the flags of all these columns call good."""
        owners = {split_label(c.name)[0].lower(): c for c in self.log.columns} | self.by_stem
        own: dict[Array | None, list[Array]] = {column: [] for column in (*columns, None)}
        for flags in self.log.columns:
            if flags.means("flag") or "flag_meanings" in flags.attrs:
                prefix = name[1] if (name := _OWNED.fullmatch(flags.stem)) else flags.stem
                alike = (c for c in columns if (q := quantity_of(c)) and means(prefix, q))
                owner = name and (owners.get(prefix) or next(alike, None))
                for column in columns:
                    ancillary = str(column.attrs.get("ancillary_variables")).split()
                    if column is owner or flags.name in ancillary:
                        own[column].append(flags)
                # A flag that is no one column's is the row's; in netCDF, if it names nothing else.
                if not owner and (self.log.lines or means(prefix, "flag")):
                    own[None].append(flags)
        good = np.ones(len(self.rows), bool)
        for flagged, all_flags in own.items():
            judged = {flags: self._judged(flags, bool(flagged), good_flags) for flags in all_flags}
            understood = [rows for rows in judged.values() if rows is not None]
            for flags in [] if understood and flagged else all_flags:
                if judged[flags] is None and len(set(self._labels(flags)[0])) > 1:
                    raise InputError(
                        f"the flags under {flags.name[:60]!r} differ from row to row, and their "
                        "meaning is not known. List those of good rows, as in 'good_flags: [0, 1]'"
                    )
            good &= np.all(understood, axis=0)
        return good

    def _judged(self, flags: Array, owned: bool, good_flags: Any) -> np.ndarray | None:
        """The good rows; or else those never checked. None if no flag is known to mean good."""
        labels, which = self._labels(flags)
        codes = flags.attrs.get("flag_values", ())
        codes = re.findall(r"\d+|[A-Z]", codes) if isinstance(codes, str) else np.ravel(codes)
        words = re.findall(r"[^\s,]+", str(flags.attrs.get("flag_meanings", "")))
        name = _OWNED.fullmatch(flags.stem)
        # Beside 0, which Argo has for unchecked values, 1 could as well mean bad.
        coded = re.fullmatch(r"[\d ]*", " ".join(labels)) and not (
            name and name[2] == "qc" and {"0", "1"} <= set(labels)
        )
        if good_flags:
            meanings = dict.fromkeys(map(_label, good_flags), "good")
        elif words and len(words) == len(codes):
            meanings = dict(zip(map(_label, codes), words, strict=True))
        elif owned and name and name[2] in _CODES and coded:
            meanings = _CODES[name[2]]
        else:
            meanings = {label: label for label in labels}
        if not any(_GOOD.match(word.lower()) for word in meanings.values()):
            return None
        said = [meanings.get(label, label).lower() for label in labels]
        usable = _GOOD if any(map(_GOOD.match, said)) else _UNCHECKED
        return np.array([bool(usable.match(word) or _MENDED.match(word)) for word in said])[which]

    def _labels(self, column: Array) -> tuple[list[str], np.ndarray]:
        """A column's distinct values in these rows, as text, and which of them each row has."""
        distinct, which = np.unique(column[:][self.rows], return_inverse=True)
        return [_label(value) for value in distinct.tolist()], which

    def _adjusted_or_raw(self, found: list[Array]) -> list[Array]:
        """Argo's adjusted values, if this profile has been adjusted."""
        adjusted = [column for column in found if column.stem.endswith("_adjusted")]
        if not 0 < len(adjusted) < len(found):
            return found
        if mode := self.by_stem.get("data_mode"):
            use = bool({"A", "D"}.intersection(self._labels(mode)[0]))
        else:
            use = not np.isnan(self.values(adjusted[0])).all()
        return [column for column in found if (column in adjusted) == use]

    def _station_rows(self, wanted: Any) -> np.ndarray:
        """A station's name is made of those identifiers that tell profiles apart."""
        stems = ["profile_number", "platform_number", "cycle_number"]
        stems += ["direction"] * ("cycle_number" in self.by_stem)
        columns = [self.by_stem[stem] for stem in stems if stem in self.by_stem]
        if (own := self.column("station")) and own not in columns:
            columns.insert(0, own)
        if wanted is not None and not columns:
            raise InputError("it has no column of stations to choose from")
        parts, groups, firsts = [], np.zeros_like(self.rows), np.zeros(1, int)
        for column in columns:
            labels, which = self._labels(column)
            if self.log.lines:  # A table may name a station on its first row alone.
                named = np.where((np.array(labels) == "")[which], 0, self.rows)
                which = which[np.maximum.accumulate(named)]
            _, starts, groups = np.unique(groups * len(labels) + which, True, True)
            parts.append((len(starts) > len(firsts), np.array(labels)[which]))
            firsts = starts
        telling = [labels for tells, labels in parts if tells] or [p[1] for p in parts[:1]]
        names = ["/".join(labels[row] for labels in telling) for row in firsts]
        stations = list(dict.fromkeys(filter(None, names)))
        if wanted is None and len(stations) <= 1:
            return self.rows
        if wanted is None or _label(wanted) not in names:
            raise InputError(
                f"it holds the stations {listed(stations)} ({len(stations)} profiles); choose one, "
                f"as in 'water: {{cast: ..., station: {max(names)}}}'"
            )
        return self.rows[(np.array(names) == _label(wanted))[groups]]


def _label(value: Any) -> str:
    """So that 7, 7.0 and "007" are one station or flag."""
    text = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
    try:
        return f"{float(text):.15g}".replace("nan", "")
    except ValueError:
        return text
