"""Inputs that would give a plausible wrong answer if they were taken at face value."""

import collections
import pickle

import numpy as np
import pytest
import scipy.special
from support import LAYOUTS, assert_same_bits, cast, every_dtype, read_only, uniform

import fastact
from fastact import grad

X = uniform((4, 4))
WAYS_IN = {
    "x": fastact.sin,
    "y": lambda a: fastact.add(np.ones(3), a),
    "row": fastact.softmax,
    "special": fastact.special.logsumexp,
    "dy": lambda a: grad.tanh(a, np.ones(3)),
    "weight": lambda a: fastact.layer_norm(np.arange(3.0), a),
    "in a list": lambda a: fastact.exp([[a, a]]),
    "kept": lambda a: fastact.get("prelu", weight=a),
}


class WithUfuncs(np.lib.mixins.NDArrayOperatorsMixin):
    def __array__(self, dtype=None, copy=None):
        return np.ones(3)

    def __array_ufunc__(self, *given, **named):
        return NotImplemented

    def __len__(self):
        return 3


def with_meaning(kind):
    values = np.array([0.0, 0, 90])
    if kind == "own ufuncs":
        return WithUfuncs()
    if kind == "pint":
        return pytest.importorskip("pint").Quantity(values, "degree")
    if kind == "astropy's mask":
        return pytest.importorskip("astropy.utils.masked").Masked(values, mask=[0, 0, 1])
    if kind == "column":
        return pytest.importorskip("astropy.table").Column(values, unit="deg")
    return values * pytest.importorskip("astropy.units").deg


@pytest.mark.filterwarnings("ignore:The unit of the quantity is stripped")
@pytest.mark.parametrize("way", WAYS_IN)
@pytest.mark.parametrize("kind", ["own ufuncs", "pint", "astropy", "astropy's mask", "column"])
def test_an_array_that_means_more_than_its_numbers(kind, way):
    with pytest.raises(TypeError, match=r"more than its numbers.*convert.*strip"):
        WAYS_IN[way](with_meaning(kind))


def test_a_unit_is_found_inside_other_containers():
    angles, xr = with_meaning("astropy"), pytest.importorskip("xarray")
    lazy = pytest.importorskip("dask.array").from_array(angles, asarray=False)
    for call in (
        lambda: fastact.sin(xr.DataArray(with_meaning("pint"))),
        lambda: fastact.sin(np.ma.array(angles)),
        lambda: fastact.sin(lazy).compute(),
        lambda: fastact.sin([lazy]),
        lambda: fastact.sin([xr.DataArray(angles)]),
        lambda: fastact.sin(list(with_meaning("astropy's mask"))),
        lambda: fastact.sin(collections.deque([angles])),
        lambda: fastact.sin(pytest.importorskip("pandas").Series(angles)),
        lambda: fastact.sin(pytest.importorskip("astropy.table").MaskedColumn([1.0], unit="deg")),
        lambda: fastact.sin(np.ones(3), out=angles),
    ):
        with pytest.raises(TypeError, match="more than its numbers"):
            call()


def test_a_mask_is_not_lost_on_the_way_to_an_array():
    masked = np.ma.array([-1.0, 2], mask=[0, 1])

    class Variable:
        units = "just a label"

        def __array__(self, dtype=None, copy=None):
            return masked

    assert fastact.neg(Variable()).tolist() == [1, None]
    with pytest.raises(TypeError, match=r"np\.ma\.stack"):
        fastact.neg([masked, masked])


MASKED_CALLS = [
    lambda x, mask: fastact.softmax(x, mask=mask),
    lambda x, mask: fastact.log_softmax(x, 0, mask=mask),
    lambda x, mask: fastact.logsumexp(x, mask=mask),
    lambda x, mask: grad.softmax(x, x, mask=mask),
    lambda x, mask: grad.logsumexp(1.0, x, mask=mask),
    lambda x, mask: pickle.loads(pickle.dumps(fastact.get("softmax", mask=mask)))(x),
]


@every_dtype
@pytest.mark.parametrize("call", MASKED_CALLS)
def test_a_float_mask_of_zeros_and_ones(call, dtype):
    flags = cast(np.tri(4), dtype)
    for mask in (
        flags,
        flags.tolist(),
        flags[1],
        *(arrange(flags) for arrange in LAYOUTS.values()),
    ):
        with pytest.raises(ValueError, match=r"ambiguous.*mask > 0.*add it to x"):
            call(X, mask)


