"""The chain of `chain.py` in noise when the bias changes with every sample, as in the SST test."""

import numpy as np

from pingfield.jit import kernel


@kernel(fastmath=True)
def noise_hazards(biases: np.ndarray, threshold: float, levels: int) -> np.ndarray:
    """For each sample, the chance of an alarm given none before. `biases` are positive.

    Noise power is exponential, so whatever passes one level has the same chance to pass the next.
    One sweep up the levels then does the work of a product with the transition matrix.
    """
    step = threshold / levels
    passes = np.exp(-step / 2)
    rounds_up = -np.expm1(-step / 2) / (step / 2)
    state, following = np.zeros(2 * levels + 2), np.zeros(2 * levels + 2)
    state[0] = 1.0
    hazards = np.empty(len(biases))
    for n, bias in enumerate(biases):
        # Less the bias, level j + drop lies `gap` below level j + 1.
        drop = int(min(np.ceil(bias / step), levels + 1))
        gap = bias - (drop - 1) * step
        enters = np.exp(-gap / 2)
        enters_up = 1 - (gap + 2 * np.expm1(-gap / 2)) / step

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
