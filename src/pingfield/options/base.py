"""The base of the commands' models, and what can be read from their fields."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, TypeVar, Union, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from pingfield.errors import InputError
from pingfield.settings import Settings, problem_of

Model = TypeVar("Model", bound=Settings)

_UNITS = {"_m_s": "M/S", "_hz": "HZ", "_db": "DB", "_m": "M", "_s": "S"}
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


@dataclass(frozen=True)
class Shell:
    """How the shell takes a field, where its name and type do not tell. Put it in `Annotated`.

    By default `sample_rate_hz: float` is a flag named sample-rate, which takes a float shown as HZ.
    """

    metavar: str | None = None
    name: str | None = None
    type: Any = None
    kind: Literal["flag", "argument", "absent"] = "flag"


PYTHON_ONLY = Shell(kind="absent")


class Options(Settings):
    """A command's options, or a group of them. The shell shows each docstring's first paragraph."""

    panel: ClassVar[str | None] = None
    """The heading in the shell's help of the fields that this class itself declares."""
    positional: ClassVar[tuple[str, ...]] = ()
    """The fields that the Python function takes by position. "*name" takes any number."""

    @classmethod
    def declared(cls) -> Iterator["Option"]:
        """The positional fields, and then the rest: those of the last base class first."""
        groups = [group for group in reversed(cls.__mro__) if issubclass(group, Options)]
        for name in dict.fromkeys([*(n.lstrip("*") for n in cls.positional), *cls.model_fields]):
            group = next(group for group in groups if name in group.model_fields)
            yield Option(name, cls.model_fields[name], vars(group).get("panel"))

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {name: f.default for name, f in cls.model_fields.items() if not f.is_required()}

    def part(self, model: type[Model]) -> Model:
        """Another model, made of those given options for which it has fields."""
        shared = self.model_fields_set & model.model_fields.keys()
        return validated(model, {name: getattr(self, name) for name in shared})


def validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Validate a user's options, where None stands for the default. An error names its field."""
    fields = model.model_fields
    optional = {name for name, field in fields.items() if not field.is_required()}
    try:
        return model(**{k: v for k, v in values.items() if v is not None or k not in optional})
    except ValidationError as failure:
        error = failure.errors()[0]
    if not error["loc"]:
        raise InputError(problem_of(error))
    name, *within = map(str, error["loc"])
    problem = problem_of(error)
    if error["type"].startswith(("greater", "less")) and (limits := _limits(fields[name])):
        problem = f"must be {limits} (got {error['input']})"
    if within and get_origin(fields[name].annotation) is dict:
        problem = f"{within[0]}: {problem}"
    raise InputError(problem, field=name)


@dataclass(frozen=True)
class Option:
    """One field, as the shell, the Python function and the reference page show it."""

    name: str
    field: FieldInfo
    panel: str | None

    @property
    def shell(self) -> Shell:
        """Its `Shell`, with the gaps filled from its name and type."""
        given = next((each for each in self.field.metadata if isinstance(each, Shell)), Shell())
        unit = next((unit for unit in _UNITS if self.name.endswith(unit)), "")
        types = {type(choice) for choice in self.choices} or set(_members(self.field.annotation))
        plain = next((each for each in (bool, int, float) if types == {each}), str)
        metavar = "|".join(map(str, self.choices)) or _UNITS.get(
            unit, "N" if plain is int else None
        )
        name = self.name.removesuffix(unit).replace("_", "-")
        return Shell(given.metavar or metavar, given.name or name, given.type or plain, given.kind)

    @property
    def choices(self) -> tuple[Any, ...]:
        members = _members(self.field.annotation)
        closed = all(get_origin(member) is Literal for member in members)
        return tuple(choice for member in members for choice in get_args(member)) if closed else ()

    @property
    def allowed(self) -> str:
        """Its choices or its limits in words, if it has any."""
        return ", ".join(map(repr, self.choices)) or _limits(self.field)

    @property
    def paragraphs(self) -> list[str]:
        return [" ".join(text.split()) for text in (self.field.description or "").split("\n\n")]


def _members(annotation: Any) -> list[Any]:
    """The types of a union, without None."""
    union = get_origin(annotation) in (Union, UnionType)
    return [t for t in get_args(annotation) if t is not NoneType] if union else [annotation]


def _limits(field: FieldInfo) -> str:
    ends = {k: getattr(each, k) for k in _BOUNDS for each in field.metadata if hasattr(each, k)}
    if ends.keys() == {"ge", "le"}:
        return "from {ge:g} to {le:g}".format(**ends)
    return " and ".join(f"{_BOUNDS[bound]} {value:g}" for bound, value in ends.items())
