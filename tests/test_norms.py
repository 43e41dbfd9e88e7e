"""The norms along any axes, and their gradients."""

import numpy as np
import pytest
import row_reference
from precision import FLOAT32, FLOAT64, finfo, ulp_errors
from row_reference import exact_rows
from support import (
    LAYOUTS,
    assert_same_bits,
    assert_within,
    awkward_rows,
    cast,
    each_backend,
    effort,
    every_dtype,
    row_or_gradient_bound,
    uniform,
)

import fastact
from fastact import grad

every_norm = pytest.mark.parametrize("op", ["layer_norm", "rms_norm"])
EPS = {"layer_norm": 1e-5, "rms_norm": 1e-6}


def check(got, exact, size, context):
    size = np.minimum(size, float(finfo(got.dtype).max)).astype(float)
    assert_within(row_or_gradient_bound(got.dtype), ulp_errors(got, exact, size), 0.0, context)


def summed_to(shape, terms):
    padded = (1,) * (terms.ndim - len(shape)) + shape
    return terms.sum(tuple(k for k, n in enumerate(padded) if n == 1), keepdims=True).reshape(shape)


def check_gradients(op, dy, x, weight, eps):
    """The bias has the weight's shape."""
    centred = op == "layer_norm"
    dx, dweight = exact_rows(row_reference.norm_gradients, x, dy, weight, eps=eps, centred=centred)
    dbias = exact_rows(lambda m, dy: (dy, abs(dy)), dy)
    sums = [[summed_to(weight.shape, part) for part in both] for both in (dweight, dbias)]
    for backend in each_backend():
        results = getattr(grad, op)(dy, x, *[weight] * (1 + centred), eps=eps)
        for k, (got, (exact, size)) in enumerate(zip(results, [dx, *sums], strict=False)):
            check(got, exact, size, f"{backend}, result {k}")


@every_dtype
@every_norm
@pytest.mark.parametrize("length", [1, 2, 7, 33, 100, 768, 20_000])
def test_gradients_on_awkward_rows(op, length, dtype):
    x = awkward_rows(min(length, 100 if dtype == FLOAT64 else effort(20_000)), dtype)
    dy, weight = uniform(x.shape, dtype, seed=1), uniform(x.shape[1], dtype, seed=2)
    check_gradients(op, dy, x, weight, EPS[op])


@every_norm
@pytest.mark.parametrize("dtype", [FLOAT32, FLOAT64], ids=str)
def test_gradients_of_tiny_and_huge_rows_without_eps(op, dtype):
    info = np.finfo(dtype)
    sizes = cast([[info.tiny / 64], [info.tiny * 1e8], [1], [info.max / 4]], dtype)
    x, dy = uniform((2, 4, 40), dtype)
    check_gradients(op, dy * sizes.clip(1e-8, 1e8), x * sizes, x[0], 0)


@every_dtype
@pytest.mark.parametrize("eps", [1e-12, 0.5, 1e30])
@pytest.mark.parametrize("length", [1, 7, 100])
def test_normalize_and_its_gradient_with_any_eps(eps, length, dtype):
    x = awkward_rows(length, dtype)
    dy, eps = uniform(x.shape, dtype, seed=1), float(np.float32(eps))
    y = exact_rows(row_reference.normalize, x, eps=eps)
    dx = exact_rows(row_reference.normalize_gradient, x, dy, eps=eps)
    for backend in each_backend():
        check(fastact.normalize(x, eps=eps), y, np.zeros(1), backend)
        check(grad.normalize(dy, x, eps=eps), *dx, backend)


@every_dtype
def test_a_lone_entry_normalizes_to_one_and_zeros_keep_their_signs(backend, dtype):
    sizes = np.linspace(0.1, 900, 500)
    x = cast(np.stack([sizes * -0.0, -sizes, sizes * 0], -1), dtype)
    assert_same_bits(fastact.normalize(x), cast([[-0.0, -1, 0]] * 500, dtype))


@every_norm
@pytest.mark.parametrize("shape", [(70,), (9, 70), (5, 1, 70), (5, 9, 1), (9, 1), (), (5, 9, 70)])
def test_a_weight_of_any_shape(op, shape):
    x, dy = uniform((2, 5, 9, 70))
    check_gradients(op, dy, x + 30, uniform(shape, seed=1), EPS[op])


