"""`fuse` on the arrays of other libraries, against the same function undecorated."""

import copy
import warnings

import numpy as np
import pytest
from support import assert_same_bits, uniform

import fastact
from fastact import fuse

X, Y = uniform((2, 4, 4), "f8")


def writing(a, b):
    before = a * 2
    a += 1
    a[a > 3] = 0
    return before + a + b


def through_values(a, b):
    values = np.asarray(a)
    before = a * 2
    if values.flags.writeable:
        values[...] = 7
    return before + a


def renaming(a, b):
    before = a * 2
    a.attrs["new"] = 1
    return before


ELEMENTWISE = [
    lambda a, b: np.exp(-(a**2)) * b + 1,
    lambda a, b: (b - a, abs(a) ** 0.5 / 3, a),
    lambda a, b: (a > 0) & ~(b < 1),
    lambda a, b: fastact.gelu(a * 2) + np.maximum(b, a) * np.clip(a, -1, 1),
    lambda a, b: (a + b) * a + (b - 1),
]
OTHERS = [
    lambda a, b: np.where(a > 0, a * 2, b),
    lambda a, b: (a - a.mean()) / b.std(),
    lambda a, b: a * np.float64(0.1) + np.float32(2) * b,
    lambda a, b: (a > 0) + (b > 0) * 2 + a // 2 + -(a > 1) * 1.0,
    lambda a, b: a * Y[0] + Y[1] * b,
    lambda a, b: (a * 2).T + len(a) + (a * 2).shape[0] + isinstance(a * b, type(copy.copy(a))),
    lambda a, b: fastact.softmax(a * 2) + fastact.add(a, b, "relu"),
    lambda a, b: {"a": [a * b], "b": bool(str(a + 1))},
    lambda a, b: a if (a * 2 > 0) else b,
    lambda a, b: (type(a)(a * 2), np.clip(a, 1.0, 3.0), (a > 0) * 2.0),
    lambda a, b: (a > 0) / (b > -9),
    writing,
    through_values,
    renaming,
]


def pandas_pairs():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(X, list("wxyz"), list("abcd"))
    a, b = frame["a"].copy(), frame["b"].copy()
    described = [a.copy(), b.copy()]
    described[0].attrs, described[1].attrs = {"unit": "m"}, {"unit": "s", "by": 1}
    yield from [
        (a, b),
        (a, a),
        (a, b[::-1]),
        (a, b[1:]),
        (a.astype("f4"), b.astype("f4")),
        described,
    ]
    yield from [(a, Y[0]), (Y[0], a), (a.round().astype(int), b), (a.astype("Float64"), b)]
    yield from [(frame, frame * 2), (frame, frame.iloc[0]), (frame.iloc[0], frame), (frame, Y[0])]
    yield from [(frame.astype({"a": "f4"}), frame), (frame, frame.T), (a, 2.5)]


def xarray_pairs():
    xr = pytest.importorskip("xarray")
    a = xr.DataArray(X, {"r": list("wxyz"), "c": range(4)}, name="a", attrs={"unit": "m"})
    b = a.copy(data=Y).rename("b").assign_attrs(unit="s", by=1)
    both = xr.Dataset({"a": a, "b": b}, attrs={"title": "t"})
    yield from [(a, b), (a, b.T), (a[0], b[:, 0]), (a[:, 0], b), (a, b[::-1]), (a, b[1:]), (a, Y)]
    yield from [(a.T, Y[0]), (a.variable, b), (a.astype("f4"), 2.5), (both, a), (both, both)]


def dask_pairs():
    da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")
    a, frame = (
        da.from_array(X, 2),
        dd.from_pandas(next(pandas_pairs())[0].to_frame().assign(b=Y[0]), 2),
    )
    yield from [(a, da.from_array(Y, 3)), (a, Y[0]), (a.astype("f4"), a[0]), (frame.a, frame.b)]
    yield from [(frame, frame * 2), tuple(x.chunk(2) for x in next(xarray_pairs()))]


def outcome(function, pair):
    pair = copy.deepcopy(pair)
    with warnings.catch_warnings(action="ignore"):
        try:
            return function(*pair), pair
        except Exception as error:
            return type(error), pair


def assert_alike(got, expected):
    assert type(got) is type(expected)
    library = type(expected).__module__.partition(".")[0]
    if isinstance(expected, tuple | list | dict):
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            assert_alike(got[key], expected[key])
    elif library.startswith("dask"):
        assert_alike(*(outcome(lambda x: x.compute(), [x])[0] for x in (got, expected)))
    elif library == "pandas":
        testing = pytest.importorskip("pandas.testing")
        (testing.assert_series_equal, testing.assert_frame_equal)[got.ndim - 1](got, expected)
        assert got.attrs == expected.attrs
    elif library == "xarray":
        testing = pytest.importorskip("xarray.testing")
        testing.assert_allclose(got, expected, 1e-5, 1e-6)
        testing.assert_identical(got.isnull().copy(), expected.isnull().copy())
        assert repr(got.copy(deep=True).load() * 0 + 0) == repr(
            expected.copy(deep=True).load() * 0 + 0
        )
    elif library == "numpy":
        np.testing.assert_allclose(got, expected, 1e-5, 1e-6, strict=True)
    else:
        assert got == expected


