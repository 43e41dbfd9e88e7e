"""The pool gives the same bits, and is a good guest."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same_bits, effort, run_python, sanitized, uniform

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
    "tall columns": lambda x: fastact.softmax(x.reshape(-1, 100), 0),
    "layer_norm": fastact.layer_norm,
    "logsumexp": fastact.logsumexp,
    "dweight": lambda x: fastact.grad.layer_norm(x[::-1], x, x[0, 0], x[0, 1])[1],
    "dbias of columns": lambda x: fastact.grad.layer_norm(x, x, None, x[0, :, :1], axis=1)[2],
    "dweight of groups": lambda x: fastact.grad.rms_norm(x, x, x[0, :, :1])[1],
    "loss": lambda x: fastact.grad.cross_entropy(1.0, x, x.argmax(-1)),
}
PRELUDE = """
        import os, sys, threading, time
        from pathlib import Path
        import numpy as np
        import fastact
        x = np.linspace(-4, 4, 1_000_000, dtype=np.float32)
        fastact.set_num_threads(1)
        expected = fastact.gelu(x)
        fastact.set_num_threads(3)
        def right(): return np.array_equal(fastact.gelu(x), expected)
        def about(task, what): return Path(f"/proc/self/task/{task}/{what}").read_text()
        def workers():
            tasks = sorted(map(int, os.listdir("/proc/self/task")))
            return [task for task in tasks if about(task, "comm") == "fastact\\n"]
        def activity(tasks): return [about(task, "schedstat") for task in tasks]
        def settled(tasks):
            for _ in range(50):
                then = activity(tasks)
                time.sleep(0.2)
                if activity(tasks) == then:
                    return True
        def address_space():
            return int(about(os.getpid(), "statm").split()[0]) * os.sysconf("SC_PAGESIZE")
"""
on_linux = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs /proc and two CPUs"
)
# gcc's AddressSanitizer keeps malloc's locks across a fork. A child can hang on one if another
# thread was allocating, as it does in the pool's first call.
MALLOC_SURVIVES_FORK = "address" not in os.environ.get("SANITIZE", "")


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
        print(len(workers()), right())
        print(len(workers()), settled(workers()))
    """
    assert run_python(PRELUDE + code) == "0 True\n2 True"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_a_child_forked_in_the_middle_of_a_call():
    code = f"""
        if not {MALLOC_SURVIVES_FORK}:
            assert right() and settled(workers())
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


@on_linux
@pytest.mark.skipif(not MALLOC_SURVIVES_FORK, reason="AddressSanitizer's malloc may hang a child")
def test_a_child_forked_as_the_pool_starts_gets_workers_of_its_own():
    """As few as one fork in fifty lands in that moment."""
    code = f"""
        def in_child(check):
            if not (child := os.fork()):
                os._exit(0 if check() else 1)
            return os.waitpid(child, 0)[1] == 0
        def race():
            threading.Thread(target=fastact.gelu, args=[x]).start()
            return in_child(lambda: right() and len(workers()) == 2)
        print(all(in_child(race) for _ in range({effort(200)})))
    """
    assert run_python(PRELUDE + code, PYTHONWARNINGS="ignore") == "True"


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


@on_linux
@sanitized
def test_it_runs_serially_if_no_thread_can_start():
    code = """
        import resource
        out = np.empty_like(x)
        resource.setrlimit(resource.RLIMIT_AS, (address_space() + 200_000, resource.RLIM_INFINITY))
        fastact.gelu(x, out=out)
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
        print(np.array_equal(out, expected), len(workers()), right(), len(workers()))
    """
    assert run_python(PRELUDE + code) == "True 0 True 2"


@on_linux
def test_a_job_wakes_only_the_workers_that_it_can_use():
    code = """
        fastact.set_num_threads(12)
        right()
        first, *others = workers()
        settled(workers())
        then = activity(others)
        fastact.set_num_threads(2)
        print(len(others), all(right() for _ in range(20)), activity(others) == then)
    """
    assert run_python(PRELUDE + code) == "10 True True"


@on_linux
@sanitized
def test_a_thousand_workers_fit_in_a_small_address_space():
    code = """
        many = np.broadcast_to(np.float32(1), (2, 10**7))
        fastact.set_num_threads(1024)
        used = address_space()
        fastact.grad.power(many, many, many[:1, :1])
        print(len(workers()), (address_space() - used) / 1024 < 1_000_000)
    """
    assert run_python(PRELUDE + code) == "1023 True"


@on_linux
def test_workers_stay_within_the_callers_cpus():
    code = """
        cpus = os.sched_getaffinity(0)
        right()
        print(all(os.sched_getaffinity(worker) < cpus for worker in workers()))
        for cpu in sorted(cpus)[:2]:
            os.sched_setaffinity(0, [cpu])
            settled(workers())
            then = activity(workers())
            print(right(), activity(workers()) == then)
    """
    assert run_python(PRELUDE + code) == "True\nTrue True\nTrue True"
