"""SAGA's covariance files.

A file has one block per tone: a title, a line that starts with the frequency, the number of phones
N, N depths, and N² lines `row column (re,im)`, counted from 1. A line that starts with `!` is a
comment, and Ctrl-Z ends the file.
"""

import math
import re
from collections import deque
from pathlib import Path

import numpy as np

from pingfield.errors import InputError
from pingfield.io.files import read_text

MAX_BYTES = 128 * 2**20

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
    lines = _Lines(path)
    frequencies, depths = [], []
    matrices: list[np.ndarray] = []
    while lines.left or not matrices:
        frequencies.append(_frequency(lines))
        depths.append(_depths(lines))
        if depths[-1] != depths[0]:
            raise lines.error("the phone depths differ from those of the first tone")
        matrices.append(_matrix(lines, len(depths[0])))
    return {
        "frequency_hz": np.array(frequencies),
        "depth_m": np.array(depths[0]),
        "covariance": np.array(matrices),
    }


class _Lines:
    """The lines that are neither blank nor comments, and errors that name the last one taken."""

    def __init__(self, path: str | Path) -> None:
        text = read_text(path, MAX_BYTES)
        if "\0" in text:
            raise InputError(f"{path}: not UTF-8 text, so not a SAGA covariance file")
        lines = enumerate(map(str.strip, text.partition("\x1a")[0].split("\n")), start=1)
        self.left = deque((number, line) for number, line in lines if line and line[0] != "!")
        self.path, self.number, self.line = path, 1, ""

    def take(self, what: str) -> str:
        if not self.left:
            raise self.error(f"the file ends where SAGA's covariance format has {what}")
        self.number, self.line = self.left.popleft()
        return self.line

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.number}: {problem}")

    def expected(self, what: str) -> InputError:
        return self.error(f"expected {what}, found {self.line[:60]!r}")

    def value(self, word: str) -> float:
        """A Fortran number, whose exponent may follow a D."""
        value = float(word.lower().replace("d", "e"))
        if not math.isfinite(value):
            raise self.error(f"{word[:60]} is too large")
        return value


def _frequency(lines: _Lines) -> float:
    """Pass the title, which may be blank or take several lines."""
    what = "a title and then a frequency in Hz"
    in_title = not _NO_WORDS.fullmatch(lines.take(what))
    while in_title and not _ENTRY.fullmatch(lines.line):
        in_title = not re.match(_NUMBER, lines.take(what))
    if _ENTRY.fullmatch(lines.line) or not (found := _FREQUENCY.match(lines.line)):
        raise lines.expected(what)
    return lines.value(found[1])


def _depths(lines: _Lines) -> list[float]:
    if not re.fullmatch("0*[1-9][0-9]{0,5}", lines.take("the number of phones")[:99]):
        raise lines.expected("the number of phones")
    phones = int(lines.line[:99])
    depths: list[float] = []
    while len(depths) < phones:
        what = f"depth {len(depths) + 1} of {phones}"
        words = re.findall(r"[^\s,;]+", lines.take(what))
        numeric = all(re.fullmatch(_NUMBER, word, re.I) for word in words)
        if not numeric or len(depths) + len(words) > phones:
            raise lines.expected(what)
        depths += map(lines.value, words)
    return depths


def _matrix(lines: _Lines, phones: int) -> np.ndarray:
    entries: dict[tuple[int, int], complex] = {}
    what = f"{phones**2} lines 'row column (re,im)' for {phones} phones"
    for _ in range(phones**2):
        if not (entry := _ENTRY.fullmatch(lines.take(what))):
            raise lines.expected(what)
        place = int(entry[1]), int(entry[2])
        if min(place) < 1 or max(place) > phones:
            raise lines.expected(f"a row and a column from 1 to {phones}")
        if place in entries:
            raise lines.error(f"row {place[0]}, column {place[1]} is given twice")
        entries[place] = complex(lines.value(entry[3]), lines.value(entry[4]))
    return np.array([entries[place] for place in sorted(entries)]).reshape(phones, phones)
