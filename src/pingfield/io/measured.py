"""Public recordings, taken from `PINGFIELD_DATA` or downloaded once into the user's cache."""

import os
from pathlib import Path

from pingfield.errors import InputError, PingfieldError
from pingfield.runtime.caches import cache_folder

# The SACLANT Centre's sea trial north of Elba, October 1993, distributed with P. Gerstoft's SAGA.
ELBA_NAME = "elbard.in"
ELBA_URL = (
    "https://raw.githubusercontent.com/gerstoft/saga/"
    f"ce891804bcbc5a3fb36d95cda2bcb4c54b7ec1c8/examples/snaprd/{ELBA_NAME}"
)
ELBA_SHA256 = "7efc956a314d29cff8243adf7d560b0a35cecae1c50682e07aac4b4d81722f04"
CASE_FILES = ("data.npz", "start.yaml", "priors.yaml")


def elba_at_hand() -> Path | None:
    """The Elba recording, if it can be had without the network."""
    return path if (path := _elba_path()).is_file() else None


def fetch_elba() -> Path:
    """The Elba recording. Unless `PINGFIELD_DATA` is set, download it if need be."""
    if path := elba_at_hand():
        return path
    path = _elba_path()
    if os.environ.get("PINGFIELD_DATA"):
        raise InputError(f"{path}: no such file; put it there, or unset PINGFIELD_DATA to download")
    import pooch

    try:
        pooch.retrieve(ELBA_URL, f"sha256:{ELBA_SHA256}", path.name, path.parent)
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if "SHA256" in str(error) else str(error)
        raise PingfieldError(
            f"cannot download {ELBA_URL}: {cause}. Save it as measured/{ELBA_NAME} in a folder "
            "and set PINGFIELD_DATA to that folder"
        ) from error
    return path


def case_at_hand(case: str) -> bool:
    """Whether `PINGFIELD_DATA` holds this case for `invert`. None can be downloaded."""
    return all((_elba_path().parent / case / name).is_file() for name in CASE_FILES)


def case_files(case: str) -> list[Path]:
    """Its data, its starting ocean and its priors."""
    if not case_at_hand(case):
        files = ", ".join(CASE_FILES)
        raise InputError(f"set PINGFIELD_DATA to a folder with measured/{case}/ and {files}")
    return [_elba_path().parent / case / name for name in CASE_FILES]


def _elba_path() -> Path:
    folder = os.environ.get("PINGFIELD_DATA") or cache_folder()
    return Path(folder).expanduser().resolve() / "measured" / ELBA_NAME
