"""False alarms behind a real normalizer, by importance sampling.

The Page test alarms where the updates of some segment sum to the threshold. Rare sums come from a
burst of loud cells beside auxiliary cells that happen to be quiet. Each trial draws a burst's
length and place in the ping, makes the burst loud and its windows quiet, runs the normalizer, and
weighs the result by the likelihood ratio. A rough model of the normalizer chooses how loud and how
quiet; its errors cost variance, not bias.
"""

from dataclasses import dataclass

import numpy as np

from pingfield.active.bias import NOISE_MEAN
from pingfield.active.normalizers import Normalizer
from pingfield.jit import kernel

_PLACE_BINS = 24
_TEMPERING = 0.75  # Below 1, it sends more trials to the bursts that the model thinks unlikely.
_NEGLECTED = 8.0  # Lengths that the model makes rarer by this many e-folds are left out.
_BATCH_CELLS = 1 << 18


@dataclass(frozen=True)
class Peaks:
    """Peaks of the statistic. The weights of those above h sum to a ping's mean number of them.

    Of several peaks within `span` samples, only the highest counts.
    """

    heights: np.ndarray
    weights: np.ndarray
    span: int


@dataclass(frozen=True)
class _Tilts:
    """How to make bursts likely: arrays with a value for each burst."""

    gap: np.ndarray  # Cells between the burst and the quiet cells on either side.
    leading: np.ndarray  # The number of quiet cells before the burst,
    lagging: np.ndarray  # and after it.
    quiet: np.ndarray  # The background estimate that they give.
    loud: np.ndarray  # The mean power in the burst.
    rarity: np.ndarray  # Minus the log probability of both.


def longest_burst(threshold: float, bias: float) -> int:
    """A length beyond which segments seldom cause alarms."""
    return int(12 + 4 * min(threshold, 100 * bias) / (bias - NOISE_MEAN))


