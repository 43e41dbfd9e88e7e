"""Dask, and pandas' expressions. A task is the call itself, less its arrays."""

import functools
import math
import operator
import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._core import Function, Role, check_cast, check_mask, check_weight
from ..call import Call
from ..shapes import Geometry, check_fits, is_placed
from .kinds import Kind, kind_of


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
        # A fused function would otherwise read its globals only when the task runs.
        activation = getattr(call.activation, "_as_it_is_now", lambda: call.activation)()
        return cls(
            call.without_outs()._replace(operands=rest, activation=activation), tuple(blocks)
        )

    def __call__(self, *blocks: Any) -> Any:
        given = dict(zip(self.places, blocks, strict=True))
        operands = tuple(given.get(k, a) for k, a in enumerate(self.call.operands))
        results = self.call._replace(operands=operands).run()
        return results if len(results) > 1 else results[0]


@functools.lru_cache(16)
def trusting_its_mask(function: Function) -> Function:
    return function._like(replace(function._op, trusts_mask=True), (trusting_its_mask, (function,)))


def mask_block(op: str, block: Any, *has_kinds: bool) -> Any:
    """The flags say whether the whole mask holds a 0, a 1, and anything else."""
    check_mask(op, np.array([0.0, 1.0, 2.0])[np.array(has_kinds)])
    return block


def checked_as_a_whole(call: Call) -> Call:
    """A task sees only its chunk of a mask, and of x's shape."""
    if not call.op.on_rows or len(call.operands) < 2:
        return call
    x, second, *rest = call.operands
    if call.roles[1] == Role.MASK and hasattr(second, "dtype"):
        call = call._replace(function=trusting_its_mask(call.function))
        if not Kind.DASK.has(second):
            check_mask(call.op.name, np.asarray(second))
        elif second.dtype != bool:
            kinds = [
                (second == 0).any(),
                (second == 1).any(),
                ((second != 0) & (second != 1)).any(),
            ]
            check = functools.partial(mask_block, call.op.name)
            second = sys.modules["dask.array"].map_blocks(check, second, *kinds, meta=second._meta)
    if call.roles[1] == Role.WEIGHT:
        check_weight(call.op.name, second, np.shape(x))
        second = float(second) if type(second) is int else second
    return call._replace(operands=(x, second, *rest))


def run_arrays(call: Call) -> tuple[Any, ...]:
    dask, op = sys.modules["dask.array"], call.op
    given = [out for out in call.outs if out is not None]
    call = checked_as_a_whole(call)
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
        if math.isnan(array.shape[axis]) and array.numblocks[axis] > 1:
            raise ValueError(
                f"{op.name}: the length of axis {axis} is unknown; call compute_chunk_sizes() first"
            )
    # By indexing, since reshape refuses an array with any unknown length.
    if place in op.row_operands and not call.keepdims:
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
    axis = axes if op.on_rows else None
    task = Task.of(call._replace(axis=axis, keepdims=True), blocks)
    every_axis = tuple(range(len(geometry.targets[0])))

    # A trial on one element checks the dtypes and the parameters now, and shows the result's type.
    tiny = [1] * len(every_axis)
    trial = task(
        *(np.zeros_like(dask.utils.meta_from_array(b), shape=tiny) for b in blocks.values())
    )
    metas = [
        dask.utils.meta_from_array(np.asanyarray(t))
        for t in (trial if op.output_count > 1 else [trial])
    ]
    result = dask.blockwise(
        task,
        every_axis,
        *(part for block in blocks.values() for part in (block, every_axis)),
        adjust_chunks=dict.fromkeys(axes, 1) if op.reduces else None,
        meta=metas[0],
        token=op.name,
    )
    if op.output_count > 1:  # each block is then a tuple
        return tuple(result.map_blocks(operator.getitem, k, meta=m) for k, m in enumerate(metas))
    return (result.squeeze(axes) if op.reduces and not call.keepdims else result,)


def run_frames(call: Call) -> tuple[Any, ...]:
    """An elementwise call stays lazy. Any other computes the frames, and gives ndarrays."""
    op = call.op
    placed = is_placed(op, call.axis) and np.ndim(call.operands[1])
    others = op.on_rows or op.returns_tuple or op.may_sum or call.where is not True
    if not (placed or others) and (result := by_partition(call)) is not NotImplemented:
        return (result,)
    if any(map(Kind.DASK_FRAME.has, call.outs)):
        raise TypeError(f"{op.name}: here out must be an ndarray or a tensor")
    lazy = Kind.DASK_FRAME.has(call.operands[0])
    results = call.converted(lambda frame: frame.compute(), Kind.DASK_FRAME.has).run()
    return tuple(np.asarray(r) if lazy and Kind.PANDAS.has(r) else r for r in results)


def by_partition(call: Call) -> Any:
    """The task passes for a ufunc, so that Dask aligns the partitions."""
    (out,) = call.outs
    arrays = {k: a for k, a in enumerate(call.operands) if kind_of(a) or np.ndim(a)}
    ndims = {k: getattr(a, "ndim", 0) for k, a in arrays.items()}  # a lazy scalar has none
    widest = [a for k, a in arrays.items() if ndims[k] == max(ndims.values()) > 0]
    frame = next(filter(Kind.DASK_FRAME.has, widest), None)
    if frame is None or not (out is None or Kind.DASK_FRAME.has(out)):
        return NotImplemented
    if frame.ndim == 1 or 1 not in ndims.values():
        named = {} if out is None else {"out": (out,)}
        return frame.__array_ufunc__(Task.of(call, arrays), "__call__", *arrays.values(), **named)
    if len(widest) > 1 or out is not None:
        return NotImplemented

    # A Series goes with the columns, so each partition needs all of it. A ufunc's would be cut up.
    lazy = {k: a for k, a in arrays.items() if Kind.DASK_FRAME.has(a)}
    task = Task.of(call, lazy)
    parts = [
        a.repartition(npartitions=1).to_delayed()[0] if ndims[k] == 1 else a
        for k, a in lazy.items()
    ]
    meta = task(*(a._meta for a in lazy.values()))
    return sys.modules["dask.dataframe"].map_partitions(
        task, *parts, meta=meta, enforce_metadata=False
    )


def run_expressions(call: Call) -> tuple[Any, ...]:
    """`pd.col`: the call waits until the expression is given a frame."""
    if any(out is not None for out in call.outs) or call.op.returns_tuple:
        raise TypeError(f"{call.op.name}: on a pd.col, a call takes no out and has one result")
    columns = {k: a for k, a in enumerate(call.operands) if Kind.PANDAS_EXPRESSION.has(a)}
    first, *_ = columns.values()
    return (first.__array_ufunc__(Task.of(call, columns), "__call__", *columns.values()),)
