"""A stored result follows every file that went into it, and no run mixes two states of one."""

import os
import shutil
import sys
from pathlib import Path

import h5py
import pytest

import pingfield
from pingfield.errors import PingfieldError
from pingfield.io.netcdf import read_netcdf
from pingfield.runtime.resources import ROOT

STUDY = """
import functools, os, sys, tempfile
from pathlib import Path
import h5py, xarray as xr
from pingfield.settings import Settings

HERE = Path(__file__).parent
{top}

class Parameters(Settings):
    x: int = 1
    weights: str = ""

def run(parameters, seed):
    gain = {gain}
    if parameters.x == 1 and os.path.exists("edit"):
        os.system("sh edit")  # As the user would, from outside.
    return xr.Dataset({{"y": gain * parameters.x}})
"""
SWEEP = {"experiment": "study/gain.py", "axes": {"x": [1, 2, 3]}}

# The top of the study, its gain, and the file that holds the gain.
SOURCES = {
    "the study": ("GAIN = 1", "GAIN", "study/gain.py"),
    "a package's __init__": ("import lab.tools", "lab.GAIN", "study/lab/__init__.py"),
    "a namespace package": ("from space import part", "part.GAIN", "study/space/part.py"),
    "sys.path": ("sys.path.append(str(HERE / '../lib')); import far", "far.GAIN", "lib/far.py"),
    "a late import": ("", "__import__('late').GAIN", "study/late.py"),
    "data read on import": ("GAIN = int(Path('g.txt').read_text()[-1])", "GAIN", "g.txt"),
    "data": ("", "int(Path('g.txt').read_text()[-1])", "g.txt"),
    "cached data": (
        "read = functools.cache(lambda: int((HERE / 'g.txt').read_text()[-1]))",
        "read()",
        "study/g.txt",
    ),
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr("pingfield.figures.style.save", lambda *_: None)  # It takes the most time.
    write("study/lab/tools.py", "")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def write_study(top, gain, file=None):
    if file:
        write(file, "GAIN = 1")
    write("study/gain.py", STUDY.format(top=top, gain=gain))


def set_gain(file, old, new):
    """An edit that keeps the file's size and time, as restoring a backup can."""
    status = Path(file).stat()
    write(file, Path(file).read_text().replace(f"GAIN = {old}", f"GAIN = {new}"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def swept(sweep=SWEEP, **options):
    data = pingfield.sweep(sweep, cores=1, **options)
    return data.y.values.tolist(), data.new_points


@pytest.mark.parametrize("source", SOURCES)
def test_a_sweep_follows_an_edit(source):
    write_study(*SOURCES[source])
    assert swept() == ([1, 2, 3], 3)
    write("study/notes.py", "")
    assert swept() == ([1, 2, 3], 0)
    set_gain(SOURCES[source][2], 1, 2)
    assert swept() == ([2, 4, 6], 3)


@pytest.mark.parametrize("source", SOURCES)
def test_an_edit_during_a_sweep_leaves_no_wrong_point(source):
    write_study(*SOURCES[source])
    file = SOURCES[source][2]
    write("edit", f"sed -i.old 's/GAIN = 1/GAIN = 2/' {file}")
    if file.endswith(".py") and source != "a late import":
        assert swept() == ([1, 2, 3], 3)
    else:
        with pytest.raises(PingfieldError, match=f"{Path(file).name} changed while"):
            swept()
    Path("edit").unlink()
    set_gain(file, 2, 1)
    assert swept()[0] == [1, 2, 3]


def test_a_cluster_job_stops_if_the_code_has_changed_since_the_sweep_started():
    write_study(*SOURCES["the study"])
    write("edit", "sed -i.old 's/GAIN = 1/GAIN = 2/' study/gain.py")
    write("study/gain.py", Path("study/gain.py").read_text().replace("parameters.x == 1 and ", ""))
    with pytest.raises(PingfieldError, match=r"gain\.py changed while"):
        swept(batches=3)
    Path("edit").unlink()
    set_gain("study/gain.py", 2, 1)
    assert swept() == ([1, 2, 3], 2)


def test_what_this_process_has_imported_or_cached_does_not_reach_a_sweep(monkeypatch):
    write_study("import near", "near.GAIN", "near.py")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setitem(sys.modules, "near", near := __import__("near"))  # This leaves bytecode.
    set_gain("near.py", 1, 2)
    assert swept()[0] == [2, 4, 6]
    assert sys.modules.pop("near") is near


def write_weights(file, gain):
    with h5py.File(file, "w") as weights:
        weights["gain"] = gain


def test_a_parameter_that_names_a_file_beside_the_sweep_is_followed():
    write_study("", "h5py.File(parameters.weights)['gain'][()]")
    write("study/both.yaml", "experiment: gain.py\naxes: {weights: [a.h5, b.h5]}")
    write_weights("study/a.h5", 1)
    write_weights("study/b.h5", 2)
    assert swept("study/both.yaml") == ([1, 2], 2)
    write_weights("study/a.h5", 5)
    assert swept("study/both.yaml") == ([5, 2], 1)


def test_a_study_declares_a_file_that_c_opens():
    gain = "h5py.File(depends_on('w.h5'))['gain'][()]"
    write_study("from pingfield.io.files import depends_on", gain)
    write_weights("w.h5", 1)
    assert swept() == ([1, 2, 3], 3)
    write_weights("w.h5", 2)
    assert swept() == ([2, 4, 6], 3)


def test_a_new_file_in_a_listed_folder_counts():
    write_study("", "len(list(HERE.glob('casts/*.csv')))", "study/casts/a.csv")
    assert swept() == ([1, 2, 3], 3)
    write("study/casts/b.csv", "")
    assert swept() == ([2, 4, 6], 3)


def test_a_studys_own_scratch_files_are_not_inputs():
    top = """
def solve(x):
    Path("last.txt").write_text(str(x))
    with tempfile.TemporaryDirectory() as folder:
        os.system(f"cp last.txt {folder}/out.txt")
        return int(Path(folder, "out.txt").read_text()) // int(Path("last.txt").read_text())
"""
    write_study(top, "solve(parameters.x)")
    assert swept() == ([1, 2, 3], 3)
    Path("last.txt").unlink()
    assert swept() == ([1, 2, 3], 0)


STAGED = """
import os
from pathlib import Path
import xarray as xr
from pingfield.settings import Settings

CHUNK = 1

class Parameters(Settings):
    realizations: int = 2

def simulate(parameters, seed, indices):
    return xr.Dataset({"x": ("realization", [int(Path("g.txt").read_text())])})

def process(parameters, seed, realizations):
    os.system("test -e edit && sh edit")
    return realizations

def summarize(parameters, seed, outcomes):
    return outcomes.sum()
"""


def test_reproduce_follows_a_data_file_and_stops_if_it_changes_meanwhile(command):
    def total():
        assert command(*run).returncode == 0
        return read_netcdf("results/data/staged.nc").x

    run = "reproduce", "staged.py", "--cores", "1"
    write("staged.py", STAGED)
    write("g.txt", "1")
    write("edit", "echo 2 > g.txt")
    assert "g.txt changed while" in command(*run).stderr.splitlines()[-1]
    Path("edit").unlink()
    assert total() == 4
    shutil.rmtree("results/realizations")  # The result alone must remember what they read.
    shutil.rmtree("results/outcomes")
    write("g.txt", "3")
    assert total() == 6


def test_reproduce_stops_if_pingfield_itself_changes_meanwhile(command):
    for name in "src", "config", "workflow", "profiles":
        shutil.copytree(ROOT / name, name)
    shutil.copy(ROOT / "Snakefile", ".")
    write_study("", "1")
    with Path("study/gain.py").open("a") as study:
        study.write("def judge(gain):\n    import pingfield.api.plot\n    return []\n")
    write("edit", "echo >> src/pingfield/api/plot.py")
    done = command("reproduce", "study/gain.py", env=os.environ | {"PYTHONPATH": "src"})
    assert "plot.py changed while" in done.stderr.splitlines()[-1]
