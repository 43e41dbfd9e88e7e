"""How labelled arrays meet, in every kind of call.

Dimensions meet by name where both have names, and otherwise by position. Then, along each axis:
- the operands of an elementwise call join their labels, as in the library's arithmetic;
- any other array is put in the order of x's labels, if it has the same ones;
- failing that, it stays as it is if either has no labels of its own, and is refused if they differ.
"""

import re
import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from ..._core import Role, common_dtype
from ..call import Call
from ..shapes import axis_index, first_axis, is_placed
from . import pandas, xarray
from .kinds import Kind


class Labelled:
    """An array's values, and its labels by the call's axes, which count from the end."""

    def __init__(self, call: Call, place: int) -> None:
        self.source, self.name = call.arrays[place], call.names[place]
        self.is_out = self.name == "out"
        self.dims: list[Hashable] | None = None  # the call's, if it is laid out by name
        self.reorderings: dict[int, Any] = {}
        if Kind.PANDAS.has(self.source):
            self.values = pandas.values_of(call.op.name, self.source, call.roles[place])
            self.own_labels = list(self.source.axes)
        else:
            indexes = getattr(self.source, "indexes", {})
            self.values = self.source.data
            self.own_labels = [indexes.get(dim) for dim in self.source.dims]
        self.lay_at(-self.source.ndim)

    def lay_at(self, first: int) -> None:
        self.first = first
        self.labels = {first + k: index for k, index in enumerate(self.own_labels)}

    def lay_by_name(self, dims: list[Hashable]) -> None:
        own = self.source.dims
        if list(own) == dims:
            return
        self.dims, self.first = dims, -len(dims)
        order = [own.index(dim) for dim in dims if dim in own]
        spread = [slice(None) if dim in own else None for dim in dims]
        self.values = self.values.transpose(order)[(*spread, ...)]
        self.labels = {dims.index(d) - len(dims): self.own_labels[k] for k, d in enumerate(own)}

    def take(self, axis: int, indexer: Any, dtype: Any = None) -> None:
        """An indexer is pandas': None for no change, and -1 for a label that is missing. Those
        become NaN, for which the values are cast to `dtype`."""
        if indexer is not None:
            self.reorderings[axis - self.first] = indexer
            self.values = taken(self.values, indexer, axis - self.first, dtype)

    def restored(self, array: Any) -> Any:
        """An array laid out like the values, as the source has them."""
        for axis, indexer in self.reorderings.items():
            array = array.take(np.argsort(indexer), axis)
        if self.dims is None or not np.ndim(array):
            return array
        own = [dim for dim in self.dims if dim in self.source.dims]
        array = array[tuple(slice(None) if dim in own else 0 for dim in self.dims)]
        return array.transpose([own.index(dim) for dim in self.source.dims])


def as_float(dtype: Any) -> Any:
    return np.dtype(float) if dtype.kind in "biu" else dtype


def taken(values: Any, indexer: Any, axis: int, dtype: Any) -> Any:
    if np.any(indexer < 0):
        shape = (*values.shape[:axis], 1, *values.shape[axis + 1 :])
        values = np.concatenate([values.astype(dtype), np.full(shape, np.nan, dtype)], axis)
    return values[(*[slice(None)] * axis, indexer)]


