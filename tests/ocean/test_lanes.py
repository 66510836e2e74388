"""Operations on lanes, compiled, against the same code run by NumPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pingfield import jit
from pingfield.ocean import lanes
from pingfield.ocean.lanes import (
    LANES,
    any_above,
    fused,
    load,
    magnitude,
    raised,
    root,
    store,
    where,
)


@jit.kernel
def each_operation(complexes, reals, out):
    z, x = load(complexes, (0,), LANES), load(reals, (0,), LANES)
    store(out, (0, 0), (z + x) * (2 - z) / (z - 0.5j) / (x + 9))
    store(out, (1, 0), fused(z, 1 + 2j, x) + fused(x, z, z))
    store(out, (2, 0), where(x > 0.2, z, x) * magnitude(z))
    store(out, (3, 0), root(z) + root(x + 0j) + root(z * 0.0))
    store(out, (4, 0), raised(z))
    return any_above(x, 1.0)


@given(st.integers(1, LANES), st.integers(0, 1000))
def test_lanes_do_what_numpy_does_and_stay_within_their_row(count, seed):
    x, y, reals = np.random.default_rng(seed).normal(size=(3, count))
    found, expected = np.full((2, 6, count), 7j)
    above = each_operation(x + 1j * y, reals, found)
    assert above == each_operation.py_func(x + 1j * y, reals, expected)
    np.testing.assert_allclose(found, expected, rtol=1e-13)


def test_a_kernels_cache_depends_on_the_code_of_the_operators(monkeypatch):
    before = list(jit._facts(each_operation, set()))
    monkeypatch.setattr(lanes._quotient, "__code__", lanes._sum.__code__)
    assert list(jit._facts(each_operation, set())) != before
