"""Arrays for which there is no adapter. They are read only if their numbers are all there is."""

from collections import deque
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..._core import as_array
from ..call import Call
from .kinds import Kind, kind_of

PLAIN_UFUNCS = np.ndarray.__array_ufunc__


def check_just_numbers(op: str, value: Any) -> None:
    """A class that takes ufuncs into its own hands, or has a unit, means more than its numbers."""
    cls = type(value)
    units = (getattr(value, name, None) for name in ("unit", "units"))
    if hasattr(value, "todense"):
        cause, way_out = "is a sparse array", "pass x.todense(), or its stored values"
    elif any(unit is not None and not isinstance(unit, str) for unit in units):
        cause, way_out = "means more than its numbers", "convert it, and strip the unit"
    elif getattr(cls, "__array_ufunc__", PLAIN_UFUNCS) is not PLAIN_UFUNCS:
        cause = "has its own rules for ufuncs, so it may mean more than its numbers"
        way_out = "convert it to an ndarray yourself, and strip any unit or mask"
    else:
        return
    raise TypeError(f"{op}: this {cls.__module__}.{cls.__name__} {cause}; {way_out}")


def stacked(op: str, items: Sequence[Any]) -> NDArray[Any]:
    """NumPy would strip the items of a list of their units and masks."""
    pending = list(items)
    while pending:
        item = pending.pop()
        if isinstance(item, list | tuple | deque):
            pending += item
        elif Kind.MASKED.has(item):
            raise TypeError(f"{op}: a list of masked arrays would lose its masks; use np.ma.stack")
        elif Kind.XARRAY.has(item) or Kind.DASK.has(item):
            pending.append(item._meta if Kind.DASK.has(item) else item.data)
        elif kind_of(item) in (Kind.SUBCLASS, Kind.OTHER):
            check_just_numbers(op, item)
    return as_array(items)


def read(op: str, value: Any) -> NDArray[Any]:
    """What `__array__` gives may be a masked array, and stays one."""
    if isinstance(value, list | tuple | deque):
        return stacked(op, value)
    if not Kind.POLARS.has(value):
        check_just_numbers(op, value)
    return as_array(value) if isinstance(value, int) else cast(NDArray[Any], np.asanyarray(value))


def run_others(call: Call) -> tuple[Any, ...]:
    others = (Kind.OTHER, Kind.POLARS)
    return call.converted(lambda a: read(call.op.name, a), lambda a: kind_of(a) in others).run()


def run_subclasses(call: Call) -> tuple[Any, ...]:
    """An elementwise result takes the class of its data, as that of a ufunc would."""
    for array in filter(Kind.SUBCLASS.has, call.arrays):
        check_just_numbers(call.op.name, array)
    results = call.converted(np.asarray, Kind.SUBCLASS.has).run()
    first = next(filter(Kind.SUBCLASS.has, call.operands), None)
    if first is None or call.op.on_rows or call.op.gives_ndarrays:
        return results
    return tuple(
        first.__array_wrap__(np.asarray(r)) if isinstance(r, np.generic) or not kind_of(r) else r
        for r in results
    )
