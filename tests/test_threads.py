"""The pool gives the same bits, and is a good guest."""

import os
import platform
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same_bits, effort, run_python, uniform

import fastact

CALLS = {
    "gelu": fastact.gelu,
    "strided": lambda x: fastact.mish(x[::-1, :, 1:]),
    "ufunc": lambda x: fastact.gelu(x, out=np.empty_like(x), where=np.True_),
    "fused": lambda x: fastact.add(x, x[0, 0], "gelu"),
    "gradient": lambda x: fastact.grad.gelu(x, x),
    "leading sum": lambda x: fastact.grad.add(x, x, x[0, 0], "gelu")[1],
    "trailing sum": lambda x: fastact.grad.add(x, x, x[:, :1, :1], "gelu")[1],
    "softmax": fastact.softmax,
    "columns": lambda x: fastact.log_softmax(x, 1),
    "layer_norm": fastact.layer_norm,
    "logsumexp": fastact.logsumexp,
}
PRELUDE = """
        import os, sys, threading, time
        import numpy as np
        def threads(): return set(os.listdir("/proc/self/task"))
        before = threads() if sys.platform == "linux" else None
        import fastact
        x = np.linspace(-4, 4, 1_000_000, dtype=np.float32)
        fastact.set_num_threads(1)
        expected = fastact.gelu(x)
        fastact.set_num_threads(3)
        def right(): return np.array_equal(fastact.gelu(x), expected)
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.mark.parametrize("dtype", ["float16", "float64"])
@pytest.mark.parametrize("name", CALLS)
def test_no_result_depends_on_the_thread_count(name, dtype):
    x = uniform((5, 300, 301), dtype)
    fastact.set_num_threads(1)
    expected = CALLS[name](x)
    for count in (2, 7):
        fastact.set_num_threads(count)
        assert_same_bits(CALLS[name](x), expected)


def test_many_callers_at_once():
    arrays = [uniform(size, seed=size) for size in range(100_000, 400_000, 50_001)]
    expected = [fastact.gelu(x).tobytes() for x in arrays]

    def call(k):
        fastact.set_num_threads(1 + k % 4)
        return fastact.gelu(arrays[k % 6]).tobytes() == expected[k % 6]

    with ThreadPoolExecutor(5) as callers:
        assert all(callers.map(call, range(effort(600))))


@on_linux
def test_workers_start_on_need_and_sleep_when_idle():
    code = """
        fastact.gelu(x[:1000])
        print(len(threads() - before), right())
        workers = threads() - before
        def named_ours(task): return open(f"/proc/self/task/{task}/comm").read() == "fastact\\n"
        workers = list(filter(named_ours, workers))
        def activity(): return [open(f"/proc/self/task/{w}/schedstat").read() for w in workers]
        def settled():
            then = activity()
            time.sleep(0.2)
            return activity() == then
        print(len(workers), any(settled() for _ in range(50)))
    """
    assert run_python(PRELUDE + code) == "0 True\n2 True"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_a_child_forked_in_the_middle_of_a_call():
    code = """
        stop = threading.Event()
        def keep_busy():
            while not stop.is_set():
                fastact.gelu(x)
        threading.Thread(target=keep_busy).start()
        statuses = []
        for _ in range(5):
            if not (child := os.fork()):
                os._exit(0 if right() and right() else 1)
            statuses.append(os.waitpid(child, 0)[1])
        stop.set()
        print(statuses, right())
    """
    assert run_python(PRELUDE + code, PYTHONWARNINGS="ignore") == "[0, 0, 0, 0, 0] True"


def test_the_interpreter_exits_in_the_middle_of_a_call():
    code = """
        import atexit
        def keep_busy():
            while True:
                fastact.gelu(x)
        threading.Thread(target=keep_busy, daemon=True).start()
        atexit.register(lambda: print(right()))
        time.sleep(0.1)
    """
    assert run_python(PRELUDE + code) == "True"


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs pthread_setattr_default_np")
def test_it_runs_serially_if_no_thread_can_start():
    code = """
        import ctypes
        libc, attributes = ctypes.CDLL(None), ctypes.create_string_buffer(256)
        libc.pthread_attr_init(attributes)
        libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(1 << 60))
        libc.pthread_setattr_default_np(attributes)
        print(right(), right(), len(threads() - before))
    """
    assert run_python(PRELUDE + code) == "True True 0"
