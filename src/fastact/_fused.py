"""Two arrays in one pass: a binary op and an activation, the gated units, and prelu."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from ._docs import public
from ._dtypes import result_dtype
from ._operands import as_operand
from ._ops import DEFAULT_STEPS, IDENTITY, Step, as_step
from ._pairs import halves, prelu_pair, promoted_pair

ActivationLike: TypeAlias = str | Callable[..., Any] | None
GATED = "multiply({}(x), y)"


def fused(
    op: str, step: Step, expression: str, x: Any, y: Any, axis: Any, out: Any, names: str
) -> Any:
    work = step.work(op, expression)
    result = work.program.run(step.rules, step.values, (x, y), out) if axis is None else None
    if result is None:
        pair = promoted_pair(op, x, y, axis, names)
        result = work.run((pair.x, pair.y), pair.dtype, out)
    return result


def binary(op: str, x: Any, y: Any, activation: Any, axis: Any, out: Any) -> Any:
    expression = f"{op}(x, y)" if activation is None else f"{{}}({op}(x, y))"
    return fused(op, as_step(op, activation), expression, x, y, axis, out, "x y")


def gelu_step(approximate: str) -> Step:
    return Step("gelu", DEFAULT_STEPS["gelu"].rules, (approximate,))


@public
def add(
    x: ArrayLike,
    y: ArrayLike,
    activation: ActivationLike = None,
    *,
    axis: int | None = None,
    out: Any = None,
) -> Any:
    """activation(x + y).

    $pair
    $out

    Examples
    --------
    >>> fastact.add([[1.0, -3.0]], [0.5, 1.0], "relu")
    array([[1.5, 0. ]])
    """
    return binary("add", x, y, activation, axis, out)


@public
def subtract(
    x: ArrayLike,
    y: ArrayLike,
    activation: ActivationLike = None,
    *,
    axis: int | None = None,
    out: Any = None,
) -> Any:
    """activation(x - y).

    $pair
    $out

    Examples
    --------
    >>> fastact.subtract([1.0, 3.0], 2, "abs")
    array([1., 1.])
    """
    return binary("subtract", x, y, activation, axis, out)


@public
def multiply(
    x: ArrayLike,
    y: ArrayLike,
    activation: ActivationLike = None,
    *,
    axis: int | None = None,
    out: Any = None,
) -> Any:
    """activation(x * y).

    $pair
    $out

    Examples
    --------
    >>> fastact.multiply([[1.0, 2.0], [3.0, 4.0]], [10, 100], axis=0)
    array([[ 10.,  20.],
           [300., 400.]])
    """
    return binary("multiply", x, y, activation, axis, out)


@public
def divide(
    x: ArrayLike,
    y: ArrayLike,
    activation: ActivationLike = None,
    *,
    axis: int | None = None,
    out: Any = None,
) -> Any:
    """activation(x / y).

    $pair
    $out

    Examples
    --------
    >>> fastact.divide([1, 30], 4, fastact.relu6)
    array([0.25, 6.  ])
    """
    return binary("divide", x, y, activation, axis, out)


@public
def maximum(
    x: ArrayLike,
    y: ArrayLike,
    activation: ActivationLike = None,
    *,
    axis: int | None = None,
    out: Any = None,
) -> Any:
    """activation(max(x, y)), where NaN wins and -0 is below +0.

    $pair
    $out

    Examples
    --------
    >>> fastact.maximum([1.0, 3.0], 2)
    array([2., 3.])
    """
    return binary("maximum", x, y, activation, axis, out)


@public
def minimum(
    x: ArrayLike,
    y: ArrayLike,
    activation: ActivationLike = None,
    *,
    axis: int | None = None,
    out: Any = None,
) -> Any:
    """activation(min(x, y)), where NaN wins and -0 is below +0.

    $pair
    $out

    Examples
    --------
    >>> fastact.minimum([1.0, 3.0], 2)
    array([1., 2.])
    """
    return binary("minimum", x, y, activation, axis, out)


@public
def gated(
    gate: ArrayLike, value: ArrayLike, activation: ActivationLike = "silu", *, out: Any = None
) -> Any:
    """activation(gate) * value.

    $gate
    $activation
    $out

    Examples
    --------
    >>> fastact.gated([-1.0, 2.0], [5.0, 5.0], "relu")
    array([ 0., 10.])
    """
    return fused("gated", as_step("gated", activation), GATED, gate, value, None, out, "gate value")


@public
def swiglu(gate: ArrayLike, value: ArrayLike, *, out: Any = None) -> Any:
    """silu(gate) * value.

    $gate
    $out

    Examples
    --------
    >>> fastact.swiglu([0.0, 1.0], [5.0, 2.0])
    array([0.        , 1.46211716])
    """
    return fused("swiglu", DEFAULT_STEPS["silu"], GATED, gate, value, None, out, "gate value")


@public
def geglu(gate: ArrayLike, value: ArrayLike, approximate: str = "none", *, out: Any = None) -> Any:
    """gelu(gate) * value.

    $gate
    approximate : {"none", "tanh"}, optional
        As for `gelu`.
    $out

    Examples
    --------
    >>> fastact.geglu([0.0, 1.0], [5.0, 2.0])
    array([0.        , 1.68268949])
    """
    return fused("geglu", gelu_step(approximate), GATED, gate, value, None, out, "gate value")


@public
def glu(x: ArrayLike, axis: int = -1, *, out: Any = None) -> Any:
    """The first half of x times the sigmoid of its second half.

    $x
    axis : int, optional
        The axis to halve, whose length must be even.
    $out

    Examples
    --------
    >>> fastact.glu([4.0, 6.0, 0.0, 100.0])
    array([2., 6.])
    """
    x = as_operand("glu", x)
    value, gate = halves("glu", x, axis)
    work = DEFAULT_STEPS["sigmoid"].work("glu", GATED)
    return work.run((gate, value), result_dtype("glu", x), out)


@public
def prelu(
    x: ArrayLike,
    /,
    weight: ArrayLike,
    axis: int | None = None,
    *,
    out: Any = None,
    where: ArrayLike = True,
) -> Any:
    """x if x > 0, else weight * x. The result has x's dtype.

    $x
    weight : array_like
        The slopes. One value serves all, a 1-D weight lies along `axis`, and any other
        broadcasts to `x`.
    axis : int, optional
        The axis of a 1-D weight. By default 1, or 0 if `x` is 1-D.
    $where

    Examples
    --------
    >>> fastact.prelu([[-4.0, -4.0], [4.0, 4.0]], [0.5, 0.25])
    array([[-2., -1.],
           [ 4.,  4.]])
    """
    pair = prelu_pair("prelu", x, weight, axis)
    return IDENTITY.work("prelu", "prelu(x, y)").run((pair.x, pair.y), pair.dtype, out, where)
