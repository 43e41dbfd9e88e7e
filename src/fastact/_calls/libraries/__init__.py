"""Unwrap, run, rewrap. Each adapter takes its library's containers off a call, and runs it again.

No library is imported here: an object of one can only exist once the user has loaded it.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core import Role, as_array, axis_number, common_dtype
from ..call import Call
from ..shapes import UNKNOWN, Shape, half_length
from . import foreign, lazy, masked, pandas, tensors, xarray
from .kinds import Kind, kind_of
from .labels import run_labelled


def run_in_fused_function(call: Call) -> tuple[Any, ...]:
    """What stands for an array there knows what to do."""
    kinds = (Kind.VISITOR, Kind.STAND_IN)
    first = next(array for kind in kinds for array in call.arrays if kind.has(array))
    results: tuple[Any, ...] = first._fastact_call(call)
    return results


# Where containers may hold one another, the outer comes first.
ADAPTERS: dict[Kind, Callable[[Call], tuple[Any, ...]]] = {
    Kind.VISITOR: run_in_fused_function,
    Kind.STAND_IN: run_in_fused_function,
    Kind.PANDAS_EXPRESSION: lazy.run_expressions,
    Kind.OTHER: foreign.run_others,
    Kind.POLARS: foreign.run_others,
    Kind.TENSOR: tensors.run_tensors,
    Kind.DASK_FRAME: lazy.run_frames,
    Kind.DATASET: xarray.run_datasets,
    Kind.XARRAY: run_labelled,
    Kind.PANDAS: run_labelled,
    Kind.PANDAS_COLUMN: pandas.run_columns,
    Kind.SUBCLASS: foreign.run_subclasses,
    Kind.DASK: lazy.run_arrays,
    Kind.MASKED: masked.run_masked,
}
SLICED = {Kind.STAND_IN, Kind.MASKED, Kind.SUBCLASS, Kind.PANDAS, Kind.XARRAY, Kind.DASK}
NO_OUTS = {Kind.OTHER, Kind.POLARS, Kind.DATASET, Kind.PANDAS_COLUMN, Kind.PANDAS_EXPRESSION}


def unwrap(call: Call) -> tuple[Any, ...]:
    for out in call.outs:
        if kind_of(out) in NO_OUTS or isinstance(out, int | float):
            raise TypeError(f"{call.op.name}: out must be an array, not {type(out).__name__}")
    kinds = set(map(kind_of, call.arrays))
    return next(adapter for kind, adapter in ADAPTERS.items() if kind in kinds)(call)


def array_in(op: str, value: Any, role: Role) -> NDArray[Any]:
    """An operand's bare values in a native dtype, for an Activation to keep."""
    if Kind.VISITOR.has(value):
        return array_in(op, value._fastact_real(), role)
    if Kind.TENSOR.has(value):
        value = tensors.view_of(op, value)
    elif Kind.PANDAS.has(value) or Kind.PANDAS_COLUMN.has(value):
        value = pandas.values_of(op, value, role)
    elif Kind.XARRAY.has(value):
        return array_in(op, value.data, role)
    elif kind_of(value) in (Kind.OTHER, Kind.SUBCLASS):
        value = foreign.read(op, value)
    if Kind.MASKED.has(value):
        raise masked.refusal(op)
    array = as_array(value)
    return array.astype(common_dtype(op, [array.dtype], role), copy=False)


@functools.lru_cache(64)
def halving(op: str, shape: Shape, axis: int) -> tuple[int, Any, Any]:
    """The axis from the front, and the index of each half."""
    index, half = half_length(op, shape, axis)
    if half != half:
        raise ValueError(f"{op}: the length of axis {axis} is unknown; call compute_chunk_sizes()")
    before = (slice(None),) * index
    return index, (*before, slice(half)), (*before, slice(half, None))


def halves_of(op: str, x: Any, axis: Any) -> tuple[Any, Any]:
    """Views, where there can be any. The second has the labels of the first."""
    if type(x) is np.ndarray:
        _, first, second = halving(op, x.shape, axis_number(op, axis))
        return x[first], x[second]
    kind = kind_of(x)
    if kind in (Kind.DATASET, Kind.PANDAS_EXPRESSION):
        raise TypeError(f"{op}: this call cannot take a {type(x).__name__}; pass one of its parts")
    if kind is Kind.VISITOR:
        return halves_of(op, x._fastact_real(), axis)
    if kind is Kind.DASK_FRAME:
        x = array_in(op, x.compute(), Role.DATA)
    elif kind not in SLICED:
        x = array_in(op, x, Role.DATA) if kind is not Kind.OTHER else foreign.read(op, x)
    index, *cuts = halving(op, x.shape, axis_number(op, axis))
    first, second = ((x.iloc if kind is Kind.PANDAS else x)[cut] for cut in cuts)
    if kind is Kind.PANDAS:
        return first, second.set_axis(first.axes[index], axis=index)
    return first, first.copy(deep=False, data=second.data) if kind is Kind.XARRAY else second


def shape_of(value: Any) -> Shape | None:
    """None for what has no shape, and which a row op will refuse in its own words."""
    if kind_of(value) in (Kind.DATASET, Kind.PANDAS_EXPRESSION):
        return None
    return tuple(n if isinstance(n, int) else UNKNOWN for n in np.shape(value))


def dtype_of(op: str, value: Any) -> np.dtype[Any]:
    """That of its values together, without reading a container's."""
    kind = kind_of(value)
    if kind is Kind.DATASET:
        dtypes = list(value.dtypes.values())
    elif kind in (Kind.PANDAS, Kind.PANDAS_COLUMN, Kind.DASK_FRAME):
        dtypes = pandas.dtypes_of(value)
    else:
        read = (None, Kind.TENSOR, Kind.OTHER, Kind.POLARS)
        dtypes = [(array_in(op, value, Role.DATA) if kind in read else value).dtype]
    return common_dtype(op, dtypes)
