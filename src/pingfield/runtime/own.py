"""A user's own code, named `file.py:name` or `package.module:name` in place of a built-in name."""

import re
import sys
import traceback
import zlib
from collections.abc import Iterable, Mapping
from importlib import import_module, invalidate_caches
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from pingfield.errors import InputError
from pingfield.runtime.imports import Source, version_of

_REFERENCE = re.compile(r"(.+\.py|[^\W\d][\w.]*):[^\W\d]\w*")

_modules: dict[str, ModuleType] = {}
_files: dict[str, dict[Source, object]] = {}
"""For each module that was asked for, the version of every file that it needs."""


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


def check_names(names: Iterable[str], built_in: Mapping[str, Any], kind: str) -> None:
    """Refuse a method that cannot be found, and two that results would call the same."""
    labels = [label(name) for name in names]
    for name in names:
        resolve(name, built_in, kind)
        if labels.count(label(name)) > 1 or (is_own(name) and label(name) in built_in):
            raise InputError(f"two {kind}s are called {label(name)!r}; rename or drop one")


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
    try:
        return bool(_source(module_name))
    except InputError:
        return False


def load(module_name: str) -> ModuleType:
    """The module of a file or a dotted name. A file is read again once it has changed."""
    key = _key(module_name)
    versions = _files.get(key, {})
    if key not in _modules or any(version_of(f.path) != seen for f, seen in versions.items()):
        code = _source(module_name)
        _modules.pop(key, None)
        try:
            needed = code.with_imports()
            _files[key] = {each: version_of(each.path) for each in needed}
            _modules[key] = _execute(code, needed) if key.endswith(".py") else import_module(key)
        except Exception as error:
            raise InputError(blame(error) or f"{module_name}: {error}") from error
    return _modules[key]


def files_of(module_name: str) -> list[Source]:
    """A module's file, and those beside it that it imports."""
    load(module_name)
    return list(_files[_key(module_name)])


def import_roots() -> list[Path]:
    """The folders from which the modules that were named with dots have been imported."""
    return [next(iter(files)).root for key, files in _files.items() if not key.endswith(".py")]


def blame(error: BaseException) -> str | None:
    """The error as one line that starts with the place in a user's file, if it arose under one."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno}: SyntaxError: {error.msg}"
    paths = {str(file.path) for files in _files.values() for file in files}
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename in paths:
            return f"{frame.filename}, line {frame.lineno}: {type(error).__name__}: {error}"
    return None


def _key(module_name: str) -> str:
    is_file = module_name.endswith(".py")
    return str(Path(module_name).expanduser().absolute()) if is_file else module_name


def _source(module_name: str) -> Source:
    if module_name.endswith(".py"):
        if not (path := Path(_key(module_name))).is_file():
            raise InputError(f"{module_name}: no such file")
        return Source(path, path.parent)
    top, *inner = module_name.split(".")
    if top.isidentifier() and top != "__main__" and (spec := find_spec(top)):
        for place in spec.submodule_search_locations or [str(spec.origin)]:
            if found := Source.find([top, *inner], Path(place).parent):
                return found
    raise InputError(f"no module named {module_name!r} is installed; a file's name ends in .py")


def _execute(code: Source, needed: list[Source]) -> ModuleType:
    """Run a file as a script would be: the files beside it come first among its imports."""
    name = f"pingfield_own_{zlib.crc32(bytes(code.path)):08x}"
    spec = spec_from_file_location(name, code.path)
    assert spec
    assert spec.loader
    sys.modules[name] = module = module_from_spec(spec)
    for each in needed[1:]:
        sys.modules.pop(each.name, None)
    invalidate_caches()
    # Bytecode would litter the user's folder, and misses an edit made within the same second.
    writes, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, str(code.root))
    try:
        spec.loader.exec_module(module)
    finally:
        sys.dont_write_bytecode = writes
        sys.path.append(sys.path.pop(sys.path.index(str(code.root))))  # For imports in functions.
    return module
