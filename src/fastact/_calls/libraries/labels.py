"""How labelled arrays meet, in every kind of call.

Once labelled.py has put each array on the call's axes, this holds along each of them:
- the operands of an elementwise call join their labels, as in the library's arithmetic;
- any other array is put in the order of x's labels, if it has the same ones;
- failing that, it stays as it is if either has no labels of its own, and is refused if they differ.
"""

from typing import Any, cast

import numpy as np

from ..._core import Role, check_out, common_dtype
from ..._op import Like
from ..call import Call, check_apart, copy_to
from ..shapes import check_fits, is_placed
from . import pandas, xarray
from .kinds import Kind
from .labelled import Labelled, as_float, is_default, is_labelled, lay_out, same_labels, shares_dims


def run_labelled(call: Call) -> tuple[Any, ...]:
    carriers = carriers_of(call)
    if not (call.op.on_rows or is_placed(call.op, call.axis)):
        xarray.check_broadcast(
            [a for a, r in zip(call.operands, call.roles, strict=False) if r == Role.DATA]
        )
    if len(carriers) > 1 and Kind.XARRAY.has(call.arrays[carriers[0]]):
        joined = dict(zip(carriers, xarray.joined([call.arrays[k] for k in carriers]), strict=True))
        call = call.with_arrays([joined.get(k, array) for k, array in enumerate(call.arrays)])
    labelled = {k: Labelled(call, k) for k, array in enumerate(call.arrays) if is_labelled(array)}
    call = lay_out(call, labelled)
    for axis in {axis for array in labelled.values() for axis in array.labels if axis < 0}:
        align(call, axis, labelled, carriers)

    # Gradients that are not joined with anything are each like their own operand.
    likes = call.op.outputs if not carriers or call.op.reduces else [Like.WHOLE] * len(call.outs)
    owners = [labelled.get(like) if isinstance(like, int) else None for like in likes]
    results, sources = run_for_owners(call, labelled, owners), [labelled[k] for k in carriers]
    call = on_values(call, labelled)

    def relabelled(like: Like | int, owner: Labelled | None, result: Any) -> Any:
        if owner:
            result = owner.restored(result)
            return result if call.op.gives_ndarrays else wrapped(result, [owner], owner.own_labels)
        if not sources or (like is Like.ROW and call.keepdims):  # a kept axis must broadcast
            return result
        widest = max(sources, key=lambda array: array.source.ndim)
        row_axes = call.geometry().axes if like is Like.ROW else None
        return wrapped(result, sources, list(widest.labels.values()), row_axes)

    return tuple(
        relabelled(like, owner, result) if out is None else result
        for like, owner, result, out in zip(likes, owners, results, call.outs, strict=True)
    )


def run_for_owners(
    call: Call, labelled: dict[int, Labelled], owners: list[Labelled | None]
) -> tuple[Any, ...]:
    """A gradient's bare `out` is laid out like its operand, and may need a copy for that."""
    later = {
        k: out
        for k, (owner, out) in enumerate(zip(owners, call.outs, strict=True))
        if owner and (owner.reorderings or owner.dims) and isinstance(out, np.ndarray)
    }
    check_apart(call.op.name, tuple(o if isinstance(o, np.ndarray) else None for o in call.outs))
    for k, out in later.items():
        like = call.operands[call.op.gradients_of[k]]
        check_fits(call.op.name, "the result", like.shape, "out", out.shape)
        check_out(call.op.name, as_float(cast(Labelled, owners[k]).values.dtype), out)
    call = call._replace(outs=tuple(None if k in later else o for k, o in enumerate(call.outs)))
    results = run_on_values(call, labelled)
    for k, out in later.items():
        copy_to(out, cast(Labelled, owners[k]).restored(results[k]))
    return results