def run_labelled(call: Call) -> tuple[Any, ...]:
    carriers = carriers_of(call)
    if len(carriers) > 1 and Kind.XARRAY.has(call.arrays[carriers[0]]):
        arrays = list(call.arrays)
        for place, array in zip(
            carriers, xarray.joined([arrays[k] for k in carriers]), strict=True
        ):
            arrays[place] = array
        call = call.with_arrays(arrays)
    labelled = {k: Labelled(call, k) for k, array in enumerate(call.arrays) if is_labelled(array)}
    call = lay_out(call, labelled)
    for axis in {axis for array in labelled.values() for axis in array.labels if axis < 0}:
        align(call, axis, labelled, carriers)

    outs = [array for array in labelled.values() if array.is_out]
    for out in outs:
        if call.op.on_rows or call.op.halves or Kind.DASK.has(out.values):
            raise TypeError(f"{call.op.name}: here out must be an ndarray or a tensor")
        if Kind.PANDAS.has(out.source):  # whose values may be shared, and only pandas may write
            out.values = out.values.astype(as_float(out.values.dtype))
    call = call.with_arrays(
        [labelled[k].values if k in labelled else a for k, a in enumerate(call.arrays)]
    )
    results = call.run()
    for out in outs:
        if Kind.PANDAS.has(out.source):
            pandas.write(call.op.name, out.source, out.restored(out.values))
        elif out.reorderings:
            out.source[...] = out.restored(out.values)

    if call.op.gives_ndarrays or call.op.may_sum:
        owners = [labelled.get(place) for place in call.op.gradients_of]
        return tuple(
            gradient_for(call, owner, result) if owner and out is None else result
            for owner, result, out in zip(owners, results, call.outs, strict=True)
        )
    return tuple(
        wrapped(call, result, [labelled[k] for k in carriers])
        if carriers and out is None
        else result
        for result, out in zip(results, call.outs, strict=True)
    )


def gradient_for(call: Call, owner: Labelled, gradient: Any) -> Any:
    gradient = owner.restored(gradient)
    if call.op.gives_ndarrays:
        return gradient
    if Kind.XARRAY.has(owner.source):
        return xarray.wrapped(call, gradient, [owner.source])
    return pandas.wrapped(call, gradient, [owner.source], owner.own_labels)


def is_labelled(array: object) -> bool:
    return Kind.PANDAS.has(array) or Kind.XARRAY.has(array)


def labels_in(array: Any) -> tuple[Any, ...]:
    """In a form that can be compared and hashed."""
    if Kind.PANDAS.has(array):
        return tuple(map(tuple, array.axes))
    indexes = getattr(array, "indexes", {})
    return tuple((dim, *indexes.get(dim, ())) for dim in getattr(array, "dims", ()))


def carriers_of(call: Call) -> list[int]:
    """The operands whose labels are joined and given to the result. All are of one library."""
    op, x = call.op, call.operands[0]
    if op.gives_ndarrays or op.may_sum:
        return []
    places = [0]
    if not (op.on_rows or op.halves):
        places = [k for k, role in enumerate(op.operands.values()) if role != Role.WEIGHT]
    if is_placed(op, call.axis) and not (
        np.size(call.operands[1]) > 1 and (Kind.PANDAS.has(x) or shares_dims(call.operands[1], x))
    ):
        places = [k for k in places if k != 1]
    places = [k for k in places if is_labelled(call.operands[k])]
    library = Kind.XARRAY if any(Kind.XARRAY.has(call.operands[k]) for k in places) else Kind.PANDAS
    return [k for k in places if library.has(call.operands[k])]


def shares_dims(array: Any, x: Any) -> bool:
    """Whether the array's names, rather than the op's rule, say where on x it lies."""
    both = Kind.XARRAY.has(array) and Kind.XARRAY.has(x)
    return both and set(array.dims) <= set(x.dims) and not has_default_dims(array)


def has_default_dims(array: Any) -> bool:
    return all(re.fullmatch(r"dim_\d+", str(dim)) for dim in array.dims)


