"""Fused functions with reductions, as a user writes them in NumPy.

NumPy and JAX get the same text. numba gets the loops that its users would write by hand.
`python benchmarks/reductions.py` measures and records them all; with a word, it just prints those
whose names hold that.
"""

import math
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np
import timing
from page import replace_section, table, times
from peers import jax, jitted, jnp

import fastact

by_hand = numba.njit(fastmath=True, error_model="numpy")
ONE, EPS = np.float32(1), np.float32(1e-5)


def likelihood(xp: Any, x: Any, mean: Any, sigma: Any) -> Any:
    return xp.sum(-0.5 * ((x - mean) / sigma) ** 2 - xp.log(sigma) - 0.5 * math.log(2 * math.pi))


@by_hand
def likelihood_loops(x: Any, mean: Any, sigma: Any) -> Any:
    total = 0.0
    for k in range(x.size):
        total -= 0.5 * ((x[k] - mean[k]) / sigma[k]) ** 2 + np.log(sigma[k])
    return total - x.size * 0.5 * math.log(2 * math.pi)


def cross_entropy(xp: Any, z: Any, y: Any) -> Any:
    return xp.mean(xp.maximum(z, 0) - z * y + xp.log1p(xp.exp(-xp.abs(z))))


@by_hand
def cross_entropy_loops(z: Any, y: Any) -> Any:
    total = 0.0
    for k in range(z.size):
        total += max(z[k], ONE - ONE) - z[k] * y[k] + np.log1p(np.exp(-abs(z[k])))
    return total / z.size


def softmax(xp: Any, x: Any) -> Any:
    weights = xp.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


@by_hand
def softmax_loops(x: Any) -> Any:
    y = np.empty_like(x)
    for row in range(len(x)):
        peak, total = x[row].max(), ONE - ONE
        for k in range(x.shape[1]):
            y[row, k] = np.exp(x[row, k] - peak)
            total += y[row, k]
        for k in range(x.shape[1]):
            y[row, k] /= total
    return y


def layer_norm(xp: Any, x: Any, residual: Any, gain: Any, offset: Any) -> Any:
    h = x + residual
    gaps = h - h.mean(-1, keepdims=True)
    return gaps / xp.sqrt((gaps**2).mean(-1, keepdims=True) + 1e-5) * gain + offset


@by_hand
def layer_norm_loops(x: Any, residual: Any, gain: Any, offset: Any) -> Any:
    y, length = np.empty_like(x), x.shape[1]
    for row in range(len(x)):
        mean = squares = ONE - ONE
        for k in range(length):
            y[row, k] = x[row, k] + residual[row, k]
            mean += y[row, k]
        mean /= np.float32(length)
        for k in range(length):
            squares += (y[row, k] - mean) ** 2
        scale = ONE / np.sqrt(squares / np.float32(length) + EPS)
        for k in range(length):
            y[row, k] = (y[row, k] - mean) * scale * gain[k] + offset[k]
    return y


def batch_norm(xp: Any, x: Any, gain: Any, offset: Any) -> Any:
    mean, variance = x.mean((0, 2, 3), keepdims=True), x.var((0, 2, 3), keepdims=True)
    return xp.maximum((x - mean) / xp.sqrt(variance + 1e-5) * gain + offset, 0)


