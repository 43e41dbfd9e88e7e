"""The hyperbolic functions and their inverses."""

from typing import Any

from .arguments import (
    Data,
)
from .publish import elementwise


@elementwise()
def sinh(x: Data, /) -> Any:
    """Hyperbolic sine.

    $x
    $call

    Examples
    --------
    >>> fastact.sinh([0.0, 1.0])
    array([0.        , 1.17520119])
    """


@elementwise()
def cosh(x: Data, /) -> Any:
    """Hyperbolic cosine.

    $x
    $call

    Examples
    --------
    >>> fastact.cosh([0.0, 1.0])
    array([1.        , 1.54308063])
    """


@elementwise()
def tanh(x: Data, /) -> Any:
    """Hyperbolic tangent.

    $x
    $call

    Examples
    --------
    >>> fastact.tanh([-1.0, 20.0])
    array([-0.76159416,  1.        ])
    """


@elementwise()
def tanh_shrink(x: Data, /) -> Any:
    """x - tanh(x), accurate near 0 too.

    $x
    $call

    Examples
    --------
    >>> fastact.tanh_shrink([0.001, 2.0])
    array([3.33333200e-10, 1.03597242e+00])
    """


@elementwise()
def asinh(x: Data, /) -> Any:
    """Inverse hyperbolic sine.

    $x
    $call

    Examples
    --------
    >>> fastact.asinh([0.0, 1.0])
    array([0.        , 0.88137359])
    """


@elementwise()
def acosh(x: Data, /) -> Any:
    """Inverse hyperbolic cosine; NaN below 1.

    $x
    $call

    Examples
    --------
    >>> fastact.acosh([1.0, 2.0])
    array([0.       , 1.3169579])
    """


@elementwise()
def atanh(x: Data, /) -> Any:
    """Inverse hyperbolic tangent; NaN beyond -1 and 1.

    $x
    $call

    Examples
    --------
    >>> fastact.atanh([0.5, 1.0])
    array([0.54930614,        inf])
    """