def sample_peaks(
    threshold: float,
    samples: int,
    bias: float,
    normalizer: Normalizer,
    cells: int,
    random: np.random.Generator,
) -> Peaks:
    """Peaks near `threshold` in pings of noise, from trials of about `cells` cells in all."""
    longest = min(longest_burst(threshold, bias), 3 * normalizer.reach, samples)
    lengths = np.arange(1, longest + 1)[:, None]
    edges, copies = _places(lengths, samples, normalizer.reach + longest)
    model = _tilts(threshold, samples, bias, normalizer, lengths, edges[:, :-1])
    log_share = np.log(copies, out=np.full(copies.shape, -np.inf), where=copies > 0) - model.rarity
    log_share -= log_share.max()
    likeliest = np.unravel_index(log_share.argmax(), log_share.shape)
    longest = 1 + np.flatnonzero(log_share.max(axis=1) > -_NEGLECTED)[-1]
    span = int(longest + 2 * (likeliest[0] + 2))

    # Guard cells that no burst reaches are cut out, so that wide guard bands cost nothing.
    compact = normalizer.model_copy(update={"guard": min(normalizer.guard, 2 * span)})
    width = span + 2 * compact.reach
    trials = max(cells // width, cells // 600)
    chances = np.exp(_TEMPERING * log_share[:longest]).ravel()
    chances /= chances.sum()
    drawn = np.searchsorted(chances.cumsum(), (np.arange(trials) + random.random()) / trials)
    row, column = np.divmod(drawn, _PLACE_BINS + 1)
    length = row + 1
    before = random.integers(edges[row, column], edges[row, column + 1])
    room = np.array([before, samples - before - length])
    room = np.minimum(room, np.maximum(span, room - normalizer.guard + compact.guard))
    tilts = _tilts(threshold, room.sum(axis=0) + length, bias, compact, length, room[0])

    start = (width - length) // 2
    layout = np.column_stack([start, length, *room, tilts.gap, tilts.leading, tilts.lagging])
    pull = (tilts.leading + tilts.lagging) * _efficiency(normalizer) * (1 / tilts.quiet - 1)
    ranks = np.array([normalizer.ranks(m) for m in range(normalizer.cells + 1)])
    growth = max(model.quiet[likeliest] * (1 - 1 / model.loud[likeliest]) / 2, 0)
    heights, weights = np.empty(trials), copies[row, column] / chances[drawn] / trials
    for batch in np.array_split(np.arange(trials), trials * width // _BATCH_CELLS + 1):
        power = random.standard_exponential((len(batch), width))
        shuffle = random.random((len(batch), normalizer.cells))
        ratio = _tilt(power, layout[batch], tilts.loud[batch], pull[batch], ranks, shuffle)
        x = compact.normalize(power.ravel()).reshape(power.shape)
        heights[batch], share = _peaks(x, layout[batch], compact.reach, bias, growth)
        weights[batch] *= ratio * share
    return Peaks(heights, weights, min(span, samples))


def _places(lengths: np.ndarray, samples: int, inner: int) -> tuple[np.ndarray, np.ndarray]:
    """Bins of a burst's distance from the nearer end of the ping, and the places in each bin.

    All places from `inner` on are alike, and make up the last bin.
    """
    places = samples - lengths + 1
    outer = np.minimum((places + 1) // 2, inner)
    edges = np.ceil(outer * np.linspace(0, 1, _PLACE_BINS + 1) ** 1.5).astype(int)
    edges = np.hstack([edges, outer + 1])
    counted = np.hstack([np.minimum(2 * edges[:, :-1], places), places])
    return edges, np.diff(counted).astype(float)


def _efficiency(normalizer: Normalizer) -> float:
    """The variance of a cell average over that of this estimate."""
    low, high = normalizer.ranks()
    spacings = np.arange(1, high + 1)
    weights = (high + 1 - np.maximum(spacings, low)) / (normalizer.cells + 1 - spacings)
    return weights.sum() ** 2 / (weights @ weights) / normalizer.cells


def _tilts(
    threshold: float,
    samples: int | np.ndarray,
    bias: float,
    normalizer: Normalizer,
    length: np.ndarray,
    before: np.ndarray,
) -> _Tilts:
    """The likeliest way for `length` cells, `before` cells into the ping, to reach `threshold`."""
    window, guard = normalizer.window, normalizer.guard
    # A burst longer than the guard band lies partly in its own windows, and so masks itself.
    own = np.cumsum(np.clip(np.arange(length.max()) - guard, 0, window))[length - 1] / length
    gap = np.maximum(guard - length // 2, 0)
    leading = np.clip(before - gap, 0, window - own).astype(int)
    lagging = np.clip(samples - before - length - gap, 0, window - own).astype(int)
    masked = 2 * own / np.maximum(2 * own + leading + lagging, 1)

    # One cell, however loud, raises the estimate by at most `influence` / M.
    low, high = normalizer.ranks()
    kept = np.arange(low, high + 1)
    influence = np.sum(kept / np.maximum(normalizer.cells - kept, 1e-9)) / normalizer.scale()
    needed = (bias + threshold / length) / NOISE_MEAN
    contrast = needed
    for _ in range(12):
        raised = (contrast - 1) / (1 + (contrast - 1) / influence)
        contrast = needed * (1 + np.maximum(masked * raised, masked**2 * (contrast - 1)))
        contrast = np.minimum(contrast, 10 * needed)

    averaged = np.maximum(leading + lagging, 1) * _efficiency(normalizer)
    quiet = (averaged + length) / (averaged + length * contrast)
    loud = quiet * contrast
    rarity = -averaged * np.log(quiet) - length * np.log(loud)
    blind = 2 * own + leading + lagging < normalizer.fewest_cells / 2
    return _Tilts(gap, leading, lagging, quiet, loud, np.where(blind, np.inf, rarity))


@kernel
def _tilt(
    power: np.ndarray,
    layout: np.ndarray,
    loud: np.ndarray,
    pull: np.ndarray,
    ranks: np.ndarray,
    shuffle: np.ndarray,
) -> np.ndarray:
    """Turn rows of unit exponentials into trials, in place; return their likelihood ratios.

    The quiet cells' density is multiplied by exp(−pull × λ̂). The spacings of sorted exponentials
    are independent exponentials, and λ̂ is a weighted sum of them, so each is simply scaled.
    """
    ratios = np.empty(len(power))
    quiet_cells = np.empty(shuffle.shape[1])
    for trial in range(len(power)):
        row = power[trial]
        start, length, before, after, gap, leading, lagging = layout[trial]
        exponent, factor = length * np.log(loud[trial]), 1.0
        for i in range(start, start + length):
            exponent -= row[i] * (loud[trial] - 1)
            row[i] *= loud[trial]

        count = leading + lagging
        low, high = ranks[count]
        scale = value = 0.0
        for i in range(high):
            scale += (high - max(i, low - 1)) / (count - i)
        first, second = start - gap - leading, start + length + gap - leading
        for i in range(count):
            rate = 1 + pull[trial] / scale * max(high - max(i, low - 1), 0) / (count - i)
            spacing = row[(first if i < leading else second) + i] / rate
            exponent += (rate - 1) * spacing
            factor *= rate
            value += spacing / (count - i)
            place = int(shuffle[trial, i] * (i + 1))
            quiet_cells[i] = quiet_cells[place]
            quiet_cells[place] = value
        for i in range(count):
            row[(first if i < leading else second) + i] = quiet_cells[i]

        for i in range(len(row)):
            if not start - before <= i < start + length + after:
                row[i] = np.nan
        ratios[trial] = np.exp(exponent) / factor
    return ratios


@kernel
def _peaks(
    x: np.ndarray, layout: np.ndarray, margin: int, bias: float, growth: float
) -> tuple[np.ndarray, np.ndarray]:
    """The highest sum of updates within each row's margins, and the burst's share in that peak.

    Bursts of many lengths and places lead to the same peak. To count it once, it is shared among
    the segments through its loudest cell, in proportion to exp(growth × sum).
    """
    heights, shares = np.full(len(x), -np.inf), np.zeros(len(x))
    for trial in range(len(x)):
        row = x[trial]
        start, length, before, after = layout[trial, :4]
        first, end = max(margin, start - before), min(len(row) - margin, start + length + after)
        total, loudest, pivot = 0.0, first, first
        for i in range(first, end):
            row[i] = (row[i] if row[i] > 0 else 0.0) - bias
            if total <= 0 or row[i] > row[loudest]:
                loudest = i
            total = max(total, 0.0) + row[i]
            if total > heights[trial]:
                heights[trial], pivot = total, loudest
        if start <= pivot < start + length:
            shares[trial] = 1.0
            for chosen, beyond, way in ((start, first - 1, -1), (start + length - 1, end, 1)):
                total, own, every = 0.0, 1.0, 1.0
                for i in range(pivot + way, beyond, way):
                    total += row[i]
                    weight = np.exp(min(growth * total, 600.0))
                    every += weight
                    own = weight if i == chosen else own
                shares[trial] *= own / every
    return heights, shares
