"""The names and keywords of torch.nn.functional, and a few of torch itself."""

from typing import Any

import numpy as np

from .._functions.logistic import logit
from .meanings import (
    REQUIRED,
    Composite,
    Meaning,
    Own,
    Translation,
    alias,
    bare,
    by,
    one_number,
    over_last,
    require,
    same,
)


def torch_norm(op: str, **other_defaults: Any) -> Meaning:
    return Meaning(
        {"normalized_shape": REQUIRED} | same(op, "axis", **other_defaults).defaults,
        lambda normalized_shape, **parameters: over_last(op, normalized_shape, parameters),
    )


def torch_logit(eps: float | None = None) -> Translation:
    if eps is None:
        return "logit", {}
    low = one_number("logit", "eps", eps)
    return Composite(lambda x: logit(np.where(x < low, low, np.where(x > 1 - low, 1 - low, x))))


def torch_normalize(p: float = 2.0, dim: Any = 1, eps: float = 1e-12) -> Own:
    require(p == 2, f"normalize: p must be 2, not {p!r}")
    return "normalize", {"axis": dim, "eps": eps}


def with_inplace(meaning: Meaning) -> Meaning:
    def translate(inplace: bool, **parameters: Any) -> Translation:
        require(not inplace, "inplace must be False; to work in place, call act(x, out=x)")
        return meaning.translate(**parameters)

    return Meaning(meaning.defaults | {"inplace": False}, translate)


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
    **bare("identity trunc asinh acosh atanh erfinv"),
    "logit": by(torch_logit),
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
    "normalize": by(torch_normalize),
}
