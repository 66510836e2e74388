"""Studies: files of experiments, figures, tables and claims, in the form of docs/extending.md.

An experiment takes validated parameters and a seed, and returns an `xarray.Dataset`. The built-in
studies are the files of `FOLDERS` whose names do not start with an underscore. They load as a
user's do, and may also define

- `TARGET = "extras"`, unless they belong to their folder's target;
- `at_hand()`, if they need a recording that may be absent, and `DOWNLOADS = True` to fetch it.
"""

import inspect
import pkgutil
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Annotated, Any

import xarray as xr
from pydantic import Field, create_model

from pingfield.errors import InputError
from pingfield.figures.catalogue import Drawing, Table, datasets_of
from pingfield.runtime import own
from pingfield.runtime.resources import PAPERS
from pingfield.runtime.units import with_units
from pingfield.settings import Settings, unknown

FOLDERS = (*PAPERS, "measured", "validation")
_STAGES = ("simulate", "process", "summarize")


@dataclass(frozen=True)
class Experiment:
    """One experiment, by the `name` that config sections, figures and data files use.

    `load` finds it again from `reference`. `module` holds its `run`, or its three stages.
    `results` are those that it `needs`.
    """

    name: str
    reference: str
    study: "Study"
    module: Any
    model: type[Settings]
    results: Mapping[str, xr.Dataset] = field(default_factory=dict, compare=False)

    @property
    def paper(self) -> str:
        """Its paper, "page" or "mfp", or else the name of a user's study."""
        return self.name.partition("_")[0] if self.study.built_in else self.study.name

    @property
    def target(self) -> str:
        return self.study.target

    @property
    def staged(self) -> bool:
        return not hasattr(self.module, "run")

    @property
    def needs(self) -> list[str]:
        """The experiments and sweeps whose results it takes as further arguments."""
        functions = _STAGES if self.staged else ("run",)
        return list(dict.fromkeys(name for each in functions for name in self._needs(each)))

    def _needs(self, function: str) -> list[str]:
        return _required(getattr(self.module, function))[2 if function == "run" else 3 :]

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
        further = {name: self.results[name] for name in self._needs(function)}
        result = getattr(self.module, function)(parameters, seed, *arguments, **further)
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
    """A file or module of experiments, figures, tables and claims. It is imported on first use."""

    source: str

    @property
    def built_in(self) -> bool:
        return self in built_in()

    @property
    def module(self) -> ModuleType:
        return import_module(self.source) if self.built_in else own.load(self.source)

    @property
    def name(self) -> str:
        stem = Path(self.source.removesuffix(".py")).name.rpartition(".")[2]
        return re.sub(r"\W", "_", stem)

    @property
    def title(self) -> str:
        """The first paragraph of its docstring."""
        return " ".join((self.module.__doc__ or self.name).strip().partition("\n\n")[0].split())

    @property
    def target(self) -> str:
        """What `reproduce` calls it, which is also its section of the report."""
        if self.built_in:
            return getattr(self.module, "TARGET", self.source.split(".")[-2])
        return self.name

    @property
    def experiments(self) -> list[Experiment]:
        """The module's own, its `PARAMETER_SETS`, and each `name(parameters: Model, seed)`."""
        return _experiments(self, self.module)

    @property
    def drawings(self) -> list[Drawing]:
        return self._declared(Drawing, "figure")

    @property
    def tables(self) -> list[Table]:
        return self._declared(Table, "table")

    @property
    def judges(self) -> list[Callable[..., Any]]:
        """Its `judge`, which is one function or a tuple of them."""
        judge = getattr(self.module, "judge", ())
        return list(judge) if isinstance(judge, tuple) else [judge]

    def judges_of(self, results: Iterable[str]) -> dict[str, Callable[..., Any]]:
        """The judges that need no other results than these, by names such as "study.judge"."""
        able = (each for each in self.judges if set(datasets_of(each)) <= set(results))
        return {f"{self.name}.{own.label(each)}": each for each in able}

    @property
    def datasets(self) -> set[str]:
        """The results that its figures, tables and judges need."""
        functions = [*(each.function for each in [*self.drawings, *self.tables]), *self.judges]
        return {name for function in functions for name in datasets_of(function)}

    def by_experiment(self, key: str) -> Mapping[str, Mapping[str, Any]]:
        """Its `PARAMETER_SETS` or `QUICK_PRESET`: values of parameters, by experiment."""
        found = getattr(self.module, key, {})
        if not isinstance(found, Mapping) or not all(
            str(name).isidentifier() and isinstance(values, Mapping)
            for name, values in found.items()
        ):
            raise InputError(f"{self.source}: write {key} as {{'experiment': {{'key': value}}}}")
        return found

    def _declared(self, kind: type, word: str) -> list[Any]:
        """Its figures or tables. One that names no folder goes into the study's own."""
        found: list[Any] = [each for each in vars(self.module).values() if isinstance(each, kind)]
        for each in found:
            if not re.fullmatch(r"([\w-]+/)?[\w-]+", each.path):
                raise InputError(
                    f"{self.source}: name the {word} {each.path!r} as NAME or FOLDER/NAME, "
                    "in letters, digits, _ and -"
                )
        return [e if "/" in e.path else replace(e, path=f"{self.name}/{e.path}") for e in found]


