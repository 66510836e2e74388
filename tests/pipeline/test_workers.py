"""The processes in which the workflow's jobs run."""

import os
import subprocess
import sys

from pingfield.io.netcdf import read_netcdf
from pingfield.runtime.resources import ROOT

JOBS = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from pingfield.pipeline.workers import run_job

sys.setswitchinterval(1e-6)
with ThreadPoolExecutor(4) as pool:
    jobs = pool.map(lambda i: run_job(Path(), Path(), f"{i}.log", "make_way", []), range(100))
    print(len(list(jobs)))
"""
WITHOUT_FORKSERVER = """
import multiprocessing.context, snakemake.cli, sys

del multiprocessing.context._concrete_contexts["forkserver"]
multiprocessing.get_all_start_methods = lambda: ["spawn"]
snakemake.cli.main(sys.argv[1:])
"""
STUDY = """
import multiprocessing, xarray as xr
from pingfield.settings import Settings as Parameters

def run(parameters, seed):
    return xr.Dataset({"process": multiprocessing.current_process().name})
"""


def test_many_jobs_end_while_others_start_under_a_long_tmpdir(tmp_path):
    (long := tmp_path / ("long" * 30)).mkdir()
    environ = os.environ | {"TMPDIR": str(long)}
    line = [sys.executable, "-c", JOBS]
    done = subprocess.run(line, cwd=tmp_path, env=environ, capture_output=True)
    assert done.stdout.split() == [b"100"], done.stderr


def test_jobs_are_spawned_where_there_is_no_forkserver(tmp_path):
    (tmp_path / "how.py").write_text(STUDY)
    line = [sys.executable, "-c", WITHOUT_FORKSERVER, "results/data/how.nc", "--cores", "1"]
    line += ["--snakefile", ROOT / "Snakefile", "--config", "experiment=how.py"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert read_netcdf(tmp_path / "results/data/how.nc").process.item().startswith("Spawn")
