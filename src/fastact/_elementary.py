"""Exponentials, logarithms, error functions and trigonometry."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from ._ops import CALL, elementwise


@elementwise()
def exp(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """The exponential function.

    $x
    $where

    Examples
    --------
    >>> fastact.exp([0.0, 1.0])
    array([1.        , 2.71828183])
    """
    return CALL["exp"](x, out, where)


@elementwise()
def expm1(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """exp(x) - 1, accurate near 0 too.

    $x
    $where

    Examples
    --------
    >>> fastact.expm1([1e-20, 1.0])
    array([1.00000000e-20, 1.71828183e+00])
    """
    return CALL["expm1"](x, out, where)


@elementwise()
def log(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Natural logarithm; NaN for a negative x.

    $x
    $where

    Examples
    --------
    >>> fastact.log([1.0, 2.0])
    array([0.        , 0.69314718])
    """
    return CALL["log"](x, out, where)


@elementwise()
def log1p(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """log(1 + x), accurate near 0 too.

    $x
    $where

    Examples
    --------
    >>> fastact.log1p([1e-20, 1.0])
    array([1.00000000e-20, 6.93147181e-01])
    """
    return CALL["log1p"](x, out, where)


@elementwise()
def log2(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Base-2 logarithm, exact at powers of two.

    $x
    $where

    Examples
    --------
    >>> fastact.log2([0.5, 1024.0])
    array([-1., 10.])
    """
    return CALL["log2"](x, out, where)


@elementwise()
def log10(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Base-10 logarithm, exact at powers of ten.

    $x
    $where

    Examples
    --------
    >>> fastact.log10([1.0, 1000.0])
    array([0., 3.])
    """
    return CALL["log10"](x, out, where)


@elementwise()
def erf(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """The error function.

    $x
    $where

    Examples
    --------
    >>> fastact.erf([-1.0, 0.5])
    array([-0.84270079,  0.52049988])
    """
    return CALL["erf"](x, out, where)


@elementwise()
def erfc(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """1 - erf(x), accurate in the tail too.

    $x
    $where

    Examples
    --------
    >>> fastact.erfc([0.0, 10.0])
    array([1.00000000e+00, 2.08848758e-45])
    """
    return CALL["erfc"](x, out, where)


@elementwise()
def sin(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Sine of an angle in radians, of any size.

    $x
    $where

    Examples
    --------
    >>> fastact.sin([1.0, 1e22])
    array([ 0.84147098, -0.85220085])
    """
    return CALL["sin"](x, out, where)


@elementwise()
def cos(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Cosine of an angle in radians, of any size.

    $x
    $where

    Examples
    --------
    >>> fastact.cos([0.0, 1.0])
    array([1.        , 0.54030231])
    """
    return CALL["cos"](x, out, where)


@elementwise()
def tan(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Tangent of an angle in radians, of any size.

    $x
    $where

    Examples
    --------
    >>> fastact.tan([0.0, 1.0])
    array([0.        , 1.55740772])
    """
    return CALL["tan"](x, out, where)


@elementwise()
def asin(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Inverse sine; NaN outside [-1, 1].

    $x
    $where

    Examples
    --------
    >>> fastact.asin([0.5, 1.0])
    array([0.52359878, 1.57079633])
    """
    return CALL["asin"](x, out, where)


@elementwise()
def acos(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Inverse cosine; NaN outside [-1, 1].

    $x
    $where

    Examples
    --------
    >>> fastact.acos([0.5, 1.0])
    array([1.04719755, 0.        ])
    """
    return CALL["acos"](x, out, where)


@elementwise()
def atan(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Inverse tangent.

    $x
    $where

    Examples
    --------
    >>> fastact.atan([-1.0, 100.0])
    array([-0.78539816,  1.56079666])
    """
    return CALL["atan"](x, out, where)


@elementwise()
def sinh(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Hyperbolic sine.

    $x
    $where

    Examples
    --------
    >>> fastact.sinh([0.0, 1.0])
    array([0.        , 1.17520119])
    """
    return CALL["sinh"](x, out, where)


@elementwise()
def cosh(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Hyperbolic cosine.

    $x
    $where

    Examples
    --------
    >>> fastact.cosh([0.0, 1.0])
    array([1.        , 1.54308063])
    """
    return CALL["cosh"](x, out, where)


@elementwise()
def tanh(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Hyperbolic tangent.

    $x
    $where

    Examples
    --------
    >>> fastact.tanh([-1.0, 20.0])
    array([-0.76159416,  1.        ])
    """
    return CALL["tanh"](x, out, where)
