"""Digests of values and of code. Snakemake does not notice edits to imported code; these do."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path

from pingfield.resources import PACKAGE


def digest(value: object) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


@cache
def code_digest(*modules: str) -> str:
    """A digest of the source of `modules` and of all that they import from pingfield."""
    return digest([_source(module) for module in sorted(imported_modules(*modules))])


def imported_modules(*modules: str) -> set[str]:
    """`modules` and the pingfield modules that they import, directly or not."""
    found, waiting = set(), list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += _imports(module)
    return found


def source_file(module: str) -> Path:
    """Where a module's source is, if there is such a module."""
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def _source(module: str) -> str:
    return source_file(module).read_text(encoding="utf-8")


@cache
def _imports(module: str) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(_source(module))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    return [
        n for n in names if n.startswith("pingfield.") and n.islower() and source_file(n).exists()
    ]
