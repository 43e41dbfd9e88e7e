"""Activations made of straight pieces: rectifiers, clamps and shrinks."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from ._ops import CALL, DIVISOR, Rule, elementwise

LOWER_END = Rule.BOUND | Rule.CLAMP
UPPER_END = LOWER_END | Rule.UPPER


@elementwise()
def relu(x: ArrayLike, /, *, out: Any = None, where: ArrayLike = True) -> Any:
    """Rectifier: max(x, 0), never -0.

    $x
    $where

    Examples
    --------
    >>> fastact.relu([-1.0, 2.0])
    array([0., 2.])
    """
    return CALL["relu"](x, out, where)


@elementwise(threshold=Rule.BOUND | Rule.NON_NEGATIVE)
def relu6(
    x: ArrayLike, /, threshold: float = 6.0, *, out: Any = None, where: ArrayLike = True
) -> Any:
    """x clamped to [0, threshold].

    $x
    threshold : float, optional
        The upper bound.
    $where

    Examples
    --------
    >>> fastact.relu6([-1.0, 3.0, 8.0])
    array([0., 3., 6.])
    """
    return CALL["relu6"](x, out, where, (threshold,))


@elementwise("relu6", threshold=Rule.BOUND | Rule.NON_NEGATIVE)
def relu_clipped(
    x: ArrayLike, /, threshold: float = 6.0, *, out: Any = None, where: ArrayLike = True
) -> Any:
    """x clamped to [0, threshold]: Paddle-Lite's name for `relu6`.

    $x
    threshold : float, optional
        The upper bound.
    $where

    Examples
    --------
    >>> fastact.relu_clipped([-1.0, 3.0], threshold=2)
    array([0., 2.])
    """
    return CALL["relu_clipped"](x, out, where, (threshold,))


@elementwise(min=LOWER_END, max=UPPER_END)
def clip(
    x: ArrayLike,
    /,
    min: float | None = None,
    max: float | None = None,
    *,
    out: Any = None,
    where: ArrayLike = True,
) -> Any:
    """x clamped to [min, max].

    $x
    min : float or None, optional
        The lower bound; None for none.
    max : float or None, optional
        The upper bound; None for none.
    $where

    Examples
    --------
    >>> fastact.clip([-3.0, 0.5, 3.0], max=1)
    array([-3. ,  0.5,  1. ])
    """
    return CALL["clip"](x, out, where, (min, max))


@elementwise("clip", min=LOWER_END, max=UPPER_END)
def brelu(
    x: ArrayLike,
    /,
    min: float = 0.0,
    max: float = 24.0,
    *,
    out: Any = None,
    where: ArrayLike = True,
) -> Any:
    """Bounded rectifier: x clamped to [min, max].

    $x
    min : float, optional
        The lower bound.
    max : float, optional
        The upper bound.
    $where

    Examples
    --------
    >>> fastact.brelu([-1.0, 30.0])
    array([ 0., 24.])
    """
    return CALL["brelu"](x, out, where, (min, max))


@elementwise("clip", min=LOWER_END, max=UPPER_END)
def hard_tanh(
    x: ArrayLike,
    /,
    min: float = -1.0,
    max: float = 1.0,
    *,
    out: Any = None,
    where: ArrayLike = True,
) -> Any:
    """x clamped to [min, max].

    $x
    min : float, optional
        The lower bound.
    max : float, optional
        The upper bound.
    $where

    Examples
    --------
    >>> fastact.hard_tanh([-3.0, 0.5, 3.0])
    array([-1. ,  0.5,  1. ])
    """
    return CALL["hard_tanh"](x, out, where, (min, max))


@elementwise(negative_slope=Rule.FINITE)
def leaky_relu(
    x: ArrayLike, /, negative_slope: float = 0.01, *, out: Any = None, where: ArrayLike = True
) -> Any:
    """x if x > 0, else negative_slope * x.

    $x
    negative_slope : float, optional
        The slope on the left; it may be negative or above 1.
    $where

    Examples
    --------
    >>> fastact.leaky_relu([-2.0, 2.0], 0.25)
    array([-0.5,  2. ])
    """
    return CALL["leaky_relu"](x, out, where, (negative_slope,))


@elementwise(threshold=Rule.BOUND, value=Rule.BOUND)
def thresholded_relu(
    x: ArrayLike,
    /,
    threshold: float = 1.0,
    value: float = 0.0,
    *,
    out: Any = None,
    where: ArrayLike = True,
) -> Any:
    """x if x > threshold, else value.

    $x
    threshold : float, optional
        The largest x that is replaced.
    value : float, optional
        What replaces it.
    $where

    Examples
    --------
    >>> fastact.thresholded_relu([0.5, 1.0, 1.5])
    array([0. , 0. , 1.5])
    """
    return CALL["thresholded_relu"](x, out, where, (threshold, value))


@elementwise(threshold=Rule.BOUND | Rule.NON_NEGATIVE)
def hard_shrink(
    x: ArrayLike, /, threshold: float = 0.5, *, out: Any = None, where: ArrayLike = True
) -> Any:
    """x if abs(x) > threshold, else 0.

    $x
    threshold : float, optional
        Half the width of the band that becomes 0.
    $where

    Examples
    --------
    >>> fastact.hard_shrink([-1.0, 0.25, 1.0])
    array([-1.,  0.,  1.])
    """
    return CALL["hard_shrink"](x, out, where, (threshold,))


@elementwise(threshold=Rule.BOUND | Rule.NON_NEGATIVE)
def soft_shrink(
    x: ArrayLike, /, threshold: float = 0.5, *, out: Any = None, where: ArrayLike = True
) -> Any:
    """x moved toward 0 by threshold, stopping at 0.

    $x
    threshold : float, optional
        The distance to move.
    $where

    Examples
    --------
    >>> fastact.soft_shrink([-1.0, 0.25, 2.0])
    array([-0.5,  0. ,  1.5])
    """
    return CALL["soft_shrink"](x, out, where, (threshold,))


@elementwise(slope=Rule.FINITE, offset=Rule.FINITE)
def hard_sigmoid(
    x: ArrayLike,
    /,
    slope: float = 1 / 6,
    offset: float = 0.5,
    *,
    out: Any = None,
    where: ArrayLike = True,
) -> Any:
    """slope * x + offset clamped to [0, 1].

    $x
    slope : float, optional
        The slope of the middle piece.
    offset : float, optional
        Its value at 0.
    $where

    Examples
    --------
    >>> fastact.hard_sigmoid([-3.0, 0.0, 1.5])
    array([0.  , 0.5 , 0.75])
    """
    return CALL["hard_sigmoid"](x, out, where, (slope, offset))


@elementwise(
    threshold=Rule.BOUND | Rule.NON_NEGATIVE | Rule.NONZERO, scale=DIVISOR, offset=Rule.FINITE
)
def hard_swish(
    x: ArrayLike,
    /,
    threshold: float = 6.0,
    scale: float = 6.0,
    offset: float = 3.0,
    *,
    out: Any = None,
    where: ArrayLike = True,
) -> Any:
    """x * clip(x + offset, 0, threshold) / scale.

    $x
    threshold : float, optional
        The gate's upper bound.
    scale : float, optional
        The gate's divisor.
    offset : float, optional
        The gate opens at -offset.
    $where

    Examples
    --------
    >>> fastact.hard_swish([-1.5, 4.0])
    array([-0.375,  4.   ])
    """
    return CALL["hard_swish"](x, out, where, (threshold, scale, offset))
