"""What a call accepts, what it returns, and how it refuses."""

import array
import ctypes
import ctypes.util
import itertools
import sys
from fractions import Fraction

import numpy as np
import pytest
from precision import BFLOAT16
from reference import DEFAULTS
from support import (
    assert_same_bits,
    cast,
    every_dtype,
    read_only,
    run_python,
    specials,
    unaligned,
    uniform,
)

import fastact


def test_in_place():
    arr = np.float32([-1, 3, 8])
    assert fastact.relu6(arr, out=arr) is arr
    assert arr.tolist() == [0, 3, 6]


@pytest.mark.parametrize(
    "x",
    [
        *(np.array([0, 1], t) for t in ("?", "i1", "u1", "i2", ">i4", "i8", "u8")),
        [0, 1],
        (False, 1.0),
        range(2),
        [np.float32(0), np.float32(1)],
        array.array("d", [0, 1]),
    ],
    ids=repr,
)
def test_integers_bools_and_lists_give_float64(x):
    assert_same_bits(fastact.square(x), np.array([0.0, 1.0]))


@every_dtype
def test_a_scalar_gives_a_numpy_scalar(dtype):
    for x in (dtype.type(3), np.array(3, dtype)):
        assert type(fastact.square(x)) is dtype.type
    for x in (3, 3.0, True, np.int8(3), 10**30):
        assert type(fastact.square(x)) is np.float64
        assert fastact.square(x) == float(x) ** 2
    out = np.zeros((), dtype)
    assert fastact.square(dtype.type(3), out=out) is out
    assert out == 9


@pytest.mark.parametrize("shape", [(0,), (3, 0), (0, 3, 2)], ids=str)
def test_empty(shape):
    x = np.zeros(shape, np.float32)
    for y in (fastact.exp(x), fastact.exp(x.T).T, fastact.softmax(x), fastact.layer_norm(x)):
        assert_same_bits(y, x)


@pytest.mark.parametrize("dtype", ["complex64", "clongdouble", "O", "U3", "S3", "M8[s]", "m8[s]"])
def test_other_dtypes_are_refused_by_name(dtype):
    x = np.zeros(2, dtype)
    calls = {
        "gelu": lambda: fastact.gelu(x),
        "softmax": lambda: fastact.softmax(x),
        "add": lambda: fastact.add([1.0], x),
        "grad.gelu": lambda: fastact.grad.gelu(x, [1.0, 2.0]),
    }
    for op, call in calls.items():
        with pytest.raises(TypeError) as error:
            call()
        assert f"{op}: dtype {x.dtype}" in str(error.value)


def test_a_fresh_result_keeps_the_memory_order():
    x = uniform((3, 4, 5))
    for axes in itertools.permutations(range(3)):
        view = x.transpose(axes)
        for y in (fastact.exp(view), fastact.softmax(view), fastact.add(view, 1, "relu")):
            assert y.strides == view.strides


@every_dtype
@pytest.mark.parametrize("size", [50, 300_000])
def test_out_may_overlap_in_any_way(dtype, size):
    fastact.set_num_threads(3)
    cuts = [slice(size), slice(1, size + 1), slice(9, size + 9), slice(size - 1, None, -1)]
    cuts.append(slice(0, 2 * size, 2))
    original = uniform(2 * size, dtype)
    for source, target in itertools.product(cuts, cuts):
        expected = original.copy()
        expected[target] = -original[source]
        for where in (True, np.True_):
            memory = original.copy()
            fastact.neg(memory[source], out=memory[target], where=where)
            assert memory.tobytes() == expected.tobytes(), (source, target)


def test_out_may_be_the_transpose_or_another_dtypes_view():
    x = uniform((70, 70))
    expected = -x.T
    assert_same_bits(fastact.neg(x.T, out=x), expected)
    wide = uniform(50_000, "float64")
    for op in (fastact.neg, fastact.softmax):
        x = wide.copy().view(np.float32)[:50_000]
        x[:] = wide
        expected = op(x).astype(np.float64)
        assert_same_bits(op(x, out=x.base), expected)


