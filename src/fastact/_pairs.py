"""Two-array elementwise calls: how their operands meet, and their two gradients."""

import math
from typing import Any, NamedTuple

import numpy as np

from ._call import Work
from ._dtypes import FLOAT64, DType, as_float, promoted, readable, real_dtype, result_dtype
from ._labels import unlabelled
from ._operands import (
    Array,
    Shape,
    as_array,
    as_operand,
    axis_index,
    broadcast_shape,
    check_broadcasts_to,
    is_container,
    laid_along,
    plain,
)
from ._ops import Step


class Pair(NamedTuple):
    """Operands ready to broadcast, and the dtype of their result."""

    x: Any
    y: Any
    dtype: DType
    y_shape: Shape | None = None  # as given, if y has been reshaped


def promoted_pair(op: str, x: Any, y: Any, axis: Any = None, names: str = "x y") -> Pair:
    weak = [type(value) in (bool, int, float) for value in (x, y)]
    x, y = as_operand(op, x), as_operand(op, y)
    strong = [real_dtype(op, v) for v, skip in zip((x, y), weak, strict=True) if not skip]
    dtype = as_float(promoted(strong[0], strong[-1])) if strong else FLOAT64
    # A Python number takes the other operand's dtype.
    x, y = (plain(v, dtype) if cast else v for v, cast in zip((x, y), weak, strict=True))
    if axis is not None:
        y = unlabelled(y)
        return Pair(x, y.reshape(laid_along(op, "y", y.shape, x.shape, axis)), dtype, y.shape)
    if not (is_container(x) or is_container(y)):  # which have rules of their own
        broadcast_shape(op, dict(zip(names.split(), (x.shape, y.shape), strict=True)))
    return Pair(x, y, dtype)


def prelu_pair(op: str, x: Any, weight: Any, axis: Any) -> Pair:
    x, weight = as_operand(op, x), unlabelled(as_operand(op, weight))
    return Pair(
        x,
        weight.reshape(slopes_shape(op, weight.shape, x.shape, axis)),
        result_dtype(op, x),
        weight.shape,
    )


def slopes_shape(op: str, weight: Shape, x: Shape, axis: Any) -> Shape:
    """The shape in which prelu's weight broadcasts to x."""
    if len(weight) == 1 and (weight != (1,) or axis is not None):
        return laid_along(op, "weight", weight, x, int(len(x) > 1) if axis is None else axis)
    if axis is not None:
        axis_index(op, axis, x)
    if math.prod(weight) == 1:
        return ()
    check_broadcasts_to(op, "weight", weight, "x", x)
    return weight


def half_length(op: str, shape: Shape, axis: Any) -> tuple[int, int]:
    """The axis that glu halves, counted from the front, and the length of a half."""
    index = axis_index(op, axis, shape)
    if shape[index] % 2 == 1:
        raise ValueError(f"{op}: x of shape {shape} has an odd length at axis {axis}")
    return index, shape[index] // 2


def halves(op: str, x: Any, axis: Any) -> tuple[Any, Any]:
    """glu's value, with any labels, and its gate."""
    index, half = half_length(op, x.shape, axis)
    before, by_position = (slice(None),) * index, getattr(x, "iloc", x)
    return by_position[(*before, slice(half))], unlabelled(x)[(*before, slice(half, None))]


def gradients(
    op: str, dy: Any, pair: Pair, step: Step, expressions: tuple[str, str]
) -> tuple[Any, Any]:
    """Each operand's gradient, in its own shape and dtype."""
    arrays = {"x": as_array(op, pair.x), "y": as_array(op, pair.y), "dy": as_array(op, dy)}
    full = broadcast_shape(op, {"x": arrays["x"].shape, "y": arrays["y"].shape})
    check_broadcasts_to(op, "dy", arrays["dy"].shape, "the result", full)
    first, second = (
        gradient(step.work(op, expression), arrays, arrays[name], full, pair.dtype)
        for name, expression in zip("xy", expressions, strict=True)
    )
    return first[()], (second if pair.y_shape is None else second.reshape(pair.y_shape))[()]


def gradient(work: Work, arrays: dict[str, Array], of: Array, full: Shape, dtype: DType) -> Array:
    own = result_dtype(work.op, of)
    inputs = tuple(arrays[name] for name in work.program.inputs)
    if of.shape == full:
        result = np.empty_like(of, own)
        work.run(inputs, dtype, result)
        return result
    inputs = tuple(plain(a, readable(real_dtype(work.op, a), dtype)) for a in inputs)
    return work.summed(
        tuple(a if a.shape == full else np.broadcast_to(a, full) for a in inputs),
        dtype,
        of.shape,
        own,
    )
