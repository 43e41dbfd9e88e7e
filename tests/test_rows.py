"""softmax, log_softmax, logsumexp and the norms."""

import functools

import numpy as np
import pytest
import row_reference
import scipy.special
from precision import FLOAT32, FLOAT64, finfo, ulp_errors, widened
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

SOFTMAXES = ["softmax", "log_softmax"]
ROW_OPS = [*SOFTMAXES, "logsumexp", "layer_norm", "rms_norm", "normalize"]
inf, nan = np.inf, np.nan


def unit(op, x):
    """The size below which the definition itself cancels."""
    return {"logsumexp": np.maximum(abs(widened(x).max(-1)), 1), "layer_norm": 1.0}.get(op, 0.0)


def check(op, x, **options):
    exact = exact_rows(getattr(row_reference, op), x, **options)
    for backend in each_backend():
        errors = ulp_errors(getattr(fastact, op)(x, **options), exact, unit(op, x))
        assert_within(
            row_or_gradient_bound(x.dtype), errors, x[:, 0] if op == "logsumexp" else x, backend
        )


@every_dtype
@pytest.mark.parametrize("length", [1, 2, 7, 33, 100, 768, 50_257])
@pytest.mark.parametrize("op", ROW_OPS)
def test_accuracy(op, length, dtype):
    budget = effort(2_500 if dtype == FLOAT64 else 1_200_000)
    x = awkward_rows(min(length, budget), dtype)
    if dtype == FLOAT64 and "norm" in op:
        return check(
            op, x[np.random.default_rng(length).permutation(len(x))][: budget // x.shape[1]]
        )
    return check(op, x[:: -(-x.size // budget)])


@pytest.mark.parametrize("op", ROW_OPS)
def test_a_row_of_ten_million(op):
    check(op, uniform((1, effort(10**7)), size=10))


@pytest.mark.parametrize("op", ROW_OPS)
def test_a_long_float64_row(op, backend):
    """Repeats of one short row, whose result mpmath can derive from a single repeat."""
    pattern, repeats = uniform((1, 25), FLOAT64), effort(400_000)
    exact = exact_rows(getattr(row_reference, op), pattern)
    shift = row_reference.mp.log(repeats)
    exact = {
        "softmax": exact / repeats,
        "log_softmax": exact - shift,
        "logsumexp": exact + shift,
        "normalize": exact / row_reference.mp.sqrt(repeats),
    }.get(op, exact)
    y = getattr(fastact, op)(np.tile(pattern, repeats))[..., -25:]
    assert_within(8, ulp_errors(y, exact, unit(op, pattern)), 0.0)


@pytest.mark.parametrize("op", SOFTMAXES)
@pytest.mark.parametrize(("dtype", "widest"), [(FLOAT32, 140), (FLOAT64, 800)], ids=str)
def test_entries_that_fade_through_the_subnormals(op, dtype, widest):
    gaps = np.linspace(widest - 130, widest, effort(600))
    check(op, cast(np.stack([0.3 - gaps, gaps * 0 + 0.3, -gaps / 2 - widest / 2], -1), dtype))


def test_millions_of_vanishing_entries_add_up(backend):
    for gap in (105, 112, 117, 119, 121):
        x = np.full(effort(10**7), -gap, FLOAT32)
        x[0] = 0
        exact = -(x.size - 1) * np.exp(-np.float64([gap]))
        assert_within(8, ulp_errors(fastact.log_softmax(x)[:1], exact), gap)


def test_known_values(backend):
    top, other = fastact.log_softmax(np.float32([20, 0]))
    assert other == -20
    assert abs(top - np.float32(-2.0611537e-09)) <= 2 * abs(np.spacing(top))
    assert np.all(fastact.softmax(np.zeros(4096, np.float16)) == 2.0**-12)


@every_dtype
@pytest.mark.parametrize("op", ["layer_norm", "rms_norm"])
@pytest.mark.parametrize("eps", [0, 0.25])
def test_norms_with_weights(op, eps, dtype):
    x, (weight, bias) = uniform((9, 45), dtype), uniform((2, 45), dtype, seed=1)
    for arrays in ([weight], [weight, bias], [None, bias])[: 3 if op == "layer_norm" else 1]:
        exact = exact_rows(getattr(row_reference, op), x, *arrays, eps=eps)
        sizes = [np.ones(45) if a is None else abs(widened(a)) for a in arrays]
        for backend in each_backend():
            y = getattr(fastact, op)(x, *arrays, eps=eps)
            errors = ulp_errors(y, exact, np.max(sizes, 0) * (op == "layer_norm"))
            assert_within(row_or_gradient_bound(dtype), errors, x, backend)


@pytest.mark.parametrize("op", ["layer_norm", "rms_norm", "normalize"])
@pytest.mark.parametrize("dtype", [FLOAT32, FLOAT64], ids=str)
def test_tiny_rows_without_eps(op, dtype):
    x = uniform((3, 20), dtype) * cast([[1], [1e-3], [1e8]], dtype) * np.finfo(dtype).tiny
    check(op, x, eps=0)


@every_dtype
@pytest.mark.parametrize("op", SOFTMAXES)
@pytest.mark.parametrize("mask_shape", [(2, 1, 1, 19), (19, 19), (19,), ()], ids=str)
def test_attention_masks(op, mask_shape, dtype):
    x = uniform((2, 1, 19, 19), dtype, 30)
    keep = np.random.default_rng(0).random(mask_shape) > 0.4
    keep = keep | (np.arange(19) == 0) if mask_shape else np.True_
    masks = [
        keep,
        *(cast(np.where(keep, 0, low), dtype) for low in (-inf, float(finfo(dtype).min))),
    ]
    exact = exact_rows(
        getattr(row_reference, op), cast(np.where(keep, widened(x) / 8, -inf), dtype)
    )
    for backend in each_backend():
        for mask in masks:
            y = getattr(fastact, op)(x, scale=0.125, mask=mask)
            errors = np.where(keep, ulp_errors(y, exact), 0)
            assert_within(row_or_gradient_bound(dtype), errors, x, backend)
            assert np.all(keep | (y == 0 if op == "softmax" else y < -1e4))


@pytest.mark.parametrize("op", [*SOFTMAXES, "logsumexp"])
def test_the_layout_of_a_mask_changes_nothing(backend, op):
    x, mask = uniform((2, 50, 45), size=50)
    expected = getattr(fastact, op)(x + mask)
    for name, arranged in LAYOUTS.items():
        assert_same_bits(getattr(fastact, op)(x, mask=arranged(mask)), expected, name)


def test_scale_and_mask_round_once(backend):
    x, mask = uniform((2, 5, 40), size=30)
    rounded = cast(widened(x) * float(np.float32(0.3)) + widened(mask), FLOAT32)
    for op in (fastact.softmax, fastact.logsumexp):
        assert_same_bits(op(x, scale=0.3, mask=mask), op(rounded))


# x, the mask, then softmax; log_softmax is its logarithm.
SPECIAL_ROWS = [
    ([0, -inf, 0], None, [0.5, 0, 0.5]),
    ([-inf, -inf, -inf], None, [nan] * 3),
    ([0, nan, -inf], None, [nan] * 3),
    ([nan, -inf, -inf], None, [nan] * 3),
    ([0, inf, 1], None, [nan] * 3),
    ([inf, inf, -inf], None, [nan] * 3),
    ([5, nan, inf], [True, False, False], [1, 0, 0]),
    ([5, nan, inf], [0.0, -inf, -inf], [1, 0, 0]),
    ([1, nan, inf], [False] * 3, [0] * 3),
    ([-inf, 2, -inf], [True, False, True], [0] * 3),
    ([nan, 2, 3], [True, True, False], [nan] * 3),
    ([1, 2, 3], [0, nan, 0], [nan] * 3),
    ([1, 2, 3], [0, inf, 0], [nan] * 3),
]


@every_dtype
@pytest.mark.parametrize("padding", [0, 70])
@pytest.mark.parametrize("rows", [1, 40])
def test_special_rows(backend, dtype, padding, rows):
    """Each is the last of some ordinary rows, which must not notice."""
    for values, mask, expected in SPECIAL_ROWS:
        x = uniform((rows, padding + 3), dtype)
        ordinary = x[:-1].copy()
        x[-1] = cast([-inf] * padding + values, dtype)
        if mask is not None:
            row, mask = mask, np.full(x.shape, type(mask[0]) is bool, np.array(mask).dtype)
            mask[-1, padding:] = row
        with np.errstate(divide="ignore"):
            results = {fastact.softmax: expected, fastact.log_softmax: np.log(expected)}
        for op, result in results.items():
            y = op(x, mask=mask)
            errors = ulp_errors(y[-1, padding:], np.array(result, float))
            assert errors.max() <= 1, (values, mask, y[-1, padding:])
            assert_same_bits(y[:-1], op(ordinary))


@every_dtype
def test_special_rows_of_logsumexp_and_the_norms(backend, dtype):
    x = cast([[-inf, -inf], [inf, 1], [inf, -inf], [nan, 1], [nan, inf], [-inf, 3], [1, 2]], dtype)
    assert_same_bits(fastact.logsumexp(x)[:-1], cast([-inf, inf, inf, nan, nan, 3], dtype))
    assert_same_bits(fastact.logsumexp(x[:2, :0]), cast([-inf, -inf], dtype))
    for norm in (fastact.layer_norm, fastact.rms_norm, fastact.normalize):
        assert np.isnan(widened(norm(x)[:-1])).all()
        assert_same_bits(norm(x)[-1], norm(x[-1]))


@pytest.mark.parametrize("seed", range(12))
def test_any_shape_axes_layout_and_out(backend, seed):
    rng = np.random.default_rng(seed)
    for _ in range(effort(25)):
        shape = tuple(rng.choice([1, 2, 3, 7, 9, 33], rng.integers(1, 4)))
        dtype = rng.choice(["float32", "float64"])
        x = uniform(shape, dtype, seed=seed)
        axes = tuple(int(a) - len(shape) for a in rng.permutation(len(shape))[: rng.integers(1, 4)])
        axis = [None, axes, axes[0], axes[0] + len(shape)][rng.integers(4)]
        arrange, place = (LAYOUTS[name] for name in rng.choice(list(LAYOUTS)[:-1], 2))
        keepdims = bool(rng.integers(2))
        for op, options in (
            ("softmax", {}),
            ("log_softmax", {}),
            ("logsumexp", {"keepdims": keepdims}),
        ):
            ours = getattr(fastact, op)
            y = ours(x, axis, **options)
            expected = getattr(scipy.special, op)(widened(x), axis, **options)
            assert np.shape(y) == np.shape(expected)
            np.testing.assert_allclose(y, expected, 2e-6, 2e-6 * (op != "softmax"))
            assert_same_bits(ours(arrange(x), axis, **options), y)
            out = place(np.zeros_like(y)) if y.ndim else np.zeros_like(y)
            assert ours(x, axis, **options, out=out) is out
            assert_same_bits(out.astype(dtype), y)
            if op != "logsumexp":
                same = place(x.copy())
                assert_same_bits(ours(same, axis, out=same).astype(dtype), y)
                same = x.copy()
                assert_same_bits(ours(same, axis, out=np.flip(same)), y)


@every_dtype
def test_a_row_gives_the_same_bits_along_any_axis(backend, dtype):
    calls = [getattr(fastact, op) for op in ROW_OPS] + [lambda x: fastact.grad.softmax(x, x / 8)]
    for length in [*range(1, 400, 400 // effort(57)), 1000]:
        x = uniform((37, length), dtype, 20)
        for call in calls:
            assert_same_bits(call(np.asfortranarray(x)), call(x), length)
            assert_same_bits(call(x[5]), call(x)[5], length)


PIECEWISE_CALLS = {
    **{op: lambda x, other, op=op: getattr(fastact, op)(x) for op in ROW_OPS},
    "masked": lambda x, other: fastact.softmax(x, scale=0.5, mask=other > -3),
    "one mask for all": lambda x, other: fastact.log_softmax(x, mask=other[0]),
    "weighted": lambda x, other: fastact.layer_norm(x, other[0], other[:, :1]),
    "in place": lambda x, other: fastact.softmax(same := x.copy("K"), mask=other, out=same),
    "gradient": lambda x, other: fastact.grad.softmax(other, x, scale=2),
    "masked logsumexp": lambda x, other: fastact.logsumexp(x, scale=3, mask=other),
    "logsumexp's gradient": lambda x, other: fastact.grad.logsumexp(other[:, 0], x, mask=other),
    "loss": lambda x, other: fastact.cross_entropy(x, np.arange(len(x)), label_smoothing=0.1),
    "loss's gradient": lambda x, other: fastact.grad.cross_entropy(2, x, np.argmax(x, -1)),
    "dx of a norm": lambda x, other: fastact.grad.layer_norm(other, x, other[0])[0],
    "dweight": lambda x, other: fastact.grad.layer_norm(other[:-1], x[:-1], other[0], other[1])[1],
    "normalize's gradient": lambda x, other: fastact.grad.normalize(other, x),
    "log gradient": lambda x, other: fastact.grad.log_softmax(other, x, mask=other),
}


@functools.cache
def in_rows_and_in_columns(shape, dtype):
    """Among the rows are those that need passes of their own: huge, offset and special ones."""
    x, other = uniform((2, *shape), dtype)
    x[:4] = awkward_rows(shape[1], dtype)[[6, 7, 13, 20]]
    x[-1, -2] = inf
    layouts = x, other, np.asfortranarray(x), np.asfortranarray(other)
    for shared in layouts:
        shared.flags.writeable = False
    return layouts[:2], layouts[2:]


@every_dtype
@pytest.mark.parametrize("name", PIECEWISE_CALLS)
@pytest.mark.parametrize(
    "shape", [(165, 2047), (5, 60_001), (70, 4129), (40, 9600)][: effort(4)], ids=str
)
def test_columns_walked_in_pieces_give_the_bits_of_whole_rows(backend, dtype, name, shape):
    call, (rows, columns) = PIECEWISE_CALLS[name], in_rows_and_in_columns(shape, dtype)
    assert_same_bits(call(*columns), call(*rows))


@pytest.mark.parametrize("name", PIECEWISE_CALLS)
@pytest.mark.parametrize("layout", ["strided", "big-endian"])
def test_a_row_too_long_to_stage(name, layout):
    x, other = uniform((2, 2, 250_007), size=800)
    call, arranged = PIECEWISE_CALLS[name], LAYOUTS[layout]
    assert_same_bits(call(arranged(x), arranged(other)).astype(x.dtype), call(x, other))


def test_the_gradient_of_a_row_too_long_to_keep(backend):
    x, dy = uniform((2, 1, 250_007))
    for op in SOFTMAXES:
        exact, size = exact_rows(getattr(row_reference, f"{op}_gradient"), x, dy)
        assert_within(8, ulp_errors(getattr(fastact.grad, op)(dy, x), exact, size), x)


def test_out_may_be_any_other_input(backend):
    x, other = uniform((2, 20, 64))
    calls = [
        lambda a, out: fastact.softmax(x, mask=a, out=out),
        lambda a, out: fastact.log_softmax(x, mask=a, out=out),
        lambda a, out: fastact.layer_norm(x, a, a, out=out),
        lambda a, out: fastact.rms_norm(x, a[0], out=out),
        lambda a, out: fastact.grad.softmax(a, x, out=out),
        lambda a, out: fastact.grad.log_softmax(a, x, mask=a, out=out),
    ]
    for call in calls:
        same = other.copy()
        assert_same_bits(call(same, same), call(other, None))
    same = x.copy()
    assert_same_bits(fastact.logsumexp(same, out=same[0, :20]), fastact.logsumexp(x))


def test_scalars_integers_and_mixed_dtypes():
    assert_same_bits(fastact.softmax(3), np.float64(1))
    assert_same_bits(fastact.logsumexp(np.float32(3)), np.float32(3))
    assert_same_bits(fastact.softmax([[1, 1]]), np.array([[0.5, 0.5]]))
    assert_same_bits(fastact.rms_norm(np.float16([2, 2]), [3, 4], eps=0), np.float16([3, 4]))
    assert_same_bits(fastact.softmax(np.float32([1, 1]), mask=[0, -1e300]), np.float32([1, 0]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: fastact.softmax(x, mask=[1, 0, 1]), TypeError, "ambiguous"),
        (lambda x: fastact.softmax(x, mask=[True] * 2), ValueError, r"\(2,\).*\(2, 3\) at axis 1"),
        (lambda x: fastact.softmax(x, mask=x[None]), ValueError, r"\(1, 2, 3\).*\(2, 3\)"),
        (lambda x: fastact.softmax(x[:1], mask=x), ValueError, r"\(2, 3\).*\(1, 3\) at axis 0"),
        (lambda x: fastact.layer_norm(x, None, x[0, :2]), ValueError, r"bias of shape \(2,\)"),
        (lambda x: fastact.softmax(x, 2), ValueError, r"axis 2 .* \(2, 3\)"),
        (lambda x: fastact.softmax(x, (0, -2)), ValueError, "repeats"),
        (lambda x: fastact.softmax(x, 1.0), TypeError, "axis must be an integer"),
        (lambda x: fastact.softmax(np.ma.array(x)), TypeError, "mask="),
    ],
)
def test_errors_name_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(uniform((2, 3)))
