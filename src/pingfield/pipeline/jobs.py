"""What the rules do, each job in a process of its own."""

import sys
from collections.abc import Callable, Iterable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import TypeVar

import xarray as xr

from pingfield.errors import InputError, PingfieldError
from pingfield.figures import style
from pingfield.figures.catalogue import sweep_drawing
from pingfield.figures.tables import FORMATS
from pingfield.io.files import write_text
from pingfield.io.netcdf import read_netcdf
from pingfield.pipeline.layout import chunk_file, data_file, recipe_file, sweep_files
from pingfield.pipeline.receipts import Receipts
from pingfield.pipeline.recipes import Recipe
from pingfield.pipeline.sweeps import results
from pingfield.pipeline.sweeps.definition import load_sweep
from pingfield.pipeline.sweeps.local import compute_here
from pingfield.pipeline.sweeps.store import compute_batch, compute_point
from pingfield.runtime import method_cache
from pingfield.settings import Settings
from pingfield.studies import Experiment, Study, built_in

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

    @property
    def experiment(self) -> Experiment:
        return self.recipe.experiment_in(self.out)

    def compute(self) -> None:
        r = self.recipe
        self._store(data_file(r.name), [], lambda _: self.experiment.run(r.parameters, r.seed))

    def simulate(self, chunk: str) -> None:
        def realizations(_: object) -> xr.Dataset:
            return self.experiment.call("simulate", r.parameters, r.seed, r.chunks[int(chunk)])

        r = self.recipe
        self._store(chunk_file("realizations", r.name, chunk), [], realizations)

    def process(self, chunk: str) -> None:
        r = self.recipe
        self._store(
            chunk_file("outcomes", r.name, chunk),
            [chunk_file("realizations", r.name, chunk)],
            lambda inputs: self.experiment.call("process", r.parameters, r.seed, *inputs),
        )

    def summarize(self, chunks: str) -> None:
        r = self.recipe
        self._store(
            data_file(r.name),
            [chunk_file("outcomes", r.name, n) for n in range(int(chunks))],
            lambda inputs: self.experiment.summarize(r.parameters, r.seed, inputs),
        )

    def sweep(self, cores: str) -> None:
        r = self.recipe
        sweep = load_sweep(r.values, Path(r.reference)).given(r.inputs)
        if sweep.fingerprint != r.code:
            raise PingfieldError(f"{r.name}: its code or files changed during the run")
        if (new := results.missing(sweep, self.out)) and sys.platform == "linux":
            compute_here(self.out, new, int(cores), lambda fraction: None)
        else:
            for point in new:
                compute_point(self.out, point, self.package)
        data, files = results.joined(sweep, self.out), sweep_files(Path(r.name).name)
        with self.receipts.writing(files, r.fingerprint, results.reads(sweep, self.out)):
            results.write(data, sweep, *(self.out / file for file in files))

    def draw(self) -> None:
        from matplotlib.figure import Figure

        source, values = self.recipe.reference, self.recipe.values
        settings = style.FigureSettings.parse(values["figures"])
        drawings = self._follow([], lambda _: Study(source).drawings)[0] if source else []
        with style.configured(settings):
            for drawing in drawings or [sweep_drawing(values["sweep"])]:
                inputs = [values["results"][name] for name in drawing.datasets]
                figure, reads = self._follow(inputs, partial(lambda d, x: d.draw(*x), drawing))
                if not isinstance(figure, Figure):
                    raise InputError(f"{source}: {drawing.draw.__name__} must return its figure")
                files = settings.files(drawing.stem)
                with self.receipts.writing(files, self.recipe.fingerprint, reads):
                    style.save(figure, *(self.out / file for file in files))

    def report(self) -> None:
        from pingfield.report.document import Front, Result, report_files, write_report
        from pingfield.report.sections import sections

        def gather(inputs: Iterable[xr.Dataset]) -> tuple:
            datasets = dict(zip(files, inputs, strict=True))
            studies = [*built_in(), *map(Study, values["studies"])]
            tables = [t for study in studies for t in study.tables if t.path in values["tables"]]
            rows = {table: table.rows(datasets) for table in tables}
            sweeps = [name for name, file in files.items() if file != data_file(name)]
            found = {
                name: Result(file, datasets[name], None if name in sweeps else parameters(name))
                for name, file in files.items()
            }
            return sections(studies, datasets, rows, sweeps, bool(front.title)), found, rows

        def parameters(name: str) -> Settings:
            return Recipe.read(self.out / recipe_file(name)).parameters

        values = self.recipe.values
        files, front = values["results"], Front.parse(values["front"])
        (parts, found, rows), reads = self._follow([*files.values()], gather)
        texts = {
            file: form(cells)
            for table, cells in rows.items()
            for file, form in zip(table.files, FORMATS.values(), strict=True)
        }
        outputs = [*report_files(files), *texts]
        with self.receipts.writing(outputs, self.recipe.fingerprint, reads), chdir(self.out):
            for file, text in texts.items():
                write_text(text, file)
            write_report(front, parts, found)

    def _follow(
        self, inputs: list[str], compute: Callable[[Iterable[xr.Dataset]], T]
    ) -> tuple[T, dict[str, str]]:
        datasets = (read_netcdf(self.out / file) for file in inputs)
        return self.recipe.follow(partial(compute, datasets), self.package, self.out, inputs)

    def _store(
        self, file: str, inputs: list[str], compute: Callable[[Iterable[xr.Dataset]], xr.Dataset]
    ) -> None:
        data, reads = self._follow(inputs, compute)
        if file == data_file(self.recipe.name):
            self.recipe.note_if_empty(data)
        with self.receipts.writing([file], self.recipe.fingerprint, reads):
            self.recipe.store(data, self.out / file)
