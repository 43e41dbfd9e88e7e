"""cross_entropy, and the gradients of the ops that reduce a row to one value."""

import numpy as np
import pytest
import row_reference
from precision import FLOAT32, FLOAT64, ulp_errors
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
from fastact import cross_entropy, grad

inf, nan = np.inf, np.nan


def check(got, exact, size, context):
    errors = ulp_errors(got, exact, np.asarray(size, float))
    assert_within(row_or_gradient_bound(got.dtype), errors, 0.0, context)


def logits(length, dtype):
    x = awkward_rows(min(length, 100 if dtype == FLOAT64 else effort(60_000)), dtype)
    return x, uniform(len(x), dtype, seed=1)


@every_dtype
@pytest.mark.parametrize("length", [1, 2, 7, 33, 100, 50_257])
@pytest.mark.parametrize("smoothing", [0, 0.125, 1])
@pytest.mark.parametrize("pick", [np.argmax, np.argmin])
def test_cross_entropy_on_awkward_rows(pick, smoothing, length, dtype):
    x, dy = logits(length, dtype)
    options = {"target": pick(x.astype(float), -1), "label_smoothing": smoothing}
    loss = exact_rows(row_reference.cross_entropy, x, **options)
    dx = exact_rows(row_reference.cross_entropy_gradient, x, dy, **options)
    for backend in each_backend():
        check(cross_entropy(x, **options), loss, 0, backend)
        check(grad.cross_entropy(dy, x, **options), *dx, backend)


@every_dtype
@pytest.mark.parametrize("length", [1, 7, 100, 50_257])
def test_the_gradient_of_logsumexp_on_awkward_rows(length, dtype):
    x, dy = logits(length, dtype)
    exact, _ = exact_rows(row_reference.logsumexp_gradient, x, dy)
    for backend in each_backend():
        check(grad.logsumexp(dy, x), exact, 0, backend)


def test_a_confident_row_keeps_its_digits(backend):
    x, tiny = np.float32([20, 0]), 1 / (1 + np.exp(20.0))
    check(cross_entropy(x, 0), np.log1p(np.exp(-20.0)), 0, backend)
    check(grad.cross_entropy(1.0, x, 0), np.array([-tiny, tiny]), 0, backend)


@every_dtype
@pytest.mark.parametrize("padding", [0, 70])
def test_special_rows(backend, dtype, padding):
    rows = [[0, -inf], [0, -inf], [-inf, -inf], [inf, 0], [0, nan], [nan, inf]]
    x = cast([row + [-inf] * padding for row in rows], dtype)
    target = [0, 1, 0, 1, 0, -100]
    assert_same_bits(cross_entropy(x, target), cast([0, inf, nan, nan, nan, 0], dtype))
    assert_same_bits(cross_entropy(x, target, label_smoothing=1)[:2], cast([inf, inf], dtype))
    expected = [[0, 0], [2, -2], *[[nan, nan]] * 3, [0, 0]]
    assert_same_bits(grad.cross_entropy(2, x, target)[:, :2], cast(expected, dtype))


@every_dtype
def test_masked_entries_count_for_nothing_in_logsumexp(backend, dtype):
    x = cast([[2, nan, inf], [1, 2, 3]], dtype)
    keep = [[True, False, False], [False] * 3]
    assert_same_bits(fastact.logsumexp(x, scale=3, mask=keep), cast([6, -inf], dtype))
    dx = grad.logsumexp([inf, nan], x, scale=3, mask=keep)
    assert_same_bits(dx, cast([[inf, 0, 0], [0, 0, 0]], dtype))


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("options", [{}, {"label_smoothing": 0.1, "ignore_index": 2}], ids=str)
def test_cross_entropy_matches_torch(axis, options):
    torch = pytest.importorskip("torch")
    x = uniform((13, 5, 40), FLOAT64, 9)
    dy = x.take(0, axis)
    target = np.random.default_rng(0).integers(x.shape[axis], size=dy.shape)
    target[0, 0] = options.get("ignore_index", -100)
    leaf = torch.tensor(x, requires_grad=True)
    loss = torch.nn.functional.cross_entropy(
        leaf.movedim(axis, 1), torch.tensor(target), reduction="none", **options
    )
    loss.backward(torch.tensor(dy))
    np.testing.assert_allclose(
        cross_entropy(x, target, axis, **options), loss.detach(), 1e-12, 1e-14
    )
    dx = grad.cross_entropy(dy, x, torch.tensor(target), axis, **options)
    np.testing.assert_allclose(dx, leaf.grad, 1e-12, 1e-14)


