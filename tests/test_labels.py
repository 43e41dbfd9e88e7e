"""How labels meet where they are not simply the same ones, and what a result carries."""

import operator
import pickle

import numpy as np
import pytest
import scipy.special
from support import assert_same_bits

import fastact
from fastact import grad

pd, xr = pytest.importorskip("pandas"), pytest.importorskip("xarray")
FRAME = pd.DataFrame([[1.0, -2], [3, 4], [-5, 6]], list("xyz"), list("ab"))
ARRAY = xr.DataArray(FRAME, dims=("t", "c"))


def test_a_bias_gradient_goes_by_name():
    x, bias = xr.DataArray([[1, 2], [3, 4]], dims=("c", "t")), xr.DataArray([-10, 10], dims="c")
    dx, dbias = grad.add(x, x, bias, "relu")
    assert (dx.tolist(), dbias.tolist()) == ([[0, 0], [3, 4]], [0, 7])


def test_a_mask_goes_by_label():
    x, mask = pd.Series([1, -5], list("ab")), pd.Series([True, False], list("ba"))
    assert fastact.softmax(x, mask=mask).to_dict() == {"a": 0, "b": 1}
    by_row = pd.Series([True, False, True], list("zyx"))
    assert (fastact.softmax(FRAME, 0, mask=by_row).loc["y"] == 0).all()


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (FRAME, FRAME.mean()),
        (FRAME.mean(), FRAME),
        (FRAME, FRAME.iloc[:0:-1, :1].astype("int8")),
        (FRAME, pd.Series([1.0, 2.0], list("bq"))),
        (FRAME["a"], FRAME["b"].iloc[[0, 0, 2]]),
        (FRAME["a"], FRAME["a"].reset_index(drop=True).rename(str)),
        (FRAME["a"].astype("float32"), FRAME["a"].iloc[1:].astype("float32")),
        (FRAME.stack(), FRAME.stack().iloc[::-2]),
    ],
)
def test_pandas_operands_join_as_in_arithmetic(x, y):
    same = pd.testing.assert_frame_equal if (x - y).ndim == 2 else pd.testing.assert_series_equal
    same(fastact.subtract(x, y), x - y)


def test_an_axis_says_which_labels_a_series_joins():
    y = pd.Series([1.0, 2.0], list("zq"))
    pd.testing.assert_frame_equal(fastact.subtract(FRAME, y, axis=0), FRAME.sub(y, axis=0))
    with pytest.raises(ValueError, match="axis 1 is x's dimension 'c', but y lies along 't'"):
        fastact.add(ARRAY, ARRAY[:, 0], axis=1)


@pytest.mark.parametrize("join", ["inner", "outer"])
def test_xarray_operands_join_as_in_arithmetic(join):
    x = ARRAY.rename("x").assign_attrs(unit="m", source="a").assign_coords(run=1)
    y = xr.DataArray([[1.0, 2.0]], {"new": [0], "t": list("zx")}, name="y", attrs={"source": "b"})
    with xr.set_options(arithmetic_join=join):
        xr.testing.assert_identical(fastact.subtract(x, y), x - y)
        xr.testing.assert_identical(fastact.subtract(y, x), y - x)
        xr.testing.assert_equal(fastact.subtract(x.to_dataset(), y), x.to_dataset() - y)


CALLS = {
    "mask": lambda x, other: fastact.softmax(x, mask=other),
    "weight": fastact.prelu,
    "bias": lambda x, other: fastact.layer_norm(x, None, other),
    "dy": lambda x, other: grad.softmax(other, x),
    "y": lambda x, other: grad.add(1.0, x, other, "tanh")[1],
}


@pytest.mark.parametrize("name", CALLS)
def test_elsewhere_no_labels_go_by_position_and_other_labels_are_refused(name):
    call, values = CALLS[name], np.array([0.5, -1])
    expected = call(FRAME.to_numpy(), values)
    for x, other in [
        (FRAME, pd.Series(values)),
        (pd.DataFrame(FRAME.to_numpy()), pd.Series(values, list("pq"))),
        (ARRAY, xr.DataArray(values, dims="c")),
        (ARRAY.drop_vars("c"), xr.DataArray(values, {"c": list("pq")})),
    ]:
        assert_same_bits(np.asarray(call(x, other)), expected)
    for labels in ("aq", "aa"):
        for x, other in [
            (FRAME, pd.Series(values, list(labels))),
            (ARRAY, xr.DataArray(values, {"c": list(labels)})),
        ]:
            with pytest.raises(ValueError, match=rf"{name} is labelled \['a', .* but x is"):
                call(x, other)


