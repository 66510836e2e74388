"""Page against the matched filter in K-distributed clutter, each at its true Pfa."""

import xarray as xr
from pydantic import Field

from pingfield import studies
from pingfield.settings import Several
from pingfield.studies.page import comparison
from pingfield.studies.page._design import Duration, KShape, Samples, Snr

TARGET = "extras"


class Parameters(comparison.Parameters):
    detectors: Several[str] = Field(("matched_filter", "page", "mapped_page"), max_length=20)
    """As in page_comparison. mapped_page maps the clutter's known tail to Rayleigh's."""
    snr_db: Several[Snr] = Field(tuple(range(1, 20)), max_length=200)
    """Mean SNR of each sample of the echo."""
    duration: Several[Duration] = Field((1, 5, 20), max_length=200)
    """Length of the echo in samples."""
    k_shape: Several[KShape | None] = Field((None, 3, 1), max_length=100)
    """Shape of K-distributed clutter (lower is spikier), or null for Rayleigh."""
    samples: Samples = 3000
    """Samples in a ping."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    """In one go, since its pings would take 70 MB to store."""
    return studies.load("page_comparison").run(parameters, seed)