@pytest.mark.parametrize("length", [2, 40])
@pytest.mark.parametrize("alike", [False, True])
def test_sums_over_many_rows_keep_the_bound(length, alike):
    """Equal terms round the same way each time, so their errors add up."""
    x, dy = uniform((2, 1 if alike else effort(4_000_000) // length, length))
    x, dy = (np.broadcast_to(a, (effort(4_000_000) // length, length)) for a in (x, abs(dy)))
    check_gradients("layer_norm", dy, x, x[0], 1e-5)


def test_an_infinite_dy_gives_an_infinite_sum(backend):
    x, dy = uniform((2, 3000, 40))
    dy[5, :2] = np.inf, -np.inf
    assert grad.layer_norm(dy, x, None, x[0])[2][:2].tolist() == [np.inf, -np.inf]


def by_torch(torch, op, dy, x, weight, bias, axis):
    """Written out in torch's own operations, for autograd."""
    leaves = [torch.tensor(a, requires_grad=True) for a in (x, weight, bias)]
    x, weight, bias = leaves
    if op == "normalize":
        y = torch.nn.functional.normalize(x, dim=axis)
    else:
        x = x - x.mean(axis, keepdim=True) * (op == "layer_norm")
        y = x * torch.rsqrt((x * x).mean(axis, keepdim=True) + EPS[op]) * weight
        y = y + bias if op == "layer_norm" else y
    y.backward(torch.tensor(dy))
    return y.detach(), *(leaf.grad for leaf in leaves if leaf.grad is not None)


@pytest.mark.parametrize("op", [*EPS, "normalize"])
@pytest.mark.parametrize(
    ("axis", "shape"),
    [(-1, (37,)), (1, (14, 1, 1)), ((2, 3), (5, 37)), ((2, 3), (14, 1, 1)), ((0, 3), (5, 1))],
)
def test_any_axes_match_torch(op, axis, shape):
    torch = pytest.importorskip("torch")
    (x, dy), (weight, bias) = uniform((2, 3, 14, 5, 37), FLOAT64), uniform((2, *shape), FLOAT64)
    arrays = (x, weight, bias)[: {"layer_norm": 3, "rms_norm": 2, "normalize": 1}[op]]
    gradients = getattr(grad, op)(dy, *arrays, axis=axis)
    ours = getattr(fastact, op)(*arrays, axis=axis), *(gradients if op in EPS else [gradients])
    for got, expected in zip(ours, by_torch(torch, op, dy, x, weight, bias, axis), strict=True):
        np.testing.assert_allclose(got, expected.numpy(), 1e-11, 1e-12, strict=True)


def test_a_reshape_makes_group_norm():
    torch = pytest.importorskip("torch")
    (x, dy), (weight, bias) = uniform((2, 3, 6, 5, 7), FLOAT64), uniform((2, 6), FLOAT64)
    leaves = [torch.tensor(a, requires_grad=True) for a in (x, weight, bias)]
    y = torch.nn.functional.group_norm(leaves[0], 2, *leaves[1:])
    y.backward(torch.tensor(dy))
    arrays = x.reshape(3, 2, 3, -1), weight.reshape(2, 3, 1), bias.reshape(2, 3, 1)
    ours = fastact.layer_norm(*arrays, axis=(2, 3))
    gradients = grad.layer_norm(dy.reshape(ours.shape), *arrays, axis=(2, ...))
    for got, expected in zip([ours, *gradients], [y, *(a.grad for a in leaves)], strict=True):
        np.testing.assert_allclose(got.ravel(), expected.detach().ravel(), 1e-11, 1e-12)


@every_dtype
@pytest.mark.parametrize("length", [5, 70])
@pytest.mark.parametrize("per_row", [False, True])
def test_no_layout_changes_a_gradients_bits(backend, dtype, length, per_row):
    x, dy = uniform((2, 3, 411, length), dtype)
    weight = uniform((411, 1) if per_row else length, dtype, seed=1)
    expected = grad.layer_norm(dy, x, weight, weight)
    for name, arranged in LAYOUTS.items():
        results = grad.layer_norm(*map(arranged, (dy, x, weight, weight)))
        for got, wanted in zip(results, expected, strict=True):
            assert_same_bits(got, wanted, name)


@pytest.mark.parametrize("shape", [(40,), (30, 1), (30, 40)])
def test_each_gradient_may_overwrite_any_input(backend, shape):
    arrays = *uniform((2, 30, 40)), *uniform((2, *shape), seed=1)
    expected = grad.layer_norm(*arrays)
    choices = [(0, 2, 3), (1, 3, 2), (None, 2, None)] + [(2, 0, 1)] * (shape == (30, 40))
    for places in choices:
        copies = [array.copy() for array in arrays]
        outs = tuple(None if k is None else copies[k] for k in places)
        for got, out, wanted in zip(
            grad.layer_norm(*copies, out=outs), outs, expected, strict=True
        ):
            assert out is None or got is out
            assert_same_bits(got, wanted, places)


def test_what_was_not_given_has_no_gradient():
    x, dy = uniform((2, 4, 9))
    dx, dweight, dbias = grad.layer_norm(dy, x, np.ones(9, "f2"), np.zeros(9))
    assert (dx.dtype, dweight.dtype, dbias.dtype) == ("f4", "f2", "f8")
    assert grad.layer_norm(dy, x)[1:] == (None, None)
    assert grad.rms_norm(dy, x)[1:] == (None,)
    assert_same_bits(grad.layer_norm(dy, x)[0], dx)
    alone = grad.layer_norm(dy, x, bias=np.zeros(9))
    assert alone[1] is None
    assert_same_bits(alone[2], dbias)


def test_no_rows_give_zeros():
    dx, dweight = grad.rms_norm(1.0, np.ones((0, 3)), [1, 2, 3], out=(None, np.ones(3)))
    assert (dx.shape, dweight.tolist()) == ((0, 3), [0, 0, 0])
