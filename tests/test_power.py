"""power and its two gradients."""

import numpy as np
import pytest
from precision import FLOAT64, mp, ulp_errors, widened
from support import (
    assert_same_bits,
    assert_within,
    cast,
    each_backend,
    effort,
    every_dtype,
    row_or_gradient_bound,
)

import fastact
from fastact import grad

inf, nan = np.inf, np.nan


def pairs(dtype):
    """Bases of every size, and near 1, with exponents that take the result over its range."""
    count, rng = effort(400 if dtype == FLOAT64 else 60_000), np.random.default_rng(0)
    reach = {"float16": 11, "float64": 745}.get(dtype.name, 104)
    logs = [rng.uniform(-0.8, 0.8, count) * reach, rng.uniform(-0.4, 0.4, count)]
    x = cast(np.exp(np.concatenate([*logs, rng.normal(0, 1e-3, count)])), dtype)
    x = x[x != 1]
    y = cast(rng.uniform(-1, 0.85, x.size) * reach / np.log(widened(x)), dtype)
    short = np.resize([2, 3, 0.5, -1, 1, 4, -0.5], x.size)
    y = np.where(np.arange(x.size) % 10 == 0, cast(short, dtype), y)
    return x[np.isfinite(widened(y))], y[np.isfinite(widened(y))]


@every_dtype
def test_the_value_and_both_slopes_keep_their_bounds(dtype):
    x, y = pairs(dtype)
    number, log = (np.frompyfunc(mp.mpf, 1, 1), np.frompyfunc(mp.log, 1, 1))
    base, exponent = (number(a) if dtype == FLOAT64 else widened(a) for a in (x, y))
    value = base**exponent
    slopes = exponent * value / base, value * (log if dtype == FLOAT64 else np.log)(base)
    for backend in each_backend():
        assert_within(
            4 if dtype.itemsize > 2 else 0.501, ulp_errors(fastact.power(x, y), value), x, backend
        )
        for got, slope in zip(grad.power(-1, x, y), slopes, strict=True):
            assert_within(row_or_gradient_bound(dtype), ulp_errors(got, -slope), x, backend)


@every_dtype
def test_special_values_are_those_of_c(backend, dtype):
    sizes = np.array([0, 0.25, 0.5, 1, 2, 3, 4, 1.5, 1024, inf, nan])
    x, y = np.meshgrid(*[np.concatenate([sizes, -sizes])] * 2)
    with np.errstate(all="ignore"):
        expected = np.frompyfunc(lambda a, b: np.float64(a) ** np.float64(b), 2, 1)(x, y).astype(
            float
        )
    got = fastact.power(cast(x, dtype), cast(y, dtype))
    assert_within(4, ulp_errors(got, expected), x)
    assert np.array_equal(
        np.signbit(widened(got)) | np.isnan(expected), np.signbit(expected) | np.isnan(expected)
    )
    for column, exponent in zip(got, y[:, 0], strict=True):
        assert_same_bits(fastact.power(cast(x[0], dtype), float(exponent)), column, exponent)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_power_that_the_dtype_holds_is_exact(backend, dtype):
    limit = 2 ** (np.finfo(dtype).nmant + 1)
    cases = [
        (b, k, b**k)
        for b in range(-effort(400), effort(400))
        for k in range(54)
        if abs(b**k) <= limit
    ]
    cases += [(2, k, 2.0**k) for k in range(np.finfo(dtype).minexp - 20, np.finfo(dtype).maxexp)]
    cases += [(b * b, 1.5, b**3) for b in range(200)]
    x, y, expected = np.array(cases, dtype).T
    assert_same_bits(fastact.power(x, y), expected)


@every_dtype
def test_slopes_at_the_edges(backend, dtype):
    # x, y, and the slope for each.
    cases = [(0, 2, 0, 0), (0, 1, 1, 0), (0, 0, 0, 0), (0, 0.5, inf, 0), (0, -1, -inf, -inf)]
    cases += [
        (-2, 3, 12, nan),
        (-2, 2, -4, nan),
        (-2, 0.5, nan, nan),
        (1, 7, 7, 0),
        (inf, -1, 0, 0),
    ]
    cases += [(0.5, inf, 0, 0), (inf, 2, inf, inf), (nan, 0, nan, nan), (1, nan, nan, nan)]
    x, y, *expected = cast(cases, dtype).T
    np.testing.assert_array_equal(
        widened(np.array(grad.power(1, x, y))), widened(np.array(expected))
    )


def test_it_is_a_fused_op_like_add():
    x = np.float32([[1, 2], [3, 4]])
    assert_same_bits(fastact.power(x, [2, 3], "neg", axis=0), -np.array([[1.0, 4], [27, 64]]))
    assert_same_bits(fastact.power(2, x), np.float32([[2, 4], [8, 16]]))
    assert_same_bits(fastact.power([2], [-2]), np.array([0.25]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("odd", [(-2, 3.5), (0, 1.1), (nan, 1.1), (1.1, 9.1), (1e30, 7.9), (3, 2)])
def test_an_odd_neighbour_changes_no_bit(backend, dtype, odd):
    rng = np.random.default_rng(0)
    pair = np.array([np.exp(rng.uniform(-3, 3, 999)), rng.uniform(-8, 8, 999)], dtype)
    mixed = np.stack([pair, np.broadcast_to(np.array(odd, dtype)[:, None], pair.shape)], -1)
    assert_same_bits(fastact.power(*mixed)[:, 0], fastact.power(*pair))
