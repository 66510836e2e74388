"""Finished points, each under its recipe's fingerprint, so that any later sweep can reuse them.

A point's file is two lines of JSON, for the files that it read and for its variables, then its
arrays' bytes and a checksum: netCDF would take longer to write than a cheap point to compute.
"""

import json
import time
import zlib
from dataclasses import asdict
from pathlib import Path
from shutil import rmtree

import numpy as np
import xarray as xr

from pingfield.io.files import write_text
from pingfield.pipeline.digests import digest, package_files
from pingfield.pipeline.recipes import Recipe
from pingfield.pipeline.sweeps.grid import Column, Point
from pingfield.runtime import method_cache
from pingfield.runtime.reads import changed, stop_if_any
from pingfield.runtime.resources import STATE

_FOLDER = "points-3"  # A new layout of the files needs a new name.
_PROGRESS_EVERY_S = 5


def point_file(out: Path, point: Recipe) -> Path:
    return out / STATE / _FOLDER / point.name / f"{point.fingerprint}.point"


def write_batches(out: Path, points: list[Recipe], batches: int) -> list[str]:
    """Deal `points` into at most `batches` files, shuffled so that each costs about the same."""
    rmtree(out / STATE / "batches", ignore_errors=True)
    shuffled = sorted(points, key=lambda point: point.fingerprint)
    names = []
    for first in range(min(batches, len(points))):
        share = sorted(shuffled[first::batches], key=lambda point: [*point.files])
        batch = [package_files(), [asdict(point) for point in share]]
        names.append(digest(batch))
        write_text(json.dumps(batch), out / STATE / "batches" / f"{names[-1]}.json")
    return names


def compute_batch(out: Path, path: str) -> None:
    """Compute and store the points of one batch."""
    package, points = json.loads((out / path).read_bytes())
    reported = time.monotonic()
    for done, point in enumerate(points, start=1):
        compute_point(out, Recipe(**point), package)
        if time.monotonic() > reported + _PROGRESS_EVERY_S:
            print(f"  batch {Path(path).stem[:6]}: {done} of {len(points)} points", flush=True)
            reported = time.monotonic()


def compute_point(out: Path, point: Recipe, package: dict[str, str]) -> None:
    """`package` is what `package_files` gave when the sweep started."""
    with method_cache.kept_in(out, package, outcomes=True):
        data, reads = point.follow(
            lambda: point.experiment_in(out).run(point.parameters, point.seed), package, out
        )
    _write_point(data, reads, point_file(out, point))


def changed_reads(path: Path) -> list[str] | None:
    """The files that have changed since a point read them, or None if it is absent or damaged."""
    content = path.read_bytes() if path.exists() else b"-"
    if content[-4:] != _checksum(content[:-4]):
        return None
    return changed(json.loads(content.partition(b"\n")[0]))


def read_point(path: Path) -> Point:
    """A point of a sweep that has just ended."""
    reads, header, content = path.read_bytes().split(b"\n", 2)
    stop_if_any(changed(json.loads(reads)))
    columns = {}
    for name, is_coord, dims, attrs, shape, dtype, offset in json.loads(header):
        values = np.ndarray(shape, dtype, content, offset)
        columns[name] = Column(tuple(dims), values, attrs, is_coord)
    return columns


def _write_point(data: xr.Dataset, reads: dict[str, str], path: Path) -> None:
    header, content, coords = [], bytearray(), set(data.coords)
    for name, variable in data.variables.items():
        values = variable.values
        values = values.astype(str) if values.dtype == object else values
        place = values.shape, values.dtype.str, len(content)
        header.append([name, name in coords, variable.dims, variable.attrs, *place])
        content += values.tobytes()
    line = json.dumps(header, default=lambda attribute: attribute.tolist())
    whole = f"{json.dumps(reads)}\n{line}\n".encode() + content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(whole + _checksum(whole))


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