@pytest.mark.parametrize("shape", [(300, 300), (90_000,), (30_000, 3)], ids=str)
@pytest.mark.parametrize("usual", [0, 1])
def test_one_entry_anywhere_decides_what_a_mask_is(shape, usual):
    x, mask = uniform(shape), np.full(shape, usual, "f4")

    def assert_added():
        expected = scipy.special.logsumexp(x.astype(float) + mask, -1)
        np.testing.assert_allclose(fastact.logsumexp(x, mask=mask), expected, 1e-6, 1e-6)

    assert_added()
    for place in (0, 1, 16_383, 16_384, 50_001, 89_998):
        mask.flat[place] = 1 - usual
        with pytest.raises(ValueError, match="ambiguous"):
            fastact.softmax(x, mask=mask)
        mask.flat[(place + 40_003) % mask.size] = 0.5
        assert_added()
        mask[...] = usual


@pytest.mark.parametrize("call", MASKED_CALLS)
def test_a_mask_of_zeros_is_still_a_mask(backend, call):
    x = np.float32([[-np.inf] * 40, np.arange(40), [np.nan] * 40, [1e30] * 40])
    assert_same_bits(call(x, np.zeros(40, "f4")), call(x, np.ones(40, bool)))
    with pytest.raises(ValueError, match="mask of shape"):
        call(x, np.zeros(3))


def test_a_float_mask_in_other_settings():
    da, _, export = map(pytest.importorskip, ("dask.array", "onnx", "fastact.onnx"))
    for call in (
        lambda: fastact.softmax(da.from_array(X, 1), mask=np.tri(4)),
        lambda: fastact.softmax(X, mask=da.from_array(np.tri(4), 2)).compute(),
        lambda: fastact.softmax(
            X, mask=da.from_array(np.ones((4, 4)) * np.c_[:4] % 2, 1)
        ).compute(),
        lambda: export.to_model(fastact.get("softmax", mask=np.tri(4)), shape=[4, 4]),
    ):
        with pytest.raises(ValueError, match="ambiguous"):
            call()


def test_a_mask_is_judged_whole_and_not_by_its_chunks():
    da, mask = pytest.importorskip("dask.array"), np.float32([[0, 1, 0, 1], [0, 1, 2, 3]] * 2)
    for given in (mask, da.from_array(mask, 1)):
        lazy = fastact.softmax(da.from_array(X, 1), mask=given)
        np.testing.assert_allclose(lazy.compute(), scipy.special.softmax(X + mask, 1), 1e-6)


NORMS = [
    fastact.layer_norm,
    fastact.rms_norm,
    lambda x, weight: grad.layer_norm(1.0, x, weight),
    lambda x, weight: fastact.get("rms_norm", weight=weight)(x),
]


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("shape", [4, (4,), [4], np.int32(4), np.array([4]), (3, 4)], ids=repr)
def test_torchs_normalized_shape_is_no_weight(norm, shape):
    with pytest.raises(TypeError, match="normalized_shape"):
        norm(X[:3], shape)


def test_a_shape_as_the_weight_of_a_container():
    torch, pd, da = map(pytest.importorskip, ("torch", "pandas", "dask.array"))
    for x in (torch.tensor(X), pd.DataFrame(X), da.from_array(X, 2)):
        for shape in (torch.Size([4]), 4):
            with pytest.raises(TypeError, match="normalized_shape"):
                fastact.layer_norm(x, shape)
        assert_same_bits(np.asarray(fastact.layer_norm(x, 1)), fastact.layer_norm(X))


@pytest.mark.parametrize("weight", [4.0, (4.0,), 3, [1, 2, 3, 4], [[4]]], ids=repr)
def test_other_weights_are_weights(weight):
    expected = X / np.sqrt(np.mean(X.astype(float) ** 2, -1, keepdims=True)) * weight
    np.testing.assert_allclose(fastact.rms_norm(X, weight, eps=0), expected, 1e-6)


def bad_outs(kind):
    if kind == "integers":
        return np.zeros(3, int)
    if kind == "read-only":
        return read_only(np.zeros(3))
    if kind == "read-only mask":
        return np.ma.array(np.zeros(3), mask=read_only(np.zeros(3, bool)), copy=False)
    pd = pytest.importorskip("pandas")
    if kind == "pandas integers":
        return pd.Series([0, 0, 0])
    return pd.Series(read_only(np.zeros(3)), copy=False)


