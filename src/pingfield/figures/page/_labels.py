"""Names and ticks that the Page figures share."""

from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator

PD = "Detection probability"
PFA = "False-alarm probability per ping"
DETECTORS = {
    "matched_filter": "Matched filter",
    "page": "Page",
    "ah_page": "AH-Page",
    "sst_page": "SST-Page",
    "likelihood_page": "Page, log-likelihood",
    "mapped_page": "Page on mapped clutter",
}
FLUCTUATIONS = {"steady": "steady", "per_ping": "fading per ping", "per_cell": "fading per sample"}


def bias_name(parameters: dict[str, Any]) -> str:
    named = {"optimal": "the optimal bias", "dyson": "Dyson's bias"}
    return named.get(parameters["bias"], f"bias {parameters['bias']}")


def clutter_name(k_shape: float) -> str:
    return "Rayleigh" if k_shape == np.inf else f"K clutter of shape {k_shape:g}"


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def plain_ticks(axis: Axis, multiples: tuple[float, ...]) -> None:
    """Label a logarithmic axis with plain numbers."""
    axis.set_major_locator(LogLocator(subs=multiples))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")
