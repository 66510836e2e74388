"""Finished points, each under its recipe's fingerprint, so that any later sweep can reuse them.

A point's file is a line of JSON, its arrays' bytes and a checksum: netCDF would take longer to
write than a cheap point takes to compute.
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
from pingfield.pipeline.digests import digest
from pingfield.pipeline.layout import STATE
from pingfield.pipeline.recipes import Recipe
from pingfield.pipeline.sweeps.grid import Column, Point

_FOLDER = "points-2"  # A new layout of the files needs a new name.
_PROGRESS_EVERY_S = 5


def point_file(out: Path, point: Recipe) -> Path:
    return out / STATE / _FOLDER / point.name / f"{point.fingerprint}.point"


def write_batches(out: Path, points: list[Recipe], batches: int) -> list[str]:
    """Deal `points` into at most `batches` files, shuffled so that each costs about the same."""
    rmtree(out / STATE / "batches", ignore_errors=True)
    shuffled = sorted(points, key=lambda point: point.fingerprint)
    names = []
    for first in range(min(batches, len(points))):
        batch = [asdict(point) for point in shuffled[first::batches]]
        names.append(digest(batch))
        write_text(json.dumps(batch), out / STATE / "batches" / f"{names[-1]}.json")
    return names


def compute_batch(path: str) -> None:
    """Compute and store the points of one batch, in the current folder."""
    points = [Recipe(**point) for point in json.loads(Path(path).read_bytes())]
    reported = time.monotonic()
    for done, point in enumerate(points, start=1):
        compute_point(Path(), point)
        if time.monotonic() > reported + _PROGRESS_EVERY_S:
            print(f"  batch {Path(path).stem[:6]}: {done} of {len(points)} points", flush=True)
            reported = time.monotonic()


def compute_point(out: Path, point: Recipe) -> None:
    _write_point(point.experiment.run(point.parameters, point.seed), point_file(out, point))


def is_whole(path: Path) -> bool:
    """Whether a point's file is there, and undamaged."""
    content = path.read_bytes() if path.exists() else b"-"
    return content[-4:] == _checksum(content[:-4])


def read_point(path: Path) -> Point:
    header, _, content = path.read_bytes().partition(b"\n")
    columns = {}
    for name, is_coord, dims, attrs, shape, dtype, offset in json.loads(header):
        values = np.ndarray(shape, dtype, content, offset)
        columns[name] = Column(tuple(dims), values, attrs, is_coord)
    return columns


def _write_point(data: xr.Dataset, path: Path) -> None:
    header, content, coords = [], bytearray(), set(data.coords)
    for name, variable in data.variables.items():
        values = variable.values
        values = values.astype(str) if values.dtype == object else values
        place = values.shape, values.dtype.str, len(content)
        header.append([name, name in coords, variable.dims, variable.attrs, *place])
        content += values.tobytes()
    line = json.dumps(header, default=lambda attribute: attribute.tolist())
    whole = line.encode() + b"\n" + content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(whole + _checksum(whole))


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
