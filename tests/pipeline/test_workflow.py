"""The workflow as users run it, from an empty folder, on the matched-field paper at a tiny size."""

import json
import os
import re
import shutil
import subprocess
import sys
import time

import pandas as pd
import pytest
import xarray as xr

from pingfield import studies
from pingfield.io.netcdf import parameters_of, read_netcdf
from pingfield.pipeline.layout import claim
from pingfield.runtime.resources import ROOT

TINY = {"preset": "quick", "mfp": {"iterations": 60, "burn_in": 10}}


def arguments(folder, **changes):
    (folder / "tiny.yaml").write_text(json.dumps(TINY | changes))
    return "reproduce", "mfp", "--config", folder / "tiny.yaml", "--out", folder / "my results"


def jobs_to_do(command, folder, env=None, **changes):
    done = command(*arguments(folder, **changes), "--", "--dry-run", env=env, cwd=folder)
    assert done.returncode == 0, done.stderr
    return set(
        re.findall(r"^Job \d+: (?:.* for|Drawing) ([\w/]+)", done.stdout + done.stderr, re.M)
    )


def contents(out):
    return {path: path.is_file() and path.stat().st_mtime_ns for path in out.rglob("*")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, command):
    """A run that was killed part of the way through, and resumed by the same command."""
    folder = tmp_path_factory.mktemp("workflow")
    line = [sys.executable, "-m", "pingfield", *arguments(folder)]
    with subprocess.Popen(line, cwd=folder, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and not any(folder.glob("*/outcomes/*/*.nc")):
            time.sleep(0.05)
        run.kill()
    assert not (folder / "my results/report.html").exists()
    (folder / "my results/.report.html.0123abcd.partial").touch()
    (folder / "my results/logs/report").mkdir(exist_ok=True)
    (folder / "my results/logs/report/all.log").touch()
    done = command(*arguments(folder), cwd=folder)
    assert done.returncode == 0, done.stderr
    assert (folder / "my results/report.html").exists()
    return folder


def test_a_resumed_run_gives_the_numbers_of_a_single_call(folder):
    stored = read_netcdf(folder / "my results/data/mfp_localization.nc")
    experiment = studies.load("mfp_localization")
    direct = experiment.run(experiment.model.parse(parameters_of(stored)), stored.seed)
    # A kernel that has just been compiled rounds its last bit otherwise than one from the cache.
    xr.testing.assert_allclose(stored, direct, rtol=1e-9, atol=1e-12)
    xr.testing.assert_equal(stored.pcl, direct.pcl)
    assert stored.pcl.dims == ("processor", "snr_db")
    assert not list(folder.rglob("*.partial"))


def test_every_figure_and_claim_is_in_the_report(folder):
    out = folder / "my results"
    page = (out / "report.html").read_text(encoding="utf-8")
    claims = pd.read_csv(out / "claims.csv")
    assert {name.partition("-")[0] for name in claims.id} == {f"M{n}" for n in range(1, 12)}
    assert all(f"<th>{name}" in page for name in claims.id)
    assert claims[claims.verdict == "differs"].explanation.notna().all()
    assert page.count('src="data:image/png') == 11 + 1  # And published against ours.
    assert "departs from the paper preset" in page
    for link in re.findall(r'href="([^#"]+)"', page):
        assert (out / link).exists()


def test_a_changed_parameter_reruns_what_depends_on_it_and_no_more(folder, command):
    before = contents(folder / "my results")
    assert jobs_to_do(command, folder) == set()
    jobs = jobs_to_do(command, folder, mfp_sea_trial={"positions": 3})
    assert {job for job in jobs if "/" not in job} == {"mfp_sea_trial"}
    assert contents(folder / "my results") == before


@pytest.mark.parametrize(
    ("edited", "simulates"), [("figures/style.py", False), ("ocean/roots.py", True)]
)
def test_edited_code_reruns_what_depends_on_it(folder, command, tmp_path, edited, simulates):
    shutil.copytree(folder / "my results", tmp_path / "my results")
    for name in "src", "config", "workflow", "profiles":
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy2(ROOT / "Snakefile", tmp_path)
    with (tmp_path / "src/pingfield" / edited).open("a") as source:
        source.write("EDITED = True\n")
    jobs = jobs_to_do(command, tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "src")})
    assert "mfp/fig02" in jobs
    assert ("mfp_localization" in jobs) == simulates


def test_plain_snakemake_agrees_and_its_report_spares_ours(folder, command):
    arguments(folder)
    line = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile", "--cores", "1"]
    line += ["--configfile", "tiny.yaml", "--config", "out=my results", "targets=[mfp]"]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Nothing to be done" in done.stderr + done.stdout
    # It has no records of its own, so the recipes must tell it of a change.
    changed = [*line, "seed=2", "--dry-run"]
    done = subprocess.run(changed, cwd=folder, capture_output=True, text=True)
    assert "for mfp_localization" in done.stdout
    ours = (folder / "my results/report.html").read_bytes()
    subprocess.run([*line, "--report"], cwd=folder, capture_output=True, check=True)
    assert "fig02.png" in (folder / "report.html").read_text(encoding="utf-8")
    command(*arguments(folder), "--", "--report", cwd=folder)
    assert (folder / "my results/snakemake-report.html").exists()
    assert (folder / "my results/report.html").read_bytes() == ours


def test_the_measured_target_finds_elba_through_a_relative_path(tmp_path, command, shared):
    (tmp_path / "my data/measured").mkdir(parents=True)
    shutil.copy(shared / "measured/elbard.in", tmp_path / "my data/measured")
    env = os.environ | {"PINGFIELD_DATA": "my data"}
    done = command("reproduce", "measured", env=env, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    best = read_netcdf(tmp_path / "results/data/mfp_elba.nc").isel(peak=0)
    # SAGA's own inversions give 5382 and 5423 m, at 74.6 and 74.7 m.
    assert abs(best.range_m - 5400) < 60
    assert abs(best.depth_m - 74.7) < 1
    assert (tmp_path / "results/figures/measured/elba.pdf").exists()


def test_a_second_run_in_one_folder_is_refused(tmp_path, command):
    with claim(tmp_path / "my results"):
        done = command(*arguments(tmp_path))
    assert done.returncode == 1
    assert done.stderr.startswith("error: another run is using")


def test_a_bad_config_stops_before_anything_is_written(tmp_path, command):
    done = command(*arguments(tmp_path, mfp={"phones": 0}))
    assert done.returncode == 1
    assert re.fullmatch(r"error: .*phones: .*\n", done.stderr)
    assert not (tmp_path / "my results").exists()
