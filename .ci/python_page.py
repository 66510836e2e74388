"""Write docs/python.md and parameters.md from the models and docstrings, or check them.

Usage: python_page.py check|refresh [RESULTS-FOLDER]...

Each variable in the folders' data must be described on parameters.md.
"""

import inspect
import re
import sys
import textwrap
from functools import cache
from importlib import import_module
from pathlib import Path

import parameters_page

import pingfield
from pingfield.cli.flags import flags
from pingfield.runtime.units import split_unit

PAGE = Path(__file__).parents[1] / "docs" / "python.md"
HEAD = """# Python reference

`make reference` writes this page. Each command is a function of the same name. `help()` on it gives
each keyword's meaning, default and limits, as `--help` does for its flags. A flag is its keyword
without the unit: `--sound-speed` is `sound_speed_m_s`. `None` stands for a keyword's default.

Bad input raises `pingfield.errors.InputError`, a `ValueError` whose `field` names the keyword at
fault, if there is one. A file that cannot be opened raises `OSError`. In place of their progress
bar, `detect`, `invert`, `locate`, `modes` and `track` take `progress`, which is called with the
fraction done.
"""
PARTS = "Each is in a module of `pingfield`, and `help()` gives its arguments, shapes and units."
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
    """The signature without its types and its optional keywords."""
    every = inspect.signature(function).parameters.values()
    shown = [p for p in every if p.kind != p.KEYWORD_ONLY or p.default is p.empty]
    bare = str(inspect.Signature([each.replace(annotation=each.empty) for each in shown]))
    return function.__name__ + bare[:-1] + ", ..." * (len(shown) < len(every)) + ")"


def command(name):
    function = getattr(pingfield, name)
    text, _, returns = inspect.getdoc(function).partition("\n\nReturns:\n")
    model = getattr(function, "model", None)
    summary = text.partition("\n\n")[0]
    yield from [f"## `{name}`", "", f"`{call(function)}`: {summary}", ""]
    if model and (notes := [*flag_notes(model)]):
        yield from [f"In the shell, {', '.join(notes)}.", ""]
    if returns:
        yield from ["**Returns.** " + textwrap.dedent(returns), ""]


def flag_notes(model):
    """The flags that are not simply their keyword without its unit."""
    for name, flag in flags(model).items():
        if flag[2:].replace("-", "_") != split_unit(name)[0]:
            yield f"`{name}` is `{flag}`"


def module(name):
    found = import_module(name)
    lazy = {key: getattr(found, key) for key in getattr(found, "__all__", ())}
    parts = [
        f"`{key}`"
        for key, value in (lazy | vars(found)).items()
        if (key in lazy or getattr(value, "__module__", "") == name)
        and (inspect.isfunction(inspect.unwrap(value)) or inspect.isclass(value))
        and key[0] != "_"
        and key in manual_words()
        and value.__doc__
    ]
    return f"- **{name.removeprefix('pingfield.')}:** {', '.join(parts)}"


def page():
    lines = [HEAD, *(line for name in pingfield.__all__ for line in command(name))]
    lines += ["## The parts", "", PARTS, ""]
    for package, names in MODULES.items():
        lines += [module(f"pingfield.{package}.{n}".rstrip(".")) for n in names.split() or [""]]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for path, write in {parameters_page.PAGE: parameters_page.page, PAGE: page}.items():
        if sys.argv[1] == "refresh":
            path.write_text(write(), "utf-8")
        elif path.read_text("utf-8") != write():
            sys.exit(f"{path.name} is stale. Run `python .ci/python_page.py refresh`.")
    if missing := [name for folder in sys.argv[2:] for name in parameters_page.undescribed(folder)]:
        sys.exit(f"Describe these results in .ci/results.yaml: {', '.join(missing)}")
