"""Which files a piece of code needs, read from its import statements without running it."""

import ast
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Source:
    """A Python file, and the folder from which its imports are sought."""

    path: Path
    root: Path

    @classmethod
    def find(cls, parts: list[str], root: Path) -> Self | None:
        """The module whose dotted name has these parts, if it lies under `root`."""
        place = root.joinpath(*parts)
        for path in place / "__init__.py", place.with_name(f"{place.name}.py"):
            if path.is_file():
                return cls(path, root)
        return None

    @property
    def name(self) -> str:
        parts = self.path.relative_to(self.root).with_suffix("").parts
        return ".".join(parts).removesuffix(".__init__")

    def imported_names(self) -> list[str]:
        """The dotted names in its import statements; some are functions, not modules."""
        package = ".".join(self.path.relative_to(self.root).parent.parts)
        return _imported_names(self.path, package, version_of(self.path))

    def with_imports(self) -> list[Self]:
        """This file, then all under `root` that it imports, directly or not, but no library."""
        installed = self.root == Path(sysconfig.get_path("purelib"))
        top = self.name.partition(".")[0]
        found, seen = [self], {self.name}
        for each in found:
            for name in each.imported_names():
                if name not in seen and (name.partition(".")[0] == top or not installed):
                    seen.add(name)
                    found += filter(None, [self.find(name.split("."), self.root)])
        return found


def version_of(path: Path) -> object:
    """A value that changes when the file does."""
    if not path.exists():
        return None
    status = path.stat()
    return status.st_mtime_ns, status.st_size


@cache
def _imported_names(path: Path, package: str, version: object) -> list[str]:
    return list(_names_in(ast.parse(path.read_bytes(), str(path)), package))


def _names_in(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            module = ".".join(filter(None, [above, node.module]))
            yield from filter(None, [module])
            yield from (f"{module}.{alias.name}".lstrip(".") for alias in node.names)
