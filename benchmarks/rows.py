"""Row ops by length and direction, in float32. Each figure is the median of three races."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import timing
import torch
from page import replace_section, table, times
from scaling import values

import fastact

RAGGED = [33, 100, 197, 1000, 50_257]
LENGTHS = [2, 3, 5, 8, 13, 16, 24, 31, 32, 33, 48, 64, 100, 197, 512, 1000, 4097, 50_257, 10**6]
TALL = [(65_537, 512), (10**6, 64)]
Run = Callable[[], Any]


def with_fastact(op: str, x: Any, out: Any) -> Run:
    if op == "logsumexp":
        return partial(fastact.logsumexp, x)
    weights = values(2, x.shape[1]) if op == "layer_norm" else ()
    return partial(getattr(fastact, op), x, *weights, out=out)


def with_torch(op: str, x: Any, out: Any) -> Run:
    x, out, weights = (torch.from_numpy(a) for a in (x, out, values(2, x.shape[1])))
    if op == "softmax":
        return partial(torch.ops.aten._softmax.out, x, -1, False, out=out)
    return partial(torch.nn.functional.layer_norm, x, x.shape[1:], *weights)


def cost_of_ragged(op: str, length: int) -> float:
    """The time of a row, over that of one whose length is the next multiple of 32."""
    whole = -(-length // 32) * 32
    rows = 10**6 // whole
    memory = values(2, rows * whole)
    ragged, even = (memory[:, : rows * n].reshape(2, rows, n) for n in (length, whole))
    return timing.median_ratio(with_fastact(op, *ragged), with_fastact(op, *even))


def against_torch(op: str, length: int) -> float:
    arrays = values(2, 10**6 // length, length)
    return timing.median_ratio(with_torch(op, *arrays), with_fastact(op, *arrays))


def numpy_softmax(x: Any, out: Any) -> Any:
    np.exp(np.subtract(x, x.max(0), out=out), out=out)
    return np.divide(out, out.sum(0), out=out)


def numpy_logsumexp(x: Any, out: Any) -> Any:
    peak = x.max(0)
    return peak + np.log(np.exp(np.subtract(x, peak, out=out), out=out).sum(0))


def down_columns(shape: tuple[int, int]) -> list[float]:
    x, out = values(*shape), values(*shape)
    return [
        timing.median_ratio(partial(theirs, x, out), ours, 5)
        for theirs, ours in (
            (numpy_softmax, partial(fastact.softmax, x, 0, out=out)),
            (numpy_logsumexp, partial(fastact.logsumexp, x, 0)),
        )
    ]


def record() -> None:
    timing.pin(1)
    torch.set_num_threads(1)
    ops = ["softmax", "logsumexp", "layer_norm"]
    rows = [[f"{n:,}", *(f"{cost_of_ragged(op, n):.2f}" for op in ops)] for n in RAGGED]
    replace_section("ragged", table(["Length", *ops], rows))
    ops = ["softmax", "layer_norm"]
    rows = [[f"{n:,}", *(times(against_torch(op, n)) for op in ops)] for n in LENGTHS]
    replace_section("lengths", table(["Length", *ops], rows))
    rows = [[str(shape), *map(times, down_columns(shape))] for shape in TALL]
    replace_section("columns", table(["Shape", "softmax", "logsumexp"], rows))


if __name__ == "__main__":
    record()
