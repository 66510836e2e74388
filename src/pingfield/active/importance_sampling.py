"""False alarms behind a CFAR normalizer, by importance sampling.

The Page test alarms where the updates of some segment sum to the threshold. Each trial draws a
burst's length and place in the ping, tilts the distributions exponentially so that the burst is
loud and its windows quiet, runs the normalizer, and weighs the highest sum by the likelihood ratio.
"""

from dataclasses import dataclass

import numpy as np

from pingfield.active.bias import NOISE_MEAN
from pingfield.active.burst_model import likeliest_bursts, longest_burst
from pingfield.active.normalizers import Normalizer
from pingfield.runtime.jit import kernel

_PLACE_BINS = 24
_TEMPERING = 0.9  # Below 1, it sends more trials to the bursts that the model thinks unlikely.
_NEGLECTED = 7.0  # Lengths that the model makes rarer by this many e-folds are left out.
_SHARPNESS = 1.2  # Above 1, a peak is credited mostly to the segments that sum highest.
_USUAL_WIDTH = 300  # Trials of more cells are not cut down in number to make up for it.
_BATCH_CELLS = 1 << 16


@dataclass(frozen=True)
class Peaks:
    """Peaks of the statistic. The weights of those above h sum to a ping's mean number of them.

    Of several peaks within `span` samples, only the highest counts.
    """

    heights: np.ndarray
    weights: np.ndarray
    span: int


@dataclass(frozen=True)
class _Proposal:
    """The proposal distribution of bursts, as arrays with a row for each length from 1 up."""

    edges: np.ndarray  # Of the bins of distance from the nearer end of the ping.
    places: np.ndarray  # The number of places that each bin stands for.
    chances: np.ndarray
    theta: float
    span: int  # The cells of a trial in which its peak is sought.