def test_out_follows_the_ufunc_rules():
    x = uniform(5)
    assert_same_bits(fastact.exp(x, out=np.zeros(5)), fastact.exp(x).astype(np.float64))
    assert_same_bits(fastact.exp(x, out=np.zeros(5, "f2")), fastact.exp(x).astype(np.float16))
    assert_same_bits(fastact.neg(x, out=np.zeros((2, 5), "f4")), np.stack([-x, -x]))


@every_dtype
def test_where(dtype):
    x, chosen = uniform((40, 50), dtype), uniform(50) > 0
    out = np.ones_like(x)
    fastact.leaky_relu(x, 0.5, out=out, where=chosen)
    assert_same_bits(out, np.where(chosen, np.maximum(x, cast(0.5, dtype) * x), cast(1, dtype)))
    assert not fastact.exp(x, out=np.zeros_like(x), where=False).any()
    with pytest.raises(ValueError, match="where= needs out="):
        fastact.exp(x, where=chosen)


CALLS_WITH_OUT = {
    "exp": lambda x, out: fastact.exp(x, out=out),
    "softmax": lambda x, out: fastact.softmax(x, out=out),
    "add": lambda x, out: fastact.add(x, x, "relu", out=out),
    "prelu": lambda x, out: fastact.prelu(x, [0.5], out=out),
    "grad": lambda x, out: fastact.grad.exp(x, x, out=out),
    "grad.glu": lambda x, out: fastact.grad.glu(1.0, x, out=out),
}


@pytest.mark.parametrize("op", CALLS_WITH_OUT)
@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.ones(3, np.float32), ValueError, r"\(2, 4\).*\(3,\)"),
        (np.ones(4, np.float32), ValueError, r"\(2, 4\).*\(4,\)"),
        (np.ones((2, 4), np.int32), TypeError, "cast"),
        (read_only(np.ones((2, 4), np.float32)), ValueError, "read-only"),
        ([[1.0] * 4] * 2, TypeError, "out must be an array"),
    ],
)
def test_a_refused_out_is_untouched(op, out, error, message):
    with pytest.raises(error, match=message):
        CALLS_WITH_OUT[op](uniform((2, 4)), out)
    assert np.all(np.equal(out, 1))


@every_dtype
@pytest.mark.parametrize("slope", [0.5, np.float64(0.5), BFLOAT16.type(0.5), Fraction(1, 2)])
def test_a_parameter_never_changes_the_dtype(dtype, slope):
    x = cast([-2, 2], dtype)
    for given in (x, unaligned(x)):
        assert_same_bits(fastact.leaky_relu(given, slope), cast([-1, 2], dtype))


@every_dtype
def test_bounds_are_first_rounded_to_the_dtype(dtype):
    for bound in (0.1, 0.3, 0.7):
        x = cast([bound], dtype)
        assert fastact.thresholded_relu(x, bound) == 0
        assert fastact.hard_shrink(x, bound) == fastact.soft_shrink(unaligned(x), bound) == 0
        assert fastact.grad.relu6(1.0, x, bound) == 0
        assert fastact.clip(x + x, max=bound) == x


def test_a_slope_is_not_rounded_to_float16():
    assert fastact.leaky_relu(np.float16(-60000), 1e-8) == np.float16(-6e-4)


