"""Every elementwise op and derivative against the independent references."""

import numpy as np
import pytest
from precision import FLOAT32, FLOAT64, ulp_errors, widened
from reference import BY_NAME, DEFAULTS, exact_values, in_float64, slope_unit, value_unit
from support import (
    assert_same_bits,
    assert_within,
    cast,
    each_backend,
    effort,
    every_dtype,
    every_kernel,
    row_or_gradient_bound,
    specials,
)

import fastact

# Where the exponential changes path, overflows or turns subnormal, in either precision.
COMMON_SWITCHES = (1, 33, 66, 87.3365, 88.7228, 103.97, 200, 532, 708.396, 709.7827, 745.13, 1460)


def samples(case, dtype):
    """All 16-bit inputs. Otherwise a stride through the bits, and the switch points' neighbours."""
    unsigned = np.dtype(f"u{dtype.itemsize}")
    if dtype.itemsize == 2:
        return np.arange(0, 2**16, 2**16 // effort(2**16) | 1).astype(unsigned).view(dtype)
    count, reach = (effort(200_000), effort(200)) if dtype == FLOAT32 else (effort(300), 1)
    rng = np.random.default_rng(0)
    strided = np.arange(count, dtype=unsigned) * unsigned.type(2 ** (8 * dtype.itemsize) // count)
    switches = cast([*case.switches, *COMMON_SWITCHES], dtype).view(unsigned)
    near = (switches[:, None] + np.arange(-reach, reach + 1).astype(unsigned)).view(dtype).ravel()
    ordinary = rng.uniform(-1, 1, count) * 2.0 ** rng.integers(-4, 11, count)
    x = np.concatenate([strided.view(dtype), near, -near, cast(ordinary, dtype), specials(dtype)])
    if dtype == FLOAT32:
        return x
    x = x[np.isfinite(x)]  # mpmath judges only where the op is real and finite
    return x[(x > case.domain[0]) & (x < case.domain[1]) & (x != 0)]


def assert_zeros_signed_like(got, reference, x, context):
    got = widened(got)
    wrong = (got == 0) & (np.signbit(got) != np.signbit(reference))
    assert not wrong.any(), f"{context}: the wrong zero at {x[wrong][:4]}"


@every_dtype
@every_kernel
def test_value(case, dtype):
    x = samples(case, dtype)
    exact, rough = exact_values(case.value, x), in_float64(case.value, x)
    for backend in each_backend():
        y = case(x)
        assert y.dtype == dtype
        assert_within(case.bound_for(dtype), ulp_errors(y, exact, value_unit(case, x)), x, backend)
        assert not np.any((widened(y) < case.limits[0]) | (widened(y) > case.limits[1]))
        assert_zeros_signed_like(y, rough, x, backend)


@every_dtype
@every_kernel
def test_derivative(case, dtype):
    x = samples(case, dtype)
    x = x[~((widened(x) <= case.domain[0]) | (widened(x) >= case.domain[1]))]
    exact, unit = exact_values(case.slope, x), slope_unit(case, x)
    # A power of two multiplies exactly, so the bound holds wherever the product stays normal.
    size, info = abs(in_float64(case.slope, x)), np.finfo(FLOAT64 if dtype == FLOAT64 else FLOAT32)
    safe = (size > 16 * info.tiny) & (size < info.max / 16)
    factors = np.where(safe, np.resize([-4, 0.25, -1, 2, -0.5], x.shape), 1)
    for backend in each_backend():
        for dy in (np.ones(x.shape), factors):
            with np.errstate(invalid="ignore"):
                errors = ulp_errors(case.gradient(cast(dy, dtype), x), exact * dy, unit * abs(dy))
            assert_within(row_or_gradient_bound(dtype), errors, x, backend)


@every_kernel
def test_float64_zeros_infinities_nan_and_beyond_the_domain(case):
    x = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 2, -2])
    expected = in_float64(case.value, x)
    unbounded = x[2:5] if case.domain == (-np.inf, np.inf) else x[4:5]
    for backend in each_backend():
        assert_within(4, ulp_errors(case(x), expected), x, backend)
        assert_zeros_signed_like(case(x), expected, x, backend)
        slopes = case.gradient(1.0, unbounded)
        assert_within(8, ulp_errors(slopes, in_float64(case.slope, unbounded)), unbounded, backend)