@by_hand
def batch_norm_loops(x: Any, gain: Any, offset: Any) -> Any:
    planes = x.reshape(*x.shape[:2], -1)
    y, count = np.empty_like(planes), np.float32(x.size // x.shape[1])
    for channel in range(x.shape[1]):
        mean = squares = ONE - ONE
        for image in range(len(x)):
            for k in range(planes.shape[2]):
                mean += planes[image, channel, k]
        mean /= count
        for image in range(len(x)):
            for k in range(planes.shape[2]):
                squares += (planes[image, channel, k] - mean) ** 2
        scale, shift = gain[channel, 0, 0] / np.sqrt(squares / count + EPS), offset[channel, 0, 0]
        for image in range(len(x)):
            for k in range(planes.shape[2]):
                y[image, channel, k] = max((planes[image, channel, k] - mean) * scale + shift, 0)
    return y.reshape(x.shape)


def cosine(xp: Any, a: Any, b: Any) -> Any:
    return (a * b).sum(1) / (xp.linalg.norm(a, axis=1) * xp.linalg.norm(b, axis=1))


@by_hand
def cosine_loops(a: Any, b: Any) -> Any:
    y = np.empty(len(a), a.dtype)
    for row in range(len(a)):
        ab = aa = bb = ONE - ONE
        for k in range(a.shape[1]):
            ab += a[row, k] * b[row, k]
            aa += a[row, k] ** 2
            bb += b[row, k] ** 2
        y[row] = ab / (np.sqrt(aa) * np.sqrt(bb))
    return y


def density(xp: Any, grid: Any, samples: Any) -> Any:
    return xp.exp(-0.5 * ((grid[:, None] - samples) / 0.3) ** 2).sum(1)


@by_hand
def density_loops(grid: Any, samples: Any) -> Any:
    y = np.empty_like(grid)
    for row in range(len(grid)):
        total = 0.0
        for k in range(len(samples)):
            total += np.exp(-0.5 * ((grid[row] - samples[k]) / 0.3) ** 2)
        y[row] = total
    return y


class Work(NamedTuple):
    name: str
    formula: Callable[..., Any]
    loops: Callable[..., Any]
    shapes: list[Any]
    dtype: Any = np.float32
    wrt: int | None = None  # for value_and_grad

    def arrays(self) -> list[Any]:
        """Uniform in (-4, 4), but for a last one in (0.5, 1)."""
        rng, ranges = np.random.default_rng(0), [(-4, 4)] * (len(self.shapes) - 1) or [(-4, 4)]
        pairs = zip([*ranges, (0.5, 1)], self.shapes, strict=False)
        return [rng.uniform(*ends, shape).astype(self.dtype) for ends, shape in pairs]


ROWS, IMAGES, CHANNELS = (1024, 768), (8, 64, 56, 56), (64, 1, 1)
WORKS = [
    Work(
        "A Gaussian log-likelihood, 10^6 float64",
        likelihood,
        likelihood_loops,
        [10**6] * 3,
        float,
        1,
    ),
    Work(
        "The mean binary cross-entropy, 10^6",
        cross_entropy,
        cross_entropy_loops,
        [10**6] * 2,
        wrt=0,
    ),
    Work(f"softmax spelt out, {ROWS}", softmax, softmax_loops, [ROWS]),
    Work(
        f"A residual sum and layer norm, {ROWS}",
        layer_norm,
        layer_norm_loops,
        [ROWS, ROWS, 768, 768],
    ),
    Work(
        f"Batch norm and relu, {IMAGES}", batch_norm, batch_norm_loops, [IMAGES, CHANNELS, CHANNELS]
    ),
    Work("Cosine similarity by rows, (250000, 4)", cosine, cosine_loops, [(250_000, 4)] * 2),
    Work(
        "A Gaussian kernel's sums, (2000, 2000) float64", density, density_loops, [2000] * 2, float
    ),
]


def values(work: Work) -> dict[str, Callable[[], Any]]:
    arrays, in_numpy = work.arrays(), partial(work.formula, np)
    runs = {
        "fastact": partial(fastact.fuse(in_numpy, strict=True), *arrays),
        "NumPy": partial(in_numpy, *arrays),
        "JAX": jitted(partial(work.formula, jnp), *arrays),
        "numba": partial(work.loops, *arrays),
    }
    exact = in_numpy(*(array.astype(float) for array in arrays))
    for name, run in runs.items():
        np.testing.assert_allclose(run(), exact, 1e-4, 1e-4, err_msg=name)
    return runs


def gradients(work: Work) -> dict[str, Callable[[], Any]]:
    arrays, fused = work.arrays(), fastact.fuse(partial(work.formula, np))
    compiled = jax.jit(jax.value_and_grad(partial(work.formula, jnp), work.wrt))
    on_device = [jnp.array(array) for array in arrays]
    runs = {
        "fastact": partial(fused.value_and_grad, *arrays, wrt=work.wrt),
        "JAX": lambda: jax.block_until_ready(compiled(*on_device)),
    }
    for ours, theirs in zip(*(run() for run in runs.values()), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-4, 1e-4 * abs(ours).max())
    return runs


def measure(runs: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """fastact's milliseconds, then each peer's time over that. The median of three races."""
    races = [timing.race(runs) for _ in range(3)]
    ratios = {name: statistics.median(r[name] / r["fastact"] for r in races) for name in runs}
    return ratios | {"fastact": 1e3 * statistics.median(race["fastact"] for race in races)}


def row_of(name: str, figures: dict[str, float]) -> list[str]:
    peers = (times(figures[peer]) if peer in figures else "" for peer in ("NumPy", "JAX", "numba"))
    return [name, f"{figures['fastact']:.2f}" if "fastact" in figures else "", *peers]


def rows_for(works: list[Work]) -> Iterator[list[str]]:
    measured = [measure(values(work)) for work in works]
    yield from (row_of(work.name, m) for work, m in zip(works, measured, strict=True))
    peers = measured[0].keys() - {"fastact"}
    yield row_of(
        "Geometric mean", {p: statistics.geometric_mean(m[p] for m in measured) for p in peers}
    )
    for work in works:
        if work.wrt is not None:
            yield row_of(f"{work.name}, `value_and_grad`", measure(gradients(work)))


def report(works: list[Work]) -> str:
    return table(["Work", "ms", "NumPy", "JAX", "numba"], rows_for(works))


def record() -> None:
    replace_section("reductions", report(WORKS))


if __name__ == "__main__":
    if words := sys.argv[1:]:
        print(report([work for work in WORKS if any(word in work.name for word in words)]))
    else:
        record()
