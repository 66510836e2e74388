"""How a command or a workflow job starts and ends."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pingfield.errors import PingfieldError


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Exit with one line on a known failure, or one in a user's code, and quietly on Ctrl-C."""
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        from pingfield.own import blame

        if in_own_code := blame(error):
            sys.exit(f"error: {in_own_code}")
        if isinstance(error, OSError) and error.filename:
            sys.exit(f"error: {error.filename}: {error.strerror}")
        if isinstance(error, PingfieldError | OSError):
            sys.exit(f"error: {error}")
        raise


def keep_data_folder() -> None:
    """Make `PINGFIELD_DATA` absolute, before this process moves to the output folder."""
    if folder := os.environ.get("PINGFIELD_DATA"):
        os.environ["PINGFIELD_DATA"] = str(Path(folder).expanduser().absolute())


def collect_garbage_rarely() -> None:
    """Save the third of a short process's time that goes on scanning what it has imported."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
