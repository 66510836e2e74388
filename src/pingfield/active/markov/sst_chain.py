"""The chain of `chain.py` in noise when the bias changes with every sample, as in the SST test."""

import numpy as np

from pingfield.runtime.jit import kernel


@kernel
def _rounds_up(gap: float, step: float, theta: float) -> float:
    """The chance that noise added `gap` below a level is rounded to that level or a higher one."""
    exponent = (theta - 0.5) * gap
    tail = theta * gap * (np.expm1(exponent) / exponent if exponent else 1.0)
    below = np.expm1(theta * (step - gap))
    return (below + (1 + below) * tail) / np.expm1(theta * step)


@kernel(fastmath=True)
def noise_hazards(biases: np.ndarray, threshold: float, theta: float, levels: int) -> np.ndarray:
    """For each sample, the chance of an alarm given none before. `biases` are positive.

    `theta` is θ of `chain.cramer_root`, best that of the lowest bias.

    Noise power is exponential, so whatever passes one level has the same chance to pass the next.
    One sweep up the levels then does the work of a product with the transition matrix.
    """
    step = threshold / levels
    passes = np.exp(-step / 2)
    rounds_up = _rounds_up(step, step, theta)
    state, following = np.zeros(2 * levels + 2), np.zeros(2 * levels + 2)
    state[0] = 1.0
    hazards = np.empty(len(biases))
    for n, bias in enumerate(biases):
        # Less the bias, level j + drop lies `gap` below level j + 1.
        drop = int(min(np.ceil(bias / step), levels + 1))
        gap = bias - (drop - 1) * step
        enters = np.exp(-gap / 2)
        enters_up = _rounds_up(min(gap, step), step, theta)

        rising = below_zero = 0.0
        for j in range(drop):
            rising = rising * passes + state[j] * enters
            below_zero += state[j]
        rounded = below_zero - rising
        for j in range(levels):
            source = state[j + drop]
            following[j] = rounded + rising * (1 - rounds_up) + source * (1 - enters_up)
            rounded = rising * (rounds_up - passes) + source * (enters_up - enters)
            rising = rising * passes + source * enters
        following[levels] = rounded

        hazards[n] = rising
        scale = 1 / following[: levels + 1].sum()
        for j in range(levels + 1):
            state[j] = following[j] * scale
    return hazards
