"""`pingfield design`."""

from typing import Annotated

from pingfield.cli.options import JsonOption, option
from pingfield.cli.output import print_records

_TEST, _ECHO = "Test", "A steady echo"
_NORMALIZER = "Normalizer (without these the background counts as known, as in the paper)"


def design(
    samples: Annotated[float, option("--samples N", "Independent samples in a ping.", _TEST)],
    pfa: Annotated[
        float | None, option("--pfa P", "The chance of one or more false alarms in a ping.", _TEST)
    ] = None,
    threshold: Annotated[
        float | None, option("--threshold H", "Find the Pfa of this one.", _TEST)
    ] = None,
    bias: Annotated[
        str | None, option("--bias B", "optimal (default), dyson, or a number above 2.", _TEST)
    ] = None,
    design_snr_db: Annotated[
        float | None, option("--design-snr DB", "The SNR that the test is tuned to (10).", _TEST)
    ] = None,
    log_likelihood: Annotated[
        bool, option("--log-likelihood", "In place of power less bias.", _TEST)
    ] = False,
    accuracy: Annotated[
        float, option("--accuracy SHARE", "Relative, of probabilities.", _TEST)
    ] = 1e-4,
    normalizer: Annotated[
        str | None,
        option(
            "--normalizer KIND",
            "trimmed_mean (default), cell_averaging, order_statistic.",
            _NORMALIZER,
        ),
    ] = None,
    window: Annotated[
        int | None, option("--window CELLS", "On each side (100).", _NORMALIZER)
    ] = None,
    guard: Annotated[
        int | None, option("--guard CELLS", "Before each window (10).", _NORMALIZER)
    ] = None,
    duration: Annotated[
        int | None, option("--duration K", "Its length in samples; adds Pd.", _ECHO)
    ] = None,
    snr_db: Annotated[
        float | None, option("--snr DB", "By default, the design SNR.", _ECHO)
    ] = None,
    false_ending: Annotated[
        float | None, option("--false-ending P", "The chance that it is cut short; adds h₁.", _ECHO)
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Find the Page test's threshold for a false-alarm probability, or the reverse."""
    from pingfield.api.design import design

    record = design(
        samples=samples,
        pfa=pfa,
        threshold=threshold,
        bias=bias,
        design_snr_db=design_snr_db,
        log_likelihood=log_likelihood,
        normalizer=normalizer,
        window=window,
        guard=guard,
        duration=duration,
        snr_db=snr_db,
        false_ending=false_ending,
        accuracy=accuracy,
        as_dict=True,
    )
    print_records([record], as_json)
