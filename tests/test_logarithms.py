"""logaddexp, xlogy and xlog1py, and their gradients."""

import numpy as np
import pytest
from precision import FLOAT64, mp, ulp_errors, widened
from reference import IN_FLOAT64, IN_MPMATH, sigmoid
from support import (
    assert_same_bits,
    assert_within,
    cast,
    each_backend,
    effort,
    every_dtype,
    row_or_gradient_bound,
    specials,
)

import fastact
from fastact import grad, special

inf, nan = np.inf, np.nan


def exactly(formula, x, y):
    if x.dtype != FLOAT64:
        with np.errstate(all="ignore"):
            return formula(IN_FLOAT64, widened(x), widened(y))
    return np.array([formula(IN_MPMATH, mp.mpf(a), mp.mpf(b)) for a, b in np.c_[x, y].tolist()])


def finite_pairs(x, y, dtype):
    x, y = cast(x, dtype), cast(y, dtype)
    kept = np.isfinite(widened(x)) & np.isfinite(widened(y))
    return x[kept], y[kept]


def sample(dtype):
    reach = {"float16": 11, "float64": 745}.get(dtype.name, 104)
    return effort(400 if dtype == FLOAT64 else 60_000), reach, np.random.default_rng(0)


def log_of_sum(m, x, y):
    return m.where(x > y, x, y) + m.log1p(m.exp(-abs(x - y)))


def summands(dtype):
    """Gaps of every size, under larger arguments that are ordinary, tiny, or cancel the rest."""
    count, reach, rng = sample(dtype)
    gaps = np.concatenate([rng.uniform(0, 3, count), rng.uniform(0, reach, count)])
    larger = [rng.normal(0, 5, gaps.size), np.exp(-gaps) * rng.normal(size=gaps.size)]
    larger.append(-np.log1p(np.exp(-gaps)) * rng.uniform(0.3, 1.1, gaps.size))
    return finite_pairs(np.concatenate(larger), np.concatenate(larger) - np.tile(gaps, 3), dtype)


@every_dtype
def test_logaddexp_and_its_slopes_keep_their_bounds(dtype):
    x, y = summands(dtype)
    value = exactly(log_of_sum, x, y)
    slopes = [exactly(lambda m, a, b: sigmoid(m, a - b), *pair) for pair in ((x, y), (y, x))]
    for backend in each_backend():
        z = fastact.logaddexp(x, y)
        assert_same_bits(fastact.logaddexp(y, x), z)
        bound = 4 if dtype.itemsize > 2 else 0.501
        assert_within(bound, ulp_errors(z, value, abs(widened(x))), x, backend)
        for got, slope in zip(grad.logaddexp(-1, x, y), slopes, strict=True):
            assert_within(row_or_gradient_bound(dtype), ulp_errors(got, -slope), x, backend)


@every_dtype
@pytest.mark.parametrize(("function", "offset"), [(fastact.xlogy, 0), (special.xlog1py, 1)])
def test_a_weighted_logarithm_and_its_slopes_keep_their_bounds(function, offset, dtype):
    count, reach, rng = sample(dtype)
    y = [np.exp(rng.uniform(-1, 0.8, count) * reach), rng.uniform(0.01, 2, count) - offset]
    x, y = finite_pairs(np.exp(rng.uniform(-4, 1, 2 * count)), np.concatenate(y), dtype)
    x, y = x[y != 0], y[y != 0]

    def log(m, y):
        return m.log1p(y) if offset else m.log(y)

    value = exactly(lambda m, x, y: x * log(m, y), x, y)
    slopes = [
        exactly(f, x, y) for f in (lambda m, x, y: log(m, y), lambda m, x, y: x / (offset + y))
    ]
    fused = fastact.fuse(lambda x, y: function(x, y))
    for backend in each_backend():
        bound = 4 if dtype.itemsize > 2 else 0.501
        assert_within(bound, ulp_errors(function(x, y), value), y, backend)
        for got, slope in zip(fused.grad(-1, x, y), slopes, strict=True):
            assert_within(row_or_gradient_bound(dtype), ulp_errors(got, -slope), y, backend)


@every_dtype
def test_logaddexp_has_numpys_special_values(backend, dtype):
    x, y = np.meshgrid(specials(dtype), specials(dtype))
    with np.errstate(all="ignore"):
        expected = np.logaddexp(widened(x), widened(y))
    assert_within(4, ulp_errors(fastact.logaddexp(x, y), expected), x)


# x, y, and the slope for each.
EDGES = {
    "logaddexp": [(inf, inf, 0.5, 0.5), (-inf, -inf, 0.5, 0.5), (inf, 1, 1, 0), (-inf, 1, 0, 1)],
    "xlogy": [(0, 0, 0, 0), (0, -1, 0, 0), (0, 1, 0, 0), (2, 0, -inf, inf), (1, inf, inf, 0)],
}


@every_dtype
@pytest.mark.parametrize("op", EDGES)
def test_slopes_at_the_edges(backend, op, dtype):
    x, y, *expected = cast([*EDGES[op], (nan, 1, nan, nan), (0, nan, nan, nan)], dtype).T
    got = getattr(grad, op)(1, x, y)
    np.testing.assert_array_equal(widened(np.array(got)), widened(np.array(expected)))


@pytest.mark.parametrize("op", EDGES)
def test_they_are_fused_ops_like_add(op):
    x, function = np.float32([[1, 2], [3, 4]]), getattr(fastact, op)
    assert_same_bits(function(x, x[0], "tanh", axis=0), fastact.tanh(function(x, x[:1].T)))
