"""A fused function's reductions and row ops as ONNX nodes. Each keeps its axes.

A recipe takes the graph, a row's axes, the kernel's parameters, and its operands, with None for an
absent one. The graph has the rank and the dtype of those.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._functions.special import LOG_OF_SUM, SIGN_OF_SUM
from .._graphs.graph import Axes
from .._graphs.pages import COUNT
from ._graph import Graph
from ._recipes import norm, normalize, plain_softmax

Setting = tuple[float, ...]


def variance(g: Graph, axes: Axes, _: Setting, x: str) -> str:
    gaps = g("Sub", x, g.reduce("ReduceMean", x, axes))
    return g.reduce("ReduceMean", g("Mul", gaps, gaps), axes)


def count(g: Graph, axes: Axes, _: Setting, x: str) -> str:
    if not axes:
        return g.constant(1)
    lengths = g.unchecked("Gather", g("Shape", x), g.constant(axes, np.int64))
    return g.cast(g.unchecked("ReduceProd", lengths, keepdims=0), g.dtype)


def place(op_type: str, g: Graph, axes: Axes, _: Setting, x: str) -> str:
    """Along one axis, or else among all the elements."""
    if len(axes) == 1:
        return g(op_type, x, axis=axes[0], keepdims=1)
    flat = g(op_type, g("Reshape", x, g.constant([-1], np.int64)), axis=0, keepdims=0)
    return g.along("Unsqueeze", flat, axes)


def masked(g: Graph, scale: float, x: str, mask: str | None) -> tuple[str, str | None]:
    """The logits, and which of them count. The mask is one to add."""
    if mask is None:
        return g.times(x, scale), None
    kept = g("Greater", mask, -math.inf)
    return g("Where", kept, g("Add", g.times(x, scale), mask), -math.inf), kept


def softmax(log: bool, g: Graph, axes: Axes, setting: Setting, x: str, mask: str | None) -> str:
    logits, kept = masked(g, setting[0], x, mask)
    y = plain_softmax(g, logits, axes, log)
    return y if kept is None else g("Where", kept, y, -math.inf if log else 0)


def logsumexp(g: Graph, axes: Axes, setting: Setting, x: str, mask: str | None) -> str:
    logits, kept = masked(g, setting[0], x, mask)
    y = g.reduce("ReduceLogSumExp", logits, axes)
    if kept is None:
        return y
    is_empty = g("Less", g.reduce("ReduceSum", g.cast(kept, g.dtype), axes), 1)
    return g("Where", is_empty, -math.inf, y)


def weighted_logsumexp(g: Graph, axes: Axes, setting: Setting, x: str, weights: str) -> str:
    peak = g.reduce("ReduceMax", x, axes)
    total = g.reduce("ReduceSum", g("Mul", weights, g("Exp", g("Sub", x, peak))), axes)
    if setting[0] == SIGN_OF_SUM:
        return g("Sign", total)
    return g("Add", g("Log", total if setting[0] == LOG_OF_SUM else g("Abs", total)), peak)


def cross_entropy(g: Graph, axes: Axes, setting: Setting, x: str, target: str) -> str:
    smoothing, ignored = setting[:2]
    losses = g("Neg", plain_softmax(g, x, axes, log=True))
    mean, is_ignored = g.reduce("ReduceMean", losses, axes), g("Equal", target, ignored)
    classes = g("Expand", g("Where", is_ignored, 0, target), g("Shape", mean))
    loss = g("GatherElements", losses, g.cast(classes, np.dtype(np.int64)), axis=axes[0])
    if smoothing:
        loss = g("Add", g.times(loss, 1 - smoothing), g.times(mean, smoothing))
    return g("Where", is_ignored, 0, loss)


def weighted_norm(
    op_type: str, g: Graph, axes: Axes, setting: Setting, x: str, *weights: str | None
) -> str:
    y = norm(op_type, g, x, axes, setting[0], None)
    for operation, weight in zip(("Mul", "Add"), weights, strict=False):
        y = y if weight is None else g(operation, y, weight)
    return y


def reduction(op_type: str) -> Callable[..., str]:
    return lambda g, axes, _, x: g.reduce(op_type, x, axes)


ROW_RECIPES: dict[str, Callable[..., Any]] = {
    **{name: reduction(f"Reduce{name.title()}") for name in ("sum", "max", "min")},
    "argmax": partial(place, "ArgMax"),
    "argmin": partial(place, "ArgMin"),
    "variance": variance,
    COUNT: count,
    "softmax": partial(softmax, False),
    "log_softmax": partial(softmax, True),
    "logsumexp": logsumexp,
    "special_softmax": lambda g, axes, _, x: plain_softmax(g, x, axes, log=False),
    "special_log_softmax": lambda g, axes, _, x: plain_softmax(g, x, axes, log=True),
    "weighted_logsumexp": weighted_logsumexp,
    "cross_entropy": cross_entropy,
    "layer_norm": partial(weighted_norm, "LayerNormalization"),
    "rms_norm": partial(weighted_norm, "RMSNormalization"),
    "normalize": lambda g, axes, setting, x: normalize(g, x, axes, setting[0]),
}
