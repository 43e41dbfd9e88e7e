"""Exponentials, logarithms and the exponential linear units."""

from typing import Any

from .arguments import (
    Data,
    Divisor,
    Slope,
)
from .publish import elementwise


@elementwise()
def exp(x: Data, /) -> Any:
    """The exponential function.

    $x
    $call

    Examples
    --------
    >>> fastact.exp([0.0, 1.0])
    array([1.        , 2.71828183])
    """


@elementwise()
def exp2(x: Data, /) -> Any:
    """2 ** x, exact for a whole x.

    $x
    $call

    Examples
    --------
    >>> fastact.exp2([-1.0, 10.0])
    array([5.000e-01, 1.024e+03])
    """


@elementwise()
def expm1(x: Data, /) -> Any:
    """exp(x) - 1, accurate near 0 too.

    $x
    $call

    Examples
    --------
    >>> fastact.expm1([1e-20, 1.0])
    array([1.00000000e-20, 1.71828183e+00])
    """


@elementwise()
def log(x: Data, /) -> Any:
    """Natural logarithm; NaN for a negative x.

    $x
    $call

    Examples
    --------
    >>> fastact.log([1.0, 2.0])
    array([0.        , 0.69314718])
    """


@elementwise()
def log1p(x: Data, /) -> Any:
    """log(1 + x), accurate near 0 too.

    $x
    $call

    Examples
    --------
    >>> fastact.log1p([1e-20, 1.0])
    array([1.00000000e-20, 6.93147181e-01])
    """


@elementwise()
def log2(x: Data, /) -> Any:
    """Base-2 logarithm, exact at powers of two.

    $x
    $call

    Examples
    --------
    >>> fastact.log2([0.5, 1024.0])
    array([-1., 10.])
    """


@elementwise()
def log10(x: Data, /) -> Any:
    """Base-10 logarithm, exact at powers of ten.

    $x
    $call

    Examples
    --------
    >>> fastact.log10([1.0, 1000.0])
    array([0., 3.])
    """


@elementwise()
def elu(x: Data, /, alpha: Slope = 1.0) -> Any:
    """x if x > 0, else alpha * expm1(x).

    $x
    alpha : float, optional
        Minus the limit on the left.
    $call

    Examples
    --------
    >>> fastact.elu([-1.0, 1.0])
    array([-0.63212056,  1.        ])
    """


@elementwise()
def celu(x: Data, /, alpha: Divisor = 1.0) -> Any:
    """x if x > 0, else alpha * expm1(x / alpha).

    $x
    alpha : float, optional
        Minus the limit on the left, if positive.
    $call

    Examples
    --------
    >>> fastact.celu([-1.0, 1.0], alpha=2)
    array([-0.78693868,  1.        ])
    """


@elementwise()
def selu(x: Data, /, alpha: Slope = 1.6732632423543772, scale: Slope = 1.0507009873554805) -> Any:
    """scale * elu(x, alpha).

    $x
    alpha : float, optional
        As for `elu`.
    scale : float, optional
        The slope on the right.
    $call

    Examples
    --------
    >>> fastact.selu([-1.0, 1.0])
    array([-1.11133074,  1.05070099])
    """
