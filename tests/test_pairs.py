"""The functions of two arrays that are neither arithmetic nor powers, and their gradients."""

import numpy as np
import pytest
import scipy.special
from precision import FLOAT64, finfo, mp, ulp_errors, widened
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
from fastact import fuse, grad, special

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
wide_dtypes = pytest.mark.parametrize("dtype", [np.dtype("f4"), FLOAT64], ids=str)


def fused(ufunc):
    return fuse(lambda x, y: ufunc(x, y), strict=True)


def special_pairs(dtype):
    values = np.concatenate([specials(dtype), cast([0.5, -0.5, 2, -2, 3, -3, -2.5], dtype)])
    return np.repeat(values, len(values)), np.tile(values, len(values))


def any_pairs(dtype, count):
    """Of any bits, of like sizes, and ordinary."""
    rng = np.random.default_rng(0)
    x, y = np.frombuffer(rng.bytes(2 * count * dtype.itemsize), dtype).reshape(2, -1)
    alike, ordinary = widened(x) * rng.uniform(-3, 3, count), rng.normal(0, 9, (2, count))
    x, y = (
        np.concatenate([x, x, cast(ordinary[0], dtype)]),
        np.concatenate([y, cast(alike, dtype), cast(ordinary[1], dtype)]),
    )
    kept = np.isfinite(widened(x)) & np.isfinite(widened(y)) & (x != 0) & (y != 0)
    return x[kept], y[kept]


def in_mpmath(formula, x, y, bits=130):
    with mp.workprec(bits):
        pairs = np.c_[widened(x), widened(y)].tolist()
        return np.array([+formula(mp.mpf(a), mp.mpf(b)) for a, b in pairs], object)


def judged(got, exact, at_least=0.0):
    return ulp_errors(got, exact if got.dtype == FLOAT64 else exact.astype(float), at_least)


PLANAR = {
    "atan2": (mp.atan2, lambda x, y: y / (x * x + y * y), lambda x, y: -x / (x * x + y * y)),
    "hypot": (mp.hypot, lambda x, y: x / mp.hypot(x, y), lambda x, y: y / mp.hypot(x, y)),
}


@every_dtype
@pytest.mark.parametrize("name", PLANAR)
def test_the_angle_and_the_length_keep_their_bounds(name, dtype):
    x, y = any_pairs(dtype, effort(600))
    value, *slopes = (in_mpmath(formula, x, y) for formula in PLANAR[name])
    for backend in each_backend():
        bound = 4 if dtype.itemsize > 2 else 0.501
        assert_within(bound, judged(getattr(fastact, name)(x, y), value), x, backend)
        for got, slope in zip(getattr(grad, name)(1, x, y), slopes, strict=True):
            assert_within(row_or_gradient_bound(dtype), judged(got, slope), x, backend)


@every_dtype
@pytest.mark.parametrize("ufunc", [np.arctan2, np.hypot], ids=lambda f: f.__name__)
def test_their_special_values_are_numpys(backend, ufunc, dtype):
    x, y = special_pairs(dtype)
    got, expected = fused(ufunc)(x, y), ufunc(widened(x), widened(y))
    assert_within(4, ulp_errors(got, expected), x)
    assert np.all((np.signbit(widened(got)) == np.signbit(expected)) | np.isnan(expected))


def test_their_slopes_at_the_origin_and_at_infinity():
    x, y = np.array([[0, 0], [np.inf, 1], [1, -np.inf]]).T
    assert np.array(grad.atan2(1, x, y)).tolist() == [[0, 0, 0], [0, 0, 0]]
    np.testing.assert_allclose(grad.hypot(1, x, y), [[0, 1, 0], [0, 0, -1]], atol=1e-300)


def near_multiples(dtype, count):
    """Quotients of every size, at and next to whole numbers."""
    rng, digits = np.random.default_rng(1), finfo(dtype).nmant
    y = cast(rng.normal(size=count) * 2.0 ** rng.integers(-9, 3, count), dtype)
    quotients = np.rint(rng.normal(size=count) * 2.0 ** rng.integers(0, digits + 4, count))
    unsigned = cast(widened(y) * quotients, dtype).view(f"u{dtype.itemsize}")
    return (unsigned + rng.integers(-1, 2, count).astype(unsigned.dtype)).view(dtype), y


EXACT = [np.remainder, np.floor_divide, np.fmod, np.copysign, np.fmax, np.fmin, np.heaviside]


