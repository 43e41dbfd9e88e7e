"""Signs, rounding, powers, and the element count."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Data,
)
from .docs import public
from .publish import elementwise


@elementwise()
def identity(x: Data, /) -> Any:
    """x itself: a copy, or with `dtype` a fast cast.

    $x
    $call

    Examples
    --------
    >>> fastact.identity([1, 2.5], dtype=np.float16)
    array([1. , 2.5], dtype=float16)
    """


@elementwise()
def abs(x: Data, /) -> Any:
    """Absolute value.

    $x
    $call

    Examples
    --------
    >>> fastact.abs([-1.5, 2.0])
    array([1.5, 2. ])
    """


@elementwise()
def neg(x: Data, /) -> Any:
    """Negation.

    $x
    $call

    Examples
    --------
    >>> fastact.neg([-1.5, 2.0])
    array([ 1.5, -2. ])
    """


@elementwise()
def sign(x: Data, /) -> Any:
    """-1, 0 or 1, as x is negative, zero or positive.

    $x
    $call

    Examples
    --------
    >>> fastact.sign([-1.5, 0.0, 2.0])
    array([-1.,  0.,  1.])
    """


@elementwise()
def floor(x: Data, /) -> Any:
    """The largest whole number not above x.

    $x
    $call

    Examples
    --------
    >>> fastact.floor([-1.5, 1.5])
    array([-2.,  1.])
    """


@elementwise()
def ceil(x: Data, /) -> Any:
    """The smallest whole number not below x.

    $x
    $call

    Examples
    --------
    >>> fastact.ceil([-1.5, 1.5])
    array([-1.,  2.])
    """


@elementwise()
def round(x: Data, /) -> Any:
    """The nearest whole number; ties go to the even one.

    $x
    $call

    Examples
    --------
    >>> fastact.round([0.5, 1.5, 2.5])
    array([0., 2., 2.])
    """


@elementwise()
def trunc(x: Data, /) -> Any:
    """The nearest whole number toward 0.

    $x
    $call

    Examples
    --------
    >>> fastact.trunc([-1.7, 1.7])
    array([-1.,  1.])
    """


@elementwise()
def square(x: Data, /) -> Any:
    """x * x.

    $x
    $call

    Examples
    --------
    >>> fastact.square([-1.5, 2.0])
    array([2.25, 4.  ])
    """


@elementwise()
def sqrt(x: Data, /) -> Any:
    """Square root; NaN for a negative x.

    $x
    $call

    Examples
    --------
    >>> fastact.sqrt([0.25, 9.0])
    array([0.5, 3. ])
    """


@elementwise()
def rsqrt(x: Data, /) -> Any:
    """1 / sqrt(x).

    $x
    $call

    Examples
    --------
    >>> fastact.rsqrt([0.25, 16.0])
    array([2.  , 0.25])
    """


@elementwise()
def reciprocal(x: Data, /) -> Any:
    """1 / x.

    $x
    $call

    Examples
    --------
    >>> fastact.reciprocal([-4, 2])
    array([-0.25,  0.5 ])
    """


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


@elementwise()
def cbrt(x: Data, /) -> Any:
    """The cube root, exact for a cube.

    $x
    $call

    Examples
    --------
    >>> fastact.cbrt([-27.0, 0.125])
    array([-3. ,  0.5])
    """
