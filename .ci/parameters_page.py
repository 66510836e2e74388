"""docs/parameters.md: each experiment's keys, from its model, and results, from results.yaml."""

import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

import xarray as xr
import yaml

import pingfield
from pingfield import studies
from pingfield.report.parameters import describe

PAGE = Path(__file__).parents[1] / "docs" / "parameters.md"
RESULTS = yaml.safe_load(Path(__file__).with_name("results.yaml").read_text("utf-8"))
HEAD = """# Experiments: their keys and results

`make reference` writes this page. The defaults are the `paper` preset, which a
[config](reference.md#config) changes; † marks a value that we had to assume. A result's dimensions
are mostly named after the keys that list values. A simulated result has its 95% interval in
`NAME_low` and `NAME_high`.
"""
TARGETS = "page", "mfp", "extras", "validation", "measured"
# The base models whose keys are stated once, with the heading of each.
SHARED = {
    "page._design.Design": "Bias",
    "page._design.SstDesign": "SST design",
    "page._stand_in.Sonar": "Sonar",
    "page._stand_in.Scene": "Echoes",
    "page._comparison.Comparison": "Detectors",
    "page._waveguide.Geometry": "Waveguide",
    "mfp._search.Search": "Search",
    "mfp._scenario.Site": "Site",
    "mfp._scenario.Placement": "Source",
    "mfp._scenario.Scenario": "Tones",
    "mfp._monte_carlo.Scoring": "Scoring",
    "mfp._cases.Comparison": "Cases",
}
# What the commands' own help explains is not explained again.
COMMANDS = "detect", "locate", "track"


def link(heading):
    return f"[{heading}](#{heading.strip('`').lower().replace(' ', '-')})"


def described(model):
    """A base model may leave a key's default to each experiment."""
    required = [name for name, field in model.model_fields.items() if field.is_required()]
    keys = describe(model.model_construct(**dict.fromkeys(required)))
    return [each for each in keys if each.key not in required]


def keys(model, headings):
    """The headings of the bases of `model`, its new defaults for their keys, and its own keys."""
    bases = [each for each in model.__mro__[1:] if each in headings]
    inherited = {each for base in bases for each in described(base)}
    explained = {(each.key, each.meaning) for each in inherited}
    changed, added, options = [], [], {}
    for each in described(model):
        setting = f"`{each.key}: {each.value}`" + "†" * each.assumed
        if (each.key, each.meaning) in explained:
            changed += [setting] * (each not in inherited)
        elif command := next((c for c in COMMANDS if (each.key, each.meaning) in help_of(c)), None):
            options.setdefault(command, []).append(setting)
        else:
            added.append(f"- {setting} {each.meaning}")
    added += [f"- As for [`{c}`]({c}.md): {', '.join(each)}." for c, each in options.items()]
    return [headings[base] for base in bases], changed, [*added, ""] if added else []


@cache
def help_of(command):
    return {(each.key, each.meaning) for each in described(getattr(pingfield, command).model)}


def section(experiment, headings):
    bases, changed, added = keys(experiment.model, headings)
    yield from [f"### `{experiment.name}`", ""]
    if experiment.name != experiment.study.name:
        yield from [f"{link(bases[0])}, with {', '.join(changed)}.", ""]
        return
    yield from [experiment.study.title, ""]
    if bases:
        taken = ", ".join(map(link, bases))
        yield from [f"Shared keys: {taken}{'; with ' * bool(changed)}{', '.join(changed)}.", ""]
    yield from [*added, f"**Results.** {RESULTS[experiment.name].strip()}", ""]


def page():
    experiments = [studies.load(name) for name in sorted(studies.names())]
    shared = {resolve_name(f"{studies.__name__}.{name}"): each for name, each in SHARED.items()}
    headings = shared | {each.model: f"`{each.name}`" for each in experiments}
    lines = [HEAD]
    for target in TARGETS:
        lines += [f"## Target `{target}`", ""]
        lines += [line for e in experiments if e.target == target for line in section(e, headings)]
    lines += ["## Shared keys", ""]
    for model, heading in shared.items():
        _, changed, added = keys(model, headings)
        lines += [f"### {heading}", "", *(f"- {each}" for each in changed), *added]
    return "\n".join(lines)


def patterns(study):
    """The names in a study's results, and in those of the experiments and pages that they link."""
    text = RESULTS[study]
    for file, anchor in re.findall(r"\]\(([\w.-]*)#?([\w-]*)\)", text):
        text += (PAGE.parent / file).read_text("utf-8") if file else RESULTS.get(anchor, "")
    return re.findall(r"`(\w[\w*]*|\*\w[\w*]*)`", text)


def undescribed(folder):
    """The variables in a results folder's data that the page does not name."""
    paths = [Path(folder, "data", f"{name}.nc") for name in studies.names()]
    if not (paths := [path for path in paths if path.exists()]):
        raise FileNotFoundError(f"{folder} has no data")
    for path in paths:
        known = patterns(studies.load(path.stem).study.name)
        with xr.open_dataset(path, auto_complex=True) as data:
            for name in data:
                estimate = re.sub(r"_(low|high)(?=_|$)", "", name)
                if name not in known and not any(fnmatchcase(estimate, each) for each in known):
                    yield f"{path.stem}.{name}"
