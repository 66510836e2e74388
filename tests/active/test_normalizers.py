import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pingfield.active.normalizers import Normalizer
from pingfield.errors import InputError

KINDS = ("trimmed_mean", "cell_averaging", "order_statistic")
every_kind = pytest.mark.parametrize("kind", KINDS)
normalizers = st.builds(
    Normalizer,
    kind=st.sampled_from(KINDS),
    window=st.integers(1, 30),
    guard=st.integers(0, 6),
    trim_low=st.floats(0, 0.49),
    trim_high=st.floats(0, 0.5),
    quantile=st.floats(0.01, 1),
)


def by_the_book(normalizer, power):
    """Equations (5) and (6), one cell at a time."""
    estimate = np.full(len(power), np.nan)
    for cell in range(len(power)):
        distance = abs(np.arange(len(power)) - cell)
        beside = power[(distance > normalizer.guard) & (distance <= normalizer.reach)]
        beside = np.sort(beside[np.isfinite(beside) & (beside > 0)])
        m = len(beside)
        if 2 * m >= normalizer.window:
            a, b = normalizer.ranks(m)
            scale = np.cumsum(1 / np.arange(m, 0, -1))[a - 1 : b].sum()
            estimate[cell] = beside[a - 1 : b].sum() / scale
    return estimate


def rough_power(seed, samples):
    """Noise with ties, gaps, silence and spikes of up to 1000 dB."""
    rng = np.random.default_rng(seed)
    power = rng.exponential(size=samples)
    for value in (1.0, np.nan, 0.0, np.inf, 1e8, 1e30, 1e100):
        for start in rng.integers(0, samples + 1, 2):
            power[start : start + rng.choice([1, 1, 3, 15])] = value
    return power


@given(normalizers, st.integers(0, 300), st.integers(0, 99))
def test_follows_the_equations_at_ends_gaps_and_spikes(normalizer, samples, seed):
    power = rough_power(seed, samples)
    assert_allclose(normalizer.background(power), by_the_book(normalizer, power), rtol=1e-9)


@given(normalizers, st.lists(st.integers(0, 400), max_size=12), st.integers(0, 99))
def test_blocks_give_the_background_of_the_whole(normalizer, cuts, seed):
    power = rough_power(seed, 800).reshape(2, 400)
    stream = normalizer.stream()
    parts = [stream.feed(block) for block in np.split(power, sorted(cuts), axis=-1)]
    delayed, background = np.concatenate([*parts, stream.close()], axis=-1)
    assert_array_equal(delayed, power)
    assert_allclose(background, normalizer.background(power), rtol=1e-9)


def test_ranks():
    assert Normalizer(window=50, trim_low=0.29).ranks() == (30, 75)
    assert Normalizer(kind="cell_averaging").ranks() == (1, 200)
    assert Normalizer(kind="order_statistic").ranks(10) == (8, 8)


@every_kind
def test_is_unbiased_up_to_the_ends(kind):
    power = np.random.default_rng(1).exponential(3, size=(20_000, 40))
    estimate = Normalizer(kind=kind, window=8, guard=2).background(power)
    error = estimate.std(axis=0) / np.sqrt(len(power))
    assert (abs(estimate.mean(axis=0) - 3) < 4 * error).all()


@every_kind
def test_pings_and_beams_do_not_mix(kind):
    normalizer = Normalizer(kind=kind, window=20)
    levels = 10.0 ** np.arange(6).reshape(2, 3, 1)
    power = (np.random.default_rng(2).exponential(size=(2, 3, 9000)) * levels).astype(np.float32)
    alone = np.apply_along_axis(normalizer.normalize, -1, power)
    assert_allclose(normalizer.normalize(power), alone, rtol=1e-9)


@given(normalizers)
def test_shortest_ping_is_the_first_with_every_estimate(normalizer):
    assert np.isfinite(normalizer.background(np.ones(normalizer.shortest_ping))).all()
    assert np.isnan(normalizer.background(np.ones(normalizer.shortest_ping - 1))).any()


@pytest.mark.parametrize("samples", [[1j, 2.0], [1.0, -2.0]])
def test_refuses_what_is_not_power(samples):
    with pytest.raises(InputError, match="takes power"):
        Normalizer().background(samples)


def test_refuses_to_trim_everything():
    with pytest.raises(InputError, match="trim_low and trim_high"):
        Normalizer.parse({"trim_low": 0.5, "trim_high": 0.5})
