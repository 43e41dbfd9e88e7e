"""The gated units: an activation of one array, times another."""

from collections.abc import Callable
from typing import Any

from .._fusion.graph import ALIAS, Graph, Value
from .._op import Axis
from .arguments import ActivationLike, Approximation, Data, OneAxis
from .publish import fused


def gating(
    g: Graph, activation: Callable[[Value], Value] | None, gate: Value, value: Value
) -> Value:
    return g.apply("multiply", activation(gate) if activation else g.apply(ALIAS, gate), value)


@fused(gating)
def gated(gate: Data, value: Data, activation: ActivationLike = "silu") -> Any:
    """activation(gate) * value.

    $gate
    $activation
    $call

    Examples
    --------
    >>> fastact.gated([-1.0, 2.0], [5.0, 5.0], "relu")
    array([ 0., 10.])
    """


@fused(gating, "silu")
def swiglu(gate: Data, value: Data) -> Any:
    """silu(gate) * value.

    $gate
    $call

    Examples
    --------
    >>> fastact.swiglu([0.0, 1.0], [5.0, 2.0])
    array([0.        , 1.46211716])
    """


@fused(gating, "gelu")
def geglu(gate: Data, value: Data, approximate: Approximation = "none") -> Any:
    """gelu(gate) * value.

    $gate
    approximate : {"none", "tanh"}, optional
        As for `gelu`.
    $call

    Examples
    --------
    >>> fastact.geglu([0.0, 1.0], [5.0, 2.0])
    array([0.        , 1.68268949])
    """


@fused(lambda g, kernel, value, gate: gating(g, kernel, gate, value), "sigmoid", Axis.HALVES)
def glu(x: Data, axis: OneAxis = -1) -> Any:
    """The first half of x times the sigmoid of its second half.

    $x
    axis : int, optional
        The axis to halve, whose length must be even.
    $call

    Examples
    --------
    >>> fastact.glu([4.0, 6.0, 0.0, 100.0])
    array([2., 6.])
    """
