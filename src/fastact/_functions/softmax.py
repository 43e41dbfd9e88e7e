"""softmax and its relatives, which work on whole rows."""

import math
from typing import Any

from .._core import Rule
from .._op import Axis
from .arguments import (
    Axes,
    Data,
    Mask,
    Scale,
)
from .publish import by_rows


@by_rows()
def softmax(x: Data, axis: Axes = -1, *, scale: Scale = 1.0, mask: Mask = None) -> Any:
    """exp(z) / sum(exp(z)) over each row, where z = x * scale + mask.

    An entry of -inf gives exactly 0. A row with a NaN or +inf gives NaN. A row with nothing
    left gives zeros if there is a `mask`, and NaN if not.

    $x
    $softmax
    $call

    Examples
    --------
    >>> fastact.softmax([1.0, 1.0, 9.0], mask=[True, True, False])
    array([0.5, 0.5, 0. ])
    """


@by_rows()
def log_softmax(x: Data, axis: Axes = -1, *, scale: Scale = 1.0, mask: Mask = None) -> Any:
    """The logarithm of `softmax`, accurate for the largest entry too.

    $x
    $softmax
    $call

    Examples
    --------
    >>> fastact.log_softmax([50.0, 0.0])
    array([-1.92874985e-22, -5.00000000e+01])
    """


@by_rows(
    Axis.REDUCED_ROWS, of_nothing=-math.inf, parameters={"scale": Rule.FINITE}, fixed={"scale": 1.0}
)
def logsumexp(x: Data, axis: Axes = -1, *, keepdims: bool = False) -> Any:
    """log(sum(exp(x))) over each row; -inf for an empty one.

    $x
    axis : int, tuple of int or None, optional
        The axes that make up a row; None means all.
    keepdims : bool, optional
        Whether those axes stay, with length 1.
    $call

    Examples
    --------
    >>> fastact.logsumexp([[1000.0, 1000.0], [0.0, -1.0]])
    array([1.00069315e+03, 3.13261688e-01])
    """
