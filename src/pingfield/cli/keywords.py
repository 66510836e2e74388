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

from pingfield.errors import PingfieldError
from pingfield.runtime.progress import progress_bar

_FLAG = re.compile(r"(?<![\w/-])(--[a-z][a-z-]*)( HZ\b)?")


def for_python(function: Callable[..., Any]) -> Callable[..., Any]:
    """One of the functions in `pingfield.api`, with a progress bar, and keywords for flags."""
    name, reports = function.__name__, "progress" in inspect.signature(function).parameters

    def translated(text: str) -> str:
        return _FLAG.sub(lambda flag: keywords(name).get(flag[1], flag[0]), text)

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            with ExitStack() as stack:
                if reports and not options.get("progress"):
                    options["progress"] = stack.enter_context(progress_bar(name))
                result = function(*arguments, **options)
        except PingfieldError as error:
            error.args = (translated(str(error)),)
            raise
        if "notes" in getattr(result, "attrs", ()):
            result.attrs["notes"] = translated(result.attrs["notes"])
        return result

    return call


def for_shell(command: Callable[..., None]) -> Callable[..., None]:
    """A command whose errors start with the flag, where validation names a keyword."""

    @wraps(command)
    def call(**options: Any) -> None:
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
