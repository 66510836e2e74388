"""The level of the background: straight `lines` in dB, and any `swell` that is too quick for them.

A level lasts at least `window` cells, and whatever is shorter is an echo. The fit is to the
logarithm of the mean power in short bins, less those that hold an echo or a notch.
"""

import numpy as np
from scipy.special import digamma, ndtri, zeta

from pingfield.active.recording.lines import fit_lines
from pingfield.active.recording.medians import nan_median, side_medians
from pingfield.active.recording.swell import find_swell
from pingfield.runtime.jit import kernel

_BINS_PER_WINDOW = 12
_NARROWEST_BIN = 4  # Cells. The log of a mean of fewer is far from Gaussian.
_OUTLIER = 3.0  # Deviations from the level, beyond which a bin is an echo or a notch.
_RISE = 0.4  # Nepers. A long echo stands higher over Rayleigh reverberation.
_LONG_RUN = 4  # Bins that outlast the clutter's texture.
_MARGIN = 0.7  # Of rarity times variance: 1/2 for a single cell, and more for a run of them.
_UNKNOWN = 100.0  # The variance, in nepers², of a level that rests on no bins.


def bin_width(window: int) -> int:
    """The cells to which the level is resolved."""
    return max(round(window / _BINS_PER_WINDOW), _NARROWEST_BIN)


