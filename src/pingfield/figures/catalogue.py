"""The decorators that declare a study's figures and tables."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import xarray as xr

from pingfield.errors import InputError
from pingfield.figures.cells import in_words
from pingfield.figures.style import Figure, journal
from pingfield.figures.tables import FORMATS

Rows = Iterable[Iterable[Any]]
"""A table's headings, and then each of its rows. A cell is text, a number or an `Estimate`."""
ROUNDING = 2e-4
"""The share by which a number may differ on another computer, beyond its Monte Carlo error."""


def datasets_of(function: Callable[..., object]) -> list[str]:
    """The arguments of a figure, a table or a judge, which name the experiments that it needs."""
    return list(inspect.signature(function).parameters)


@dataclass(frozen=True)
class _Declared:
    """A function whose arguments name the results that it shows. Its docstring is the caption.

    `path` is its place under `figures/` or `tables/` without a suffix, such as "page/fig04".
    """

    path: str
    function: Callable[..., Any]

    @property
    def datasets(self) -> list[str]:
        return datasets_of(self.function)

    @property
    def label(self) -> str:
        """What the report calls it: "Figure 4" for "page/fig04", or else its name in words."""
        name = self.path.rpartition("/")[2]
        numbered = re.fullmatch(r"fig(\d+)", name)
        return f"Figure {int(numbered[1])}" if numbered else in_words(name)

    @property
    def caption(self) -> str:
        return " ".join((self.function.__doc__ or "").split())


@dataclass(frozen=True)
class Drawing(_Declared):
    """A function that returns a figure."""

    @property
    def draw(self) -> Callable[..., Figure]:
        return self.function

    @property
    def stem(self) -> str:
        """Its files in an output folder, without their suffixes."""
        return f"figures/{self.path}"


class _SweepDrawing(Drawing):
    @property
    def datasets(self) -> list[str]:
        return [self.path]

    @property
    def stem(self) -> str:
        return f"sweeps/{self.path}"


def sweep_drawing(name: str) -> Drawing:
    """The figure that every sweep has."""

    def draw(result: xr.Dataset) -> Figure:
        """The sweep's first result, with 95% intervals if it is simulated."""
        from pingfield.figures.sweep import draw_sweep

        return draw_sweep(result)

    return _SweepDrawing(name, draw)


@dataclass(frozen=True)
class Table(_Declared):
    """A function that gives `Rows` or a `pandas.DataFrame`.

    `reads` may name the variables that it shows, so that a check watches just those. On another
    computer each may move by `atol` plus `rtol` times its value, beyond its Monte Carlo error.
    """

    reads: Sequence[str] | None
    rtol: float
    atol: float

    @property
    def files(self) -> list[str]:
        return [f"tables/{self.path}.{suffix}" for suffix in FORMATS]

    def rows(self, results: Mapping[str, xr.Dataset]) -> list[list[Any]]:
        """The headings and the rows. The function sees only `reads` and their intervals."""
        given = [results[key] for key in self.datasets]
        if self.reads is not None:
            seen = [name + end for name in self.reads for end in ("", "_low", "_high", "_error")]
            given = [data[[name for name in seen if name in data]] for data in given]
        found = self.function(*given)
        if isinstance(found, pd.DataFrame):
            counts_rows = found.index.dtype.kind == "i" and not any(found.index.names)
            found = found.reset_index(drop=counts_rows)
            found = [found.columns, *found.itertuples(index=False)]
        lines = found if _is_list(found) else []
        rows = [[*map(_plain, line)] if _is_list(line) else [] for line in lines]
        if not (rows and rows[0]) or any(len(row) != len(rows[0]) for row in rows):
            raise InputError(
                f"table {self.path}: give a DataFrame, or the headings and rows of their length"
            )
        return rows


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


def _plain(cell: Any) -> Any:
    """The Python value of an array that holds just one."""
    return cell.item() if getattr(cell, "size", None) == 1 else cell


def figure(path: str) -> Callable[[Callable[..., Figure]], Drawing]:
    """Decorator that makes a function one of its study's figures, drawn in the journal style."""
    return lambda draw: Drawing(path, journal(draw))


def table(
    path: str, *, reads: Sequence[str] | None = None, rtol: float = ROUNDING, atol: float = 0.0
) -> Callable[[Callable[..., Rows]], Table]:
    """Decorator that makes a function one of its study's tables, in CSV, LaTeX and Markdown."""
    return lambda tabulate: Table(
        path, tabulate, None if reads is None else tuple(reads), rtol, atol
    )
