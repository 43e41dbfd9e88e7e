"""`fuse` does what the function does. The right result is always that of the same, undecorated."""

import dataclasses
import enum
import functools
import gc
import inspect
import math
import pickle
import weakref
from collections import deque, namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.optimize
import scipy.special
from precision import DTYPES, FLOAT32
from support import (
    assert_close,
    assert_same_bits,
    cast,
    every_dtype,
    needs_numpy_2,
    run_python,
    specials,
    uniform,
)

import fastact
from fastact import fuse, grad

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


# Arguments and results


def test_a_stand_in_passes_for_an_ndarray():
    def body(x):
        y = x * 2
        facts = (
            y.shape,
            y.dtype,
            y.ndim,
            y.size,
            len(y),
            y.nbytes,
            np.shape(y),
            np.result_type(y, 1),
        )
        return facts, isinstance(y, np.ndarray), np.iscomplexobj(y), hasattr(y, "mask")

    assert fuse(body, strict=True)(X) == body(X)
    assert "0 passes" in fuse(body).explain(X)
    assert fuse(lambda x: (bytes(memoryview(x + 1)), repr(-x)))(X) == ((X + 1).tobytes(), repr(-X))


@needs_numpy_2
def test_array_api_code_is_fused():
    assert_same_bits(
        fuse(lambda x: x.__array_namespace__().sqrt(x), strict=True)(X), fastact.sqrt(X)
    )


@dataclasses.dataclass(frozen=True, slots=True)
class Settings:
    gain: object
    mode: object = None


def test_other_arguments_reach_the_body_as_they_are():
    mode = enum.Enum("Mode", "ON")
    for other in (
        mode.ON,
        np.dtype("f4"),
        Settings(X),
        {"gain": 2},
        "text",
        {1},
        [X],
        np.array(["a"]),
    ):
        assert fuse(lambda x, given, other=other: given is other)(X, other)
    assert_same_bits(
        fuse(lambda x, s: (x * s.gain).astype(s.mode))(X, Settings(Y, "f8")), (X * Y).astype("f8")
    )


def test_masked_arrays_keep_their_meaning():
    with np.errstate(invalid="ignore"):
        assert fuse(lambda x, y: np.log(x) + y * 2)(np.ma.array([-1.0]), np.ones(1)).mask.all()


def test_a_users_own_ufunc_is_not_taken_for_one_of_its_name():
    own = np.frompyfunc(lambda x: 7.0, 1, 1)
    named = type("Named", (), {"__name__": "logit", "nin": 1, "__call__": staticmethod(own)})()
    assert fuse(lambda x: x.__array_ufunc__(named, "__call__", x))(np.array([0.5])) == 7
    assert fuse(lambda x: np.exp2(x) + own(x))(np.array([1.0])) == 9


def test_results_may_be_any_structure():
    pair = namedtuple("pair", "a b")
    result = fuse(lambda x: {"s": Settings([x * 2], pair(x, SimpleNamespace(y=-x)))})(X)["s"]
    assert [type(a) for a in (result.gain[0], result.mode.a, result.mode.b.y)] == [np.ndarray] * 3
    assert result.mode.a is X
    assert_same_bits([result.gain[0], result.mode.b.y], [X * 2, -X])


def test_a_stand_in_that_outlives_the_call_holds_its_value():
    kept, owner = [], SimpleNamespace()

    @fuse
    def body(self, x):
        self.state = x + 1
        kept.append(x * 2)

    body(owner, X)
    assert type(owner.state) is np.ndarray
    (survivor,) = kept
    for use in (np.asarray, lambda a: a + 0, fastact.identity, fuse(lambda a: a), lambda a: a[:]):
        assert type(use(survivor)) is np.ndarray
        assert_same_bits(use(survivor), X * 2)
    assert_same_bits(pickle.loads(pickle.dumps(survivor)), X * 2)
    survivor += 1
    assert survivor.sum() == (X * 2 + 1).sum()
    assert_same_bits(next(fuse(lambda x: (x + k for k in (1, 2)))(X)), X + 1)


