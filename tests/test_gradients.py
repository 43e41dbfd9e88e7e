"""What test_accuracy leaves of fastact.grad: kinks, sums, rows, and agreement with autograd."""

import numpy as np
import pytest
import row_reference
from precision import FLOAT64, mp, ulp_errors, widened
from reference import DEFAULTS
from support import (
    LAYOUTS,
    assert_same_bits,
    assert_within,
    cast,
    each_backend,
    effort,
    every_dtype,
    every_op,
    guarded,
    row_or_gradient_bound,
    uniform,
)
from test_with_activation import BINARY, random_pair

import fastact
from fastact import grad

inf, nan = np.inf, np.nan
KINKS = {
    "relu": {0: 0},
    "abs": {0: 0},
    "leaky_relu": {0: 0.01},
    "elu": {0: 1},
    "relu6": {0: 0, 6: 0},
    "hard_tanh": {-1: 0, 1: 0},
    "hard_sigmoid": {-3: 0, 3: 0},
    "hard_shrink": {-0.5: 0, 0.5: 0},
    "soft_shrink": {-0.5: 0, 0.5: 0},
    "thresholded_relu": {1: 0},
    "hard_swish": {-3: 0, 3: 1},
}
FLAT_AT = {"relu": -1, "relu6": 7, "hard_tanh": -2, "hard_sigmoid": 4, "hard_swish": -4}
FLAT_AT |= dict.fromkeys(["thresholded_relu", "hard_shrink", "soft_shrink", "floor", "sign"], 0.25)


@every_dtype
def test_kinks_and_flat_pieces(backend, dtype):
    for op, slopes in KINKS.items():
        x, expected = cast([list(slopes), list(slopes.values())], dtype)
        assert_same_bits(getattr(grad, op)(1, x), expected, op)
    assert grad.elu(1, cast(0, dtype), alpha=2.5) == 2.5
    for op, x in FLAT_AT.items():
        assert np.all(getattr(grad, op)([inf, nan], cast([x, x], dtype)) == 0), op


def test_a_tail_is_kept(backend):
    assert grad.sigmoid(1, np.float32(17)) == pytest.approx(4.1399375e-08, rel=2e-7, abs=0)


def test_dy_broadcasts_and_the_gradient_has_the_dtype_of_x():
    x = uniform((3, 40))
    for dy in (2, [2.0], np.full((3, 1), 2.0), np.full(40, 2, np.float16)):
        assert_same_bits(grad.square(dy, x), 4 * x)
    dx, dw = grad.multiply(1.0, x.astype(np.float16), np.ones(40, np.int64))
    assert (dx.dtype, dw.dtype) == (np.float16, np.float64)
    expected, dy = 4 * x, np.full_like(x, 2)
    assert_same_bits(grad.square(dy, x, out=dy), expected)


def test_maximum_and_minimum_split_a_tie(backend):
    x, y = [1.0, 2.0, 3.0, nan], [2.0] * 4
    np.testing.assert_array_equal(grad.maximum(4.0, x, y), [[0, 2, 4, nan], [4, 2, 0, nan]])
    np.testing.assert_array_equal(grad.minimum(4.0, x, y), [[4, 2, 0, nan], [0, 2, 4, nan]])


@every_dtype
def test_a_nan_that_the_op_makes_does_not_spoil_its_gradient(backend, dtype):
    def check(op, x, y, *expected):
        assert_same_bits(getattr(grad, op)(1, *cast([x, y], dtype)), cast(expected, dtype), op)

    check("multiply", 0, inf, inf, 0)
    check("add", inf, -inf, 1, 1)
    check("subtract", inf, inf, 1, -1)
    check("divide", 0, 0, inf, nan)
    for op in BINARY:
        check(op, nan, 1, nan, nan)
        check(op, 1, nan, nan, nan)


@pytest.mark.parametrize("activation", ["relu", "hard_tanh", "sigmoid"])
def test_a_flat_piece_beats_an_infinite_slope(backend, activation):
    for op, x, y in [("divide", -1, 1e-20), ("divide", -1, 0), ("multiply", -inf, inf)]:
        assert getattr(grad, op)(1, np.float32(x), np.float32(y), activation) == (0, 0)


@pytest.mark.parametrize("op", ["softmax", "log_softmax"])
def test_one_array_may_be_both_dy_and_the_mask(backend, op):
    x, m = np.float32([1, 2, 3]), np.array([True, True, False])
    expected = [0, 0, 0] if op == "softmax" else [0.4621172, -0.4621172, 0]
    np.testing.assert_allclose(getattr(grad, op)(m, x, mask=m), expected, 1e-6, 1e-7)


