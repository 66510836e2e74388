"""The name and look of each processor, which are the same in every matched-field figure."""

from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pingfield.claims import published
from pingfield.figures import style

LABELS = {
    "gibbs": "Gibbs",
    "bartlett": "Bartlett",
    "known_spectrum": "Known spectrum",
    "exact": "Exact",
    "known_spectrum_no_delay": "Known spectrum, no delay",
    "first_phone": "First-phone phase",
    "estimated_phase": "Estimated phase",
    "mvdr": "MVDR",
    "gibbs_from_peak": "Gibbs from the Bartlett peak",
    "gibbs_longer": "Gibbs, longer chains",
    "gibbs_from_truth": "Gibbs from the true phases",
    "gibbs_raw": "Gibbs, raw replicas",
    "exact_peak": "Exact, joint maximum",
    "exact_per_tone": "Exact, variance per tone",
    "exact_raw": "Exact, raw replicas",
}
PUBLISHED_LOOK: dict[str, dict[str, Any]] = {
    "bartlett": {"marker": "s", "color": style.COLOURS[1]},
    "incoherent": {"marker": "v", "color": "black"},
    "coherent": {"marker": "*", "color": "black", "markersize": 9},
}
PCL = "Probability of correct localization"
STAND_IN_SITE = "Stand-in for the Hudson Canyon site"


def look(processor: object) -> dict[str, Any]:
    """Colour, dash and symbol. Past the style's last colour, the symbols are hollow."""
    series = list(LABELS).index(str(processor))
    turn = series // len(style.COLOURS)
    series += 4 * turn
    symbol = {"marker": style.marker(series)["marker"]} | ({"mfc": "white"} if turn else {})
    return style.line(series) | symbol


def draw_processors(
    axes: Axes, data: xr.Dataset, name: str, x: str, dim: str = "processor"
) -> None:
    """A line with intervals of `data[name]` against `x`, for each processor along `dim`."""
    data = data.sortby(x)
    for processor in data[dim].to_numpy():
        chosen = data.sel({dim: processor})
        style.points(axes, data[x], chosen, name, label=LABELS[processor], **look(processor))


def draw_published(axes: Axes, x: float, numbers: published.Probabilities) -> None:
    """The paper's values as open markers."""
    for processor, value in numbers.values.items():
        label = f"Published {processor.replace('bartlett', 'Bartlett')}"
        style.published(axes, x, value, label=label, clip_on=False, **PUBLISHED_LOOK[processor])


def legend_below(figure: Figure, columns: int) -> None:
    """One legend for all panels, under them, with each label once."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    labels = sorted(entries, key=lambda label: label.startswith("Published"))
    figure.legend([entries[k] for k in labels], labels, loc="outside lower center", ncols=columns)


def lettered(panels: Any, titles: list[str]) -> None:
    """Title the panels (a), (b), ..."""
    for index, (axes, title) in enumerate(zip(panels, titles, strict=True)):
        axes.set_title(f"({chr(ord('a') + index)}) {title}")
