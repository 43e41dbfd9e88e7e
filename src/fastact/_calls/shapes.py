"""Every rule about shapes and axes. A length may be NaN, which for Dask and ONNX means unknown."""

import itertools
import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._core import Role, as_axis, axis_number
from .._op import Axis, Like, Op

Shape: TypeAlias = tuple[int, ...]
UNKNOWN: Any = math.nan  # a length that is neither longer nor shorter than any other


class Geometry(NamedTuple):
    """How a call's arrays meet. In their entering shapes, they all broadcast together."""

    entering: tuple[Shape | None, ...]  # by operand; None for one that is absent
    targets: tuple[Shape, ...]  # the entering shapes of the outputs; likewise
    results: tuple[Shape, ...]  # their shapes as the caller sees them
    reduced: tuple[bool, ...]  # whether each is summed, or has one value for a row
    axes: tuple[int, ...]  # those of a row


def geometry_of(op: Op, shapes: tuple[Any, ...], axis: Any, keepdims: bool) -> Geometry:
    """`axis` comes from as_axis."""
    names, entering = list(op.operands), list(shapes)
    if is_placed(op, axis):
        rule = slopes_shape if op.axis is Axis.PLACES_SLOPES else laid_along
        entering[1] = rule(op.name, names[1], shapes[1], shapes[0], axis)

    data = {n: s for n, s in zip(names, entering, strict=True) if op.operands[n] == Role.DATA}
    full = broadcast_shape(op.name, data)
    for k, (name, shape) in enumerate(zip(names, entering, strict=True)):
        if shape is not None and name not in data and k not in op.row_operands:
            check_fits(op.name, name, shape, "x" if len(data) == 1 else "the result", full)

    axes = row_axes(op.name, axis, full) if op.on_rows else ()
    # For what an output may be like: its entering shape, and its shape as the caller sees it.
    likes: dict[Like | int, tuple[Shape, Shape]] = {Like.WHOLE: (full, full)}
    if op.axis is Axis.REDUCED_ROWS:
        kept = tuple(1 if k in axes else n for k, n in enumerate(full))
        result = kept if keepdims else tuple(n for k, n in enumerate(full) if k not in axes)
        for k in op.row_operands:
            if op.operands[names[k]] == Role.TARGET:
                check_target(op.name, shapes[k], full, axes, result)
            check_fits(op.name, names[k], shapes[k], "the result", result)
            padded = (1,) * (len(result) - len(shapes[k])) + shapes[k]
            entering[k] = padded if keepdims else with_ones_at(axes, padded)
        likes[Like.ROW] = kept, result
    likes |= enumerate(zip(entering, shapes, strict=True))
    targets, results = zip(*(likes[like] for like in op.outputs), strict=True)
    reduced = tuple(op.reduces or (t is not None and differ_in_size(t, full)) for t in targets)
    return Geometry(tuple(entering), targets, results, reduced, axes)


class Walk(NamedTuple):
    """A Geometry as the kernels need it, with the outputs and `where` after the operands."""

    shape: Shape
    own_axes: list[list[int | None]]  # for each array, its axis that lies on each of the walk's
    row_axes: tuple[int, ...]
    results: tuple[Shape, ...]
    reduced: tuple[bool, ...]
    outs_fit: bool  # False if one is larger than a result that cannot be repeated as it is made


def walk_of(op: Op, shapes: list[Any], axis: Any, keepdims: bool) -> Walk:
    """The shapes are those of the operands, the outs, and `where` if there is one."""
    count = len(op.operands)
    operands, outs = shapes[:count], shapes[count : count + op.output_count]
    flags = shapes[count + op.output_count :]
    geometry = geometry_of(op, tuple(operands), axis, keepdims)
    targets, made, outs_fit = list(geometry.targets), list(geometry.results), True
    for k, out in enumerate(outs):
        if out is not None and out != made[k]:
            check_fits(op.name, "the result", made[k], "out", out)
            if op.on_rows or op.returns_tuple or geometry.reduced[k]:
                outs_fit = False
            else:
                targets[k] = made[k] = out
        for where in flags:
            check_fits(op.name, "where", where, "out", out)
    entering = [*geometry.entering, *targets, *flags]
    shape = broadcast_shape(op.name, {str(k): s for k, s in enumerate(entering) if s is not None})
    own_axes = [
        axes_on(shape, entered or (), own or ())
        for entered, own in zip(entering, [*operands, *made, *flags], strict=True)
    ]
    return Walk(shape, own_axes, geometry.axes, geometry.results, geometry.reduced, outs_fit)


def axes_on(walk: Shape, entering: Shape, own: Shape) -> list[int | None]:
    """An entering shape is an array's own, but for axes of length 1."""
    long_axes = (k for k, length in enumerate(own) if length != 1)
    padded = (1,) * (len(walk) - len(entering)) + entering
    return [None if length == 1 else next(long_axes) for length in padded]


def differ_in_size(shape: Shape, other: Shape) -> bool:
    return abs(math.prod(shape) - math.prod(other)) > 0


def with_ones_at(axes: tuple[int, ...], shape: Shape) -> Shape:
    rest = iter(shape)
    return tuple(1 if k in axes else next(rest) for k in range(len(shape) + len(axes)))


