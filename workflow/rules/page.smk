# Abraham & Willett (2002), and the studies that go beyond it.

PFA_CURVES = {"page_thresholds", "page_stopping", "page_exact_sst"}
PD_CURVES = {"page_detection", "page_range"}


use rule _whole as compute_pfa_curves with:
    wildcard_constraints:
        name=any_of(PFA_CURVES),
    message:
        "Computing Pfa curves for {wildcards.name}"


use rule _whole as compute_pd_curves with:
    wildcard_constraints:
        name=any_of(PD_CURVES),
    message:
        "Computing Pd curves for {wildcards.name}"


use rule _simulate as simulate_pings with:
    wildcard_constraints:
        name=any_of(plan.names("page", staged=True)),
    message:
        "Simulating pings for {wildcards.name}, chunk {wildcards.chunk}"


use rule _process as run_page_detectors with:
    wildcard_constraints:
        name=any_of(plan.names("page", staged=True)),
    message:
        "Running the detectors for {wildcards.name}, chunk {wildcards.chunk}"


use rule _whole as measure_page_detectors with:
    wildcard_constraints:
        name=any_of(plan.names("page") - PFA_CURVES - PD_CURVES),
    message:
        "Measuring the detectors for {wildcards.name}"
