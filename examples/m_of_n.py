"""An M-of-N detector: an alarm where at least M of the last N cells exceed a first threshold.

Compare it with the matched filter and the Page test by `pingfield sweep m_of_n.yaml`.
"""

import numpy as np

N = 8
CELL_PFA = 0.02
"""The chance that one cell of noise exceeds the first threshold."""


def m_of_n(x):
    """How many of the last N cells are loud. Both x and the result have the shape (ping, cell).

    x is normalized power, of mean 2 in noise. M is the threshold on this count, so pingfield
    finds it, for the Pfa that is asked for.
    """
    so_far = np.cumsum(x > -2 * np.log(CELL_PFA), axis=-1)
    count = so_far.copy()
    count[:, N:] -= so_far[:, :-N]
    return count
