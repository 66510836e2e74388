"""Which files a run makes, from what, and under which fingerprint of parameters and code."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from pingfield.errors import InputError
from pingfield.figures import catalogue
from pingfield.figures.catalogue import Drawing
from pingfield.io.files import write_text
from pingfield.pipeline import layout
from pingfield.pipeline.config import Config
from pingfield.pipeline.digests import code_digest, digest, own_code_digest
from pingfield.pipeline.receipts import Receipts
from pingfield.pipeline.recipes import Recipe
from pingfield.report.document import report_files
from pingfield.runtime.resources import PACKAGE, PAPERS
from pingfield.settings import unknown
from pingfield.studies import Study, built_in


@dataclass(frozen=True)
class FigureJob:
    """The job that draws the figures of one study."""

    name: str
    source: str
    drawings: list[Drawing]
    fingerprint: str

    @property
    def datasets(self) -> list[str]:
        return sorted({name for drawing in self.drawings for name in drawing.datasets})

    @property
    def files(self) -> list[str]:
        return [file for each in self.drawings for file in catalogue.figure_files(each.path)]


class Plan:
    """Every recipe and figure job under one config, and the experiments that the report covers.

    Those are the ones of `targets`, and any other whose result is up to date. Files are named
    relative to the output folder.
    """

    def __init__(self, config: Config, receipts: Receipts, targets: Iterable[str] | None) -> None:
        self.config, self.receipts = config, receipts
        self.recipes = {
            name: Recipe.of(config.experiments[name], parameters, config.seed)
            for name, parameters in config.parameters.items()
        }
        self._needs = {study.name: self._needs_of(study) for study in config.studies}
        if targets is None:
            measured = [n for n in self._of("measured") if config.experiments[n].at_hand]
            targets = [*PAPERS, *measured, *self._needs]
        wanted = self.experiments_of(*targets)
        self.reported = [
            name
            for name, recipe in self.recipes.items()
            if name in wanted or receipts.made(layout.data_file(name), recipe.fingerprint)
        ]

    def experiments_of(self, *targets: str) -> list[str]:
        self.config.check_targets(targets)
        wanted = {name for target in targets for name in self._of(target)}
        return [name for name in self.recipes if name in wanted]

    def names(self, *papers: str, staged: bool = False) -> set[str]:
        """The experiments on these papers or studies that run in stages, or that run whole."""
        everything = self.config.experiments.values()
        return {each.name for each in everything if each.paper in papers and each.staged == staged}

    @cached_property
    def figure_jobs(self) -> list[FigureJob]:
        ours = code_digest(catalogue.__name__)
        jobs = [
            FigureJob(s.name, s.source, s.drawings, digest([ours, code_digest(s.source)]))
            for s in built_in()
        ]
        for study in self.config.studies:
            fingerprint = digest([ours, own_code_digest(study.source)])
            jobs.append(FigureJob(f"own_{study.name}", study.source, study.drawings, fingerprint))
        paths = Counter(drawing.path for job in jobs for drawing in job.drawings)
        for path in (path for path, count in paths.items() if count > 1):
            raise InputError(f"two figures are named {path!r}; rename one")
        return [job for job in jobs if job.drawings]

    @property
    def reported_studies(self) -> list[str]:
        """The source of each user's study whose experiments are all in the report."""
        studies = self.config.studies
        return [each.source for each in studies if self._needs[each.name] <= set(self.reported)]

    @property
    def report_files(self) -> list[str]:
        return report_files(self.reported)

    @cached_property
    def report_fingerprint(self) -> str:
        template = (PACKAGE / "report" / "report.html.jinja").read_text(encoding="utf-8")
        code = code_digest("pingfield.report.document", *(each.source for each in built_in()))
        return digest([code, template, self.reported, *map(own_code_digest, self.reported_studies)])

    def chunk_files(self, stage: str, name: str) -> list[str]:
        """The files of one stage of a Monte Carlo experiment."""
        return [layout.chunk_file(stage, name, n) for n in range(len(self.recipes[name].chunks))]

    def files_of(self, names: list[str]) -> list[str]:
        """The data of these experiments, and each figure that needs no other."""
        jobs = [job for job in self.figure_jobs if set(job.datasets) <= set(names)]
        return [*map(layout.data_file, names), *(file for job in jobs for file in job.files)]

    def write_recipes(self) -> None:
        """Leave the recipes where the jobs read them."""
        for name, recipe in self.recipes.items():
            write_text(recipe.to_json(), self.receipts.out / layout.recipe_file(name))

    def _of(self, target: str) -> set[str]:
        everything = self.config.experiments.values()
        grouped = {each.name for each in everything if each.target == target and each.obtainable}
        return grouped | self._needs.get(target, set()) | ({target} & self.recipes.keys())

    def _needs_of(self, study: Study) -> set[str]:
        """A study's own experiments, and any other that it draws or judges."""
        for name in study.datasets - self.recipes.keys():
            problem = unknown("experiment", name, self.recipes)
            raise InputError(f"{study.source}: a figure's or judge's argument is an {problem}")
        return study.datasets | {each.name for each in study.experiments}
