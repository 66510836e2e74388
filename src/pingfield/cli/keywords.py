"""Messages in the user's own terms: keywords in Python, and flags on the command line.

Each command names its parameters after its function's keywords, so its signature pairs them.
"""

import inspect
import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, wraps
from importlib import import_module
from typing import Any, get_args

from pingfield.errors import FLAGS, PingfieldError
from pingfield.runtime.progress import progress_bar


def for_python(function: Callable[..., Any]) -> Callable[..., Any]:
    """One of the functions in `pingfield.api`, with a progress bar, and keywords for flags."""
    name, reports = function.__name__, "progress" in inspect.signature(function).parameters

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        with ExitStack() as stack:
            if reports and not options.get("progress"):
                options["progress"] = stack.enter_context(progress_bar(name))
            return function(*arguments, **options)

    return call


def for_shell(command: Callable[..., None]) -> Callable[..., None]:
    """A command whose errors start with the flag, where validation names a keyword."""

    @wraps(command)
    def call(**options: Any) -> None:
        FLAGS.update({keyword: flag for flag, keyword in keywords(command.__name__).items()})
        try:
            command(**options)
        except PingfieldError as error:
            flags = {keyword: flag for flag, keyword in keywords(command.__name__).items()}
            key = re.match(r"\w+(?=(\.\d+)?: )", message := str(error))
            if key and key[0] in flags and "_" in key[0]:  # A plain word may name something else.
                error.args = (flags[key[0]] + message[message.index(":") :],)
            raise

    return call


@cache
def keywords(command: str) -> dict[str, str]:
    """The keyword behind each of a command's flags."""
    try:
        signature = inspect.signature(getattr(import_module(f"pingfield.cli.{command}"), command))
    except ModuleNotFoundError:
        return {}
    options = ((get_args(each.annotation)[-1], name) for name, each in signature.parameters.items())
    return {option.default: name for option, name in options if isinstance(option.default, str)}
