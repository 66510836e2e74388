"""The level of the background: straight lines in dB, with breaks that the data place.

A level lasts at least `window` cells, and whatever is shorter is an echo. Only at a ping's start,
where spreading makes the decay steep, may a line be shorter: as long as all that came before it.
The estimate averages over the places of the breaks (a product partition model), so its variance
grows where a step, a bend or the start leaves the level in doubt. Lines cannot follow a swell, so
one is added to them where that gives the ping the greater evidence.
"""

import numpy as np
from scipy.special import digamma, ndtri, polygamma

from pingfield.active.recording._median import nan_median
from pingfield.active.recording.swell import at_bins, find_swell
from pingfield.jit import kernel

_BINS_PER_WINDOW = 12
_NARROWEST_BIN = 4  # Cells. The log of a mean of fewer is far from Gaussian.
_OUTLIER = 3.0  # Deviations from the running median, beyond which a bin is an echo or a notch.
_LONG_RUN = 4  # Bins that outlast the clutter's texture.
_BREAK = 1e-3  # The prior chance of a break in a bin, per neper of the new level.
_SLOPE = 0.02  # The prior deviation of a slope in nepers a cell, besides that of spreading.
_SPREADING = 3.0  # Reverberation may fall as this power of the time.
_MARGIN = 0.7  # Of rarity times variance: 1/2 for a single cell, and more for a run of them.
_MOST_DEVIATIONS = 3.0  # A large variance is mostly that of rival lines, which has no tail.
_SWELL = 12.0  # The log odds against a swell of a given period, size and phase, beforehand.
_CANDIDATES = 8  # The likeliest places of the last break that are followed.


