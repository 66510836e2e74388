"""Digests of values and of pingfield's code. Snakemake does not notice edits to imported code."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pingfield.runtime.reads import file_digest
from pingfield.runtime.resources import PACKAGE


def digest(value: object) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


@cache
def package_files() -> dict[str, str]:
    """The digest of each of pingfield's modules, by path, as it was when first asked for."""
    return {path: file_digest(path) for path in _paths().values()}


@cache
def imported_files() -> dict[str, str]:
    """The same for the modules that this process had then imported."""
    return {path: file_digest(path) for name, path in _paths().items() if name in sys.modules}


@cache
def code_digest(*modules: str, without: str | None = None) -> str:
    """A digest of pingfield's `modules` and of all that they import; by default, of every one."""
    names = imported_modules(*modules, without=without) if modules else _paths()
    return digest([package_files()[_paths()[name]] for name in sorted(names)])


def imported_modules(*modules: str, without: str | None = None) -> set[str]:
    """`modules` and the pingfield modules that they import, directly or not."""
    found, waiting = set(), list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += [n for n in _imports(module) if not (without and n.startswith(without))]
    return found


@cache
def _paths() -> dict[str, str]:
    """The file of each of pingfield's modules."""
    parts = {p: p.relative_to(PACKAGE.parent).with_suffix("").parts for p in PACKAGE.rglob("*.py")}
    return {".".join(each).removesuffix(".__init__"): str(path) for path, each in parts.items()}


@cache
def _imports(module: str) -> list[str]:
    # The package itself is left out: it names every command, though it imports none.
    names = _imported_names(ast.parse(Path(_paths()[module]).read_bytes()))
    return [name for name in names if name != "pingfield" and name in _paths()]


def _imported_names(tree: ast.AST) -> Iterator[str]:
    """The dotted names in its import statements, none of which is relative in pingfield."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names))
        elif not isinstance(node, ast.expr):  # An expression holds no statement.
            yield from _imported_names(node)
