"""SAGA's covariance files.

A file has one block per tone: a title, a line that starts with the frequency, the number of phones
N, N depths, and N² lines `row column (re,im)`, counted from 1. A line that starts with `!` is a
comment, and Ctrl-Z ends the file.
"""

import re
from pathlib import Path

import numpy as np

from pingfield.io.formats.fortran import Records

MAX_BYTES = 128 * 2**20

_HEADING = "a title and then a frequency in Hz, as in SAGA's covariance format"
_NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[ed][+-]?[0-9]+)?"
_GAP = r"[\s,;]"
_ENTRY = re.compile(
    rf"([0-9]{{1,6}}){_GAP}+([0-9]{{1,6}}){_GAP}*\(\s*({_NUMBER})\s*,\s*({_NUMBER})\s*\)", re.I
)
# "164,8" is no frequency: it may have a decimal comma.
_FREQUENCY = re.compile(rf"(?![0-9]+,[0-9])({_NUMBER})(?:\s*hz)?(?:{_GAP}|$)", re.I)
_NO_WORDS = re.compile(r"(?:[-+0-9.ed\s,;]|hz|(?<=d)b)+", re.I)


def read_saga(path: str | Path) -> dict[str, np.ndarray]:
    """`frequency_hz` (tone), `depth_m` (phone) and `covariance` (tone, phone, phone)."""
    lines = Records(path, MAX_BYTES)
    frequencies, depths = [], []
    matrices: list[np.ndarray] = []
    more = lines.next_line(_HEADING)
    while more:
        frequencies.append(_frequency(lines))
        depths.append(_depths(lines))
        if depths[-1] != depths[0]:
            raise lines.error("the phone depths differ from those of the first tone")
        matrices.append(_matrix(lines, len(depths[0])))
        more = next(iter(lines), "")
    return {
        "frequency_hz": np.array(frequencies),
        "depth_m": np.array(depths[0]),
        "covariance": np.array(matrices),
    }


def _frequency(lines: Records) -> float:
    """Pass the title, which starts on the line last read and may be blank or take several lines."""
    in_title = not _NO_WORDS.fullmatch(lines.text)
    while in_title and not _ENTRY.fullmatch(lines.text):
        in_title = not re.match(_NUMBER, lines.next_line(_HEADING))
    if _ENTRY.fullmatch(lines.text) or not (found := _FREQUENCY.match(lines.text)):
        raise lines.expected(_HEADING)
    return lines.number(found[1], _HEADING)


def _depths(lines: Records) -> list[float]:
    if not re.fullmatch("0*[1-9][0-9]{0,5}", lines.next_line("the number of phones")[:99]):
        raise lines.expected("the number of phones")
    phones = int(lines.text[:99])
    depths: list[float] = []
    while len(depths) < phones:
        what = f"depth {len(depths) + 1} of {phones}"
        words = re.findall(r"[^\s,;]+", lines.next_line(what))
        if len(depths) + len(words) > phones:
            raise lines.expected(what)
        depths += [lines.number(word, what) for word in words]
    return depths


def _matrix(lines: Records, phones: int) -> np.ndarray:
    entries: dict[tuple[int, int], complex] = {}
    what = f"{phones**2} lines 'row column (re,im)' for {phones} phones"
    for _ in range(phones**2):
        if not (entry := _ENTRY.fullmatch(lines.next_line(what))):
            raise lines.expected(what)
        place = int(entry[1]), int(entry[2])
        if min(place) < 1 or max(place) > phones:
            raise lines.expected(f"a row and a column from 1 to {phones}")
        if place in entries:
            raise lines.error(f"row {place[0]}, column {place[1]} is given twice")
        entries[place] = complex(lines.number(entry[3], what), lines.number(entry[4], what))
    return np.array([entries[place] for place in sorted(entries)]).reshape(phones, phones)