def test_a_dimension_that_x_lacks_is_refused():
    with pytest.raises(ValueError, match="mask has the dimension 'typo'"):
        fastact.softmax(ARRAY, mask=xr.DataArray([True, False], dims="typo"))


@pytest.mark.parametrize("op", [fastact.relu, fastact.softmax, fastact.logsumexp, fastact.glu])
def test_a_result_has_no_encoding(op):
    """Saving would pack it with the scale of the input, which cannot hold its values."""
    packed = ARRAY.rename("v").assign_attrs(unit="K")
    packed.encoding = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 540.0}
    result = op(packed)
    assert (result.encoding, result.name, result.attrs) == ({}, "v", {"unit": "K"})
    saved = xr.conventions.encode_cf_variable(result.variable)
    assert_same_bits(xr.conventions.decode_cf_variable("v", saved).values, op(FRAME.to_numpy()))


@pytest.mark.parametrize("dtype", ["Int64", "UInt8", "boolean", "Float32"])
def test_na_is_nan_in_every_call(dtype):
    x = pd.Series([1, None], dtype=dtype)
    plain = np.array([1, np.nan], "f4" if dtype == "Float32" else "f8")
    for call in (
        fastact.sigmoid,
        fastact.softmax,
        fastact.logsumexp,
        lambda x: fastact.layer_norm([1.0, 2.0], x),
        lambda x: grad.multiply(x, x, x)[0],
    ):
        assert_same_bits(np.asarray(call(x)), call(plain))


def test_a_mask_with_na_is_refused():
    with pytest.raises(ValueError, match="holds NA"):
        fastact.softmax([1, 2], mask=pd.Series([True, None], dtype="boolean"))
    with pytest.raises(TypeError, match="ambiguous"):
        fastact.softmax([1, 2], mask=pd.Series([1, None], dtype="Int64"))


@pytest.mark.parametrize("x", [FRAME, ARRAY], ids=["pandas", "xarray"])
def test_out_and_where_go_by_label(x):
    out, where = (x * 0 + 9)[::-1].copy(), (x > 0).T[::-1].T
    assert fastact.neg(x, out=out, where=where) is out
    assert np.asarray(out).tolist() == [[9, -6], [-3, -4], [-1, 9]]


def test_what_else_pandas_offers():
    assert fastact.relu(pd.Index([-1.0, 2], name="n")).identical(pd.Index([0.0, 2], name="n"))
    assert_same_bits(fastact.relu(pd.array([-1, None])), np.array([0, np.nan]))
    frame = FRAME.copy()
    frame.attrs["unit"] = "m"
    assert fastact.relu(frame).attrs == fastact.softmax(frame).attrs == {"unit": "m"}
    lazy = pytest.importorskip("dask.dataframe").from_pandas(FRAME, 2)
    computed = fastact.add(lazy, lazy, "relu").compute(scheduler="synchronous")
    assert computed.to_numpy().tolist() == [[2, 0], [6, 8], [0, 12]]


@pytest.mark.parametrize("partitions", [None, 1, 2, 3])
def test_a_dask_series_is_aligned_with_another(partitions):
    from_pandas = pytest.importorskip("dask.dataframe").from_pandas
    series = pd.Series([1.0, -2, 3, -4, 5, -6])
    lazy, other = from_pandas(series, 3), from_pandas(series, partitions) if partitions else series
    for result, expected in [
        (fastact.add(lazy, other), 2 * series),
        (fastact.prelu(lazy, -1.0), abs(series)),
        (fastact.neg(lazy, out=lazy), -series),
    ]:
        pd.testing.assert_series_equal(result.compute(scheduler="synchronous"), expected)


def test_a_frame_as_out_keeps_its_dtypes_or_is_untouched():
    frame = pd.DataFrame({"a": [1.0, -2], "b": np.float32([1, -2]), "c": [1, -2]})
    before = frame.copy()
    with pytest.raises(TypeError, match="cannot cast"):
        fastact.sigmoid(frame, out=frame)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(fastact.relu(frame, out=frame), before.clip(0))
    floats = before[["a", "b"]].copy()
    pd.testing.assert_frame_equal(fastact.exp(floats, out=floats), np.exp(before[["a", "b"]]))