def test_lists_and_tuples_of_numbers():
    assert_same_bits(fuse(lambda x, y: x + y)([1, 2], (3.0,)), np.array([4.0, 5]))
    assert_same_bits(softcap([0.0, 1.0]), softcap(np.array([0.0, 1.0])))

    def body(x, axes, shape, history):
        first, _ = axes
        history.append(len(history))
        return x.max(axes), np.zeros((*shape, 1)).shape, shape + (1,), shape == (2,), first, history  # noqa: RUF005

    history = [0.5]
    got = fuse(body)(X, (0, 1), (2,), history)
    assert got == (X.max(), (2, 1), (2, 1), True, 0, [0.5, 1])
    assert got[-1] is history


def test_a_list_is_changed_as_it_would_be():
    def body(log, owner):
        owner.log.append(7.0)
        log += range(2)
        log[0] = 5
        yield log.append(8.0)

    owner = SimpleNamespace(log=[1.0])
    list(fuse(body)(owner.log, owner))
    assert owner.log == [5, 7, 0, 1, 8]


@pytest.mark.filterwarnings("ignore:you are shuffling")
def test_a_shuffle_never_loses_rows():
    x = np.arange(9.0)[:, None]
    with pytest.raises(TypeError, match=r"np\.asarray"):
        fuse(lambda x: np.random.default_rng(0).shuffle(x))(x)
    fuse(lambda x: np.random.default_rng(0).shuffle(x[:, 0]))(x)
    assert x[:, 0].tolist() == np.random.default_rng(0).permutation(9).tolist()


def test_numpys_own_corners():
    def body(x, z):
        return (
            np.ma.sqrt(x).data,
            np.stack(deque([x, -x])),
            np.arange(3, like=x),
            math.trunc(z * 2.2),
        )

    for got, expected in zip(
        fuse(body)(abs(X), np.array(2.0)), body(abs(X), np.array(2.0)), strict=True
    ):
        assert_same_bits(got, expected)


def test_numbers_alone_are_left_to_numpy():
    assert softcap(3, cap=2.0) == 2 * np.tanh(1.5)
    assert type(softcap(np.array(3, f4))) is f4


def test_out_where_and_dtype():
    swap = fuse(lambda x, y: (y, x + y))
    x, y = X.copy(), Y.copy()
    assert swap(x, y, out=(x, y), where=X > 0)[1] is y
    assert_same_bits([x, y], np.where(X > 0, [Y, X + Y], [X, Y]))
    assert_same_bits(swap(X, Y, dtype=np.float64)[1], X.astype(float) + Y)
    assert type(fuse(lambda x: (x,))(X)) is tuple
    for out, error, message in [
        ((x, x), ValueError, r"out\[0\] and out\[1\] overlap"),
        ((x[:, 1:], x[:, :-1]), ValueError, "does not fit"),
        ((x, x[::-1]), ValueError, "overlap"),
        (x, TypeError, "out must be a tuple of 2"),
        ((x,), TypeError, "out must be a tuple of 2"),
        ((x, y.astype(int)), TypeError, "cannot cast"),
    ]:
        before = x.copy()
        with pytest.raises(error, match=message):
            swap(X, Y, out=out)
        assert_same_bits(x, before)
    both = np.zeros((5, 140), "f4")
    swap(X, Y, out=(both[:, ::2], both[:, 1::2]))
    assert_same_bits(both.reshape(5, 70, 2), np.stack([Y, X + Y], -1))


def test_a_parameter_of_that_name_gets_it():
    def body(x, out, dtype=None):
        out[...] = x * 2
        return dtype

    out = np.empty_like(X)
    assert fuse(body)(X, out=out, dtype="mine") == "mine"
    assert fuse(lambda x, out: out)(X, out=Y) is Y
    assert fuse(lambda x, **named: np.sum(x, **named))(np.full(3000, 100, "f2"), dtype="f8") == 3e5
    assert_same_bits(out, X * 2)


def test_a_call_within_a_body_takes_them_too():
    def body(x, y):
        softcap(x, 2.0, out=y, where=x > 0)
        return softcap(y, dtype="f8")

    assert_same_bits(fuse(body, strict=True)(X, Y.copy()), body(X, Y.copy()))


# strict and explain


