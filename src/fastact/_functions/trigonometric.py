"""The circular functions and their inverses."""

from typing import Any

from .arguments import (
    Data,
)
from .publish import elementwise


@elementwise()
def sin(x: Data, /) -> Any:
    """Sine of an angle in radians, of any size.

    $x
    $call

    Examples
    --------
    >>> fastact.sin([1.0, 1e22])
    array([ 0.84147098, -0.85220085])
    """


@elementwise()
def cos(x: Data, /) -> Any:
    """Cosine of an angle in radians, of any size.

    $x
    $call

    Examples
    --------
    >>> fastact.cos([0.0, 1.0])
    array([1.        , 0.54030231])
    """


@elementwise()
def tan(x: Data, /) -> Any:
    """Tangent of an angle in radians, of any size.

    $x
    $call

    Examples
    --------
    >>> fastact.tan([0.0, 1.0])
    array([0.        , 1.55740772])
    """


@elementwise()
def asin(x: Data, /) -> Any:
    """Inverse sine; NaN outside [-1, 1].

    $x
    $call

    Examples
    --------
    >>> fastact.asin([0.5, 1.0])
    array([0.52359878, 1.57079633])
    """


@elementwise()
def acos(x: Data, /) -> Any:
    """Inverse cosine; NaN outside [-1, 1].

    $x
    $call

    Examples
    --------
    >>> fastact.acos([0.5, 1.0])
    array([1.04719755, 0.        ])
    """


@elementwise()
def atan(x: Data, /) -> Any:
    """Inverse tangent.

    $x
    $call

    Examples
    --------
    >>> fastact.atan([-1.0, 100.0])
    array([-0.78539816,  1.56079666])
    """
