"""Reductions and row ops within `fuse`. test_fuse_random_reductions.py has random functions."""

import json
import math
import re
import sys
from fractions import Fraction

import numpy as np
import pytest
import scipy.optimize
from support import (
    LAYOUTS,
    assert_close,
    assert_same_bits,
    effort,
    every_dtype,
    needs_numpy_2,
    run_python,
    sanitized,
    uniform,
)

import fastact
from fastact import fuse, grad, special

inf, nan = np.inf, np.nan
X, Y = uniform((2, 5, 6, 70))
NAMES = "sum mean max min var std any all argmax argmin nansum nanmean count_nonzero ptp".split()
every_reduction = pytest.mark.parametrize("name", NAMES)
both_precisions = pytest.mark.parametrize("dtype", ["float32", "float64"])
# Each is cut into boxes in another way.
SHAPES = [
    ((31,), 0),
    ((100_003,), 0),
    ((3, 40_009), 1),
    ((40_009, 3), 0),
    ((40_009, 3), 1),
    ((700, 300), 0),
    ((700, 300), 1),
    ((700, 300), None),
    ((9, 20, 1100), (0, 2)),
    ((300, 70, 4, 3), (0, 2, 3)),
]
every_shape = pytest.mark.parametrize(("shape", "axis"), SHAPES, ids=str)


def reducing(name, *given, **named):
    """Of a value that is pending, so that it cannot be left to NumPy."""
    return lambda x: getattr(np, name)(x.copy("K"), *given, **named)


@needs_numpy_2
@every_reduction
@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "?", "i1", "u2", "i4", "u8"])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_dtypes_and_values_are_numpys(name, dtype, axis):
    x, body = abs(X).astype(dtype), reducing(name, axis)
    if (name, dtype) == ("ptp", "?"):
        with pytest.raises(TypeError, match="boolean subtract"):
            fuse(body)(x)
        return
    got, expected = fuse(body)(x), body(x)
    assert (type(got), np.shape(got)) == (type(expected), np.shape(expected))
    assert np.result_type(got) == np.result_type(expected)
    exact = body(x.astype(float))
    np.testing.assert_allclose(got, exact, 1e-3 if dtype == "f2" else 1e-6)


@every_reduction
@pytest.mark.parametrize(("shape", "axis"), [((0,), 0), ((0, 3), 0), ((0, 3), 1), ((0, 0), 1)])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_empty_input_gives_numpys_result_or_error(name, shape, axis):
    body, x = reducing(name, axis), np.zeros(shape, "f4")
    try:
        expected = body(x)
    except ValueError as error:
        with pytest.raises(ValueError, match=str(error)):
            fuse(body)(x)
    else:
        assert_same_bits(fuse(body)(x), expected)


@every_shape
@both_precisions
def test_extremes_follow_numpy_on_ties_nans_and_infinities(backend, dtype, shape, axis):
    rng, names = np.random.default_rng(0), ["max", "min"]
    names += [] if type(axis) is tuple else ["argmax", "argmin"]
    ties = rng.integers(1, 400, shape).astype(dtype)
    for rare in (0.5, inf, -inf, nan):
        x = ties.copy()
        x.flat[rng.integers(0, x.size, 3)] = rare
        for name in names:
            assert_same_bits(fuse(reducing(name, axis))(x), reducing(name, axis)(x), name)
    for name in names:
        assert_same_bits(fuse(reducing(name, axis))(-ties * inf), reducing(name, axis)(-ties * inf))


@every_shape
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_sums_of_special_values(backend, shape, axis):
    for values in ([inf], [inf, -inf], [nan], [3e38] * 2):
        x = np.ones(shape, "f4")
        x.flat[np.linspace(0, x.size - 1, len(values), dtype=int)] = values
        for name in ("sum", "nansum"):
            assert_close(fuse(reducing(name, axis))(x), reducing(name, axis)(x), 1e-6)


def exact_sums(x, axis):
    rows = x.reshape(1, -1) if axis is None else np.moveaxis(x, axis, -1).reshape(-1, x.shape[axis])
    return np.array([math.fsum(row.tolist()) for row in rows])


@both_precisions
@pytest.mark.parametrize("kind", ["tenths", "positive", "signed", "any size"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((10**7,), 0), ((10**6, 3), 0), ((50_000, 40), 0), ((9, 30_001), 1), ((999, 31), 1)],
    ids=str,
)
def test_a_sum_is_within_8_ulp_of_its_terms_sizes(dtype, kind, shape, axis):
    rng, shape = np.random.default_rng(0), (effort(shape[0]), *shape[1:])
    x = {
        "tenths": lambda: np.full(shape, 0.1),
        "positive": lambda: rng.random(shape),
        "signed": lambda: rng.standard_normal(shape),
        "any size": lambda: rng.standard_normal(shape) * np.exp(rng.uniform(-30, 30, shape)),
    }[kind]().astype(dtype)
    errors = abs(fuse(reducing("sum", axis))(x) - exact_sums(x, axis))
    assert np.all(errors <= 8 * np.spacing(abs(x).sum(axis, float).astype(dtype)))


