"""`fuse`: what a body may hold, what it refuses, and how the function behaves as an object."""

import functools
import gc
import inspect
import math
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.special
from precision import DTYPES, FLOAT32
from support import assert_same_bits, cast, effort, every_dtype, peak_memory, specials, uniform

import fastact
from fastact import fuse, grad

X, Y = uniform((2, 5, 70))
inf, nan = np.inf, np.nan


@fuse
def softcap(x, cap=30.0):
    """A smooth clamp."""
    return cap * np.tanh(x / cap)


def rebinding(x, y):
    x += y
    x *= x
    x -= 1
    x /= 3
    x **= 2
    keep = x > 1
    keep &= y > 0
    return np.where(keep, x, 0)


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
    lambda x, y: np.logical_and(x > 0, np.floor(y)) * 2 + np.logical_not(np.floor(x)),
    lambda x, y: np.logical_or(x > 0, y > 0) * 2 + np.logical_xor(x > 0, y > 0),
    lambda x, y: np.where(np.floor(x), y, 7) + np.where(True, x, y) + np.where(x > 0, 1, -1.5),
    lambda x, y: np.isnan(np.sqrt(x)) + 2 * np.isinf(1 / np.floor(y)) + 4 * np.isfinite(np.log(y)),
    lambda x, y: np.clip(x, -1, 2) + np.clip(x, None, y) + x.clip(0) + np.clip(x, 2, 1),
    lambda x, y: np.clip(1, x, y) + np.zeros_like(x) + np.full_like(x, 3) + x.round() + x.copy(),
    lambda x, y: (1 - y) * (x > 0) - (y > 0) * 1.0,
    rebinding,
]


@pytest.mark.parametrize("body", NUMPY_CODE)
def test_numpy_code_is_decorated_as_it_stands(body):
    x, y = X.astype(float), Y.astype(float)
    with np.errstate(all="ignore"):
        expected = np.asarray(body(x.copy(), y), float)
    got = fuse(body)(x, y)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(got, expected, 1e-13, 1e-13)
    assert np.array_equal(x, X)


def test_fastacts_own_functions_activations_and_fused_functions():
    leaky = fastact.get("leaky_relu", negative_slope=0.3)

    def body(x, y):
        gated = fastact.gated(x, y, leaky) + fastact.geglu(x, y, "tanh") * fastact.swiglu(y, 2)
        pieces = fastact.relu6(x, 2.5) - fastact.relu6(y, threshold=1) + leaky(x)
        nested = fastact.add(softcap(x, cap=2.0), 1, softcap) + fastact.prelu(x, 0.25)
        return fastact.power(abs(gated), 0.3, "gelu_tanh") + pieces * nested

    assert_same_bits(fuse(body)(X, Y), body(X, Y))


@every_dtype
def test_a_constant_never_changes_the_dtype_and_16_bits_round_once(dtype):
    fused = fuse(lambda x, k: (x * np.float64(1e-9) + k) * 1e9)
    x = uniform(100, dtype)
    wide = x.astype(np.promote_types(dtype, FLOAT32))
    tiny, large = wide.dtype.type(1e-9), wide.dtype.type(1e9)
    assert_same_bits(fused(x, np.float64(1e-9)), cast((wide * tiny + tiny) * large, dtype))


def test_arrays_broadcast_and_promote_as_in_add():
    fused = fuse(lambda x, y: x + y)
    for first in [*DTYPES, "?", "i1", "i8"]:
        for second in [*DTYPES, "?", "u2"]:
            x, y = np.ones((2, 1), first), np.ones(3, second)
            assert_same_bits(fused(y=y, x=x), fastact.add(x, y))
    assert_same_bits(fused([1, 2], (3.0,)), np.array([4.0, 5]))
    assert_same_bits(fused(X, np.array(2.0)), X + np.array([2.0]))
    assert_same_bits(fuse(lambda x, unused: 1.5)(X[0], Y), np.full_like(Y, 1.5))


