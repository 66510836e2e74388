"""Which files a run makes, and from which recipes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from pingfield.errors import InputError
from pingfield.figures import catalogue
from pingfield.pipeline import layout
from pingfield.pipeline.config import Config
from pingfield.pipeline.digests import code_digest, digest
from pingfield.pipeline.receipts import Receipts
from pingfield.pipeline.recipes import Recipe, users_files
from pingfield.report.document import report_files
from pingfield.runtime.reads import file_digest
from pingfield.runtime.resources import PACKAGE, PAPERS
from pingfield.settings import unknown
from pingfield.studies import Study, built_in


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
    """The steps under one config: each experiment, each study's figures, and the report.

    The report covers the experiments of `targets`, and any other whose result is up to date.
    """

    def __init__(self, config: Config, receipts: Receipts, targets: Iterable[str] | None) -> None:
        self.config = config
        self._needs = {study.name: self._needs_of(study) for study in config.studies}
        self.experiments = {name: self._experiment(name) for name in config.parameters}
        self.figures = [self._figures(s) for s in config.all_studies if s.drawings]
        for kind in "drawings", "tables":
            paths = Counter(each.path for s in config.all_studies for each in getattr(s, kind))
            for path in (path for path, count in paths.items() if count > 1):
                raise InputError(
                    f"two {kind.replace('drawing', 'figure')} are named {path!r}; rename one"
                )
        if targets is None:
            measured = [n for n in self._of("measured") if config.experiments[n].at_hand]
            targets = [*PAPERS, *measured, *self._needs]
        config.check_targets(targets)
        wanted = {name for target in targets for name in self._of(target)}
        self.results = list(self.experiments)
        self.wanted = [name for name in self.results if name in wanted]
        self.reported = [
            name
            for name, step in self.experiments.items()
            if name in wanted or receipts.made(layout.data_file(name), step.recipe.fingerprint)
        ]
        self.report = self._report()
        self.steps = [*self.experiments.values(), *self.figures, self.report]
        self.targets = {target: self._files_of(self._of(target)) for target in layout.TARGETS}

    def file_of(self, result: str) -> str:
        return layout.data_file(result)

    def _experiment(self, name: str) -> Step:
        experiment, parameters = self.config.experiments[name], self.config.parameters[name]
        count = len(experiment.chunks(parameters)) if experiment.staged else 0
        chunks = [
            layout.chunk_file(stage, name, n) for stage in layout.STAGES for n in range(count)
        ]
        recipe = Recipe.of(experiment, parameters, self.config.seed)
        return Step(recipe, [*chunks, layout.data_file(name)], [])

    def _figures(self, study: Study) -> Step:
        code = code_digest(study.source) if study.built_in else code_digest()
        files = users_files([] if study.built_in else [study.source])
        name = study.name if study.built_in else f"own_{study.name}"
        return Step(
            Recipe(f"figures/{name}", study.source, {}, 0, code, files),
            [file for each in study.drawings for file in catalogue.figure_files(each.path)],
            sorted({layout.data_file(name) for each in study.drawings for name in each.datasets}),
        )

    def _report(self) -> Step:
        sources = [s.source for s in self.config.studies if self._needs[s.name] <= {*self.reported}]
        code = code_digest("pingfield.report.document", *(each.source for each in built_in()))
        code = digest([code, file_digest(PACKAGE / "report" / "report.html.jinja")])
        tables = [
            table
            for study in [*built_in(), *map(Study, sources)]
            for table in study.tables
            if all(name in self.reported and self._suits(study, name) for name in table.datasets)
        ]
        values = {
            "experiments": self.reported,
            "studies": sources,
            "tables": [t.path for t in tables],
        }
        recipe = Recipe("report/all", "", values, 0, code, users_files(sources))
        outputs = [*report_files(self.reported), *(file for t in tables for file in t.files)]
        return Step(recipe, outputs, self._files_of(self.reported))

    def _suits(self, study: Study, name: str) -> bool:
        """A built-in table picks its rows, and labels them, for its experiments' defaults."""
        parameters = self.config.parameters.get(name)
        return not (study.built_in and parameters) or parameters == type(parameters)()

    def _files_of(self, names: Iterable[str]) -> list[str]:
        """The data of these experiments, and each figure that needs no other."""
        data = sorted(map(layout.data_file, names))
        drawn = (step for step in self.figures if set(step.inputs) <= set(data))
        return [*data, *(file for step in drawn for file in step.outputs)]

    def _of(self, target: str) -> set[str]:
        everything = self.config.experiments
        grouped = {name for name, e in everything.items() if e.target == target and e.obtainable}
        return grouped | self._needs.get(target, set()) | ({target} & everything.keys())

    def _needs_of(self, study: Study) -> set[str]:
        """A study's own experiments, and any other that it draws or judges."""
        for name in study.datasets - self.config.experiments.keys():
            problem = unknown("experiment", name, self.config.experiments)
            raise InputError(
                f"{study.source}: the argument of a figure, table or judge is an {problem}"
            )
        return study.datasets | {each.name for each in study.experiments}
