"""Each op as ONNX nodes: the opset's own operator where it fits, else its definition spelt out.

A recipe takes the graph, the input's name and the op's parameters, and returns the result's name.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._calls.shapes import check_fits, half_length, row_axes, slopes_shape
from .._core import check_mask, check_weight
from .._registry.onnx import NO_EPS, camel_case
from ._graph import FLOAT32, FLOAT64, Array, Graph, NotInOpset


def clip(g: Graph, x: str, min: float, max: float) -> str:
    """Both bounds are always given, since the defaults would clip the infinities."""
    if not g.takes_attribute("Clip", "min"):
        return g("Clip", x, min, max)
    if not g.fit(min, max):
        raise NotInOpset("Clip")
    return g("Clip", x, min=float(min), max=float(max))


def negative_part(g: Graph, x: str) -> str:
    return g("Neg", g("Relu", g("Neg", x)))


def expm1(g: Graph, x: str) -> str:
    """tanh(x / 2) (e^x + 1), which does not cancel."""
    if g.has("Expm1"):
        return g("Expm1", x)
    return g("Mul", g("Tanh", g.times(x, 0.5)), g("Add", g("Exp", x), 1))


def log1p(g: Graph, x: str) -> str:
    """log(1 + x), plus the share of what the sum rounded away."""
    if g.has("Log1p"):
        return g("Log1p", x)
    near = clip(g, x, -0.5, 1)
    rounded = g("Add", near, 1)
    lost = g("Div", g("Sub", near, g("Sub", rounded, 1)), rounded)
    return g("Add", g("Log", g("Add", x, 1)), lost)


def trunc(g: Graph, x: str) -> str:
    return g("Sub", g("Floor", g("Relu", x)), g("Floor", g("Relu", g("Neg", x))))


def logit(g: Graph, x: str) -> str:
    return g("Log", g("Div", x, g("Sub", 1, x)))


def ndtr(g: Graph, x: str) -> str:
    return g.times(g("Add", g("Erf", g.over(x, math.sqrt(2))), 1), 0.5)


def scaled_tail(g: Graph, x: str) -> str:
    """erfcx, for x >= 0. From 2 on it is Laplace's continued fraction, since 1 - Erf cancels."""
    fraction = x
    for k in range(48 if g.dtype == FLOAT64 else 14, 0, -1):
        fraction = g("Add", x, g("Div", k / 2, fraction))
    near = g("Mul", g("Exp", g("Mul", x, x)), g("Sub", 1, g("Erf", x)))
    return g("Where", g("Less", x, 2), near, g("Div", 1 / math.sqrt(math.pi), fraction))


def erfcx(g: Graph, x: str) -> str:
    tail = scaled_tail(g, g("Abs", x))
    return g("Where", g("Less", x, 0), g("Sub", g.times(g("Exp", g("Mul", x, x)), 2), tail), tail)


def log_ndtr(g: Graph, x: str) -> str:
    tail = g.times(scaled_tail(g, g.over(g("Abs", x), math.sqrt(2))), 0.5)
    exponent = g("Mul", g.times(x, -0.5), x)
    right = log1p(g, g("Neg", g("Mul", tail, g("Exp", exponent))))
    return g("Where", g("Less", x, 0), g("Add", g("Log", tail), exponent), right)


def saturated(g: Graph, x: str, integers: np.dtype[Any]) -> str:
    """Within their range, since ONNX's Cast is undefined beyond it."""
    limits = np.iinfo(integers)
    most = np.nextafter(g.dtype.type(limits.max + 1), 0, dtype=g.dtype)
    return clip(g, x, limits.min, min(float(most), limits.max))


def weighted(g: Graph, x: str, logarithm: str) -> str:
    return g("Where", g("Less", 0, g("Abs", x)), g("Mul", x, logarithm), x)


def entr(g: Graph, x: str) -> str:
    return g("Where", g("Less", x, 0), -math.inf, weighted(g, g("Neg", x), g("Log", x)))


def logaddexp(g: Graph, x: str, y: str) -> str:
    g.require(8)  # before which Max does not broadcast
    return g("Add", g("Max", x, y), g("Softplus", g("Neg", g("Abs", g("Sub", x, y)))))


def signed_like(g: Graph, x: str, y: str) -> str:
    """x, negated where y's sign bit is set. The reciprocal shows that of a zero."""
    return g("Where", g("Less", g("Add", y, g("Reciprocal", y)), 0), g("Neg", x), x)


