# Michalopoulou, Pole & Abdi (2019), the sea trials, and the studies that go beyond the paper.

SEA_TRIALS = {name for name, e in plan.config.experiments.items() if e.target == "measured"}


use rule _simulate as simulate_hudson_canyon with:
    wildcard_constraints:
        name=any_of(plan.names("mfp", staged=True)),
    message:
        "Simulating realizations for {wildcards.name}, chunk {wildcards.chunk}"


use rule _process as sample_posteriors with:
    wildcard_constraints:
        name=any_of(plan.names("mfp", staged=True)),
    message:
        "Sampling posteriors for {wildcards.name}, chunk {wildcards.chunk}"


use rule _whole as locate_in_sea_trial with:
    wildcard_constraints:
        name=any_of(plan.names("mfp") & SEA_TRIALS),
    priority: 2
    message:
        "Locating the source for {wildcards.name}"


use rule _whole as study_matched_field with:
    wildcard_constraints:
        name=any_of(plan.names("mfp") - SEA_TRIALS),
    priority: 1  # These are the longest of the extras.
    message:
        "Running the processors for {wildcards.name}"
