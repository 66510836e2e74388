"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pingfield.report.parameters import reference_page
from pingfield.resources import ROOT

PAGES = sorted((ROOT / "docs").glob("*.md"))


def examples(page):
    return re.findall(r"^```(python|bash)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    if "PINGFIELD_DATA" in "".join(code for _, code in examples(page)):
        request.getfixturevalue("shared")
    else:  # As for most users, whose runs then leave the sea trials out.
        monkeypatch.delenv("PINGFIELD_DATA", raising=False)
    namespace = {"__name__": __name__}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
        else:
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr


def test_links_lead_somewhere():
    for page in ROOT / "README.md", *PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_the_parameter_reference_is_current():
    assert (ROOT / "docs/parameters.md").read_text("utf-8") == reference_page(), "make reference"


def test_the_workflow_page_lists_the_rules():
    rules = "".join(path.read_text("utf-8") for path in (ROOT / "workflow/rules").iterdir())
    defined = set(re.findall(r"^(?:rule|use rule \w+ as) ([a-z]\w+)", rules, re.M))
    table = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/workflow.md").read_text("utf-8"), re.M)
    assert set(re.findall(r"`(\w+)`", "".join(table))) == defined