@cache
def built_in() -> list[Study]:
    """Every built-in study, found without importing any."""
    return [
        Study(f"{__name__}.{folder}.{module.name}")
        for folder in FOLDERS
        for module in pkgutil.iter_modules([str(Path(__file__).with_name(folder))])
        if not module.name.startswith("_")
    ]


def names() -> list[str]:
    """The name of every built-in experiment. This imports all their studies."""
    return [each.name for study in built_in() for each in study.experiments]


def source_of(reference: str) -> str:
    """The file or module in "file.py", "file.py:name" or "package.module:name"."""
    return reference.rpartition(":")[0] if own.is_own(reference) else reference


def load(reference: str) -> Experiment:
    """A built-in experiment, such as "mfp_localization", or a user's."""
    if not ("." in reference or own.is_own(reference)):
        # The study that starts the name comes first, so that the others are seldom imported.
        for study in sorted(built_in(), key=lambda s: not reference.startswith(s.name)):
            for each in study.experiments:
                if each.name == reference:
                    return each
        raise InputError(f"{unknown('experiment', reference, names())} (your own is named file.py)")
    source = source_of(reference)
    found = Study(source).experiments
    independent = [each for each in found if not each.needs] or found
    for each in found:
        # The module's own experiment also answers to "file.py:run", and an only one to "file.py".
        only = reference == source and [each] == independent
        if each.reference == reference.removesuffix(":run") or only:
            return each
    known = ", ".join(each.reference for each in found) or "none"
    raise InputError(f"{reference}: not an experiment; that study holds {known}")


@cache
def _experiments(study: Study, module: ModuleType) -> list[Experiment]:
    found = []

    def add(name: str, functions: Any, model: type[Settings], suffix: str = "") -> None:
        reference = name if study.built_in else study.source + suffix
        found.append(Experiment(name, reference, study, functions, model))

    if any(hasattr(module, key) for key in ("Parameters", "run", "PARAMETER_SETS")):
        _check(study.source, module)
        add(study.name, module, module.Parameters)
    for name, values in study.by_experiment("PARAMETER_SETS").items():
        add(name, module, _with_defaults(module.Parameters, values, name), f":{name}")
    for name, value in vars(module).items():
        model = name not in ("run", *_STAGES) and name[0] != "_" and _model(value, module)
        if model and not (study.built_in and len(_required(value)) > 2):
            add(name, SimpleNamespace(run=value), model, f":{name}")
    known = [each.name for each in found]
    for name in study.by_experiment("QUICK_PRESET").keys() - known:
        raise InputError(
            f"{study.source}: QUICK_PRESET has an {unknown('experiment', name, known)}"
        )
    return found


def _check(source: str, module: ModuleType) -> None:
    if not _is_model(getattr(module, "Parameters", None)):
        raise InputError(f"{source}: needs a class Parameters(pingfield.settings.Settings)")
    if not (hasattr(module, "run") or all(hasattr(module, k) for k in (*_STAGES, "CHUNK"))):
        raise InputError(
            f"{source}: needs run(parameters, seed), or {', '.join(_STAGES)} and CHUNK"
        )


def _with_defaults(model: type[Settings], values: Mapping[str, Any], name: str) -> type[Settings]:
    """The model with other defaults. Each key keeps its type, its limits and its description."""
    fields: dict[str, Any] = {}
    for key, value in values.items():
        if not (known := model.model_fields.get(key)):
            raise InputError(f"{name}: {unknown('key', key, model.model_fields)}")
        parts = known.annotation, *known.metadata, Field(description=known.description)
        fields[key] = Annotated[parts], value
    return create_model(name, __base__=model, __module__=model.__module__, **fields)


def _model(function: Any, module: ModuleType) -> type[Settings] | None:
    """The parameters of a function that is an experiment."""
    if not inspect.isfunction(function) or function.__module__ != module.__name__:
        return None
    first, *others = [*inspect.signature(function).parameters] or [""]
    if others[:1] != ["seed"] or not set(others[1:]) <= set(_required(function)):
        return None
    model = inspect.get_annotations(function, eval_str=True).get(first)
    return model if _is_model(model) else None


@cache
def _required(function: Callable[..., Any]) -> list[str]:
    """The names of the arguments that have no default."""
    arguments = inspect.signature(function).parameters.values()
    single = (a for a in arguments if a.kind not in (a.VAR_POSITIONAL, a.VAR_KEYWORD))
    return [each.name for each in single if each.default is each.empty]


def _is_model(value: Any) -> bool:
    return inspect.isclass(value) and issubclass(value, Settings)