def test_bools_serve_as_conditions_or_as_numbers():
    fused = fuse(lambda x, keep: (np.where(~keep & (x > 0), x, 0), x * keep, keep))
    keep = Y > 0
    assert_same_bits(fused(X, keep), [np.where(~keep & (X > 0), X, 0), X * keep, keep.astype("f4")])
    with pytest.raises(TypeError, match="`~` on numbers"):
        fused(X, Y)


def test_numbers_alone_give_a_scalar():
    assert_same_bits(softcap(3, cap=2.0), 2 * fastact.tanh(1.5))
    assert type(softcap(np.float32(3))) is np.float32
    assert softcap.grad(2.0, 0.0) == 2


def test_other_arguments_reach_the_body_and_traces_are_kept_by_them():
    seen = []

    @fuse
    def body(x, mode=None, *, scale=1):
        seen.append((mode, scale))
        return (
            x * scale
            if mode is None
            else fastact.get(mode)(x)
            if isinstance(mode, str)
            else mode(x)
        )

    for _ in range(2):
        for shape in (3, (2, 5)):
            x = uniform(shape)
            assert_same_bits(body(x, "relu"), fastact.relu(x))
            assert_same_bits(body(x, np.tanh), fastact.tanh(x))
            for scale in (1, 1.0, True, 0.0, -0.0):
                assert_same_bits(body(x, None, scale=scale), x * np.float32(scale))
    scales = ", ".join(f"(None, {scale})" for scale in (1, 1.0, True, 0.0, -0.0))
    assert repr(seen) == f"[('relu', 1), (<ufunc 'tanh'>, 1), {scales}]"


def test_a_new_number_at_each_step_does_not_grow_the_cache():
    def blocks_after(steps):
        for step in steps:
            softcap(X, cap=1.5 + step), softcap(X[::-1, : step % 70], 2.0)
        gc.collect()
        return sys.getallocatedblocks()

    before = blocks_after(range(200))
    assert blocks_after(range(200, 200 + effort(2000))) - before < 500


