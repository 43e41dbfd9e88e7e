"""The gated units: an activation of one array, times another."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .._calls.libraries import halves_of
from .._calls.libraries.labelled import as_float
from .._core import check_own_places
from .._graphs.graph import ALIAS, Graph, Value
from .arguments import ActivationLike, Approximation, Data, OneAxis
from .gradients import gradient_op
from .publish import FUNCTIONS, by_delegate, function_of, with_activation


def gating(
    g: Graph, activation: Callable[[Value], Value] | None, gate: Value, value: Value
) -> Value:
    return g.apply("multiply", activation(gate) if activation else g.apply(ALIAS, gate), value)


@with_activation(gating)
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


@with_activation(gating, "silu")
def swiglu(gate: Data, value: Data) -> Any:
    """silu(gate) * value.

    $gate
    $call

    Examples
    --------
    >>> fastact.swiglu([0.0, 1.0], [5.0, 2.0])
    array([0.        , 1.46211716])
    """


@with_activation(gating, "gelu")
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


GLU = replace(swiglu._op, name="glu", kernel="sigmoid")
gated_by_sigmoid = function_of(GLU)
its_gradients = function_of(gradient_op(GLU, "grad.glu", of_all=True))


def gate_halves(x: Any, axis: Any, out: Any, dtype: Any) -> Any:
    value, gate = halves_of("glu", x, axis)
    return gated_by_sigmoid(gate, value, out=out, dtype=dtype)


def gradient_of_halves(dy: Any, x: Any, axis: Any, out: Any) -> Any:
    """An ndarray's two gradients are written where they belong."""
    value, gate = halves_of("grad.glu", x, axis)
    if type(x) is np.ndarray and (
        out is None or (type(out) is np.ndarray and out.shape == x.shape)
    ):
        dx = np.empty_like(x, as_float(x.dtype).type) if out is None else out
        check_own_places("grad.glu", dx)
        its_gradients(dy, gate, value, out=halves_of("grad.glu", dx, axis)[::-1])
        return dx
    dx = np.concatenate(its_gradients(dy, gate, value)[::-1], axis)
    return dx if out is None else FUNCTIONS["identity"](dx, out=out)


@by_delegate(gate_halves, gradient_of_halves)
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