def test_a_count_is_exact_beyond_what_float32_holds():
    x = np.broadcast_to(np.float32(1), 2**24 + 2**15 + 1)
    assert fuse(lambda x: (x > 0).sum())(x) == x.size
    x = np.zeros(2**24 + 7, "f4")
    x[-2] = 1
    assert fuse(reducing("argmax"))(x) == x.size - 2


@every_shape
@both_precisions
def test_a_variance_keeps_its_digits_when_the_mean_dwarfs_the_spread(backend, dtype, shape, axis):
    gaps = np.random.default_rng(0).integers(-3, 4, shape)
    x = (gaps + 2 ** (np.finfo(dtype).nmant - 1)).astype(dtype)
    count = np.ones_like(gaps).sum(axis)
    for ddof in (0, 1):
        expected = (count * (gaps**2).sum(axis) - gaps.sum(axis) ** 2) / (count * (count - ddof))
        got = fuse(reducing("var", axis, ddof=ddof))(x)
        np.testing.assert_allclose(got, expected, 16 * np.finfo(dtype).eps, 1e-30)


def test_a_16_bit_sum_is_rounded_once():
    x = np.full((5000, 2), 0.1, "f2")
    assert fuse(reducing("sum", 0))(x).tolist() == [np.float16(5000 * float(x[0, 0]))] * 2
    assert fuse(lambda x: np.mean(x * 600))(x) == np.float16(600 * Fraction(float(x[0, 0])))


def everything(x, axis):
    y = np.exp(x - x.max(axis, keepdims=True))
    return y / y.sum(axis, keepdims=True), x.var(axis), np.mean(y * x)


@pytest.mark.parametrize(("shape", "axis"), SHAPES[1:], ids=str)
def test_neither_threads_nor_strides_change_a_bit(shape, axis):
    x, fused = uniform((shape[0] * 3, *shape[1:])), fuse(everything)
    fastact.set_num_threads(1)
    results = fused(x, axis)
    expected = *results, fused.grad(results, x, axis, wrt=0)
    for threads, layout in [(2, np.array), (7, np.array), *((2, f) for f in LAYOUTS.values())]:
        fastact.set_num_threads(threads)
        got = *fused(layout(x), axis), fused.grad(results, layout(x), axis, wrt=0)
        for pair in zip(got, expected, strict=True):
            assert_same_bits(*pair, f"{threads} threads, {layout}")


TARGET, KEEP = np.arange(30).reshape(5, 6), Y[0] > -3
ROW_OPS = {
    "softmax": lambda x, y: fastact.softmax(x, 1, scale=0.5, mask=y),
    "log_softmax": lambda x, y: fastact.log_softmax(x, (0, 2), mask=KEEP),
    "logsumexp": lambda x, y: fastact.logsumexp(x, 0, mask=y > -3),
    "layer_norm": lambda x, y: fastact.layer_norm(x, y[0, 0], y[0, 1]),
    "rms_norm": lambda x, y: fastact.rms_norm(x, y[0], axis=(1, 2)),
    "normalize": lambda x, y: fastact.normalize(x, 1),
    "cross_entropy": lambda x, y: fastact.cross_entropy(x, TARGET, label_smoothing=0.1),
    "special.softmax": lambda x, y: special.softmax(x),
    "special.log_softmax": lambda x, y: special.log_softmax(x, 0),
    "special.logsumexp": lambda x, y: special.logsumexp(x, 2, b=y, return_sign=True)[0],
}


@every_dtype
@pytest.mark.parametrize("name", ROW_OPS)
def test_row_ops_are_steps_and_keep_their_bits(name, dtype):
    x, y, op = X.astype(dtype), Y.astype(dtype), ROW_OPS[name]
    fused = fuse(lambda x, y: -op(-x, y), strict=True)
    assert_same_bits(fused(x, y), -op(-x, y))
    assert " 1 pass," in fused.explain(x, y) or name == "special.logsumexp"


@pytest.mark.parametrize("name", ROW_OPS)
def test_gradients_through_row_ops_match_differences(name):
    x, y, op = X.astype(float), Y.astype(float), ROW_OPS[name]
    y = abs(y) + 1 if name == "special.logsumexp" else y
    dy, (u, v) = uniform(op(x, y).shape, float, seed=1), uniform((2, *x.shape), float, seed=2)
    dy = np.where(np.isfinite(op(x, y)), dy, 0)
    ends = [np.where(dy != 0, op(x + h * u, y + h * v), 0) for h in (1e-7, -1e-7)]
    dx, dweights = fuse(op).grad(dy, x, y)
    slope = np.sum(dy * (ends[0] - ends[1])) / 2e-7
    assert np.sum(dx * u + dweights * v) == pytest.approx(slope, 1e-5)


