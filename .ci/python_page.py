"""Write docs/python.md and parameters.md from the models and docstrings, or check them.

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
from pingfield.cli.flags import flags
from pingfield.report.parameters import reference_page

PAGE = Path(__file__).parents[1] / "docs" / "python.md"
HEAD = """# Python reference

`make reference` writes this page from the options' models and the docstrings. Each command is a
function of the same name, and each of its flags is a keyword that ends in its unit. `None` stands
for a keyword's default.

Bad input raises `pingfield.errors.InputError`, which is a `ValueError`. If one keyword's value is
at fault, the error's `field` names it. A file that cannot be opened raises Python's own `OSError`.

A long call shows a progress bar on a terminal or in a notebook. In its place, `detect`, `invert`,
`locate`, `modes` and `track` take `progress`, a function that is called with the fraction done.
"""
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
    return f"{function.__name__}({ast.unparse(arguments)})"


def row(*cells):
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def command(name):
    function = getattr(pingfield, name)
    text, _, returns = inspect.getdoc(function).partition("\n\nReturns:\n")
    summary, _, arguments = text.partition("\n\nArgs:\n")
    if model := getattr(function, "model", None):
        signature, table = f"{name}({', '.join([*model.positional, '...'])})", options(model)
    else:
        entries = (entry.split(": ", 1) for entry in re.split(r"\n(?= {4}\S)", arguments))
        signature, table = call(function), [row("Argument", "Meaning"), "| --- | --- |"]
        table += [row(f"`{names.strip()}`", meaning) for names, meaning in entries]
    yield from [f"## `{name}`", "", "```text", f"pingfield.{signature}", "```", "", summary, ""]
    yield from table
    if returns:
        yield from ["", "**Returns.** " + textwrap.dedent(returns)]
    yield ""


def options(model):
    yield from [row("Keyword", "Flag", "Default", "Allowed", "Meaning"), row(*["---"] * 5)]
    named, defaults = flags(model), model.defaults()
    for each in model.declared():
        flag = f"`{named[each.name]}`" if each.name in named else ""
        default = defaults.get(each.name, "*required*")
        shown = "" if default in (None, (), {}) else str(default)
        yield row(f"`{each.name}`", flag, shown, each.allowed, " ".join(each.paragraphs))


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
    for path, text in {PAGE: page(), PAGE.with_name("parameters.md"): reference_page()}.items():
        if sys.argv[1] == "refresh":
            path.write_text(text, "utf-8")
        elif path.read_text("utf-8") != text:
            sys.exit(f"{path.name} is stale. Run `python .ci/python_page.py refresh`.")
