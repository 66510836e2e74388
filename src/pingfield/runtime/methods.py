"""Processors and detectors with options: `NAME`, or `{method: NAME, OPTION: VALUE}`.

A method is a function, whose options are its keyword arguments, or a class, whose options are those
of its constructor and whose instances are called. A class with a `fit` method is trained first.
"""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import partial, update_wrapper
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter, ValidationError

from pingfield.errors import InputError
from pingfield.runtime import own
from pingfield.settings import problem_of, unknown

INPUTS = {"detector": ("x",), "processor": ("data", "replicas")}
"""What each kind of method is called with."""
EXAMPLES = {"detector": ("x", "is_echo"), "processor": ("data", "replicas", "positions_m")}
"""What its `fit` is called with."""


def _well_formed(method: Any) -> Any:
    if not isinstance(name_of(method), str):
        raise ValueError(
            f"expected a name, or {{method: NAME, OPTION: VALUE}} (got {method!r:.60})"
        )
    return method


Method = Annotated[str | dict[str, Any], BeforeValidator(_well_formed)]


def name_of(method: Any) -> Any:
    """Its name or, in Python, the function or class itself."""
    return method.get("method") if isinstance(method, Mapping) else method


def options_of(method: Any) -> dict[str, Any]:
    given = method if isinstance(method, Mapping) else {}
    return {key: value for key, value in given.items() if key != "method"}


def labels(methods: Sequence[Any]) -> list[str]:
    """What results call them. Options are shown only to tell two apart: "mvdr(loading=0.1)"."""
    names, found = [own.label(name_of(method)) for method in methods], []
    for name, method in zip(names, methods, strict=True):
        options = ", ".join(f"{key}={value}" for key, value in options_of(method).items())
        found.append(f"{name}({options})" if options and names.count(name) > 1 else name)
    return found


def check_all(methods: Sequence[Any], built_in: Mapping[str, Any], kind: str) -> None:
    """Refuse a method or an option that cannot be found, and two methods with one label."""
    every = labels(methods)
    for method, label in zip(methods, every, strict=True):
        _with_options(method, built_in, kind)
        name = name_of(method)
        if own.is_own(name) and own.label(name) in built_in:
            raise InputError(f"two {kind}s are called {own.label(name)!r}, one of them built in")
        if every.count(label) > 1:
            raise InputError(f"two {kind}s are called {label!r}; rename or drop one")


def learns(method: Any, built_in: Mapping[str, Any], kind: str) -> bool:
    return hasattr(own.resolve(name_of(method), built_in, kind), "fit")


def build(method: Any, built_in: Mapping[str, Any], kind: str) -> Any:
    """The method with its options set. One that learns is new, and has yet to be trained."""
    target, options = _with_options(method, built_in, kind)
    if inspect.isclass(target):
        return target(**options)
    if hasattr(target, "fit"):
        return deepcopy(target)
    return update_wrapper(partial(target, **options), target) if options else target


def kind_of(method: Any) -> str:
    """Whether a user's method is a detector or a processor, by the arguments that it needs."""
    target = own.resolve(name_of(method), {}, "method")
    call = partial(target.__call__, None) if inspect.isclass(target) else target
    needed = sum(
        each.default is each.empty and each.kind < each.VAR_POSITIONAL
        for name, each in inspect.signature(call).parameters.items()
        if name not in options_of(method)
    )
    for kind, inputs in INPUTS.items():
        if len(inputs) == needed:
            return kind
    raise InputError(
        f"{own.label(name_of(method))} needs {needed} arguments, but a detector is f(x) and a "
        "processor is f(data, replicas); give any others a default, or a value as options"
    )


def _with_options(method: Any, built_in: Mapping[str, Any], kind: str) -> tuple[Any, Any]:
    """The function or class, and options that it takes. A built-in one's have their types."""
    name, options = name_of(method), options_of(method)
    target, where = own.resolve(name, built_in, kind), f"the {kind} {own.label(name)}"
    arguments = _arguments(target, kind)
    named = {each.name: each for each in arguments if each.kind != each.VAR_KEYWORD}
    for key, value in options.items():
        if not arguments:
            raise InputError(f"{where} takes no options (got {key})")
        if key not in named and len(named) == len(arguments):
            raise InputError(f"{where}: {unknown('option', key, named)}")
        if isinstance(name, str) and name in built_in:
            try:
                options[key] = TypeAdapter(named[key].annotation).validate_python(value)
            except ValidationError as error:
                raise InputError(f"{where}: {key}: {problem_of(error.errors()[0])}") from None
    for key, argument in named.items():
        if argument.default is argument.empty and key not in options:
            raise InputError(
                f"{where} needs a value for {key}: write {{method: ..., {key}: VALUE}}"
            )
    if own.is_own(name) or callable(name):
        _check_calls(target, options, kind, where)
    return target, options


def _check_calls(target: Any, options: dict[str, Any], kind: str, where: str) -> None:
    """Refuse a function, or a class's methods, that cannot take what they will be given."""
    calls = {"f": (target, INPUTS[kind], options)}
    if inspect.isclass(target):
        defined = {key: value for base in target.__mro__[::-1] for key, value in vars(base).items()}
        calls = {"__call__": (defined.get("__call__"), ("self", *INPUTS[kind]), {})}
        calls |= (
            {"fit": (defined["fit"], ("self", *EXAMPLES[kind]), {})} if "fit" in defined else {}
        )
    for name, (function, inputs, keywords) in calls.items():
        try:
            with suppress(ValueError):  # Some compiled functions have no signature.
                inspect.signature(function).bind(*inputs, **keywords)
        except TypeError:
            raise InputError(f"{where} needs the form {name}({', '.join(inputs)})") from None


def _arguments(target: Any, kind: str) -> list[inspect.Parameter]:
    """Those that options may set."""
    is_class = inspect.isclass(target)
    if not callable(target) or (hasattr(target, "fit") and not is_class):
        return []
    try:
        arguments = list(inspect.signature(target).parameters.values())
    except ValueError:  # Some compiled functions have no signature.
        return []
    inputs = 0 if is_class else len(INPUTS[kind])
    return [each for each in arguments[inputs:] if each.kind != each.VAR_POSITIONAL]
