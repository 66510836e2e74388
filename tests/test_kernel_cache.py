import os
import subprocess
import sys

import pytest

from pingfield.runtime import caches

OTHER = """
from typing import NamedTuple
import numpy as np
from pingfield.runtime.jit import kernel

UNRELATED, POWERS, DOTTED, DEEP = 1, 2, 3, 4
def table():
    return np.array([5.0])
class Pair(NamedTuple):
    a: int
    b: int
@kernel
def callee():
    return DEEP + 0
"""
MAIN = """
import other
from other import POWERS, Pair, callee
from pingfield.runtime.caches import before_compiling
from pingfield.runtime.jit import kernel

@kernel
def imported(): return POWERS
@kernel
def dotted(): return other.DOTTED
@kernel
def calling(): return callee()
@kernel
def derived(): return int(LATER[0])
@kernel
def field(pair): return pair.a
LATER = other.table()

before_compiling.append(lambda message: print("compiling"))
print(imported(), dotted(), calling(), derived(), field(Pair(6, 7)))
"""


def test_kernels_compile_again_just_when_what_they_read_changes(tmp_path):
    (tmp_path / "main.py").write_text(MAIN)
    (tmp_path / "home").touch()  # Not a folder, so not even root can write in it.
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "NUMBA_"))}
    variables |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}

    def run(other):
        (tmp_path / "other.py").write_text(other)
        line = [sys.executable, "-B", tmp_path / "main.py"]
        return subprocess.check_output(line, env=variables, text=True).splitlines()

    assert run(OTHER) == ["compiling", "2 3 4 5 6"]
    assert run(OTHER.replace("= 1,", "= 100,")) == ["2 3 4 5 6"]
    edited = OTHER.replace("2, 3, 4", "20, 30, 40").replace("5.0", "50.0")
    edited = edited.replace("a: int\n    b: int", "b: int\n    a: int")
    assert run(edited) == ["compiling", "20 30 40 50 7"]
    for index in tmp_path.rglob("*.nbi"):
        index.write_bytes(b"")
    assert run(OTHER.replace("+ 0", "+ 1")) == ["compiling", "2 3 5 5 6"]
    assert run(OTHER.replace("+ 0", "+ 1")) == ["2 3 5 5 6"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_temporary_folder_that_others_can_write_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    usual = caches._private_folder.__wrapped__()
    assert caches._private_folder.__wrapped__() == usual
    usual.chmod(0o777)
    assert caches._private_folder.__wrapped__() != usual
