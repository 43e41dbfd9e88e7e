"""Running a row op on whatever the user hands over."""

import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._dtypes import DType, readable, real_dtype, result_dtype
from ._labels import aligned_with, relabelled, unlabelled
from ._operands import (
    BLOCK,
    Array,
    Shape,
    as_array,
    as_operand,
    axis_index,
    check_broadcasts_to,
    check_output,
    destination,
    is_instance,
    plain,
)
from ._ops import DIVISOR, Rule

# By kernel: its parameter, and the names of the arrays that follow x.
KERNELS = {
    **{
        name + variant: (_core.Parameters(name, scale=DIVISOR | Rule.NON_NEGATIVE), ("mask", "dy"))
        for name in ("softmax", "log_softmax")
        for variant in ("", "_grad", "_from_output")
    },
    **{
        name: (_core.Parameters(name, eps=Rule.FINITE | Rule.NON_NEGATIVE), ("weight", "bias"))
        for name in ("layer_norm", "rms_norm")
    },
    "logsumexp": (_core.Parameters("logsumexp", scale=Rule.FINITE), ()),
}


def run_rows(
    kernel: str,
    inputs: tuple[Any, ...],
    parameter: Any,
    axis: Any,
    out: Any,
    keepdims: bool | None = None,
) -> Any:
    """`inputs` are x, then other arrays or None. `keepdims` is None unless the op reduces."""
    rules, names = KERNELS[kernel]
    if keepdims is None:
        result = _core.rows(kernel, rules, (parameter,), inputs, out, axis)
        if result is not None:
            return result

    op = rules.owner
    given = as_operand(op, inputs[0])
    x = unwrapped(op, given)
    others = [None if a is None else unwrapped(op, aligned_with(given, a)) for a in inputs[1:]]
    dtype = result_dtype(op, x)
    loop: list[DType | None] = [dtype]
    for name, array in zip(names, others, strict=False):
        loop.append(None if array is None else loop_dtype(op, name, array, dtype))
        check_broadcasts_to(op, name, getattr(array, "shape", ()), "x", x.shape)
    (parameter,) = rules.checked((parameter,), dtype)
    job = RowJob(kernel, parameter, row_axes(op, axis, x.shape), keepdims is not None, dtype, loop)
    dropped = job.axes if keepdims is False else ()

    if out is None:
        lazy = any(map(is_dask, (x, *others)))
        result = job.lazily(x, *others) if lazy else job(x, *others)
        result = result.squeeze(dropped) if dropped else result
        return relabelled(given, result if result.ndim or lazy else result[()], job.axes, keepdims)

    with destination(op, out) as target, np.errstate(all="ignore"):
        shape = tuple(n for k, n in enumerate(job.result_shape(x)) if k not in dropped)
        check_output(op, target, shape, dtype)
        arrays = [None if a is None else np.asarray(a) for a in (x, *others)]
        if target.shape == shape:
            job.fill(np.expand_dims(np.asarray(target), dropped), arrays)
        else:
            target[...] = job(*arrays).reshape(shape)
    return out


