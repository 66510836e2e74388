"""Which files a run makes, and from which recipes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from pingfield.errors import InputError
from pingfield.figures.catalogue import Drawing, sweep_drawing
from pingfield.pipeline import layout
from pingfield.pipeline.config import Config
from pingfield.pipeline.digests import code_digest, digest
from pingfield.pipeline.receipts import Receipts
from pingfield.pipeline.recipes import Recipe, users_files
from pingfield.pipeline.sweeps.definition import read_sweep
from pingfield.report.document import Front, report_files
from pingfield.runtime.reads import file_digest
from pingfield.runtime.resources import PACKAGE, PAPERS
from pingfield.settings import unknown
from pingfield.studies import Experiment, Study, built_in


@dataclass(frozen=True)
class Step:
    """A recipe, the files that its jobs write, and those of other steps that they need.

    Files are named relative to the output folder.
    """

    recipe: Recipe
    outputs: list[str]
    inputs: list[str]

    @property
    def name(self) -> str:
        return self.recipe.name


class Plan:
    """The steps under one config: each result, each study's figures, and the report.

    A result is an experiment's or a sweep's. Those that `targets` need are `wanted`. The report
    covers these, and any other that is up to date, unless it is foreign to the config's project.
    """

    def __init__(self, config: Config, receipts: Receipts, targets: Iterable[str] | None) -> None:
        self.config, self._receipts = config, receipts
        self.results: dict[str, Step] = {}
        for name in config.results:
            self._add(name, ())
        self._needs = {study.name: self._needs_of(study) for study in config.studies}
        self.drawn = [
            *map(self._figures, config.all_studies),
            *map(self._sweep_figure, config.sweeps),
        ]
        self.figures = [step for step in self.drawn if step.outputs]
        for kind, word in ("drawings", "figures"), ("tables", "tables"):
            paths = Counter(each.path for s in config.all_studies for each in getattr(s, kind))
            for path in (path for path, count in paths.items() if count > 1):
                raise InputError(f"two {word} are named {path!r}; rename one")
        theirs = [*self._needs, *config.sweeps]
        project = [*theirs, *config.changed] if config.header.title else []
        if targets is None:
            measured = [n for n in self._of(["measured"]) if config.experiments[n].at_hand]
            targets = project or [*PAPERS, *measured, *theirs]
        config.check_targets(targets)
        wanted, at_home = self._of(targets), self._of(project or self.results)
        self.wanted = [name for name in config.results if name in wanted]
        self.reported = [
            name
            for name in config.results
            if name in wanted or (name in at_home and self.is_made(name))
        ]
        self.report = self._report()
        self.steps = [*self.results.values(), *self.figures, self.report]
        self.targets = {target: self._files_of(self._of([target])) for target in layout.TARGETS}

    def file_of(self, result: str) -> str:
        is_sweep = result in self.config.sweeps
        return layout.sweep_files(result)[0] if is_sweep else layout.data_file(result)

    def is_made(self, result: str) -> bool:
        """Whether the output folder holds it, up to date."""
        return self._receipts.made(self.file_of(result), self._fingerprint(result))

    def inputs_of(self, experiment: Experiment, waiting: tuple[str, ...] = ()) -> dict[str, Any]:
        """The file and the fingerprint of each result that an experiment takes as an argument."""
        for name in experiment.needs:
            self._check(name, f"{experiment.reference}: an experiment's")
            self._add(name, waiting)
        return {name: [self.file_of(name), self._fingerprint(name)] for name in experiment.needs}

    def _add(self, name: str, waiting: tuple[str, ...]) -> None:
        """Plan a result, after those that it needs. The `waiting` ones need it in turn."""
        if name in waiting:
            raise InputError(f"{' needs '.join([*waiting, name])}, so none of them can start")
        if name not in self.results:
            plan = self._sweep if name in self.config.sweeps else self._experiment
            recipe, outputs = plan(name, (*waiting, name))
            self.results[name] = Step(recipe, outputs, [f for f, _ in recipe.inputs.values()])

    def _experiment(self, name: str, waiting: tuple[str, ...]) -> tuple[Recipe, list[str]]:
        experiment, parameters = self.config.experiments[name], self.config.parameters[name]
        count = len(experiment.chunks(parameters)) if experiment.staged else 0
        chunks = [
            layout.chunk_file(stage, name, n) for stage in layout.STAGES for n in range(count)
        ]
        recipe = Recipe.of(experiment, parameters, self.config.header.seed)
        inputs = self.inputs_of(experiment, waiting)
        return replace(recipe, inputs=inputs), [*chunks, layout.data_file(name)]

    def _sweep(self, name: str, waiting: tuple[str, ...]) -> tuple[Recipe, list[str]]:
        sweep = read_sweep(self.config.sweeps[name], self.config)
        inputs = self.inputs_of(sweep.experiment, waiting)
        values, code = sweep.content, sweep.given(inputs).fingerprint
        recipe = Recipe(f"sweeps/{name}", str(sweep.folder), values, 0, code, {}, inputs)
        return recipe, layout.sweep_files(name)

    def _figures(self, study: Study) -> Step:
        code = code_digest(study.source) if study.built_in else code_digest()
        files = users_files([] if study.built_in else [study.source])
        name = f"figures/{study.name}" if study.built_in else f"figures/own_{study.name}"
        return self._drawn(Recipe(name, study.source, {}, 0, code, files), study.drawings)

    def _sweep_figure(self, name: str) -> Step:
        code = code_digest("pingfield.figures.sweep")
        recipe = Recipe(f"figures/sweep_{name}", "", {"sweep": name}, 0, code, {})
        return self._drawn(recipe, [sweep_drawing(name)])

    def _drawn(self, recipe: Recipe, drawings: list[Drawing]) -> Step:
        look = self.config.header.figures
        files = {name: self.file_of(name) for each in drawings for name in each.datasets}
        values = recipe.values | {"figures": look.model_dump(mode="json"), "results": files}
        outputs = [file for each in drawings for file in look.files(each.stem)]
        return Step(replace(recipe, values=values), outputs, sorted(files.values()))

    def _report(self) -> Step:
        config = self.config
        sources = [s.source for s in config.studies if self._needs[s.name] <= {*self.reported}]
        code = code_digest("pingfield.report.document", *(each.source for each in built_in()))
        code = digest([code, file_digest(PACKAGE / "report" / "report.html.jinja")])
        tables = [
            table
            for study in [*built_in(), *map(Study, sources)]
            for table in study.tables
            if set(table.datasets) <= set(self.reported)
            if table.caption or not study.built_in or all(map(self._is_default, table.datasets))
        ]
        values = {
            "results": {name: self.file_of(name) for name in self.reported},
            "studies": sources,
            "tables": [table.path for table in tables],
            "front": config.header.model_dump(mode="json", include={*Front.model_fields}),
        }
        recipe = Recipe("report/all", "", values, 0, code, users_files(sources))
        outputs = [*report_files(self.reported), *(file for t in tables for file in t.files)]
        return Step(recipe, outputs, self._files_of(self.reported))

    def _is_default(self, experiment: str) -> bool:
        """A built-in table without a caption is the manual's, and is written for the defaults."""
        return self.config.parameters[experiment] == self.config.experiments[experiment].model()

    def _fingerprint(self, result: str) -> str:
        return self.results[result].recipe.fingerprint

    def _files_of(self, names: Iterable[str]) -> list[str]:
        """The data of these results, and each figure that needs no other."""
        data = sorted(map(self.file_of, names))
        drawn = (step for step in self.figures if set(step.inputs) <= set(data))
        return [*data, *(file for step in drawn for file in step.outputs)]

    def _of(self, targets: Iterable[str]) -> set[str]:
        """The results that these targets stand for, and all that those need."""
        targets, everything = set(targets), self.config.experiments.items()
        found = {name for name, each in everything if each.target in targets and each.obtainable}
        found = found.union(
            targets & self.results.keys(), *(self._needs.get(t, ()) for t in targets)
        )
        for name in reversed(self.results):  # Each comes after those that it needs.
            found |= self.results[name].recipe.inputs.keys() if name in found else set()
        return found

    def _needs_of(self, study: Study) -> set[str]:
        """A study's own experiments, and any other result that it shows or judges."""
        for name in study.datasets:
            self._check(name, f"{study.source}: a figure's, table's or judge's")
        return study.datasets | ({each.name for each in study.experiments} & self.results.keys())

    def _check(self, name: str, whose: str) -> None:
        if name not in self.config.results:
            problem = unknown("experiment or sweep", name, self.config.results)
            raise InputError(f"{whose} argument is an {problem}")
