"""Activations made of straight pieces: rectifiers, clamps and shrinks."""

from typing import Any

from .._op import Axis
from .arguments import (
    Bound,
    Data,
    Divisor,
    Factor,
    LowerEnd,
    OneAxis,
    PositiveWidth,
    Slope,
    UpperEnd,
    Weight,
    Width,
)
from .publish import elementwise


@elementwise(rectifier=True)
def relu(x: Data, /) -> Any:
    """Rectifier: max(x, 0), never -0.

    $x
    $call

    Examples
    --------
    >>> fastact.relu([-1.0, 2.0])
    array([0., 2.])
    """


@elementwise(rectifier=True)
def relu6(x: Data, /, threshold: Width = 6.0) -> Any:
    """x clamped to [0, threshold].

    $x
    threshold : float, optional
        The upper bound.
    $call

    Examples
    --------
    >>> fastact.relu6([-1.0, 3.0, 8.0])
    array([0., 3., 6.])
    """


@elementwise("relu6", rectifier=True)
def relu_clipped(x: Data, /, threshold: Width = 6.0) -> Any:
    """x clamped to [0, threshold]: Paddle-Lite's name for `relu6`.

    $x
    threshold : float, optional
        The upper bound.
    $call

    Examples
    --------
    >>> fastact.relu_clipped([-1.0, 3.0], threshold=2)
    array([0., 2.])
    """


@elementwise(rectifier=True)
def clip(x: Data, /, min: LowerEnd = None, max: UpperEnd = None) -> Any:
    """x clamped to [min, max].

    $x
    min : float or None, optional
        The lower bound; None for none.
    max : float or None, optional
        The upper bound; None for none.
    $call

    Examples
    --------
    >>> fastact.clip([-3.0, 0.5, 3.0], max=1)
    array([-3. ,  0.5,  1. ])
    """


@elementwise("clip", rectifier=True)
def brelu(x: Data, /, min: LowerEnd = 0.0, max: UpperEnd = 24.0) -> Any:
    """Bounded rectifier: x clamped to [min, max].

    $x
    min : float, optional
        The lower bound.
    max : float, optional
        The upper bound.
    $call

    Examples
    --------
    >>> fastact.brelu([-1.0, 30.0])
    array([ 0., 24.])
    """


@elementwise("clip", rectifier=True)
def hard_tanh(x: Data, /, min: LowerEnd = -1.0, max: UpperEnd = 1.0) -> Any:
    """x clamped to [min, max].

    $x
    min : float, optional
        The lower bound.
    max : float, optional
        The upper bound.
    $call

    Examples
    --------
    >>> fastact.hard_tanh([-3.0, 0.5, 3.0])
    array([-1. ,  0.5,  1. ])
    """


@elementwise(rectifier=True)
def leaky_relu(x: Data, /, negative_slope: Slope = 0.01) -> Any:
    """x if x > 0, else negative_slope * x.

    $x
    negative_slope : float, optional
        The slope on the left; it may be negative or above 1.
    $call

    Examples
    --------
    >>> fastact.leaky_relu([-2.0, 2.0], 0.25)
    array([-0.5,  2. ])
    """


@elementwise(axis=Axis.PLACES_SLOPES)
def prelu(x: Data, /, weight: Weight, axis: OneAxis | None = None) -> Any:
    """x if x > 0, else weight * x. The result has x's dtype.

    $x
    weight : array_like
        The slopes. One value serves all, a 1-D weight lies along `axis`, and any other
        broadcasts to `x`.
    axis : int, optional
        The axis of a 1-D weight. By default 1, or 0 if `x` is 1-D.
    $call

    Examples
    --------
    >>> fastact.prelu([[-4.0, -4.0], [4.0, 4.0]], [0.5, 0.25])
    array([[-2., -1.],
           [ 4.,  4.]])
    """


@elementwise()
def thresholded_relu(x: Data, /, threshold: Bound = 1.0, value: Bound = 0.0) -> Any:
    """x if x > threshold, else value.

    $x
    threshold : float, optional
        The largest x that is replaced.
    value : float, optional
        What replaces it.
    $call

    Examples
    --------
    >>> fastact.thresholded_relu([0.5, 1.0, 1.5])
    array([0. , 0. , 1.5])
    """


@elementwise()
def hard_shrink(x: Data, /, threshold: Width = 0.5) -> Any:
    """x if abs(x) > threshold, else 0.

    $x
    threshold : float, optional
        Half the width of the band that becomes 0.
    $call

    Examples
    --------
    >>> fastact.hard_shrink([-1.0, 0.25, 1.0])
    array([-1.,  0.,  1.])
    """


@elementwise()
def soft_shrink(x: Data, /, threshold: Width = 0.5) -> Any:
    """x moved toward 0 by threshold, stopping at 0.

    $x
    threshold : float, optional
        The distance to move.
    $call

    Examples
    --------
    >>> fastact.soft_shrink([-1.0, 0.25, 2.0])
    array([-0.5,  0. ,  1.5])
    """


@elementwise()
def hard_sigmoid(x: Data, /, slope: Factor = 1 / 6, offset: Factor = 0.5) -> Any:
    """slope * x + offset clamped to [0, 1].

    $x
    slope : float, optional
        The slope of the middle piece.
    offset : float, optional
        Its value at 0.
    $call

    Examples
    --------
    >>> fastact.hard_sigmoid([-3.0, 0.0, 1.5])
    array([0.  , 0.5 , 0.75])
    """


@elementwise()
def hard_swish(
    x: Data, /, threshold: PositiveWidth = 6.0, scale: Divisor = 6.0, offset: Factor = 3.0
) -> Any:
    """x * clip(x + offset, 0, threshold) / scale.

    $x
    threshold : float, optional
        The gate's upper bound.
    scale : float, optional
        The gate's divisor.
    offset : float, optional
        The gate opens at -offset.
    $call

    Examples
    --------
    >>> fastact.hard_swish([-1.5, 4.0])
    array([-0.375,  4.   ])
    """
