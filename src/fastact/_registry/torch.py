"""The names and keywords of torch.nn.functional."""

from typing import Any

import numpy as np

from .meanings import (
    REQUIRED,
    Meaning,
    Own,
    alias,
    bare,
    require,
    same,
)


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