def test_names_that_say_nothing_about_x_leave_the_positions():
    x, weight = np.float64([[-1, -2], [-4, -3]]), np.array([1.0, 2])
    unnamed = xr.DataArray(x), xr.DataArray(weight)
    assert_same_bits(fastact.prelu(*unnamed).values, x * weight)
    assert_same_bits(fastact.add(*unnamed, axis=1).values, x + weight)
    named = xr.DataArray(weight, dims="a"), xr.DataArray(weight, dims="b")
    assert_same_bits(fastact.layer_norm(x, *named), fastact.layer_norm(x, weight, weight))
    one = pd.Series([0.5], ["any"])
    pd.testing.assert_frame_equal(fastact.prelu(-abs(FRAME), one), -abs(FRAME) / 2)
    pd.testing.assert_frame_equal(fastact.add(FRAME, one, axis=0), FRAME + 0.5)


def test_a_join_leaves_the_dtype():
    small, other = pd.Series(np.int8([1, 2]), list("ab")), pd.Series([1, 2], list("bc"))
    assert_same_bits(fastact.add(small, other.astype("f4")).values, np.float32([np.nan, 3, np.nan]))
    assert fastact.add(small, other.astype("i1")).dtype == np.float64


def test_levels_meet_by_name():
    x = pd.Series([1.0, 2, 3, 4], pd.MultiIndex.from_product([[0, 1]] * 2, names=list("pq")))
    assert fastact.softmax(x, mask=(x == 2).swaplevel()).tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("x", [FRAME, ARRAY], ids=["pandas", "xarray"])
def test_an_activation_keeps_its_arrays_labels(x):
    weight = (x.iloc[0] if x is FRAME else x[0])[::-1].copy()
    act = fastact.get("layer_norm", weight=weight)
    assert act == pickle.loads(pickle.dumps(act)) != fastact.get("layer_norm", weight=weight.values)
    weight *= 0
    assert_same_bits(np.asarray(act(x)), fastact.layer_norm(FRAME.values, FRAME.values[0]))


def test_several_pandas_outs_are_all_written_or_none():
    floats, integers = pd.Series([1.5, 2.5]), pd.Series([1, 2])
    fused = fastact.fuse(lambda x: (x * 3, x * 1.1))
    for other, error in ((integers, TypeError), (floats, ValueError)):
        with pytest.raises(error, match=r"cannot cast|overlap"):
            fused(floats, out=(floats, other))
        assert floats.tolist() == [1.5, 2.5]


def test_a_gradients_condition_needs_every_label():
    chosen = fastact.fuse(lambda x, keep: np.where(keep, x, 0))
    with pytest.raises(ValueError, match="keep is labelled"):
        chosen.grad(1.0, FRAME["a"], pd.Series([True, False], list("zy")))


@pytest.mark.parametrize("x", [FRAME, ARRAY])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_target_and_its_dy_go_by_the_labels_of_the_rows(x, axis):
    rows = FRAME.axes[1 - axis]
    target, dy = pd.Series([1, 0, 0][: len(rows)], rows), FRAME.sum(axis=axis)
    loss = fastact.cross_entropy(FRAME.values, target.values, axis)
    dx = grad.cross_entropy(dy.values, FRAME.values, target.values, axis)
    target, dy = target[::-1], dy[::-1]
    if x is ARRAY:
        target, dy = (xr.DataArray(a, dims=x.dims[1 - axis]) for a in (target, dy))
    got = fastact.cross_entropy(x, target, axis)
    assert list(pd.Series(got.to_pandas() if x is ARRAY else got).index) == list(rows)
    assert_same_bits(got, loss)
    got = grad.cross_entropy(dy, x, target, axis)
    assert type(got) is type(x)
    assert_same_bits(got, dx)


@pytest.mark.parametrize("keepdims", [False, True])
def test_the_result_of_logsumexp_serves_as_its_dy(keepdims):
    cube = xr.concat([ARRAY, ARRAY * 2], "run").transpose("t", "run", "c")
    for x, turn in ((FRAME, lambda y: y[::-1]), (cube, lambda y: y[::-1].T)):
        y = fastact.logsumexp(x, 1, keepdims=keepdims)
        expected = grad.logsumexp(np.asarray(y), x.values, 1, keepdims=keepdims)
        dy = y if keepdims else turn(y)
        assert_same_bits(grad.logsumexp(dy, x, 1, keepdims=keepdims), expected)