@pytest.mark.parametrize("axis", [0, -1, (0, 2), (0, 1, 2)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_logsumexp_matches_torch(axis, keepdims):
    torch = pytest.importorskip("torch")
    x, mask = uniform((2, 13, 5, 40), FLOAT64)
    leaf = torch.tensor(x, requires_grad=True)
    y = torch.logsumexp(leaf * 0.3 + torch.tensor(mask[0]), axis, keepdims)
    dy = uniform(tuple(y.shape[-1:]), FLOAT64)
    y.backward(torch.tensor(dy).expand(y.shape))
    options = {"keepdims": keepdims, "scale": 0.3, "mask": mask[0]}
    np.testing.assert_allclose(fastact.logsumexp(x, axis, **options), y.detach(), 1e-13, 1e-15)
    np.testing.assert_allclose(grad.logsumexp(dy, x, axis, **options), leaf.grad, 1e-12)


@pytest.mark.parametrize("classes", ["i1", "u1", ">i4", "u8"])
@pytest.mark.parametrize("length", [5, 70])
def test_any_layout_and_any_integers(backend, classes, length):
    x, dy = uniform((3, 50, length), size=12), uniform((3, 50))
    target = x.argmax(-1)
    loss, dx = cross_entropy(x, target), grad.cross_entropy(dy, x, target)
    for name, arranged in LAYOUTS.items():
        own_x, own_target = arranged(x), arranged(target.astype(classes))
        assert_same_bits(cross_entropy(own_x, own_target), loss, name)
        out = own_x if own_x.flags.writeable else None
        got = grad.cross_entropy(arranged(dy), own_x, own_target, out=out)
        assert_same_bits(got.astype(FLOAT32), dx, name)


def test_a_class_beyond_float32s_whole_numbers():
    x = np.zeros(2**24 + 2, "f2")
    x[-1] = 100
    assert cross_entropy(x, 2**24 + 1) == 0


@pytest.mark.parametrize("stray", [3, -1, 2**63 - 1])
def test_a_stray_class_is_refused_before_anything_is_written(stray):
    x, target = np.ones((5000, 3)), np.zeros(5000, int)
    target[-1] = stray
    with pytest.raises(IndexError, match=f"target {stray} is out of bounds for 3 classes"):
        grad.cross_entropy(1.0, x, target, out=x)
    assert np.all(x == 1)
    assert cross_entropy(x, target, ignore_index=stray)[-1] == 0


def test_empty_arrays():
    assert cross_entropy(np.ones((0, 3)), []).shape == (0,)
    assert cross_entropy(np.ones((2, 0)), [-100, -100]).tolist() == [0, 0]
    assert grad.logsumexp(1.0, np.ones((2, 0))).shape == (2, 0)
    with pytest.raises(IndexError, match="for 0 classes"):
        cross_entropy(np.ones((2, 0)), [0, 0])


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ([[0.0, 1.0]], {}, TypeError, "integer classes, not float64"),
        ([[True, False]], {}, TypeError, "integer classes, not bool"),
        ([1.0], {}, TypeError, "integer classes"),
        ([None], {}, TypeError, "target must be an array"),
        ([1], {}, ValueError, r"shape \(\).* needs \(2,\)"),
        ([[[0], [1]]], {}, ValueError, r"shape \(2, 1\).* needs \(2,\)"),
        ([0, None], {}, ValueError, "along one axis"),
        ([[0, 1]], {"label_smoothing": 1.5}, ValueError, "label_smoothing must be at most 1"),
        ([[0, 1]], {"label_smoothing": -1}, ValueError, "label_smoothing must be zero or positive"),
        ([[0, 1]], {"ignore_index": 0.5}, TypeError, "ignore_index must be an integer"),
    ],
)
def test_errors_name_the_cause(arguments, options, error, message):
    with pytest.raises(error, match=message):
        cross_entropy(np.ones((2, 3)), *arguments, **options)


def test_dy_has_the_shape_of_the_result():
    with pytest.raises(ValueError, match=r"dy of shape \(2, 3\) does not fit the result"):
        grad.logsumexp(np.ones((2, 3)), np.ones((2, 3)))
