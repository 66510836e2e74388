"""The name and the unit in a label, and numbers in that unit converted by pint."""

import re
from functools import cache
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike

from pingfield.errors import InputError

# Names, each with a power of one digit at most: "m/s", "m s-1", "kg.m^-3". Pint would also do sums.
_FACTOR = re.compile(r"([^\W\d]+|°\w?)(?:(?:\^|\*\*)?(-?\d))?")
_UNIT = re.compile(rf"(1 ?/ ?)?{_FACTOR.pattern}(( ?[/*.·] ?| ){_FACTOR.pattern}){{0,5}}")
_LABEL = re.compile(r"(.*?)[ _/]*[(\[](.*?)[)\]].*", re.S)

BARE_UNIT = (
    "(?:k?m|ft)[_/ ]s|mps|[kcm]?m|met(?:er|re)s|ft|feet|yd|fathoms|[muμn]?s|sec|seconds|[km]?hz"
    "|deg|degrees|rad|db|dbar|kpa|psi|psu|(?:deg|°)[cf]"
)
"""The units that are known as such without brackets, in lower case. Any other needs them."""
# As in depth_ft, Depth/ft and DepthFt, but not f_s. A row of units may have added it again.
_ENDING = re.compile(
    rf"(.+?)(?:(?:(?<!\b[fF])[_ /]|(?<=[a-z][a-z])(?=[A-Z][a-z]*$))(?i:({BARE_UNIT}|c|f))){{1,2}}"
)
_CAPITALS = {"hz": "Hz", "db": "dB", "kpa": "kPa", "deg": "degree"}
# What pint lacks or takes for something else: by the unit wanted, patterns of letters and digits.
_DEGREES = "(deg(ree)?s?)?"
_SPELLINGS = {
    "m": {"fm": "fathom"},
    "m/s": {"ms": "m/s"},
    "dbar": {"db": "dbar"},
    "degC": {
        f"{_DEGREES}(c|celsius|centigrade)|(its90|ip?ts68)(degc)?": "degC",
        f"{_DEGREES}(f|fahrenheit)": "degF",
        f"{_DEGREES}(k|kelvins?)": "kelvin",
    },
    "psu": {"psu|ppt|pss(19)?(78)?|practicalsalinityunits?|1|1e3|0001|": "psu"},
}


def convert(values: ArrayLike, unit: str | None, to: str, what: str) -> np.ndarray:
    """`values`, which are in `unit`, as floats in the unit `to`. No unit means `to`.

    Units are written as pint or the CF conventions have them: "ft", "kHz", "m s-1", "degC".
    One that is unknown, or of another kind, is an `InputError` that starts with `what`.
    Pint is loaded only if the two units are spelled differently.
    """
    values, unit = np.asarray(values, float), normalize("NFKC", unit or to).strip()
    letters = re.sub(r"[\W_]", "", unit.lower())
    unit = next((u for p, u in _SPELLINGS.get(to, {}).items() if re.fullmatch(p, letters)), unit)
    if unit in (to, ""):
        return values
    if not (known := _spelling(unit, to)):
        raise InputError(f"{what} is in {unit[:40]!r}, which cannot be converted to {to}")
    return np.asarray(_registry().Quantity(values, known).m_as(_for_pint(to)))


def convertible(unit: str, to: str) -> bool:
    """Whether `unit` is known, and measures the same kind of thing as `to`."""
    return unit == to or bool(_spelling(unit.strip(), to))


def split_label(label: str) -> tuple[str, str | None]:
    """The name and the unit in a heading such as "Depth (ft)" or "time [ms]"."""
    found = _LABEL.fullmatch(label)
    return (found[1].strip(), found[2].strip()) if found else (label.strip(), None)


def name_and_unit(label: str) -> tuple[str, str | None]:
    """("sound_speed", "m/s") for "Sound speed (m/s)" and for "sound_speed_m_s"."""
    name, unit = split_label(label)
    if found := _ENDING.fullmatch(name):
        ending = re.sub("[_ ]", "/", found[2].lower())
        name, unit = found[1], unit or _CAPITALS.get(ending, ending)
    return name.lower().replace(" ", "_"), unit


def _spelling(unit: str, to: str) -> str | None:
    """As pint reads it. Capitals, as in "METERS", count only where they make sense."""
    if not _UNIT.fullmatch(unit):
        return None
    # Root units tell rad/s from Hz, which dimensions do not.
    root = _registry().get_root_units
    for spelling in _for_pint(unit), _for_pint(unit.lower()):
        try:
            if root(spelling)[1] == root(_for_pint(to))[1]:
                return spelling
        except (AttributeError, TypeError, ValueError):  # The bases of pint's errors.
            continue
    return None


def _for_pint(unit: str) -> str:
    return _FACTOR.sub(lambda m: f"{m[1]}**{m[2]}" if m[2] else m[1], unit.replace(".", "*"))


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    for definition in "hz = Hz", "sample = 1":
        registry.define(definition)
    # Lower case must not turn MHZ into millihertz.
    registry.define("mhz = MHz")
    return registry
