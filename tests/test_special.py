"""fastact.special against the installed SciPy."""

import inspect
import pickle

import numpy as np
import pytest
import scipy.special
from precision import BFLOAT16, FLOAT16, FLOAT64, mp, ulp_errors, widened
from support import (
    LAYOUTS,
    assert_same_bits,
    assert_within,
    cast,
    every_dtype,
    row_or_gradient_bound,
    run_python,
    specials,
    uniform,
)

import fastact
from fastact import special

inf, nan = np.inf, np.nan
UNARY = "expit log_expit logit softplus erf erfc erfinv ndtr ndtri entr expm1 log1p".split()
UNARY += "gammaln digamma log_ndtr erfcx erfcinv cosm1 exp10".split()
BINARY = ["xlogy", "xlog1py", "rel_entr", "betaln"]
ROWS = ["softmax", "log_softmax", "logsumexp"]
CUBE = uniform((3, 40, 5), "float64")
PROMOTES_AS_WE_DO = np.lib.NumpyVersion(np.__version__) >= "2.0.0"
SCIPY_VERSION = np.lib.NumpyVersion(scipy.__version__)
wide_dtypes = pytest.mark.parametrize("dtype", ["float32", "float64"])
recent_scipy = pytest.mark.skipif(
    SCIPY_VERSION < "1.17.0", reason="an older SciPy's logsumexp treats infinities otherwise"
)


def assert_like_scipy(name, *given, zeros=False, **named):
    """In type, dtype and shape, and in value up to SciPy's own rounding."""
    with np.errstate(all="ignore"):
        expected = getattr(scipy.special, name)(*given, **named)
    got = getattr(special, name)(*given, **named)
    assert type(got) is type(expected)
    for ours, theirs in (
        zip(got, expected, strict=True) if type(got) is tuple else [(got, expected)]
    ):
        assert type(ours) is type(theirs)
        info = np.finfo(theirs.dtype)
        assert ours.shape == theirs.shape
        assert ours.dtype == theirs.dtype or not PROMOTES_AS_WE_DO
        eps = max(info.eps, np.finfo(ours.dtype).eps)
        near_zero = 50 * eps if name.startswith("log") and name in ROWS else 4 * info.tiny
        np.testing.assert_allclose(
            ours, theirs, 200 * eps, 500 * eps if name == "betaln" else near_zero
        )
        if zeros:
            both = (ours == 0) & (theirs == 0)
            np.testing.assert_array_equal(np.signbit(ours[both]), np.signbit(theirs[both]))


def landmarks(dtype):
    return np.concatenate([specials(np.dtype(dtype)), cast([0.5, -0.5, 2, -2, 12, -12], dtype)])


def test_the_names_and_signatures():
    assert special.__all__ == sorted(UNARY + BINARY + ROWS)
    for name in ROWS:
        ours, theirs = (inspect.signature(getattr(m, name)) for m in (special, scipy.special))
        listed = [(p.name, p.default) for p in ours.parameters.values() if p.kind != p.KEYWORD_ONLY]
        assert listed == [(p.name, p.default) for p in theirs.parameters.values()]


def test_it_never_imports_scipy():
    code = "import sys, fastact.special as s; s.logsumexp([1], b=2); print('scipy' in sys.modules)"
    assert run_python(code) == "False"


@pytest.mark.parametrize("name", special.__all__)
def test_a_function_pickles_by_name(name):
    assert pickle.loads(pickle.dumps(getattr(special, name))) is getattr(special, name)


@wide_dtypes
@pytest.mark.parametrize("name", UNARY + BINARY)
def test_values_special_and_ordinary(backend, name, dtype):
    x = np.concatenate([landmarks(dtype), uniform(50, dtype, 1), uniform(50, dtype, 9)])
    if name in ("gammaln", "erfcinv", "betaln"):  # SciPy's overflow on the way at the range's ends
        info = np.finfo(dtype)
        x = x[(abs(x) != info.smallest_subnormal) & (abs(x) != info.max)]
    if name == "cosm1":  # Wine's cos is wrong for huge angles
        x = x[abs(x) != np.finfo(dtype).max]
    assert_like_scipy(name, *([x[:, None], x] if name in BINARY else [x]), zeros=name != "erfinv")


