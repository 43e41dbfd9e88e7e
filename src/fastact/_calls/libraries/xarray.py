"""xarray: joining, and putting a result back. labelled.py lays the dimensions out."""

import functools
import operator
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..call import Call
from .kinds import Kind


def joined(arrays: Sequence[Any]) -> list[Any]:
    """As arithmetic does it. Whatever has no indexes is left alone."""
    xarray = sys.modules["xarray"]
    indexed = [k for k, a in enumerate(arrays) if isinstance(a, xarray.DataArray | xarray.Dataset)]
    join = xarray.get_options()["arithmetic_join"]
    aligned = xarray.align(*(arrays[k] for k in indexed), join=join, copy=False)
    replaced = dict(zip(indexed, aligned, strict=True))
    return [replaced.get(k, array) for k, array in enumerate(arrays)]


def sum_of(arrays: Iterable[Any]) -> Any:
    return functools.reduce(operator.add, arrays)


def check_broadcast(operands: Sequence[Any]) -> None:
    """Where broadcasting is turned off, xarray judges these by adding up none of their values."""
    if not any(map(Kind.XARRAY.has, operands)):
        return
    if not sys.modules["xarray"].get_options().get("arithmetic_broadcast", True):
        arrays = [a for a in operands if Kind.XARRAY.has(a) or isinstance(a, np.ndarray)]
        sum_of(a[(slice(0),) * a.ndim or ...] for a in arrays)


def wrapped(result: Any, sources: Sequence[Any], row_axes: tuple[int, ...] | None) -> Any:
    """With the coordinates, name and attributes that arithmetic would keep, and no encoding."""
    xarray = sys.modules["xarray"]
    if row_axes is not None:
        return sources[0].reduce(lambda data, axis=None: result, axis=row_axes)
    attributes = xarray.get_options()["keep_attrs"] and "drop_conflicts"
    array = xarray.apply_ufunc(lambda *_: result, *sources, dask="allowed", keep_attrs=attributes)
    if len({source.name for source in sources if hasattr(type(source), "name")}) > 1:
        array.name = None
    return array


def run_datasets(call: Call) -> tuple[Any, ...]:
    """Variable by variable, over those that all the datasets have."""
    op = call.op
    if op.on_rows or op.gives_ndarrays or op.may_sum or any(o is not None for o in call.outs):
        raise TypeError(f"{op.name}: this call cannot take a Dataset; pass one of its variables")
    call = call.with_arrays(joined(call.arrays))
    first, *others = filter(Kind.DATASET.has, call.operands)
    results = {
        name: call.converted(operator.itemgetter(name), Kind.DATASET.has).run()
        for name in first.data_vars
        if all(name in other.data_vars for other in others)
    }
    # Arithmetic on no variables gives the coordinates and the attributes.
    hollow = [dataset.drop_vars(dataset.data_vars) for dataset in (first, *others)]
    empty = sum_of([*hollow, *filter(Kind.XARRAY.has, call.operands), 0])
    return tuple(
        empty.assign({name: arrays[k] for name, arrays in results.items()})
        for k in range(op.output_count)
    )
