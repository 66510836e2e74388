"""Experiments: validated parameters and a seed in, an `xarray.Dataset` out.

The module `experiments/<paper>/<topic>.py` is the experiment `<paper>_<topic>`. It defines

- `Parameters`, a `Settings` model whose defaults are the paper preset;
- either `run(parameters, seed)`, or the three stages of a Monte Carlo study:
  `simulate(parameters, seed, indices)` and `process(parameters, seed, realizations)`, which both
  return datasets along the dimension `realization`, and `summarize(parameters, seed, outcomes)`.
  `Parameters.realizations` is then their number, and `CHUNK` the most that one job may hold;
- `TARGET = "extras"` or `"measured"`, unless it belongs to its paper's own target.

Modules whose names start with an underscore are shared by experiments.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from types import ModuleType

import xarray as xr

from pingfield.errors import InputError
from pingfield.resources import paper_modules
from pingfield.settings import Settings, unknown
from pingfield.units import with_units


@dataclass(frozen=True)
class Experiment:
    """One experiment module, by the name that configs, sweeps and data files use."""

    name: str
    module: ModuleType

    @property
    def paper(self) -> str:
        return self.name.partition("_")[0]

    @property
    def target(self) -> str:
        return getattr(self.module, "TARGET", self.paper)

    @property
    def model(self) -> type[Settings]:
        return self.module.Parameters

    @property
    def staged(self) -> bool:
        return hasattr(self.module, "simulate")

    def chunks(self, parameters: Settings) -> list[range]:
        """The indices of a staged experiment's realizations, a range for each job."""
        indices, size = range(attrgetter("realizations")(parameters)), self.module.CHUNK
        return [indices[start : start + size] for start in indices[::size]]

    def summarize(self, parameters: Settings, seed: int, parts: Iterable[xr.Dataset]) -> xr.Dataset:
        """Join the outcomes of all chunks and run the last stage."""
        outcomes = xr.concat(
            parts, "realization", data_vars="minimal", coords="minimal", compat="override"
        )
        return self.module.summarize(parameters, seed, outcomes)

    def run(self, parameters: Settings, seed: int) -> xr.Dataset:
        """The whole experiment in one go."""
        if not self.staged:
            return with_units(self.module.run(parameters, seed))
        parts = [
            self.module.process(parameters, seed, self.module.simulate(parameters, seed, indices))
            for indices in self.chunks(parameters)
        ]
        return with_units(self.summarize(parameters, seed, parts))


def names() -> list[str]:
    """The name of every experiment."""
    return [module.replace(".", "_") for module in paper_modules("experiments")]


def load(name: str) -> Experiment:
    """The experiment called `name`, such as "mfp_localization"."""
    if name not in names():
        raise InputError(unknown("experiment", name, names()))
    return Experiment(name, import_module(f"{__name__}.{name.replace('_', '.', 1)}"))
