"""A waveguide in section: the sound-speed profile over the labelled layers of the seabed."""

from collections.abc import Sequence

import numpy as np

from pingfield.figures.style import Axes, line
from pingfield.ocean.environment import Environment, HalfSpace, Sediment

_BOTTOM_SHARE = 0.16  # Of the panel's height.
_THINNEST_LABELLED = 0.05


def draw_environment(axes: Axes, environment: Environment) -> None:
    """Draw on `axes`, with sound speed along x and depth downwards.

    To add sources and phones, plot them with `transform=axes.get_yaxis_transform()`.
    """
    interfaces_m = environment.interfaces_m
    deepest_m = interfaces_m[-1] / (1 - _BOTTOM_SHARE)
    depths_m = np.linspace(0, environment.water_depth_m, 400)[:-1]
    axes.plot(environment.sound_speed_m_s(depths_m), depths_m, **line(0))

    media = [*environment.sediments, environment.bottom]
    bases_m = [*interfaces_m[2:], deepest_m]
    greys = np.linspace(0.93, 0.82, len(media))
    for medium, top_m, base_m, grey in zip(media, interfaces_m[1:], bases_m, greys, strict=True):
        axes.axhspan(top_m, base_m, facecolor=str(grey), edgecolor="0.3", linestyle="-", lw=0.5)
        if base_m - top_m >= _THINNEST_LABELLED * deepest_m:
            place = (0.5, (top_m + base_m) / 2)
            across = axes.get_yaxis_transform()
            axes.text(*place, _describe(medium), transform=across, ha="center", va="center", size=7)

    axes.margins(x=0.25)
    axes.set(ylim=(deepest_m, 0), xlabel="Sound speed in the water (m/s)", ylabel="Depth (m)")
    axes.xaxis.set_ticks_position("top")
    axes.xaxis.set_label_position("top")
    axes.spines[["top", "right"]].set_visible(True)


def _describe(medium: Sediment | HalfSpace | str) -> str:
    if isinstance(medium, str):
        return f"{medium.replace('_', '-').capitalize()} bottom"
    text = (
        f"{_span(medium.sound_speed_m_s)} m/s, {medium.density_g_cm3:g} g/cm³, "
        f"{_span(medium.attenuation_db_per_wavelength)} dB/λ"
    )
    if isinstance(medium, HalfSpace) and medium.shear_speed_m_s:
        shear_loss = medium.shear_attenuation_db_per_wavelength
        text += f"\nshear {medium.shear_speed_m_s:g} m/s, {shear_loss:g} dB/λ"
    return text


def _span(values: float | Sequence[float]) -> str:
    """The value at the top, and that at the base if it differs."""
    top, base = np.atleast_1d(values)[[0, -1]]
    return f"{top:g}" if top == base else f"{top:g} to {base:g}"