def sample_peaks(
    threshold: float,
    samples: int,
    bias: float,
    normalizer: Normalizer,
    cells: int,
    random: np.random.Generator,
) -> Peaks:
    """Peaks near `threshold` in pings of noise, from trials of about `cells` cells in all."""
    proposal = _proposal(threshold, samples, bias, normalizer)
    # Guard cells that no burst reaches are cut out, so that wide guard bands cost nothing.
    compact = normalizer.model_copy(update={"guard": min(normalizer.guard, 2 * proposal.span)})
    width = proposal.span + 2 * compact.reach
    trials = cells // min(width, _USUAL_WIDTH)

    drawn = np.searchsorted(
        proposal.chances.cumsum(), (np.arange(trials) + random.random()) / trials
    )
    row, column = kind = np.unravel_index(drawn, proposal.chances.shape)
    length, before = row + 1, random.integers(proposal.edges[kind], proposal.edges[row, column + 1])
    room = np.array([before, samples - before - length])
    room = np.minimum(room, np.maximum(proposal.span, room - normalizer.guard + compact.guard))
    bursts = likeliest_bursts(threshold, bias, compact, length, *room)
    layout = np.column_stack(
        [(width - length) // 2, length, *room, bursts.gap, bursts.quiet_before, bursts.quiet_after]
    )
    ranks = np.array([normalizer.ranks(present) for present in range(normalizer.cells + 1)])

    heights, weights = np.empty(trials), proposal.places[kind] / proposal.chances[kind] / trials
    for some in np.array_split(np.arange(trials), trials * width // _BATCH_CELLS + 1):
        power = random.standard_exponential((len(some), width))
        shuffle = random.random((len(some), normalizer.cells))
        ratio = _tilted_trials(
            power, layout[some], bursts.mean_power[some], bursts.tilt[some], ranks, shuffle
        )
        updates = np.fmax(compact.normalize(power.ravel()), 0).reshape(power.shape) - bias
        heights[some], share = _peaks(
            updates, layout[some], compact.reach, proposal.theta, len(proposal.chances)
        )
        weights[some] *= ratio * share
    return Peaks(heights, weights, min(proposal.span, samples))


def _proposal(threshold: float, samples: int, bias: float, normalizer: Normalizer) -> _Proposal:
    longest = min(longest_burst(threshold, bias), 2 * normalizer.reach, samples)
    lengths = np.arange(1, longest + 1)[:, None]
    # The two ends of a ping mirror each other. Places far from both are alike, and share a bin.
    everywhere = samples - lengths + 1
    outer = np.minimum((everywhere + 1) // 2, normalizer.reach + longest)
    nearest = np.ceil(outer * np.linspace(0, 1, _PLACE_BINS + 1) ** 1.5).astype(int)
    places = np.diff(np.minimum(2 * nearest, everywhere), append=everywhere)

    model = likeliest_bursts(
        threshold, bias, normalizer, lengths, nearest, everywhere - 1 - nearest
    )
    with np.errstate(divide="ignore"):
        log_share = np.log(places) - model.neg_log_chance
    log_share -= log_share.max()
    likeliest = np.unravel_index(log_share.argmax(), log_share.shape)
    longest = 1 + int(np.flatnonzero(log_share.max(axis=1) > -_NEGLECTED)[-1])
    chances = np.exp(_TEMPERING * log_share[:longest])
    # Cells beside the burst can add to its peak for as long as the statistic takes to fall.
    decay = min(threshold / (bias - NOISE_MEAN), 40 + 3 * normalizer.reach)
    return _Proposal(
        edges=np.hstack([nearest, outer + 1]),
        places=places,
        chances=chances / chances.sum(),
        theta=_SHARPNESS * float(1 - 1 / model.mean_power[likeliest]) / NOISE_MEAN,
        span=longest + 2 * int(max(likeliest[0] + 2, decay)),
    )


@kernel
def _tilted_trials(
    power: np.ndarray,
    layout: np.ndarray,
    mean_power: np.ndarray,
    tilt: np.ndarray,
    ranks: np.ndarray,
    shuffle: np.ndarray,
) -> np.ndarray:
    """Turn rows of unit exponentials into trials, in place; return their likelihood ratios.

    The spacings of sorted exponentials are independent exponentials, and λ̂ is a weighted sum of
    them. So the quiet cells are built in order from scaled spacings, and shuffled.
    """
    ratios, quiet = np.empty(len(power)), np.empty(shuffle.shape[1])
    for trial in range(len(power)):
        row = power[trial]
        start, length, before, after, gap, quiet_before, quiet_after = layout[trial]
        exponent, rates = length * np.log(mean_power[trial]), 1.0
        for i in range(start, start + length):
            exponent -= row[i] * (mean_power[trial] - 1)
            row[i] *= mean_power[trial]

        count = quiet_before + quiet_after
        earlier, later = start - gap - quiet_before, start + length + gap - quiet_before
        low, high = ranks[count]
        scale = value = 0.0
        for i in range(high):
            scale += (high - max(i, low - 1)) / (count - i)
        for i in range(count):
            rate = 1 + tilt[trial] / scale * max(high - max(i, low - 1), 0) / (count - i)
            spacing = row[i + (earlier if i < quiet_before else later)] / rate
            exponent += (rate - 1) * spacing
            rates *= rate
            value += spacing / (count - i)
            place = int(shuffle[trial, i] * (i + 1))
            quiet[i], quiet[place] = quiet[place], value
        for i in range(count):
            row[i + (earlier if i < quiet_before else later)] = quiet[i]

        for i in range(len(row)):
            if not start - before <= i < start + length + after:
                row[i] = np.nan
        ratios[trial] = np.exp(exponent) / rates
    return ratios


@kernel
def _peaks(
    updates: np.ndarray, layout: np.ndarray, margin: int, theta: float, longest: int
) -> tuple[np.ndarray, np.ndarray]:
    """The highest sum of updates within each row's margins, and the burst's share in that peak.

    Bursts of many lengths and places lead to the same peak. To count it once, it is shared among
    the segments through its loudest cell, up to `longest`, in proportion to exp(theta × sum).
    """
    heights, shares = np.full(len(updates), -np.inf), np.zeros(len(updates))
    onward = np.empty(longest)
    for trial in range(len(updates)):
        row = updates[trial]
        start, length, before, after = layout[trial, :4]
        first, end = max(margin, start - before), min(len(row) - margin, start + length + after)
        total, loudest, pivot = 0.0, first, first
        for i in range(first, end):
            if total <= 0 or row[i] > row[loudest]:
                loudest = i
            total = max(total, 0.0) + row[i]
            if total > heights[trial]:
                heights[trial], pivot = total, loudest
        if not start <= pivot < start + length:
            continue

        total = every = own = 0.0
        for k in range(longest):  # onward[k] sums over the segments' ends, up to pivot + k.
            weight = np.exp(min(theta * total, 300.0)) if pivot + k < end else 0.0
            own = weight if pivot + k == start + length - 1 else own
            onward[k] = weight + (onward[k - 1] if k else 0.0)
            total += row[min(pivot + k + 1, end - 1)]
        total = 0.0
        for k in range(min(longest, pivot - first + 1)):
            weight = np.exp(min(theta * total, 300.0))
            own *= weight if pivot - k == start else 1.0
            every += weight * onward[longest - 1 - k]
            total += row[pivot - k - 1]
        shares[trial] = own / every
    return heights, shares
