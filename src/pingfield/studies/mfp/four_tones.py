"""Four tones at a low SNR: detection and localization (Figure 11)."""

from pingfield.studies.mfp._scenario import FOUR_TONES_HZ, Snrs, Tones
from pingfield.studies.mfp._study import CHUNK, Study, process, simulate, summarize

__all__ = ["CHUNK", "Parameters", "process", "simulate", "summarize"]


class Parameters(Study):
    """The main study with the second set of tones of the Hudson Canyon experiment."""

    frequencies_hz: Tones = FOUR_TONES_HZ
    """The source's tones."""
    snr_db: Snrs = (9.0,)
    """Array SNR, averaged over the tones."""
