"""A fused function as the `activation` of an op such as `add`, or of its gradient."""

import functools
from typing import Any

import numpy as np

from .._calls.call import Call
from .._core import Role, StandIn, common_dtype, float_dtype, is_real_scalar
from .._functions import FUNCTIONS


def call_around_fused(call: Call) -> tuple[Any, ...]:
    """The op and its activation become the body of another fused function."""
    op, geometry, activation = call.op, call.geometry(), call.activation
    x, y, *dy = (
        operand if shape == np.shape(operand) else operand.reshape(shape)
        for operand, shape in zip(call.operands, geometry.entering, strict=True)
    )
    dtypes = [a.dtype for a in (x, y) if hasattr(a, "dtype")]
    own = as_float(common_dtype(op.name, dtypes))
    result = own if call.dtype is None else float_dtype(op.name, call.dtype)
    body = functools.partial(
        activated, op.name, op.formula, activation, common_dtype(op.name, [own, result])
    )
    fused = type(activation)(body, op.name)
    if Role.DY not in op.operands.values():
        x, y = (np.asarray(a, own) if not dtypes else a for a in (x, y))
        return (fused(x, y, out=call.outs[0], dtype=result),)

    x, y = (
        np.asarray(a, own) if is_real_scalar(a) else a.astype(as_float(a.dtype), copy=False)
        for a in (x, y)
    )
    is_placed = geometry.entering[1] != np.shape(call.operands[1])
    outs = (call.outs[0], None) if is_placed and call.outs[1] is not None else call.outs
    if outs is not call.outs:
        outs = (None, None)
    dx, dy_ = fused.grad(*dy, x, y, out=outs)
    if not is_placed:
        return dx, dy_
    gradients = dx, dy_.reshape(np.shape(call.operands[1]))
    return (
        gradients
        if outs is call.outs
        else type(activation)(lambda *g: g, op.name)(*gradients, out=call.outs)
    )


def as_float(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(float) if dtype.kind in "biu" else dtype


class OwnFunctions:
    """Passes for a graph, so that an op's formula calls fastact's functions of those names."""

    def apply(self, kernel: str, *operands: Any) -> Any:
        return FUNCTIONS[kernel](*operands)


def activated(name: str, formula: Any, activation: Any, dtype: Any, x: Any, y: Any) -> Any:
    def checked(z: Any) -> Any:
        try:
            result = activation(z)
        except TypeError as error:
            error.add_note(f"{name}: an activation must be a one-array elementwise function")
            raise
        if (type(result) not in (StandIn, np.ndarray) and not is_real_scalar(result)) or np.shape(
            result
        ) not in (np.shape(z), ()):
            raise TypeError(f"{name}: an activation must be a one-array elementwise function")
        return result if np.shape(result) == np.shape(z) else np.full_like(z, result)

    operands = (
        a if is_real_scalar(a) and type(a) is not StandIn else a.astype(dtype, copy=False)
        for a in (x, y)
    )
    return formula(OwnFunctions(), checked, *operands)