@pytest.mark.parametrize("body", ELEMENTWISE + OTHERS)
@pytest.mark.parametrize("pairs", [pandas_pairs, xarray_pairs, dask_pairs])
def test_results_and_writes_are_the_librarys(pairs, body):
    for k, pair in enumerate(pairs()):
        try:
            assert_alike(outcome(fuse(body), pair), outcome(body, pair))
        except AssertionError as error:
            error.add_note(f"pair {k}")
            raise


@pytest.mark.parametrize("pairs", [pandas_pairs, xarray_pairs, dask_pairs])
def test_elementwise_steps_stay_fused(pairs):
    for body in ELEMENTWISE:
        fuse(body, strict=True)(*next(pairs()))
    assert ": 1 pass, 0 hand-overs" in fuse(ELEMENTWISE[0]).explain(*next(pairs()))


def test_columns_and_where_stay_fused():
    frame = next(pandas_pairs())[0].to_frame().assign(b=Y[0])
    fused = fuse(lambda df: np.where(df.a * df["b"] > 0, np.exp(df.a), 0) * 2)
    assert ": 1 pass, 0 hand-overs" in fused.explain(frame)


def test_a_step_that_is_put_off_does_not_see_later_writes():
    xr, x = pytest.importorskip("xarray"), np.ones(2)

    def body(array, x):
        doubled = array * 2
        x += 1
        tripled = array * 3
        x[0] = 9
        return doubled.values, tripled.values

    assert_same_bits(fuse(body)(xr.DataArray(x), x), np.array([[2.0, 2], [6, 6]]))


def test_the_libraries_own_functions():
    xr, dask = pytest.importorskip("xarray"), pytest.importorskip("dask")

    def body(array, lazy, frame, least):
        return xr.concat([array, array * 2], "t"), dask.compute(lazy * 2), frame.query("a > @least")

    given = next(xarray_pairs())[0], next(dask_pairs())[0], next(pandas_pairs())[0].to_frame(), 0
    assert_alike(fuse(body)(*given), body(*given))


def test_a_missing_condition_is_pandas_error():
    pd = pytest.importorskip("pandas")
    with pytest.raises(TypeError, match="boolean value of NA"):
        fuse(lambda s: np.where(s, 1, 0))(pd.Series([True, None], dtype="boolean"))


def test_containers_can_be_made_within_the_body():
    pd, xr = pytest.importorskip("pandas"), pytest.importorskip("xarray")

    def body(x):
        frame = pd.DataFrame({"a": x[0] * 2, "b": x[1] > 0})
        frame["c"] = pd.Series(x[2] + 1).rolling(2).mean() + x[3] * 2
        return (
            frame,
            pd.Series(x[0] - 1),
            pd.DataFrame(x * 3),
            xr.DataArray(x + 1).mean("dim_0"),
            xr.DataArray(-x),
        )

    got = fuse(body)(X)
    assert_alike(got, body(X))
    assert {type(x.values) for x in got} == {np.ndarray}


def test_dask_stays_lazy_with_todays_numbers():
    da, computed, gains = pytest.importorskip("dask.array"), [], [2.0]
    lazy = da.from_array(X, 2).map_blocks(lambda b: computed.append(1) or b, meta=X[:0, :0])
    fused = fuse(lambda x: np.where(x > 0, x * gains[0], 0))
    results = [fused(lazy), fastact.add(lazy, 0, fused), fused.grad(lazy, lazy)]
    gains[0] = 3.0
    assert not computed
    for result in results:
        assert_same_bits(result.compute(), np.where(X > 0, X * 2, 0))


def test_a_containers_gradient_needs_an_elementwise_body():
    da = pytest.importorskip("dask.array")
    for body in (lambda x: x[::-1] * x, lambda x: x / len(x), lambda x: x - x.mean()):
        with pytest.raises(TypeError, match=r"cannot fuse .*pass its values"):
            fuse(body).grad(1.0, da.from_array(X, 2))


@pytest.mark.parametrize("library", ["astropy.units", "pint"])
def test_units_keep_their_meaning(library):
    units = pytest.importorskip(library)
    km, m = (units.Quantity(np.array([n]), unit) for n, unit in ((1.0, "km"), (500.0, "m")))
    assert fuse(lambda a, b: a + b)(km, m) == 1.5 * km
    assert fuse(lambda a, b, x: a * (x * 2) + x * b)(km, m, np.ones(1)) == 2.5 * km


def test_tensors_work_as_arrays():
    torch = pytest.importorskip("torch")
    tensor, weight = torch.tensor(X), torch.ones(4, requires_grad=True)
    assert_same_bits(fuse(lambda x: np.sqrt(abs(x)), strict=True)(tensor), np.sqrt(abs(X)))
    loss = (tensor * weight).sum()
    fuse(lambda x: x.__iadd__(1))(tensor)
    assert_same_bits(tensor.numpy(), X + 1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    assert fuse(lambda x: x * 2)(weight).requires_grad
