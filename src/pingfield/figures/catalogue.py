"""The figures that the workflow draws, found in `figures/page` and `figures/mfp`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from matplotlib.figure import Figure

from pingfield.figures.style import journal
from pingfield.resources import paper_modules


@dataclass(frozen=True)
class Drawing:
    """A figure function. Its arguments name the experiments it shows; its docstring is the caption.

    `path` is its place under `figures/` without a suffix, such as "page/fig04".
    """

    path: str
    draw: Callable[..., Figure]

    @property
    def datasets(self) -> list[str]:
        return list(inspect.signature(self.draw).parameters)

    @property
    def caption(self) -> str:
        return " ".join(str(self.draw.__doc__).split())


def figure(path: str) -> Callable[[Callable[..., Figure]], Drawing]:
    """Decorator that enters a function in the catalogue and has it draw in the journal style."""
    return lambda draw: Drawing(path, journal(draw))


def module_names() -> list[str]:
    """Each figure module, as in "page.thresholds". One job draws one module's figures."""
    return paper_modules("figures")


def drawings(module_name: str) -> list[Drawing]:
    """The figures of one module."""
    module = import_module(f"pingfield.figures.{module_name}")
    return [value for value in vars(module).values() if isinstance(value, Drawing)]
