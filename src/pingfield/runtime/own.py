"""A user's own code, named `file.py:name` or `package.module:name` in place of a built-in name."""

import os
import re
import sys
import traceback
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from pingfield.errors import InputError
from pingfield.runtime.reads import Reads, changed, is_users, note_read

_REFERENCE = re.compile(r"(.+\.py|[^\W\d][\w.]*):[^\W\d]\w*")
_PREFIX = "pingfield_own_"

_modules: dict[str, ModuleType] = {}
_files: dict[str, dict[str, str]] = {}
"""For each module that was asked for, the digest of every file that its import has read."""
_follows_edits = True


def is_own(name: object) -> bool:
    """Whether `name` has the form of a user's method."""
    return isinstance(name, str) and bool(_REFERENCE.fullmatch(name))


def label(method: Any) -> str:
    """What results call a method: "mine" for "file.py:mine" or for the function itself."""
    if isinstance(method, str):
        return method.rpartition(":")[2]
    return getattr(method, "__name__", type(method).__name__)


def resolve(method: Any, built_in: Mapping[str, Any], kind: str) -> Any:
    """The built-in method of this name, or else the user's function, named or given."""
    from pingfield.settings import unknown

    if callable(method):
        return method
    if method in built_in:
        return built_in[method]
    if not is_own(method):
        raise InputError(f"{unknown(kind, method, built_in)} (your own is named file.py:name)")
    module_name, _, name = method.rpartition(":")
    module = load(module_name)
    if not callable(getattr(module, name, None)):
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        raise InputError(f"{module_name}: {unknown('function', name, own)}")
    return getattr(module, name)


def reference(function: Any) -> str:
    """The name by which another process finds a function."""
    module = sys.modules.get(getattr(function, "__module__", ""))
    path, name = Path(getattr(module, "__file__", "")), label(function)
    if not (module and path.is_file() and getattr(module, name, None) is function):
        raise InputError(f"{name}: jobs cannot import it; define it at the top of a .py file")
    if module.__name__ == "__main__":
        raise InputError(f"{name}: jobs would run your script again; move it to another .py file")
    return f"{module.__name__ if module.__package__ else path}:{name}"


def exists(module_name: str) -> bool:
    return Path(_key(module_name)).is_file() if _is_file(module_name) else bool(_top(module_name))


def load(module_name: str) -> ModuleType:
    """The module of a file or a dotted name. It is run again once a file of its has changed."""
    key = _key(module_name)
    if key in _modules and not (_follows_edits and changed(_files[key])):
        return _modules[key]
    if not exists(key):
        absent = f"no module named {key!r} is installed; a file's name ends in .py"
        raise InputError(f"{module_name}: no such file" if _is_file(key) else absent)
    _modules.pop(key, None)
    reads = Reads()
    _files[key] = reads.files
    try:
        with _importing_afresh(), reads:
            module = _run_file(Path(key)) if _is_file(key) else _import(key)
    except Exception as error:
        raise InputError(blame(error) or f"{module_name}: {error}") from error
    _modules[key] = module
    if _is_file(key):  # It replaces its earlier self.
        sys.modules[module.__name__] = module
    return module


def files_of(module_name: str) -> dict[str, str]:
    """The digest of each of the user's files that a module reads as it is imported."""
    load(module_name)
    return _files[_key(module_name)]


def loaded_by_name_alone() -> set[str]:
    """The files that have been run as `file.py`, and that no code has imported as well."""
    modules = (m for name, m in sys.modules.copy().items() if not name.startswith(_PREFIX))
    return _modules.keys() - {getattr(module, "__dict__", {}).get("__file__") for module in modules}


def start_afresh() -> None:
    """In a job's process, forget the user's modules, and from now on import each just once."""
    global _follows_edits
    _follows_edits, sys.dont_write_bytecode = False, True
    _modules.clear()
    _remove_users_modules()


def import_roots() -> list[str]:
    """The folders on this process's path from which the user's code has been imported."""
    named = [Path(key).parent for key in _files if _is_file(key)]
    code = [Path(file) for files in _files.values() for file in files if file.endswith(".py")]
    roots = dict.fromkeys(Path(entry).absolute() for entry in sys.path)
    holding = (root for root in roots if any(file.is_relative_to(root) for file in code))
    return [str(root) for root in holding if root not in named and is_users(str(root))]


def blame(error: BaseException) -> str | None:
    """The error as one line that starts with the place in a user's file, if it arose under one."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno}: SyntaxError: {error.msg}"
    loaded, place = {file for files in _files.values() for file in files}, None
    for frame in traceback.extract_tb(error.__traceback__):
        name = frame.filename
        if name in loaded or (place and Path(name).is_file() and is_users(name)):
            place = f"{name}, line {frame.lineno}"
    return place and f"{place}: {type(error).__name__}: {error}"


def _is_file(module_name: str) -> bool:
    return module_name.endswith(".py")


def _key(module_name: str) -> str:
    if _is_file(module_name):
        return os.path.abspath(Path(module_name).expanduser())  # noqa: PTH100
    return module_name


def _top(module_name: str) -> Path | None:
    """The folder or file of the top-level package that holds a module with a dotted name."""
    top, *inner = module_name.split(".")
    if top.isidentifier() and top != "__main__" and (spec := find_spec(top)):
        for place in map(Path, spec.submodule_search_locations or [str(spec.origin)]):
            path = place.parent.joinpath(top, *inner)
            if (path / "__init__.py").is_file() or path.with_suffix(".py").is_file():
                return place
    return None


def _run_file(path: Path) -> ModuleType:
    """Run a file as a script would be: the files beside it come first among its imports."""
    name, folder = f"{_PREFIX}{zlib.crc32(bytes(path)):08x}", str(path.parent)
    spec = spec_from_file_location(name, path)
    assert spec
    assert spec.loader
    sys.modules[name] = module = module_from_spec(spec)
    note_read(path)
    sys.path.insert(0, folder)
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path.append(sys.path.pop(sys.path.index(folder)))  # For imports in functions.
    return module


def _import(module_name: str) -> ModuleType:
    """A package that is installed among the libraries is imported once, and counts as a whole."""
    top = _top(module_name)
    if top and not is_users(str(top)):
        for path in [top, *top.rglob("*")]:
            if path.is_file() and path.suffix not in (".pyc", ".nbi", ".nbc"):
                note_read(path)
    return import_module(module_name)


@contextmanager
def _importing_afresh() -> Iterator[None]:
    """Have the block really import each module of the user's, and leave no bytecode there."""
    earlier = _remove_users_modules()
    writes, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = writes
        sys.modules.update(earlier)


def _remove_users_modules() -> dict[str, ModuleType]:
    """Take them out of `sys.modules`. Compiled ones cannot be imported twice, so they stay."""
    found = {}
    for name, module in sys.modules.copy().items():
        spec = getattr(module, "__dict__", {}).get("__spec__")
        if spec and not name.endswith("main__"):
            places = [spec.origin] if spec.origin else spec.submodule_search_locations or []
            if any(is_users(each) and (_is_file(each) or not spec.origin) for each in places):
                found[name] = module
    return {name: sys.modules.pop(name) for name in found}