def run_on_values(call: Call, labelled: dict[int, Labelled]) -> tuple[Any, ...]:
    """A pandas `out` may share its values, so it is computed in a copy that pandas then writes."""
    name, outs = call.op.name, [array for array in labelled.values() if array.is_out]
    if outs and (call.op.on_rows or any(Kind.DASK.has(o.values) for o in outs)):
        raise TypeError(f"{name}: here out must be an ndarray or a tensor")
    frames = [out for out in outs if Kind.PANDAS.has(out.source)]
    reordered = [out for out in outs if out.reorderings and out not in frames]
    if len({id(out.source) for out in frames}) < len(frames):
        raise ValueError(f"{name}: two results overlap in one out")
    for out in reordered:
        check_out(name, out.values.dtype, out.source.data)
    for out in frames:
        out.values = out.values.astype(as_float(out.values.dtype))
        if len(call.outs) > 1:
            pandas.check_writable(name, out.source)

    # Whether a column of integers can hold its result shows only afterwards. Until then, the other
    # outs wait in copies too.
    call, waiting = on_values(call, labelled), {}
    if any(dtype.kind in "biu" for out in frames for dtype in pandas.dtypes_of(out.source)):
        waiting = {k: out for k, out in enumerate(call.outs) if isinstance(out, np.ndarray)}
        check_apart(name, tuple(waiting.values()))
        for bare in waiting.values():
            check_out(name, bare.dtype, bare)
        call = call._replace(
            outs=tuple(o.copy() if k in waiting else o for k, o in enumerate(call.outs))
        )
    results = call.run()
    computed = [results[out.place - len(call.operands)] for out in frames]
    columns = [
        pandas.as_columns(name, out.source, out.restored(values))
        for out, values in zip(frames, computed, strict=True)
    ]

    for k, bare in waiting.items():
        bare[...] = results[k]
    for out, own in zip(frames, columns, strict=True):
        pandas.write(out.source, own)
    for out in reordered:
        out.source[...] = out.restored(out.values)
    return results


def on_values(call: Call, labelled: dict[int, Labelled]) -> Call:
    arrays = enumerate(call.arrays)
    return call.with_arrays([labelled[k].values if k in labelled else a for k, a in arrays])


def carriers_of(call: Call) -> list[int]:
    """The operands whose labels are joined and given to the result. All are of one library."""
    op, x = call.op, call.operands[0]
    if op.gives_ndarrays or op.may_sum:
        return []
    places = [0]
    if not op.on_rows:
        places = [k for k, role in enumerate(op.operands.values()) if role != Role.WEIGHT]
    if is_placed(op, call.axis) and not (
        np.size(call.operands[1]) > 1 and (Kind.PANDAS.has(x) or shares_dims(call.operands[1], x))
    ):
        places = [k for k in places if k != 1]
    places = [k for k in places if is_labelled(call.operands[k])]
    library = Kind.XARRAY if any(Kind.XARRAY.has(call.operands[k]) for k in places) else Kind.PANDAS
    return [k for k in places if library.has(call.operands[k])]


def align(call: Call, axis: int, labelled: dict[int, Labelled], carriers: list[int]) -> None:
    """Brings the arrays into one order along this axis."""
    op, common = call.op, None
    met: list[Labelled] = []
    for place, array in labelled.items():
        index = array.labels.get(axis)
        if index is None:
            continue
        if common is not None and set(index.names) == set(common.names) != {None}:
            index = index.reorder_levels(common.names) if index.nlevels > 1 else index
        joins = place in carriers and Kind.PANDAS.has(array.source)
        if common is None or index.equals(common):
            common = index if common is None else common
        elif joins and not (is_placed(op, call.axis) and (is_default(index) or is_default(common))):
            common, left, right = common.join(index, how="outer", return_indexers=True)
            for each in (*met, array):
                indexer = right if each is array else left
                if indexer is not None and np.any(indexer < 0):
                    each.values = each.values.astype(dtype_with_nan(call, labelled, each))
                each.take(axis, indexer)
                each.labels[axis] = common
        elif same_labels(index, common):
            array.take(axis, index.get_indexer(common))
        elif is_default(common):
            common = index
        elif not (is_default(index) or array.is_out):
            raise ValueError(
                f"{op.name}: {array.name} is labelled {summary(index)}, but {met[0].name} is "
                f"labelled {summary(common)}; reindex it, or pass its values to go by position"
            )
        met.append(array)


def dtype_with_nan(call: Call, labelled: dict[int, Labelled], array: Labelled) -> Any:
    """One that holds NaN, and gives the call the dtype that it would have had."""
    if array.values.dtype == bool and call.op.takes_conditions:
        raise ValueError(
            f"{call.op.name}: {array.name} has no bool for some labels; reindex it first"
        )
    if array.values.dtype.kind not in "biu":
        return array.values.dtype
    data = on_values(call, labelled).operands
    dtypes = [
        a.dtype
        for a, role in zip(data, call.roles, strict=False)
        if role == Role.DATA and hasattr(a, "dtype")
    ]
    return as_float(common_dtype(call.op.name, [*dtypes, array.values.dtype]))


def summary(index: Any) -> str:
    return f"[{', '.join(map(repr, index[:4].tolist()))}{', ...' * (len(index) > 4)}]"


def wrapped(result: Any, arrays: list[Labelled], labels: list[Any], row_axes: Any = None) -> Any:
    """`row_axes` are those that the result has lost, if it has one value for each row."""
    sources = [array.source for array in arrays]
    if Kind.XARRAY.has(sources[0]):
        return xarray.wrapped(result, sources, row_axes)
    kept = [index for k, index in enumerate(labels) if k not in (row_axes or ())]
    return pandas.wrapped(result, sources, kept)
