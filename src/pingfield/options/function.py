"""A command's Python function, whose signature and list of arguments come from its model."""

import inspect
import textwrap
from collections.abc import Callable
from functools import wraps
from inspect import Parameter
from typing import Any, TypeVar

from pingfield.options.base import Option, Options, validated

Result = TypeVar("Result")


def takes(model: type[Options]) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Turn `function(options)` or `function(options, progress)` into one that takes the fields."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        inner, declared = inspect.signature(function), list(model.declared())
        parameters = [_parameter(each, model.positional) for each in declared]
        entries = [_entry(each) for each in declared]
        if reports := "progress" in inner.parameters:
            parameters.append(Parameter("progress", Parameter.KEYWORD_ONLY, default=None))
            entries.append("progress: A function to call with the fraction done.")
        signature = inner.replace(parameters=parameters)

        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Result:
            progress = [keywords.pop("progress", None) or _ignore] if reports else []
            values = dict(**signature.bind_partial(*arguments).arguments, **keywords)
            return function(validated(model, values), *progress)

        summary, heading, returns = inspect.cleandoc(call.__doc__ or "").partition("\n\nReturns:")
        listed = "\n".join(
            textwrap.fill(entry, 100, initial_indent=" " * 4, subsequent_indent=" " * 8)
            for entry in entries
        )
        call.__doc__ = f"{summary}\n\nArgs:\n{listed}{heading}{returns}"
        vars(call).update(__signature__=signature, model=model)
        return call

    return decorate


def _ignore(fraction: float) -> None:
    pass


def _parameter(option: Option, positional: tuple[str, ...]) -> Parameter:
    if f"*{option.name}" in positional:
        return Parameter(option.name, Parameter.VAR_POSITIONAL)
    kind = Parameter.POSITIONAL_OR_KEYWORD if option.name in positional else Parameter.KEYWORD_ONLY
    default = Parameter.empty if option.field.is_required() else option.field.default
    return Parameter(option.name, kind, default=default)


def _entry(option: Option) -> str:
    allowed = f" ({option.allowed})" if option.allowed else ""
    return f"{option.name}{allowed}: {' '.join(option.paragraphs)}"
