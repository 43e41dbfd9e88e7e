"""Inputs and assertions that many tests share."""

import ctypes
import mmap
import os
import subprocess
import sys
import textwrap
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from precision import DTYPES, finfo, widened
from reference import CASES, DEFAULTS, SPECIAL

import fastact
from fastact._runtime import use_backend

QUICK, BACKENDS = False, fastact.backends()  # conftest sets both
every_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)
every_case = pytest.mark.parametrize("case", CASES, ids=str)
every_kernel = pytest.mark.parametrize("case", CASES + SPECIAL, ids=str)
every_op = pytest.mark.parametrize("case", DEFAULTS, ids=str)
needs_numpy_2 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.0.0", reason="fuse promotes as NumPy 2 does"
)


def effort(full):
    return max(full // 20, 2) if QUICK else full


def each_backend():
    """For tests whose reference is too slow to compute once for each back end."""
    for name in BACKENDS:
        use_backend(name)
        yield name


def cast(values, dtype):
    with np.errstate(all="ignore"):
        return np.asarray(values, np.float64).astype(dtype)


def uniform(shape, dtype="float32", size=4, seed=0):
    return cast(np.random.default_rng(seed).uniform(-size, size, shape), dtype)


def awkward_rows(length, dtype, seed=0):
    info, rng = finfo(dtype), np.random.default_rng(seed)
    noise, top, tiny = rng.uniform(-1, 1, length), float(info.max), float(info.tiny)
    rows = [noise * size for size in (1e-3, 1, 4, 20, 110, 800, top, tiny, top**0.5, tiny**0.5)]
    rows += [noise * 3 + mean for mean in (-500, -90, 90, 1000, 2.0 ** (info.nmant - 2))]
    rows += [np.full(length, value) for value in (0, 0.1, -top, top)]
    rows += [np.where(np.arange(length) == length // 2, peak, noise) for peak in (18, 40, 100)]
    rows.append(np.where(np.arange(length) == 0, 1 + float(info.eps), 1) * 1024)
    return cast(rows, dtype)


def specials(dtype):
    info = finfo(dtype)
    sizes = np.array([0, info.smallest_subnormal, info.tiny, 1, info.max, np.inf, np.nan], float)
    return cast([*sizes, *-sizes], dtype)


def bits(array):
    """With every NaN as all ones, which is no other value's pattern."""
    array = np.asarray(array)
    unsigned = array.view(f"u{array.itemsize}")
    return np.where(np.isnan(widened(array)), ~unsigned.dtype.type(0), unsigned)


def assert_same_bits(got, expected, context=""):
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), context
    differ = bits(got) != bits(expected)
    assert not differ.any(), f"{context}: {got[differ][:4]} for {expected[differ][:4]}"


def row_or_gradient_bound(dtype):
    return 8 if dtype.itemsize > 2 else 0.51


def assert_within(bound, errors, x, context=""):
    worst = np.unravel_index(np.argmax(errors), errors.shape)
    at = np.broadcast_to(x, errors.shape)[worst]
    assert errors[worst] <= bound, f"{context}: {errors[worst]:.4g} ULP at {float(at)!r}"


def guarded(size):
    """Bytes between two pages that may not be touched."""
    size = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * mmap.PAGESIZE), np.uint8)
    for page in (memory[: mmap.PAGESIZE], memory[-mmap.PAGESIZE :]):
        address, length = ctypes.c_void_p(page.ctypes.data), ctypes.c_size_t(page.size)
        if os.name == "nt":
            before = ctypes.byref(ctypes.c_ulong())
            assert ctypes.windll.kernel32.VirtualProtect(address, length, 1, before)
        else:
            assert ctypes.CDLL(None).mprotect(address, length, 0) == 0
    return memory[mmap.PAGESIZE : -mmap.PAGESIZE]


def unaligned(array):
    memory = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    memory[...] = array
    return memory


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


# Each gives an array's values in another arrangement.
LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, -1)[..., ::2],
    "sparse": lambda a: np.repeat(np.repeat(a, 3, -1), 2, 0)[::2, ..., ::3] if a.ndim > 1 else a,
    "padded": lambda a: np.concatenate([a, a], -1)[..., : a.shape[-1]],
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "rotated": lambda a: np.moveaxis(np.moveaxis(a, 0, -1).copy(), -1, 0),
    "unaligned": unaligned,
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder()) if a.dtype.kind == "f" else a,
    "read-only": read_only,
}


sanitized = pytest.mark.skipif("SANITIZE" in os.environ, reason="the sanitizers need more room")


def without_huge_pages():
    """Linux may hand them out at any time, which adds up to 2 MB to the resident size."""
    ctypes.CDLL(None).prctl(41, *map(ctypes.c_ulong, (1, 0, 0, 0)))  # PR_SET_THP_DISABLE


def resident_bytes(field):
    return 1024 * int(Path("/proc/self/status").read_text().partition(field + ":")[2].split()[0])


def resident_growth(call):
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)  # or freed memory would be used unseen
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = resident_bytes("VmRSS")
    call()
    return resident_bytes("VmHWM") - before


def assert_close(got, expected, tolerance):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(got, expected, tolerance)


def peak_memory(call):
    """The most bytes that a call adds, after one to warm it up.

    tracemalloc is exact, but blind to C's malloc. On Linux the resident size shows that too.
    """
    call()
    tracemalloc.start()
    call()
    traced = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    if sys.platform != "linux" or "SANITIZE" in os.environ:  # which hold freed memory back
        return traced
    without_huge_pages()
    # Python maps and unmaps a megabyte now and then. What the call needs shows every time.
    return max(traced, min(resident_growth(call) for _ in range(3)))


def run_python(code, **environment):
    """What a fresh interpreter prints, given only these FASTACT and OMP settings."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("FASTACT_", "OMP_"))}
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode in (0, 1), f"crashed with {result.returncode}: {result.stderr}"
    return (result.stdout + result.stderr).strip()