def lay_out(call: Call, labelled: dict[int, Labelled]) -> Call:
    """Decides which of the call's axes each array lies on."""
    op, x = call.op, call.operands[0]
    named = {k: array for k, array in labelled.items() if Kind.XARRAY.has(array.source)}
    if is_placed(op, call.axis) and 1 in labelled:
        y = labelled[1].source
        first = first_axis(op, y.shape, np.shape(x), call.axis)
        if y.size == 1:  # one value serves all, whatever its label
            labelled[1].own_labels = [None] * y.ndim
        if not shares_dims(y, x):
            labelled[1].lay_at(first)
            named.pop(1, None)
        elif call.axis is not None and y.ndim and x.dims[first] != y.dims[0]:
            raise ValueError(
                f"{op.name}: axis {call.axis} is x's dimension {x.dims[first]!r}, "
                f"but {labelled[1].name} lies along {y.dims[0]!r}"
            )
        else:
            call = call._replace(axis=None)

    data = [array.source for k, array in named.items() if call.roles[k] == Role.DATA]
    # If x has no names, the first array that has one for each of its axes stands in.
    leaders = data or [a.source for a in named.values() if a.source.ndim == np.ndim(x)][:1]
    dims = list(leaders[0].dims) if leaders else []
    dims += dict.fromkeys(dim for array in leaders for dim in array.dims if dim not in dims)
    for array in named.values():
        foreign = [dim for dim in array.source.dims if dim not in dims]
        if not foreign:
            array.lay_by_name(dims)
        elif data and not has_default_dims(array.source):
            raise ValueError(
                f"{op.name}: {array.name} has the dimension {foreign[0]!r}; x has {dims}"
            )

    # A Series goes with a frame's columns, unless a row op can only match it with the index.
    for array in labelled.values() if op.on_rows and np.ndim(x) == 2 and Kind.PANDAS.has(x) else ():
        if Kind.PANDAS.has(array.source) and array.source.ndim == 1:
            index = array.source.index
            if not is_default(index) and same_labels(index, x.index) > same_labels(
                index, x.columns
            ):
                array.values = array.values[:, None]
                array.lay_at(-2)
    return call


def is_default(index: Any) -> bool:
    default = sys.modules["pandas"].RangeIndex(len(index))
    return type(index) is type(default) and index.equals(default)


def same_labels(index: Any, other: Any) -> bool:
    """In any order, if that order is unambiguous."""
    unique = len(index) == len(other) and index.is_unique and other.is_unique
    return bool(index.equals(other) or (unique and np.all(index.get_indexer(other) >= 0)))


def align(call: Call, axis: int, labelled: dict[int, Labelled], carriers: list[int]) -> None:
    """Brings the arrays into one order along this axis."""
    op, common = call.op, None
    met: list[Labelled] = []
    for place, array in labelled.items():
        index = array.labels.get(axis)
        if index is None:
            continue
        if (
            place == 0
            and op.halves
            and axis == axis_index(op.name, call.axis, array.values.shape) + array.first
        ):
            index = array.labels[axis] = index[: len(index) // 2]
        if common is not None and set(index.names) == set(common.names) != {None}:
            index = index.reorder_levels(common.names) if index.nlevels > 1 else index
        joins = place in carriers and Kind.PANDAS.has(array.source)
        if common is None or index.equals(common):
            common = index if common is None else common
        elif joins and not (is_placed(op, call.axis) and (is_default(index) or is_default(common))):
            common, left, right = common.join(index, how="outer", return_indexers=True)
            for each in (*met, array):
                dtype = joined_dtype(call, labelled, each)
                each.take(axis, right if each is array else left, dtype)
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


def joined_dtype(call: Call, labelled: dict[int, Labelled], array: Labelled) -> Any:
    """One that holds NaN, and gives the call the dtype that it would have had."""
    if array.values.dtype.kind not in "biu":
        return array.values.dtype
    data = [labelled[k].values if k in labelled else a for k, a in enumerate(call.operands)]
    dtypes = [
        a.dtype
        for a, role in zip(data, call.roles, strict=False)
        if role == Role.DATA and hasattr(a, "dtype")
    ]
    return as_float(common_dtype(call.op.name, [*dtypes, array.values.dtype]))


def summary(index: Any) -> str:
    return f"[{', '.join(map(repr, index[:4].tolist()))}{', ...' * (len(index) > 4)}]"


def wrapped(call: Call, result: Any, carriers: list[Labelled]) -> Any:
    sources = [array.source for array in carriers]
    if Kind.XARRAY.has(sources[0]):
        return xarray.wrapped(call, result, sources)
    widest = max(carriers, key=lambda array: array.source.ndim)
    return pandas.wrapped(call, result, sources, list(widest.labels.values()))