def cbrt(g: Graph, x: str) -> str:
    return g("Mul", g("Sign", x), g("Pow", g("Abs", x), 1 / 3))


def hypot(g: Graph, x: str, y: str) -> str:
    return g("Sqrt", g("Add", g("Mul", x, x), g("Mul", y, y)))


def atan2(g: Graph, x: str, y: str) -> str:
    rise = g("Abs", x)
    angle = g("Where", g("Less", 0, rise), g("Atan", g("Div", rise, g("Abs", y))), rise)
    mirrored = g("Add", signed_like(g, g("Sub", angle, math.pi / 2), y), math.pi / 2)
    return signed_like(g, g("Where", g("Less", 0, y), angle, mirrored), x)


def fmod(g: Graph, x: str, y: str) -> str:
    return g("Mod", x, y, fmod=1)


def remainder(g: Graph, x: str, y: str) -> str:
    rest = fmod(g, x, y)
    return g("Where", g("Less", g("Mul", rest, g("Sign", y)), 0), g("Add", rest, y), rest)


def floor_divide(g: Graph, x: str, y: str) -> str:
    return g("Floor", g("Add", g("Div", g("Sub", x, remainder(g, x, y)), y), 0.5))


def rel_entr(g: Graph, x: str, y: str) -> str:
    inside = weighted(g, x, g("Log", g("Div", x, y)))
    return g("Where", g("Less", g("Min", x, y), 0), math.inf, inside)


def leaky_relu(g: Graph, x: str, negative_slope: float) -> str:
    if g.has("LeakyRelu", negative_slope):
        return g("LeakyRelu", x, alpha=negative_slope)
    return g("Add", g("Relu", x), g.times(negative_part(g, x), negative_slope))


def prelu(g: Graph, x: str, weight: Array, axis: int | None) -> str:
    slopes = weight.reshape(slopes_shape("prelu", "weight", weight.shape, g.shape, axis))
    return g("PRelu", x, g.constant(slopes))


def thresholded_relu(g: Graph, x: str, threshold: float, value: float) -> str:
    if value == 0 and g.fit(threshold):
        return g("ThresholdedRelu", x, alpha=threshold)
    return g("Where", g("Greater", x, threshold), x, value)


def shrink(g: Graph, x: str, threshold: float, bias: float) -> str:
    if g.has("Shrink", threshold):
        return g("Shrink", x, lambd=threshold, bias=bias)
    moved = g("Sub", x, g.times(g("Sign", x), bias))
    return g("Where", g("Greater", g("Abs", x), threshold), moved, 0)


def hard_sigmoid(g: Graph, x: str, slope: float, offset: float) -> str:
    if g.has("HardSigmoid", slope, offset):
        return g("HardSigmoid", x, alpha=slope, beta=offset)
    return clip(g, g("Add", g.times(x, slope), offset), 0, 1)


def hard_swish(g: Graph, x: str, threshold: float, scale: float, offset: float) -> str:
    if g.has("HardSwish") and (threshold, scale, offset) == (6, 6, 3):
        return g("HardSwish", x)
    return g("Mul", x, g.over(clip(g, g("Add", x, offset), 0, threshold), scale))


def log_sigmoid(g: Graph, x: str) -> str:
    """Softplus gets no positive argument, so not even a naive one overflows."""
    return g("Sub", negative_part(g, x), g("Softplus", g("Neg", g("Abs", x))))


def swish(g: Graph, x: str, beta: float = 1.0) -> str:
    if g.has("Swish", beta):
        return g("Swish", x, alpha=beta)
    return g("Mul", x, g("Sigmoid", g.times(x, beta)))


def gelu(g: Graph, x: str, approximate: float) -> str:
    if g.has("Gelu"):
        return g("Gelu", x, approximate="tanh" if approximate else "none")
    if approximate:
        cubic = g("Mul", x, g("Add", g.times(g("Mul", x, x), 0.044715), 1))
        swing = g("Tanh", g.times(cubic, math.sqrt(2 / math.pi)))
    else:
        swing = g("Erf", g.over(x, math.sqrt(2)))
    return g("Mul", g.times(x, 0.5), g("Add", swing, 1))


def softplus(g: Graph, x: str, beta: float, threshold: float) -> str:
    t = g.times(x, beta)
    y = g.over(g("Softplus", t), beta)
    return y if threshold == math.inf else g("Where", g("Greater", t, threshold), x, y)


def mish(g: Graph, x: str) -> str:
    return g("Mish", x) if g.has("Mish") else g("Mul", x, g("Tanh", g("Softplus", x)))


