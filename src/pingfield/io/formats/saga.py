"""SAGA's files of covariance matrices and of pressure vectors.

A file has one block per tone: a title, a line that starts with the frequency, one that starts with
the number of phones N, and N depths. Then come N² lines `row column (re,im)`, or N lines
`phone (re,im)` that may end in the magnitude. All count from 1. A line that starts with `!` is a
comment, and Ctrl-Z ends the file.
"""

import re
from array import array
from pathlib import Path

import numpy as np

from pingfield.errors import InputError
from pingfield.io.formats.fortran import Records

MAX_BYTES = 128 * 2**20
MAX_PHONES = 1024

_HEADING = "a title and then a frequency in Hz, as in SAGA's formats"
_NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[ed][+-]?[0-9]+)?"
_GAP = r"[\s,;]"
_ENTRY = re.compile(
    rf"([0-9]{{1,6}})(?:{_GAP}+([0-9]{{1,6}}))?{_GAP}*\(\s*({_NUMBER})\s*,\s*({_NUMBER})\s*\)"
    rf"(?:{_GAP}+{_NUMBER})?",
    re.I,
)
# "164,8" is no frequency: it may have a decimal comma.
_FREQUENCY = re.compile(rf"(?![0-9]+,[0-9])({_NUMBER})(?:\s*hz)?(?:{_GAP}|$)", re.I)
# SAGA writes the number of tones after that of the phones, and reads only the first.
_PHONES = re.compile(rf"0*([1-9][0-9]{{0,5}})(?:{_GAP}+[0-9]+)?\s*(?:!.*)?")
_NO_WORDS = re.compile(r"(?:[-+0-9.ed\s,;]|hz|(?<=d)b)+", re.I)


def read_saga(path: str | Path) -> dict[str, np.ndarray]:
    """`frequency_hz`, `depth_m`, and `covariance` or `pressure`, as (tone, [phone,] phone)."""
    lines = Records(path, MAX_BYTES)
    frequencies, parts, depths, axes = array("d"), array("d"), list[float](), 0
    lines.next_line(_HEADING)
    while _title(lines, last_allowed=bool(axes)):
        frequencies.append(_frequency(lines))
        if (found := _depths(lines)) != (depths := depths or found):
            raise lines.error("the phone depths differ from those of the first tone")
        entry = _ENTRY.fullmatch(lines.next_line("the values"))
        axes = axes or (1 if entry and not entry[2] else 2)
        parts += _values(lines, len(depths), axes)
        if not next(iter(lines), ""):
            break
    values = np.frombuffer(parts, complex).reshape(-1, *[len(depths)] * axes)
    if axes == 1 and len(set(frequencies)) < len(frequencies):
        raise InputError(f"{path}: a tone is given twice, as for several ranges; keep one range")
    return {
        "frequency_hz": np.array(frequencies),
        "depth_m": np.array(depths),
        "pressure" if axes == 1 else "covariance": values,
    }


def _title(lines: Records, last_allowed: bool) -> bool:
    """Pass a title of any number of lines, from the line last read; say whether a block follows.

    SAGA's MATLAB writer ends a file with the title of a block that never comes.
    """
    if _NO_WORDS.fullmatch(lines.text) or _ENTRY.fullmatch(lines.text):
        return True
    if last_allowed and not next(iter(lines), ""):
        return False
    text = lines.text if last_allowed else lines.next_line(_HEADING)
    while not re.match(_NUMBER, text):
        text = lines.next_line(_HEADING)
    return True


def _frequency(lines: Records) -> float:
    if _ENTRY.fullmatch(lines.text) or not (found := _FREQUENCY.match(lines.text)):
        raise lines.expected(_HEADING)
    return lines.number(found[1], _HEADING)


def _depths(lines: Records) -> list[float]:
    count = _PHONES.fullmatch(lines.next_line("the number of phones"))
    if not count or (phones := int(count[1])) > MAX_PHONES:
        raise lines.expected(f"the number of phones, from 1 to {MAX_PHONES}")
    depths: list[float] = []
    while len(depths) < phones:
        what = f"depth {len(depths) + 1} of {phones}"
        words = re.findall(r"[^\s,;]+", lines.next_line(what)[: 64 * MAX_PHONES])
        if len(depths) + len(words) > phones:
            raise lines.expected(what)
        depths += [lines.number(word, what) for word in words]
    return depths


def _values(lines: Records, phones: int, axes: int) -> "array[float]":
    """The real and imaginary parts of a vector or a matrix, from the line last read on."""
    count = phones**axes
    form, indices = ("phone", "a phone") if axes == 1 else ("row column", "a row and a column")
    what = f"{count} lines '{form} (re,im)' for {phones} phones"
    parts, seen = array("d", bytes(16 * count)), bytearray(count)
    for done in range(count):
        entry = _ENTRY.fullmatch(lines.next_line(what) if done else lines.text)
        if not entry or bool(entry[2]) != (axes == 2):
            raise lines.expected(what)
        row, column = (int(entry[1]), int(entry[2])) if axes == 2 else (1, int(entry[1]))
        if not (0 < row <= phones and 0 < column <= phones):
            raise lines.expected(f"{indices} from 1 to {phones}")
        if seen[at := (row - 1) * phones + column - 1]:
            place = f"row {row}, column {column}" if axes == 2 else f"phone {column}"
            raise lines.error(f"{place} is given twice")
        seen[at] = True
        parts[2 * at], parts[2 * at + 1] = (
            lines.number(entry[3], what),
            lines.number(entry[4], what),
        )
    return parts
