"""The `hidden_act` names of Hugging Face's configs."""

import math
from typing import Any

import numpy as np

from .._calls.libraries import array_in
from .._core import Role
from .._functions.gaussian import gelu
from .._functions.logistic import softplus
from .._functions.piecewise import relu
from .._functions.special import ndtr
from .meanings import Composite, Own, alias, bare, by, composite, fixed, one_number, require


def prelu(weight: Any = 0.25) -> Own:
    """With a single slope it is an op of one array, and so fit to be an activation."""
    if array_in("prelu", weight, Role.WEIGHT).size == 1:
        return "leaky_relu", {"negative_slope": one_number("prelu", "weight", weight)}
    return "prelu", {"weight": weight}


def laplace(mu: float = 0.707107, sigma: float = 0.282095) -> Composite:
    mu, sigma = one_number("laplace", "mu", mu), one_number("laplace", "sigma", sigma)
    require(sigma != 0, "laplace: sigma must not be 0")
    return Composite(lambda x: ndtr((x - mu) / sigma))


def sqrt_softplus(x: Any) -> Any:
    """Far to the left softplus is e^x, which underflows long before its root does."""
    return np.where(x < -40, np.exp(x / 2), np.sqrt(softplus(x)))


ALPHA_P, ALPHA_N = (math.log(math.expm1(value)) for value in (0.8, 0.3))  # before any training


def xielu(
    alpha_p: Any = ALPHA_P, alpha_n: Any = ALPHA_N, beta: Any = 0.5, eps: Any = -1e-6
) -> Composite:
    """The two alphas are as a checkpoint holds them, before their softplus."""
    right = softplus(one_number("xielu", "alpha_p", alpha_p))
    left = softplus(one_number("xielu", "alpha_n", alpha_n))
    beta, eps = one_number("xielu", "beta", beta), one_number("xielu", "eps", eps)
    return Composite(
        lambda x: np.where(
            x > 0, x * (right * x + beta), (left + beta) * np.expm1(np.minimum(x, eps)) - left * x
        )
    )


TANH_GELUS = "gelu_new gelu_fast gelu_accurate gelu_pytorch_tanh gelu_python_tanh"
TRANSFORMERS = {
    **bare("gelu leaky_relu mish relu relu6 sigmoid silu tanh"),
    **dict.fromkeys(TANH_GELUS.split(), fixed("gelu", approximate="tanh")),
    "gelu_python": alias("gelu"),
    "hardswish": alias("hard_swish"),
    "linear": alias("identity"),
    "swish": alias("silu"),
    "quick_gelu": fixed("swish", beta=1.702),
    "prelu": by(prelu),
    "gelu_10": composite(lambda x: np.clip(gelu(x), -10, 10)),
    "relu2": composite(lambda x: np.square(relu(x))),
    "sqrtsoftplus": composite(sqrt_softplus),
    "laplace": by(laplace),
    "xielu": by(xielu),
}
