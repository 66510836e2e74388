import re
import sys

from pingfield.runtime.resources import STATE


# Each job has its recipe as an input, so it runs again when the recipe is written anew. A recipe
# that is up to date matches no rule. As a shell command, this one never reads the Snakefile again.
rule write_recipe:
    input:
        lambda wildcards: this_run.draft(wildcards.name),
    output:
        OUT / layout.recipe_file("{name}"),
    wildcard_constraints:
        name="|".join(map(re.escape, this_run.outdated)) or "(?!)",
    priority: 4
    localrule: True
    params:
        command=[sys.executable, "-ISc", "import shutil, sys; shutil.copyfile(*sys.argv[1:])"],
    message:
        "Writing the recipe of {wildcards.name}"
    shell:
        "{params.command:q} {input:q} {output:q}"


rule protect_users_files:
    output:
        temp(touch(OUT / STATE / "cleared/{name}.{run}")),
    log:
        OUT / "logs/checks/{name}.{run}.log",
    priority: 5
    localrule: True
    message:
        "Checking the files that {wildcards.name} would overwrite"
    run:
        this_run.clear(wildcards.name, log)