@pytest.mark.parametrize(
    ("body", "culprit", "way_out"),
    [
        (lambda x: x if x[:1, :1] > 0 else -x, "`if`", "np.where"),
        (lambda x: x[x > 0], "index", "np.where"),
        (lambda x: np.sort(x), "np.sort", "outside"),
        (lambda x: x.cumsum(), "cumsum", "outside"),
        (lambda x: np.add.accumulate(x), "add.accumulate", "outside"),
        (lambda x: x @ x.T, "`@`", "outside"),
        (lambda x: (x > 0) * 2, "`*` on integers", "2.0"),
        (lambda x: scipy.special.j0(x), "j0, which fastact lacks", "spell it out"),
        (lambda x: math.exp(x[0, 0, ...]), "Python number", "NumPy's"),
        (lambda x: np.asarray(x), "conversion", "as it is"),
        (lambda x: grad.relu(x, x), "grad.relu", "outside"),
        (lambda x: softcap.grad(x, x), "softcap.grad", "outside"),
        (lambda x: np.exp(x, dtype="f8"), "dtype=", "astype"),
        (lambda x: x * 1j, "complex", "real numbers"),
    ],
)
def test_a_handover_is_done_or_else_refused_with_its_line_and_a_way_out(body, culprit, way_out):
    assert_close(np.asarray(fuse(body)(X)), np.asarray(body(X)), 1e-6)
    out = np.ones_like(X)
    with pytest.raises(TypeError) as error:
        fuse(strict=True)(body)(X, out=out)
    before, _, after = str(error.value).partition(", in `(lambda x: ")
    assert before.startswith("<lambda>: cannot fuse ")
    assert culprit in before
    assert way_out in after.partition("(test_fuse.py, line ")[2]
    assert np.all(out == 1)
    assert str(error.value).removeprefix("<lambda>: cannot fuse ") in fuse(body).explain(X)


def test_a_strict_refusal_cannot_be_swallowed():
    def body(x):
        try:
            return np.sort(x)
        except TypeError:
            return x

    with pytest.raises(TypeError, match=r"np\.sort"):
        fuse(body, strict=True)(X)


def test_explain_works_on_copies_and_names_what_widens():
    def body(self, x, p):
        self.state += 1
        x *= 2
        return x * (1000 / p) ** 0.286 * np.sqrt(2)

    owner, x = SimpleNamespace(state=np.zeros(1)), X.copy()
    heading, widened, *passes = fuse(body).explain(owner, x, Y[:, :1]).splitlines()
    assert (owner.state, heading) == (0, "body: 2 passes, 0 hand-overs")
    assert "float32 to float64, in `return x * (1000" in widened
    assert passes[0] == "  pass: 2 steps over (5, 1) in float32; reads 1 array and writes 1"
    assert_same_bits(x, X)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fuse(3), TypeError, "needs a function"),
        (lambda: fuse(lambda x: fastact.relu6(x, -1))(X), ValueError, "relu6: threshold"),
        (lambda: fuse(lambda x: fastact.clip(x, x))(X), TypeError, "must be a real scalar"),
        (lambda: softcap(), TypeError, "missing 1 required"),
        (lambda: softcap(X, cup=1), TypeError, "'cup'"),
        (lambda: softcap(X, X[:2]), ValueError, "could not be broadcast"),
        (lambda: softcap(X, where=X > 0), ValueError, "where= needs out="),
        (lambda: softcap(X, out=[0.0]), TypeError, "out must be an array"),
        (lambda: softcap(X, dtype=int), TypeError, "dtype must be"),
        (lambda: fastact.add(X, Y, fuse(lambda x, y: x)), TypeError, "one-array"),
        (lambda: fastact.add(X, Y, fuse(lambda x: (x, x))), TypeError, "one-array"),
        (lambda: fastact.add(X, Y, functools.wraps(softcap)(lambda x: 0)), TypeError, "one-array"),
    ],
)
def test_mistakes(call, error, message):
    with pytest.raises(error, match=message):
        call()


# As an object


