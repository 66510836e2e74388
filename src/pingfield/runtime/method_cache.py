"""Each method's training and outcomes, kept apart from those of the methods beside it.

An entry is found by the method, its options and the problem. It holds while pingfield's code and
the user's files that the method may have read stay the same.
"""

import hashlib
import json
import os
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock

from pingfield.errors import InputError
from pingfield.runtime import methods, own
from pingfield.runtime.reads import Reads, changed, file_digest, is_users, note_read, read_so_far
from pingfield.runtime.resources import STATE


class _Place(NamedTuple):
    out: Path
    code: Mapping[str, str]
    outcomes: bool


_places: list[_Place] = []


@contextmanager
def kept_in(out: Path, code: Mapping[str, str], *, outcomes: bool) -> Iterator[None]:
    """Keep training, and if asked outcomes, in an output folder. `code` is pingfield's digests."""
    _places.append(_Place(out.absolute(), code, outcomes))
    try:
        yield
    finally:
        _places.pop()


def outcomes(
    chosen: Sequence[Any],
    problem: Callable[[], Any],
    compute: Callable[[list[Any]], np.ndarray],
) -> np.ndarray:
    """An array (method, ...). `compute` is asked only for the methods that the cache lacks.

    `problem` gives all else that the outcomes depend on, as plain values and arrays.
    """
    if not (_places and _places[-1].outcomes):
        return compute(list(chosen))
    key = _digest(problem())
    paths = [_path(method, key) for method in chosen]
    found = [_load(path) for path in paths]
    if missing := [number for number, values in enumerate(found) if values is None]:
        for number, values in zip(missing, compute([chosen[n] for n in missing]), strict=True):
            found[number] = _save(paths[number], chosen[number], values)
    return np.array(found)


def trained(method: Any, problem: Any, untrained: Any, examples: Callable[[], tuple]) -> Any:
    """`untrained` after `fit(*examples())`, which one process does while the others wait."""
    path = _path(method, _digest(["training", problem]))
    with FileLock(path.with_suffix(".lock")), Reads():
        if (content := _load(path)) is None:
            untrained.fit(*examples())
            try:
                content = _save(path, method, np.frombuffer(pickle.dumps(untrained), np.uint8))
            except (pickle.PicklingError, TypeError, AttributeError) as error:
                problem = f"cannot be kept after its training, as pickle refuses it: {error}"
                raise InputError(f"{own.label(untrained)} {problem}") from None
    return pickle.loads(content.tobytes())


def _place() -> _Place:
    return _places[-1] if _places else _Place(Path(_scratch().name), {}, False)


@cache
def _scratch() -> TemporaryDirectory:
    """Outside a run, training lasts as long as the process."""
    return TemporaryDirectory(prefix="pingfield-")


def _digest(value: Any) -> str:
    def of_array(array: np.ndarray) -> str:
        return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()

    text = json.dumps(value, sort_keys=True, default=of_array)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _path(method: Any, key: str) -> Path:
    folder = _place().out / STATE / "methods"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{_digest([method, key])}.npz"


def _load(path: Path) -> np.ndarray | None:
    """None if the entry is absent, damaged or out of date."""
    with suppress(OSError, EOFError, ValueError, KeyError, BadZipFile), np.load(path) as entry:
        code, files = json.loads(entry["made_from"].item())
        if code == _digest(_place().code) and not changed(files):
            for file in files:
                note_read(file)
            return entry["values"]
    return None


def _save(path: Path, method: Any, values: np.ndarray) -> np.ndarray:
    partial = path.with_suffix(f".{os.getpid()}.npz")
    np.savez(partial, values=values, made_from=json.dumps([_digest(_place().code), _files(method)]))
    partial.replace(path)
    return values


def _files(method: Any) -> dict[str, str]:
    """The digests of the user's files that a method may have read.

    A module may keep what it once read, so that is every file read so far, but for the files that
    were run only for another method or study.
    """
    if not own.is_own(name := methods.name_of(method)):
        return {}
    others = own.loaded_by_name_alone()
    files = {p: seen for p, seen in read_so_far().items() if is_users(p) and p not in others}
    texts = (value for value in methods.options_of(method).values() if isinstance(value, str))
    named = filter(os.path.isfile, map(os.path.abspath, texts))
    return files | {p: file_digest(p) for p in named} | own.files_of(name.rpartition(":")[0])