def exponential_unit(g: Graph, x: str, alpha: float, width: float) -> str:
    return g("Add", g("Relu", x), g.times(expm1(g, g.over(negative_part(g, x), width)), alpha))


def elu(g: Graph, x: str, alpha: float) -> str:
    return g("Elu", x, alpha=alpha) if g.has("Elu", alpha) else exponential_unit(g, x, alpha, 1)


def celu(g: Graph, x: str, alpha: float) -> str:
    if g.has("Celu", alpha):
        return g("Celu", x, alpha=alpha)
    return exponential_unit(g, x, alpha, alpha)


def selu(g: Graph, x: str, alpha: float, scale: float) -> str:
    if g.has("Selu", alpha, scale):
        return g("Selu", x, alpha=alpha, gamma=scale)
    return g.times(elu(g, x, alpha), scale)


def glu(g: Graph, x: str, axis: int) -> str:
    index, _ = half_length("glu", g.shape, axis)
    count = {"num_outputs": 2} if g.takes_attribute("Split", "num_outputs") else {}
    value = g("Split", x, axis=index, **count)
    g.nodes[-1].output.append(gate := f"{value}_gate")
    return g("Mul", value, g("Sigmoid", gate))


def finite_where(g: Graph, flags: Array, x: str) -> str:
    """x, with the flagged entries made finite. Short of Where, even NaN to the power 0 is 1."""
    if not flags.any():
        return x
    if g.has("Where"):
        return g("Where", g.constant(flags, bool), 0, x)
    return g("Pow", x, g.constant(~flags))


def logits(
    op: str, g: Graph, x: str, axes: tuple[int, ...], scale: float, mask: Array | None
) -> tuple[str, Array]:
    """x * scale + mask, and which rows have nothing left. Those would give NaN, so they are left
    unmasked, for the caller to blank."""
    if mask is None:
        return g.times(x, scale), np.array(False)
    check_fits(op, "mask", mask.shape, "x", g.shape)
    check_mask(op, mask)
    bias = np.where(mask, 0, -np.inf) if mask.dtype == bool else mask.astype(FLOAT64)
    bias = bias.reshape((1,) * (len(g.shape) - bias.ndim) + bias.shape)
    empty = np.asarray(np.all(bias == -np.inf, axes, keepdims=True))
    x = finite_where(g, bias == -np.inf, x)
    return g("Add", g.times(x, scale), g.constant(np.where(empty, 0, bias))), empty


def blanked(g: Graph, y: str, empty: Array, log: bool) -> str:
    if not empty.any():
        return y
    if log:
        return g("Add", y, g.constant(np.where(empty, -np.inf, 0)))
    return g("Mul", y, g.constant(~empty))


def softmax(
    g: Graph, x: str, axis: Any, scale: float, mask: Array | None, log: bool = False
) -> str:
    axes = row_axes("softmax", axis, g.shape)
    x, empty = logits("softmax", g, x, axes, scale, mask)
    return blanked(g, plain_softmax(g, x, axes, log), empty, log)


def plain_softmax(g: Graph, x: str, axes: tuple[int, ...], log: bool) -> str:
    """Below opset 13 the operator takes its axis together with all that follow."""
    first = axes[0] if axes else 0
    if axes and axes == ((first,) if g.opset >= 13 else tuple(range(first, len(g.shape)))):
        return g("LogSoftmax" if log else "Softmax", x, axis=first)
    gaps = g("Sub", x, g.reduce("ReduceMax", x, axes))
    weights = g("Exp", gaps)
    total = g.reduce("ReduceSum", weights, axes)
    return g("Sub", gaps, g("Log", total)) if log else g("Div", weights, total)


def logsumexp(g: Graph, x: str, axis: Any, keepdims: bool, scale: float, mask: Array | None) -> str:
    axes = row_axes("logsumexp", axis, g.shape)
    x, empty = logits("logsumexp", g, x, axes, scale, mask)
    empty = empty if keepdims or mask is None else empty.squeeze(axes)
    return blanked(g, g.reduce("ReduceLogSumExp", x, axes, keepdims), empty, log=True)


def normalize(g: Graph, x: str, axis: Any, eps: float) -> str:
    axes = row_axes("normalize", axis, g.shape)
    if g.has("LpNormalization") and len(axes) == 1 and eps == NO_EPS:
        return g("LpNormalization", x, axis=axes[0], p=2)
    length = g("Sqrt", g.reduce("ReduceSum", g("Mul", x, x), axes))
    least = eps and max(eps, float(np.finfo(FLOAT64 if g.dtype == FLOAT64 else FLOAT32).tiny))
    if g.opset < 8:  # where Max does not broadcast
        return g("Div", x, g("Add", g("Relu", g("Sub", length, least)), least))
    return g("Div", x, g("Max", length, least))


