"""What a table of results is, and how its cells are written."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

Rows = Iterator[Iterable[str]]


@dataclass(frozen=True)
class Table:
    """`rows` yields the headings and then each row. Its arguments name experiments."""

    rows: Callable[..., Rows]
    variables: tuple[str, ...]
    slack: float
    """How far beyond its interval rounding may move a number, where that interval has no width."""

    @property
    def experiments(self) -> list[str]:
        return list(inspect.signature(self.rows).parameters)

    def markdown(self, datasets: Mapping[str, xr.Dataset]) -> str:
        """The function sees only `variables` and their intervals, since CI watches only those."""
        seen = [name + end for name in self.variables for end in ("", "_low", "_high", "_error")]
        given = {key: d[[name for name in seen if name in d]] for key, d in datasets.items()}
        headings, *rows = map(list, self.rows(**given))
        lines = headings, ["---"] * len(headings), *rows
        return "\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines) + "\n"


def table(*variables: str, slack: float = 0.0) -> Callable[[Callable[..., Rows]], Table]:
    """Decorator for a function that tabulates these variables."""
    return lambda rows: Table(rows, variables, slack)


def numbers(values: ArrayLike, decimals: int = 2) -> list[str]:
    return [f"{value:.{decimals}f}".replace("-", "−") for value in np.ravel(values)]


def decibels(values: ArrayLike) -> list[str]:
    return [f"{value:g} dB".replace("-", "−") for value in np.ravel(values)]
