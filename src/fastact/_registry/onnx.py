"""The op types and attributes of ONNX."""

import math
from typing import Any

import numpy as np

from .._core import is_real_scalar
from .meanings import (
    Composite,
    Own,
    alias,
    bare,
    by,
    onwards,
    require,
    right_aligned_prelu,
    same,
)

# LpNormalization has no eps, and yet leaves a row of zeros as it is.
NO_EPS = math.ulp(0)


def camel_case(op: str) -> str:
    return "".join(word.capitalize() for word in op.split("_"))


def onnx_gelu(approximate: str | bytes = "none") -> Own:
    text = approximate.decode() if isinstance(approximate, bytes) else approximate
    return "gelu", {"approximate": text}


def onnx_clip(min: Any = None, max: Any = None) -> Own:
    """From opset 11 the bounds are tensors of one element. If they cross, max wins."""
    low, high = (bound.item() if isinstance(bound, np.ndarray) else bound for bound in (min, max))
    crossed = is_real_scalar(low) and is_real_scalar(high) and low > high
    return "clip", {"min": high if crossed else low, "max": high}


# These two keep x where a comparison holds. Unlike fastact's own, they so give 0 for NaN, and they
# do not round the threshold to 16 bits.
def onnx_thresholded_relu(alpha: float = 1.0) -> Composite:
    twin = "thresholded_relu", {"threshold": alpha}
    return Composite(lambda x: np.where(x > float(alpha), x, 0), twin)


def onnx_shrink(lambd: float = 0.5, bias: float = 0.0) -> Composite:
    require(bias in (0, lambd), f"Shrink: bias must be 0 or lambd={lambd!r}, not {bias!r}")

    def shrink(x: Any) -> Any:
        return np.where(abs(x) > float(lambd), x - np.sign(x) * float(bias) if bias else x, 0)

    return Composite(shrink, ("soft_shrink" if bias else "hard_shrink", {"threshold": lambd}))


def onnx_logsumexp(axes: Any = (), keepdims: int = 1, noop_with_empty_axes: int = 0) -> Own:
    listed = () if axes is None else tuple(axes)
    return "logsumexp", {
        "axis": listed or (() if noop_with_empty_axes else None),
        "keepdims": keepdims,
    }


def onnx_layer_norm(
    Scale: Any = None, B: Any = None, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Own:
    return "layer_norm", {"weight": Scale, "bias": B, "axis": onwards(axis), "eps": epsilon}


def onnx_rms_norm(
    scale: Any = None, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Own:
    return "rms_norm", {"weight": scale, "axis": onwards(axis), "eps": epsilon}


def onnx_lp_norm(axis: int = -1, p: int = 2) -> Own:
    require(p == 2, f"LpNormalization: p must be 2, not {p!r}")
    return "normalize", {"axis": axis, "eps": NO_EPS}


ONNX = {
    **bare("abs neg sign floor ceil round sqrt reciprocal exp log erf size", camel_case),
    **bare("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", camel_case),
    **bare("identity expm1 log1p", camel_case),
    **bare("relu sigmoid softplus softsign mish hard_swish", camel_case),
    "LeakyRelu": alias("leaky_relu", alpha=("negative_slope", 0.01)),
    "ThresholdedRelu": by(onnx_thresholded_relu),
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
    "LpNormalization": by(onnx_lp_norm),
}