@pytest.mark.parametrize(
    ("op", "parameters", "error"),
    [
        ("clip", {"min": 2, "max": 1}, ValueError),
        ("clip", {"min": np.nan}, ValueError),
        ("relu6", {"threshold": -1}, ValueError),
        ("softplus", {"beta": 0}, ValueError),
        ("celu", {"alpha": 0}, ValueError),
        ("hard_swish", {"scale": 0}, ValueError),
        ("hard_shrink", {"threshold": -0.5}, ValueError),
        ("soft_shrink", {"threshold": -0.5}, ValueError),
        ("gelu", {"approximate": "erf"}, ValueError),
        ("gelu", {"approximate": True}, ValueError),
        ("elu", {"alpha": np.inf}, ValueError),
        ("softmax", {"scale": 0}, ValueError),
        ("softmax", {"scale": -1}, ValueError),
        ("log_softmax", {"scale": np.inf}, ValueError),
        ("layer_norm", {"eps": -1}, ValueError),
        ("leaky_relu", {"negative_slope": np.array([0.1, 0.2])}, TypeError),
        ("leaky_relu", {"negative_slope": "0.1"}, TypeError),
        ("leaky_relu", {"negative_slope": None}, TypeError),
        ("swish", {"beta": 1j}, TypeError),
    ],
    ids=str,
)
def test_a_meaningless_parameter_is_refused_by_name(op, parameters, error):
    message = f"{op}: {list(parameters)[-1]} must be"
    for x in (np.zeros(2, np.float32), [0, 0], []):
        out = np.ones(len(x), np.float32)
        with pytest.raises(error, match=message):
            getattr(fastact, op)(x, **parameters, out=out)
        assert np.all(out == 1)
    with pytest.raises(error, match=message):
        fastact.get(op, **parameters)


@every_dtype
def test_no_floating_point_warning(backend, dtype):
    x = specials(dtype)
    with np.errstate(all="raise"):
        for case in DEFAULTS:
            assert_same_bits(case(unaligned(x)), case(x))
            case(x, out=np.empty(x.shape, np.float16 if dtype.kind == "f" else np.float32))
        fastact.softmax(unaligned(x))
        assert np.ones(3).sum() / 3 == 1  # NumPy finds no flag left over


def test_the_floating_point_mode_is_left_alone(backend):
    fastact.set_num_threads(2)
    fastact.gelu(uniform(300_000, size=200))
    assert np.float32(1e-40) * np.float32(0.5) > 0  # subnormals are not flushed
    if library := ctypes.util.find_library("m"):
        assert ctypes.CDLL(library).fegetround() == 0


@pytest.mark.parametrize("op", [fastact.gelu, fastact.softmax])
def test_the_gil_is_released(op):
    """With no forced switches, another thread runs only if the call lets go."""
    code = f"""
        import sys, threading, numpy as np, fastact
        sys.setswitchinterval(1000)
        x, go, seen = np.ones((100, 5000)), threading.Lock(), []
        go.acquire()
        threading.Thread(target=lambda: seen.append(go.acquire())).start()
        go.release()
        for _ in range(2000):
            seen or fastact.{op.__name__}(x, out=x)
        print(seen)
    """
    assert run_python(code) == "[True]"


@pytest.mark.parametrize("order", ["fastact, ml_dtypes", "ml_dtypes, fastact"])
def test_ml_dtypes_in_either_import_order(order):
    pytest.importorskip("ml_dtypes")
    code = f"""
        import numpy as np, {order}
        x = np.array([-1, 8], ml_dtypes.bfloat16)
        print(fastact.relu6(x).dtype, fastact.relu6(x, out=x, where=[True, True]).tolist())
    """
    assert run_python(code) == "bfloat16 [0.0, 6.0]"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: fastact.relu(x, x), "relu: takes 1 positional argument, not 2.* out="),
        (lambda x: fastact.relu6(x, x), "relu6: threshold must be .* not an array.* out="),
        (lambda x: fastact.gelu(x, x), "gelu: approximate must be .* not an array.* out="),
        (lambda x: fastact.add(x, x, x), "add: activation must be .* not an array.* out="),
        (lambda x: fastact.swiglu(x, x, x), "swiglu: takes 2 .* out="),
        (lambda x: fastact.softmax(x, x), "softmax: axis must be .* not an array.* out="),
        (lambda x: fastact.grad.relu(x, x, x), "grad.relu: takes 2 .* out="),
        (lambda x: fastact.relu(q := x.astype("i1"), out=q), "relu: cannot cast .* int8"),
        (lambda x: fastact.grad.relu(x), "grad.relu: missing a required argument: 'x'"),
        (lambda x: fastact.grad.relu6(x, x, -1), "grad.relu6: threshold must be"),
        (lambda x: fastact.grad.softmax(x, x, scale=0), "grad.softmax: scale must be"),
        (lambda x: fastact.grad.softmax(None, x), "grad.softmax: dy must be an array"),
        (lambda x: fastact.get("exp").backward(x[:2], x), "exp.backward: dy of shape"),
        (lambda x: fastact.relu(x=x), "relu: .*'x'"),
        (lambda x: fastact.relu6(x, 1, threshold=2), "relu6: multiple values"),
        (lambda x: fastact.relu6(x, treshold=2), "relu6: .*'treshold'.* x, threshold, out"),
    ],
)
def test_an_error_names_the_function_called_and_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=f"^{message}") as error:
        call(np.full(3, 1234.0))
    assert "1234" not in str(error.value)


