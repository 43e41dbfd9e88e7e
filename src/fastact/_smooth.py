"""Activations built on the exponential function, and softsign."""

from __future__ import annotations

import math
from typing import Any

from numpy.typing import ArrayLike

from ._ops import CALL, DIVISOR, Rule, elementwise


@elementwise()
def sigmoid(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """The logistic function, 1 / (1 + exp(-x)).

    $x
    $where

    Examples
    --------
    >>> fastact.sigmoid([-20.0, 0.0])
    array([2.06115362e-09, 5.00000000e-01])
    """
    return CALL["sigmoid"](x, out, where)


@elementwise()
def log_sigmoid(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """log(sigmoid(x)), finite for every finite x.

    $x
    $where

    Examples
    --------
    >>> fastact.log_sigmoid([-1000.0, 0.0])
    array([-1.00000000e+03, -6.93147181e-01])
    """
    return CALL["log_sigmoid"](x, out, where)


@elementwise()
def silu(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """x * sigmoid(x).

    $x
    $where

    Examples
    --------
    >>> fastact.silu([-1.0, 1.0])
    array([-0.26894142,  0.73105858])
    """
    return CALL["silu"](x, out, where)


@elementwise(beta=Rule.FINITE)
def swish(x: ArrayLike, /, beta: float = 1.0, *, out: Any = None, where: ArrayLike = True) -> Any:
    """x * sigmoid(beta * x).

    $x
    beta : float, optional
        The gate's sharpness.
    $where

    Examples
    --------
    >>> fastact.swish([-1.0, 1.0], beta=2)
    array([-0.11920292,  0.88079708])
    """
    return CALL["swish"](x, out, where, (beta,))


@elementwise(approximate=Rule.APPROXIMATION)
def gelu(
    x: ArrayLike, /, approximate: str = "none", *, out: Any = None, where: ArrayLike = True
) -> Any:
    """Gaussian error linear unit: x times the normal distribution function of x.

    $x
    approximate : {"none", "tanh"}, optional
        "tanh" gives ``x * sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x**3))``.
    $where

    Examples
    --------
    >>> fastact.gelu([-6.0, 1.0])
    array([-5.91952587e-09,  8.41344746e-01])
    """
    return CALL["gelu"](x, out, where, (approximate,))


@elementwise(beta=DIVISOR, threshold=Rule.BOUND)
def softplus(
    x: ArrayLike,
    /,
    beta: float = 1.0,
    threshold: float = math.inf,
    *,
    out: Any = None,
    where: ArrayLike = True,
) -> Any:
    """log(1 + exp(beta * x)) / beta.

    $x
    beta : float, optional
        The bend's sharpness.
    threshold : float, optional
        The result is x where ``beta * x`` exceeds it. Accuracy does not need this.
    $where

    Examples
    --------
    >>> fastact.softplus([0.0, 1000.0])
    array([6.93147181e-01, 1.00000000e+03])
    """
    return CALL["softplus"](x, out, where, (beta, threshold))


@elementwise()
def mish(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """x * tanh(softplus(x)).

    $x
    $where

    Examples
    --------
    >>> fastact.mish([-1.0, 1.0])
    array([-0.30340146,  0.86509839])
    """
    return CALL["mish"](x, out, where)


@elementwise(alpha=Rule.FINITE)
def elu(x: ArrayLike, /, alpha: float = 1.0, *, out: Any = None, where: ArrayLike = True) -> Any:
    """x if x > 0, else alpha * expm1(x).

    $x
    alpha : float, optional
        Minus the limit on the left.
    $where

    Examples
    --------
    >>> fastact.elu([-1.0, 1.0])
    array([-0.63212056,  1.        ])
    """
    return CALL["elu"](x, out, where, (alpha,))


@elementwise(alpha=DIVISOR)
def celu(x: ArrayLike, /, alpha: float = 1.0, *, out: Any = None, where: ArrayLike = True) -> Any:
    """x if x > 0, else alpha * expm1(x / alpha).

    $x
    alpha : float, optional
        Minus the limit on the left, if positive.
    $where

    Examples
    --------
    >>> fastact.celu([-1.0, 1.0], alpha=2)
    array([-0.78693868,  1.        ])
    """
    return CALL["celu"](x, out, where, (alpha,))


@elementwise(alpha=Rule.FINITE, scale=Rule.FINITE)
def selu(
    x: ArrayLike,
    /,
    alpha: float = 1.6732632423543772,
    scale: float = 1.0507009873554805,
    *,
    out: Any = None,
    where: ArrayLike = True,
) -> Any:
    """scale * elu(x, alpha).

    $x
    alpha : float, optional
        As for `elu`.
    scale : float, optional
        The slope on the right.
    $where

    Examples
    --------
    >>> fastact.selu([-1.0, 1.0])
    array([-1.11133074,  1.05070099])
    """
    return CALL["selu"](x, out, where, (alpha, scale))


@elementwise()
def softsign(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """x / (1 + abs(x)).

    $x
    $where

    Examples
    --------
    >>> fastact.softsign([-1.0, 3.0])
    array([-0.5 ,  0.75])
    """
    return CALL["softsign"](x, out, where)


@elementwise()
def tanh_shrink(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """x - tanh(x), accurate near 0 too.

    $x
    $where

    Examples
    --------
    >>> fastact.tanh_shrink([0.001, 2.0])
    array([3.33333200e-10, 1.03597242e+00])
    """
    return CALL["tanh_shrink"](x, out, where)
