"""A receipt for each file that pingfield writes in an output folder.

It tells our files from the user's, a whole file from a damaged one, and which job's fingerprint and
which of Snakemake's records go with it.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from shutil import rmtree
from typing import Any
from uuid import uuid4

from pingfield.errors import InputError
from pingfield.io.files import write_text
from pingfield.io.netcdf import read_netcdf
from pingfield.pipeline.layout import STATE
from pingfield.runtime.imports import version_of

_RECORDS = Path(".snakemake/pingfield-records")

# Release 0.1.0 kept no receipts. Each of these traces shows that it wrote the files beside it.
_FIRST_RELEASE = {
    f"{STATE}/recipes": ["data/*.nc", "realizations/*/*.nc", "outcomes/*/*.nc", "logs/**/*.log"],
    "logs/figures": [f"figures/{part}/*" for part in ("page", "mfp", "measured", "extras")],
    "logs/report.log": ["report.html", "claims.csv", "tables/table1.*"],
    f"{STATE}/points-1": ["sweeps/*", "logs/sweeps/*.log"],
}


def records_name(create: bool = False) -> str:
    """A name for the records that Snakemake keeps in the current folder, if there are any."""
    if create and not _RECORDS.exists():
        write_text(uuid4().hex, _RECORDS)
    return _RECORDS.read_text() if _RECORDS.exists() else "none"


@dataclass(frozen=True)
class Receipts:
    """The receipts of the folder `out`. Files are named relative to it."""

    out: Path

    def made(self, file: str, fingerprint: str) -> bool:
        """Whether the file is the whole result of the job with this fingerprint."""
        return self._read(file).get("fingerprint") == fingerprint and self._intact(file)

    def misleading(self, file: str, fingerprint: str) -> bool:
        """Whether the file must be made again, though Snakemake's records would not show it.

        It is then damaged, or was made under other records: from another folder, say.
        """
        if not (self.out / file).exists() or self.made(file, fingerprint):
            return False
        if self._read(file).get("fingerprint") == fingerprint:
            return file.endswith(".nc")  # Nothing is computed from the others.
        return self._read(file).get("records") != records_name()

    def check_free(self, files: Iterable[str]) -> None:
        """Refuse to go on if writing these files would destroy something of the user's."""
        for file in files:
            ours = self._read(file) and (self._intact(file) or self._is_damaged_data(file))
            if (self.out / file).exists() and not ours:
                raise InputError(
                    f"{(self.out / file).resolve()} would be overwritten, but it is not as "
                    "pingfield wrote it; move it away, or choose another output folder"
                )

    def reserve(self, files: Iterable[str]) -> None:
        """Mark files as ours whatever they come to hold."""
        for file in files:
            self._write(file, {"reserved": True})

    @contextmanager
    def writing(self, files: list[str], fingerprint: str = "", records: str = "") -> Iterator[None]:
        """Give receipts to the files that the block writes. A killed job's files stay reserved."""
        self.reserve(files)
        try:
            yield
        except BaseException:
            fingerprint = ""
            raise
        finally:
            for file in files:
                self._sign(file, fingerprint=fingerprint, records=records)

    def adopt_first_release(self) -> None:
        """Give receipts, once, to what release 0.1.0 wrote here, and drop its stamps."""
        done = self.out / STATE / "receipts.txt"
        if done.exists():
            return
        for trace, patterns in _FIRST_RELEASE.items():
            found = [path for each in patterns for path in self.out.glob(each) if path.is_file()]
            for path in found if (self.out / trace).exists() else []:
                self._sign(path.relative_to(self.out).as_posix())
        rmtree(self.out / STATE / "stamps", ignore_errors=True)
        write_text("The folder beside this file lists what pingfield wrote.\n", done)

    def _is_damaged_data(self, file: str) -> bool:
        """Whether a changed file is netCDF that has rotted, and not someone's edit of it."""
        path = self.out / file
        if path.suffix != ".nc" or not path.is_file():
            return False
        try:
            read_netcdf(path)
        except (OSError, ValueError, RuntimeError):
            return True
        return path.stat().st_size == self._read(file).get("bytes")

    def _intact(self, file: str) -> bool:
        path, receipt = self.out / file, self._read(file)
        return path.is_file() and (
            "reserved" in receipt
            or receipt.get("version") == str(version_of(path))
            or receipt.get("sha256") == _sha256(path)
        )

    def _sign(self, file: str, **fields: str) -> None:
        if (path := self.out / file).is_file():
            content = {"bytes": path.stat().st_size, "sha256": _sha256(path)}
            self._write(file, fields | content | {"version": str(version_of(path))})
        else:
            self._path(file).unlink(missing_ok=True)

    def _read(self, file: str) -> dict[str, Any]:
        try:
            return json.loads(self._path(file).read_bytes())
        except (OSError, ValueError):
            return {}

    def _write(self, file: str, receipt: dict[str, Any]) -> None:
        write_text(json.dumps(receipt), self._path(file))

    def _path(self, file: str) -> Path:
        return self.out / STATE / "receipts" / f"{file}.json"


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
