"""A receipt for each file that pingfield writes in an output folder.

It gives the file's provenance, which a table or a figure cannot hold itself: the fingerprint of its
recipe, the files that its job read, and its own digest, which shows damage or a user's edit.
"""

import json
import time
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pingfield.errors import InputError
from pingfield.io.files import write_text
from pingfield.io.netcdf import read_netcdf
from pingfield.runtime.reads import changed, file_digest
from pingfield.runtime.resources import STATE

_REPLACED = "replaced"
_UNREADABLE = OSError, ValueError, RuntimeError


@dataclass(frozen=True)
class Receipts:
    """The receipts of the folder `out`. Files are named relative to it."""

    out: Path

    def made(self, file: str, fingerprint: str) -> bool:
        """Whether the file is the result of this recipe, and of other files as they are now.

        A figure or a table may have been edited since: nothing is computed from those.
        """
        return (
            self._read(file).get("fingerprint") == fingerprint
            and not changed(self.reads(file))
            and (self._intact(file) or not file.endswith(".nc"))
        )

    def reads(self, file: str) -> dict[str, str]:
        """The digest of each file that went into this one, beyond those in its recipe."""
        return self._read(file).get("reads", {})

    def in_the_way(self, files: Iterable[str]) -> list[str]:
        """Those that may hold something of the user's. A killed job can leave an empty log."""
        paths = ((file, self.out / file) for file in files)
        present = (file for file, path in paths if path.exists() and path.stat().st_size)
        return [file for file in present if not (self._intact(file) or self._is_damaged(file))]

    def make_way(self, files: Iterable[str]) -> None:
        """Refuse to go on if writing these files would destroy something of the user's.

        Where pingfield's results have no receipts, nothing tells its other files from the user's.
        So there they are all kept, in a folder of their own.
        """
        aside = self.out / _REPLACED / time.strftime("%Y-%m-%d")
        for file in (found := self.in_the_way(files)):
            path = self.out / file
            if self._read(file) or (aside / file).exists() or not self._lacks_receipts():
                raise InputError(
                    f"{path.resolve()} would be overwritten, but it is not as pingfield wrote it; "
                    "move it away, or choose another output folder"
                )
            write_text("", self.out / STATE / _REPLACED)
            (aside / file).parent.mkdir(parents=True, exist_ok=True)
            path.rename(aside / file)
        if found:
            print(f"note: earlier files such as {found[0]} are kept in {aside}", flush=True)

    def remove(self, file: str, fingerprints: Container[object]) -> None:
        """Delete a file if it is still as one of these recipes made it."""
        if self._read(file).get("fingerprint") in fingerprints and self._intact(file):
            (self.out / file).unlink()
            self._path(file).unlink()

    def reserve(self, files: Iterable[str], **provenance: Any) -> None:
        """Mark files as ours whatever they come to hold."""
        for file in files:
            self._write(file, provenance | {"reserved": True})

    @contextmanager
    def writing(
        self, files: list[str], fingerprint: str = "", reads: Mapping[str, str] | None = None
    ) -> Iterator[None]:
        """Give receipts to the files that the block writes. A killed job's files stay reserved."""
        provenance = {"fingerprint": fingerprint, "reads": reads or {}}
        self.reserve(files, **provenance)
        try:
            yield
        finally:
            for file in files:
                if (path := self.out / file).is_file():
                    content = {"bytes": path.stat().st_size, "sha256": file_digest(path)}
                    self._write(file, provenance | content | {"version": _version(path)})
                else:
                    self._path(file).unlink()

    def _lacks_receipts(self) -> bool:
        """Whether the folder has held a result with pingfield's attributes but no receipt."""
        results = (*self.out.glob("data/*.nc"), *self.out.glob("sweeps/*.nc"))
        return (self.out / STATE / _REPLACED).exists() or any(
            not self._read(path.relative_to(self.out).as_posix())
            and {"pingfield_version", "experiment"} <= (_attributes(path) or {}).keys()
            for path in results
        )

    def _is_damaged(self, file: str) -> bool:
        """Whether a changed file is netCDF of ours that has rotted, and not someone's edit."""
        path, receipt = self.out / file, self._read(file)
        return bool(receipt and path.suffix == ".nc" and path.is_file()) and (
            path.stat().st_size == receipt.get("bytes") or _attributes(path) is None
        )

    def _intact(self, file: str) -> bool:
        path, receipt = self.out / file, self._read(file)
        return bool(receipt and path.is_file()) and (
            "reserved" in receipt
            or receipt.get("version") == _version(path)
            or receipt.get("sha256") == file_digest(path)
        )

    def _read(self, file: str) -> dict[str, Any]:
        try:
            return json.loads(self._path(file).read_bytes())
        except (OSError, ValueError):
            return {}

    def _write(self, file: str, receipt: dict[str, Any]) -> None:
        write_text(json.dumps(receipt), self._path(file))

    def _path(self, file: str) -> Path:
        return self.out / STATE / "receipts" / f"{file}.json"


def _version(path: Path) -> str:
    status = path.stat()
    return str((status.st_mtime_ns, status.st_size))


def _attributes(path: Path) -> dict[str, Any] | None:
    try:
        return read_netcdf(path).attrs
    except _UNREADABLE:
        return None
