"""How the functions of fastact.grad are made. Those of a family differ only in their kernels."""

from __future__ import annotations

import inspect
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ._dtypes import result_dtype
from ._fused import ActivationLike
from ._operands import as_operand, check_broadcasts_to, is_container
from ._ops import DEFAULT_STEPS, FUNCTIONS, Function, Step, as_step
from ._pairs import gradients, promoted_pair
from ._row_call import run_rows
from ._rows import Axes


class UnaryGradient(Protocol):
    def __call__(
        self, dy: ArrayLike, x: ArrayLike, /, *parameters: Any, out: Any = None, **named: Any
    ) -> Any: ...


class BinaryGradient(Protocol):
    def __call__(
        self,
        dy: ArrayLike,
        x: ArrayLike,
        y: ArrayLike,
        activation: ActivationLike = None,
        *,
        axis: int | None = None,
    ) -> tuple[Any, Any]: ...


class SoftmaxGradient(Protocol):
    def __call__(
        self,
        dy: ArrayLike,
        x: ArrayLike,
        axis: Axes = -1,
        *,
        scale: float = 1.0,
        mask: ArrayLike | None = None,
        out: Any = None,
    ) -> Any: ...


def published(
    function: Function, name: str, arguments: str, example: str, returns_pair: bool
) -> Function:
    """Give a gradient its name and docstring."""
    out = (
        ""
        if returns_pair
        else "out : ndarray, optional\n    Where to write the gradient; any overlap is fine.\n"
    )
    returns = (
        "tuple of ndarray\n    A gradient for each array, summed back to its shape, in its dtype."
        if returns_pair
        else "ndarray\n    The gradient, with the shape and dtype of `x`."
    )
    function.__name__ = function.__qualname__ = name
    function.__module__ = "fastact.grad"
    function.__doc__ = f"""dy times the derivative of `fastact.{name}`.

Parameters
----------
dy : array_like
    The gradient of the op's result, to whose shape it broadcasts.
{arguments}
    As for `fastact.{name}`.
{out}
Returns
-------
{returns}

Examples
--------
>>> gradient = fastact.grad.{name}({example})
"""
    return function


def backward(op: str, step: Step, expression: str, dy: Any, x: Any, out: Any) -> Any:
    """The gradient of a one-array op, where the expression may take x to be its result."""
    work = step.work(op, expression)
    if type(x) is type(dy) is np.ndarray and x.shape == dy.shape:
        result = work.program.run(step.rules, step.values, (x, dy), out)
        if result is not None:
            return result
    x, dy = as_operand(op, x), as_operand(op, dy)
    if not (is_container(x) or is_container(dy)):
        check_broadcasts_to(op, "dy", dy.shape, "x", x.shape)
    return work.run((x, dy), result_dtype(op, x), out)


def unary(name: str) -> UnaryGradient:
    default, forward = DEFAULT_STEPS[name], inspect.signature(FUNCTIONS[name])
    x, *own, out, _where = forward.parameters.values()
    binder = forward.replace(parameters=own)

    def gradient(
        dy: ArrayLike, x: ArrayLike, /, *parameters: Any, out: Any = None, **named: Any
    ) -> Any:
        step = default
        if parameters or named:
            try:
                bound = binder.bind(*parameters, **named)
            except TypeError as error:
                raise TypeError(f"grad.{name}: {error}") from None
            bound.apply_defaults()
            step = Step(default.kernel, default.rules, bound.args)
        return backward(f"grad.{name}", step, "{}_grad(dy, x)", dy, x, out)

    gradient.__dict__["__signature__"] = forward.replace(
        parameters=[x.replace(name="dy"), x, *own, out]
    )
    return published(
        gradient, name, ", ".join(["x", *default.rules.names]), "[1.0, 2.0], [0.25, 0.75]", False
    )


# For each operand, its gradient in terms of DZ, the gradient of x op y.
PARTIALS = {
    "add": ("DZ", "DZ"),
    "subtract": ("DZ", "neg(DZ)"),
    "multiply": ("multiply(DZ, y)", "multiply(DZ, x)"),
    "divide": ("divide(DZ, y)", "divisor_grad(DZ, x, y)"),
    "maximum": ("larger_grad(DZ, x, y)", "larger_grad(DZ, y, x)"),
    "minimum": ("larger_grad(DZ, y, x)", "larger_grad(DZ, x, y)"),
}


def binary(name: str) -> BinaryGradient:
    op = f"grad.{name}"
    for_x, for_y = (e.replace("DZ", f"{{}}_grad(dy, {name}(x, y))") for e in PARTIALS[name])

    def gradient(
        dy: ArrayLike,
        x: ArrayLike,
        y: ArrayLike,
        activation: ActivationLike = None,
        *,
        axis: int | None = None,
    ) -> tuple[Any, Any]:
        step = as_step(op, activation)
        return gradients(op, dy, promoted_pair(op, x, y, axis), step, (for_x, for_y))

    return published(
        gradient, name, "x, y, activation, axis", '1.0, [[1.0], [-3.0]], [2.0], "relu"', True
    )


def of_softmax(name: str) -> SoftmaxGradient:
    def gradient(
        dy: ArrayLike,
        x: ArrayLike,
        axis: Axes = -1,
        *,
        scale: float = 1.0,
        mask: ArrayLike | None = None,
        out: Any = None,
    ) -> Any:
        return row_backward(f"{name}_grad", dy, x, axis, scale, mask, out)

    return published(gradient, name, "x, axis, scale, mask", "[1.0, 0.0], [0.5, 2.0]", False)


def row_backward(kernel: str, dy: Any, x: Any, axis: Any, scale: Any, mask: Any, out: Any) -> Any:
    if dy is None:
        raise TypeError(f"{kernel}: dy must be an array, not None")
    return run_rows(kernel, (x, mask, dy), scale, axis, out)
