"""Which files a run makes, and from what.

Each job has an input under `.pingfield/` that is rewritten only when the job's parameters or code
change. So time stamps alone decide what reruns, whichever command ran last.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pingfield import experiments
from pingfield.figures import catalogue
from pingfield.io.files import write_text
from pingfield.io.measured import elba_at_hand
from pingfield.pipeline import layout
from pingfield.pipeline.config import Config
from pingfield.pipeline.digests import code_digest, digest
from pingfield.pipeline.recipes import Recipe
from pingfield.resources import PACKAGE, PAPERS


@dataclass(frozen=True)
class FigureJob:
    """The job that draws one module's figures."""

    module: str
    datasets: list[str]
    paths: list[str]

    @classmethod
    def of(cls, module: str) -> "FigureJob":
        drawings = catalogue.drawings(module)
        datasets = sorted({name for drawing in drawings for name in drawing.datasets})
        return cls(module, datasets, [drawing.path for drawing in drawings])


class Plan:
    """Every recipe and figure job under one config, and the experiments that the report covers.

    Those are the ones of `targets`, and any other whose result in `out` is up to date.
    """

    def __init__(self, config: Config, out: Path, targets: Iterable[str] | None) -> None:
        self.out = out
        self.recipes = {
            name: Recipe.of(experiments.load(name), parameters, config.seed)
            for name, parameters in config.parameters.items()
        }
        self.figure_jobs = [FigureJob.of(module) for module in catalogue.module_names()]
        if targets is None:
            targets = [*PAPERS, *(["measured"] if elba_at_hand() else [])]
        wanted = self.experiments_of(*targets)
        self.reported = [
            name
            for name, recipe in self.recipes.items()
            if name in wanted or recipe.made(out / layout.data_file(name))
        ]

    def experiments_of(self, *targets: str) -> list[str]:
        return [name for name, r in self.recipes.items() if r.experiment.target in targets]

    def chunk_files(self, stage: str, name: str) -> list[Path]:
        """The files of one stage of a Monte Carlo experiment."""
        chunks = range(len(self.recipes[name].chunks))
        return [self.out / layout.chunk_file(stage, name, chunk) for chunk in chunks]

    def files_of(self, names: list[str]) -> list[Path]:
        """The data of these experiments, and each figure that needs no other."""
        jobs = [job for job in self.figure_jobs if set(job.datasets) <= set(names)]
        figures = [
            file for job in jobs for path in job.paths for file in catalogue.figure_files(path)
        ]
        return [self.out / file for file in (*map(layout.data_file, names), *figures)]

    def update_inputs(self) -> None:
        """Rewrite the recipes and code stamps that have changed."""
        for name, recipe in self.recipes.items():
            path = self.out / layout.recipe_file(name)
            if _update(path, recipe.to_json()) and all(map(recipe.made, self._results_of(name))):
                os.utime(path, (0, 0))  # It has changed back, as after a dry run.
        for job in self.figure_jobs:
            code = code_digest(f"pingfield.figures.{job.module}", catalogue.__name__)
            _update(self.out / layout.stamp_file(job.module), code)
        template = (PACKAGE / "report" / "report.html.jinja").read_text(encoding="utf-8")
        report = [code_digest("pingfield.report.document"), template, self.reported]
        _update(self.out / layout.stamp_file("report"), digest(report))

    def _results_of(self, name: str) -> list[Path]:
        """Those of an experiment's files that exist."""
        chunks = [file for stage in layout.STAGES for file in self.chunk_files(stage, name)]
        return list(filter(Path.exists, [self.out / layout.data_file(name), *chunks]))


def _update(path: Path, text: str) -> bool:
    """Write `text` unless the file holds it already, and say whether it was written."""
    if changed := not path.exists() or path.read_text(encoding="utf-8") != text:
        write_text(text, path)
    return changed
