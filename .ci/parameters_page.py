"""docs/parameters.md: each experiment's keys, from its model, and results, from results.yaml."""

import re
from collections import Counter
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
[config](reference.md#config) changes; † marks a value that we had to assume. A link among the keys
stands for [a group](#groups-of-keys), and [keys that recur](#common-keys) are explained once.

A result's dimensions are mostly named after the keys that list values. A simulated result has its
95% interval in `NAME_low` and `NAME_high`.
"""
PAPERS = "page", "mfp"
TARGETS = *PAPERS, "extras", "validation", "measured"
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
# These names say all that their descriptions do.
PLAIN = re.compile(
    r".*_(from|to|step|offset|phone)_m|(transmitter|receiver|target|track|loss\.water)_depth_m"
    r"|frequencies_hz|iterations|burn_in"
)
# What the commands' own help explains is not explained again.
COMMANDS = "detect", "locate", "track"


def link(heading):
    return f"[{heading}](#{heading.strip('`').lower().replace(' ', '-')})"


def described(model):
    """A base model may leave a key's default to each experiment."""
    required = [name for name, field in model.model_fields.items() if field.is_required()]
    keys = describe(model.model_construct(**dict.fromkeys(required)))
    return [each for each in keys if each.key not in required]


def setting(key):
    return f"`{key.key}: {key.value}`" + "†" * key.assumed


def sense(key):
    """A key means the same wherever it is nested."""
    return key.key.rpartition(".")[2], key.meaning


def keys(model, headings):
    """The headings of the bases of `model`, its new defaults for their keys, and its own keys."""
    bases = [each for each in model.__mro__[1:] if each in headings]
    inherited = {each for base in bases for each in described(base)}
    explained = {(each.key, each.meaning) for each in inherited}
    new = [each for each in described(model) if each not in inherited]
    changed = [each for each in new if (each.key, each.meaning) in explained]
    return [headings[base] for base in bases], changed, [e for e in new if e not in changed]


def command_of(key):
    return next((c for c in COMMANDS if (key.key, key.meaning) in help_of(c)), None)


def paper_of(name):
    return re.split(r"[._]", name)[0]


def common_keys(models, headings):
    """The shortest name of each key that recurs in `models`, with its commonest sense."""
    found = [each for model in models for each in keys(model, headings)[2]]
    found = [each for each in found if not (command_of(each) or PLAIN.fullmatch(each.key))]
    common = {}
    for each, count in Counter(map(sense, found)).most_common():
        if count > 1:
            common.setdefault(min((e.key for e in found if sense(e) == each), key=len), each)
    return dict(sorted(common.items()))


def key_lines(model, headings, common, with_bases=True):
    """A line of the keys that need no explanation here, and then a list of the others."""
    bases, changed, own = keys(model, headings)
    brief, listed, options = [*map(link, bases * with_bases), *map(setting, changed)], [], {}
    for each in own:
        if command := command_of(each):
            options.setdefault(command, []).append(setting(each))
        elif sense(each) in common.values() or PLAIN.fullmatch(each.key):
            brief.append(setting(each))
        else:
            listed.append(f"- {setting(each)} {each.meaning}")
    listed += [f"- As for [`{c}`]({c}.md): {', '.join(each)}." for c, each in options.items()]
    return [f"Keys: {', '.join(brief)}.", ""] * bool(brief) + [*listed, ""] * bool(listed)


@cache
def help_of(command):
    return {(each.key, each.meaning) for each in described(getattr(pingfield, command).model)}


def section(experiment, headings, common):
    yield from [f"### `{experiment.name}`", ""]
    if experiment.name != experiment.study.name:
        bases, changed, _ = keys(experiment.model, headings)
        yield from [f"{link(bases[0])}, with {', '.join(map(setting, changed))}.", ""]
        return
    yield from [experiment.study.title, "", *key_lines(experiment.model, headings, common)]
    yield from [f"**Results.** {RESULTS[experiment.name].strip()}", ""]


def page():
    experiments = [studies.load(name) for name in sorted(studies.names())]
    groups = {name: resolve_name(f"{studies.__name__}.{name}") for name in SHARED}
    models = groups | {each.name: each.model for each in experiments}
    headings = {model: SHARED.get(name, f"`{name}`") for name, model in models.items()}
    common = {
        paper: common_keys([m for name, m in models.items() if paper_of(name) == paper], headings)
        for paper in PAPERS
    }
    lines = [HEAD]
    for target in TARGETS:
        lines += [f"## Target `{target}`", ""]
        for each in (e for e in experiments if e.target == target):
            lines += section(each, headings, common.get(paper_of(each.name), {}))
    lines += ["## Groups of keys", ""]
    for name, model in groups.items():
        lines += [f"### {SHARED[name]}", ""]
        lines += key_lines(model, headings, common[paper_of(name)], with_bases=False)
    lines += ["## Common keys", ""]
    for paper, names in common.items():
        lines += [f"### In `{paper}_` experiments", ""]
        lines += [*(f"- `{name}` {meaning}" for name, (_, meaning) in names.items()), ""]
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
