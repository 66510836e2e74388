"""The decorators that declare a study's figures and tables."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import xarray as xr

from pingfield.figures.style import Figure, journal

Rows = Iterable[Iterable[str]]
"""A table's headings, and then each of its rows."""


def datasets_of(function: Callable[..., object]) -> list[str]:
    """The arguments of a figure, a table or a judge, which name the experiments that it needs."""
    return list(inspect.signature(function).parameters)


@dataclass(frozen=True)
class Drawing:
    """A figure function. Its arguments name the experiments it shows; its docstring is the caption.

    `path` is its place under `figures/` without a suffix, such as "page/fig04".
    """

    path: str
    draw: Callable[..., Figure]

    @property
    def datasets(self) -> list[str]:
        return datasets_of(self.draw)

    @property
    def label(self) -> str:
        """What the report calls it: "Figure 4" for "page/fig04", or else its name in words."""
        name = self.path.rpartition("/")[2]
        numbered = re.fullmatch(r"fig(\d+)", name)
        return f"Figure {int(numbered[1])}" if numbered else name.replace("_", " ").capitalize()

    @property
    def caption(self) -> str:
        return " ".join((self.draw.__doc__ or "").split())


@dataclass(frozen=True)
class Table:
    """A table function. Its arguments name experiments, and it yields `Rows` of plain text.

    `reads` names the variables that it shows, so that a check knows which to watch. On another
    computer each may lie outside its interval by `atol` plus `rtol` times its value.
    """

    path: str
    tabulate: Callable[..., Rows]
    reads: Sequence[str]
    rtol: float
    atol: float

    @property
    def datasets(self) -> list[str]:
        return datasets_of(self.tabulate)

    def rows(self, results: Mapping[str, xr.Dataset]) -> list[list[str]]:
        """The headings and the rows. The function sees only `reads` and their intervals."""
        seen = [name + end for name in self.reads for end in ("", "_low", "_high", "_error")]
        given = (results[key][[n for n in seen if n in results[key]]] for key in self.datasets)
        return [list(row) for row in self.tabulate(*given)]


def figure(path: str) -> Callable[[Callable[..., Figure]], Drawing]:
    """Decorator that makes a function one of its study's figures, drawn in the journal style."""
    return lambda draw: Drawing(path, journal(draw))


def table(
    path: str, *, reads: Sequence[str], rtol: float = 2e-4, atol: float = 0.0
) -> Callable[[Callable[..., Rows]], Table]:
    """Decorator that makes a function one of its study's tables."""
    return lambda tabulate: Table(path, tabulate, reads, rtol, atol)


def figure_files(path: str) -> list[str]:
    """The PDF and the PNG of the drawing with this `path`, in an output folder."""
    return [f"figures/{path}.pdf", f"figures/{path}.png"]