@dataclass(frozen=True)
class RowJob:
    """A checked call, less its arrays. It is also what a Dask task holds."""

    kernel: str
    parameter: float
    axes: tuple[int, ...]
    reduces: bool
    dtype: DType
    loop: list[DType | None]  # in which the kernel takes each input

    def result_shape(self, x: Array) -> Shape:
        return tuple(1 if self.reduces and k in self.axes else n for k, n in enumerate(x.shape))

    def __call__(self, *arrays: Any) -> Array:
        result: Array = np.empty_like(arrays[0], self.dtype, shape=self.result_shape(arrays[0]))
        self.fill(result, list(arrays))
        return result

    def lazily(self, *arrays: Any) -> Any:
        dask, ndim = sys.modules["dask.array"], arrays[0].ndim
        every_axis = tuple(range(ndim))
        arguments: list[Any] = []
        for array in arrays:
            if array is None:
                arguments += [None, None]
            else:
                padded = dask.asarray(array)[(None,) * (ndim - array.ndim)]
                arguments += [padded.rechunk(dict.fromkeys(self.axes, -1)), every_axis]
        return dask.blockwise(
            self,
            every_axis,
            *arguments,
            adjust_chunks=dict.fromkeys(self.axes, 1) if self.reduces else None,
            meta=np.empty((0,) * ndim, self.dtype),
            token=self.kernel,
        )

    def fill(self, out: Array, arrays: list[Any]) -> None:
        shape = arrays[0].shape
        if not math.prod(shape):
            out[...] = -np.inf  # only logsumexp has results for empty rows
            return
        if len(self.axes) == 1 and self.run(arrays, out, *self.axes) is not None:
            return
        for k, (array, dtype) in enumerate(zip(arrays, self.loop, strict=True)):
            if dtype is not None:
                array = as_array(self.kernel, array)
                array = plain(array, dtype) if array.size <= BLOCK else array
                if np.may_share_memory(array, out) and not is_same_view(array, out):
                    array = array.copy()
                arrays[k] = self.as_rows(np.broadcast_to(array, shape))
        rows = self.as_rows(out)
        self.in_blocks(rows, arrays)
        if not np.may_share_memory(rows, out):  # scattered axes took a copy
            self.axes_last(out)[...] = rows.reshape(self.axes_last(out).shape)

    def axes_last(self, array: Array) -> Array:
        return np.moveaxis(array, self.axes, range(-len(self.axes), 0))

    def as_rows(self, array: Array) -> Array:
        moved = self.axes_last(array)
        return moved.reshape(*moved.shape[: array.ndim - len(self.axes)], -1)

    def in_blocks(self, out: Array, arrays: list[Any]) -> None:
        """Run along the last axis, casting a few rows at a time if anything needs it."""
        x = arrays[0]
        if self.run(arrays, out) is not None:
            return
        if x.ndim == 1 or x.size <= BLOCK:
            cast = [
                None if d is None else plain(a, d) for a, d in zip(arrays, self.loop, strict=True)
            ]
            out[...] = self.run(cast, np.empty(out.shape, self.dtype))
            return
        step = BLOCK // x[0].size
        for start in range(0, len(x), step or 1):
            part = slice(start, start + step) if step else start
            self.in_blocks(out[part], [None if a is None else a[part] for a in arrays])

    def run(self, arrays: list[Any], out: Array, axis: int = -1) -> Any:
        rules = KERNELS[self.kernel][0]
        return _core.rows(self.kernel, rules, (self.parameter,), tuple(arrays), out, axis)


def is_dask(value: object) -> bool:
    return is_instance(value, "dask.array", "Array")


def is_same_view(a: Array, b: Array) -> bool:
    return (a.ctypes.data, a.shape, a.strides, a.dtype) == (
        b.ctypes.data,
        b.shape,
        b.strides,
        b.dtype,
    )


def unwrapped(op: str, value: Any) -> Any:
    value = unlabelled(value, op)
    return value if is_dask(value) else as_array(op, value)


def loop_dtype(op: str, name: str, array: Any, result: DType) -> DType:
    dtype = real_dtype(op, array)
    if name == "mask" and dtype.kind in "iu":
        raise TypeError(
            f"{op}: a mask of dtype {dtype} is ambiguous; use bools (True keeps an entry) "
            "or floats (added to it)"
        )
    return dtype if name == "mask" and dtype.kind == "b" else readable(dtype, result)


def row_axes(op: str, axis: Any, shape: Shape) -> tuple[int, ...]:
    if axis is None or (not shape and axis in (0, -1)):
        return tuple(range(len(shape)))
    axes = sorted(
        axis_index(op, one, shape) for one in (axis if isinstance(axis, tuple | list) else [axis])
    )
    if len(set(axes)) < len(axes):
        raise ValueError(f"{op}: axis {axis} repeats an axis of shape {shape}")
    return tuple(axes)