@every_dtype
@pytest.mark.parametrize("ufunc", EXACT, ids=lambda f: f.__name__)
def test_the_exact_ones_are_numpys_bit_for_bit(ufunc, dtype):
    if ufunc is np.heaviside and dtype.kind == "V":
        pytest.skip("ml_dtypes has another heaviside")
    count = effort(20_000)
    for x, y in (special_pairs(dtype), any_pairs(dtype, count), near_multiples(dtype, count)):
        is_open = (x == y) & (ufunc in (np.fmax, np.fmin))  # which of two zeros it is
        x, y = x[~is_open], y[~is_open]
        expected = ufunc(x, y)
        if ufunc in (np.fmax, np.fmin):  # on 32-bit Arm, NumPy's may drop a float32 subnormal
            expected = cast(ufunc(widened(x), widened(y)), dtype)
        for backend in each_backend():
            assert_same_bits(fused(ufunc)(x, y), expected, backend)
            ordered = np.argsort(widened(x) / widened(y))  # so that no huge one slows its vector
            assert_same_bits(fused(ufunc)(x[ordered], y[ordered]), expected[ordered], backend)


@every_dtype
def test_signbit(backend, dtype):
    x = specials(dtype)
    assert fuse(lambda x: np.signbit(x), strict=True)(x).tolist() == np.signbit(x).tolist()


def test_the_operators_are_those_ufuncs():
    def body(x, y):
        quotient, rest = x // y, 7 % y
        x %= y
        y //= 0.3
        return quotient, rest, x, y

    arrays = np.random.default_rng(0).normal(0, 9, (2, 99))
    assert_same_bits(fuse(body, strict=True)(*arrays.copy()), body(*arrays))


def log_beta(x, y):
    return (mp.loggamma(x) + mp.loggamma(y) - mp.loggamma(x + y)).real


def samples_for(name, count):
    rng = np.random.default_rng(0)
    ordinary, sizes = rng.uniform(0, 1, (2, count)), 10 ** rng.uniform(-30, 30, (2, count))
    if name == "rel_entr":
        return ordinary, sizes, ordinary[0] * [[1], [1]] * (1 + sizes**-0.3 * [[0], [1e-9]])
    return ordinary, ordinary * 10, ordinary * 80, sizes**0.2, sizes, ordinary * 60 - 30


@wide_dtypes
@pytest.mark.parametrize(
    ("name", "formula", "unit", "bound"),
    [("betaln", log_beta, 1.0, 8), ("rel_entr", lambda x, y: x * mp.log(x / y), 0.0, 2)],
    ids=["betaln", "rel_entr"],
)
def test_they_are_no_worse_than_scipys(name, formula, unit, bound, dtype):
    x, y = np.concatenate(samples_for(name, effort(200)), 1).astype(dtype)
    exact = in_mpmath(formula, x, y, 400)
    scipys = judged(getattr(scipy.special, name)(x, y), exact, unit).max()
    for backend in each_backend():
        errors = judged(getattr(special, name)(x, y), exact, unit)
        assert_within(min(bound if dtype == FLOAT64 else 0.501, scipys + 0.001), errors, x, backend)


def test_betaln_at_the_ends_of_the_range(backend):
    x, y = np.array([[5e-324, 1], [0.5, 1.7e308], [1e-300, 1e300], [1e300, 1e300], [-7, 3]]).T
    exact = in_mpmath(lambda a, b: log_beta(a if a > 0 else 1 - a - b, b), x, y, 1200)
    assert_within(8, judged(special.betaln(x, y), exact), x)


def digamma_gap(x, y):
    return scipy.special.digamma(x) - scipy.special.digamma(x + y)


SLOPES = {
    np.remainder: lambda x, y: (1 + 0 * x, -(x // y)),
    np.fmod: lambda x, y: (1 + 0 * x, -np.trunc(x / y)),
    np.floor_divide: lambda x, y: (0 * x, 0 * x),
    np.copysign: lambda x, y: (np.sign(x * y), 0 * x),
    np.fmax: lambda x, y: (1.0 * (x > y), 1.0 * (x < y)),
    np.heaviside: lambda x, y: (0 * x, 0 * x),
    np.logaddexp2: lambda x, y: (1 / (1 + 2 ** (y - x)), 1 / (1 + 2 ** (x - y))),
    scipy.special.betaln: lambda x, y: (digamma_gap(x, y), digamma_gap(y, x)),
    scipy.special.rel_entr: lambda x, y: (np.log(x / y) + 1, -x / y),
}


@pytest.mark.parametrize("ufunc", SLOPES, ids=lambda f: f.__name__)
def test_gradients(ufunc):
    low = 0.1 if ufunc in (scipy.special.betaln, scipy.special.rel_entr) else -9
    x, y = np.random.default_rng(0).uniform(low, 9, (2, 200))
    np.testing.assert_allclose(
        fused(ufunc).grad(2.0, x, y), 2 * np.array(SLOPES[ufunc](x, y)), 1e-12, 1e-14
    )
