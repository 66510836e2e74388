"""Ticks that the Page figures share."""

from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator


def plain_ticks(axis: Axis, multiples: tuple[float, ...]) -> None:
    """Label a logarithmic axis with plain numbers."""
    axis.set_major_locator(LogLocator(subs=multiples))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")
