"""What each rule runs: `python -m pingfield.pipeline.jobs STEP ARGUMENTS`, in the output folder."""

import sys

from pingfield.io.netcdf import read_netcdf
from pingfield.pipeline.layout import data_file, figure_files, recipe_file
from pingfield.pipeline.recipes import Recipe
from pingfield.process import collect_garbage_rarely, exit_on_error


def run(name: str) -> None:
    recipe = Recipe.read(recipe_file(name))
    recipe.store(recipe.experiment.run(recipe.parameters, recipe.seed), data_file(name))


def simulate(name: str, *outputs: str) -> None:
    recipe = Recipe.read(recipe_file(name))
    experiment, parameters = recipe.experiment, recipe.parameters
    for indices, output in zip(experiment.chunks(parameters), outputs, strict=True):
        recipe.store(experiment.module.simulate(parameters, recipe.seed, indices), output)


def process(name: str, realizations: str, output: str) -> None:
    recipe = Recipe.read(recipe_file(name))
    chunk = read_netcdf(realizations)
    recipe.store(recipe.experiment.module.process(recipe.parameters, recipe.seed, chunk), output)


def summarize(name: str, *outcomes: str) -> None:
    recipe = Recipe.read(recipe_file(name))
    parts = map(read_netcdf, outcomes)
    summary = recipe.experiment.summarize(recipe.parameters, recipe.seed, parts)
    recipe.store(summary, data_file(name))


def draw(module: str) -> None:
    from pingfield.figures import catalogue, style

    for drawing in catalogue.drawings(module):
        figure = drawing.draw(*(read_netcdf(data_file(name)) for name in drawing.datasets))
        for path in figure_files(drawing.path):
            style.save(figure, path)


def report(*names: str) -> None:
    from pingfield.report.document import write_report

    write_report({name: read_netcdf(data_file(name)) for name in names})


def sweep(batch: str) -> None:
    from pingfield.sweeps.store import compute_batch

    compute_batch(batch)


if __name__ == "__main__":
    step, *arguments = sys.argv[1:]
    collect_garbage_rarely()
    with exit_on_error():
        globals()[step](*arguments)
