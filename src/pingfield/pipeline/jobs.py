"""What the rules do, each job in a process of its own."""

from collections.abc import Callable, Iterable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import TypeVar

import xarray as xr

from pingfield.errors import InputError, PingfieldError
from pingfield.figures import catalogue, style
from pingfield.figures.tables import FORMATS
from pingfield.io.files import write_text
from pingfield.io.netcdf import read_netcdf
from pingfield.pipeline.layout import chunk_file, data_file, recipe_file
from pingfield.pipeline.receipts import Receipts
from pingfield.pipeline.recipes import Recipe
from pingfield.pipeline.sweeps.store import compute_batch
from pingfield.runtime import method_cache
from pingfield.studies import Study, built_in

__all__ = ["compute_batch", "follow_recipe", "make_way"]

T = TypeVar("T")


def follow_recipe(
    out: Path, name: str, fingerprint: str, package: dict[str, str], action: str, *arguments: str
) -> None:
    """`fingerprint` is what the Snakefile found, which a cluster job reads again."""
    recipe = Recipe.read(out / recipe_file(name))
    if recipe.fingerprint != fingerprint:
        raise PingfieldError(f"{name}: its code, files or config changed during the run")
    with method_cache.kept_in(out, package, outcomes=False):
        getattr(Job(out, recipe, package), action)(*arguments)


def make_way(out: Path, files: list[str]) -> None:
    Receipts(out).make_way(files)


class Job:
    """The actions on one recipe. `package` is what `package_files` gave when the run started."""

    def __init__(self, out: Path, recipe: Recipe, package: dict[str, str]) -> None:
        self.out, self.recipe, self.package, self.receipts = out, recipe, package, Receipts(out)

    def compute(self) -> None:
        r = self.recipe
        self._store(data_file(r.name), [], lambda _: r.experiment.run(r.parameters, r.seed))

    def simulate(self, chunk: str) -> None:
        def realizations(_: object) -> xr.Dataset:
            return r.experiment.call("simulate", r.parameters, r.seed, r.chunks[int(chunk)])

        r = self.recipe
        self._store(chunk_file("realizations", r.name, chunk), [], realizations)

    def process(self, chunk: str) -> None:
        r = self.recipe
        self._store(
            chunk_file("outcomes", r.name, chunk),
            [chunk_file("realizations", r.name, chunk)],
            lambda inputs: r.experiment.call("process", r.parameters, r.seed, *inputs),
        )

    def summarize(self, chunks: str) -> None:
        r = self.recipe
        self._store(
            data_file(r.name),
            [chunk_file("outcomes", r.name, n) for n in range(int(chunks))],
            lambda inputs: r.experiment.summarize(r.parameters, r.seed, inputs),
        )

    def draw(self) -> None:
        from matplotlib.figure import Figure

        source = self.recipe.reference
        for drawing in self._follow([], lambda _: Study(source).drawings)[0]:
            inputs = [data_file(name) for name in drawing.datasets]
            figure, reads = self._follow(inputs, partial(lambda d, data: d.draw(*data), drawing))
            if not isinstance(figure, Figure):
                raise InputError(f"{source}: {drawing.draw.__name__} must return its figure")
            files = catalogue.figure_files(drawing.path)
            with self.receipts.writing(files, self.recipe.fingerprint, reads):
                style.save(figure, *(self.out / file for file in files))

    def report(self) -> None:
        from pingfield.report.document import report_files, write_report
        from pingfield.report.sections import sections

        def judge(inputs: Iterable[xr.Dataset]) -> tuple:
            datasets = dict(zip(names, inputs, strict=True))
            studies = [*built_in(), *map(Study, self.recipe.values["studies"])]
            parameters = {recipe.name: recipe.parameters for recipe in recipes}
            planned = (
                t for s in studies for t in s.tables if t.path in self.recipe.values["tables"]
            )
            for table in planned:
                rows = table.rows(datasets)
                texts.update(
                    zip(table.files, (form(rows) for form in FORMATS.values()), strict=True)
                )
            return sections(studies, datasets), datasets, parameters

        texts: dict[str, str] = {}
        names = self.recipe.values["experiments"]
        recipes = [Recipe.read(self.out / recipe_file(name)) for name in names]
        content, reads = self._follow([*map(data_file, names)], judge)
        files = [*report_files(names), *texts]
        with self.receipts.writing(files, self.recipe.fingerprint, reads), chdir(self.out):
            for file, text in texts.items():
                write_text(text, file)
            write_report(*content)

    def _follow(
        self, inputs: list[str], compute: Callable[[Iterable[xr.Dataset]], T]
    ) -> tuple[T, dict[str, str]]:
        datasets = (read_netcdf(self.out / file) for file in inputs)
        inputs_read = [self.receipts.reads(file) for file in inputs]
        return self.recipe.follow(partial(compute, datasets), self.package, inputs_read)

    def _store(
        self, file: str, inputs: list[str], compute: Callable[[Iterable[xr.Dataset]], xr.Dataset]
    ) -> None:
        data, reads = self._follow(inputs, compute)
        if file == data_file(self.recipe.name):
            self.recipe.note_if_empty(data)
        with self.receipts.writing([file], self.recipe.fingerprint, reads):
            self.recipe.store(data, self.out / file)
