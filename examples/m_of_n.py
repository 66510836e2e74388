"""An M-of-N detector: an alarm where at least M of the last N cells exceed a first threshold.

Compare it with the matched filter and the Page test by `pingfield sweep m_of_n.yaml`.
"""

import numpy as np


def m_of_n(x, n=8, cell_pfa=0.02):
    """How many of the last n cells are loud. Both x and the result have the shape (ping, cell).

    x is normalized power, of mean 2 in noise, and a cell of noise is loud with the chance
    `cell_pfa`. M is the threshold on this count, so pingfield finds it, for the Pfa asked for.
    """
    so_far = np.cumsum(x > -2 * np.log(cell_pfa), axis=-1)
    count = so_far.copy()
    count[:, n:] -= so_far[:, :-n]
    return count
