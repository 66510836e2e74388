"""Digests of values and of code. Snakemake does not notice edits to imported code; these do."""

import hashlib
import json
from functools import cache
from pathlib import Path

from pingfield.runtime import own
from pingfield.runtime.imports import Source, version_of
from pingfield.runtime.resources import PACKAGE


def digest(value: object) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


@cache
def code_digest(*modules: str, without: str | None = None) -> str:
    """A digest of the source of pingfield's `modules` and of all that they import from it."""
    names = sorted(imported_modules(*modules, without=without))
    return digest([_file_digest(_source(name).path) for name in names])


def own_code_digest(module: str) -> str:
    """The same for a user's file or module, and for the files beside it that it imports."""
    files = own.files_of(module)
    return _own_code_digest(tuple(files), tuple(version_of(file.path) for file in files))


def imported_modules(*modules: str, without: str | None = None) -> set[str]:
    """`modules` and the pingfield modules that they import, directly or not."""
    found, waiting = set(), list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += [n for n in _imports(module) if not (without and n.startswith(without))]
    return found


@cache
def _own_code_digest(files: tuple[Source, ...], versions: object) -> str:
    ours = {name for file in files for name in file.imported_names() if _is_ours(name)}
    return digest([code_digest(*sorted(ours)), *(_file_digest(file.path) for file in files)])


def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def _source(module: str) -> Source:
    found = Source.find(module.split("."), PACKAGE.parent)
    assert found, module
    return found


@cache
def _is_ours(name: str) -> bool:
    parts = name.split(".")
    return parts[0] == "pingfield" and name.islower() and bool(Source.find(parts, PACKAGE.parent))


@cache
def _imports(module: str) -> list[str]:
    # The package itself is left out: it names every command, though it imports none.
    return [n for n in _source(module).imported_names() if n != "pingfield" and _is_ours(n)]
