"""A fused function has no limits: on its steps, its arrays, its calls or its threads."""

import gc
import os
import signal
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same_bits, effort, needs_numpy_2, peak_memory, uniform

import fastact
from fastact import fuse

X, Y = uniform((2, 5, 70))


def counting(x, steps):
    for k in range(steps // 2):
        x = x + 2
        x -= k % 3 - 0.0
    return x


def test_a_million_steps_run_in_bounded_memory():
    fused, steps = fuse(counting), effort(1_000_000) // 6 * 6
    fused(np.zeros(9), 20_000)
    results = []
    assert peak_memory(lambda: results.append(fused(np.zeros(9), steps))) < 2_000_000
    assert results[0].tolist() == [steps / 2] * 9


@pytest.mark.skipif(os.name != "posix", reason="needs an interval timer")
@pytest.mark.parametrize("size", [9, 1_000_000])
def test_ctrl_c_stops_an_endless_body_with_its_writes_in_order(size):
    steps, x = [], np.zeros(size)

    def endless(x):
        while True:
            x += 1
            steps.append(None)

    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            fuse(endless)(x)
    finally:
        signal.signal(signal.SIGALRM, handler)
    assert set(x) <= {len(steps), len(steps) + 1}


def test_any_number_of_arrays_and_shapes():
    def body(*xs):
        for k, x in enumerate(xs[:150]):
            x += xs[k - 1][:1]
        return sum(x[:1] for x in xs), [xs[-1] * 2 for _ in range(99)], [-x for x in xs]

    for lengths in ([7] * 200, range(1, 201)):
        ours, numpys = ([uniform(n, seed=k) for k, n in enumerate(lengths)] for _ in range(2))
        (total, same, negated), expected = fuse(body, strict=True)(*ours), body(*numpys)
        assert len(set(map(id, same))) == 99
        for got, wanted in zip(
            [total, *same, *negated, *ours],
            [expected[0], *expected[1], *expected[2], *numpys],
            strict=True,
        ):
            assert_same_bits(got, wanted)


@needs_numpy_2
def test_mixed_precisions_keep_few_arrays_at_a_time():
    def body(x):
        for _ in range(100):
            x = (x * np.float64(1.01)).astype("f4")
        return x

    x, fused = uniform(100_000), fuse(body)
    assert_same_bits(fused(x), body(x))
    assert peak_memory(lambda: fused(x)) < 4 * x.nbytes


def test_planning_takes_work_in_proportion_to_the_steps():
    """Counted in calls, which unlike time is the same on every run. Each value is used twice."""

    def calls(steps):
        def body(x):
            for _ in range(steps // 2):
                x = np.arcsinh(x) * x
            return x

        events = []
        sys.setprofile(lambda *event: events.append(None))
        fuse(body)(X), fuse(body).grad(X, X)
        sys.setprofile(None)
        return len(events)

    assert calls(1000) < 10.5 * calls(100)


@pytest.mark.slow
def test_a_million_calls_with_new_numbers_and_shapes_leak_nothing():
    fused = fuse(lambda x, y, k: (fastact.leaky_relu(x * k, k) + y, x[0], np.sort(y)))

    def sizes_after(steps):
        for step in steps:
            fused(X[::-1, : step % 70], Y[: 1 + step % 2 * 4, :1], 1.5 + step)
            if step % 50 == 0:
                fuse(lambda x: x * step).grad(1.0, [0.5, step])  # noqa: B023
        gc.collect()
        return np.array([sys.getallocatedblocks(), sys.getrefcount(X), sys.getrefcount(X.dtype)])

    before = sizes_after(range(500))
    assert np.all(sizes_after(range(500, effort(1_000_000))) - before < [200, 1, 1])


def test_plans_that_never_recur_are_forgotten():
    def body(x, number):
        for bit in f"{number:0400b}"[::-1]:
            x = x + 1 if bit == "1" else -x * 2
        return x

    fused = fuse(body)
    for number in range(20):
        fused(X, number)
    tracemalloc.start()
    for number in range(20, 20 + effort(1000)):
        fused(X, number)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 30_000_000


def test_sixteen_threads_share_one_function():
    def body(x, k):
        x += k
        return np.where(x > 0, x * k, fastact.relu6(-x, k)) + np.sort(x[0])

    fused, wide = fuse(body), np.tile(X, 40)

    def is_right(k):
        x = wide[:, : 1 + k * 37 % 2800]
        return np.array_equal(fused(x.copy(), k % 99), body(x.copy(), k % 99))

    with ThreadPoolExecutor(16) as callers:
        assert all(callers.map(is_right, range(effort(4000))))


def test_a_body_may_share_its_arrays_among_threads():
    def body(x):
        def work(k):
            for _ in range(effort(100)):
                x[k] += 1
                np.sort(x[k] * 2)

        threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    x = np.zeros((4, 30_000))
    fuse(body)(x)
    assert set(x.flat) == {effort(100)}
