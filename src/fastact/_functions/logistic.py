"""The sigmoid, and the activations built on it."""

import math
from typing import Any

from .arguments import (
    Bound,
    Data,
    Divisor,
    Factor,
)
from .publish import elementwise


@elementwise()
def sigmoid(x: Data, /) -> Any:
    """The logistic function, 1 / (1 + exp(-x)).

    $x
    $call

    Examples
    --------
    >>> fastact.sigmoid([-20.0, 0.0])
    array([2.06115362e-09, 5.00000000e-01])
    """


@elementwise()
def log_sigmoid(x: Data, /) -> Any:
    """log(sigmoid(x)), finite for every finite x.

    $x
    $call

    Examples
    --------
    >>> fastact.log_sigmoid([-1000.0, 0.0])
    array([-1.00000000e+03, -6.93147181e-01])
    """


@elementwise()
def silu(x: Data, /) -> Any:
    """x * sigmoid(x).

    $x
    $call

    Examples
    --------
    >>> fastact.silu([-1.0, 1.0])
    array([-0.26894142,  0.73105858])
    """


@elementwise()
def swish(x: Data, /, beta: Factor = 1.0) -> Any:
    """x * sigmoid(beta * x).

    $x
    beta : float, optional
        The gate's sharpness.
    $call

    Examples
    --------
    >>> fastact.swish([-1.0, 1.0], beta=2)
    array([-0.11920292,  0.88079708])
    """


@elementwise()
def softplus(x: Data, /, beta: Divisor = 1.0, threshold: Bound = math.inf) -> Any:
    """log(1 + exp(beta * x)) / beta.

    $x
    beta : float, optional
        The bend's sharpness.
    threshold : float, optional
        The result is x where ``beta * x`` exceeds it. Accuracy does not need this.
    $call

    Examples
    --------
    >>> fastact.softplus([0.0, 1000.0])
    array([6.93147181e-01, 1.00000000e+03])
    """


@elementwise()
def mish(x: Data, /) -> Any:
    """x * tanh(softplus(x)).

    $x
    $call

    Examples
    --------
    >>> fastact.mish([-1.0, 1.0])
    array([-0.30340146,  0.86509839])
    """


@elementwise()
def softsign(x: Data, /) -> Any:
    """x / (1 + abs(x)).

    $x
    $call

    Examples
    --------
    >>> fastact.softsign([-1.0, 3.0])
    array([-0.5 ,  0.75])
    """


@elementwise()
def logit(x: Data, /) -> Any:
    """log(x / (1 - x)), the inverse of `sigmoid`, accurate near 1/2 too.

    $x
    $call

    Examples
    --------
    >>> fastact.logit([0.5, 0.75, 1.0])
    array([0.        , 1.09861229,        inf])
    """
