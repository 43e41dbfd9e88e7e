"""Masked arrays, pandas, xarray, torch and Dask."""

import pickle

import numpy as np
import pytest
from precision import BFLOAT16
from support import assert_same_bits, every_dtype, run_python, uniform

import fastact

X = uniform((6, 4))
ROW = X[0] + 1
CALLS = {
    "gelu": fastact.gelu,
    "parameter": lambda x: fastact.leaky_relu(x, 0.3),
    "activation": fastact.get("hard_sigmoid", slope=0.2),
    "add": lambda x: fastact.add(x, ROW, "mish"),
    "axis": lambda x: fastact.multiply(x, X[:, 0], fastact.get("elu", alpha=2), axis=0),
    "number": lambda x: fastact.subtract(2, x, "relu"),
    "swiglu": lambda x: fastact.swiglu(x, x),
    "glu": fastact.glu,
    "prelu": lambda x: fastact.prelu(x, ROW),
    "grad": lambda x: fastact.grad.silu(x, x),
    "fuse": fastact.fuse(lambda x: fastact.subtract(fastact.relu6(x, 2), x) * ROW),
    "softmax": lambda x: fastact.softmax(x, mask=ROW > 0),
    "columns": lambda x: fastact.log_softmax(x, 0),
    "layer_norm": lambda x: fastact.layer_norm(x, ROW),
    "logsumexp": fastact.logsumexp,
    "keepdims": lambda x: fastact.logsumexp(x, 0, keepdims=True),
    "grad.softmax": lambda x: fastact.grad.softmax(x, x),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.fixture
def xr():
    return pytest.importorskip("xarray")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def da():
    return pytest.importorskip("dask.array")


def test_import_loads_no_optional_library():
    code = """
        import sys, fastact
        fastact.add([1], 2, "relu"), fastact.softmax([1])
        print({"pandas", "xarray", "torch", "dask", "onnx", "ml_dtypes"} & set(sys.modules))
    """
    assert run_python(code) == "set()"


@pytest.mark.parametrize("name", list(CALLS)[:11])
def test_masked_arrays(name):
    y = CALLS[name](np.ma.array(X, mask=X > 3))
    expected_mask = (X[:, :2] > 3) | (X[:, 2:] > 3) if name == "glu" else X > 3
    assert np.array_equal(y.mask, expected_mask)
    assert_same_bits(y.compressed(), CALLS[name](X)[~expected_mask])


@every_call
def test_data_frames(pd, call):
    frame = pd.DataFrame(X, index=list("uvwxyz"), columns=["a", "b", "dtype", "d"])
    y = call(frame)
    assert_same_bits(y, call(X))
    if call is not CALLS["keepdims"]:  # a kept axis has no labels
        assert isinstance(y, pd.DataFrame if y.ndim == 2 else pd.Series)
        assert y.index.equals(frame.index)


def test_series_and_mixed_or_nullable_columns(pd):
    series = pd.Series([-1, 8], index=["a", "b"], name="n")
    pd.testing.assert_series_equal(fastact.relu6(series), series.clip(0, 6).astype(float))
    pd.testing.assert_series_equal(fastact.add(series, series[::-1]), 2.0 * series)
    pd.testing.assert_series_equal(fastact.softmax(series * 0), series * 0 + 0.5)
    frame = pd.DataFrame(
        {"i": [-1, 2], "f": np.float32([1, -2]), "n": pd.array([None, -3], "Int64")}
    )
    np.testing.assert_array_equal(fastact.relu(frame), [[0, 1, np.nan], [2, 0, 0]])
    for op in (fastact.relu, fastact.softmax):
        with pytest.raises(TypeError, match="dtype"):
            op(frame.assign(text="t"))


@every_call
def test_xarray(xr, call):
    array = xr.DataArray(X, {"time": range(6)}, ("time", "feature"))
    y = call(array)
    assert call is CALLS["keepdims"] or y.dims == array.dims[: y.ndim]
    assert_same_bits(y, call(X))


def test_xarray_aligns_by_name(xr):
    array, per_time = xr.DataArray(X, dims=("t", "f")), xr.DataArray(X[:, 0], dims="t")
    assert_same_bits(fastact.add(array, per_time).values, X + X[:, :1])
    assert_same_bits(
        fastact.softmax(array, 0, mask=per_time).values, fastact.softmax(X, 0, mask=X[:, :1])
    )
    assert_same_bits(fastact.relu(xr.Dataset({"a": array}))["a"].values, X.clip(0))


@every_call
def test_tensors_give_ndarrays(torch, call):
    y = call(torch.tensor(X))
    assert type(y) is np.ndarray
    assert_same_bits(y, call(X))


@every_dtype
@pytest.mark.parametrize(
    "op", [fastact.gelu, fastact.softmax, lambda x, out: fastact.add(x, x, out=out)]
)
def test_a_tensor_as_out(torch, op, dtype):
    tensor = torch.tensor(X).to(getattr(torch, dtype.name)).T
    assert op(tensor, out=tensor) is tensor
    assert np.array_equal(tensor.double().numpy(), op(X.astype(dtype).T, out=None).astype(float))


def test_a_tensor_is_left_as_it_was(torch):
    tensor = torch.ones(3)
    fastact.relu(tensor), fastact.softmax(tensor, out=tensor), fastact.get("prelu", weight=tensor)
    assert tensor.resize_(10).shape == (10,)
    with pytest.raises(ValueError, match="share memory"):
        fastact.softmax(np.zeros((4, 64)), out=torch.zeros(64).expand(4, 64))
    for bad in (tensor.to_sparse(), tensor.to("meta"), tensor.to(torch.float8_e5m2), tensor * 1j):
        with pytest.raises(TypeError, match="relu: "):
            fastact.relu(bad)


def test_polars():
    series = pytest.importorskip("polars").Series([-1.0, 2.0, None])
    assert_same_bits(fastact.relu(series), np.array([0, 2, np.nan]))


def test_a_subclass_of_ndarray_keeps_its_class_in_elementwise_calls():
    class Tagged(np.ndarray):
        pass

    assert type(fastact.add(X, X.view(Tagged))) is type(fastact.exp(X.view(Tagged))) is Tagged
    assert type(fastact.softmax(X.view(Tagged))) is np.ndarray
    assert np.array_equal(fastact.add(np.ma.array(X, mask=X > 0), X.view(Tagged)).mask, X > 0)
    lazy = pytest.importorskip("dask.array").from_array(X)
    assert type(fastact.add(lazy, X.view(Tagged))) is type(lazy)


def test_a_masked_out_takes_the_mask_where_it_is_written():
    x = np.ma.array([1.0, 2, 3, 4], mask=[0, 1, 0, 1], fill_value=7)
    out = np.ma.array([9.0] * 4, mask=[1, 0, 1, 0])
    assert fastact.neg(x, out=out, where=[True, True, False, False]) is out
    assert out.tolist() == [-1, None, None, 9]
    y = fastact.neg(x)
    y[0] = np.ma.masked
    assert (y.fill_value, x.tolist(), fastact.neg(x[1])) == (7, [1, None, 3, None], np.ma.masked)


def test_a_masked_result_has_a_fill_value_of_its_own_dtype():
    y = fastact.sigmoid(np.ma.array([1, 2], mask=[0, 1], fill_value=7))
    y.fill_value = 0.5
    assert y.filled()[1] == 0.5


def test_dask_lengths_that_are_unknown(da):
    lazy, chosen = da.from_array(X, 2), X[:, 0] > 0
    rows = lazy[lazy[:, 0] > 0]
    for call in (fastact.glu, fastact.softmax, CALLS["add"], CALLS["prelu"], fastact.logsumexp):
        assert_same_bits(call(rows).compute(scheduler="synchronous"), call(X[chosen]))
    for call in (fastact.glu, fastact.softmax):
        with pytest.raises(ValueError, match="length of axis 0 is unknown"):
            call(rows, 0)


def test_out_with_dask(da):
    lazy = da.from_array(X, 2)
    assert_same_bits(fastact.neg(lazy, out=np.zeros_like(X)), -X)
    assert fastact.neg(lazy, out=lazy, where=X > 0) is lazy
    assert_same_bits(lazy.compute(), -abs(X))


def test_autograd_notices_a_write(torch):
    weight, saved = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (weight * saved).sum()
    fastact.exp(saved, out=saved)
    with pytest.raises(RuntimeError, match="inplace operation"):
        loss.backward()
    for call in (lambda: fastact.exp(weight), lambda: fastact.softmax(saved, out=weight)):
        with pytest.raises(ValueError, match="requires grad"):
            call()


@every_call
@pytest.mark.parametrize(
    "dtype", [np.float32, BFLOAT16, np.int8], ids=["float32", "bfloat16", "int8"]
)
def test_dask_stays_lazy(da, call, dtype):
    x, computed = X.astype(dtype), []
    lazy = da.from_array(x, (2, 3)).map_blocks(lambda b: computed.append(1) or b, meta=x[:0, :0])
    y = call(lazy)
    assert not computed
    assert (type(y), y.dtype) == (da.Array, call(x).dtype)
    assert_same_bits(y.compute(scheduler="synchronous"), call(x))


def test_dask_inside_xarray_stays_lazy(da, xr):
    array = xr.DataArray(da.from_array(X, 2))
    for call in (fastact.gelu, fastact.softmax, fastact.logsumexp):
        assert isinstance(call(array).data, da.Array)
        assert_same_bits(call(array).values, call(X))


def test_a_cluster_of_processes_gives_the_same_bits(da):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **settings) as cluster, distributed.Client(cluster):
        for x in (X, X.astype(BFLOAT16)):
            for call in CALLS.values():
                assert_same_bits(call(da.from_array(x, 2)).compute(), call(x))
            blockwise = da.from_array(x, 2).map_blocks(CALLS["activation"])
            assert_same_bits(blockwise.compute(), CALLS["activation"](x))


def test_public_functions_pickle_by_their_public_names():
    for function in (
        fastact.gelu,
        fastact.add,
        fastact.softmax,
        fastact.grad.gelu,
        fastact.grad.glu,
    ):
        assert pickle.loads(pickle.dumps(function)) is function
        assert b"fastact._" not in pickle.dumps(function)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_loss_and_its_gradient_stay_lazy(axis):
    dask = pytest.importorskip("dask.array")
    x = np.sin(np.arange(120.0)).reshape(4, 5, 6)
    target, dy = x.argmin(axis), x.max(axis)[0]
    lazy_x, lazy_target = dask.from_array(x, 2), dask.from_array(target, 3)
    for call in (
        lambda x, target: fastact.cross_entropy(x, target, axis),
        lambda x, target: fastact.grad.cross_entropy(dy, x, target, axis),
        lambda x, target: fastact.grad.logsumexp(target, x, axis),
        lambda x, target: fastact.grad.normalize(x, x, (axis, ...)),
    ):
        assert_same_bits(call(lazy_x, lazy_target).compute(), call(x, target))
