"""The names by which every reader knows a variable, a column or a dimension."""

import re
from collections.abc import Sequence

_TIME = "t|times?|seconds|time_?stamps?|date_?time|fast_time"
_RANGE = "ranges?|echo_range"
_PHONE = "channel|phone|sensor|element|receiver"
_PART = "(_(real|re|r|imag|im|i))?"
_SEA_PRESSURE = "sea_pressure|pres_rel|prdm|ctdprs|sea_water_pressure_due_to_sea_water"

NAMES = {
    # Time series.
    "rate": "f_?s|sampl(e|ing)_?(rate|freq|frequency)",
    "time": _TIME,
    "range": _RANGE,
    "start": "t_?0|t_?start|start_?time",
    "shift": "(.*_)?(delay|(time|range)_offset|start_(range|sample)|(range|sample)_start)",
    "decimation": "(.*_)?(decim|down_?sampl).*",
    "sound_speed": "sound_?(speed|velocity)|speed_of_sound(_in_sea_water)?",
    "bearing": "bearings?|azimuth|beam_angle",
    "replica": "replica|pulse",
    "power": "(.*_)?(power|intensity)(_linear)?",
    "real": r"(.*[\W_])?(real|re|r|i|in_?phase)([\W_].*)?",
    "imaginary": r"(.*[\W_])?(imag|imaginary|im|i|q|quadrature)([\W_].*)?",
    # Array data.
    "snapshot": f"pressure{_PART}",
    "covariance": f"covariance{_PART}",
    "noise_covariance": f"noise_covariance{_PART}",
    "snapshots": "snapshots",
    "frequency": "frequency|frequencies|freq",
    "phone_depth": "(phone_)?depths?",
    "x": "(phone_)?x",
    "y": "(phone_)?y",
    "gain": "(.*_)?(gains?|sensitivity|calibration)",
    "tilt": "(.*_)?tilt",
    # Dimensions.
    "sample_axis": ".*sample.*|bins?|cells?",
    "range_axis": f"({_RANGE})(_.*)?",
    "time_axis": f"({_TIME})(_.*)?",
    "ping_axis": "ping.*",
    "channel_axis": f".*({_PHONE}).*",
    "row_axis": f".*(ping|beam|bearing|{_PHONE}).*",
    "phone_axis": f".*({_PHONE}).*|depth.*",
    "tone_axis": "(tone|freq).*",
    "complex_axis": "(_pfnc_)?complex|ri",
    # Casts, with CF's standard names.
    "depth": "depth|dep|z|dep[sf]m|ctddepth",
    "pressure": f"(sea_water_)?pressure|pres|{_SEA_PRESSURE}",
    "sea_pressure": _SEA_PRESSURE,
    "temperature": "(sea_water_)?temperature|temp|t090c|ctdtmp",
    "potential_temperature": "(sea_water_)?potential_temperature",
    "salinity": "(sea_water_)?(practical_)?salinity|salt?|psal|sal00|ctdsal",
    "conductivity": "(sea_water_electrical_)?conductivity|cond",
    "c": "c",
    "short_sound_speed": "c|sv|ssp|svcm",
    "speed": "speed|velocity",
    "latitude": "latitude|lat",
    "station": "(station|cast|profile|deployment)(_?(id|no|number|name))?|stnnbr",
    "flag": ".*(flag|quality|(?<![a-z])q[acfv](?![a-z])).*",
}
"""For each meaning, a pattern for the whole of a name, less its groups and its unit."""


def means(name: str, *meanings: str) -> bool:
    """Whether `name`, in any letter case, has one of these meanings."""
    return any(re.fullmatch(NAMES[meaning], name, re.I) for meaning in meanings)


def complex_pair(names: Sequence[str]) -> list[str]:
    """Two names such as "Q" and "I", with the real part first; otherwise none."""
    for pair in (list(names), list(names)[::-1]):
        if len(pair) == 2 and means(pair[0], "real") and means(pair[1], "imaginary"):
            return pair
    return []
