# The users' studies that the config names under `experiment`.

STUDIES = [study.name for study in plan.config.studies]


use rule _whole as run_own_study with:
    wildcard_constraints:
        name=any_of(plan.names(*STUDIES)),
    message:
        "Running your study for {wildcards.name}"


use rule _simulate as simulate_own_study with:
    wildcard_constraints:
        name=any_of(plan.names(*STUDIES, staged=True)),
    message:
        "Simulating your study for {wildcards.name}, chunk {wildcards.chunk}"


use rule _process as process_own_study with:
    wildcard_constraints:
        name=any_of(plan.names(*STUDIES, staged=True)),
    message:
        "Processing your study for {wildcards.name}, chunk {wildcards.chunk}"
