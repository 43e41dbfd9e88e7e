"""The norms, which work on whole rows."""

from typing import Any

from .arguments import (
    Data,
    Epsilon,
    OptionalWeight,
    TorchEpsilon,
)
from .publish import by_rows


@by_rows(fixed={"axis": -1})
def layer_norm(
    x: Data, weight: OptionalWeight = None, bias: OptionalWeight = None, *, eps: Epsilon = 1e-05
) -> Any:
    """(x - mean) / sqrt(variance + eps) * weight + bias, over the last axis.

    $x
    weight, bias : array_like, optional
        Each broadcasts to `x`; usually it has the length of a row.
    eps : float, optional
        Added to the variance; not negative.
    $call

    Examples
    --------
    >>> fastact.layer_norm([1e9, 1e9 + 2], eps=0)
    array([-1.,  1.])
    """


@by_rows(fixed={"axis": -1})
def rms_norm(x: Data, weight: OptionalWeight = None, *, eps: TorchEpsilon = 1e-06) -> Any:
    """x / sqrt(mean(x**2) + eps) * weight, over the last axis.

    $x
    weight : array_like, optional
        Broadcasts to `x`; usually it has the length of a row.
    eps : float, optional
        Added to the mean square; not negative.
    $call

    Examples
    --------
    >>> fastact.rms_norm([1.0, -7.0], eps=0)
    array([ 0.2, -1.4])
    """
