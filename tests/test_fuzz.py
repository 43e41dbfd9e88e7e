"""Seeded nonsense through the public API: it may be refused, but cleanly."""

import contextlib
import ctypes
import gc
import inspect
import platform
import random
import sys

import numpy as np
import pytest
from precision import DTYPES
from support import LAYOUTS, cast, effort, specials

import fastact

# NumPy says this of a complex `out` under `where`.
pytestmark = pytest.mark.filterwarnings("ignore:Casting complex values")
FUNCTIONS = [
    *(getattr(fastact, name) for name in dict.fromkeys([*fastact.names(), *fastact.grad.__all__])),
    *(getattr(fastact.grad, name) for name in fastact.grad.__all__),
]
SIGNATURES = {function: inspect.signature(function).parameters for function in FUNCTIONS}
ARRAYS = {"x", "y", "dy", "gate", "value", "weight", "bias", "mask", "out", "where"}
NUMBERS = [0, 1, -1, 2, 0.5, -0.0, 1e-45, 1e-320, 1e38, 1e308, 2**70, np.inf, -np.inf, np.nan]
JUNK = [None, "relu", "tanh", b"x", (), (0, 1), [], [[1], [1, 2]], {}, 1j, ..., True, 10**400]
JUNK += [object(), np.float16(2), np.zeros(2, "i4,f4"), np.array(["a"]), fastact.gelu]
REFUSALS = (TypeError, ValueError, IndexError, OverflowError)  # the last for an int beyond float64
OTHER_DTYPES = ["?", "i1", ">u2", "i8", "c8", "O"]


def random_array(rng, shape, dtype):
    if rng.random() < 0.2:
        shape = [rng.choice([1, n, n, n + 1]) for n in shape[rng.randrange(2) :]]
    if rng.random() < 0.2:
        dtype = np.dtype(rng.choice([*DTYPES, *OTHER_DTYPES]))
    values = [*specials(np.dtype(float)), *range(-9, 9)] if dtype in DTYPES else range(3)
    array = cast(np.resize(rng.sample(values, 3), shape), dtype)
    if array.ndim and dtype != "O" and rng.random() < 0.5:
        array = rng.choice([*LAYOUTS.values(), lambda a: np.broadcast_to(a[:1], a.shape)])(array)
    return array


def random_call(rng):
    function, dtype = rng.choice(FUNCTIONS), rng.choice(DTYPES)
    shape = [rng.choice([0, 1, 1, 2, 2, 3, 8, 33]) for _ in range(rng.choice([0, 1, 1, 2, 2, 3]))]
    positional, named, arrays = [], {}, []
    for name, parameter in SIGNATURES[function].items():
        if parameter.default is not parameter.empty and rng.random() < 0.6:
            continue
        if rng.random() < 0.08:
            value = rng.choice(JUNK + NUMBERS)
        elif name == "target":
            value = random_array(rng, shape[:-1], np.dtype(int))
        elif name == "out" and function._op.returns_tuple:
            choices = [None, *arrays, random_array(rng, shape, dtype)]
            value = tuple(rng.choice(choices) for _ in range(function._op.output_count))
        elif name in ARRAYS and arrays and rng.random() < 0.3:
            value = rng.choice([np.asarray, np.transpose, np.flip])(rng.choice(arrays))
        elif name in ARRAYS:
            value = random_array(rng, shape, np.dtype(bool) if name == "where" else dtype)
            arrays.append(value)
        else:
            value = rng.choice(fastact.names() if name == "activation" else NUMBERS)
        if parameter.kind is parameter.POSITIONAL_ONLY:
            positional.append(value)
        else:
            named[name] = value
    return function, positional, named


def as_tuple(value):
    return value if isinstance(value, tuple) else (value,)


@pytest.mark.parametrize("seed", range(4))
def test_a_call_succeeds_or_is_refused_with_out_untouched(backend, seed):
    rng, succeeded, calls = random.Random(seed), 0, effort(4000)
    for _ in range(calls):
        function, positional, named = random_call(rng)
        outs = as_tuple(named.get("out"))
        arrays = [out for out in outs if isinstance(out, np.ndarray)]
        before = [out.tobytes() for out in arrays]
        try:
            result = function(*positional, **named)
        except REFUSALS:
            assert [out.tobytes() for out in arrays] == before, (function, positional, named)
        else:
            for out, got in zip(outs, as_tuple(result), strict=False):
                assert out is None or got is out
            succeeded += 1
    assert succeeded > calls / 3


def malloc_bytes_in_use():
    """The resident size would also count freed memory, which wanders by a megabyte."""

    class Mallinfo(ctypes.Structure):
        _fields_ = (("counts", ctypes.c_int * 10),)

    mallinfo = ctypes.CDLL(None).mallinfo
    mallinfo.restype = Mallinfo
    counts = mallinfo().counts
    return counts[4] + counts[7]  # in mapped blocks, and on the heap


@pytest.mark.slow
@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="asks glibc's malloc")
def test_a_million_calls_leak_nothing():
    rng = random.Random(0)
    calls = [random_call(rng) for _ in range(2000)]
    watched = [value for _, positional, named in calls for value in (*positional, *named.values())]
    watched = [value for value in watched if isinstance(value, np.ndarray)] + DTYPES

    def after(rounds):
        for _ in range(rounds):
            for function, positional, named in calls:
                with contextlib.suppress(*REFUSALS):
                    function(*positional, **named)
        gc.collect()
        return (
            np.array([sys.getrefcount(value) for value in watched]),
            sys.getallocatedblocks(),
            malloc_bytes_in_use(),
        )

    references, blocks, in_use = after(20)
    later_references, later_blocks, later_in_use = after(500)
    assert np.array_equal(later_references, references)
    assert later_blocks - blocks < 250  # one leaking call would leave 500
    assert later_in_use - in_use < 1_000_000