def summed_to(shape, terms):
    terms = terms.sum(tuple(range(terms.ndim - len(shape))))
    return np.sum(terms, tuple(k for k, n in enumerate(shape) if n == 1), keepdims=True)


@pytest.mark.parametrize("seed", range(8))
def test_any_shapes_and_layouts_sum_back(backend, seed):
    rng = np.random.default_rng(seed)
    for _ in range(effort(30)):
        x, y = (uniform(shape, seed=k) for k, shape in enumerate(random_pair(rng)))
        dy = uniform((x * y).shape, seed=2)
        gradients = grad.multiply(dy, x, y, "relu")
        arranged = (LAYOUTS[rng.choice(list(LAYOUTS))](a) for a in (dy, x, y))
        for got, again, of, other in zip(
            gradients, grad.multiply(*arranged, "relu"), (x, y), (y, x), strict=True
        ):
            terms = widened(dy) * (x * y > 0) * other
            assert got.shape == of.shape
            assert_within(
                8, ulp_errors(got, summed_to(of.shape, terms), summed_to(of.shape, abs(terms))), of
            )
            assert_same_bits(again, got)


@every_dtype
@pytest.mark.parametrize("shape", [(-1, 1), (-1, 3), (-1, 40), (3, -1), (-1, 3, 50)], ids=str)
def test_long_sums_keep_their_accuracy(backend, dtype, shape):
    """Equal terms are the worst case: their rounding errors all lean one way."""
    term = cast(0.01, dtype)
    dy = np.full(effort(1_200_000), term).reshape(shape)
    axis = next(k for k, n in enumerate(shape) if n > 0)
    _, db = grad.add(dy, dy, np.zeros(shape[axis], dtype), axis=axis)
    exact = np.full(db.shape, mp.mpf(float(term)) * (dy.size // db.size))
    assert_within(row_or_gradient_bound(dtype), ulp_errors(db, exact), 0.0)


def test_empty_and_scalar_operands():
    dx, dy = grad.multiply(np.ones((0, 3)), np.ones((0, 3)), np.ones(3))
    assert (dx.shape, dy.tolist()) == ((0, 3), [0, 0, 0])
    assert grad.multiply(2.0, 3.0, 4.0) == (8.0, 6.0)
    assert grad.prelu([1.0, 1.0], [-2.0, 3.0], 0.5)[1] == -2


@every_dtype
@pytest.mark.parametrize("op", ["softmax", "log_softmax"])
@pytest.mark.parametrize("length", [2, 7, 100, 5000])
def test_row_gradients_keep_the_bound(op, length, dtype):
    length = min(length, effort(300 if dtype == FLOAT64 else 5000))
    x, dy = uniform((9, length), dtype, 15), uniform((9, length), dtype, seed=1)
    exact, sizes = row_reference.exact_rows(getattr(row_reference, f"{op}_gradient"), x, dy)
    for backend in each_backend():
        errors = ulp_errors(getattr(grad, op)(dy, x), exact, sizes.astype(float))
        assert_within(row_or_gradient_bound(dtype), errors, x, backend)


@pytest.mark.parametrize("op", ["softmax", "log_softmax"])
def test_a_masked_entry_has_no_gradient(backend, op):
    x, dy = np.array([[1, nan, 2, inf], [1, 2, 3, 4]]), np.array([1.0, 0, -2, 0])
    dx = getattr(grad, op)(dy, x, mask=[[True, False, True, False], [False] * 4])
    assert_same_bits(dx[0, ::2], getattr(grad, op)(dy[::2], x[0, ::2]))
    assert not dx[0, 1::2].any()
    assert not dx[1].any()


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def assert_like_autograd(torch, forward, backward, *arrays):
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    y = forward(*tensors)
    dy = uniform(y.shape, FLOAT64, seed=9)
    y.backward(torch.tensor(dy))
    gradients = backward(dy, *arrays)
    for got, tensor in zip(gradients if len(arrays) > 1 else [gradients], tensors, strict=True):
        # torch's hard_sigmoid has its slope in float32.
        np.testing.assert_allclose(got, tensor.grad.numpy(), 4e-8, 1e-12, strict=True)


@every_op
def test_elementwise_ops_agree_with_autograd(torch, case):
    F = torch.nn.functional
    theirs = {
        "relu_clipped": F.relu6,
        "clip": torch.clone,
        "identity": torch.clone,
        "brelu": lambda x: F.hardtanh(x, 0, 24),
        "thresholded_relu": lambda x: F.threshold(x, 1, 0),
        "swish": F.silu,
    }.get(case.name)
    spellings = [case.name, case.name.replace("_", "")]
    found = [theirs, *(getattr(module, n, None) for module in (F, torch) for n in spellings)]
    theirs = next(filter(None, found), None) or pytest.skip("torch has no op of this name")
    x = np.concatenate(
        [uniform(200, FLOAT64, 8), uniform(50, FLOAT64, 1), list(KINKS.get(case.name, []))]
    )
    x = x[(x > case.domain[0]) & (x < case.domain[1])]
    assert_like_autograd(torch, lambda x: theirs(x, **case.parameters), case.gradient, x)


@pytest.mark.parametrize("op", BINARY)
@pytest.mark.parametrize("activation", [None, "tanh", "gelu"])
def test_binary_ops_agree_with_autograd(torch, op, activation):
    act = getattr(torch.nn.functional, activation) if activation else torch.clone
    x, y = uniform((4, 3, 50), FLOAT64), uniform(3, FLOAT64, seed=1)
    x[0, :, 0] = y
    assert_like_autograd(
        torch,
        lambda x, y: act(getattr(torch, op)(x, y[:, None])),
        lambda dy, x, y: getattr(grad, op)(dy, x, y, activation, axis=1),
        x,
        y,
    )


def test_the_other_ops_agree_with_autograd(torch):
    F = torch.nn.functional
    x, y = uniform((2, 4, 6, 50), FLOAT64)
    elu, mask = fastact.get("elu", alpha=2), y[0, :, :1]
    assert_like_autograd(torch, F.prelu, grad.prelu, x, y[0, :, 0])
    assert_like_autograd(torch, F.prelu, grad.prelu, x, y[0, :1, 0])
    assert_like_autograd(torch, lambda g, v: F.silu(g) * v, grad.swiglu, x, y[0])
    assert_like_autograd(
        torch, lambda g, v: F.elu(g, 2) * v, lambda *a: grad.gated(*a, elu), x[:, :1], y
    )
    assert_like_autograd(
        torch,
        lambda g, v: F.gelu(g, approximate="tanh") * v,
        lambda *a: grad.geglu(*a, "tanh"),
        x,
        y,
    )
    for axis in range(3):
        assert_like_autograd(
            torch, lambda x, a=axis: F.glu(x, a), lambda dy, x, a=axis: grad.glu(dy, x, a), x
        )
        for op in ("softmax", "log_softmax"):
            assert_like_autograd(
                torch,
                lambda x, op=op, a=axis: getattr(F, op)(x * 0.3 + torch.tensor(mask), a),
                lambda dy, x, op=op, a=axis: getattr(grad, op)(dy, x, a, scale=0.3, mask=mask),
                x,
            )


def test_glus_gradient_may_overwrite_x():
    x, dy = uniform((5, 8)), uniform((5, 4), seed=1)
    expected = grad.glu(dy, x)
    assert_same_bits(grad.glu(dy, x, out=x), expected)


def test_every_op_has_a_gradient():
    fused = [*BINARY, "power", "logaddexp", "xlogy", "atan2", "hypot"]
    fused += ["prelu", "gated", "swiglu", "geglu", "glu"]
    rows = "softmax log_softmax logsumexp cross_entropy layer_norm rms_norm normalize".split()
    assert set(grad.__all__) == {case.name for case in DEFAULTS} | {*fused, *rows}


@pytest.mark.parametrize("shape", [(40, 512), (40, 200), (64, 48), (3, 2100)])
def test_a_pair_of_gradients_in_place_at_the_end_of_memory(backend, shape):
    (dy, x), bias = uniform((2, *shape)), uniform(shape[1])
    dx = grad.gelu(dy, x + bias)
    out = guarded(dy.nbytes)[-dy.nbytes :].view(dy.dtype).reshape(shape)
    out[...] = dy
    results = grad.add(out, x, bias, "gelu", out=(out, bias))
    assert (results[0] is out, results[1] is bias) == (True, True)
    assert_same_bits(out, dx)
    assert_within(8, ulp_errors(bias, widened(dx).sum(0), abs(widened(dx)).sum(0)), 0.0)
