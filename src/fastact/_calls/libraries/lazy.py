"""Dask. A task is the call itself, less its arrays."""

import math
import operator
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core import check_cast
from ..call import Call
from ..shapes import Geometry, check_fits, is_placed
from .kinds import Kind


@dataclass(frozen=True)
class Task:
    call: Call
    places: tuple[int, ...]  # of the operands that come as blocks

    # What Dask asks of a ufunc.
    signature, nout = None, 1

    @property
    def __name__(self) -> str:
        return self.call.op.name

    @classmethod
    def of(cls, call: Call, blocks: dict[int, Any]) -> "Task":
        rest = tuple(None if k in blocks else a for k, a in enumerate(call.operands))
        return cls(call.without_outs()._replace(operands=rest), tuple(blocks))

    def __call__(self, *blocks: Any) -> Any:
        given = dict(zip(self.places, blocks, strict=True))
        operands = tuple(given.get(k, a) for k, a in enumerate(self.call.operands))
        results = self.call._replace(operands=operands).run()
        return results if len(results) > 1 else results[0]


def run_arrays(call: Call) -> tuple[Any, ...]:
    dask, op = sys.modules["dask.array"], call.op
    given = [out for out in call.outs if out is not None]
    geometry = call.geometry()
    sums = op.may_sum and any(geometry.reduced)
    if op.gives_ndarrays or sums or not all(map(Kind.DASK.has, given)):
        if any(map(Kind.DASK.has, given)):
            raise TypeError(f"{op.name}: this call is computed at once, so no out may be Dask's")
        return call.converted(dask.Array.compute, Kind.DASK.has).run()

    results = blockwise(call, geometry)
    for out, result in zip(call.outs, results, strict=True):
        if out is not None:
            check_fits(op.name, "the result", result.shape, "out", out.shape)
            check_fits(op.name, "where", np.shape(call.where), "out", out.shape)
            check_cast(op.name, result.dtype, out.dtype)
    for out, result in zip(call.outs, results, strict=True):
        if out is not None:
            out[...] = result if call.where is True else dask.where(call.where, result, out)
    return results


def entered(call: Call, place: int, geometry: Geometry) -> Any:
    """An operand in its entering shape, with every dimension, and with each row in one chunk."""
    dask, op = sys.modules["dask.array"], call.op
    array, shape = dask.asarray(call.operands[place]), geometry.entering[place] or ()
    for axis in geometry.axes if place == 0 else ():
        if math.isnan(array.shape[axis]) and (op.halves or array.numblocks[axis] > 1):
            raise ValueError(
                f"{op.name}: the length of axis {axis} is unknown; call compute_chunk_sizes() first"
            )
    # By indexing, since reshape refuses an array with any unknown length.
    if op.halves:
        (axis,) = geometry.axes
        before, half = (slice(None),) * axis, shape[axis + 1]
        halves = array[(*before, slice(half))], array[(*before, slice(half, None))]
        array = dask.stack(halves, axis, allow_unknown_chunksizes=True)
    elif place in op.row_operands and not call.keepdims:
        array = array[(None,) * (len(shape) - len(geometry.axes) - array.ndim)]
        array = array[tuple(None if k in geometry.axes else slice(None) for k in range(len(shape)))]
    else:
        kept = min(array.ndim, len(shape))
        array = array[(..., *[0] * (array.ndim - kept), *[None] * (len(shape) - kept))]
    array = array[(None,) * (len(geometry.targets[0]) - array.ndim)]
    return array.rechunk({k: -1 for k in geometry.axes if array.numblocks[k] > 1})


def blockwise(call: Call, geometry: Geometry) -> tuple[Any, ...]:
    dask, op, axes = sys.modules["dask.array"], call.op, geometry.axes
    blocks = {
        k: entered(call, k, geometry)
        for k, operand in enumerate(call.operands)
        if hasattr(operand, "shape")
    }
    axis = axes if op.on_rows else axes[0] if op.halves else None
    task = Task.of(call._replace(axis=axis, keepdims=True), blocks)
    every_axis = tuple(range(len(geometry.targets[0])))

    # A trial on one element checks the dtypes and the parameters now, and shows the result's type.
    tiny = [2 if op.halves and k in axes else 1 for k in every_axis]
    trial = task(
        *(np.zeros_like(dask.utils.meta_from_array(b), shape=tiny) for b in blocks.values())
    )
    metas = [
        dask.utils.meta_from_array(np.asanyarray(t))
        for t in (trial if op.output_count > 1 else [trial])
    ]
    shrinks = op.halves or op.reduces
    result = dask.blockwise(
        task,
        every_axis,
        *(part for block in blocks.values() for part in (block, every_axis)),
        adjust_chunks=dict.fromkeys(axes, 1) if shrinks else None,
        meta=metas[0],
        token=op.name,
    )
    if op.output_count > 1:  # each block is then a tuple
        return tuple(result.map_blocks(operator.getitem, k, meta=m) for k, m in enumerate(metas))
    return (result.squeeze(axes) if shrinks and not call.keepdims else result,)


def run_frames(call: Call) -> tuple[Any, ...]:
    """An elementwise call passes for a ufunc, so that Dask aligns the partitions. Any other takes
    the frame's values."""
    op, (out, *_) = call.op, call.outs
    arrays = {k: a for k, a in enumerate(call.operands) if np.ndim(a)}
    placed = is_placed(op, call.axis) and 1 in arrays
    others = op.on_rows or op.halves or op.returns_tuple or op.may_sum or call.where is not True
    frame = next(filter(Kind.DASK_FRAME.has, call.operands), None)
    if frame is not None and not (placed or others) and (out is None or Kind.DASK_FRAME.has(out)):
        named = {} if out is None else {"out": (out,)}
        result = frame.__array_ufunc__(Task.of(call, arrays), "__call__", *arrays.values(), **named)
        if result is not NotImplemented:
            return (result,)
    if any(map(Kind.DASK_FRAME.has, call.outs)):
        raise TypeError(f"{op.name}: here out must be an ndarray or a tensor")
    return call.converted(lambda frame: np.asarray(frame.compute()), Kind.DASK_FRAME.has).run()
