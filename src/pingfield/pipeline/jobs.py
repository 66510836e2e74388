"""The steps that rules run, each in a process of its own in the output folder."""

from pingfield.io.netcdf import read_netcdf
from pingfield.pipeline.layout import chunk_file, data_file, recipe_file
from pingfield.pipeline.recipes import Recipe


def run(name: str) -> None:
    recipe = Recipe.read(recipe_file(name))
    recipe.store(recipe.experiment.run(recipe.parameters, recipe.seed), data_file(name))


def simulate(name: str) -> None:
    recipe = Recipe.read(recipe_file(name))
    for chunk, indices in enumerate(recipe.chunks):
        realizations = recipe.experiment.module.simulate(recipe.parameters, recipe.seed, indices)
        recipe.store(realizations, chunk_file("realizations", name, chunk))


def process(name: str, chunk: str) -> None:
    recipe = Recipe.read(recipe_file(name))
    realizations = read_netcdf(chunk_file("realizations", name, chunk))
    outcomes = recipe.experiment.module.process(recipe.parameters, recipe.seed, realizations)
    recipe.store(outcomes, chunk_file("outcomes", name, chunk))


def summarize(name: str) -> None:
    recipe = Recipe.read(recipe_file(name))
    parts = (read_netcdf(chunk_file("outcomes", name, n)) for n in range(len(recipe.chunks)))
    summary = recipe.experiment.summarize(recipe.parameters, recipe.seed, parts)
    recipe.store(summary, data_file(name))


def draw(module: str) -> None:
    from pingfield.figures import catalogue, style

    for drawing in catalogue.drawings(module):
        figure = drawing.draw(*(read_netcdf(data_file(name)) for name in drawing.datasets))
        for path in catalogue.figure_files(drawing.path):
            style.save(figure, path)


def report(*names: str) -> None:
    from pingfield.report.document import write_report
    from pingfield.report.sections import built_in_sections

    datasets = {name: read_netcdf(data_file(name)) for name in names}
    parameters = {name: Recipe.read(recipe_file(name)).parameters for name in names}
    write_report(built_in_sections(datasets), datasets, parameters)


def sweep(batch: str) -> None:
    from pingfield.pipeline.sweeps.store import compute_batch

    compute_batch(batch)
