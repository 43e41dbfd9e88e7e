"""The op types and attributes of Paddle's and Paddle-Lite's model files."""

from typing import Any

from .._calls.activations import unknown
from .._calls.libraries import array_in
from .._core import Role
from .meanings import (
    OPS,
    OWN,
    Meaning,
    Own,
    alias,
    by,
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


PADDLE = {op: OWN[op] for op in OPS if op not in ("log_sigmoid", "soft_shrink", "normalize")} | {
    **{op: same(op, "axis") for op in ("layer_norm", "rms_norm")},
    "logsumexp": same("logsumexp", "scale", "mask"),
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
