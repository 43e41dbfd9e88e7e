"""A fused function as the `activation` of an op such as `add`, or of its gradient."""

import functools
from typing import Any

import numpy as np

from .._calls.call import Call
from .._calls.libraries.labelled import as_float
from .._core import Role, common_dtype, float_dtype
from .._functions import FUNCTIONS
from .calls import copied_to
from .handovers import is_real


def call_around_fused(call: Call) -> tuple[Any, ...]:
    """The op and its activation become the body of another fused function."""
    op = call.op
    x, y, *dy = (
        operand if shape == np.shape(operand) else operand.reshape(shape)
        for operand, shape in zip(call.operands, call.geometry().entering, strict=True)
    )
    dtypes = [a.dtype for a in (x, y) if hasattr(a, "dtype")]
    own = as_float(common_dtype(op.name, dtypes))
    result = own if call.dtype is None else float_dtype(op.name, call.dtype)
    body = functools.partial(activated, op, call.activation, common_dtype(op.name, [own, result]))
    fused = type(call.activation)(body, op.name)
    if Role.DY not in op.operands.values():
        return (fused(x if dtypes else np.asarray(x, own), y, out=call.outs[0], dtype=result),)

    x, y = (np.asarray(a, as_float(getattr(a, "dtype", own))) for a in (x, y))
    if y.shape == np.shape(call.operands[1]):
        return tuple(fused.grad(*dy, x, y, out=call.outs))
    for_x, for_y = fused.grad(*dy, x, y)
    return copied_to(op.name, (for_x, for_y.reshape(np.shape(call.operands[1]))), call.outs)


class OwnFunctions:
    """Passes for a graph, so that an op's formula calls fastact's functions of those names."""

    def apply(self, kernel: str, *operands: Any) -> Any:
        return FUNCTIONS[kernel](*operands)


def activated(op: Any, activation: Any, dtype: Any, x: Any, y: Any) -> Any:
    rule = f"{op.name}: an activation must be a one-array elementwise function"

    def checked(z: Any) -> Any:
        try:
            result = activation(z)
        except TypeError as error:
            error.add_note(rule)
            raise
        if not is_real(result) or np.shape(result) not in (np.shape(z), ()):
            raise TypeError(rule)
        return result if np.shape(result) == np.shape(z) else np.full_like(z, result)

    operands = (a.astype(dtype, copy=False) if hasattr(a, "dtype") else a for a in (x, y))
    return op.formula(OwnFunctions(), checked, *operands)
