"""A user's own study, and the safety of their files, through the workflow."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import pingfield
from pingfield import studies
from pingfield.errors import InputError
from pingfield.io.netcdf import read_netcdf
from pingfield.pipeline.config import load_config
from pingfield.pipeline.plan import Plan
from pingfield.pipeline.receipts import Receipts
from pingfield.pipeline.recipes import Recipe
from pingfield.report.sections import sections
from pingfield.runtime import own
from pingfield.runtime.resources import ROOT

STUDY = '''"""Squares <b>and</b> cubes."""
import xarray as xr
from helper import SCALE
from pingfield.claims.verdicts import judge_number
from pingfield.settings import Settings

class Parameters(Settings):
    side_m: float = 2

def run(parameters, seed):
    return xr.Dataset({"area": SCALE * parameters.side_m**3 / parameters.side_m})

def cube(parameters: Parameters, seed):
    return xr.Dataset({"volume": parameters.side_m**3})

def judge(my_study, cube):
    yield judge_number("A", "Area", 4, my_study.area)
    yield judge_number("V", "Volume", 9, cube.volume)
'''
FIGURE = '''
from pingfield.figures import catalogue, style

@catalogue.figure("square")
def draw(my_study):
    """Nothing."""
    return style.blank()
'''
RUN = "reproduce", "my_study", "--config", "my files/config.yaml", "--cores", "1"


def write_study(folder):
    (folder / "my files").mkdir()
    (folder / "my files/my study.py").write_text(STUDY)
    (folder / "my files/helper.py").write_text("SCALE = 1\n")
    (folder / "my files/config.yaml").write_text("experiment: my study.py\n")
    return str(folder / "my files/my study.py")


@pytest.fixture(scope="module")
def finished(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("study")
    write_study(folder)
    done = command(*RUN, cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    """The finished run, which is put back afterwards."""
    shutil.copytree(finished, tmp_path / "copy")
    yield finished
    shutil.rmtree(finished)
    shutil.copytree(tmp_path / "copy", finished)


def test_a_study_has_its_own_section(finished):
    claims = pd.read_csv(finished / "results/claims.csv")
    assert claims[["id", "ours", "verdict", "section"]].to_numpy().tolist() == [
        ["A", 4, "reproduced", "my_study"],
        ["V", 8, "differs", "my_study"],
    ]
    assert "Squares &lt;b&gt;and" in (finished / "results/report.html").read_text("utf-8")
    assert not (finished / "my files/__pycache__").exists()


def test_a_changed_experiment_reruns_alone(folder, command):
    (folder / "my files/config.yaml").write_text("experiment: my study.py\ncube: {side_m: 3}\n")
    plan = command(*RUN, "--", "-n", cwd=folder).stdout
    assert "for cube" in plan
    assert "for my_study" not in plan


def test_a_figure_that_is_no_longer_drawn_is_removed_unless_edited(folder, command):
    study = folder / "my files/my study.py"
    study.write_text(STUDY + FIGURE)
    assert command(*RUN, cwd=folder).returncode == 0
    (pdf,), (png,) = (folder.glob(f"results/figures/**/*.{kind}") for kind in ("pdf", "png"))
    pdf.write_text("edited")
    pdf.with_name("mine.png").write_bytes(png.read_bytes())
    study.write_text(STUDY + FIGURE.replace('"square"', '"area"'))
    assert command(*RUN, cwd=folder).returncode == 0
    left = {path.name for path in pdf.parent.iterdir()}
    assert left == {"area.pdf", "area.png", "square.pdf", "mine.png"}


def test_a_damaged_result_is_made_again(folder, command):
    path = folder / "results/data/cube.nc"
    path.write_bytes(path.read_bytes()[:100])
    assert command(*RUN, cwd=folder).returncode == 0
    assert read_netcdf(path).volume == 8


def test_a_file_of_the_users_is_not_overwritten(tmp_path, command):
    write_study(tmp_path)
    (tmp_path / "results").mkdir()
    (tmp_path / "results/report.html").write_text("my thesis")
    done = command(*RUN, cwd=tmp_path)
    assert done.returncode == 1
    assert "report.html would be overwritten" in done.stderr
    assert (tmp_path / "results/report.html").read_text() == "my thesis"


def test_an_error_is_shown_with_the_users_line(folder, command):
    (folder / "my files/config.yaml").write_text("experiment: my study.py\nmy_study: {side_m: 0}\n")
    done = command(*RUN, cwd=folder)
    assert done.returncode == 1
    assert "my study.py, line 11: ZeroDivisionError" in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_a_dry_run_writes_nothing(tmp_path, command):
    assert command("reproduce", "--", "-n", cwd=tmp_path).returncode == 0
    assert "compute_page_range" in command("reproduce", "--", "--list-rules", cwd=tmp_path).stdout
    assert pingfield.sweep("pfa_window", out=tmp_path, snakemake_args=["-n"]).new_points > 0
    assert not any(tmp_path.iterdir())


def test_only_a_file_that_it_imports_changes_a_studys_fingerprint(tmp_path):
    source = write_study(tmp_path)

    def result():
        experiment = studies.load(source)
        parameters = experiment.model()
        return Recipe.of(experiment, parameters, 1).fingerprint, experiment.run(parameters, 1).area

    fingerprint, area = result()
    (tmp_path / "my files/notes.py").write_text("SCALE = 5\n")
    assert result() == (fingerprint, area)
    (tmp_path / "my files/helper.py").write_text("SCALE = 10\n")
    assert result()[0] != fingerprint
    assert result()[1] == 10 * area


def test_a_module_that_only_this_process_can_find_reaches_the_jobs(tmp_path, monkeypatch):
    package = tmp_path / "lab_methods"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "helper.py").write_text("SCALE = 1\n")
    (package / "shapes.py").write_text(STUDY.replace("from helper", "from .helper"))
    monkeypatch.syspath_prepend(tmp_path)
    sweep = {"experiment": "lab_methods.shapes:cube", "axes": {"side_m": [1, 2]}}
    assert pingfield.sweep(sweep, out=tmp_path, batches=1).volume.values.tolist() == [1, 8]
    assert {Path(file).stem for file in own.files_of("lab_methods.shapes")} == {
        "__init__",
        "helper",
        "shapes",
    }

    point, *_ = tmp_path.rglob("*.point")
    point.write_bytes(point.read_bytes()[:-9])
    (tmp_path / "sweeps/cube.csv").write_text("my notes")
    assert pingfield.sweep(sweep, out=tmp_path, snakemake_args=["-n"]).new_points == 1
    with pytest.raises(InputError, match=r"cube\.csv would be overwritten"):
        pingfield.sweep(sweep, out=tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.py", "x = (\n", r"a\.py, line 1: SyntaxError"),
        ("a.py", "\nimport absent_module\n", r"a\.py, line 2: ModuleNotFoundError"),
        ("a.py", "def run(parameters, seed): ...\n", "needs a class Parameters"),
        ("a.py", "from pingfield.settings import Settings as Parameters\n", "needs run"),
        ("page.py", "", "'page' is taken"),
    ],
)
def test_a_faulty_study_is_one_message(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        load_config({"experiment": str(tmp_path / name)})


def test_the_example_study_reproduces_its_four_run_lengths():
    study = studies.Study(str(ROOT / "examples/run_lengths.py"))
    (experiment,) = study.experiments
    claims = study.module.judge(experiment.run(experiment.model(), 1))
    assert [claim.verdict for claim in claims] == ["reproduced"] * 4


def test_a_study_needs_neither_claims_nor_figures(tmp_path):
    source = write_study(tmp_path)
    Path(source).write_text(STUDY.partition("def judge")[0])
    plan = Plan(load_config({"experiment": source}), Receipts(tmp_path), ["my_study"])
    assert plan.reported == ["my_study", "cube"]
    assert sections(plan.config.studies, {})[0].claims == []


def test_results_without_receipts_are_rerun_and_nothing_there_is_lost(folder, command):
    out = folder / "results"
    shutil.rmtree(out / ".pingfield")
    (out / "claims.csv").write_text("my notes")
    earlier = (out / "data/cube.nc").read_bytes()
    assert command(*RUN, cwd=folder).returncode == 0
    (kept,) = out.glob("replaced/*")
    assert (kept / "claims.csv").read_text() == "my notes"
    assert (kept / "data/cube.nc").read_bytes() == earlier
    assert len(pd.read_csv(out / "claims.csv")) == 2


def test_an_edited_table_stops_only_a_run_that_would_overwrite_it(folder, command):
    (folder / "results/claims.csv").write_text("my notes")
    done = command(*RUN, cwd=folder)
    assert (done.stdout, done.stderr) == ("The report is results/report.html\n", "")
    forced = command(*RUN, "--", "--forcerun", "compute_cube", cwd=folder)
    assert "claims.csv would be overwritten" in forced.stderr.splitlines()[-1]
    assert (folder / "results/claims.csv").read_text() == "my notes"