INPUTS = {
    "a float": 0.25,
    "an int": 1,
    "a NumPy scalar": np.float32(0.25),
    "no axes": np.array(0.25),
    "a list": [[0.25, 1], [0, 0.5]],
    "a tuple": (0.25, 0.5),
    "int64": np.arange(3),
    "int32": np.arange(3, dtype=np.int32),
    **{name: arrange(np.float32(abs(CUBE) / 4)) for name, arrange in LAYOUTS.items()},
}


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("name", special.__all__)
def test_kinds_of_input(name, kind):
    x = INPUTS[kind]
    if (name, kind) == ("logsumexp", "big-endian"):
        x = x.astype("=f4")
    assert_like_scipy(name, *[x] * (2 if name in BINARY else 1))


@pytest.mark.parametrize("name", BINARY)
def test_two_operands_promote(name):
    x = np.float32([0, 1.5])
    assert getattr(special, name)(x, 2.5).dtype == getattr(special, name)(3, x).dtype == x.dtype
    for other in (np.float32(2.5), np.float64([2, 3]), np.array([[2], [3]]), [2.5, 3]):
        assert_like_scipy(name, x, other)
        assert_like_scipy(name, other, x)


@pytest.mark.parametrize("name", sorted(set(UNARY + BINARY) - {"softplus"}))
def test_out_by_position_and_where(name):
    given, keep = [np.array([0.25, 0.5])] * (2 if name in BINARY else 1), [True, False]
    ours, theirs = np.full((2, 2), 7.0)
    assert getattr(special, name)(*given, ours, where=keep) is ours
    np.testing.assert_allclose(ours, getattr(scipy.special, name)(*given, theirs, where=keep))


@pytest.mark.parametrize("name", special.__all__)
def test_the_dtypes_are_fastacts(name):
    function, count = getattr(special, name), 2 if name in BINARY else 1
    for dtype in (FLOAT16, BFLOAT16):
        x = cast([0.25, 0.5], dtype)
        assert_same_bits(function(*[x] * count), function(*[widened(x)] * count).astype(dtype))
        assert function(*[x] * count, dtype=np.float32).dtype == np.float32
    with pytest.raises(TypeError, match=f"{name}.*complex"):
        function(*[np.array([1j])] * count)


@wide_dtypes
@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 2), (2, 1, 0), (), np.int64(1)], ids=str)
def test_axes(backend, axis, dtype):
    x = CUBE.astype(dtype)
    for name in ROWS:
        assert_like_scipy(name, x, axis)
    for b in (None, abs(x[::-1])):
        assert_like_scipy("logsumexp", x, axis, b, True)
        assert_like_scipy("logsumexp", x, axis=axis, b=b, return_sign=True)


@recent_scipy
@pytest.mark.parametrize("axis", [None, ()], ids=str)
@pytest.mark.parametrize("keepdims", [False, True])
def test_the_axes_of_a_scalar(axis, keepdims):
    assert_like_scipy("logsumexp", 3.0, axis, None, keepdims)
    assert_like_scipy("logsumexp", 3.0, axis, -2.0, keepdims, True)


AWKWARD_ROWS = [[inf, 1, 2], [-inf, 1, 2], [inf, -inf, 0], [inf, inf, 0], [-inf] * 3, [nan, 1, 2]]
AWKWARD_ROWS += [[nan, inf, 1], [nan, -inf, -inf], [1000, 1000, -1000], [-1e30, -1e30, -2e30]]


@recent_scipy
@wide_dtypes
@pytest.mark.parametrize("name", ROWS)
@pytest.mark.parametrize("repeats", [1, 40])
def test_awkward_rows(backend, name, repeats, dtype):
    x = np.tile(np.array(AWKWARD_ROWS, dtype), repeats)
    assert_like_scipy(name, x, 1)
    assert_like_scipy(name, x.T.copy(), 0)
    assert_like_scipy("logsumexp", x, 1, return_sign=True)


