"""`dtype=`, and the casts of inputs and of `out`."""

import itertools

import numpy as np
import pytest
from precision import BFLOAT16, DTYPES, FLOAT16, FLOAT32, FLOAT64, widened
from support import LAYOUTS, assert_same_bits, cast, effort, every_dtype, specials, uniform

import fastact

FORWARD = {
    "gelu": lambda x, **given: fastact.gelu(x, **given),
    "activation": lambda x, **given: fastact.get("elu", alpha=2)(x, **given),
    "add": lambda x, **given: fastact.add(x, x[0], "silu", **given),
    "number": lambda x, **given: fastact.multiply(x, 0.125, **given),
    "swiglu": lambda x, **given: fastact.swiglu(x, x, **given),
    "glu": fastact.glu,
    "prelu": lambda x, **given: fastact.prelu(x, x[0], **given),
    "softmax": lambda x, **given: fastact.softmax(x, 0, mask=x[0] > 0, **given),
    "logsumexp": fastact.logsumexp,
    "layer_norm": lambda x, **given: fastact.layer_norm(x, x[0], **given),
}


def rounded_once(values, dtype):
    """ml_dtypes rounds a float64 twice, through float32."""
    values = widened(values)
    if dtype.name != "bfloat16":
        return cast(values, dtype)
    with np.errstate(invalid="ignore"):
        step = 2.0 ** np.maximum(np.frexp(values)[1] - 8, -133)
        return cast(np.rint(values / step) * step, dtype)


@every_dtype
@pytest.mark.parametrize("own", [*DTYPES, np.dtype("int16")], ids=str)
@pytest.mark.parametrize("name", FORWARD)
def test_dtype_computes_in_the_wider_type_and_rounds_once(name, own, dtype):
    x = uniform((37, 70), own)
    computing = FLOAT64 if FLOAT64 in (own, dtype) or own.kind == "i" else FLOAT32
    expected = rounded_once(FORWARD[name](x.astype(computing)), dtype)
    for given in (dtype, dtype.type, dtype.name):
        assert_same_bits(FORWARD[name](x, dtype=given), expected)
    out = np.zeros(expected.shape)
    assert_same_bits(FORWARD[name](x[::-1].copy()[::-1], dtype=dtype, out=out), widened(expected))


def test_every_forward_function_takes_dtype():
    for name in set(fastact.grad.__all__) | set(fastact.names()) - {"size"}:
        function = getattr(fastact, name)
        required = sum(p.default is p.empty for p in function.__signature__.parameters.values())
        arrays = [np.ones(2, "f4")] * required
        if "target" in function.__signature__.parameters:
            arrays[1] = 0
        assert function(*arrays, dtype="f2").dtype == FLOAT16, name


@pytest.mark.parametrize("dtype", [FLOAT16, BFLOAT16], ids=str)
def test_a_float64_just_beside_a_tie_rounds_to_its_own_side(backend, dtype):
    lower = np.arange(0, cast(np.inf, dtype).view("u2") - 1, 2**15 // effort(2**15), np.uint16)
    below, above = lower.view(dtype), (lower + 1).view(dtype)
    tie = (widened(below) + widened(above)) / 2
    for sign in (1, -1):
        for toward, expected in ((0, below), (np.inf, above)):
            x = -sign * np.nextafter(tie, toward)
            assert_same_bits(fastact.neg(x, dtype=dtype), cast(sign * widened(expected), dtype))
        assert_same_bits(fastact.neg(-sign * tie, dtype=dtype), cast(sign * tie, dtype))
    x = specials(FLOAT64)
    assert_same_bits(fastact.neg(x, dtype=dtype), cast(-x, dtype))


def test_a_number_takes_the_wider_type_and_a_bound_that_of_x():
    x = np.float16([1])
    assert fastact.add(x, 0.1, dtype=np.float32) == np.add(x, 0.1, dtype=np.float32)
    assert fastact.clip(x, max=0.1, dtype=np.float32) == np.float16(0.1)


@pytest.mark.parametrize("dtype", [int, "complex64", ">f4", "nonsense", 3, "float8_e5m2"])
def test_another_dtype_is_refused(dtype):
    with pytest.raises(
        TypeError, match="relu: dtype must be float16, bfloat16, float32 or float64"
    ):
        fastact.relu([1.0], dtype=dtype)


@pytest.mark.parametrize("dtype", "? b B h H i I l L q Q".split())
def test_every_integer_type_in_every_layout(dtype):
    low, high = (0, 1) if dtype == "?" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    x = np.resize(np.array([low, high, 0, 1, high // 3], dtype), (3, 400))
    for arranged in [*LAYOUTS.values(), lambda a: a.astype(a.dtype.newbyteorder())]:
        assert_same_bits(fastact.neg(arranged(x)), -x.astype(float))
        assert_same_bits(fastact.grad.neg(arranged(x), np.ones(x.shape, "f4")), -x.astype("f4"))
        assert_same_bits(fastact.rms_norm(arranged(x)), fastact.rms_norm(x.astype(float)))


def test_out_gets_the_result_cast_as_numpy_would():
    for dtype, other in itertools.product(["f2", "f4", "f8"], ["f2", ">f4", "f8", "g", "c8", "O"]):
        x = uniform((5, 300), dtype)
        for op in (fastact.exp, fastact.softmax, fastact.logsumexp):
            expected = op(x).astype(other)
            assert np.array_equal(op(x, out=np.zeros_like(expected)), expected)
        chosen = fastact.exp(x, out=np.zeros(x.shape, other), where=x > 0)
        assert np.array_equal(chosen, np.where(x > 0, fastact.exp(x), 0).astype(other))


def test_longdouble_is_float64_where_it_has_eight_bytes_and_is_refused_elsewhere():
    x = np.array([[1, -2], [3, 4]], np.longdouble)
    for call in (
        fastact.gelu,
        fastact.softmax,
        lambda x: fastact.grad.multiply(x, x, x[0])[1],
        lambda x: fastact.layer_norm([[1.0, 2.0]], x[0]),
    ):
        if x.itemsize == 8:
            assert_same_bits(call(x), call(x.view(np.float64)))
        else:
            with pytest.raises(TypeError, match=f"dtype {x.dtype} is not supported"):
                call(x)
