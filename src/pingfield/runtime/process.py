"""How a command or a workflow job starts and ends."""

import atexit
import gc
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pingfield.errors import PingfieldError


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Exit with one line on a known failure, or one in a user's code, and quietly on Ctrl-C."""
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        from pingfield.runtime.own import blame

        if in_own_code := blame(error):
            sys.exit(f"error: {in_own_code}")
        if isinstance(error, OSError) and error.filename:
            sys.exit(f"error: {error.filename}: {error.strerror}")
        if isinstance(error, PingfieldError | OSError):
            sys.exit(f"error: {error}")
        raise


def collect_garbage_rarely() -> None:
    """Save the third of a short process's time that goes on scanning what it has imported."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def end_with(caller_pid: int) -> None:
    """Have this process and its children end as soon as the one that started it does."""

    def watch() -> None:
        while os.getppid() == caller_pid:
            time.sleep(0.1)
        end_children()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def end_children(pid: int | None = None) -> None:
    """Those of this process by default. Waiting for them also adds their CPU time to its own."""
    import psutil

    children = psutil.Process(pid).children(recursive=True)
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    psutil.wait_procs(children, timeout=1)
