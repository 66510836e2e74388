"""`pingfield.check_method`: does a user's processor or detector keep the contract?"""

import inspect
from collections.abc import Callable
from typing import Any

from pingfield.active.contract import check_detector
from pingfield.errors import InputError
from pingfield.mfp.contract import check_processor
from pingfield.runtime import own


def check_method(method: str | Callable[..., Any]) -> None:
    """Try a method on small made-up inputs, and raise an `InputError` that names any broken rule.

    Args:
        method: A function, or its name as "file.py:name" or "package.module:name". One that needs
            a single argument is a detector, `f(x)`, and one that needs two is a processor,
            `f(data, replicas)`.
    """
    function = own.resolve(method, {}, "method")
    arguments = inspect.signature(function).parameters.values()
    needed = sum(a.default is a.empty and a.kind < a.VAR_POSITIONAL for a in arguments)
    if needed not in (1, 2):
        raise InputError(
            f"{own.label(method)} needs {needed} arguments, but a detector is f(x) and a "
            "processor is f(data, replicas); give any others a default"
        )
    (check_detector if needed == 1 else check_processor)(function)
