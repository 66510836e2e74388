"""The columns of a cast, whatever its format, and the names and units by which they are known."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np

from pingfield.errors import InputError
from pingfield.io.formats.quantities import convert, split_label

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


class Kind(NamedTuple):
    """Names and units are matched whole, in lower case and with only their letters and digits."""

    names: str
    units: dict[str, str]
    """Spellings of each unit; the first is the one that we work in. pint knows the rest."""
    limits: tuple[float, float] = (-np.inf, np.inf)
    """Wider than any natural water, and narrow enough to catch other units and fill values."""


_DEGREES = {"degC": "c degc degreec degreesc celsius degreecelsius its90", "degF": "f degf"}
KINDS: dict[Quantity, Kind] = {
    "depth": Kind(
        "depth depths dep deph z depsm depfm",
        {"m": "m meter meters metre metres", "ft": "ft feet", "km": "km", "cm": "cm"}
        | {"fathom": "fm fms fathom fathoms"},
        (-2, 12_000),
    ),
    "pressure": Kind(
        "pressure pres press seapressure prdm prsm ctdprs",
        {"dbar": "dbar db decibar decibars", "bar": "bar", "kPa": "kpa", "psi": "psi"},
        (-2, 12_500),
    ),
    "sound_speed": Kind(
        "soundspeed soundvelocity soundvel speedofsound velocityofsound celerity "
        "c cp sv svp ss ssp sos svel svcm svdm svwm",
        {"m/s": "ms ms1 msec mps", "ft/s": "fts ftsec fps", "km/s": "kms"},
        (1300, 1800),
    ),
    "temperature": Kind("temperature temp t090c tv290c ctdtmp", _DEGREES, (-3, 45)),
    "potential_temperature": Kind("potentialtemperature", _DEGREES, (-3, 45)),
    "salinity": Kind(
        "salinity practicalsalinity salinitypractical sal psal sal00 ctdsal",
        {"psu": "psu ppt pss78 1 1e3 0001"},
        (0, 50),
    ),
    "conductivity": Kind(
        "conductivity cond cndc", {"mS/cm": "mscm", "S/m": "sm sm1 mhosm", "uS/cm": "uscm"}, (0, 90)
    ),
    "latitude": Kind("latitude lat", {"degree": "deg degn n degrees degreenorth degreesnorth"}),
    "station": Kind("station stn cast profile deployment", {"": "id no number name"}),
}
VAGUE_SPEED = KINDS["sound_speed"]._replace(names="speed velocity vel")
"""Names that stand for the speed of sound only where no column has a better one."""


@dataclass(frozen=True)
class Column:
    """Values, NaN where the file marks them as missing or bad."""

    name: str
    values: np.ndarray
    quantity: Quantity | None = None
    unit: str | None = None

    @classmethod
    def headed(cls, heading: str, values: np.ndarray) -> Self:
        """The column under a heading such as "Depth (ft)", "DepthFt" or "sound_speed_m_s"."""
        name, unit = split_label(heading)
        for quantity, kind in KINDS.items():
            if (ending := ending_after(kind, name)) is not None:
                return cls(heading, values, quantity, unit or ending)
        return cls(heading, values, None, unit)

    def as_quantity(self, quantity: Quantity, unit: str | None, source: str) -> np.ndarray:
        """The values in the quantity's first unit. `unit` overrules the file's."""
        kind, what = KINDS[quantity], f"{source}: {self.name[:60]!r}"
        last_word = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", self.name)[1:][-1:]
        unit = unit or self.unit or ending_after(VAGUE_SPEED, self.name)
        unit = _known(kind, unit) or unit if unit else _known(kind, "".join(last_word))
        if quantity == "conductivity" and not unit:
            raise InputError(f"{what} could be in S/m or mS/cm; say which in 'units'")
        return convert(self.values, unit, next(iter(kind.units)), what)


@dataclass
class Log:
    """All that a file holds of one cast or of several: columns of equal length."""

    columns: list[Column]
    lines: np.ndarray | None = None
    """The line of each row, in a text file."""
    latitude_deg: float | None = None
    in_time_order: bool = False
    """Whether the format promises that. In a table the rows may have any order."""
    notes: list[str] = field(default_factory=list)


def ending_after(kind: Kind, name: str) -> str | None:
    """The unit, or "", that follows one of the kind's names in `name`; None if it is not one."""
    name = _squashed(name)
    for known in sorted(kind.names.split(), key=len, reverse=True):
        ending = name.removeprefix(known)
        if ending != name and (not ending or _known(kind, ending) is not None):
            return ending
    return None


def _known(kind: Kind, spelling: str) -> str | None:
    # Sea-Bird puts the method before the unit, as in "salt water, m".
    spelling = _squashed(spelling.rpartition(",")[2])
    return next((unit for unit, known in kind.units.items() if spelling in known.split()), None)


def _squashed(text: str) -> str:
    return re.sub("[^a-z0-9]", "", text.lower().replace("µ", "u").replace("μ", "u"))
