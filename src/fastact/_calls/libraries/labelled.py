"""A pandas or xarray object as values and labels, and which of a call's axes it lies on.

Dimensions meet by name where both have names, and otherwise by position.
"""

import re
import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from ..._core import Role
from ..call import Call
from ..shapes import first_axis, is_placed, row_axes
from . import pandas
from .kinds import Kind


class Labelled:
    """An array's values, and its labels by the call's axes, which count from the end."""

    def __init__(self, call: Call, place: int) -> None:
        self.source, self.name = call.arrays[place], call.names[place]
        self.place = place
        self.is_out = self.name == "out"
        self.dims: list[Hashable] | None = None  # the call's, if it is laid out by name
        self.reorderings: dict[int, Any] = {}
        self.lacking: list[int] = []  # the axes of a row, if it has one value for each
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

    def lay_around(self, row_axes: list[int]) -> None:
        """Moves labels that lie on a result's axes to those of x, which has the row's as well."""
        self.lacking = row_axes
        others = [k for k in range(self.first - len(row_axes), 0) if k not in row_axes]
        self.labels = {others[axis]: index for axis, index in self.labels.items()}

    def take(self, axis: int, indexer: Any) -> None:
        """An indexer is pandas': None for no change, and -1 for a label that is missing. Those
        become NaN."""
        if indexer is not None:
            own = axis + sum(k > axis for k in self.lacking) - self.first
            self.reorderings[own] = indexer
            self.values = taken(self.values, indexer, own)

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


def taken(values: Any, indexer: Any, axis: int) -> Any:
    if np.any(indexer < 0):
        shape = (*values.shape[:axis], 1, *values.shape[axis + 1 :])
        values = np.concatenate([values, np.full(shape, np.nan, values.dtype)], axis)
    return values[(*[slice(None)] * axis, indexer)]


def is_labelled(array: object) -> bool:
    return Kind.PANDAS.has(array) or Kind.XARRAY.has(array)


def labels_in(array: Any) -> tuple[Any, ...]:
    """In a form that can be compared and hashed."""
    if Kind.PANDAS.has(array):
        return tuple(map(tuple, array.axes))
    indexes = getattr(array, "indexes", {})
    return tuple((dim, *indexes.get(dim, ())) for dim in getattr(array, "dims", ()))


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
    per_row = [] if call.keepdims else [k for k in op.row_operands if k in labelled]
    lacking = [k - np.ndim(x) for k in row_axes(op.name, call.axis, np.shape(x))] if per_row else []
    for place, array in named.items():
        own = [d for k, d in enumerate(dims, -len(dims)) if not (place in per_row and k in lacking)]
        foreign = [dim for dim in array.source.dims if dim not in own]
        if not foreign:
            array.lay_by_name(own)
        elif data and not has_default_dims(array.source):
            whose = "the result" if place in per_row else "x"
            raise ValueError(
                f"{op.name}: {array.name} has the dimension {foreign[0]!r}; {whose} has {own}"
            )

    for place, array in labelled.items():
        if place in per_row:
            array.lay_around(lacking)
        elif op.on_rows and Kind.PANDAS.has(x) and x.ndim == 2:
            lay_series(array, x)
    return call


def lay_series(array: Labelled, frame: Any) -> None:
    """A Series goes with a frame's columns, unless its labels are only those of the index."""
    if Kind.PANDAS.has(array.source) and array.source.ndim == 1:
        index = array.source.index
        on_index = not is_default(index) and same_labels(index, frame.index)
        if on_index and not same_labels(index, frame.columns):
            array.values = array.values[:, None]
            array.lay_at(-2)


def shares_dims(array: Any, x: Any) -> bool:
    """Whether the array's names, rather than the op's rule, say where on x it lies."""
    both = Kind.XARRAY.has(array) and Kind.XARRAY.has(x)
    return both and set(array.dims) <= set(x.dims) and not has_default_dims(array)


def has_default_dims(array: Any) -> bool:
    return all(re.fullmatch(r"dim_\d+", str(dim)) for dim in array.dims)


def is_default(index: Any) -> bool:
    default = sys.modules["pandas"].RangeIndex(len(index))
    return type(index) is type(default) and index.equals(default)


def same_labels(index: Any, other: Any) -> bool:
    """In any order, if that order is unambiguous."""
    unique = len(index) == len(other) and index.is_unique and other.is_unique
    return bool(index.equals(other) or (unique and np.all(index.get_indexer(other) >= 0)))
