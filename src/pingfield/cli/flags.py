"""A command's flags, made from its models."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Annotated, Any, get_origin

import typer

from pingfield.errors import FLAGS
from pingfield.options.base import Option, Options, validated

Given = dict[str, Any]
"""The options that the user typed, by keyword."""


def command(model: type[Options], *own: type[Options]) -> Callable[[Callable], Callable]:
    """Turn `function(given, *own)` into a Typer command.

    `model` is that of the Python function, which validates what is `given`. `own` are the models of
    the options that only the shell has, and the function gets an instance of each.
    """
    options = [o for each in (model, *own) for o in each.declared() if o.shell.kind != "absent"]

    def decorate(function: Callable) -> Callable:
        def run(context: typer.Context, **values: Any) -> None:
            FLAGS.update(flags(model, *own))

            def typed(group: type[Options]) -> Given:
                sources = {name: context.get_parameter_source(name) for name in group.model_fields}
                return {n: values[n] for n, s in sources.items() if s and s.name == "COMMANDLINE"}

            function(typed(model), *(validated(each, typed(each)) for each in own))

        parameters = [Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context)]
        parameters += map(_parameter, options)
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        vars(run).update(__signature__=Signature(parameters), models=(model, *own))
        return run

    return decorate


def flags(*models: type[Options]) -> dict[str, str]:
    """The flag of each keyword that has one."""
    shells = {each.name: each.shell for model in models for each in model.declared()}
    return {name: f"--{shell.name}" for name, shell in shells.items() if shell.kind == "flag"}


def _parameter(option: Option) -> Parameter:
    shell, text = option.shell, option.paragraphs[0].replace("`", "")
    default = Parameter.empty if option.field.is_required() else option.field.default
    if repeated := get_origin(shell.type) is list:
        default = default or None
    if shell.kind == "argument":
        info = typer.Argument(metavar=shell.metavar, help=text)
    else:
        text += " Repeatable." * repeated
        info = typer.Option(
            f"--{shell.name}", metavar=shell.metavar, help=text, rich_help_panel=option.panel
        )
    annotation = Annotated[shell.type, info]  # type: ignore[name-defined]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
