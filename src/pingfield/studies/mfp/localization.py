"""Two tones over SNR: localization (Table I, Figure 2) and detection (Figures 7 to 10)."""

from pingfield.studies.mfp._study import CHUNK, Study, process, simulate, summarize

__all__ = ["CHUNK", "Parameters", "process", "simulate", "summarize"]


class Parameters(Study):
    """The paper's main study."""
