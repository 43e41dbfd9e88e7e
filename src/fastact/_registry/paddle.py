"""The op types and attributes of Paddle's and Paddle-Lite's model files."""

import math
from typing import Any

import numpy as np

from .._calls.activations import unknown
from .._calls.libraries import array_in
from .._calls.shapes import Shape, axis_index, differ_in_size
from .._core import Role, axis_number
from .meanings import (
    OWN,
    ByShape,
    Composite,
    Meaning,
    Own,
    Translation,
    alias,
    by,
    onwards,
    over_last,
    require,
    right_aligned_prelu,
    same,
)


def chosen(kind: str, key: Any, choices: dict[str, Any]) -> Any:
    if not isinstance(key, str) or key not in choices:
        raise unknown(kind, key, choices)
    return choices[key]


def paddle_prelu(alpha: Any, mode: str = "all", data_format: str = "NCHW") -> Own:
    channels = chosen("data_format", data_format, {"NCHW": 1, "NHWC": -1})
    slopes = array_in("prelu", alpha, Role.WEIGHT)
    require(
        mode != "all" or slopes.size == 1, f"prelu: mode 'all' takes 1 alpha, not {slopes.size}"
    )
    by_mode = {
        "all": ("prelu", {"weight": slopes}),
        "channel": ("prelu", {"weight": slopes.ravel(), "axis": channels}),
        "element": right_aligned_prelu(slopes),
    }
    own: Own = chosen("mode", mode, by_mode)
    return own


def paddle_gelu(approximate: bool = False) -> Own:
    require(approximate in (False, True), f"gelu: approximate must be a bool, not {approximate!r}")
    return "gelu", {"approximate": "tanh" if approximate else "none"}


def paddle_mish(threshold: float = 20.0) -> Own:
    require(threshold >= 20, f"mish: threshold must be 20 or more, not {threshold!r}")
    return "mish", {}


def mkldnn(op: str, parameter: str) -> Meaning:
    return by(lambda alpha=0.0: ("relu", {}) if alpha == 0 else (op, {parameter: alpha}))


def paddle_round(decimals: int = 0) -> Translation:
    """Within this range, an x that overflows when scaled is whole already."""
    require(decimals in range(-30, 31), f"round: decimals must be -30 to 30, not {decimals!r}")
    if not decimals:
        return "round", {}
    unit = 10.0 ** abs(decimals)
    if decimals < 0:
        return Composite(lambda x: np.round(x / unit) * unit)
    return Composite(lambda x: np.where(np.isinf(x * unit), np.round(x), np.round(x * unit) / unit))


def paddle_logsumexp(axis: Any = (), keepdim: bool = False, reduce_all: bool = False) -> Own:
    everything = reduce_all or not np.size(axis)
    return "logsumexp", {"axis": None if everything else axis, "keepdims": keepdim}


def shaped_like(op: str, name: str, weight: Any, row: Shape) -> Any:
    if weight.ndim > 1 or differ_in_size(weight.shape, row):
        raise ValueError(
            f"{op}: {name} of shape {weight.shape} does not fit rows of {row}, which start at "
            "begin_norm_axis; it must be flat, with a value for each element of a row"
        )
    if weight.shape == row or weight.size == row[-1]:
        return weight
    lengths = [-1 if math.isnan(n) else n for n in row]
    require(lengths.count(-1) < 2, f"{op}: a flat {name} needs all but one of a row's lengths")
    return np.asarray(weight).reshape(lengths)


def with_flat_weights(op: str, first: int | None, parameters: dict[str, Any]) -> ByShape:
    """A norm from the axis `first` on, by default 1, whose weights a model file holds flat."""
    start = 1 if first is None else axis_number(op, first)

    def fit(shape: Shape, parameters: dict[str, Any]) -> dict[str, Any]:
        row = shape[axis_index(op, start, shape) :]
        weights = {k: v for k, v in parameters.items() if k in ("weight", "bias") and v is not None}
        if first is not None:  # then a row's own shape leaves no doubt either
            weights = {k: v for k, v in weights.items() if v.shape != row}
        return parameters | {k: shaped_like(op, k, v, row) for k, v in weights.items()}

    return ByShape((op, parameters | {"axis": onwards(start)}), fit)


def paddle_layer_norm(
    scale: Any = None, bias: Any = None, epsilon: float = 1e-5, begin_norm_axis: int | None = None
) -> ByShape:
    parameters = {"weight": scale, "bias": bias, "eps": epsilon}
    return with_flat_weights("layer_norm", begin_norm_axis, parameters)


def paddle_rms_norm(
    scale: Any = None,
    epsilon: float = 1e-5,
    normalized_shape: Any = (),
    begin_norm_axis: int | None = None,
) -> Translation:
    """Newer files name the axes by their lengths, and older ones by the first."""
    parameters = {"weight": scale, "eps": epsilon}
    if np.size(normalized_shape):
        require(begin_norm_axis is None, "rms_norm: give normalized_shape or begin_norm_axis")
        return over_last("rms_norm", normalized_shape, parameters)
    if begin_norm_axis is None:
        return "rms_norm", parameters
    return with_flat_weights("rms_norm", begin_norm_axis, parameters)


AS_OURS = """abs acos asin atan ceil celu clip cos cosh elu erf erfc exp expm1 floor glu hard_shrink
hard_swish hard_tanh log log10 log1p log2 log_softmax neg reciprocal relu relu6 rsqrt selu sigmoid
sign silu sin sinh size softmax softsign sqrt square swish tan tanh tanh_shrink thresholded_relu"""
PADDLE = {
    **{op: OWN[op] for op in AS_OURS.split()},
    "layer_norm": by(paddle_layer_norm, Scale="scale", Bias="bias"),
    "rms_norm": by(paddle_rms_norm, norm_weight="scale"),
    "logsumexp": by(paddle_logsumexp),
    "round": by(paddle_round),
    "logsigmoid": alias("log_sigmoid"),
    "softshrink": alias("soft_shrink", **{"lambda": ("threshold", 0.5)}),
    "leaky_relu": alias("leaky_relu", alpha=("negative_slope", 0.02)),
    "brelu": alias("brelu", t_min=("min", 0.0), t_max=("max", 24.0)),
    "relu_clipped": alias("relu_clipped", Relu_clipped_coef=("threshold", 6.0)),
    "hard_sigmoid": same("hard_sigmoid", slope=0.2),
    "softplus": same("softplus", threshold=20.0),
    "gelu": by(paddle_gelu),
    "mish": by(paddle_mish),
    "prelu": by(paddle_prelu),
    "mkldnn_relu": mkldnn("leaky_relu", "negative_slope"),
    "mkldnn_elu": mkldnn("elu", "alpha"),
    "mkldnn_tanh": alias("tanh", alpha=(None, 0.0)),
}
