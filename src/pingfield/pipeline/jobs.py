"""The steps that rules run, each in a process of its own in the output folder."""

from collections.abc import Callable
from pathlib import Path

import xarray as xr

from pingfield.errors import InputError
from pingfield.io.netcdf import read_netcdf
from pingfield.pipeline.layout import chunk_file, data_file, recipe_file
from pingfield.pipeline.receipts import Receipts
from pingfield.pipeline.recipes import Recipe
from pingfield.studies import Study, built_in


class Job:
    """`fingerprint` and `records` go on the receipt of each file that the step writes."""

    def __init__(self, fingerprint: str, records: str) -> None:
        self.writing = lambda files: Receipts(Path()).writing(files, fingerprint, records)

    def run(self, name: str) -> None:
        self._store(name, data_file(name), lambda r: r.experiment.run(r.parameters, r.seed))

    def simulate(self, name: str, chunk: str) -> None:
        def realizations(r: Recipe) -> xr.Dataset:
            return r.experiment.call("simulate", r.parameters, r.seed, r.chunks[int(chunk)])

        self._store(name, chunk_file("realizations", name, chunk), realizations)

    def process(self, name: str, chunk: str) -> None:
        def outcomes(r: Recipe) -> xr.Dataset:
            realizations = read_netcdf(chunk_file("realizations", name, chunk))
            return r.experiment.call("process", r.parameters, r.seed, realizations)

        self._store(name, chunk_file("outcomes", name, chunk), outcomes)

    def collect(self, name: str) -> None:
        def summary(r: Recipe) -> xr.Dataset:
            parts = (read_netcdf(chunk_file("outcomes", name, n)) for n in range(len(r.chunks)))
            return r.experiment.summarize(r.parameters, r.seed, parts)

        self._store(name, data_file(name), summary)

    def draw(self, source: str) -> None:
        from matplotlib.figure import Figure

        from pingfield.figures import catalogue, style

        for drawing in Study(source).drawings:
            figure = drawing.draw(*(read_netcdf(data_file(name)) for name in drawing.datasets))
            if not isinstance(figure, Figure):
                raise InputError(f"{source}: {drawing.draw.__name__} must return its figure")
            with self.writing(files := catalogue.figure_files(drawing.path)):
                style.save(figure, *files)

    def report(self, names: list[str], sources: list[str]) -> None:
        from pingfield.report.document import report_files, write_report
        from pingfield.report.sections import sections

        datasets = {name: read_netcdf(data_file(name)) for name in names}
        parameters = {name: Recipe.read(recipe_file(name)).parameters for name in datasets}
        studies = [*built_in(), *map(Study, sources)]
        with self.writing(report_files(datasets)):
            write_report(sections(studies, datasets), datasets, parameters)

    def sweep(self, batch: str) -> None:
        from pingfield.pipeline.sweeps.store import compute_batch

        compute_batch(batch)

    def _store(self, name: str, file: str, compute: Callable[[Recipe], xr.Dataset]) -> None:
        recipe = Recipe.read(recipe_file(name))
        data = compute(recipe)
        with self.writing([file]):
            recipe.store(data, file)
