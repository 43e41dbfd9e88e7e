"""Ops on whole rows: softmax and its relatives, and the norms."""

from __future__ import annotations

from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from ._docs import public
from ._row_call import run_rows

Axes: TypeAlias = int | tuple[int, ...] | None


@public
def softmax(
    x: ArrayLike,
    axis: Axes = -1,
    *,
    scale: float = 1.0,
    mask: ArrayLike | None = None,
    out: Any = None,
) -> Any:
    """exp(z) / sum(exp(z)) over each row, where z = x * scale + mask.

    An entry of -inf gives exactly 0. A row with a NaN or +inf gives NaN. A row with nothing
    left gives zeros if there is a `mask`, and NaN if not.

    $x
    $softmax
    $out

    Examples
    --------
    >>> fastact.softmax([1.0, 1.0, 9.0], mask=[True, True, False])
    array([0.5, 0.5, 0. ])
    """
    return run_rows("softmax", (x, mask), scale, axis, out)


@public
def log_softmax(
    x: ArrayLike,
    axis: Axes = -1,
    *,
    scale: float = 1.0,
    mask: ArrayLike | None = None,
    out: Any = None,
) -> Any:
    """The logarithm of `softmax`, accurate for the largest entry too.

    $x
    $softmax
    $out

    Examples
    --------
    >>> fastact.log_softmax([50.0, 0.0])
    array([-1.92874985e-22, -5.00000000e+01])
    """
    return run_rows("log_softmax", (x, mask), scale, axis, out)


@public
def logsumexp(x: ArrayLike, axis: Axes = -1, *, keepdims: bool = False, out: Any = None) -> Any:
    """log(sum(exp(x))) over each row; -inf for an empty one.

    $x
    axis : int, tuple of int or None, optional
        The axes that make up a row; None means all.
    keepdims : bool, optional
        Whether those axes stay, with length 1.
    $out

    Examples
    --------
    >>> fastact.logsumexp([[1000.0, 1000.0], [0.0, -1.0]])
    array([1.00069315e+03, 3.13261688e-01])
    """
    return run_rows("logsumexp", (x,), 1.0, axis, out, bool(keepdims))


@public
def layer_norm(
    x: ArrayLike,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    eps: float = 1e-5,
    out: Any = None,
) -> Any:
    """(x - mean) / sqrt(variance + eps) * weight + bias, over the last axis.

    $x
    weight, bias : array_like, optional
        Each broadcasts to `x`; usually it has the length of a row.
    eps : float, optional
        Added to the variance; not negative.
    $out

    Examples
    --------
    >>> fastact.layer_norm([1e9, 1e9 + 2], eps=0)
    array([-1.,  1.])
    """
    return run_rows("layer_norm", (x, weight, bias), eps, -1, out)


@public
def rms_norm(
    x: ArrayLike, weight: ArrayLike | None = None, *, eps: float = 1e-6, out: Any = None
) -> Any:
    """x / sqrt(mean(x**2) + eps) * weight, over the last axis.

    $x
    weight : array_like, optional
        Broadcasts to `x`; usually it has the length of a row.
    eps : float, optional
        Added to the mean square; not negative.
    $out

    Examples
    --------
    >>> fastact.rms_norm([1.0, -7.0], eps=0)
    array([ 0.2, -1.4])
    """
    return run_rows("rms_norm", (x, weight), eps, -1, out)