@every_dtype
def test_landmarks_are_exact(backend, dtype):
    def check(op, x, y):
        x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        held = widened(cast(x, dtype)) == x
        assert_same_bits(BY_NAME[op](cast(x[held], dtype)), cast(y[held], dtype), op)

    for op in ("exp", "cos", "cosh", "erfc"):
        check(op, [0.0, -0.0], 1)
    for op in ("log", "log2", "log10", "acos"):
        check(op, [1], 0)
    for op in ("tanh", "erf", "softsign"):
        check(op, [np.inf, -np.inf], [1, -1])
    for op in ("gelu", "gelu_tanh", "silu", "swish", "mish", "softplus", "hard_swish"):
        large = [40, 100, 1000, 65504, 2.0**100, 2.0**127, 2.0**1023, np.inf]
        check(op, large, large)
    powers = np.arange(-1074, 1024)
    check("sigmoid", [0, np.inf, -np.inf], [0.5, 1, 0])
    check("log2", np.ldexp(1.0, powers), powers)
    check("log10", [10**k for k in range(23)], range(23))
    check("rsqrt", np.ldexp(1.0, powers[::2]), np.ldexp(1.0, -powers[::2] // 2))
    assert fastact.cos(cast(np.pi, dtype)) == -1
    assert fastact.sin(cast(np.pi / 2, dtype)) == 1


def test_sqrt_is_rounded_correctly_in_every_lane(backend):
    """Some lanes find the root by multiplying. Its digits repeat with every factor of 4."""
    count = effort(2**24)
    bits = np.arange(count, dtype=np.uint32) * np.uint32(2**24 // count) + (127 << 23)
    for scale, shift in ((1, 0), (2.0**-78, 8), (2.0**100, 16), (2.0**124, 24), (2.0**-90, 0)):
        x = np.roll(bits.view(np.float32) * np.float32(scale), shift)
        assert_same_bits(fastact.sqrt(x), np.sqrt(widened(x)).astype(FLOAT32))


# Faults that users have reported in other libraries, each with its correctly rounded result.
HARD_CASES = {
    "a clamp built from a difference": ("float16", "relu6 8192 6, relu6 32768 6"),
    "a 16-bit intermediate overflows": ("float16", "hard_swish 11648 11648"),
    "a max drops NaN": (
        "float32",
        "relu nan nan, relu6 nan nan, hard_sigmoid nan nan, hard_shrink nan nan, "
        "thresholded_relu nan nan, elu nan nan, exp nan nan, sign nan nan",
    ),
    "the sign of zero": ("float32", "relu -0 0, relu -1 0"),
    "the result leaves the range": (
        "float32",
        "sigmoid -18 1.5229979e-08, sigmoid 17 0.99999994, "
        "tanh -8.51089 -0.99999994, tanh 8.8 0.99999994",
    ),
    "exp overflows inside": (
        "float32",
        "sigmoid -90 8.19401e-40, gelu_tanh -13.24 -0, softplus 100 100, log_sigmoid -300 -300",
    ),
    "infinity times zero": ("float32", "silu -inf -0, silu inf inf, gelu -inf -0, gelu inf inf"),
    "the tail cancels or is flushed": (
        "float32",
        "gelu -5.5 -1.0444259e-07, gelu -6 -5.9195258e-09, gelu -10 -7.619853e-23, "
        "softplus -75 2.678637e-33, silu -90 -7.374611e-38",
    ),
    "the same in float64": ("float64", "gelu -10 -7.619853024160526e-23, cos 0 1"),
    "it cancels near zero": (
        "float32",
        "elu -1e-08 -1e-08, erf 1e-07 1.1283792e-07, tanh_shrink 0.001 3.3333325e-10",
    ),
    "it is cut off early": ("float32", "exp 88 1.6516363e+38, exp -100 3.8e-44"),
    "bit tricks on special values": (
        "float32",
        "log nan nan, log inf inf, log 0 -inf, log -2 nan, log 1e-45 -103.27893, "
        "rsqrt 1e-40 1.0000027e+20, rsqrt 0 inf, rsqrt -0 -inf, rsqrt inf 0",
    ),
    "a short range reduction": ("float32", "sin 1e9 0.5458434, sin 1e30 -0.79116344"),
    "rounding": ("float32", "floor 1e10 1e10, round 0.5 0, round 2.5 2, round 0.49999997 0"),
}


@pytest.mark.parametrize("fault", HARD_CASES)
def test_hard_cases(backend, fault):
    dtype, listing = HARD_CASES[fault]
    for op, *numbers in map(str.split, listing.split(",")):
        x, expected = cast([[float(number)] for number in numbers], dtype)
        y = BY_NAME[op](x)
        if np.isfinite(expected) and expected != 0:
            assert_within(BY_NAME[op].bound_for(x.dtype), ulp_errors(y, widened(expected)), x, op)
        else:
            assert_same_bits(y, expected, op)


def test_trigonometry_nearest_to_a_quarter_turn(backend):
    """The arguments with the most leading zeros in their remainder."""
    for x in (np.float32([16367173 * 2.0**72]), np.float64([6381956970095103 * 2.0**797])):
        for op in ("sin", "cos", "tan"):
            case = BY_NAME[op]
            assert_within(4, ulp_errors(case(x), exact_values(case.value, x)), x, op)


def test_the_table_has_every_op():
    one_array = {name for name in fastact.names() if name != "prelu" and fastact.get(name)._unary}
    assert {case.name for case in DEFAULTS} == one_array


@every_dtype
def test_nan_has_the_bits_of_no_number(dtype):
    for pattern in (1, 2):
        with pytest.raises(AssertionError):
            assert_same_bits(
                cast(np.nan, dtype), np.array(pattern, f"u{dtype.itemsize}").view(dtype)
            )


def test_the_judge_notices_a_wrong_result():
    for dtype in (FLOAT32, FLOAT64):
        x = np.array([1.5, 1.5, 1.5], dtype)
        got = np.array([2.25 + 3 * np.spacing(dtype.type(2.25)), np.nan, np.inf], dtype)
        errors = ulp_errors(got, exact_values(BY_NAME["square"].value, x))
        assert errors[0] == 3
        assert min(errors[1:]) > 1e6