def test_a_keyword_need_not_be_interned():
    assert fastact.relu6(9, **{"".join(["thres", "hold"]): 2}) == 2


def test_as_many_dimensions_as_numpy_has():
    ndim = 40 if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else 31
    flat = uniform((2, 3, 4))
    x = flat.reshape(2, *[1] * (ndim - 3), 3, 4)
    for call in (
        lambda x: fastact.add(x, 1.0),
        lambda x: fastact.add(x, x[:1], "relu"),
        lambda x: fastact.grad.multiply(x, x, x[:1])[1],
        lambda x: fastact.softmax(x, (0, -1), mask=x > 0),
        fastact.glu,
    ):
        assert_same_bits(call(x).ravel(), call(flat).ravel())


def test_an_out_whose_elements_share_memory():
    x, memory = uniform((4, 64)), np.zeros(64, np.float32)
    out = np.lib.stride_tricks.as_strided(memory, (4, 64), (0, 4))
    for op in (
        fastact.softmax,
        fastact.layer_norm,
        lambda x, out: fastact.grad.softmax(x, x, out=out),
    ):
        with pytest.raises(ValueError, match="share memory"):
            op(x, out=out)
    assert not memory.any()
    fastact.neg(x, out=out)
    assert np.any(memory == -x, 0).all()


def test_gelu_tanh_is_a_name():
    x = uniform(9)
    expected = fastact.gelu(x, "tanh")
    assert_same_bits(fastact.add(x, 0, "gelu_tanh"), expected)
    assert_same_bits(fastact.gated(x, 1, "gelu_tanh"), expected)
    assert fastact.get("gelu_tanh") == fastact.get("gelu", approximate="tanh")


def test_size():
    rows = min(2**20, sys.maxsize >> 17)
    for x, count in ((3.0, 1), ([], 0), (np.broadcast_to(1j, (rows, 2**13)), rows << 13)):
        assert type(fastact.size(x)) is np.int64
        assert fastact.size(x) == count


@pytest.mark.skipif(sys.maxsize < 2**32, reason="NumPy refuses so large a shape")
def test_a_result_too_large_is_a_memory_error():
    x = np.broadcast_to(np.float32(1), (2**24, 2**24))
    for call in (fastact.exp, fastact.softmax, lambda x: fastact.add(x[:1], x[:, :1], "relu")):
        with pytest.raises(MemoryError):
            call(x)


@pytest.mark.slow
def test_in_place_on_more_than_two_billion_elements():
    x = np.full(2**31 + 1001, 8, np.float16)
    x[[0, 2**31 - 1, 2**31, -1]] = -1, 2, 3, 4
    fastact.relu6(x, out=x)
    assert x[[0, 2**31 - 1, 2**31, -1]].tolist() == [0, 2, 3, 4]
    six = np.float16(6).view(np.uint16)
    assert sum(np.count_nonzero(part != six) for part in np.array_split(x.view(np.uint16), 64)) == 4


def test_a_function_does_not_bind_and_takes_its_out_in_a_tuple():
    class Model:
        link, slope = fastact.special.expit, fastact.leaky_relu

    assert (Model().link(0.0), Model().slope(-2.0, 0.5)) == (0.5, -1)
    for function in (fastact.special.expit, fastact.sigmoid, fastact.softmax):
        out = np.zeros(2)
        assert function(np.zeros(2), out=(out,)) is out
        assert out.tolist() == function(np.zeros(2), out=(None,)).tolist() == [0.5, 0.5]
        with pytest.raises(TypeError, match="tuple of 1"):
            function(out, out=(out, out))
