"""`fuse` does what the function does. The right result is always that of the same, undecorated."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.optimize
import scipy.special
from precision import DTYPES, FLOAT32
from support import (
    assert_same_bits,
    cast,
    every_dtype,
    needs_numpy_2,
    specials,
    uniform,
)

import fastact
from fastact import fuse

X, Y = uniform((2, 5, 70))
f4, inf, nan = np.float32, np.inf, np.nan


@fuse
def softcap(x, cap=30.0):
    """A smooth clamp."""
    return cap * np.tanh(x / cap)


NUMPY_CODE = [
    *(
        lambda x, y, f=f: f(x / 5)
        for f in (np.abs, np.fabs, np.negative, np.positive, np.sign, np.floor, np.ceil, np.rint)
    ),
    *(lambda x, y, f=f: f(abs(x)) for f in (np.sqrt, np.log, np.log2, np.log10, np.log1p)),
    *(lambda x, y, f=f: f(x / 5) for f in (np.arcsin, np.arccos, np.arctan, np.sinh, np.cosh)),
    *(lambda x, y, f=f: f(x) for f in (np.sin, np.cos, np.tan, np.tanh, np.exp, np.expm1)),
    *(lambda x, y, f=f: f(x) for f in (np.square, np.reciprocal, np.round, np.ones_like)),
    *(
        lambda x, y, name=name: getattr(scipy.special, name)(x)
        for name in ("erf", "erfc", "expit", "log_expit")
    ),
    *(lambda x, y, f=f: f(x, y) for f in (np.maximum, np.minimum, np.divide, np.subtract)),
    lambda x, y: -x + +y - abs(x) * 2 / (3 - y) + 2**x + abs(x) ** y + x**3 + np.power(y, -1),
    lambda x, y: np.float64(2) * x + (np.float32(1) < y) + np.sqrt(2 / np.pi),
    lambda x, y: (x > 0) * y + ((x >= y) | ~(y <= 1) & (x != 2) ^ (y == x)),
    lambda x, y: np.logical_and(x > 0, np.floor(y)) * 2.0 + np.logical_not(np.floor(x)),
    lambda x, y: np.logical_or(x > 0, y > 0) * 2.0 + np.logical_xor(x > 0, y > 0),
    lambda x, y: np.where(np.floor(x), y, 7) + np.where(True, x, y) + np.where(x > 0, 1, -1.5),
    lambda x, y: (
        np.isnan(np.sqrt(x)) + 2.0 * np.isinf(1 / np.floor(y)) + 4.0 * np.isfinite(np.log(y))
    ),
    lambda x, y: np.clip(x, -1, 2) + np.clip(x, None, y) + x.clip(0) + np.clip(x, 2, 1),
    lambda x, y: np.clip(1, x, y) + np.zeros_like(x) + np.full_like(x, 3) + x.round() + x.copy(),
    lambda x, y: (1 - y) * (x > 0) - (y > 0) * 1.0,
]


@needs_numpy_2
@pytest.mark.parametrize("body", NUMPY_CODE)
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 2e-5), ("f8", 1e-13)])
def test_elementwise_code_is_fused_as_it_stands(body, dtype, tolerance):
    x, y = X.astype(dtype), Y.astype(dtype)
    with np.errstate(all="ignore"):
        expected = body(x, y)
    np.testing.assert_allclose(
        fuse(body, strict=True)(x, y), expected, tolerance, tolerance, strict=True
    )


@needs_numpy_2
@pytest.mark.parametrize(
    "ufunc", [u for u in fastact._core.UFUNCS if isinstance(u, np.ufunc)], ids=str
)
def test_every_ufunc_has_numpys_dtypes_and_special_values(ufunc):
    values = [np.repeat(specials(dtype), 14) for dtype in DTYPES]
    values += [np.arange(-98, 98).astype(dtype) for dtype in ("?", "i1", "u2", "i4", "i8")]
    others = [*(np.tile(x[::14], 14) for x in values), 2, 3, -1, 0.5, True, f4(2), np.int16(3)]
    for x in values:
        for operands in [(x,)] if ufunc.nin == 1 else [(x, y) for y in others]:
            try:
                with np.errstate(all="ignore"):
                    expected = ufunc(*operands)
            except (TypeError, ValueError, OverflowError) as error:
                with pytest.raises(type(error)):
                    fuse(ufunc)(*operands)
                continue
            with np.errstate(all="ignore"):
                got = fuse(ufunc)(*operands)
                assert got.dtype == expected.dtype
                if ufunc is np.power and expected.itemsize == 2:  # NumPy's own powers of 0.5 differ
                    got, expected = got[np.isfinite(x)], expected[np.isfinite(x)]
                relative, least = {2: (2e-2, 1e-7), 4: (1e-6, 1e-44)}.get(got.itemsize, (1e-14, 0))
                np.testing.assert_allclose(
                    got.astype(float), expected.astype(float), relative, least + 1e-322
                )


def test_fastacts_own_functions_activations_and_fused_functions():
    leaky = fastact.get("leaky_relu", negative_slope=0.3)

    def body(x, y):
        gated = fastact.gated(x, y, leaky) + fastact.geglu(x, y, "tanh") * fastact.swiglu(y, 2)
        pieces = fastact.relu6(x, 2.5) - fastact.relu6(y, threshold=1) + leaky(x)
        nested = fastact.add(softcap(x, cap=2.0), 1, softcap) + fastact.prelu(x, y[0])
        nested += fastact.multiply(x, y[:, 0], axis=0) + fastact.glu(y).reshape(5, 35)[:, :1]
        return fastact.power(abs(gated), 0.3, "gelu_tanh") + pieces * nested

    assert_same_bits(fuse(body, strict=True)(X, Y), body(X, Y))


# Dtypes


def test_a_comparison_keeps_its_own_precision():
    fill = fuse(lambda z, w: np.where(z == -9999.9, 0, z) * w)
    assert_same_bits(fill(f4([-9999.9]), np.ones(1)), np.zeros(1))
    assert fuse(lambda x: x == 0.3)(np.float16([0.3]))


def test_a_float64_scalar_widens():
    assert_same_bits(
        fuse(lambda t0, dt: (t0 + dt) - t0)(np.float64(1.7e9), f4([0.25])), np.array([0.25])
    )


@needs_numpy_2
def test_a_minimiser_sees_its_small_steps():
    t = np.linspace(0, 1, 50, dtype=f4)
    squares = fuse(lambda rate, t, y: (y - np.exp(-rate * t)) ** 2)
    found = scipy.optimize.minimize(lambda p: squares(p[0], t, np.exp(-2 * t)).sum(), [0.5])
    assert found.x == pytest.approx([2], 1e-3)


def test_integers_stay_exact():
    a, b = np.array([2**60 + 1]), np.array([2**60])
    assert_same_bits(fuse(lambda a, b: a - b)(a, b), np.array([1]))
    assert (
        fuse(lambda a, b: [a > b, a != 2**60, a.copy() - b, np.where(True, a, 0) - b])(a, b)
        == [1] * 4
    )


def test_a_condition_comes_back_as_bools():
    assert_same_bits(fuse(lambda x: x > 0)(X), X > 0)


@every_dtype
def test_16_bits_round_once_and_constants_not_at_all(dtype):
    x = uniform(100, dtype)
    wide = x.astype(np.promote_types(dtype, FLOAT32))
    rounded = fuse(lambda x, small: ((x * 1e-9 + small * 1e-9) * 1e9).astype(dtype))(x, x[:1])
    assert_same_bits(rounded, cast((wide * 1e-9 + wide[:1] * 1e-9) * 1e9, dtype))


def test_clips_bounds_stay_float32():
    assert fuse(lambda x: np.log(np.clip(x, 1e-12, 1)))(np.float16([0])) == np.float16(
        math.log(1e-12)
    )


def test_a_cast_rounds_there_and_then():
    x = uniform(999, "f8")
    for dtype in ("f4", "f2", "i1", "?"):
        body = lambda x, dtype=dtype: (x * 3).astype(dtype).astype("f8") * 0.1  # noqa: E731
        assert_same_bits(fuse(body, strict=True)(x), body(x))


@pytest.mark.parametrize("source", ["f4", "f8"])
@pytest.mark.parametrize("dtype", "i1 u1 i2 u2 i4 u4 i8 u8".split())
def test_a_cast_to_integers_saturates(source, dtype):
    x, info = np.array([nan, inf, -inf, 1e30, -1e30, 2.9, -0.9, 2.0**64], source), np.iinfo(dtype)
    expected = [0, info.max, info.min, info.max, info.min, 2, 0, info.max]
    assert_same_bits(fuse(lambda x: x.astype(dtype))(x), np.array(expected, dtype))


# The body runs at every call


def test_it_sees_todays_globals_and_attributes():
    limits = SimpleNamespace(cap=2.0)
    capped = fuse(lambda x: np.minimum(x, limits.cap))
    assert (capped([3.0]), capped.grad(1.0, [3.0])) == (2, 0)
    limits.cap = 5.0
    assert (capped([3.0]), capped.grad(1.0, [3.0]), fastact.add([3.0], 0, capped)) == (3, 1, 3)


def test_it_runs_once_and_draws_new_numbers():
    rng, expected = np.random.default_rng(0), np.random.default_rng(0).normal(size=3)
    noisy = fuse(lambda x: x + rng.normal())
    assert [noisy(np.zeros(1))[0] for _ in range(3)] == expected.tolist()


def test_it_may_branch_and_loop_on_values():
    def halved(x):
        while np.abs(x).max() > 1:
            x = x / 2
        return x if x[0, 0] > 0 else -x

    assert_same_bits(fuse(halved)(X), halved(X))


def test_a_new_number_needs_no_new_plan(monkeypatch):
    fused = fuse(lambda x, a, b: fastact.leaky_relu(np.maximum(x * a, b), b) ** a)
    fused(X, 1.5, 0.1)
    monkeypatch.setattr(fastact._fusion, "forward_plan", None)
    for k in range(1, 9):
        expected = fastact.power(np.maximum(X[:, k:] * (1 + k / 9), k / 99), 1 + k / 9)
        assert_same_bits(fused(X[:, k:], 1 + k / 9, k / 99), expected)


def test_numbers_that_happen_to_be_equal_or_zero_need_none_either(monkeypatch):
    def body(x, targets):
        for target in targets:
            x = x + 0.5 * (target - x)
        return x

    fuse(body)(X, [1.0, 2.0, 3.0])
    monkeypatch.setattr(fastact._fusion, "forward_plan", None)
    assert_same_bits(fuse(body)(X, [0.5, 0.0, 0.0]), body(X, [0.5, 0.0, 0.0]))


def test_equal_steps_are_done_once():
    body = fuse(lambda x: fastact.elu(np.exp(x * 2), 3) / fastact.elu(np.exp(x * 2), 3))
    assert "pass: 4 steps" in body.explain(X)


# Writes


def test_a_write_is_seen_by_aliases():
    def body(x):
        y = x * 2
        z = y
        y += 1
        return z

    assert fuse(body)(np.ones(1)) == 3


def adam(p, g, m, v):
    m *= 0.9
    m += 0.1 * g
    v *= 0.99
    v += 0.01 * g * g
    p -= 0.01 * m / (np.sqrt(v) + 1e-8)


def test_updates_in_place_take_one_pass():
    arrays, expected = abs(uniform((4, 99))), abs(uniform((4, 99)))
    assert fuse(adam)(*arrays) is adam(*expected)
    assert_same_bits(arrays, expected)
    heading, only = fuse(adam).explain(*arrays).splitlines()
    assert (heading, only[-27:]) == ("adam: 1 pass, 0 hand-overs", "reads 4 arrays and writes 3")


def test_interleaved_halves_are_rotated_in_one_pass():
    def rotate(q, cos, sin):
        a, b = q[..., :35], q[..., 35:]
        a[...], b[...] = a * cos - b * sin, b * cos + a * sin

    q, expected, given = X.copy(), X.copy(), (Y[0, :35], Y[1, :35])
    fuse(rotate)(q, *given), rotate(expected, *given)
    assert_same_bits(q, expected)
    assert "1 pass, 0" in fuse(rotate).explain(q, *given)


def test_a_reshape_that_copies_sees_earlier_writes():
    def body(x):
        x += 1
        return x.reshape(-1)

    assert_same_bits(fuse(body)(X.copy().T), (X.T + 1).ravel())


def test_writes_before_an_exception_happen():
    def body(x):
        x += 1
        raise KeyError

    x = np.zeros(2)
    with pytest.raises(KeyError):
        fuse(body)(x)
    assert x.tolist() == [1, 1]


@pytest.mark.parametrize("size", [3, 300_000])
def test_an_array_from_outside_may_change_unseen(size):
    outside = np.ones(size)

    def body(x):
        before = x + outside
        outside[:] += 1
        np.asarray(x)[:] = 9
        outside[:] += x * 2
        return before, outside.sum()

    before, total = fuse(body)(np.zeros(size))
    assert (set(before), total) == ({1}, 20 * size)
