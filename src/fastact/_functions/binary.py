"""A binary op and an activation, in one pass over memory."""

from collections.abc import Callable
from typing import Any

from .._graphs.graph import ALIAS, Graph, Value
from .._op import Formula
from .arguments import ActivationLike, Data, OneAxis
from .publish import with_activation


def activated(kernel: str) -> Formula:
    def formula(g: Graph, activation: Callable[[Value], Value] | None, x: Value, y: Value) -> Value:
        z = g.apply(kernel, x, y)
        return activation(z) if activation else g.apply(ALIAS, z, x, y)

    return formula


@with_activation(activated("add"))
def add(x: Data, y: Data, activation: ActivationLike = None, *, axis: OneAxis | None = None) -> Any:
    """activation(x + y).

    $pair
    $call

    Examples
    --------
    >>> fastact.add([[1.0, -3.0]], [0.5, 1.0], "relu")
    array([[1.5, 0. ]])
    """


@with_activation(activated("subtract"))
def subtract(
    x: Data, y: Data, activation: ActivationLike = None, *, axis: OneAxis | None = None
) -> Any:
    """activation(x - y).

    $pair
    $call

    Examples
    --------
    >>> fastact.subtract([1.0, 3.0], 2, "abs")
    array([1., 1.])
    """


@with_activation(activated("multiply"))
def multiply(
    x: Data, y: Data, activation: ActivationLike = None, *, axis: OneAxis | None = None
) -> Any:
    """activation(x * y).

    $pair
    $call

    Examples
    --------
    >>> fastact.multiply([[1.0, 2.0], [3.0, 4.0]], [10, 100], axis=0)
    array([[ 10.,  20.],
           [300., 400.]])
    """


@with_activation(activated("divide"))
def divide(
    x: Data, y: Data, activation: ActivationLike = None, *, axis: OneAxis | None = None
) -> Any:
    """activation(x / y).

    $pair
    $call

    Examples
    --------
    >>> fastact.divide([1, 30], 4, fastact.relu6)
    array([0.25, 6.  ])
    """


@with_activation(activated("maximum"))
def maximum(
    x: Data, y: Data, activation: ActivationLike = None, *, axis: OneAxis | None = None
) -> Any:
    """activation(max(x, y)), where NaN wins and -0 is below +0.

    $pair
    $call

    Examples
    --------
    >>> fastact.maximum([1.0, 3.0], 2)
    array([2., 3.])
    """


@with_activation(activated("minimum"))
def minimum(
    x: Data, y: Data, activation: ActivationLike = None, *, axis: OneAxis | None = None
) -> Any:
    """activation(min(x, y)), where NaN wins and -0 is below +0.

    $pair
    $call

    Examples
    --------
    >>> fastact.minimum([1.0, 3.0], 2)
    array([1., 2.])
    """


@with_activation(activated("power"))
def power(
    x: Data, y: Data, activation: ActivationLike = None, *, axis: OneAxis | None = None
) -> Any:
    """activation(x ** y), with NumPy's special values. A power that the dtype can hold is exact.

    $pair
    $call

    Examples
    --------
    >>> fastact.power([-2.0, 9.0], [5, 1.5])
    array([-32.,  27.])
    """


@with_activation(activated("logaddexp"))
def logaddexp(
    x: Data, y: Data, activation: ActivationLike = None, *, axis: OneAxis | None = None
) -> Any:
    """activation(log(exp(x) + exp(y))), which overflows nowhere on the way.

    $pair
    $call

    Examples
    --------
    >>> fastact.logaddexp([0.0, 1000.0], [0.0, -np.inf])
    array([6.93147181e-01, 1.00000000e+03])
    """


@with_activation(activated("xlogy"))
def xlogy(
    x: Data, y: Data, activation: ActivationLike = None, *, axis: OneAxis | None = None
) -> Any:
    """activation(x * log(y)), where an x of 0 gives 0 unless y is NaN.

    $pair
    $call

    Examples
    --------
    >>> fastact.xlogy([0.0, 2.0], [0.0, 0.5])
    array([ 0.        , -1.38629436])
    """


@with_activation(activated("atan2"))
def atan2(
    x: Data, y: Data, activation: ActivationLike = None, *, axis: OneAxis | None = None
) -> Any:
    """activation(the angle whose tangent is x / y), from -pi to pi, as `np.arctan2(x, y)` has it.

    $pair
    $call

    Examples
    --------
    >>> fastact.atan2([1.0, 0.0], [1.0, -1.0])
    array([0.78539816, 3.14159265])
    """


@with_activation(activated("hypot"))
def hypot(
    x: Data, y: Data, activation: ActivationLike = None, *, axis: OneAxis | None = None
) -> Any:
    """activation(sqrt(x**2 + y**2)), which overflows nowhere on the way.

    $pair
    $call

    Examples
    --------
    >>> fastact.hypot([3.0, 3e300], [4.0, 4e300])
    array([5.e+000, 5.e+300])
    """