WEIGHTED = {
    "positive": (CUBE, abs(CUBE[::-1])),
    "negative": (CUBE, -abs(CUBE[::-1])),
    "of both signs": (CUBE / 9, np.where(CUBE > 3, -0.1, 1) * np.sign(CUBE[:1, :1, :1])),
    "some zero": (CUBE, np.where(CUBE > 0, 0.0, 2.0)),
    "all zero": (CUBE, 0),
    "a number": (np.float32(CUBE), 0.5),
    "wider": (np.float32(CUBE), np.float64([1, 2, 3, 4, 5])),
    "integers": (CUBE, [1, 0, 3, 0, 5]),
    "bools": (np.float32(CUBE), CUBE > 0),
    "a column": (CUBE, abs(CUBE[:, :, :1])),
    "larger than a": (CUBE[0, 0], abs(CUBE)),
    "a scalar a": (3.0, abs(CUBE)),
    "both broadcast": (CUBE[:, :1], abs(CUBE[0])),
    "huge a": (CUBE + 5000, abs(CUBE)),
    "empty": (np.zeros((0, 3)), np.ones(3)),
    "scalars": (1.0, -2.0),
}


@pytest.mark.parametrize("name", WEIGHTED)
@pytest.mark.parametrize("return_sign", [False, True])
def test_weights(backend, name, return_sign):
    if name == "a number" and SCIPY_VERSION < "1.16.0":
        pytest.skip("an older SciPy lets a Python number widen float32")
    a, b = WEIGHTED[name]
    for axis, keepdims in ((0, False), (-1, True), *[(None, False)] * (name != "empty")):
        assert_like_scipy("logsumexp", a, axis, b, keepdims, return_sign)


SPECIAL_SUMS = [
    ([1, 1], [1, -1]),
    ([0, 0, 0], [1, 2, -3]),
    ([1, 1, 0], [1, -1, 1]),
    ([2, 1], [1, -9]),
    ([inf, 1], [0, 1]),
    ([nan, 1], [0, -1]),
    ([inf, 1], [-1, 1]),
    ([inf, inf], [1, -2]),
    ([inf, inf], [1, 2]),
    ([-inf, -inf], [1, -2]),
    ([-inf, 1], [-5, 1]),
    ([nan, 1], [1, 1]),
    ([1, 2], [nan, 1]),
    ([1, 2], [inf, 1]),
    ([1, 2], [1, -inf]),
    ([1, 2], [inf, -inf]),
    ([-inf, 2], [inf, 1]),
    ([-inf, -inf], [nan, 1]),
]


@recent_scipy
@wide_dtypes
@pytest.mark.parametrize("pair", SPECIAL_SUMS, ids=str)
def test_special_sums(backend, pair, dtype):
    for repeats in (1, 32):
        a, b = np.tile(np.array(pair, dtype), repeats)
        assert_like_scipy("logsumexp", a, b=b)
        assert_like_scipy("logsumexp", a, b=b, return_sign=True)


@every_dtype
@pytest.mark.parametrize("length", [3, 100])
def test_a_weighted_sum_keeps_its_bound(backend, dtype, length):
    a = cast(uniform((6, length), "f8") * np.c_[[0.01, 1, 1, 10, 30, 200]], dtype)
    b = cast(np.exp(uniform((6, length), "f8", seed=1)), dtype)
    rows = zip(widened(a).tolist(), widened(b).tolist(), strict=True)
    exact = np.array([mp.log(mp.fdot(map(mp.exp, row), weights)) for row, weights in rows], object)
    exact = exact if dtype == FLOAT64 else exact.astype(float)
    errors = ulp_errors(special.logsumexp(a, 1, b), exact, np.maximum(abs(widened(a).max(1)), 1))
    assert_within(row_or_gradient_bound(dtype), errors, 0.0)


