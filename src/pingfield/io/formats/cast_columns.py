"""The columns of a cast, whatever its format, and the names and units by which they are known."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np

from pingfield.errors import InputError
from pingfield.io.formats.quantities import convert, name_and_unit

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
    """A pattern for the whole of a column's name, and the unit that we work in."""

    names: str
    unit: str = ""
    limits: tuple[float, float] = (-np.inf, np.inf)
    """Wider than any natural water, and narrow enough to catch other units and fill values."""


KINDS: dict[Quantity, Kind] = {
    "depth": Kind("depth|dep|z|dep[sf]m", "m", (-2, 12_000)),
    "pressure": Kind("(sea_)?pressure|pres|prdm", "dbar", (-2, 12_500)),
    "sound_speed": Kind("sound_?(speed|velocity)|c|sv|ssp|svcm", "m/s", (1300, 1800)),
    "temperature": Kind("temperature|temp|t090c", "degC", (-3, 45)),
    "potential_temperature": Kind("potential_temperature", "degC", (-3, 45)),
    "salinity": Kind("salinity|sal|psal|sal00", "psu", (0, 50)),
    "conductivity": Kind("conductivity|cond", "mS/cm", (0, 90)),
    "latitude": Kind("latitude|lat"),
    "station": Kind("(station|cast|profile|deployment)(_?(id|no|number|name))?"),
}
VAGUE_SPEED = "speed", "velocity"
"""Names that stand for the speed of sound only where no column has a better one."""
BAD_FLAGS = 3, 4, 9
"""Doubtful, bad and missing, for Argo, OceanSITES, WOCE and QARTOD alike."""


@dataclass(frozen=True, eq=False)
class Column:
    """Values, NaN where the file marks them as missing or bad."""

    name: str
    values: np.ndarray
    quantity: Quantity | None = None
    unit: str | None = None

    @classmethod
    def headed(cls, heading: str, values: np.ndarray) -> Self:
        """The column under a heading such as "Depth (ft)", "DepthFt" or "sound_speed_m_s"."""
        return cls(heading, values, quantity_named(heading), name_and_unit(heading)[1])

    def as_quantity(self, quantity: Quantity, unit: str | None, source: str) -> np.ndarray:
        """The values in the unit that we work in. `unit` overrules the file's."""
        what = f"{source}: {self.name[:60]!r}"
        if quantity == "conductivity" and not (unit or self.unit):
            raise InputError(f"{what} could be in S/m or mS/cm; say which in 'units'")
        return convert(self.values, unit or self.unit, KINDS[quantity].unit, what)


@dataclass
class Log:
    """All that a file holds of one cast or of several: columns of equal length."""

    columns: list[Column]
    lines: np.ndarray | None = None
    """The line of each row, in a text file."""
    words: Callable[[int], np.ndarray] | None = None
    """In a table, gives the text in a column."""
    latitude_deg: float | None = None
    in_time_order: bool = False
    """Whether the format promises that. In a table the rows may have any order."""
    notes: list[str] = field(default_factory=list)


def quantity_named(heading: str) -> Quantity | None:
    """What a column holds, if its whole name, less any unit, is a known one."""
    name = name_and_unit(heading)[0].rstrip(".")
    return next((q for q, kind in KINDS.items() if re.fullmatch(kind.names, name)), None)
