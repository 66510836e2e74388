"""Where things go in an output folder, and the lock that gives the folder to one run at a time."""

from pathlib import Path

from filelock import FileLock, Timeout

from pingfield.errors import PingfieldError
from pingfield.runtime.resources import PAPERS, STATE

TARGETS = (*PAPERS, "measured", "validation", "extras")
STAGES = ("realizations", "outcomes")

_FOLDERS = (STATE, "data", "figures", *STAGES, "sweeps", "tables")


def recipe_file(name: str) -> str:
    return f"{STATE}/recipes-2/{name}.json"  # A new form of recipe needs a new folder.


def chunk_file(stage: str, name: str, chunk: int | str) -> str:
    return f"{stage}/{name}/{chunk}.nc"


def data_file(name: str) -> str:
    return f"data/{name}.nc"


def sweep_files(name: str) -> list[str]:
    return [f"sweeps/{name}.nc", f"sweeps/{name}.csv"]


def claim(out: Path) -> FileLock:
    """Lock the folder and clear what a killed run left half-written. Release the lock when done.

    The system frees this lock when its process dies, so nobody has to unlock after a crash.
    """
    lock = FileLock(out / STATE / "lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise PingfieldError(
            f"another run is using {out.resolve()}; wait for it, or choose another output folder"
        ) from None
    for pattern in ("", *(f"{folder}/**/" for folder in _FOLDERS)):
        for partial in out.glob(f"{pattern}.*.????????.partial"):
            partial.unlink(missing_ok=True)
    return lock
