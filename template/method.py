"""Your method. Its keyword arguments are options, which the config sets and a sweep may vary."""


def power_mean(data, replicas, order=1.0):
    """The power mean of the tones' Bartlett surfaces, as (..., range, depth).

    Bartlett's product of the surfaces is its limit as `order` goes to 0.
    """
    surfaces = replicas.power(data.vectors) / data.energy[..., None]  # (..., tone, cell)
    return replicas.on_grid((surfaces**order).mean(axis=-2) ** (1 / order))