@pytest.mark.parametrize("first", [float, complex])
@pytest.mark.parametrize(
    "kind", ["integers", "read-only", "read-only mask", "pandas integers", "pandas read-only"]
)
def test_every_out_is_checked_before_any_is_written(first, kind):
    x, out = np.array([0.3, 0.6, 0.9]), np.zeros(3, first)
    with pytest.raises((TypeError, ValueError), match=r"cast|read-only|masked"):
        grad.multiply(1.0, x, x, out=(out, bad_outs(kind)))
    assert not out.any()


def test_an_integer_frame_that_holds_its_gradient_is_written_with_the_rest():
    x, outs = np.array([1.0, 2, 3]), (np.zeros(3), bad_outs("pandas integers"))
    grad.multiply(1.0, x, 2 * x, out=outs)
    assert [out.tolist() for out in outs] == [[2, 4, 6], [1, 2, 3]]


def test_an_integer_that_where_skips_keeps_its_digits():
    out = pytest.importorskip("pandas").DataFrame({"a": [2**60 + 1, 2], "b": [1.5, 2]})
    fastact.relu(np.ones((2, 2)), out=out, where=np.array([[False], [True]]))
    assert out["a"].tolist() == [2**60 + 1, 1]


def test_an_out_whose_axes_interleave():
    out = np.lib.stride_tricks.as_strided(np.zeros(50), (2, 4), (24, 16))
    assert (fastact.softmax(np.zeros((2, 4)), out=out) == 0.25).all()


def test_a_tensor_that_torch_would_not_write():
    torch = pytest.importorskip("torch")
    with torch.inference_mode():
        inference = torch.zeros(2)
        assert fastact.relu([-1.0, 0], out=inference) is inference
    for out, message in ((torch.zeros(1).expand(2), "share memory"), (inference, "inference")):
        with pytest.raises(ValueError, match=message):
            fastact.relu(torch.tensor([-1.0, 8]), out=out)
        assert not out.any()


@pytest.mark.parametrize("strides", [(0, 4), (4, 4), (8, 4)], ids=str)
@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_a_sum_or_a_row_needs_an_out_whose_elements_are_apart(strides, dtype):
    memory = np.zeros(16, dtype)
    out = np.lib.stride_tricks.as_strided(memory, (4, 4), strides)
    for call in (
        lambda: grad.multiply(1.0, np.stack([X, X]), X, out=(None, out)),
        lambda: fastact.softmax(X, out=out),
    ):
        with pytest.raises(ValueError, match="share memory"):
            call()
    assert not memory.any()


@pytest.mark.parametrize(
    ("dtype", "ignored"), [("i8", 2**63 - 1), (">i8", -(2**63)), ("u8", 2**64 - 1), ("i8", 2**53)]
)
def test_a_class_next_to_a_huge_ignore_index(dtype, ignored):
    near = ignored + (-1 if ignored > 2**53 else 1)
    for call in (fastact.cross_entropy, lambda *a, **k: grad.cross_entropy(1.0, *a, **k)):
        assert not np.any(call(X[:1], np.array([ignored], dtype), ignore_index=ignored))
        for x, target in (
            (X[:2], np.array([ignored, near], dtype)),
            (X[0], near),
        ):
            with pytest.raises(IndexError, match=f"target {near} is out"):
                call(x, target, ignore_index=ignored)


def test_a_message_names_the_cause():
    sparse = pytest.importorskip("scipy.sparse").csr_array(X)
    with pytest.raises(TypeError, match=r"relu: .* is a sparse array"):
        fastact.relu(sparse)
    for call in (lambda: fastact.rms_norm(X, eps=X), lambda: fastact.clip(X, min=X)):
        with pytest.raises(TypeError, match=r"must be a real scalar, not an array$"):
            call()
    torch, pd = pytest.importorskip("torch"), pytest.importorskip("pandas")
    with pytest.raises(TypeError, match="relu: an Index cannot hold float16"):
        fastact.relu(pd.Index([1.0]), dtype="float16")
    nested = torch.nested.nested_tensor([torch.ones(1), torch.ones(2)], layout=torch.jagged)
    with pytest.raises(TypeError, match="relu: a nested tensor"):
        fastact.relu(nested)