def test_tracing_takes_work_in_proportion_to_the_steps():
    """Counted in calls, which unlike time is the same on every run. Each value is used twice."""

    def calls(steps):
        def body(x):
            for _ in range(steps // 2):
                x = np.sin(x) * x
            return x

        events = []
        sys.setprofile(lambda *event: events.append(None))
        fuse(body)(X), fuse(body).grad(X, X)
        sys.setprofile(None)
        return len(events)

    assert calls(1000) < 10.5 * calls(100)


def test_equal_subexpressions_are_one_step():
    def body(x):
        terms = [np.exp(x * 2) for _ in range(2000)]
        return terms[0] + terms[-1]

    assert_same_bits(fuse(body)(X), 2 * fastact.exp(X * 2))


def test_the_limits():
    def chain(x, steps):
        for _ in range(steps):
            x = x + 1
        return x

    assert fuse(chain)([0], 1024) == 1024
    with pytest.raises(ValueError, match="chain: more than 1,024 steps"):
        fuse(chain)(X, 10**12)
    total = fuse(lambda *xs: sum(xs))
    assert total(*[[1.0]] * 31) == 31
    for call in (lambda: total(*[X] * 32), lambda: fuse(lambda x: (x,) * 32)(X)):
        with pytest.raises(ValueError, match="more than 32 arrays"):
            call()


def test_memory_stays_at_tiles():
    def body(x, y):
        terms = [np.sin(x * k + y) for k in range(100)]
        return sum(reversed(terms))

    fastact.set_num_threads(1)
    fused, x = fuse(body), uniform((effort(500), 1000), "float16")
    assert peak_memory(lambda: fused(x, x[0].astype("i1"), out=x)) < 1_000_000
    assert peak_memory(lambda: fused.grad(x, x, x[0].copy(), out=(x, None))) < 1_000_000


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


@pytest.mark.parametrize(
    ("body", "culprit", "way_out"),
    [
        (lambda x: x if x > 0 else 0, "`if`", "np.where"),
        (lambda x: max(x, 0), "`max`", "np.where"),
        (lambda x: x[0], "indexing", "slice outside"),
        (lambda x: x - x.mean(), "`mean`", "outside"),
        (lambda x: x / x.shape[0], "`shape`", "outside"),
        (lambda x: x / len(x), "len()", "pass the length"),
        (lambda x: x - np.max(x), "np.max", "outside"),
        (lambda x: np.add.reduce(x), "add.reduce", "outside"),
        (lambda x: x @ x, "matmul", "outside"),
        (lambda x: x % 2, "remainder", "spell it out"),
        (lambda x: np.cbrt(x), "cbrt, which fastact lacks", "spell it out"),
        (lambda x: scipy.special.gamma(x), "gamma", "spell it out"),
        (lambda x: math.exp(x), "one number", "NumPy's"),
        (lambda x: np.asarray(x), "conversion", "as it is"),
        (lambda x: (x > 0).astype(float), "astype", "already counts"),
        (lambda x: fastact.softmax(x), "softmax", "outside"),
        (lambda x: fastact.glu(x), "glu", "outside"),
        (lambda x: grad.relu(x, x), "grad.relu", "outside"),
        (lambda x: softcap.grad(x, x), "softcap.grad", "outside"),
        (lambda x: fastact.prelu(x, x), "prelu", "np.where"),
        (lambda x: fastact.add(x, x, axis=0), "axis=", "reshape"),
        (lambda x: np.exp(x, out=x), "out=", "assign the result"),
        (lambda x: fastact.exp(x, dtype="f8"), "dtype=", "fused call"),
        (lambda x: x + Y, "an array from outside", "as an argument"),
        (lambda x: Y * x, "an array from outside", "as an argument"),
        (lambda x: fastact.add(x, [1.0, 2.0]), "an array from outside", "as an argument"),
        (lambda x: x * np.array(2.0), "an array from outside", "as an argument"),
        (lambda x: np.zeros_like(x, float), "dtype of its own", "leave the dtype out"),
        (lambda x: fastact.clip(x, x), "parameter of clip", "np.clip"),
        (lambda x: x * 1j, "complex", "real numbers"),
        (lambda x: x & 1, "`&` on numbers", "compare first"),
    ],
)
def test_a_refusal_names_the_culprit_the_line_and_the_way_out(body, culprit, way_out):
    out = np.ones_like(X)
    with pytest.raises(TypeError) as error:
        fuse(body)(X, out=out)
    before, _, after = str(error.value).partition(", in `(lambda x: ")
    assert before.startswith("<lambda>: cannot fuse ")
    assert culprit in before
    assert way_out in after.partition("(test_fuse.py, line ")[2]
    assert np.all(out == 1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fuse(lambda x: None)(X), TypeError, "return an array"),
        (lambda: fuse(lambda x: [x, x])(X), TypeError, "a tuple of them"),
        (lambda: fuse(lambda x: Y)(X), TypeError, "from outside"),
        (lambda: fuse(lambda x, out: x), TypeError, "rename"),
        (lambda: fuse(3), TypeError, "needs a function"),
        (lambda: fuse(lambda x: fastact.relu6(x, -1))(X), ValueError, "relu6: threshold"),
        (lambda: softcap(), TypeError, "softcap: missing .* 'x'"),
        (lambda: softcap(X, cup=1), TypeError, "softcap: .* 'cup'"),
        (lambda: softcap("x"), TypeError, "no argument is an array"),
        (lambda: softcap(X * 1j), TypeError, "softcap: dtype complex64"),
        (lambda: softcap(X, X[:2]), ValueError, r"softcap: cap of shape \(2, 70\)"),
        (lambda: softcap.grad(1.0, [1, 2]), TypeError, "no argument is an array of floats"),
        (lambda: softcap.grad(X, X[0]), ValueError, "softcap.grad: dy of shape"),
        (lambda: fuse(lambda x: (x, x)).grad(X, X), TypeError, "dy must be a tuple of 2"),
        (lambda: fastact.add(X, Y, fuse(lambda x, y: x)), TypeError, "one-array"),
        (lambda: fastact.add(X, Y, fuse(lambda x: (x, x))), TypeError, "one-array"),
        (lambda: fastact.add(X, Y, functools.wraps(softcap)(lambda x: 0)), TypeError, "one-array"),
    ],
)
def test_other_mistakes(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_gradients_come_in_the_signatures_order_for_float_arrays_only():
    fused = fuse(lambda a, keep, n, dy, k=2.0: a * keep * n + dy * k)
    a, b = X.astype("f2"), Y[0].astype("f8")
    da, db = fused.grad(1.0, dy=b, n=np.full(70, 3), keep=Y > 0, a=a)
    assert_same_bits(da, (3 * (Y > 0)).astype("f2"))
    assert_same_bits(db, np.full(70, 10.0))
    assert_same_bits(fused.grad(1.0, a, Y > 0, 3, 0.0), da)
    unused = fuse(lambda x, y: (x > 0) * 1.0).grad(inf, X, Y[0])
    assert not any(gradient.any() for gradient in unused)


def test_a_parameter_may_be_called_dy():
    assert_same_bits(fuse(lambda dx, dy: (dx * dy, dy)).grad((1.0, 2.0), X, Y), [Y, X + 2])
    assert_same_bits(fuse(lambda dx, dy: dx * dy).grad(1.0, X, Y), [Y, X])


@every_dtype
def test_the_branch_not_taken_contributes_exactly_zero(backend, dtype):
    def body(x, w):
        root = np.sqrt(x * w)
        return np.where(x > 0, root + np.log(x) / root, np.where(x < -2, w / (x + 1), 3 * x))

    x = cast([-1, 0, -inf, nan], dtype)
    dx, dw = fuse(body).grad(1.0, x, np.ones_like(x))
    assert (dx.tolist(), dw.tolist()) == ([3, 3, 0, 3], [0, 0, 0, 0])


@every_dtype
def test_as_the_activation_of_a_fused_op(dtype):
    x, y = X.astype(dtype), Y[0].astype(dtype)
    wide_x, wide_y = (a.astype(np.promote_types(dtype, FLOAT32)) for a in (x, y))
    assert_same_bits(fastact.add(x, y, softcap), cast(softcap(wide_x + wide_y), dtype))
    assert_same_bits(fastact.gated(x, y, softcap), cast(softcap(wide_x) * wide_y, dtype))
    dz = cast(softcap.grad(wide_x, wide_x + wide_y), dtype)
    assert_same_bits(grad.add(x, x, y, softcap)[0], dz)
    same = fuse(lambda x: fastact.hard_tanh(x, -0.1, 0.3))
    special = specials(dtype)
    act = fastact.get("hard_tanh", min=-0.1, max=0.3)
    assert_same_bits(grad.gated(1, special, special, same), grad.gated(1, special, special, act))


def test_it_keeps_its_name_docstring_and_signature_and_pickles_by_name():
    assert (softcap.__name__, softcap.__doc__) == ("softcap", "A smooth clamp.")
    assert str(inspect.signature(softcap)) == "(x, cap=30.0)"
    for function in (softcap, softcap.grad):
        assert pickle.loads(pickle.dumps(function)) is function


def test_cloudpickle_takes_a_local_one_by_value():
    cloudpickle, cap = pytest.importorskip("cloudpickle"), 2.0
    copy = pickle.loads(cloudpickle.dumps(fuse(lambda x: cap * np.tanh(x / cap))))
    assert_same_bits(copy(X), softcap(X, cap))
    assert_same_bits(fastact.add(X, 0, copy), softcap(X, cap))
    assert_same_bits(copy.grad(Y, X), softcap.grad(Y, X, cap))


def test_it_works_as_a_method():
    class Layer:
        cap = 2.0

        @fuse
        def forward(self, x):
            return self.cap * np.tanh(x / self.cap)

    assert_same_bits(Layer().forward(X), softcap(X, 2.0))


def test_many_threads_trace_and_call_at_once():
    fused = fuse(lambda x, k: np.where(x > 0, x * k, fastact.relu6(-x, k)))

    def right(k):
        return np.array_equal(fused(X, k % 99), np.where(X > 0, X * (k % 99), (-X).clip(0, k % 99)))

    with ThreadPoolExecutor(6) as callers:
        assert all(callers.map(right, range(effort(2000))))
