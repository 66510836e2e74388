"""The name and look of each processor, which are the same in every matched-field figure."""

from collections.abc import Iterable, Mapping
from typing import Any

import xarray as xr

from pingfield.figures import style
from pingfield.figures.surface import decibels, draw_surface, mark_truth
from pingfield.studies.mfp import _published as published
from pingfield.studies.mfp._departures import notes

LABELS = {
    "gibbs": "Tones added (Gibbs)",
    "bartlett": "Tones multiplied (Bartlett)",
    "known_spectrum": "Known spectrum",
    "exact": "Tones added (exact)",
    "known_spectrum_no_delay": "Known spectrum, no delay",
    "first_phone": "First-phone phase",
    "estimated_phase": "Estimated phase",
    "mvdr": "MVDR",
    "gibbs_from_peak": "Gibbs from the peak",
    "gibbs_longer": "Gibbs, longer chains",
    "gibbs_from_truth": "Gibbs from the true phases",
    "gibbs_raw": "Gibbs, raw replicas",
    "exact_peak": "Exact, joint maximum",
    "exact_per_tone": "Exact, variance per tone",
    "exact_raw": "Exact, raw replicas",
    "matched_mode": "Matched mode",
    "sbl": "SBL",
}
PUBLISHED_LOOK: dict[str, dict[str, Any]] = {
    "bartlett": {"marker": "s", "color": "black", "markeredgewidth": 0.8},
    "incoherent": {"marker": "v", "color": "black", "markeredgewidth": 0.8},
    "coherent": {"marker": "*", "color": "black", "markeredgewidth": 0.8, "markersize": 9},
}
PCL = "Probability of correct localization"
STAND_IN_SITE = "Stand-in for the Hudson Canyon site"
FLOOR_DB = -30
DEEPEST_DB = -370  # Where single precision ends.


def label(processor: object) -> str:
    """What a legend calls a processor. A user's keeps its name."""
    name = str(processor)
    return LABELS.get(name, " " * name.startswith("_") + name)  # Legends drop a leading "_".


def processor_style(processor: object, among: Iterable[object] = ()) -> dict[str, Any]:
    """Colour, dash and symbol. Past the style's last colour, the symbols are hollow.

    A user's processors take the first looks that no other `among` those drawn has.
    """
    name, names = str(processor), list(map(str, among))
    if name in LABELS:
        series = list(LABELS).index(name)
    else:
        taken = {list(LABELS).index(each) for each in names if each in LABELS}
        free = [each for each in range(len(LABELS) + len(names)) if each not in taken]
        series = free[[each for each in names if each not in LABELS].index(name)]
    turn = series // len(style.COLOURS)
    symbol = {"marker": style.marker(series + 3 * turn)["marker"]}
    dash = {"linestyle": style.line(series + turn)["linestyle"]}
    return style.line(series + 4 * turn) | dash | symbol | ({"mfc": "white"} if turn else {})


def draw_processors(
    axes: style.Axes,
    data: xr.Dataset,
    name: str,
    x: str,
    dim: str = "processor",
    labels: Mapping[str, str] | None = None,
) -> None:
    """A line with intervals of `data[name]` against `x`, for each processor along `dim`."""
    data, names = data.sortby(x), data[dim].to_numpy()
    for processor in names:
        text = (labels or {}).get(processor, label(processor))
        chosen = data.sel({dim: processor})
        style.points(axes, data[x], chosen, name, label=text, **processor_style(processor, names))


def state_setting(figure: style.Figure, data: xr.Dataset, snr_db: float | None = None) -> None:
    """End the caption with the values that `data` were computed for, and show its `notes`."""
    if stamps := [*filter(None, [figure.get_suptitle()]), *notes(data)]:
        style.label_stand_in(figure, (". " if figure.get_figwidth() > 5 else "\n").join(stamps))
    stated = data.attrs
    parts = [f"{stated['tones']} tones"] if "tones" in stated else []
    if snr_db is not None:
        parts.append(f"SNR {snr_db:g} dB")
    if spread_db := stated.get("tone_spread_db"):
        weaker = "weaker" if spread_db > 0 else "stronger"
        parts.append(f"the highest tone {abs(spread_db):g} dB {weaker} than the lowest")
    if "realizations" in stated:
        parts.append(f"{stated['realizations']} realizations")
        if stated.get("snapshots", 1) > 1:
            parts.append(f"{stated['snapshots']} snapshots in each")
    if stated.get("source_position") == "anywhere":
        parts.append("the source anywhere in the area searched")
    style.state_values(figure, f"Values: {', '.join(parts)}.")


def draw_published(axes: style.Axes, x: float, numbers: published.Probabilities) -> None:
    """The paper's values as open markers."""
    for processor, value in numbers.values.items():
        text = f"Published {processor.replace('bartlett', 'Bartlett')}"
        style.published(axes, x, value, label=text, clip_on=False, **PUBLISHED_LOOK[processor])


def draw_bartlett(axes: style.Axes, surface: xr.DataArray, source_m: xr.DataArray) -> None:
    shown = decibels(surface, DEEPEST_DB)
    draw_surface(axes, shown, "Power (dB re peak)", vmin=float(shown.median()), vmax=0)
    mark_truth(axes, *source_m.to_numpy())


def draw_sidelobes(axes: style.Axes, posterior: xr.DataArray, source_m: xr.DataArray) -> None:
    """A posterior on a scale deep enough to show its sidelobes, however sharp its peak."""
    median_db = float(decibels(posterior, DEEPEST_DB).median())
    draw_posterior(axes, posterior, source_m, min(median_db, FLOOR_DB))


def draw_posterior(
    axes: style.Axes, posterior: xr.DataArray, source_m: xr.DataArray, floor_db: float
) -> None:
    shown = decibels(posterior, floor_db)
    draw_surface(axes, shown, "Posterior (dB re peak)", vmin=floor_db, vmax=0)
    mark_truth(axes, *source_m.to_numpy())


def case_title(case: xr.Dataset | xr.DataArray) -> str:
    return f"{int(case.tones)} tones, {float(case.snr_db):g} dB"
