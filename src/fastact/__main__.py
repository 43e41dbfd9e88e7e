"""`python -m fastact`: what is installed, and a short race against plain NumPy."""

import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fastact

_Array = NDArray[np.float32]


def _softmax(x: _Array, out: _Array) -> Any:
    np.exp(np.subtract(x, x.max(-1, keepdims=True), out=out), out=out)
    return np.divide(out, out.sum(-1, keepdims=True), out=out)


def _layer_norm(x: _Array, out: _Array) -> Any:
    np.subtract(x, x.mean(-1, keepdims=True), out=out)
    return np.divide(out, np.sqrt(np.square(out).mean(-1, keepdims=True) + 1e-5), out=out)


def _gelu_tanh(x: _Array, out: _Array) -> Any:
    return np.multiply(0.5 * x, 1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x)), out=out)


_RACES: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "relu6": (fastact.relu6, lambda x, out: np.clip(x, 0, 6, out=out)),
    "exp": (fastact.exp, np.exp),
    "tanh": (fastact.tanh, np.tanh),
    "silu": (fastact.silu, lambda x, out: np.divide(x, 1 + np.exp(-x), out=out)),
    "gelu, tanh form": (partial(fastact.gelu, approximate="tanh"), _gelu_tanh),
    "softplus": (fastact.softplus, lambda x, out: np.log1p(np.exp(x, out=out), out=out)),
    "softmax": (fastact.softmax, _softmax),
    "layer_norm": (fastact.layer_norm, _layer_norm),
}


def _milliseconds(function: Callable[..., Any], x: _Array, out: _Array, threads: int) -> float:
    fastact.set_num_threads(threads)
    return 1e3 * min(timeit.repeat(partial(function, x, out=out), number=1, repeat=25))


def _main() -> None:
    threads = fastact.get_num_threads()
    print(f"fastact {fastact.__version__}")
    print(f"back end: {fastact.backend()} (this CPU runs {', '.join(fastact.backends())})")
    print(f"threads: {threads}\n")
    x = np.random.default_rng(0).uniform(-4, 4, (1024, 1024)).astype(np.float32)
    out = np.empty_like(x)
    print(f"Milliseconds for {x.size:,} float32 values, both on one thread")
    threaded = f"   fastact on {threads} threads" if threads > 1 else ""
    print(f"{'':16}{'NumPy':>9}{'fastact':>9}{'speed-up':>10}{threaded}")
    for name, contestants in _RACES.items():
        ours, numpy = (_milliseconds(function, x, out, 1) for function in contestants)
        row = f"{name:16}{numpy:9.2f}{ours:9.2f}{numpy / ours:9.1f}x"
        if threaded:
            row += f"{_milliseconds(contestants[0], x, out, threads):{len(threaded)}.2f}"
        print(row)


if __name__ == "__main__":
    _main()
