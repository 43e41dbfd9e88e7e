"""A hash of every op's results. Running this file prints them, for fingerprints.txt.

The inputs come from integers and exact arithmetic, so they are the same everywhere.
"""

import hashlib
import random

import numpy as np
from precision import DTYPES
from random_programs import as_fused, random_program
from reference import CASES, SPECIAL
from support import bits, cast, specials

import fastact
from fastact import grad, special


def inputs(dtype):
    """Values of every size, and a matrix of ordinary ones."""
    rng = np.random.default_rng(0)
    ordinary = rng.integers(-(2**52), 2**52, (40, 150)) * 2.0**-49
    if dtype.itemsize == 2:
        return np.arange(2**16).astype(np.uint16).view(dtype), cast(ordinary, dtype)
    anything = np.frombuffer(rng.bytes(6000 * dtype.itemsize), dtype)
    scaled = np.ldexp(ordinary, rng.integers(-6, 9, ordinary.shape))
    parts = [specials(dtype), anything, cast(scaled, dtype).ravel(), cast(ordinary, dtype).ravel()]
    return np.concatenate(parts), cast(ordinary, dtype)


def row_results(x):
    y, mask = x[::-1], np.signbit(x[0])
    for op in ("softmax", "log_softmax"):
        for options in ({}, {"axis": 0}, {"scale": 9.3, "mask": y}, {"mask": mask}):
            act = fastact.get(op, **options)
            yield f"{op} {list(options)}", (act(x), act.backward(y, x), act.backward(y, y=act(x)))
    yield "logsumexp", (fastact.logsumexp(x), fastact.logsumexp(x, 0), fastact.logsumexp(x, None))
    yield "norms", (fastact.layer_norm(x, y[0], y[1]), fastact.rms_norm(x, y[0]))
    yield "norms' gradients", (*grad.layer_norm(y, x, y[0], y[1]), *grad.rms_norm(y, x, y[:, :1]))
    yield "norms of columns", grad.layer_norm(y, x, y[:, :1], y[:, :1], axis=0)
    yield "normalize", (fastact.normalize(x), grad.normalize(y, x), grad.normalize(y, x, 0))
    yield "logsumexp's gradient", (grad.logsumexp(y[:, 0], x, scale=9.3, mask=mask),)
    for options in ({"target": np.arange(len(x)) % 6}, {"target": np.argmax(bits(x), -1)}):
        loss = fastact.cross_entropy(x, **options, label_smoothing=0.1)
        yield "cross_entropy", (loss, grad.cross_entropy(y[:, 0], x, **options))
    yield "special", (special.log_softmax(x, 1), *special.logsumexp(x, 1, y, return_sign=True))
    yield "glu", (fastact.glu(x, 0), grad.glu(y[: len(x) // 2], x, 0))
    for op in "add subtract multiply divide maximum minimum".split():
        for other in (y, y[0], y[:, :1]):
            yield (
                f"{op} {other.shape}",
                (getattr(fastact, op)(x, other, "mish"), *getattr(grad, op)(y, x, other, "mish")),
            )
    for op in ("prelu", "gated", "swiglu", "geglu"):
        yield op, (getattr(fastact, op)(x, y[0]), *getattr(grad, op)(y, x, y[0]))


@fastact.fuse
def further_pairs(x, y):
    return x % y, x // y, np.fmod(x, y), special.betaln(x, y), special.rel_entr(abs(x), abs(y))


def fused_results(x):
    y, rng = x[::-1], random.Random(0)
    yield "power", (fastact.power(x, y), fastact.power(abs(x), y), *grad.power(y, abs(x), y))
    yield "logaddexp", (fastact.logaddexp(x, y), *grad.logaddexp(y, x, y))
    yield "xlogy", (fastact.xlogy(x, y), special.xlog1py(x, y), *grad.xlogy(y, x, y))
    yield (
        "points",
        (
            *(f(x, y) for f in (fastact.atan2, fastact.hypot)),
            *grad.atan2(y, x, y),
            *grad.hypot(y, x, y),
        ),
    )
    pairs = further_pairs(x, y)
    yield "further pairs", (*pairs, *further_pairs.grad(pairs, x, y))
    for index in range(12):
        fused = as_fused(random_program(rng, 3, 30, 2))
        yield f"fused {index}", (*fused(x, y, x[0]), *fused.grad((x, y), x, y, x[0]))


@fastact.fuse
def reductions(x, axis):
    y = np.exp(x - x.max(axis, keepdims=True))
    spread = x.std(axis, keepdims=True)
    return y / y.sum(axis, keepdims=True), np.mean(y * spread), x.argmin(axis).astype(x.dtype)


def reduced_results(matrix):
    for shape in [(40, 150), (9001, 3), (2, 40_009), (300, 700)]:
        x = np.resize(matrix, shape)
        for axis in (0, 1, None):
            ys = reductions(x, axis)
            yield f"reductions {shape} {axis}", (*ys, reductions.grad(ys, x, axis, wrt=0))


def results(dtype):
    x, matrix = inputs(dtype)
    for case in CASES + SPECIAL:
        yield case, (case(x), case.gradient(x[::-1], x))
    pairs = np.repeat(specials(dtype), 14), np.tile(specials(dtype), 14)
    for op in "add subtract multiply divide maximum minimum prelu logaddexp xlogy".split():
        yield f"special {op}", (getattr(fastact, op)(*pairs), *getattr(grad, op)(1.0, *pairs))
    for rows in (matrix, x[:6000].reshape(-1, 50)):
        yield from fused_results(rows)
    shifted = cast(matrix.astype(float) + 2000, dtype)
    for index, rows in enumerate(
        [
            matrix,
            matrix[:, :7],
            matrix[:, :64],
            shifted,
            x[:6000].reshape(-1, 6),
            x[:6000].reshape(-1, 50),
        ]
    ):
        for name, arrays in row_results(rows):
            yield f"{name}, rows {index}", arrays
    yield from reduced_results(matrix)
    tall = np.resize(matrix, (1900, 130))  # walked in pieces
    yield "tall columns", (fastact.softmax(tall, 0), grad.log_softmax(tall, tall, 0))


def fingerprints(dtype):
    for name, arrays in results(dtype):
        digest = hashlib.sha256(b"".join(bits(array).tobytes() for array in arrays))
        yield f"{dtype} {name}: {digest.hexdigest()[:12]}"


if __name__ == "__main__":
    assert fastact.backend() != "portable", "its last bits may differ"
    print(*(line for dtype in DTYPES for line in fingerprints(dtype)), sep="\n")
