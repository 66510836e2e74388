"""The errors that pingfield raises on purpose. Commands print them without a traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class PingfieldError(Exception):
    """A failure whose message tells the user the cause."""


class InputError(PingfieldError, ValueError):
    """A file, argument or setting that cannot be used."""


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End the process with one line on a known failure, or on one of the file system."""
    try:
        yield
    except PingfieldError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"error: {cause}")