def check_target(op: str, shape: Shape, x_shape: Shape, axes: tuple[int, ...], rows: Shape) -> None:
    """It does not broadcast, since a column of classes would then pair with every row."""
    if len(axes) != 1:
        raise ValueError(f"{op}: the classes must lie along one axis of x, not along {axes}")
    fits = len(shape) <= len(rows) and all(map(stretches, shape[::-1], rows[::-1]))
    if not fits or differ_in_size(shape, rows):
        raise ValueError(
            f"{op}: target has shape {shape}, but x of shape {x_shape}, with its classes along "
            f"axis {axes[0]}, needs {rows}"
        )


def half_length(op: str, shape: Shape, axis: Any) -> tuple[int, int]:
    """The axis that is halved, counted from the front, and the length of a half."""
    index = axis_index(op, axis, shape)
    if shape[index] % 2 == 1:
        raise ValueError(f"{op}: x of shape {shape} has an odd length at axis {axis}")
    return index, shape[index] // 2


def is_placed(op: Op, axis: Any) -> bool:
    """Whether the second operand lies where the op's rule puts it, instead of at the right."""
    return op.axis is Axis.PLACES_SLOPES or (op.axis is Axis.PLACES_Y and axis is not None)


def first_axis(op: Op, shape: Shape, x_shape: Shape, axis: Any) -> int:
    """The axis of x, counted from the end, on which a placed operand's first dimension lies."""
    if op.axis is Axis.PLACES_SLOPES and len(shape) != 1:
        return -len(shape)
    axis = default_slope_axis(x_shape) if axis is None else axis
    return axis_index(op.name, axis, x_shape or (1,)) - len(x_shape)


def laid_along(op: str, name: str, shape: Shape, x_shape: Shape, axis: Any) -> Shape:
    """Paddle's rule: the shape with its first dimension moved onto that axis of x."""
    extents = list(shape)
    while extents and extents[-1] == 1:
        extents.pop()
    try:
        start = axis_index(op, axis, x_shape or (1,))
    except np.exceptions.AxisError:
        raise mismatch(op, name, shape, "x", x_shape, axis) from None
    if axis < 0 and len(shape) != 1:
        raise ValueError(
            f"{op}: axis {axis} is negative, which needs a 1-D {name}, "
            f"not shape {shape} against x of shape {x_shape}"
        )
    under = x_shape[start : start + len(extents)]
    if len(under) < len(extents) or not all(map(stretches, extents, under)):
        raise mismatch(op, name, shape, "x", x_shape, axis)
    return (*extents, *[1] * (len(x_shape) - start - len(extents)))


def default_slope_axis(x_shape: Shape) -> int:
    return int(len(x_shape) > 1)


def slopes_shape(op: str, name: str, shape: Shape, x_shape: Shape, axis: Any) -> Shape:
    """The shape in which prelu's weight broadcasts to x."""
    if len(shape) == 1 and (shape != (1,) or axis is not None):
        axis = default_slope_axis(x_shape) if axis is None else axis
        return laid_along(op, name, shape, x_shape, axis)
    if axis is not None:
        axis_index(op, axis, x_shape)
    if math.prod(shape) == 1:
        return ()
    check_fits(op, name, shape, "x", x_shape)
    return shape


def row_axes(op: str, axis: Any, shape: Shape) -> tuple[int, ...]:
    axis = as_axis(op, axis)
    if axis is None or (not shape and axis in (0, -1)):
        return tuple(range(len(shape)))
    if type(axis) is tuple and axis[1:] == (...,):
        return tuple(range(axis_index(op, axis[0], shape), len(shape)))
    axes = sorted(axis_index(op, one, shape) for one in (axis if type(axis) is tuple else [axis]))
    if len(set(axes)) < len(axes):
        raise ValueError(f"{op}: axis {axis} repeats an axis of shape {shape}")
    return tuple(axes)


def axis_index(op: str, axis: Any, shape: Shape) -> int:
    index = axis_number(op, axis)
    if not -len(shape) <= index < len(shape):
        raise np.exceptions.AxisError(f"{op}: axis {axis} is out of bounds for shape {shape}")
    return index % len(shape)


def stretches(length: int, target: int) -> bool:
    """Whether one length broadcasts to the other."""
    return length == 1 or not abs(length - target) > 0


def check_fits(op: str, name: str, shape: Shape, target_name: str, target: Shape) -> None:
    """Whether a shape broadcasts to the target without enlarging it."""
    for back in range(1, len(shape) + 1):
        if back > len(target) or not stretches(shape[-back], target[-back]):
            axis = len(target) - back if back <= len(target) else -back
            raise mismatch(op, name, shape, target_name, target, axis)


def broadcast_shape(op: str, shapes: dict[str, Shape]) -> Shape:
    """np.broadcast_shapes stops at 32 dimensions, knows no unknown lengths, and names nobody."""
    (name, full), *others = shapes.items()
    for count, (other_name, other) in enumerate(others):
        pairs = list(itertools.zip_longest(full[::-1], other[::-1], fillvalue=1))[::-1]
        for axis, (length, other_length) in reversed(list(enumerate(pairs))):
            if not (stretches(length, other_length) or other_length == 1):
                raise mismatch(op, other_name, other, "the others" if count else name, full, axis)
        full = tuple(other_length if length == 1 else length for length, other_length in pairs)
    return full


def mismatch(
    op: str, name: str, shape: Shape, other_name: str, other: Shape, axis: int
) -> ValueError:
    return ValueError(
        f"{op}: {name} of shape {shape} does not fit {other_name} of shape {other} at axis {axis}"
    )
