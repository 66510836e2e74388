"""`pingfield design`."""

from contextlib import suppress
from typing import Annotated, Any

import typer

from pingfield.cli.output import JsonOption, print_records

_TEST, _ECHO = "Test", "A steady echo"
_NORMALIZER = "Normalizer (without these the background counts as known, as in the paper)"


def _option(metavar: str, text: str, panel: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel)


def design(
    samples: Annotated[float, _option("N", "Independent samples in a ping.", _TEST)],
    pfa: Annotated[
        float | None, _option("P", "The chance of one or more false alarms in a ping.", _TEST)
    ] = None,
    threshold: Annotated[float | None, _option("H", "Find the Pfa of this one.", _TEST)] = None,
    bias: Annotated[
        str | None, _option("B", "optimal (default), dyson, or a number above 2.", _TEST)
    ] = None,
    design_snr: Annotated[
        float | None, _option("DB", "The SNR that the test is tuned to (10).", _TEST)
    ] = None,
    log_likelihood: Annotated[
        bool,
        typer.Option(
            "--log-likelihood", help="In place of power less bias.", rich_help_panel=_TEST
        ),
    ] = False,
    accuracy: Annotated[float, _option("SHARE", "Relative, of probabilities.", _TEST)] = 1e-4,
    normalizer: Annotated[
        str | None,
        _option("KIND", "trimmed_mean (default), cell_averaging, order_statistic.", _NORMALIZER),
    ] = None,
    window: Annotated[int | None, _option("CELLS", "On each side (100).", _NORMALIZER)] = None,
    guard: Annotated[int | None, _option("CELLS", "Before each window (10).", _NORMALIZER)] = None,
    duration: Annotated[int | None, _option("K", "Its length in samples; adds Pd.", _ECHO)] = None,
    snr: Annotated[float | None, _option("DB", "By default, the design SNR.", _ECHO)] = None,
    false_ending: Annotated[
        float | None, _option("P", "The chance that it is cut short; adds h₁.", _ECHO)
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Find the Page test's threshold for a false-alarm probability, or the reverse."""
    from pingfield.api.design import design

    rule: Any = bias and bias.lower()
    with suppress(TypeError, ValueError):
        rule = float(rule)
    settings = {"kind": normalizer, "window": window, "guard": guard}
    record = design(
        samples=samples,
        pfa=pfa,
        threshold=threshold,
        bias=rule,
        design_snr_db=design_snr,
        log_likelihood=log_likelihood,
        normalizer={key: value for key, value in settings.items() if value is not None} or None,
        duration=duration,
        snr_db=snr,
        false_ending=false_ending,
        accuracy=accuracy,
        as_dict=True,
    )
    print_records([record], as_json)
