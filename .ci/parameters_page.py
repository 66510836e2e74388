"""docs/parameters.md: each experiment's keys, from its model, and results, from results.yaml."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

import xarray as xr
import yaml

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
    "Design": "Bias",
    "SstDesign": "SST design",
    "Sonar": "Sonar",
    "Scene": "Echoes",
    "Search": "Search",
    "Site": "Site",
    "Placement": "Source",
    "Scenario": "Tones",
    "Scoring": "Scoring",
    "SearchPlan": "Inference",
    "Comparison": "Cases",
}


def link(heading):
    return f"[{heading}](#{heading.strip('`').lower().replace(' ', '-')})"


def described(model):
    """A base model may leave a key's default to each experiment."""
    required = [name for name, field in model.model_fields.items() if field.is_required()]
    keys = describe(model.model_construct(**dict.fromkeys(required)))
    return [each for each in keys if each.key not in required]


def keys(model, headings):
    """The keys that `model` adds to those of its bases that have `headings`, and new defaults."""
    bases = [each for each in model.__mro__[1:] if each in headings]
    inherited = {each for base in bases for each in described(base)}
    explained = {(each.key, each.meaning) for each in inherited}
    changed, added = [], []
    for each in described(model):
        setting = f"`{each.key}: {each.value}`" + "†" * each.assumed
        if (each.key, each.meaning) not in explained:
            added.append(f"- {setting} {each.meaning}")
        elif each not in inherited:
            changed.append(setting)
    if bases and model.__name__ not in SHARED:
        if twin := [base for base in bases if base.__name__ not in SHARED]:
            bases = twin
        taken = ", ".join(link(headings[base]) for base in bases)
        yield from [f"Keys of {taken}{', with ' * bool(changed)}{', '.join(changed)}.", ""]
    if added:
        yield from [*added, ""]


def page():
    experiments = [studies.load(name) for name in sorted(studies.names())]
    bases = {base.__name__: base for each in experiments for base in each.model.__mro__}
    shared = {bases[name]: heading for name, heading in SHARED.items()}
    headings = shared | {each.model: f"`{each.name}`" for each in experiments}
    lines = [HEAD]
    for target in TARGETS:
        lines += [f"## Target `{target}`", ""]
        for each in (each for each in experiments if each.target == target):
            first = each.name == each.study.name
            lines += [f"### `{each.name}`", "", *[each.study.title, ""] * first]
            lines += keys(each.model, headings)
            results = RESULTS[each.name] if first else f"Those of `{each.study.name}`."
            lines += [f"**Results.** {results.strip()}", ""]
    lines += ["## Shared keys", ""]
    for model, heading in shared.items():
        lines += [f"### {heading}", "", *keys(model, headings)]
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
