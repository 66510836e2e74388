"""The calibration study at a lower Pfa, which takes more pings and so covers one design SNR."""

from pydantic import Field

from pingfield.settings import Several
from pingfield.studies.page import calibration
from pingfield.studies.page._design import DesignSnr, Pfa

TARGET = "extras"


class Parameters(calibration.Parameters):
    design_snr_db: Several[DesignSnr] = Field((10,), max_length=100)
    """SNRs that the Page test is tuned to."""
    pfa: Pfa = 1e-3
    """The requested chance of one or more false alarms in a ping."""
    pings: int = Field(300_000, ge=1, le=10**8)
    """Simulated pings of noise, which all normalizers and design SNRs share."""


run = calibration.run