def fit_level(
    power: np.ndarray, echoes: np.ndarray, window: int, beyond: np.ndarray, rarity: float
) -> tuple[np.ndarray, np.ndarray]:
    """The level of `power` (ping, cell), and the level with a margin for its own uncertainty.

    NaN marks missing cells, and a level that is unknown. Cells that hold `echoes` are left out. The
    last line may last `beyond` cells less than a `window`. The margin keeps the rate of events
    whose chance is exp(−`rarity`). The pings share the scatter of their cells, and nothing else.
    """
    width = bin_width(window)
    edges, full, sizes, means = _binned(power, echoes, width)
    counts = np.arange(width + 1).clip(1)
    logs = np.log(means) + (np.log(counts) - digamma(counts))[sizes]
    variances = zeta(2, counts)[sizes]  # In Rayleigh reverberation.
    whole = np.where(full, zeta(2, width) ** -0.5, np.nan)
    scatter = max(_scatter(logs * whole, 1), 1)
    noise = scatter * variances

    def weights_of(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
        kept[:, 0] = sizes[:, 0] > 0  # Nothing came before it to show that it is no decay.
        lasting = _scatter(np.where(kept, values * whole, np.nan), _LONG_RUN)
        return kept / (max(lasting, scatter) * variances)

    def long_echoes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far lines of any length rise over their running median, and where that is clear."""
        free = fit_lines(values, (sizes > 0) / noise, edges, width, beyond)[0].mean(axis=0)
        padded = np.pad(free, ((0, 0), (reach + 1, reach + 1)), mode="edge")
        rise = free - side_medians(padded, 2 * reach + 3)[1][:, reach + 1 : -reach - 1]
        # Texture makes such rises too, and shows in the scatter of the other bins.
        others = np.where(abs(rise) < 2 * _RISE * scatter**0.5, values * whole, np.nan)
        return rise, rise > _RISE * max(_scatter(others, 2 * _LONG_RUN), scatter) / scatter**0.5

    # A first fit takes the bins that may be background. A swell's crests need wider limits.
    reach, limits = -(-window // width), _OUTLIER * np.sqrt(noise)
    apart, (rise, raised) = _from_neighbours(logs, reach), long_echoes(logs)
    swell = find_swell(logs, (~raised & (apart <= 2 * limits)) / noise, edges, window / width)
    waves, doubt = swell.rough()
    calm = logs - waves.mean(axis=0)
    if len(swell.pings):
        apart[swell.pings] = _from_neighbours(calm[swell.pings], reach)
        raised = long_echoes(calm)[1] & (rise > _RISE)  # A stretch less a swell is no echo.
    weights = weights_of(calm, ~raised & (apart <= limits))
    lines = fit_lines(calm, weights, edges, window, beyond)[0].mean(axis=0)

    # The second takes those that agree with the first.
    kept = ~raised & _agreeing(calm - lines, noise, weights, doubt[0])
    waves, doubt = swell.fit(logs - lines, kept)
    calm = logs - waves.mean(axis=0)
    mean, variance = fit_lines(calm, weights_of(calm, kept), edges, window, beyond)

    mean[variance > _UNKNOWN] = np.nan

    # A small variance needs a margin in proportion. A large one is mostly that of rival lines,
    # which has no tail, and needs a number of deviations.
    margin = _MARGIN * rarity * (variance + doubt)
    margin /= np.sqrt(1 + _MARGIN * rarity * margin / _OUTLIER**2)
    guarded = np.maximum(_within_neighbours(mean + margin, kept), mean)
    return _in_cells(mean + waves, edges, power), _in_cells(guarded + waves, edges, power)


def _within_neighbours(logs: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """`logs` (end, ping, bin), no higher under an echo than on the higher of its two sides."""
    at, row = np.arange(kept.shape[1]), np.arange(len(kept))[:, None]
    before = np.maximum.accumulate(np.where(kept, at, 0), axis=1)
    after = np.minimum.accumulate(np.where(kept, at, at[-1])[:, ::-1], axis=1)[:, ::-1]
    return np.minimum(logs, np.maximum(logs[1, row, before], logs[0, row, after]))


def _agreeing(
    misfits: np.ndarray, noise: np.ndarray, weights: np.ndarray, doubt: np.ndarray
) -> np.ndarray:
    """Bins that are no outliers, alone or in a run of three, which shows a weak, long echo.

    Such a run has drawn a swell towards itself, by the share `doubt` × `weights` for each bin.
    """
    kept = misfits**2 <= _OUTLIER**2 * noise
    runs = [np.s_[:, :-2], np.s_[:, 1:-1], np.s_[:, 2:]]
    weights = weights * kept
    pulls = np.where(kept, misfits * weights, 0)
    pull, weight = (sum(each[run] for run in runs) for each in (pulls, weights))
    calm = pull <= _OUTLIER * np.sqrt(weight * (1 - weight * doubt[runs[1]]).clip(0.25))
    for run in runs:
        kept[run] &= calm
    return kept


def _binned(power: np.ndarray, echoes: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
    """Edges, sizes and mean power of bins (ping, bin), which widen from one cell to `width`.

    Missing cells are passed over. Bins beyond a ping's last, and those that are mostly `echoes`,
    have the size 0 and the mean NaN.
    """
    early = [0]
    while early[-1] < 4 * width:
        early.append(early[-1] + min(1 + early[-1] // 4, width))
    present = power > 0
    counts = np.count_nonzero(present, axis=1, keepdims=True)
    bounds = np.minimum(np.r_[early[:-1], early[-1] : counts.max() + width : width], counts)
    ranks = bounds + np.cumsum(counts)[:, None] - counts
    places = np.append(np.flatnonzero(present), 0)
    values, left_out = np.append(power[present], 0), np.flatnonzero(echoes[present])
    values[left_out] = 0
    sums = np.add.reduceat(values, ranks.ravel()).reshape(ranks.shape)
    sizes = np.diff(ranks - np.searchsorted(left_out, ranks))
    ended = bounds == counts
    edges = places[ranks - ended] % power.shape[1] + ended
    sizes[2 * sizes < np.diff(bounds)] = 0
    return edges, np.diff(bounds) == width, sizes, sums[:, :-1] / np.where(sizes, sizes, np.nan)


def _scatter(logs: np.ndarray, run: int) -> float:
    """The variance of one bin, judged by second differences of the means of `run` bins."""
    present = np.isfinite(logs)
    sums, counts = (np.cumsum(part, axis=1) for part in (np.where(present, logs, 0), present))
    with np.errstate(invalid="ignore", divide="ignore"):
        means = (sums[:, run:] - sums[:, :-run]) / (counts[:, run:] - counts[:, :-run])
    bends = abs(means[:, 2 * run :] - 2 * means[:, run:-run] + means[:, : -2 * run]).ravel()
    typical = nan_median(bends) if len(bends) else 0.0
    return float(run * (typical / ndtri(0.75)) ** 2 / 6) if typical > 0 else 0.0


def _from_neighbours(logs: np.ndarray, reach: int) -> np.ndarray:
    """Each bin's distance from the nearest of the medians before, around and after it.

    They span 2 `reach` + 1 bins. In a ping's first bins, all that lies between them may be decay.
    """
    over = logs - np.array(side_medians(logs, 2 * reach + 1))
    apart, early = abs(over), over[..., :reach]
    for step in 1, 2:  # An echo is no part of a higher level if lower bins lie between them.
        apart[0, :, step:] = np.fmax(apart[0, :, step:], -over[0, :, :-step])
        apart[2, :, :-step] = np.fmax(apart[2, :, :-step], -over[2, :, step:])
    distances = np.fmin.reduce(np.where(np.isnan(over), np.nan, apart))
    distances[:, :reach] *= np.fmin.reduce(early) * np.fmax.reduce(early) >= 0
    return distances


def _in_cells(logs: np.ndarray, edges: np.ndarray, power: np.ndarray) -> np.ndarray:
    """The level of each cell of `power`, from its logarithm (end, ping, bin) in the bins."""
    logs = logs.clip(-300, 300)
    # At a break, an edge takes the higher of its two sides.
    logs[0, :, 1:] = logs[1, :, :-1] = np.maximum(logs[0, :, 1:], logs[1, :, :-1])
    slopes, level = (logs[1] - logs[0]) / np.diff(edges).clip(1), np.full(power.shape, np.nan)
    _fill(np.exp(logs[0] + slopes / 2), np.exp(slopes), edges, level)
    return level


@kernel
def _fill(firsts: np.ndarray, factors: np.ndarray, edges: np.ndarray, level: np.ndarray) -> None:
    for ping in range(firsts.shape[0]):
        for at in range(firsts.shape[1]):
            value = firsts[ping, at]
            for cell in range(edges[ping, at], edges[ping, at + 1]):
                level[ping, cell] = value
                value *= factors[ping, at]
