"""The general path of elementwise work, for whatever the quick path in _core turns down."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._dtypes import FLOAT64, DType, computing, dtypes_in, readable, real_dtype
from ._operands import (
    BLOCK,
    Array,
    Shape,
    check_broadcasts_to,
    destination,
    is_container,
    plain,
)
from ._ufuncs import ufunc_for

program = functools.cache(_core.Program)


class Work(NamedTuple):
    """A program, with the parameters of the one kernel in it that takes any."""

    op: str  # the public name, for messages
    program: _core.Program
    rules: _core.Parameters
    values: tuple[Any, ...]

    def run(self, inputs: tuple[Any, ...], dtype: DType, out: Any = None, where: Any = True) -> Any:
        """Evaluate on operands from `as_operand`, for a result of this dtype."""
        if where is True:
            result = self.program.run(self.rules, self.values, inputs, out, dtype)
            if result is not None:
                return result
        elif out is None:
            raise ValueError(f"{self.op}: where= needs out=, to hold the entries that it skips")
        parameters = self.rules.checked(self.values, dtype)
        loop = [readable(real_dtype(self.op, operand), dtype) for operand in inputs]
        foreign = any(map(is_container, (*inputs, out)))
        inputs = tuple(
            converted(operand, wanted, foreign)
            for operand, wanted in zip(inputs, loop, strict=True)
        )
        signature = (*loop, *[FLOAT64] * len(parameters), dtype)
        # Containers pass few keywords on, so theirs are converted already.
        options: dict[str, Any] = {} if foreign else {"signature": signature}
        with destination(self.op, out) as target, np.errstate(all="ignore"):
            result = None
            if where is True:
                result = self.program.run(self.rules, self.values, inputs, target, dtype)
            else:
                options["where"] = where
            if result is None:
                if target is not None:
                    options["out"] = target
                if target is not None and not foreign:
                    for operand in inputs:
                        check_broadcasts_to(self.op, "an input", operand.shape, "out", target.shape)
                ufunc = ufunc_for(self.program.expression, signature)
                result = ufunc(*inputs, *map(np.float64, parameters), **options)
        return result if out is None else out

    def summed(self, inputs: tuple[Array, ...], dtype: DType, shape: Shape, own: DType) -> Array:
        """Evaluate on arrays of one shape, and sum what broadcasting from `shape` repeated.

        The sums have dtype `own`, rounded from what a result of `dtype` is computed in.
        """
        full = inputs[0].shape
        padded = (1,) * (len(full) - len(shape)) + shape
        summed = [axis for axis in range(len(full)) if padded[axis] != full[axis]]
        kept = [axis for axis in range(len(full)) if padded[axis] == full[axis]]
        totals = np.zeros(shape, own if computing(own) == computing(dtype) else computing(dtype))
        # Vectors run along the summed axes if they end the shape and are long enough, or if too
        # little is kept to fill a vector.
        last_kept = max((axis for axis in kept if full[axis] > 1), default=-1)
        trailing = totals.size < 16 or math.prod(full[last_kept + 1 :]) >= 32
        order = kept + summed if trailing else summed + kept
        views = tuple(array.transpose(order) for array in inputs)
        if math.prod(full):
            self.program.sum(self.rules, self.values, dtype, views, totals, trailing)
        return plain(totals, own)


def converted(operand: Any, dtype: DType, always: bool) -> Any:
    """Cast now what is small, or what NumPy will not get to cast tile by tile."""
    if is_container(operand):
        return operand if set(dtypes_in(operand)) == {dtype} else operand.astype(dtype)
    return plain(operand, dtype) if always or operand.size <= BLOCK else operand
