"""Write docs/python.md from the docstrings, or check that it is current.

Usage: python_page.py check|refresh
"""

import ast
import inspect
import re
import sys
import textwrap
from functools import cache
from importlib import import_module
from pathlib import Path

import pingfield
from pingfield.api._detect_options import Options
from pingfield.io.array_data import Reading
from pingfield.report.parameters import describe

PAGE = Path(__file__).parents[1] / "docs" / "python.md"
HEAD = """# Python reference

`make reference` writes this page from the docstrings. Each command is a function of the same name,
and each of its options is a keyword that ends in its unit: `--sample-rate` is `sample_rate_hz`.
Bad input raises `pingfield.errors.InputError`, which is a `ValueError`; a file that cannot be
opened raises Python's own `OSError`. A long call shows a progress bar on a terminal or in a
notebook. Where a function takes `progress`, you can give it a function of your own in its place.
"""
KEYWORDS = {"detect": Options, "locate": Reading}
MODULES = {
    "ocean": "",
    "io": "environments casts",
    "active": "pulses simulation normalizers bias detectors contract page_theory "
    "matched_filter_theory calibration sonar_equation",
    "mfp": "observation replicas simulation processors posterior known_spectrum gibbs scoring tow",
    "claims": "verdicts",
}


@cache
def manual_words():
    """A part is listed if the manual or an example uses it. The others may change."""
    pages = {*PAGE.parent.glob("*.md"), *PAGE.parents[1].glob("examples/*.py")} - {PAGE}
    return {word for page in pages for word in re.findall(r"\w+", page.read_text("utf-8"))}


def call(function):
    """The signature as it is written in the source, without its types."""
    if inspect.isclass(function):
        return function.__name__
    tree = ast.parse(textwrap.dedent(inspect.getsource(inspect.unwrap(function))))
    arguments = tree.body[0].args
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    shown = ast.unparse(arguments).replace("lambda fraction: None", "None")
    return f"{function.__name__}({shown})"


def row(*cells):
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def command(name):
    function = getattr(pingfield, name)
    text, _, returns = inspect.getdoc(function).partition("\n\nReturns:\n")
    summary, _, arguments = text.partition("\n\nArgs:\n")
    signature = textwrap.fill(f"pingfield.{call(function)}", 100, subsequent_indent="    ")
    yield from [f"## `{name}`", "", "```text", signature, "```", "", summary, ""]
    yield from [row("Argument", "Meaning"), "| --- | --- |"]
    for entry in re.split(r"\n(?= {4}\S)", arguments):
        names, _, meaning = entry.partition(": ")
        yield row(f"`{names.strip()}`", meaning)
    if name in KEYWORDS:
        yield from ["", row("Further keyword", "Default", "Meaning"), "| --- | --- | --- |"]
        for each in describe(KEYWORDS[name]()):
            yield row(f"`{each.key}`", each.value.replace("null", ""), each.meaning)
    if returns:
        yield from ["", "**Returns.** " + textwrap.dedent(returns)]
    yield ""


def module(name):
    found = import_module(name)
    yield from [f"### `{name}`", "", inspect.getdoc(found).partition("\n\n")[0], ""]
    yield from [row("Name", "Meaning"), "| --- | --- |"]
    lazy = {key: getattr(found, key) for key in getattr(found, "__all__", ())}
    for key, value in (lazy | vars(found)).items():
        own = key in getattr(found, "__all__", ()) or getattr(value, "__module__", "") == name
        public = key[0] != "_" and (
            inspect.isfunction(inspect.unwrap(value)) or inspect.isclass(value)
        )
        if own and public and key in manual_words() and value.__doc__:
            yield row(f"`{call(value)}`", value.__doc__.partition("\n\n")[0])
    yield ""


def page():
    lines = [HEAD, *(line for name in pingfield.__all__ for line in command(name))]
    lines += ["## The parts", "", "`help()` on any of these gives its shapes and units.", ""]
    for package, names in MODULES.items():
        for name in names.split() or [""]:
            lines += module(f"pingfield.{package}.{name}".rstrip("."))
    return "\n".join(lines)


if __name__ == "__main__":
    if sys.argv[1] == "refresh":
        PAGE.write_text(page(), "utf-8")
    elif PAGE.read_text("utf-8") != page():
        sys.exit(f"{PAGE.name} is stale. Run `python .ci/python_page.py refresh`.")