@pytest.mark.parametrize("number", [2, 0.5, np.float32(3), np.array(1.5)], ids=repr)
def test_a_number_may_be_a_row_ops_operand(number):
    def body(x):
        return fastact.layer_norm(-x, number, number) + special.logsumexp(-x, 0, b=number)

    assert_same_bits(fuse(body)(X), body(X))


def test_row_ops_refuse_what_they_refuse_alone():
    with pytest.raises(IndexError, match="cross_entropy"):
        fuse(lambda x, t: fastact.cross_entropy(x * 2, t))(X, TARGET + 60)
    with pytest.raises(ValueError, match="mask"):
        fuse(lambda x, m: fastact.softmax(x * 2, mask=m * 1))(X, KEEP.astype("f4"))
    with pytest.raises(ValueError, match="weight"):
        fuse(lambda x, w: fastact.layer_norm(x * 2, w))(X, Y[0, 0, :9])


def test_a_row_goes_through_all_its_stages_in_one_pass():
    def body(x, residual):
        gaps = x + residual - (x + residual).mean(-1)[..., None]
        return fastact.softmax(gaps / gaps.std(-1, keepdims=True))

    assert fuse(body).explain(X, Y).startswith("body: 1 pass, 0 hand-overs")


def test_an_update_in_place_waits_for_the_sums_that_read_it():
    def body(x):
        x -= x.mean(0)
        x /= abs(x).max()
        x[...] = x - x.sum(1, keepdims=True)
        return x.sum()

    for shape in [(5, 7), (300, 300), (20_000, 3)]:
        got, expected = (uniform(shape, float) for _ in range(2))
        assert fuse(body)(got) == pytest.approx(body(expected), abs=1e-8)
        np.testing.assert_allclose(got, expected, 0, 1e-12)


def test_a_tie_is_split_evenly_and_a_nan_spoils_its_row():
    x = np.array([[1, 3, 3, 3], [2, 0, 0, 1], [0, nan, 5, 1]])
    assert_same_bits(fuse(np.max).grad(6.0, x, 1, wrt=0), [[0, 2, 2, 2], [6, 0, 0, 0], [nan] * 4])
    assert_same_bits(
        fuse(np.min).grad([6.0, 6, 0], x, 1, wrt=0), [[6.0, 0, 0, 0], [0, 3, 3, 0], [0] * 4]
    )
    assert fuse(np.nansum).grad(1.0, x[2]).tolist() == [1, 0, 1, 1]


def test_a_norm_and_a_deviation_of_zero_have_a_gradient_of_zero():
    for function in (np.linalg.norm, np.std):
        assert fuse(function).grad(1.0, np.zeros(3)).tolist() == [0, 0, 0]


@fuse
def loss(theta, t, y):
    height, rate = theta
    return np.mean((y - height * np.exp(-rate * t)) ** 2)


def test_value_and_grad_serves_an_optimiser():
    t = np.linspace(0, 4, 1000)
    y = 2.5 * np.exp(-0.7 * t)
    found = scipy.optimize.minimize(loss.value_and_grad, [1.0, 1.0], (t, y), jac=True, tol=1e-10)
    np.testing.assert_allclose(found.x, [2.5, 0.7], 1e-6)
    value, gradient = loss.value_and_grad([1.0, 1.0], t, y)
    assert_same_bits(value, loss([1.0, 1.0], t, y))
    assert_same_bits(gradient, loss.grad(1.0, [1.0, 1.0], t, y, wrt=0))


def test_value_and_grad_runs_the_body_once_and_picks_arguments():
    calls = []
    fused = fuse(lambda x, gain: calls.append(0) or (gain * x * x).sum())
    value, (dgain, dx) = fused.value_and_grad(np.float32([1, 2]), gain=3, wrt=("gain", 0))
    assert (calls, value, dgain, dx.tolist()) == ([0], 15, 5, [6, 12])
    assert (type(value), dx.dtype) == (np.float32, np.float32)
    assert fuse(lambda x: 2.5).value_and_grad(1.0) == (2.5, 0)
    assert fuse(lambda x: (x > 0).sum()).value_and_grad([1.0])[0] == 1
    with pytest.raises(TypeError, match=r"must be one number, not of shape \(2,\)"):
        fuse(np.exp).value_and_grad([1.0, 2.0])
    with pytest.raises(TypeError, match="must be one number, not tuple"):
        fuse(lambda x: (x, x)).value_and_grad(1.0)


