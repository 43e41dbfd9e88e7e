"""The binary ops with an activation, the gated units, and prelu."""

import itertools

import numpy as np
import pytest
from precision import DTYPES, FLOAT32, widened
from support import (
    LAYOUTS,
    assert_same_bits,
    cast,
    effort,
    every_dtype,
    every_op,
    specials,
    uniform,
)

import fastact

BINARY = ["add", "subtract", "multiply", "divide", "maximum", "minimum"]


def with_numpy(op, x, y):
    with np.errstate(all="ignore"):
        return getattr(np, op)(x, y)


@every_dtype
@pytest.mark.parametrize("op", BINARY)
def test_binary_ops_are_correctly_rounded(backend, op, dtype):
    random_bits = np.random.default_rng(0).bytes(effort(300) * dtype.itemsize)
    values = np.concatenate(
        [specials(dtype), np.frombuffer(random_bits, dtype), uniform(50, dtype)]
    )
    x, y = widened(values[:, None]), widened(values)
    exact = with_numpy(op, x, y)  # float64 has over twice the digits, so it may round again
    if op in ("maximum", "minimum"):
        negative = (np.logical_and if op == "maximum" else np.logical_or)(
            np.signbit(x), np.signbit(y)
        )
        exact = np.where(exact == 0, np.where(negative, -0.0, 0.0), exact)
    assert_same_bits(getattr(fastact, op)(values[:, None], values), cast(exact, dtype))


@every_dtype
@every_op
def test_fusion_equals_the_separate_calls_rounded_once(case, dtype):
    x, y = uniform((2, 3, 700), dtype)
    wide_x, wide_y = (a.astype(np.promote_types(dtype, FLOAT32)) for a in (x, y))
    act = fastact.get(case.name, **case.parameters)
    for op in BINARY:
        expected = case(with_numpy(op, wide_x, wide_y[0]))
        assert_same_bits(getattr(fastact, op)(x, y[0], act), cast(expected, dtype), op)
    assert_same_bits(
        fastact.gated(x, y, act), cast(with_numpy("multiply", case(wide_x), wide_y), dtype)
    )


def test_an_activation_is_a_name_a_function_or_an_activation():
    for activation in ("relu6", fastact.relu6, fastact.get("relu6")):
        assert fastact.add([-3, 1, 9], 1, activation).tolist() == [0, 2, 6]
    for activation in (np.tanh, fastact.softmax, fastact.get("softmax"), 3):
        with pytest.raises(TypeError, match="one-array elementwise op"):
            fastact.add(1, 2, activation)
    with pytest.raises(ValueError, match="Did you mean 'gelu'"):
        fastact.add(1, 2, "GELU")


def test_the_gated_units(backend):
    gate, value = x = uniform((2, 5, 66))
    assert_same_bits(fastact.swiglu(gate, value), fastact.silu(gate) * value)
    assert_same_bits(fastact.gated(gate, value[0]), fastact.silu(gate) * value[0])
    for form in ("none", "tanh"):
        assert_same_bits(fastact.geglu(gate, value, form), fastact.gelu(gate, form) * value)
    assert_same_bits(fastact.glu(x, 0), x[:1] * fastact.sigmoid(x[1:]))
    expected = x[..., :33] * fastact.sigmoid(x[..., 33:])
    assert_same_bits(fastact.glu(x), expected)
    assert_same_bits(fastact.glu(x, out=x[..., 10:43]), expected)


def test_operands_promote_as_in_numpy():
    for first, second in itertools.product([*DTYPES, "?", "i1", "u2", "i4", "i8"], repeat=2):
        x, y = np.ones(2, first), np.ones(2, second)
        dtype = np.add(x, y).dtype
        assert_same_bits(fastact.add(x, y), cast([2, 2], float if dtype.kind in "biu" else dtype))
    for dtype in DTYPES:
        x = np.ones(2, dtype)
        assert fastact.add(x, 0.1).dtype == fastact.add(2, x).dtype == dtype
        assert fastact.add(x, np.float64(1)).dtype == fastact.add(x, [1.0]).dtype == np.float64
    assert_same_bits(fastact.add(np.int8(100), np.int8(100)), np.float64(200))
    assert_same_bits(fastact.divide(1, 4), np.float64(0.25))


def random_pair(rng):
    """Two shapes that broadcast."""
    full = rng.choice([1, 2, 3, 5, 40, 300], rng.integers(1, 5))
    while full.prod() > 40_000:
        full = full[1:]
    return [
        np.where(rng.random(len(full)) < 0.3, 1, full)[rng.integers(0, len(full)) * k :]
        for k in rng.permutation(2)
    ]


