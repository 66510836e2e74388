"""Which files a run makes, and from what. Paths are relative to the output folder."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pingfield import experiments
from pingfield.figures import catalogue
from pingfield.io.measured import elba_at_hand
from pingfield.pipeline.config import Config
from pingfield.pipeline.digests import code_digest, digest
from pingfield.pipeline.layout import TABLE_ONE_FILES, data_file, figure_files, recipe_file
from pingfield.pipeline.recipes import Recipe
from pingfield.resources import PACKAGE


@dataclass(frozen=True)
class FigureJob:
    """The job that draws one module's figures."""

    module: str
    datasets: list[str]
    paths: list[str]
    code: str

    @classmethod
    def of(cls, module: str) -> "FigureJob":
        drawings = catalogue.drawings(module)
        return cls(
            module,
            datasets=sorted({name for drawing in drawings for name in drawing.datasets}),
            paths=[drawing.path for drawing in drawings],
            code=code_digest(f"pingfield.figures.{module}"),
        )


class Plan:
    """Every experiment's recipe and every figure job under one config."""

    def __init__(self, config: Config) -> None:
        self.recipes = {
            name: Recipe.of(experiments.load(name), parameters, config.seed)
            for name, parameters in config.parameters.items()
        }
        self.figure_jobs = [FigureJob.of(module) for module in catalogue.module_names()]
        template = (PACKAGE / "report" / "report.html.jinja").read_text(encoding="utf-8")
        self.report_code = digest([code_digest("pingfield.report.document"), template])

    def update_recipes(self) -> None:
        for name, recipe in self.recipes.items():
            recipe.update(Path(recipe_file(name)))

    def chunk_files(self, stage: str, name: str) -> list[str]:
        """The files of one stage of a Monte Carlo experiment."""
        recipe = self.recipes[name]
        chunks = recipe.experiment.chunks(recipe.parameters)
        return [f"{stage}/{name}/{number}.nc" for number in range(len(chunks))]

    def experiments_of(self, *targets: str) -> list[str]:
        return [name for name, r in self.recipes.items() if r.experiment.target in targets]

    def reported(self, targets: Iterable[str] | None) -> list[str]:
        """The targets' experiments, and any other whose result is there and up to date."""
        if targets is None:
            targets = [*experiments.PAPERS, *(["measured"] if elba_at_hand() else [])]
        wanted = self.experiments_of(*targets)
        return [
            name
            for name, recipe in self.recipes.items()
            if name in wanted or recipe.made(Path(data_file(name)))
        ]

    def files_of(self, names: list[str]) -> list[str]:
        """The data of these experiments, and each figure that needs no other."""
        jobs = [job for job in self.figure_jobs if set(job.datasets) <= set(names)]
        figures = [file for job in jobs for path in job.paths for file in figure_files(path)]
        return [*map(data_file, names), *figures]

    def table_files(self, names: list[str]) -> list[str]:
        return list(TABLE_ONE_FILES) if "mfp_localization" in names else []
