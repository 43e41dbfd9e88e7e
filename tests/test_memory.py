"""What a call needs beyond its results, and what it does when it cannot get that."""

import mmap
import sys

import numpy as np
import pytest
from support import peak_memory, run_python, sanitized

import fastact
from fastact import grad

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@on_linux
@sanitized
def test_the_gauge_sees_memory_that_python_does_not_trace():
    assert peak_memory(lambda: np.frombuffer(mmap.mmap(-1, 4_000_000), "u1").fill(1)) > 3_000_000


@pytest.mark.parametrize("dtype", ["float16", "float32", ">f4", "int16"])
@pytest.mark.parametrize("view", [np.asarray, np.transpose, lambda a: a[::-1, ::2]])
def test_no_hidden_copy(dtype, view):
    fastact.set_num_threads(1)
    x = view(
        np.ones((1000, 2000), dtype)[:, :1000]
        if view is np.transpose
        else np.ones((1000, 2000), dtype)
    )
    out = x if x.dtype.kind == "f" else np.ones_like(x, float)
    row, keep = x[0].copy(), np.ones(x.shape[1], bool)
    half = np.ones((len(x), x.shape[1] // 2), np.int8)
    cube, cube_out = (a.reshape(10, 100, -1) for a in (x, out))
    calls = [
        lambda: fastact.gelu(x, out=out),
        lambda: fastact.gelu(x, out=out, where=keep),
        lambda: fastact.gelu(x, out=out, dtype=np.float64),
        lambda: fastact.add(x, row, "gelu", out=out),
        lambda: fastact.swiglu(x, x, out=out),
        lambda: grad.gelu(x, x, out=out),
        lambda: grad.glu(half, x, out=out),
        lambda: grad.glu(1.0, cube, 1, out=cube_out),
        lambda: grad.multiply(x, x[:, :1], row.astype(float), "tanh"),
        lambda: fastact.softmax(x, mask=keep, out=out),
        lambda: fastact.softmax(x, 0, out=out),
        lambda: fastact.softmax(cube[:, :5], (0, 1), mask=keep, out=cube_out[:, :5]),
        lambda: fastact.layer_norm(x, row, row, out=out),
        lambda: fastact.logsumexp(x, dtype=np.float64),
    ]
    for index, call in enumerate(calls):
        assert peak_memory(call) < 1_000_000, index
    result = x.size * out.itemsize
    assert peak_memory(lambda: grad.add(x, x, row.astype(float), "relu")) < result + 1_000_000


def test_axes_of_length_one_do_not_hide_that_out_is_the_input():
    x = np.zeros((1000, 1, 1000), "f4")
    for given, out in ((x, x[None]), (x[:, 0][:, None], x), (x[::2], x[None, None, ::2])):
        assert peak_memory(lambda a=given, b=out: fastact.exp(a, out=b)) < 1_000_000
        assert peak_memory(lambda a=given, b=out: fastact.add(1, a, out=b)) < 1_000_000
    y = np.arange(3.0)
    assert fastact.neg(y, out=y[None]).tolist() == [[0, -1, -2]]


ROW_CALLS = {
    "one row": ((1, 10**7), "fastact.logsumexp(x)"),
    "one row in place": ((1, 10**7), "fastact.softmax(x, out=x)"),
    "ten vocabularies": ((64, 502_570), "fastact.log_softmax(x, scale=2, mask=keep, out=x)"),
    "a vocabulary": ((640, 50_257), "grad.softmax(x, x, mask=keep, out=x)"),
    "a norm": ((64, 502_570), "fastact.layer_norm(x, keep, keep, out=x)"),
    "tall columns": ((32_768, 1024), "fastact.softmax(x, 0, out=x)"),
    "a gradient down columns": ((1024, 32_768), "grad.log_softmax(x, x, 0, mask=keep, out=x)"),
    "a loss": ((64, 502_570), "grad.cross_entropy(1.0, x, np.arange(64), out=x)"),
    "sums by a program": (
        (2048, 16_384),
        "grad.layer_norm(x, x, x[0] + 0, 1, out=(x, None, None))[0]",
    ),
    "slots": ((2048, 16_384), "grad.layer_norm(x, x, *x[:2] + 0, out=(x, None, None))[0]"),
    "short rows": ((4 * 10**6, 3), "grad.rms_norm(x, x, keep, out=(x, None))[0]"),
    "pairs": ((2**20, 2), "grad.layer_norm(x, x, x[:1, :1] + 0, keep, out=(x, None, None))[0]"),
    "narrow columns": ((4 * 10**6, 3), "fastact.softmax(x, 0, out=x)"),
    "a mask over two axes": ((2, 32, 700, 700), "fastact.softmax(x, (2, 3), mask=keep, out=x)"),
}


@on_linux
@sanitized
@pytest.mark.parametrize("threads", [1, 64])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("name", ROW_CALLS)
def test_a_row_op_needs_a_megabyte_for_each_thread(name, dtype, threads):
    """By the address space, which counts memory that is reserved and never touched. The workers
    are started first, on a call that needs next to nothing."""
    shape, call = ROW_CALLS[name]
    code = f"""
        import resource, numpy as np, fastact
        from fastact import grad
        x = np.ones({shape}, "{dtype}")
        keep = np.ones((len(x), 1, 1, x.shape[-1]) if x.ndim == 4 else x.shape[-1], bool)
        fastact.set_num_threads({threads})
        fastact.gelu(x, out=x)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + {threads} * 2**20, resource.RLIM_INFINITY))
        y = {call}
        print(np.isfinite(y.flat[-1]))
    """
    assert run_python(code) == "True"


@sanitized
def test_containers_run_on_a_small_stack():
    pytest.importorskip("torch"), pytest.importorskip("pandas")
    code = """
        import threading, fastact, pandas, torch
        tensor, frame = torch.ones(2, 2), pandas.DataFrame([[1.0, 2], [3, 4]])
        threading.stack_size(131072)
        threading.Thread(target=lambda: print(fastact.add(tensor, frame, "relu").shape)).start()
    """
    assert run_python(code) == "(2, 2)"


@sanitized
def test_every_kind_of_call_runs_on_a_small_stack(backend):
    code = """
        import threading, numpy as np, fastact
        from fastact import grad
        def work():
            for dtype in ("f2", "f4", ">f8", "i2"):
                x = np.ones((70, 600), dtype)
                for v in (x, x.T, x[:, :7], x[0]):
                    fastact.gelu(v), fastact.sin(v * 1e4), fastact.add(v, v, "mish", dtype="f2")
                    fastact.exp(v, out=np.ones(v.shape), where=v > 0), fastact.glu(x)
                    grad.multiply(v, v, v[0], "gelu"), fastact.layer_norm(v, v)
                    fastact.logsumexp(v), fastact.power(v, v), grad.power(v, v, v)
                    fastact.fuse(lambda a: np.sin(a * 2 + 1) / a).grad(v, v * 1.0)
                    grad.softmax(v, v, mask=v > 0), grad.log_softmax(v, v, 0)
                    grad.layer_norm(v, v, v, v[0]), grad.layer_norm(v, v, v[-1:], v[:1], axis=0)
                    grad.rms_norm(v, v, np.ones(v.shape[-1])), grad.normalize(v, v)
                    grad.cross_entropy(1.0, v, v.argmax(-1), label_smoothing=0.1)
            tall = np.ones((3000, 150), "f2")
            grad.softmax(tall, tall, 0, mask=tall), fastact.layer_norm(tall.reshape(-1))
            fastact.gelu(np.ones(10**6, "f2")), fastact.neg(x.T, out=np.ones(x.T.shape))
            inner = fastact.fuse(lambda a: fastact.add(a, 1, "gelu"))
            fastact.fuse(lambda a: fastact.fuse(lambda b: inner(b) * 2)(a) + 1)(x[0])
            print("done")
        threading.stack_size(131072)
        threading.Thread(target=work).start()
    """
    assert run_python(code, FASTACT_BACKEND=backend) == "done"


@on_linux
@sanitized
@pytest.mark.parametrize("op", ["softmax", "gelu"])
def test_running_out_of_memory_leaves_out_untouched(op):
    """Each limit lets the call get further: to the copy for the overlap, then to its scratch."""
    code = f"""
        import resource, numpy as np, fastact
        fastact.set_num_threads(1)
        a = np.linspace(-1, 1, 2_000_000, dtype="f4")
        before, expected, outcomes = a.tobytes(), fastact.{op}(a[:-1]).tobytes(), []
        for spare in range(0, 48_000_000, 500_000):
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + spare, resource.RLIM_INFINITY))
            try:
                fastact.{op}(a[:-1], out=a[1:])
            except MemoryError:
                resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
                outcomes.append("untouched" if a.data.cast("B") == before else "spoilt")
            else:
                resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
                outcomes.append("right" if a[1:].tobytes() == expected else "wrong")
                break
        print(*sorted(set(outcomes)))
    """
    assert run_python(code, MALLOC_MMAP_THRESHOLD_="65536") == "right untouched"
