"""Operations on lanes, compiled, against the same code run by NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.errors import TypingError

from pingfield.runtime import jit, lanes
from pingfield.runtime.lanes import fma, load, splat, store, vectors


@jit.kernel
def in_double(complexes, reals, out):
    z, x = load(complexes, (0,), 8), load(reals, (0,), 8)
    store(out, (0, 0), (z + x) * (2 - z) / (z - 0.5j) / (x + 9))
    store(out, (1, 0), fma(z, 1 + 2j, x) + fma(x, z, z))
    store(out, (2, 0), lanes.where(x > 0.2, z, x) * lanes.abs1(z))
    store(out, (3, 0), lanes.sqrt(z) + lanes.sqrt(x + 0j) + lanes.sqrt(z * 0.0))
    store(out, (4, 0), lanes.shifted(z))
    store(out, (5, 0), lanes.abs2(z) + lanes.abs2(x))
    return lanes.any_above(x, 1.0)


@jit.kernel(fastmath=True)
def in_single(turns, nepers, factors, split, out):
    wave, x = lanes.phasor(load(turns, 0, 16)), load(nepers, 0, 16)
    store(split, 3, wave)
    store(out, 0, lanes.load_split(split, 3, 16))
    store(out, 16, lanes.exp(x))
    store(out, 32, lanes.rsqrt(1 - x))
    store(out, 48, lanes.load_packed(factors, 0, 16))
    wave += splat(0.5j, 16) * splat(3, 16) - load(out, 32, 16)
    store(out, (4, 5), wave)
    return lanes.horizontal_sum(wave)


@given(st.integers(1, 8), st.integers(0, 1000))
def test_double_lanes_do_what_numpy_does_and_stay_within_their_row(count, seed):
    x, y, reals = np.random.default_rng(seed).normal(size=(3, count))
    found, expected = np.full((2, 7, count), 7j)
    assert in_double(x + 1j * y, reals, found) == in_double.py_func(x + 1j * y, reals, expected)
    np.testing.assert_allclose(found, expected, rtol=1e-13)


@given(st.integers(0, 2**32))
def test_single_lanes_do_what_numpy_does(seed):
    rng = np.random.default_rng(seed)
    turns, nepers = rng.uniform([[-1e5], [-30]], [[1e5], [0]], (2, 16))
    factors = (rng.normal(size=(16, 2)) @ [1, 1j] * 10.0 ** rng.integers(-20, 20)).astype("c8")
    split, out = np.full((2, 40), 7, np.float32), np.full((2, 6, 16), 7j, np.complex64)
    found = in_single(turns, nepers, lanes.packed(factors), split[0], out[0])
    expected = in_single.py_func(turns, nepers, lanes.packed(factors), split[1], out[1])
    assert found == pytest.approx(expected, abs=2e-5)
    np.testing.assert_allclose(*split, atol=1e-6)
    np.testing.assert_allclose(*out, atol=1e-5)
    np.testing.assert_allclose(out[0, 3], factors, rtol=4e-3)


@pytest.mark.parametrize("out", [np.zeros((7, 8), "c8"), np.zeros((7, 16), complex)[:, ::2]])
def test_an_array_of_another_precision_or_with_gaps_is_refused(out):
    with pytest.raises(TypingError):
        in_double(np.ones(8, complex), np.ones(8), out)


@pytest.mark.parametrize("index", [-1, 5])
def test_outside_a_kernel_a_flat_index_is_checked(index):
    with pytest.raises(IndexError):
        load(np.ones((3, 4)), index, 8)


@given(st.integers(1, 99), st.sampled_from(["f4", "f8"]))
def test_aligned_zeros_start_on_a_cache_line(count, dtype):
    array = lanes.aligned_zeros((count, 3), dtype)
    assert (array.ctypes.data % 64, array.shape, array.any()) == (0, (count, 3), False)


@pytest.mark.parametrize("part", [vectors._divide, vectors._place, lanes._series, lanes._stored])
def test_a_kernels_cache_depends_on_the_code_of_the_operations(monkeypatch, part):
    before = list(jit._fingerprint(in_single, set()))
    assert " at 0x" not in "".join(before)  # An address would change with each run.
    monkeypatch.setattr(part, "__code__", vectors.add.__code__)
    assert list(jit._fingerprint(in_single, set())) != before
