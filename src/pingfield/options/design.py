"""The options of `design`."""

from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from pingfield.errors import option
from pingfield.options.base import PYTHON_ONLY, Options, Shell
from pingfield.options.limits import ACCURACY, MAX_PFA, MAX_SAMPLES, MIN_PFA, MIN_THRESHOLD


def _rule_or_number(bias: Any) -> Any:
    with suppress(TypeError, ValueError):
        return float(bias)
    return bias.lower() if isinstance(bias, str) else bias


class PageTestOptions(Options):
    panel = "Test"

    samples: Annotated[int, Shell(type=float)] = Field(ge=1, le=MAX_SAMPLES)
    """Independent samples in a ping."""
    pfa: Annotated[float | None, Shell("P")] = Field(None, ge=MIN_PFA, le=MAX_PFA)
    """The chance of one or more false alarms among them."""
    threshold: Annotated[float | None, Shell("H")] = Field(None, ge=MIN_THRESHOLD, le=1e6)
    """A threshold whose Pfa is wanted, in place of that chance."""
    bias: Annotated[float | str, BeforeValidator(_rule_or_number), Shell("B")] = "optimal"
    """`optimal` or `dyson`, which follow the design SNR, or a number above 2.

    That number is in units of normalized power, whose mean in noise is 2.
    """
    design_snr_db: float = Field(10.0, ge=-20, le=60)
    """The SNR that the test is tuned to."""
    log_likelihood: bool = False
    """Add up the log-likelihood ratio for the design SNR, in place of power less bias."""
    accuracy: Annotated[float, Shell("SHARE")] = Field(ACCURACY, ge=1e-8, le=0.1)
    """The relative accuracy of the probabilities for a known background."""


class NormalizerOptions(Options):
    panel = "Normalizer (without these the background counts as known, as in the paper)"

    normalizer: Annotated[Any, Shell("KIND")] = None
    """`trimmed_mean`, which a window or a guard implies, `cell_averaging` or `order_statistic`.

    It may also be a `Normalizer` or a mapping of its settings. Without one, the background counts
    as known, as in the paper.
    """
    window: Annotated[int | None, Shell("CELLS")] = None
    """That normalizer's cells on each side, if not 100."""
    guard: Annotated[int | None, Shell("CELLS")] = None
    """Its guard cells before each window, if not 10."""


class EchoOptions(Options):
    panel = "A steady echo"

    duration: Annotated[int | None, Shell("K")] = Field(None, ge=1, le=MAX_SAMPLES)
    """The length in samples of a steady echo. The result then has Pd.

    Behind a normalizer Pd is simulated, to about ±0.01.
    """
    snr_db: float | None = Field(None, ge=-60, le=60)
    """That echo's SNR; by default the design SNR."""
    false_ending: Annotated[float | None, Shell("P")] = Field(None, ge=MIN_PFA, le=MAX_PFA)
    """The chance that this echo is cut short. The result then has h₁ too."""


class DesignOptions(EchoOptions, NormalizerOptions, PageTestOptions):
    as_dict: Annotated[bool, PYTHON_ONLY] = False
    """Return plain numbers."""

    @property
    def normalizer_settings(self) -> dict[str, Any] | None:
        """The normalizer's settings, or None for a known background."""
        sizes = self.model_dump(include={"window", "guard"}, exclude_none=True)
        if isinstance(self.normalizer, str):
            return {"kind": self.normalizer} | sizes
        return (sizes or None) if self.normalizer is None else dict(self.normalizer) | sizes

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        given, numbered = self.model_fields_set, not isinstance(self.bias, str)
        bias, duration = option("bias"), option("duration")
        if (self.pfa is None) == (self.threshold is None):
            raise ValueError(f"give either {option('pfa')} or {option('threshold')}")
        if numbered and "design_snr_db" in given:
            raise ValueError(f"give either a number for {bias}, or {option('design_snr_db')}")
        if self.log_likelihood and ("bias" in given or self.normalizer_settings is not None):
            raise ValueError(f"{option('log_likelihood')} takes neither {bias} nor a normalizer")
        if not self.duration and (self.snr_db, self.false_ending) != (None, None):
            raise ValueError(f"{option('snr_db', 'false_ending')} need the echo's {duration}")
        if self.duration and self.snr_db is None and numbered:
            raise ValueError(f"with a number for {bias}, {duration} needs {option('snr_db')} too")
        return self
