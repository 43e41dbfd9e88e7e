"""What each framework's names and attributes mean, in fastact's terms."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._arithmetic import size
from ._fused import glu, prelu
from ._operands import as_array
from ._ops import FUNCTIONS, unknown
from ._rows import layer_norm, log_softmax, logsumexp, rms_norm, softmax

REQUIRED: Any = inspect.Parameter.empty
Own: TypeAlias = tuple[str, dict[str, Any]]  # one of OPS, and parameters for it

OTHER_OPS: list[Callable[..., Any]] = [prelu, glu, size]
OTHER_OPS += [softmax, log_softmax, logsumexp, layer_norm, rms_norm]
OPS = FUNCTIONS | {function.__name__: function for function in OTHER_OPS}


class Meaning(NamedTuple):
    """A name's parameters with their defaults, and what makes one of our ops of them."""

    defaults: dict[str, Any]
    translate: Callable[..., Own]


def defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    declared = inspect.signature(function).parameters
    return {key: p.default for key, p in declared.items() if key not in ("x", "out", "where")}


def alias(op: str, **theirs: tuple[str | None, Any]) -> Meaning:
    """Each of their parameters has our name for it, or None if it is idle, and their default."""
    return Meaning(
        {key: default for key, (_, default) in theirs.items()},
        lambda **given: (op, {ours: given[key] for key, (ours, _) in theirs.items() if ours}),
    )


def same(op: str, **other_defaults: Any) -> Meaning:
    defaults = defaults_of(OPS[op]) | other_defaults
    return alias(op, **{key: (key, default) for key, default in defaults.items()})


def by(translate: Callable[..., Own]) -> Meaning:
    """For the few names that take more than renaming."""
    return Meaning(defaults_of(translate), translate)


def bare(ops: str, spelling: Callable[[str], str] = str) -> dict[str, Meaning]:
    return {spelling(op): alias(op) for op in ops.split()}


def camel_case(op: str) -> str:
    return op.title().replace("_", "")


def chosen(kind: str, key: Any, choices: dict[str, Any]) -> Any:
    if not isinstance(key, str) or key not in choices:
        raise unknown(kind, key, choices)
    return choices[key]


def require(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)


def right_aligned_prelu(slope: Any) -> Own:
    return "prelu", {"weight": slope, "axis": -1 if np.ndim(slope) == 1 else None}


def paddle_prelu(alpha: Any, mode: str = "all", data_format: str = "NCHW") -> Own:
    channels = chosen("data_format", data_format, {"NCHW": 1, "NHWC": -1})
    slopes = as_array("prelu", alpha)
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


def onnx_gelu(approximate: str | bytes = "none") -> Own:
    text = approximate.decode() if isinstance(approximate, bytes) else approximate
    return "gelu", {"approximate": text}


def onnx_clip(min: Any = None, max: Any = None) -> Own:
    """From opset 11 the bounds are tensors of one element."""
    bounds = {"min": min, "max": max}
    return "clip", {k: v.item() if isinstance(v, np.ndarray) else v for k, v in bounds.items()}


def onnx_shrink(lambd: float = 0.5, bias: float = 0.0) -> Own:
    require(bias in (0, lambd), f"Shrink: bias must be 0 or lambd={lambd!r}, not {bias!r}")
    return "soft_shrink" if bias else "hard_shrink", {"threshold": lambd}


def onnx_logsumexp(axes: Any = (), keepdims: int = 1, noop_with_empty_axes: int = 0) -> Own:
    listed = () if axes is None else tuple(axes)
    return "logsumexp", {
        "axis": listed or (() if noop_with_empty_axes else None),
        "keepdims": keepdims,
    }


