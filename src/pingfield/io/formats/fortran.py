"""Text in the style of Fortran's list-directed input, read a line at a time."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pingfield.errors import InputError
from pingfield.io.files import read_lines

_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[,/!]|[^\s,/!]+""")
_REPEAT = re.compile(r"([1-9]\d{0,6})\*(.*)", re.ASCII)
_NUMBER = re.compile(r"([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:[ed]([+-]?\d+))?", re.ASCII | re.IGNORECASE)


class Records:
    """The lines of a file, less blank ones and `!` comments, up to any Ctrl-Z.

    Values are separated by blanks or commas. `/` ends a line early, `2*0.0` repeats a value, and
    nothing between two commas leaves one out. What follows the values asked for is a comment.
    """

    def __init__(self, path: str | Path, max_bytes: int) -> None:
        self.path, self.line, self.text = path, 0, ""
        lines = ((number, text.strip()) for number, text in read_lines(path, max_bytes))
        self._lines: Iterator[tuple[int, str]] = (n for n in lines if n[1][:1] not in "!")

    def __iter__(self) -> Iterator[str]:
        for line, text in self._lines:
            self.line, self.text = line, text
            yield text

    def backspace(self) -> None:
        """Read the last line again, as Fortran's statement of that name does."""
        self._lines = chain([(self.line, self.text)], self._lines)

    def error(self, problem: str) -> InputError:
        """An error that names the file and the line last read."""
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def expected(self, what: str) -> InputError:
        """An error that quotes the line last read, which should have held `what`."""
        return self.error(f"expected {what}, but found {self.text[:60]!r}")

    def next_line(self, what: str) -> str:
        """The next line, which should hold `what`."""
        for text in self:
            return text
        raise InputError(f"{self.path}: the file ends after line {self.line}, before {what}")

    def words(self, what: str, count: int) -> list[str]:
        """The first `count` values of the next line, unquoted; "" for each that is left out."""
        self.next_line(what)
        words = [word.strip("'\"") for word in islice(self._values(), count) if word != "/"]
        return words + [""] * (count - len(words))

    def numbers(self, what: str, defaults: Sequence[float | None]) -> list[float]:
        """A line of numbers. One that is left out takes its default, unless that is None."""
        words = self.words(what, len(defaults))
        return [self.number(word, what, d) for word, d in zip(words, defaults, strict=True)]

    def number(self, word: str, what: str, default: float | None = None) -> float:
        """`word` as a finite number."""
        if not word and default is not None:
            return default
        if not (match := _NUMBER.fullmatch(word)):
            raise self.expected(what)
        if not math.isfinite(value := float(f"{match[1]}e{match[2] or 0}")):
            raise self.error(f"{word[:60]} is too large")
        return value

    def has_two_numbers(self) -> bool:
        """Whether the line last read starts with two numbers."""
        return sum(bool(_NUMBER.fullmatch(word)) for word in islice(self._values(), 2)) == 2

    def count(self, what: str, most: int) -> int:
        """The next line, with a whole number from 1 to `most`."""
        (value,) = self.numbers(f"the number of {what}", [None])
        if not (value.is_integer() and 1 <= value <= most):
            raise self.error(f"the number of {what} must be 1 to {most}, not {value:g}")
        return int(value)

    def vector(self, what: str, most: int) -> NDArray[np.float64]:
        """A count, then that many numbers on any number of lines, or `first last /`."""
        count, words = self.count(what, most), list[str]()
        if self.has_two_numbers() and "/" in islice(self._values(), count + 2):  # An old layout.
            raise self.error(f"put the {what} on the line under their number")
        while len(words) < count and words[-1:] != ["/"]:
            self.next_line(f"all {count} {what}")
            words += islice(self._values(), count - len(words))
        values = np.array([self.number(word, what) for word in words if word != "/"])
        if len(values) == count:
            return values
        if count < 3 or len(values) not in (1, 2):
            raise self.error(f"expected {count} {what}, or the first and the last and a '/'")
        return np.linspace(values[0], values[-1], count)

    def _values(self) -> Iterator[str]:
        expecting = True
        for match in _TOKEN.finditer(self.text):
            token = match[0]
            if token in "/!":
                yield from token.strip("!")
                return
            if repeated := _REPEAT.fullmatch(token):
                yield from repeat(repeated[2], int(repeated[1]))
            elif token != "," or expecting:
                yield token.strip(",")
            expecting = token == ","
