"""The workflow among a user's own rules, under plain Snakemake."""

import shutil
import subprocess
import sys

import pandas as pd

from pingfield.io.netcdf import read_netcdf
from pingfield.pipeline.layout import claim
from pingfield.runtime.resources import ROOT

STUDY = """
import xarray as xr
from pingfield.settings import Settings as Parameters

def run(parameters, seed):
    return xr.Dataset({"drawn": seed})
"""
OWN_RULE = """
rule copy:
    input: "my results/data/seeds.nc"
    output: "my results/mine.nc"
    log: "my results/logs/mine.log"
    shell: "cp {input:q} {output:q} 2> {log:q}"
"""
MODULE = """
import pingfield

module papers:
    snakefile: pingfield.SNAKEFILE
    config: {"out": "my results", "experiment": "seeds.py", "seed": config["number"]}

use rule * from papers
"""


def snakemake(folder, *arguments, succeeds=True):
    line = [sys.executable, "-m", "snakemake", "--cores", "1", *arguments]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stderr
    return done.stdout + done.stderr


def test_the_example_uses_its_config_and_reruns_its_own_rule_alone(tmp_path):
    shutil.copytree(ROOT / "examples/own_workflow", tmp_path, dirs_exist_ok=True)
    snakemake(tmp_path, "--force-use-threads")
    stored = read_netcdf(tmp_path / "results/data/page_thresholds.nc")
    assert stored.simulated_pings.min() == 100
    assert (tmp_path / "results/figures/page/fig04.pdf").exists()
    own_keys = "digits=0", "environment=lab", "targets=3", "presets=4"
    log = snakemake(tmp_path, "--force-use-threads", "--config", *own_keys)
    assert "ignores the config's key 'presets'; did you mean 'preset'?" in log
    assert "papers_" not in log
    table = pd.read_csv(tmp_path / "thresholds.csv")
    assert table.page_threshold.tolist() == stored.page_threshold.round().values.ravel().tolist()


def test_a_module_follows_its_config_without_snakemakes_records(tmp_path):
    (tmp_path / "seeds.py").write_text(STUDY)
    (tmp_path / "Snakefile").write_text(MODULE + OWN_RULE)
    # In the first run each job reads the Snakefile again, as it does on a cluster.
    for seed, options in (1, []), (2, ["--force-use-threads"]), (1, ["--force-use-threads"]):
        snakemake(tmp_path, "copy", *options, "--config", f"number={seed}")
        assert read_netcdf(tmp_path / "my results/mine.nc").drawn == seed
        shutil.rmtree(tmp_path / ".snakemake")
    with (tmp_path / "my results/data/seeds.nc").open("ab") as edited:
        edited.write(b"mine")
    log = snakemake(tmp_path, "copy", "--force-use-threads", "--config", "number=3", succeeds=False)
    assert "seeds.nc would be overwritten" in log
    assert (tmp_path / "my results/data/seeds.nc").read_bytes().endswith(b"mine")


def test_a_rule_added_to_the_snakefile_reruns(tmp_path):
    for name in "workflow", "profiles":
        shutil.copytree(ROOT / name, tmp_path / name)
    (tmp_path / "Snakefile").write_text((ROOT / "Snakefile").read_text() + OWN_RULE)
    (tmp_path / "seeds.py").write_text(STUDY)
    for seed in 1, 2:
        config = "out=my results", "experiment=seeds.py", f"seed={seed}", "colour=red"
        snakemake(tmp_path, "copy", "--config", *config)
        assert read_netcdf(tmp_path / "my results/mine.nc").drawn == seed


def test_listing_the_rules_writes_nothing_and_needs_no_lock(tmp_path):
    with claim(tmp_path / "results"):
        before = set(tmp_path.glob("results/**/*"))
        rules = snakemake(tmp_path, "--snakefile", ROOT / "Snakefile", "--list-rules").split()
        assert set(tmp_path.glob("results/**/*")) == before
    assert {"compute_page_thresholds", "simulate_mfp_localization"} <= set(rules)
    assert not [rule for rule in rules if rule.startswith("_")]
