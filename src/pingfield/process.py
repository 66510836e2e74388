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
    """Exit with one line on a known failure or one of the file system, and quietly on Ctrl-C."""
    try:
        yield
    except PingfieldError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"error: {cause}")
    except KeyboardInterrupt:
        sys.exit(130)


def keep_data_folder() -> None:
    """Make `PINGFIELD_DATA` absolute, before this process moves to the output folder."""
    if folder := os.environ.get("PINGFIELD_DATA"):
        os.environ["PINGFIELD_DATA"] = str(Path(folder).expanduser().absolute())


def collect_garbage_rarely() -> None:
    """Save the third of a short process's time that goes on scanning what it has imported."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
