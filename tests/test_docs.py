"""The manual's examples run and print what it shows, and its links lead somewhere."""

import io
import os
import re
import subprocess
import sys
from contextlib import redirect_stdout
from decimal import Decimal
from pathlib import Path

import pytest

from pingfield.runtime.resources import ROOT

PAGES = sorted((ROOT / "docs").glob("*.md"))
# A block of code, and the text block that may follow it directly, which shows what it prints.
EXAMPLE = re.compile(r"^```(python|bash)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.S | re.M)
# Rounding sends a sampler another way on another processor, so from here on only words must match.
SAMPLER = re.compile(r"pingfield[ .](locate|invert|track)\b|gibbs\.sample")
NUMBER = r"-?\d+(?:\.\d*)?(?:e[-+]?\d+)?"
ELLIPSES = "...", "…"


def examples(page):
    return EXAMPLE.findall(page.read_text("utf-8"))


def same_word(shown, printed, sampled):
    """A number may be off by one in its last decimal, or by 0.01%."""
    if not (re.fullmatch(NUMBER, shown) and re.fullmatch(NUMBER, printed)):
        return shown == printed
    last_digit = 10.0 ** Decimal(shown).as_tuple().exponent * (not shown.lstrip("-").isdigit())
    slack = max(1.01 * last_digit, 1e-4 * abs(float(shown)))
    return sampled or abs(float(shown) - float(printed)) <= slack


def matches(shown, printed, sampled=False):
    """Spacing is free, an ellipsis stands for anything, and a page may leave out all notes."""
    shown, printed = (re.sub(r"note: compiling .*", "", text) for text in (shown, printed))
    if "note: " not in shown:
        printed = re.sub(r"^note: .*", "", printed, flags=re.M)
    shown, printed = (re.findall(rf"\.\.\.|{NUMBER}|\w+|\S", text) for text in (shown, printed))
    ends = {0}  # Each is a count of printed words that those shown so far can stand for.
    for word in shown:
        if word in ELLIPSES and ends:
            ends = set(range(min(ends), len(printed) + 1))
        else:
            ends = {n + 1 for n in ends - {len(printed)} if same_word(word, printed[n], sampled)}
    return len(printed) in ends


def output_of(language, code, namespace):
    if language == "python":
        with redirect_stdout(io.StringIO()) as printed:
            exec(code, namespace)
        return printed.getvalue()
    done = subprocess.run(["bash", "-ec", "exec 2>&1\n" + code], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_the_examples_print_what_is_shown(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")  # Notes then come where a terminal shows them.
    if any("PINGFIELD_DATA" in code for _, code, _ in examples(page)):
        request.getfixturevalue("shared")
    else:  # As for most users, whose runs then leave the sea trials out.
        monkeypatch.delenv("PINGFIELD_DATA", raising=False)
    namespace, sampled, stale = {"__name__": __name__}, False, []
    for language, code, shown in examples(page):
        sampled |= bool(SAMPLER.search(code))
        printed = output_of(language, code, namespace)
        if shown and not matches(shown, printed, sampled):
            stale.append(f"{page.name} shows\n{shown}but its example prints\n{printed}")
    if stale:
        pytest.fail("\n".join(stale), pytrace=False)


def test_only_last_digits_may_differ():
    shown = "h  pfa\n29.37  1e-03\n...\n5 pings"
    assert matches(shown, "h pfa\n29.38 0.001\n7 8\n5 pings\nnote: beware")
    for old, new in ("29.37", "29.39"), ("pfa", "pd"), ("5 ", "6 "), ("pings", "pings more"):
        assert not matches(shown, shown.replace(old, new))
    assert matches("2343 m", "2351 m", sampled=True)
    assert not matches("2343 m", "2.3 km", sampled=True)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.S | re.M)


def anchors(page):
    """Those that GitHub makes of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_and_pictures_lead_somewhere():
    broken = []
    for page in *ROOT.glob("*.md"), ROOT / "results/README.md", *PAGES:
        for path, anchor in re.findall(
            r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', prose(page)
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_workflow_page_lists_the_rules():
    rules = "".join(path.read_text("utf-8") for path in (ROOT / "workflow/rules").iterdir())
    named = re.findall(r'^rule (\w+)|name:\n.*"([a-z]+_)', rules, re.M)
    defined = {name or f"{prefix}NAME" for name, prefix in named}
    table = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/workflow.md").read_text("utf-8"), re.M)
    assert set(re.findall(r"`(\w+)`", "".join(table))) == defined