def test_a_single_number_is_a_true_scalar():
    def body(x, history):
        y = x * 2
        history += [y.mean(), (y > 2).sum(), y.argmax(), fastact.logsumexp(y), y.all(), y.std()]
        return [0] * (y > 2).sum(), json.dumps(y.max()), y + 1

    got, expected, x = [], [], np.array([1.0, 2, 4])
    assert fuse(lambda x: body(x, got), strict=True)(x)[:2] == body(x, expected)[:2]
    assert [*map(type, got)] == [*map(type, expected)]
    assert got == pytest.approx(expected)
    times = np.array([1700000000123456789, 1700000000123456001])
    assert fuse(lambda t: t - t.max()[None])(times).tolist() == [0, -788]


@every_dtype
def test_a_reduced_number_meets_a_scalar_of_its_own_dtype(dtype):
    x, two = np.array([1, 2, 3], dtype), dtype.type(2)
    assert fuse(lambda x: x[0] + x.max())(x) == 4
    assert fuse(lambda x: x - x.max(), strict=True)(x).tolist() == [-2, -1, 0]
    with pytest.raises(TypeError, match="cannot pass through"):
        fuse(lambda x: np.prod(x) * x.sum()).value_and_grad(x)
    value, gradient = fuse(lambda x: two * x.sum()).value_and_grad(x)
    assert (value, gradient.tolist()) == (12, [2, 2, 2])


def test_a_loop_of_totals_stores_its_state_now_and_then():
    def body(x):
        for _ in range(60):
            x = np.sin(x) / np.linalg.norm(x)
        return x

    assert_close(fuse(body)(X.astype(float)), body(X.astype(float)), 1e-9)
    steps = re.findall(r"(\d+) steps", fuse(body).explain(X))
    assert max(map(int, steps)) < 20


def test_an_assignment_passes_a_gradient_over_a_spare_axis():
    def body(x):
        y = x * 0
        y[0] = x.sum(0, keepdims=True)
        return y.sum()

    assert_same_bits(fuse(body).value_and_grad(X)[1], np.ones_like(X))


def test_stop_gradient():
    def standardized(x):
        known = fastact.stop_gradient({"moments": (x.mean(), x.std())})
        return (x - known["moments"][0]) / known["moments"][1]

    assert fuse(standardized).grad(1.0, [0.0, 4]).tolist() == [0.5, 0.5]
    assert fastact.stop_gradient(X) is X
    fused = fuse(lambda x: x * fastact.stop_gradient(x) + fastact.stop_gradient(np.sort(x)))
    assert_same_bits(fused(X), X * X + np.sort(X))
    assert_same_bits(fused.grad(1.0, X), X)
    sorts = fuse(lambda x: x * np.sort(fastact.stop_gradient(x)))
    assert_same_bits(sorts.grad(1.0, X), np.sort(X))


def test_a_gradient_within_a_loss_is_no_step():
    with pytest.raises(TypeError, match="which is a gradient"):
        fuse(lambda x: grad.softmax(x, x).sum(), strict=True)(X)


OUTER = "np.exp(-((a[:, None] - b) ** 2))"
SCRATCH = {
    "rows": f"fuse(lambda a, b: {OUTER}.sum(1))(a, b)",
    "columns": f"fuse(lambda a, b: {OUTER}.sum(0))(a, b)",
    "all": f"fuse(lambda a, b: {OUTER}.mean())(a, b)",
    "a name": f"fuse(lambda a, b: (z := {OUTER}).sum(1)[1:] / z.sum() / z.max() + z.min())(a, b)",
    "a softmax": f"fuse(lambda a, b: (fastact.softmax({OUTER}) * b).sum(1))(a, b)",
    "a gradient": f"fuse(lambda a, b: np.log({OUTER}.sum(1)).sum()).value_and_grad(a, b)[1]",
}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@sanitized
@pytest.mark.parametrize("rows", [10**4, pytest.param(10**5, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", SCRATCH)
def test_an_outer_sum_needs_a_megabyte(name, rows):
    """By the address space, and besides arrays of one value for each row."""
    code = f"""
        import resource, numpy as np, fastact
        from fastact import fuse
        fastact.set_num_threads(1)
        a, b = (np.linspace(-1, 1, n, dtype="f4") for n in ({effort(rows)}, 10**4))
        fuse(lambda x: x.sum()).value_and_grad(b[:9])
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        limit = used + 2**20 + {2 if name in ("a gradient", "a name") else 1} * a.nbytes
        resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
        print(np.isfinite({SCRATCH[name]}.flat[-1]))
    """
    assert run_python(code) == "True"