@pytest.mark.parametrize("seed", range(10))
def test_any_shapes_layouts_and_overlap(backend, seed):
    rng = np.random.default_rng(seed)
    for _ in range(effort(40)):
        op, dtype = str(rng.choice(BINARY)), rng.choice(["float32", "float64"])
        x, y = (
            LAYOUTS[rng.choice(list(LAYOUTS))](uniform(shape, dtype, seed=k))
            for k, shape in enumerate(random_pair(rng))
        )
        expected = np.maximum(with_numpy(op, x, y), 0) + 0
        assert_same_bits(getattr(fastact, op)(x, y, "relu"), expected)
        for k, flipped in itertools.product(range(2), range(2)):
            pair = [x.copy(), y.copy()]
            if pair[k].shape == expected.shape:
                out = np.flip(pair[k]) if flipped else pair[k]
                assert getattr(fastact, op)(*pair, "relu", out=out) is out
                assert_same_bits(out.astype(dtype), expected)


@pytest.mark.parametrize(
    ("shape", "axis", "aligned"),
    [
        ((3,), 1, (3, 1, 1)),
        ((3, 4), 1, (3, 4, 1)),
        ((2, 1), 0, (2, 1, 1, 1)),
        ((5, 1, 1), 3, (5,)),
        ((2, 1, 4), 0, (2, 1, 4, 1)),
        ((4,), -2, (4, 1)),
        ((), 2, ()),
    ],
    ids=str,
)
def test_paddles_axis_rule(shape, axis, aligned):
    x, y = uniform((2, 3, 4, 5)), uniform(shape, seed=1)
    assert_same_bits(fastact.subtract(x, y, axis=axis), x - y.reshape(aligned))


@every_dtype
@pytest.mark.parametrize(
    ("shape", "axis", "aligned"),
    [
        ((), None, ()),
        ((1,), None, ()),
        ((1, 1, 1, 1, 1), None, ()),
        ((3,), None, (3, 1, 1)),
        ((2,), 0, (2, 1, 1, 1)),
        ((250,), -1, (250,)),
        ((3, 4, 250), None, (3, 4, 250)),
        ((4, 1), None, (4, 1)),
    ],
    ids=str,
)
def test_prelu(backend, dtype, shape, axis, aligned):
    x, weight = uniform((2, 3, 4, 250), dtype), uniform(shape, dtype, seed=1)
    expected = cast(
        np.where(x > 0, widened(x), widened(x) * widened(weight).reshape(aligned)), dtype
    )
    assert_same_bits(fastact.prelu(x, weight, axis), expected)
    assert_same_bits(fastact.prelu(x, widened(weight), axis, out=x), expected)


def test_prelu_on_one_axis_and_special_values(backend):
    x, weight = np.float32([-np.inf, -np.inf, np.nan, -2, 2]), [0, 0.5, 0, -3, np.nan]
    assert_same_bits(fastact.prelu(x, weight), np.float32([-0.0, -np.inf, np.nan, 6, 2]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: fastact.add(x, np.ones(3)), r"\(3,\).*\(2, 3, 4\) at axis 2"),
        (lambda x: fastact.add(x, np.ones(4), axis=1), r"\(4,\).*\(2, 3, 4\) at axis 1"),
        (lambda x: fastact.add(x, np.ones((4, 2)), axis=2), r"\(4, 2\).*\(2, 3, 4\) at axis 2"),
        (lambda x: fastact.add(x, np.ones(4), axis=3), r"\(4,\).*\(2, 3, 4\) at axis 3"),
        (lambda x: fastact.add(x, np.ones((3, 4)), axis=-2), "needs a 1-D y"),
        (lambda x: fastact.swiglu(x, x[..., :2]), r"\(2, 3, 2\).*\(2, 3, 4\) at axis 2"),
        (lambda x: fastact.prelu(x, np.ones(4)), r"\(4,\).*\(2, 3, 4\) at axis 1"),
        (lambda x: fastact.prelu(x[0], x), r"\(2, 3, 4\).*\(3, 4\)"),
        (lambda x: fastact.glu(x, 1), r"\(2, 3, 4\) has an odd length at axis 1"),
        (lambda x: fastact.grad.add(np.ones(3), x, x), r"\(3,\).*\(2, 3, 4\) at axis 2"),
        (lambda x: fastact.grad.exp(x, x[0]), r"\(2, 3, 4\).*\(3, 4\)"),
    ],
)
def test_shapes_that_do_not_fit(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.ones((2, 3, 4)))
