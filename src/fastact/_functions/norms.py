"""The norms, which work on whole rows."""

from typing import Any

from .arguments import Axes, Data, Epsilon, OptionalWeight, TorchEpsilon
from .publish import by_rows


@by_rows()
def layer_norm(
    x: Data,
    weight: OptionalWeight = None,
    bias: OptionalWeight = None,
    *,
    axis: Axes = -1,
    eps: Epsilon = 1e-05,
) -> Any:
    """(x - mean) / sqrt(variance + eps) * weight + bias, over each row.

    $x
    weight, bias : array_like, optional
        Each broadcasts to `x` as in NumPy, whatever `axis` is.
    $axes
    eps : float, optional
        Added to the variance; not negative.
    $call

    Examples
    --------
    >>> fastact.layer_norm([1e9, 1e9 + 2], eps=0)
    array([-1.,  1.])
    """


@by_rows()
def rms_norm(
    x: Data, weight: OptionalWeight = None, *, axis: Axes = -1, eps: TorchEpsilon = 1e-06
) -> Any:
    """x / sqrt(mean(x**2) + eps) * weight, over each row.

    $x
    weight : array_like, optional
        Broadcasts to `x` as in NumPy, whatever `axis` is.
    $axes
    eps : float, optional
        Added to the mean square; not negative.
    $call

    Examples
    --------
    >>> fastact.rms_norm([1.0, -7.0], eps=0)
    array([ 0.2, -1.4])
    """


@by_rows()
def normalize(x: Data, axis: Axes = -1, *, eps: Epsilon = 1e-12) -> Any:
    """x / max(sqrt(sum(x**2)), eps): each row at unit length.

    $x
    $axes
    eps : float, optional
        The least that a row is divided by; not negative.
    $call

    Examples
    --------
    >>> fastact.normalize([[3e200, -4e200], [0.0, 0.0]])
    array([[ 0.6, -0.8],
           [ 0. ,  0. ]])
    """