def onnx_layer_norm(
    Scale: Any = None, B: Any = None, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Own:
    require(axis == -1, f"LayerNormalization: axis must be -1, not {axis!r}")
    return "layer_norm", {"weight": Scale, "bias": B, "eps": epsilon}


def onnx_rms_norm(
    scale: Any = None, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Own:
    require(axis == -1, f"RMSNormalization: axis must be -1, not {axis!r}")
    return "rms_norm", {"weight": scale, "eps": epsilon}


def torch_norm(op: str, **other_defaults: Any) -> Meaning:
    def translate(normalized_shape: Any, **parameters: Any) -> Own:
        message = f"{op}: normalized_shape must have one axis, not {normalized_shape!r}"
        require(np.size(normalized_shape) == 1, message)
        return op, parameters

    return Meaning({"normalized_shape": REQUIRED} | same(op, **other_defaults).defaults, translate)


def with_inplace(meaning: Meaning) -> Meaning:
    def translate(inplace: bool, **parameters: Any) -> Own:
        require(not inplace, "inplace must be False; to work in place, call act(x, out=x)")
        return meaning.translate(**parameters)

    return Meaning(meaning.defaults | {"inplace": False}, translate)


OWN = {op: same(op) for op in OPS}

PADDLE = {op: OWN[op] for op in OPS if op not in ("log_sigmoid", "soft_shrink")} | {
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

# MNN's ROUND takes ties away from zero, so it is not fastact's round.
MNN = {
    **bare("abs neg sign floor ceil square sqrt rsqrt reciprocal exp expm1 log log1p", str.upper),
    **bare("sin cos tan asin acos atan sinh cosh tanh erf erfc sigmoid silu", str.upper),
    "BNLL": alias("softplus"),
    "HARDSWISH": alias("hard_swish"),
    "GELU": by(lambda: ("gelu", {"approximate": "tanh"})),
    "GELU_STANDARD": alias("gelu"),
}

ONNX = {
    **bare("abs neg sign floor ceil round sqrt reciprocal exp log erf size", camel_case),
    **bare("sin cos tan asin acos atan sinh cosh tanh", camel_case),
    **bare("relu sigmoid softplus softsign mish hard_swish", camel_case),
    "LeakyRelu": alias("leaky_relu", alpha=("negative_slope", 0.01)),
    "ThresholdedRelu": alias("thresholded_relu", alpha=("threshold", 1.0)),
    "HardSigmoid": alias("hard_sigmoid", alpha=("slope", 0.2), beta=("offset", 0.5)),
    "Swish": alias("swish", alpha=("beta", 1.0)),
    "Elu": same("elu"),
    "Celu": same("celu"),
    "Selu": alias("selu", alpha=("alpha", 1.6732631921768188), gamma=("scale", 1.0507010221481323)),
    "Softmax": alias("softmax", axis=("axis", -1)),
    "LogSoftmax": alias("log_softmax", axis=("axis", -1)),
    "Gelu": by(onnx_gelu),
    "Clip": by(onnx_clip),
    "Shrink": by(onnx_shrink),
    "PRelu": by(right_aligned_prelu),
    "ReduceLogSumExp": by(onnx_logsumexp),
    "LayerNormalization": by(onnx_layer_norm),
    "RMSNormalization": by(onnx_rms_norm),
}

TORCH_WITH_INPLACE = {
    **bare("relu relu6 silu mish selu"),
    **{op: same(op) for op in ("leaky_relu", "elu", "celu")},
    "hardsigmoid": alias("hard_sigmoid"),
    "hardswish": alias("hard_swish"),
    "hardtanh": alias("hard_tanh", min_val=("min", -1.0), max_val=("max", 1.0)),
    "threshold": same("thresholded_relu", threshold=REQUIRED, value=REQUIRED),
}
TORCH = {
    **{name: with_inplace(meaning) for name, meaning in TORCH_WITH_INPLACE.items()},
    **bare("sigmoid tanh softsign"),
    "gelu": same("gelu"),
    "softplus": same("softplus", threshold=20.0),
    "logsigmoid": alias("log_sigmoid"),
    "tanhshrink": alias("tanh_shrink"),
    "hardshrink": alias("hard_shrink", lambd=("threshold", 0.5)),
    "softshrink": alias("soft_shrink", lambd=("threshold", 0.5)),
    "prelu": alias("prelu", weight=("weight", REQUIRED)),
    "glu": alias("glu", dim=("axis", -1)),
    "softmax": alias("softmax", dim=("axis", REQUIRED)),
    "log_softmax": alias("log_softmax", dim=("axis", REQUIRED)),
    "layer_norm": torch_norm("layer_norm"),
    "rms_norm": torch_norm("rms_norm", eps=None),
}

DIALECTS = {"paddle": PADDLE, "mnn": MNN, "onnx": ONNX, "torch": TORCH}
