"""The method: contestants take turns, in a new order in each of several rounds.
Each keeps its best.
"""

import os
import random
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import fastact

CPUS = sorted(os.sched_getaffinity(0))


def pin(count: int) -> None:
    os.sched_setaffinity(0, CPUS[:count])
    fastact.set_num_threads(count)


@contextmanager
def threads(count: int) -> Iterator[None]:
    pin(count)
    yield
    pin(1)


def race(contestants: Mapping[str, Callable[[], Any]], rounds: int = 25) -> dict[str, float]:
    """Seconds per call. A round is a warm-up call, then two milliseconds' worth or one call."""
    best = dict.fromkeys(contestants, float("inf"))
    for index in range(rounds):
        for name, run in random.sample(list(contestants.items()), len(contestants)):
            if index >= 5 and best[name] > max(0.005, 10 * min(best.values())):
                continue  # too far behind for more rounds to matter
            start = time.perf_counter()
            run()
            calls = 1 + int(0.002 / min(time.perf_counter() - start, best[name]))
            start = time.perf_counter()
            for _ in range(calls):
                run()
            best[name] = min(best[name], (time.perf_counter() - start) / calls)
    return best


def median_ratio(first: Callable[[], Any], second: Callable[[], Any], rounds: int = 25) -> float:
    """The first's time over the second's, in the median of three races."""
    races = (race({"first": first, "second": second}, rounds) for _ in range(3))
    return statistics.median(seconds["first"] / seconds["second"] for seconds in races)
