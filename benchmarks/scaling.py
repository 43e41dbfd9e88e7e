"""How time and memory change with the size, the values and the threads. All in float32."""

import ctypes
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timing
from threadpoolctl import threadpool_limits

import fastact

LARGE = (32_768, 1024)  # 128 MB
SIZES = [16, *(int(10 ** (k / 2)) for k in range(4, 17))]


def values(*shape: int) -> Any:
    return np.random.default_rng(0).random(shape, np.float32) * 8 - 4


def beyond_the_cache() -> dict[str, float]:
    x, bias, out = values(*LARGE), values(LARGE[1]), values(*LARGE)
    return timing.race(
        {
            "relu6": lambda: fastact.relu6(x, out=out),
            "copy": lambda: np.copyto(out, x),
            "fused": lambda: fastact.add(x, bias, "relu", out=out),
            "our two passes": lambda: fastact.relu(fastact.add(x, bias, out=out), out=out),
            "NumPy's two passes": lambda: np.maximum(np.add(x, bias, out=out), 0, out=out),
        }
    )


def unusual_values(run: Callable[[Any, Any], Callable[[], Any]], ordinary: Any) -> dict[str, float]:
    """The time on each kind of input, over that on ordinary input."""
    rng, out = np.random.default_rng(0), np.empty_like(ordinary)
    inputs = {
        "ordinary": ordinary,
        "wide": rng.normal(0, 40, out.shape),
        "zeros": np.full(out.shape, 0.0),
        "all -100": np.full(out.shape, -100.0),
        "1% NaN": np.where(rng.random(out.shape) < 0.01, np.nan, ordinary),
    }
    seconds = timing.race({name: run(x.astype(np.float32), out) for name, x in inputs.items()})
    usual = seconds.pop("ordinary")
    return {name: taken / usual for name, taken in seconds.items()}


def masked_softmax() -> dict[str, float]:
    """The time with each mask, over that with none."""
    x = values(8, 8, 128, 128)
    out, causal, padding = np.empty_like(x), np.tri(128, dtype=bool), values(8, 1, 1, 128) < 2
    softmax = partial(fastact.softmax, out=out)
    seconds = timing.race(
        {
            "plain": partial(softmax, x),
            "half of x is -inf": partial(softmax, np.where(causal, x, -np.inf)),
            "(L, L) bools": partial(softmax, x, mask=causal),
            "(L, L) floats": partial(softmax, x, mask=np.where(causal, 0, -np.inf).astype("f4")),
            "(B, 1, 1, L) bools": partial(softmax, x, mask=padding),
            "(B, 1, 1, L) finfo.min": partial(softmax, x, mask=~padding * np.finfo("f4").min),
        },
        25,
    )
    plain = seconds.pop("plain")
    return {name: taken / plain for name, taken in seconds.items()}


def on_threads(count: int, call: Callable[[], Any]) -> None:
    fastact.set_num_threads(count)
    call()


def by_size(size: int) -> dict[str, float]:
    x, out = values(size), values(size)
    runs = {"copy": partial(on_threads, 1, partial(np.copyto, out, x))}
    for op in (fastact.relu6, fastact.gelu):
        runs[op.__name__] = partial(on_threads, 1, partial(op, x, out=out))
        runs[f"{op.__name__}, two threads"] = partial(on_threads, 2, partial(op, x, out=out))
    with timing.threads(2):
        return timing.race(runs, 10 if size > 10**7 else 100 if size < 10**6 else 40)


def least_gain_over_itself(races: int) -> float:
    """What the method makes of no difference at all."""
    x, out = values(10_000), values(10_000)
    call = partial(on_threads, 1, partial(fastact.gelu, x, out=out))
    with timing.threads(2):
        results = [timing.race({"first": call, "second": call}, 100) for _ in range(races)]
    return min(seconds["first"] / seconds["second"] for seconds in results)


def after_a_matmul() -> float:
    """The gain from a second thread while OpenBLAS's own still spin: medians, not the best."""
    a, b = values(1024, 384), values(384, 1536)
    seconds: dict[int, list[float]] = {1: [], 2: []}
    with timing.threads(2), threadpool_limits(2, "blas"):
        for count in [1, 2] * 30:
            fastact.set_num_threads(count)
            x = a @ b
            x *= 0.01
            start = time.perf_counter()
            fastact.gelu(x, out=x)
            seconds[count].append(time.perf_counter() - start)
    return float(np.median(seconds[1]) / np.median(seconds[2]))


def kilobytes(field: str) -> int:
    return int(Path("/proc/self/status").read_text().partition(field + ":")[2].split()[0])


def extra_memory(rows: int) -> dict[str, int]:
    """The rise in peak resident kB during an in-place call, which counts C's allocations too."""
    x, y, row = values(rows, 1024), values(rows, 1024), values(1024)
    calls = {
        "gelu": lambda: fastact.gelu(x, out=x),
        "add a bias, gelu": lambda: fastact.add(x, row, "gelu", out=x),
        "swiglu": lambda: fastact.swiglu(y, x, out=x),
        "softmax with a mask": lambda: fastact.softmax(x, mask=row, out=x),
        "layer_norm": lambda: fastact.layer_norm(x, row, row, out=x),
        "gradient of gelu": lambda: fastact.grad.gelu(x, y, out=x),
        "NumPy's x *= np.tanh(x), for scale": lambda: np.multiply(x, np.tanh(x), out=x),
    }
    rises = {}
    for name, call in calls.items():
        call()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
        before = kilobytes("VmRSS")
        call()
        rises[name] = max(kilobytes("VmHWM") - before, 0)
    return rises
