"""Experiments: validated parameters and a seed in, an `xarray.Dataset` out.

The module `studies/<paper>/<topic>.py` is the experiment `<paper>_<topic>`, and a user's
`file.py` is the experiment `file`. It defines

- `Parameters`, a `Settings` model whose defaults are the paper preset;
- either `run(parameters, seed)`, or the three stages of a Monte Carlo study:
  `simulate(parameters, seed, indices)` and `process(parameters, seed, realizations)`, which both
  return datasets along the dimension `realization`, and `summarize(parameters, seed, outcomes)`.
  `Parameters.realizations` is then their number, and `CHUNK` the most that one job may hold;
- `TARGET = "extras"` or `"measured"`, unless it belongs to its paper's own target;
- `at_hand()`, if it needs a recording that may be absent, and `DOWNLOADS = True` to fetch it.

Modules whose names start with an underscore are shared by experiments.
"""

import inspect
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import xarray as xr

from pingfield.errors import InputError
from pingfield.runtime import own
from pingfield.runtime.resources import paper_modules
from pingfield.runtime.units import with_units
from pingfield.settings import Settings, unknown

_STAGES = ("simulate", "process", "summarize")


@dataclass(frozen=True)
class Experiment:
    """One experiment, by the `name` that config sections, figures and data files use.

    `load` finds it again from `reference`. Its `paper` is "page", "mfp" or a user's study.
    """

    name: str
    module: Any
    reference: str
    paper: str
    target: str

    @property
    def model(self) -> type[Settings]:
        return self.module.Parameters

    @property
    def staged(self) -> bool:
        return not hasattr(self.module, "run")

    @property
    def at_hand(self) -> bool:
        """Whether it can run without the network."""
        return getattr(self.module, "at_hand", lambda: True)()

    @property
    def obtainable(self) -> bool:
        return getattr(self.module, "DOWNLOADS", False) or self.at_hand

    def chunks(self, parameters: Settings) -> list[range]:
        """The indices of a staged experiment's realizations, a range for each job."""
        indices, size = range(attrgetter("realizations")(parameters)), self.module.CHUNK
        return [indices[start : start + size] for start in indices[::size]]

    def call(self, function: str, parameters: Settings, seed: int, *arguments: Any) -> xr.Dataset:
        """The result of `run`, or of one stage."""
        result = getattr(self.module, function)(parameters, seed, *arguments)
        if not (isinstance(result, xr.Dataset) and result.data_vars):
            raise InputError(
                f"{self.reference}: {function} must return an xarray.Dataset with a variable in "
                f"it, not {type(result).__name__}"
            )
        return with_units(result)

    def summarize(self, parameters: Settings, seed: int, parts: Iterable[xr.Dataset]) -> xr.Dataset:
        """Join the outcomes of all chunks and run the last stage."""
        outcomes = xr.concat(
            parts, "realization", data_vars="minimal", coords="minimal", compat="override"
        )
        return self.call("summarize", parameters, seed, outcomes)

    def run(self, parameters: Settings, seed: int) -> xr.Dataset:
        """The whole experiment in one go."""
        if not self.staged:
            return self.call("run", parameters, seed)
        parts = [
            self.call("process", parameters, seed, self.call("simulate", parameters, seed, indices))
            for indices in self.chunks(parameters)
        ]
        return self.summarize(parameters, seed, parts)


@dataclass(frozen=True)
class Study:
    """A user's file or module of experiments, figures and claims.

    Beside the module's own experiment, each function `name(parameters: Model, seed)` is one.
    """

    source: str

    @property
    def module(self) -> ModuleType:
        return own.load(self.source)

    @property
    def name(self) -> str:
        stem = Path(self.source.removesuffix(".py")).name.rpartition(".")[2]
        return re.sub(r"\W", "_", stem)

    @property
    def experiments(self) -> list[Experiment]:
        module = self.module
        found: dict[str, tuple[str, Any]] = {}
        if any(hasattr(module, key) for key in ("Parameters", "run")):
            self._check(module)
            found[self.source] = self.name, module
        for name, value in vars(module).items():
            if name not in ("run", *_STAGES) and name[0] != "_" and (model := self._model(value)):
                found[f"{self.source}:{name}"] = name, SimpleNamespace(Parameters=model, run=value)
        return [Experiment(*each, key, self.name, self.name) for key, each in found.items()]

    def _model(self, function: Any) -> type[Settings] | None:
        """The parameters of a function that is an experiment."""
        if not inspect.isfunction(function) or function.__module__ != self.module.__name__:
            return None
        first, *others = [*inspect.signature(function).parameters] or [""]
        if others != ["seed"]:
            return None
        model = inspect.get_annotations(function, eval_str=True).get(first)
        return model if _is_model(model) else None

    def _check(self, module: ModuleType) -> None:
        if not _is_model(getattr(module, "Parameters", None)):
            raise InputError(
                f"{self.source}: needs a class Parameters(pingfield.settings.Settings)"
            )
        if not (hasattr(module, "run") or all(hasattr(module, k) for k in (*_STAGES, "CHUNK"))):
            raise InputError(
                f"{self.source}: needs run(parameters, seed), or {', '.join(_STAGES)} and CHUNK"
            )


def names() -> list[str]:
    """The name of every built-in experiment."""
    return [module.replace(".", "_") for module in paper_modules("studies")]


def source_of(reference: str) -> str:
    """The file or module in "file.py", "file.py:name" or "package.module:name"."""
    return reference.rpartition(":")[0] if own.is_own(reference) else reference


def load(reference: str) -> Experiment:
    """A built-in experiment, such as "mfp_localization", or a user's."""
    if reference in names():
        paper, _, topic = reference.partition("_")
        module = import_module(f"{__name__}.{paper}.{topic}")
        return Experiment(reference, module, reference, paper, getattr(module, "TARGET", paper))
    if not ("." in reference or own.is_own(reference)):
        raise InputError(f"{unknown('experiment', reference, names())} (your own is named file.py)")
    source = source_of(reference)
    found = Study(source).experiments
    for each in found:
        # The module's own experiment also answers to "file.py:run".
        if each.reference == reference.removesuffix(":run") or (reference, [each]) == (
            source,
            found,
        ):
            return each
    known = ", ".join(each.reference for each in found) or "none"
    raise InputError(f"{reference}: not an experiment; that study holds {known}")


def _is_model(value: Any) -> bool:
    return inspect.isclass(value) and issubclass(value, Settings)