@pytest.mark.parametrize("x", [FRAME, ARRAY], ids=["pandas", "xarray"])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("options", [{}, {"b": 1.0}], ids=str)
def test_a_kept_axis_has_no_labels(x, axis, options):
    for function in [fastact.special.logsumexp, fastact.logsumexp][: 1 if options else 2]:
        total = function(x, axis=axis, keepdims=True, **options)
        assert type(total) is np.ndarray
        np.testing.assert_allclose(x - total, scipy.special.log_softmax(x.values, axis))


def test_a_target_with_other_labels_or_gaps_is_refused():
    with pytest.raises(ValueError, match="target is labelled"):
        fastact.cross_entropy(FRAME, pd.Series([0, 1, 1], list("xyq")))
    with pytest.raises(ValueError, match="ignore_index"):
        fastact.cross_entropy(FRAME, pd.Series([0, 1, None], list("xyz"), "Int64"))
    with pytest.raises(ValueError, match="dimension 'c'"):
        fastact.cross_entropy(ARRAY, xr.DataArray([0, 1, 1], dims="c"))


@pytest.mark.parametrize("gradient", [grad.multiply, grad.rms_norm])
def test_a_weights_gradient_is_in_the_weights_own_order(gradient):
    weight, out = pd.Series([2.0, 3.0], list("ba")), np.empty(2)
    expected = gradient(1.0, FRAME.values, [3.0, 2.0])[1][::-1]
    assert_same_bits(gradient(1.0, FRAME, weight)[1], expected)
    assert gradient(1.0, FRAME, weight, out=(None, out))[1] is out
    assert_same_bits(out, expected)
    dx = np.empty(FRAME.shape)
    with pytest.raises(ValueError, match="overlap"):
        gradient(1.0, FRAME, weight, out=(dx, dx[0]))


@pytest.mark.parametrize("keep_attrs", ["default", False])
def test_datasets_carry_what_their_sum_does(keep_attrs):
    first = xr.Dataset({"v": ARRAY}, attrs={"k": 1})
    second = xr.Dataset({"v": ARRAY}, {"run": 3}, {"k": 2, "z": 1})
    with xr.set_options(keep_attrs=keep_attrs):
        for x, y in ((first, second), (ARRAY.assign_attrs(z=2), second), (second, 1.0)):
            xr.testing.assert_identical(fastact.add(x, y), x + y)


def test_xarrays_broadcasting_may_be_turned_off():
    with xr.set_options(arithmetic_broadcast=False):
        xr.testing.assert_identical(fastact.add(ARRAY, ARRAY), ARRAY + ARRAY)
        xr.testing.assert_identical(fastact.add(ARRAY, 1), ARRAY + 1)
        for x in (ARRAY, ARRAY.to_dataset(name="v")):
            for y in (ARRAY[0], np.ones(2)):
                with pytest.raises(ValueError, match="arithmetic_broadcast"):
                    fastact.add(x, y)


def test_a_lazy_mean_stays_lazy():
    dask, dd = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    frame = dd.from_pandas(FRAME, 2)
    for pair in (
        lambda x: (x["a"], x["a"].mean()),
        lambda x: (x["a"].mean(), x),
        lambda x: (x, x.mean()),
        lambda x: (x.mean(), x),
        lambda x: (x, FRAME.mean()[::-1]),
        lambda x: (x, np.array([1.0, 2])),
    ):
        with dask.config.set(scheduler=lambda *given, **named: pytest.fail("it was computed")):
            lazy = fastact.subtract(*pair(frame))
        np.testing.assert_allclose(lazy.compute(scheduler="sync"), operator.sub(*pair(FRAME)))


def test_a_dask_frame_that_is_computed_keeps_its_labels():
    dd = pytest.importorskip("dask.dataframe")
    keep = dd.from_pandas(pd.Series([False, True], list("ba")), 1, sort=False)
    assert fastact.softmax(dd.from_pandas(FRAME, 2), mask=keep).tolist() == [[1, 0]] * 3


def test_a_column_expression():
    a, b = pd.col("a"), pd.col("b")
    got = FRAME.assign(c=fastact.tanh(a), d=fastact.add(a, b, "relu"), e=fastact.softmax(a))
    softmax = scipy.special.softmax(FRAME["a"])
    expected = FRAME.assign(c=np.tanh(a), d=(a + b).clip(0), e=softmax)
    pd.testing.assert_frame_equal(got, expected)