def test_a_weighted_sum_keeps_what_a_plain_one_loses(backend):
    sums = [([0, -40], [1, 3]), ([0, -800], [1e-300, 1e300]), ([900, 900, 899], [1, -1, 1])]
    for a, b in [*sums, ([0, -0.125], [1e308, 1e308]), ([0] * 99, [1e308] * 50 + [-1e308] * 49)]:
        with mp.workprec(300):
            exact = float(mp.log(mp.fdot(map(mp.exp, a), b)))
        np.testing.assert_allclose(special.logsumexp(a, b=b), exact, 1e-15)


@wide_dtypes
@pytest.mark.parametrize("padding", [0, 100])
def test_peaks_that_cancel_leave_the_rest_whole(backend, dtype, padding):
    a = np.array([[50, 50, -60, -inf, -inf], [900, 900, 0, 0, -900], [1, 2, 3, 4, 5]], dtype)
    b = np.array([[1, -1, 1, 1, 1], [2, -2, -1, 1, -1], [1, 1, 1, 1, 1]], dtype)
    a, b = (np.pad(array, ((0, 0), (0, padding))) for array in (a, b))
    size, sign = special.logsumexp(a, 1, b, return_sign=True)
    np.testing.assert_allclose(size, [-60, -900, scipy.special.logsumexp(a[2, :5])], 1e-6)
    assert sign.tolist() == [1, -1, 1]
    twice = np.repeat(np.arange(5000, dtype=dtype), 2)
    assert special.logsumexp(twice, b=np.resize([1, -1], twice.size)) < 4999 - 63 - 10


def test_a_weighted_row_too_long_to_stage(backend):
    a, b = uniform((2, 300_000), "float16")
    expected = scipy.special.logsumexp(widened(a), b=widened(b) + 1)
    np.testing.assert_allclose(special.logsumexp(a, b=b.astype(np.float32) + 1), expected, 1e-6)


def test_weights_meet_by_label():
    pandas, xarray = pytest.importorskip("pandas"), pytest.importorskip("xarray")
    dask = pytest.importorskip("dask.array")
    a, b = CUBE[:, 0, :2], np.array([1.0, -0.01])
    expected = scipy.special.logsumexp(a, 1, b, return_sign=True)
    for x, weights in (
        (pandas.DataFrame(a, columns=["p", "q"]), pandas.Series(b[::-1], ["q", "p"])),
        (
            xarray.DataArray(a, dims=["row", "k"]),
            xarray.DataArray(np.c_[b, b, b], dims=["k", "row"]),
        ),
        (dask.from_array(a, 1), dask.from_array(b, 1)),
    ):
        np.testing.assert_allclose(special.logsumexp(x, 1, weights, return_sign=True), expected)


def test_weights_with_more_axes_than_a_labelled_a():
    pandas, xarray = pytest.importorskip("pandas"), pytest.importorskip("xarray")
    a, b = CUBE[0, 0, :2], abs(CUBE[:, 1, :2])
    series, array = pandas.Series(a, ["p", "q"]), xarray.DataArray(a, dims="k")
    frame, table = (
        pandas.DataFrame(b[:, ::-1], columns=["q", "p"]),
        xarray.DataArray(b, dims=["n", "k"]),
    )
    for x, weights in ((series, b), (series, frame), (array, b), (array, table)):
        got = special.logsumexp(x, 1, weights)
        np.testing.assert_allclose(got, scipy.special.logsumexp(a, 1, b))
    assert got.dims == ("n",)


@pytest.mark.parametrize("name", UNARY + BINARY)
def test_either_module_works_in_a_fused_function(name):
    x = [uniform(9, "f8", 0.4, seed) + 0.5 for seed in range(2 if name in BINARY else 1)]
    theirs = getattr(scipy.special, name)
    for function in (getattr(special, name), theirs):
        fused = fastact.fuse(lambda *arrays, f=function: f(*arrays))
        np.testing.assert_allclose(fused(*x), theirs(*x), 1e-14)
        for k, slope in enumerate(np.atleast_2d(fused.grad(1.0, *x))):
            above, below = ([a + h * (j == k) for j, a in enumerate(x)] for h in (1e-6, -1e-6))
            np.testing.assert_allclose(slope, (theirs(*above) - theirs(*below)) / 2e-6, 1e-6, 1e-9)
