"""softmax and its relatives, which work on whole rows."""

import math
from typing import Any

from .._op import Axis
from .arguments import Axes, Data, Integer, Mask, OneAxis, Scale, Share, Target
from .publish import by_rows


@by_rows()
def softmax(x: Data, axis: Axes = -1, *, scale: Scale = 1.0, mask: Mask = None) -> Any:
    """exp(z) / sum(exp(z)) over each row, where z = x * scale + mask.

    An entry of -inf gives exactly 0. A row with a NaN or +inf gives NaN. A row with nothing
    left gives zeros if there is a `mask`, and NaN if not.

    $x
    $axes
    $logits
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
    $axes
    $logits
    $call

    Examples
    --------
    >>> fastact.log_softmax([50.0, 0.0])
    array([-1.92874985e-22, -5.00000000e+01])
    """


@by_rows(Axis.REDUCED_ROWS, of_nothing=-math.inf)
def logsumexp(
    x: Data, axis: Axes = -1, *, keepdims: bool = False, scale: Scale = 1.0, mask: Mask = None
) -> Any:
    """log(sum(exp(x * scale + mask))) over each row; -inf for one with nothing left.

    $x
    $axes
    keepdims : bool, optional
        Whether those axes stay, with length 1.
    $logits
    $call

    Examples
    --------
    >>> fastact.logsumexp([[1000.0, 1000.0], [0.0, -1.0]])
    array([1.00069315e+03, 3.13261688e-01])
    """


@by_rows(Axis.REDUCED_ROWS)
def cross_entropy(
    x: Data,
    target: Target,
    axis: OneAxis = -1,
    *,
    label_smoothing: Share = 0.0,
    ignore_index: Integer = -100,
) -> Any:
    """-log_softmax(x)[target]: a loss for each row of logits, accurate even where it is tiny.

    $x
    target : array_like of int
        The class of each row, in the shape of `x` less `axis`. One that lies outside the row is an
        IndexError.
    axis : int, optional
        The axis of the classes.
    label_smoothing : float, optional
        The share of the target, from 0 to 1, that is spread evenly over all the classes.
    ignore_index : int, optional
        A row with this target has a loss and a gradient of 0.
    $call

    Examples
    --------
    >>> fastact.cross_entropy([[20.0, 0.0], [1.0, 1.0], [3.0, 4.0]], [0, 1, -100])
    array([2.06115362e-09, 6.93147181e-01, 0.00000000e+00])
    """
