"""What a user's type checker must say. `make test-types` runs mypy and pyright on it.

Both report an ignore that is not needed, so each line that has one must be an error.
"""
# pyright: reportUnnecessaryTypeIgnoreComment=true

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import fastact
from fastact import grad, special

Halves = NDArray[np.float16]
Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]


def results(x: Singles, wide: Doubles, counts: NDArray[np.int32], maybe: Doubles | None) -> None:
    assert_type(fastact.relu6(x), Singles)
    assert_type(fastact.relu6(x, out=wide), Doubles)
    assert_type(fastact.relu6(x, dtype=np.float16), Halves)
    assert_type(fastact.relu6(counts), Doubles)
    assert_type(fastact.relu6([1.0, 2.0]), Doubles)
    assert_type(fastact.relu6(0.5), np.float64)
    assert_type(fastact.relu6(np.float32(0.5)), np.float32)
    assert_type(fastact.leaky_relu(x, np.float32(0.5)), Singles)
    assert_type(fastact.clip(x, np.int64(1), max=None), Singles)
    assert_type(fastact.gelu(x, "tanh"), Singles)
    assert_type(fastact.add(x, x, fastact.gelu), Singles)
    assert_type(fastact.multiply(2, x, "relu"), Singles)
    assert_type(fastact.prelu(x, wide), Singles)
    assert_type(fastact.softmax(x, (0, 1), mask=wide), Singles)
    assert_type(fastact.logsumexp(x, dtype=np.float64), Doubles)
    assert_type(fastact.layer_norm(x, [1.0], out=x), Singles)
    assert_type(grad.gelu(wide, x, approximate="tanh"), Singles)
    assert_type(grad.softmax(x, x, out=wide), Doubles)
    assert_type(grad.add(x, x, wide, "relu"), tuple[Singles, Doubles])
    assert_type(grad.layer_norm(x, x, wide, axis=(1, ...)), tuple[Singles, Doubles, Any])
    assert_type(grad.rms_norm(x, x), tuple[Singles, Any])
    assert_type(grad.rms_norm(x, x, wide, out=(x, None)), tuple[Any, Any])
    assert_type(fastact.cross_entropy(x, counts, ignore_index=0), Singles)
    assert_type(fastact.get("elu", alpha=2)(x), Singles)
    assert_type(fastact.get("elu").backward(1.0, x), Singles)
    assert_type(fastact.relu.__name__, str)
    assert_type(special.expit(x), Singles)
    assert_type(special.xlogy(x, x, wide), Doubles)
    assert_type(special.softmax(x, axis=1), Singles)
    special.logsumexp(x, b=wide, return_sign=True)
    fastact.relu(x, out=maybe)


def masked(x: np.ma.MaskedArray[Any, np.dtype[np.float32]]) -> Any:
    return fastact.relu(x).mask


@fastact.fuse
def softcap(x: Singles, cap: float = 30.0) -> Any:
    return cap * np.tanh(x / cap)


def fused(x: Singles) -> None:
    softcap.grad(softcap(x, out=x), x, cap=50.0)
    assert_type(fastact.add(x, x, softcap), Singles)


def mistakes(x: Singles) -> None:
    fastact.relu6(x, treshold=3)  # type: ignore
    fastact.gelu(x, approximate="fast")  # type: ignore
    fastact.geglu(x, x, "fast")  # type: ignore
    fastact.relu(x, x)  # type: ignore
    fastact.leaky_relu(x, x)  # type: ignore
    fastact.softmax(x, dim=0)  # type: ignore
    fastact.rellu(x)  # type: ignore
    grad.relu6(x, x, treshold=3)  # type: ignore
    grad.gelu(x, x, approximate="fast")  # type: ignore
    grad.layer_norm(x, x, out=x)  # type: ignore
    special.softmax(x, mask=x)  # type: ignore
    special.logsumexp(x, weights=x)  # type: ignore
    grad.relu(x)  # type: ignore