@every_dtype
def test_as_the_activation_of_another_op(dtype):
    x, y = X.astype(dtype), Y[0].astype(dtype)
    wide_x, wide_y = (a.astype(np.promote_types(dtype, FLOAT32)) for a in (x, y))
    assert_same_bits(fastact.add(x, y, softcap), cast(softcap(wide_x + wide_y), dtype))
    assert_same_bits(fastact.gated(x, y, softcap), cast(softcap(wide_x) * wide_y, dtype))
    dz = cast(softcap.grad(wide_x, wide_x + wide_y), dtype)
    assert_same_bits(grad.add(x, x, y, softcap)[0], dz)
    same = fuse(lambda x: fastact.hard_tanh(x, -0.1, 0.3))
    special = specials(dtype)
    act = fastact.get("hard_tanh", min=-0.1, max=0.3)
    got, expected = (np.array(grad.gated(1, special, special, f), float) for f in (same, act))
    np.testing.assert_array_equal(got, expected)


def test_as_an_activation_it_follows_the_ops_own_rules():
    own = fuse(lambda z: fastact.tanh(z))
    for x, y, named in [(X, Y[:, 0], {"axis": 0}), (X.astype("i2"), 2, {}), (1, 2.5, {})]:
        assert_same_bits(fastact.add(x, y, own, **named), fastact.add(x, y, "tanh", **named))
        pairs = (grad.add(1.0, x, y, activation, **named) for activation in (own, "tanh"))
        for got, expected in zip(*pairs, strict=True):
            assert_close(got, expected, 1e-6)
    outs = np.empty_like(X), np.empty(5, "f4")
    assert grad.add(1.0, X, Y[:, 0], own, axis=0, out=outs)[1] is outs[1]
    assert_same_bits(fastact.add(X, Y, own, dtype="f8"), fastact.add(X, Y, "tanh", dtype="f8"))


def test_it_keeps_its_name_docstring_and_signature():
    assert (softcap.__name__, softcap.__doc__) == ("softcap", "A smooth clamp.")
    assert str(inspect.signature(softcap)) == "(x, cap=30.0)"
    assert not hasattr(functools.wraps(softcap)(lambda x: 2 * softcap(x)), "grad")


def test_it_pickles_whenever_the_function_does():
    assert pickle.loads(pickle.dumps(softcap)) is softcap
    assert pickle.loads(pickle.dumps(softcap.grad)) == softcap.grad
    for slow in (adam, np.exp, functools.partial(np.add, 1), Layer().forward):
        assert pickle.loads(pickle.dumps(fuse(slow, strict=True)))._is_strict
    assert_same_bits(pickle.loads(pickle.dumps(fuse(np.exp)))(X), fastact.exp(X))
    assert_same_bits(pickle.loads(pickle.dumps(Layer().forward))(X), softcap(X, 2.0))


def test_cloudpickle_takes_a_local_one_by_value():
    cloudpickle, cap = pytest.importorskip("cloudpickle"), 2.0
    copy = pickle.loads(cloudpickle.dumps(fuse(lambda x: cap * np.tanh(x / cap))))
    assert_same_bits(copy(X), softcap(X, cap))
    assert_same_bits(fastact.add(X, 0, copy), softcap(X, cap))
    assert_same_bits(copy.grad(Y, X), softcap.grad(Y, X, cap))


def test_one_of_the_main_module_reaches_other_processes():
    pytest.importorskip("cloudpickle")
    code = """
        import pickle, subprocess, sys, cloudpickle, fastact
        @fastact.fuse
        def twice(x, *, by=2.0):
            return x * by
        assert pickle.loads(pickle.dumps(twice))([1.0]) == 2
        other = "import pickle, sys; f = pickle.load(sys.stdin.buffer); print(f.__name__, f([1.0]))"
        subprocess.run([sys.executable, "-c", other], input=cloudpickle.dumps(twice))
    """
    assert run_python(code) == "twice [2.]"


class Layer:
    cap = 2.0

    @fuse
    def forward(self, x):
        return self.cap * np.tanh(x / self.cap)


def test_it_works_as_a_method():
    layer = Layer()
    assert_same_bits(layer.forward(X), softcap(X, 2.0))
    assert_same_bits(layer.forward.grad(Y, X), Layer.forward.grad(Y, layer, X))
    assert (str(inspect.signature(layer.forward)), layer.forward) == ("(x)", layer.forward)
    layer.itself, alive = layer.forward, weakref.ref(layer)
    del layer
    gc.collect()
    assert alive() is None
