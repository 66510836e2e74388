"""The figures that the workflow draws, found in `figures/page` and `figures/mfp`."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from matplotlib.figure import Figure

from pingfield.figures.style import journal
from pingfield.runtime.resources import paper_modules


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
    def label(self) -> str:
        """What the report calls it: "Figure 4" for "page/fig04", or else its name in words."""
        name = self.path.rpartition("/")[2]
        numbered = re.fullmatch(r"fig(\d+)", name)
        return f"Figure {int(numbered[1])}" if numbered else name.replace("_", " ").capitalize()

    @property
    def caption(self) -> str:
        return " ".join((self.draw.__doc__ or "").split())


def figure(path: str) -> Callable[[Callable[..., Figure]], Drawing]:
    """Decorator that enters a function in the catalogue and has it draw in the journal style."""
    return lambda draw: Drawing(path, journal(draw))


def figure_files(path: str) -> list[str]:
    """The PDF and the PNG of the drawing with this `path`, in an output folder."""
    return [f"figures/{path}.pdf", f"figures/{path}.png"]


def module_names() -> list[str]:
    """Each figure module, as in "page.thresholds". One job draws one module's figures."""
    return paper_modules("figures")


def drawings(module_name: str) -> list[Drawing]:
    """The figures of one module."""
    module = import_module(f"pingfield.figures.{module_name}")
    return [value for value in vars(module).values() if isinstance(value, Drawing)]
