"""Signs, rounding, powers, and the element count."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._docs import public
from ._ops import CALL, elementwise


@elementwise()
def abs(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Absolute value.

    $x
    $where

    Examples
    --------
    >>> fastact.abs([-1.5, 2.0])
    array([1.5, 2. ])
    """
    return CALL["abs"](x, out, where)


@elementwise()
def neg(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Negation.

    $x
    $where

    Examples
    --------
    >>> fastact.neg([-1.5, 2.0])
    array([ 1.5, -2. ])
    """
    return CALL["neg"](x, out, where)


@elementwise()
def sign(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """-1, 0 or 1, as x is negative, zero or positive.

    $x
    $where

    Examples
    --------
    >>> fastact.sign([-1.5, 0.0, 2.0])
    array([-1.,  0.,  1.])
    """
    return CALL["sign"](x, out, where)


@elementwise()
def floor(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """The largest whole number not above x.

    $x
    $where

    Examples
    --------
    >>> fastact.floor([-1.5, 1.5])
    array([-2.,  1.])
    """
    return CALL["floor"](x, out, where)


@elementwise()
def ceil(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """The smallest whole number not below x.

    $x
    $where

    Examples
    --------
    >>> fastact.ceil([-1.5, 1.5])
    array([-1.,  2.])
    """
    return CALL["ceil"](x, out, where)


@elementwise()
def round(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """The nearest whole number; ties go to the even one.

    $x
    $where

    Examples
    --------
    >>> fastact.round([0.5, 1.5, 2.5])
    array([0., 2., 2.])
    """
    return CALL["round"](x, out, where)


@elementwise()
def square(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """x * x.

    $x
    $where

    Examples
    --------
    >>> fastact.square([-1.5, 2.0])
    array([2.25, 4.  ])
    """
    return CALL["square"](x, out, where)


@elementwise()
def sqrt(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Square root; NaN for a negative x.

    $x
    $where

    Examples
    --------
    >>> fastact.sqrt([0.25, 9.0])
    array([0.5, 3. ])
    """
    return CALL["sqrt"](x, out, where)


@elementwise()
def rsqrt(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """1 / sqrt(x).

    $x
    $where

    Examples
    --------
    >>> fastact.rsqrt([0.25, 16.0])
    array([2.  , 0.25])
    """
    return CALL["rsqrt"](x, out, where)


@elementwise()
def reciprocal(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """1 / x.

    $x
    $where

    Examples
    --------
    >>> fastact.reciprocal([-4, 2])
    array([-0.25,  0.5 ])
    """
    return CALL["reciprocal"](x, out, where)


@public
def size(x: ArrayLike, /) -> np.int64:
    """The number of elements, for converters of models that have this op.

    Parameters
    ----------
    x : array_like
        Any array. Its values are not read.

    Returns
    -------
    numpy.int64

    Examples
    --------
    >>> int(fastact.size([[1, 2, 3], [4, 5, 6]]))
    6
    """
    return np.int64(math.prod(np.shape(x)))
