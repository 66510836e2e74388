from pathlib import Path

from pingfield.pipeline import layout
from pingfield.pipeline.config import load_config, portable
from pingfield.pipeline.plan import Plan
from pingfield.process import exit_on_error

OUT = Path(str(config.get("out", "results")))


include: "job.smk"


with exit_on_error():
    changes = {key: value for key, value in config.items() if key not in ("out", "targets")}
    config_folder = Path(workflow.configfiles[-1]).parent if workflow.configfiles else Path()
    plan = Plan(load_config(portable(changes, config_folder)), OUT, config.get("targets"))
    if workflow.is_main_process:
        lock = layout.claim(OUT)
        plan.update_inputs()
