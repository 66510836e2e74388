from pathlib import Path

from pingfield.pipeline.config import load_config, portable
from pingfield.pipeline.layout import TARGETS, claim, data_file, figure_files, recipe_file
from pingfield.pipeline.plan import Plan
from pingfield.process import exit_on_error


include: "job.smk"


with exit_on_error():
    settings = {key: value for key, value in config.items() if key not in ("out", "targets")}
    config_folder = Path(workflow.configfiles[-1]).parent if workflow.configfiles else Path()
    plan = Plan(load_config(portable(settings, config_folder)))


workdir: config.get("out", "results")


if workflow.is_main_process:
    with exit_on_error():
        lock = claim(Path())
        plan.update_recipes()
