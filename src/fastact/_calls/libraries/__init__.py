"""Unwrap, run, rewrap. Each adapter takes its library's containers off a call, and runs it again.

No library is imported here: an object of one can only exist once the user has loaded it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core import Role, as_array, common_dtype
from ..._fusion.placeholder import traced_call
from ..activations import unary_of
from ..call import Call
from ..shapes import UNKNOWN, Shape
from . import foreign, lazy, masked, pandas, tensors, xarray
from .kinds import Kind, kind_of
from .labels import run_labelled


def run_traced(call: Call) -> tuple[Any, ...]:
    activation = None if call.activation is None else unary_of(call.op.name, call.activation)
    return traced_call(call, activation)


# Where containers may hold one another, the outer comes first.
ADAPTERS: dict[Kind, Callable[[Call], tuple[Any, ...]]] = {
    Kind.PLACEHOLDER: run_traced,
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
NO_OUTS = {Kind.OTHER, Kind.POLARS, Kind.DATASET, Kind.PANDAS_COLUMN, Kind.PANDAS_EXPRESSION}


def unwrap(call: Call) -> tuple[Any, ...]:
    for out in call.outs:
        if kind_of(out) in NO_OUTS or isinstance(out, int | float):
            raise TypeError(f"{call.op.name}: out must be an array, not {type(out).__name__}")
    kinds = set(map(kind_of, call.arrays))
    return next(adapter for kind, adapter in ADAPTERS.items() if kind in kinds)(call)


def array_in(op: str, value: Any, role: Role) -> NDArray[Any]:
    """An operand's bare values in a native dtype, for an Activation to keep."""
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


def shape_of(value: Any) -> Shape | None:
    """None for what has no shape, and which a row op will refuse in its own words."""
    if kind_of(value) in (Kind.DATASET, Kind.PLACEHOLDER, Kind.PANDAS_EXPRESSION):
        return None
    return tuple(n if isinstance(n, int) else UNKNOWN for n in np.shape(value))


def dtype_kind(op: str, value: Any) -> str:
    """ "f", "i" or "b", without reading a container's values."""
    kind = kind_of(value)
    if kind is Kind.DATASET:
        dtypes = list(value.dtypes.values())
    elif kind in (Kind.PANDAS, Kind.PANDAS_COLUMN, Kind.DASK_FRAME):
        dtypes = pandas.dtypes_of(value)
    else:
        read = (Kind.TENSOR, Kind.OTHER, Kind.POLARS)
        dtypes = [(array_in(op, value, Role.DATA) if kind in read else value).dtype]
    return {"b": "b", "i": "i", "u": "i"}.get(common_dtype(op, dtypes).kind, "f")