def fit_level(power: np.ndarray, window: int, rarity: float) -> tuple[np.ndarray, np.ndarray]:
    """The level of `power` (ping, cell), and the level with a margin for its own uncertainty.

    NaN marks missing cells. The margin keeps the rate of events whose chance is exp(−`rarity`).
    The pings share the scatter of their cells, and nothing else.
    """
    width = max(round(window / _BINS_PER_WINDOW), _NARROWEST_BIN)
    edges, sizes, means = _binned(power, width)
    counts = np.arange(width + 1).clip(1)
    logs = np.log(means) + (np.log(counts) - digamma(counts))[sizes]
    variances = polygamma(1, counts)[sizes]  # In Rayleigh reverberation.
    rayleigh = polygamma(1, width)

    whole = np.where(sizes == width, 0, np.nan)
    scatter = max(_scatter(logs + whole, 1) / rayleigh, 1)
    limits, reach = _OUTLIER * np.sqrt(scatter * variances), -(-window // width)
    medians = _running_median(logs, edges, reach)
    kept = np.where(abs(logs - medians) <= limits, logs, np.nan)
    weights = 1 / (max(_scatter(kept + whole, _LONG_RUN) / rayleigh, scatter) * variances)
    mean, variance, evidence = _lines(kept, weights, edges, sizes, window)

    # A swell's crests may pass for outliers, so it is sought within wider limits.
    wider = np.where(abs(logs - medians) <= 2 * limits, logs, np.nan)
    pings, swell, doubt = find_swell(wider, weights, edges, width, window)
    if len(pings):
        calm = logs[pings] - at_bins(swell)
        calm[~(abs(calm - _running_median(calm, edges[pings], reach)) <= limits[pings])] = np.nan
        under, spread, rival = _lines(calm, weights[pings], edges[pings], sizes[pings], window)
        # Each outlier counts against its fit as a bin at the limit would.
        extra = np.isnan(calm).astype(int) - np.isnan(kept[pings])
        rival -= np.sum(extra * weights[pings] * limits[pings] ** 2, axis=1) / 2
        wins = rival > evidence[pings] + _SWELL
        mean[:, pings[wins]] = (under + swell)[:, wins]
        variance[:, pings[wins]] = (spread + doubt)[:, wins]

    # A small variance needs a margin in proportion, and a large one a number of deviations.
    margin = _MARGIN * rarity * variance
    margin /= np.sqrt(1 + _MARGIN * rarity * margin / _MOST_DEVIATIONS**2)
    # At a break, an edge takes the higher of its two sides.
    level, guarded = (np.fmax(*side) for side in (mean, mean + margin))
    return _between(level, edges, power.shape[1]), _between(guarded, edges, power.shape[1])


def _scatter(logs: np.ndarray, run: int) -> float:
    """The variance of one bin, judged by second differences of the means of `run` bins."""
    present = np.isfinite(logs)
    sums, counts = (np.cumsum(part, axis=1) for part in (np.where(present, logs, 0), present))
    with np.errstate(invalid="ignore", divide="ignore"):
        means = (sums[:, run:] - sums[:, :-run]) / (counts[:, run:] - counts[:, :-run])
    bends = abs(means[:, 2 * run :] - 2 * means[:, run:-run] + means[:, : -2 * run]).ravel()
    typical = np.nan_to_num(nan_median(bends)) if len(bends) else 0.0
    return float(run * (typical / ndtri(0.75)) ** 2 / 6)


@kernel
def _binned(power: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Edges, sizes and mean power of bins (ping, bin), which widen from one cell to `width`.

    Missing cells are passed over. Bins beyond the last have the size 0.
    """
    pings, cells = power.shape
    most = cells // width + 4 * int(np.log(width) + 3)
    edges, sizes = np.full((pings, most + 1), cells), np.zeros((pings, most), np.int64)
    means = np.full((pings, most), np.nan)
    for ping in range(pings):
        cell = seen = at = 0
        while cell < cells and not power[ping, cell] > 0:
            cell += 1
        while cell < cells:
            edges[ping, at], wanted, size, total = cell, min(1 + seen // 4, width), 0, 0.0
            while cell < cells and size < wanted:
                if power[ping, cell] > 0:
                    size, total = size + 1, total + power[ping, cell]
                cell += 1
            if size:
                sizes[ping, at], means[ping, at] = size, total / size
            seen, at = seen + size, at + 1
    return edges, sizes, means


@kernel
def _running_median(logs: np.ndarray, edges: np.ndarray, reach: int) -> np.ndarray:
    """The median within `reach` bins. It is centred at the start, and so follows any decay."""
    medians, ordered = np.full(logs.shape, np.nan), np.empty(2 * reach + 3)
    for ping in range(len(logs)):
        row, bins = logs[ping], np.isfinite(logs[ping]).sum()
        low = high = 0
        for at in range(bins):
            while high < min(at + min(at, reach) + 1, bins):
                place = high - low
                while place and ordered[place - 1] > row[high]:
                    ordered[place] = ordered[place - 1]
                    place -= 1
                ordered[place], high = row[high], high + 1
            if low < at - reach:
                for place in range(high - low - 1):
                    ordered[place] = ordered[place + (ordered[place] >= row[low])]
                low += 1
            medians[ping, at] = ordered[(high - low) // 2]
    return medians


@kernel
def _lines(
    logs: np.ndarray, weights: np.ndarray, edges: np.ndarray, sizes: np.ndarray, window: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The log level's mean and variance (side, ping, edge), and each ping's log evidence."""
    mean = np.full((2, *edges.shape), np.nan)
    variance, evidence = mean.copy(), np.zeros(len(logs))
    for ping in range(len(logs)):
        kept = np.flatnonzero(np.isfinite(logs[ping]))
        if not len(kept):
            continue
        places = (edges[ping] - edges[ping, 0]).astype(np.float64)
        ends = places[kept] + sizes[ping][kept]
        offset = logs[ping][kept].mean()
        moments, evidence[ping] = _moments(
            places[kept], ends, logs[ping][kept] - offset, weights[ping][kept], window
        )
        after = 0
        for edge, t in enumerate(places):
            after += after < len(kept) and kept[after] < edge
            for side in range(2):
                m = moments[min(max(after - side, 0), len(kept) - 1)]
                level = m[0] + m[1] * t
                mean[side, ping, edge] = offset + level
                variance[side, ping, edge] = max(m[2] + (m[3] + m[4] * t) * t - level**2, 0)
    return mean, variance, evidence


@kernel
def _moments(
    starts: np.ndarray, ends: np.ndarray, logs: np.ndarray, weights: np.ndarray, window: int
) -> tuple[np.ndarray, float]:
    """For each bin, its line's mean (2 terms) and mean square (3 terms) as polynomials in time.

    Forwards, `chances[j]` says where the last line began, given that it ends before bin j.
    Backwards, those give each line its chance. The log evidence of all bins is returned too.
    """
    bins = len(logs)
    sums = np.zeros((bins + 1, 6))
    for j in range(bins):
        t, y, w = (starts[j] + ends[j]) / 2, logs[j], weights[j]
        for k, term in enumerate((w, w * t, w * t * t, w * y, w * t * y, w * y * y)):
            sums[j + 1, k] = sums[j, k] + term
    stiffness = 1 / (_SLOPE**2 + (_SPREADING / (starts + 1)) ** 2)

    firsts = np.zeros((bins + 1, _CANDIDATES), np.int64)
    chances, evidence = np.zeros((bins + 1, _CANDIDATES)), np.zeros(bins + 1)
    fits, held, waiting = np.empty(_CANDIDATES), 1, 1
    for j in range(1, bins + 1):
        firsts[j], weakest = firsts[j - 1], np.argmin(chances[j - 1])
        if waiting < j and ends[j - 1] - starts[waiting] >= min(window, starts[waiting]):
            firsts[j, held if held < _CANDIDATES else weakest] = waiting
            held, waiting = min(held + 1, _CANDIDATES), waiting + 1
        best = -np.inf
        for k in range(held):
            i = firsts[j, k]
            total, _, _, precision, _, misfit = _line(sums, i, j, stiffness[i])
            fits[k] = evidence[i] - misfit / 2
            chances[j, k] = np.sqrt(2 * np.pi * stiffness[i] / (total * precision))
            best = max(best, fits[k])
        total = 0.0
        for k in range(held):
            chances[j, k] *= np.exp(fits[k] - best)
            total += chances[j, k]
        for k in range(held):
            chances[j, k] /= total
        evidence[j] = best + np.log(total * _BREAK)

    changes, breaks = np.zeros((bins + 1, 5)), np.zeros(bins + 1)
    breaks[bins] = 1
    for j in range(bins, 0, -1):
        for k in range(_CANDIDATES if breaks[j] > 1e-6 else 0):
            i, chance = firsts[j, k], breaks[j] * chances[j, k]
            breaks[i] += chance
            total, t, y, precision, slope, _ = _line(sums, i, j, stiffness[i])
            a = y - slope * t
            square = a * a + 1 / total + t * t / precision, 2 * (a * slope - t / precision)
            for n, term in enumerate((a, slope, *square, slope**2 + 1 / precision)):
                changes[i, n] += chance * term
                changes[j, n] -= chance * term
    for j in range(1, bins):
        for n in range(5):
            changes[j, n] += changes[j - 1, n]
    return changes, evidence[bins]


@kernel(inline="always")
def _line(sums: np.ndarray, i: int, j: int, stiffness: float) -> tuple[float, ...]:
    """Of bins i to j − 1: weight, mean time and level, the slope's precision, slope and misfit."""
    total = sums[j, 0] - sums[i, 0]
    t, y = (sums[j, 1] - sums[i, 1]) / total, (sums[j, 3] - sums[i, 3]) / total
    precision = max(sums[j, 2] - sums[i, 2] - total * t * t, 0) + stiffness
    slope = (sums[j, 4] - sums[i, 4] - total * t * y) / precision
    misfit = sums[j, 5] - sums[i, 5] - total * y * y - precision * slope**2
    return total, t, y, precision, slope, misfit


def _between(logs: np.ndarray, edges: np.ndarray, cells: int) -> np.ndarray:
    """The level of each cell, from its logarithm at the bins' edges."""
    return np.exp(_interpolated(logs, edges, cells).clip(-700, 700))


@kernel
def _interpolated(logs: np.ndarray, edges: np.ndarray, cells: int) -> np.ndarray:
    values = np.full((len(logs), cells), np.nan)
    for ping in range(len(logs)):
        for at in range(edges.shape[1] - 1):
            first, count = edges[ping, at], edges[ping, at + 1] - edges[ping, at]
            slope = (logs[ping, at + 1] - logs[ping, at]) / count
            for cell in range(count):
                values[ping, first + cell] = logs[ping, at] + slope * (cell + 0.5)
    return values