def norm(
    op_type: str,
    g: Graph,
    x: str,
    axis: Any,
    eps: float,
    weight: Array | None,
    bias: Array | None = None,
) -> str:
    axes = row_axes(op_type, axis, g.shape)
    check_weight(op_type, weight, g.shape)
    for name, array in (("weight", weight), ("bias", bias)):
        check_fits(op_type, name, getattr(array, "shape", ()), "x", g.shape)
    # The operators take the last axes, and compute in float32. Runtimes want one weight for each
    # element of a row.
    row = g.shape[axes[0] :] if axes else ()
    per_element = all(array is None or array.shape == row for array in (weight, bias))
    whole = 0 < len(row) == len(axes) and math.prod(row) > 0
    if g.has(op_type) and g.dtype != FLOAT64 and per_element and whole:
        arrays = [np.ones(row) if weight is None else weight, *([] if bias is None else [bias])]
        return g(op_type, x, *map(g.constant, arrays), axis=-len(row), epsilon=eps)
    if op_type == "LayerNormalization":
        x = g("Sub", x, g.reduce("ReduceMean", x, axes))
    y = g("Div", x, g("Sqrt", g("Add", g.reduce("ReduceMean", g("Mul", x, x), axes), eps)))
    y = y if weight is None else g("Mul", y, g.constant(weight))
    return y if bias is None else g("Add", y, g.constant(bias))


def operator(op: str) -> Callable[..., str]:
    return lambda g, x: g(camel_case(op), x)


OPERATORS = "abs neg sign floor ceil round sqrt reciprocal exp log erf relu sigmoid softsign size"
OPERATORS += " sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh identity"
SPELT_OUT: list[Callable[..., str]] = [clip, expm1, log1p, leaky_relu, prelu, thresholded_relu]
SPELT_OUT += [hard_sigmoid, hard_swish, log_sigmoid, swish, gelu, softplus, mish, elu, celu, selu]
SPELT_OUT += [trunc, logit, ndtr, entr, logaddexp, glu, softmax, logsumexp, normalize]
SPELT_OUT += [cbrt, hypot, atan2, fmod, remainder, floor_divide, rel_entr, erfcx, log_ndtr]
RECIPES: dict[str, Callable[..., str]] = {
    **{op: operator(op) for op in OPERATORS.split()},
    **{recipe.__name__: recipe for recipe in SPELT_OUT},
    **dict.fromkeys(("relu6", "relu_clipped"), lambda g, x, threshold: clip(g, x, 0, threshold)),
    **dict.fromkeys(("brelu", "hard_tanh"), clip),
    "hard_shrink": lambda g, x, threshold: shrink(g, x, threshold, 0.0),
    "soft_shrink": lambda g, x, threshold: shrink(g, x, threshold, threshold),
    "silu": swish,
    "tanh_shrink": lambda g, x: g("Sub", x, g("Tanh", x)),
    "square": lambda g, x: g("Mul", x, x),
    "rsqrt": lambda g, x: g("Reciprocal", g("Sqrt", x)),
    "log2": lambda g, x: g.over(g("Log", x), math.log(2)),
    "log10": lambda g, x: g.over(g("Log", x), math.log(10)),
    "erfc": lambda g, x: g("Sub", 1, g("Erf", x)),
    "exp2": lambda g, x: g("Pow", 2, x),
    "exp10": lambda g, x: g("Pow", 10, x),
    "cosm1": lambda g, x: g.times(g("Pow", g("Sin", g.times(x, 0.5)), 2), -2),
    "copysign": lambda g, x, y: signed_like(g, g("Abs", x), y),
    "xlogy": lambda g, x, y: weighted(g, x, g("Log", y)),
    "xlog1py": lambda g, x, y: weighted(g, x, log1p(g, y)),
    "log_softmax": lambda g, x, **parameters: softmax(g, x, **parameters, log=True),
    "layer_norm": lambda g, x, **parameters: norm("LayerNormalization", g, x, **parameters),
    "rms_norm": lambda g, x, **parameters: norm("RMSNormalization", g, x, **parameters),
}


def recipe_for(op: str) -> Callable[..., str]:
    if op not in RECIPES:
        raise NotInOpset(camel_case(op))
    return RECIPES[op]
