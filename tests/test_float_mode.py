"""No result depends on the floating-point mode that other code has left behind."""

import contextlib
import ctypes
import platform
import sys

import numpy as np
import pytest
from support import assert_same_bits, run_python, specials, uniform

import fastact
from fastact import grad

# Where the control register lies in Linux's fenv_t, and its bits for each mode.
MXCSR = 28, {"down": 0x2000, "up": 0x4000, "toward zero": 0x6000, "flush": 0x8040}
FPCR = 0, {"down": 2 << 22, "up": 1 << 22, "toward zero": 3 << 22, "flush": 1 << 24}
OFFSET, MODES = {"x86_64": MXCSR, "aarch64": FPCR, "armv7l": FPCR}.get(platform.machine(), (0, {}))
pytestmark = pytest.mark.skipif(sys.platform != "linux" or not MODES, reason="knows Linux's fenv_t")


def environment():
    memory = (ctypes.c_uint32 * 16)()
    ctypes.CDLL(None).fegetenv(memory)
    return memory


@contextlib.contextmanager
def mode(name):
    before, changed = environment(), environment()
    changed[OFFSET // 4] |= MODES[name]
    ctypes.CDLL(None).fesetenv(changed)
    try:
        yield
        assert environment()[OFFSET // 4] & MODES[name] == MODES[name], "it was not put back"
    finally:
        ctypes.CDLL(None).fesetenv(before)


CALLS = [
    fastact.sin,
    fastact.exp,
    fastact.softmax,
    fastact.layer_norm,
    lambda x: fastact.gelu(x[::2], dtype="f2"),
    lambda x: fastact.add(x, 0.1, "tanh"),
    lambda x: fastact.clip(x, -0.7, 0.1),
    lambda x: fastact.neg(x, out=np.zeros(x.shape, "c8")).real,
    lambda x: grad.multiply(x, x, x[0], "silu")[1],
    lambda x: fastact.get("xielu", "transformers")(x),
    lambda x: fastact.get("logit", "torch", eps=1e-6)(x),
    fastact.fuse(lambda x: np.sin(x * 0.1) / 3),
]


@pytest.mark.parametrize("name", MODES)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_bits_are_those_of_the_default_mode(backend, name, dtype):
    fastact.set_num_threads(2)
    x = uniform((300, 400), dtype, 200)
    x[0, :14], x[1] = specials(dtype), 1e-20
    for rows in (x[:3], x):
        expected = [call(rows) for call in CALLS]
        with mode(name):
            results = [call(rows) for call in CALLS]
            with pytest.raises(ValueError, match="threshold"):
                fastact.relu6(rows, -1)
        for index, (got, wanted) in enumerate(zip(results, expected, strict=True)):
            assert_same_bits(got, wanted, index)


def test_the_modes_here_do_change_arithmetic():
    tiny, third = np.float32([1e-40]), np.float32([1, -1]) / np.float32(3)
    for name in MODES:
        with mode(name):
            results = tiny * np.float32(0.5), np.float32([1, -1]) / np.float32(3)
        assert not results[0].any() if name == "flush" else np.any(results[1] != third)


def test_right_values_in_other_modes():
    with mode("down"):
        probabilities = fastact.softmax(np.float32([0, -200]))
    tiny = np.float32(1e-20)
    with mode("up"):
        sine = fastact.sin(tiny)
    assert (probabilities.tolist(), sine) == ([1, 0], tiny)


def test_workers_that_start_in_another_mode():
    code = f"""
        import sys; sys.path[:0] = {sys.path!r}
        import numpy as np, fastact, test_float_mode
        x = np.full(10**6, 1e-20, "f4")
        with test_float_mode.mode("up"):
            y = fastact.sin(x)
        print(np.array_equal(x, y))
    """
    assert run_python(code, FASTACT_NUM_THREADS="2") == "True"
