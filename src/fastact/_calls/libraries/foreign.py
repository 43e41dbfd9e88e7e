"""Arrays for which there is no adapter. They are read only if their numbers are all there is."""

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
    elif getattr(cls, "__array_ufunc__", PLAIN_UFUNCS) is not PLAIN_UFUNCS or any(
        unit is not None and not isinstance(unit, str) for unit in units
    ):
        cause = "may mean more than its numbers, as with a unit or a mask"
        way_out = "convert it to the unit you need and strip that, or fill it, and pass an ndarray"
    else:
        return
    raise TypeError(f"{op}: a {cls.__module__}.{cls.__name__} {cause}; {way_out}")


def check_rows_of(op: str, nested: Any, ndim: int) -> None:
    """Stacking a list's rows would strip them of their units or masks."""
    one_of_each = {type(row): row for row in nested}
    for row in one_of_each.values():
        if Kind.MASKED.has(row):
            raise TypeError(f"{op}: a list of masked arrays would lose its masks; use np.ma.stack")
        if kind_of(row) in (Kind.SUBCLASS, Kind.OTHER):
            check_just_numbers(op, row)
    for row in nested if ndim > 2 else ():
        if isinstance(row, list | tuple):
            check_rows_of(op, row, ndim - 1)


def read(op: str, value: Any) -> NDArray[Any]:
    """What `__array__` gives may be a masked array, and stays one."""
    if not Kind.POLARS.has(value):
        check_just_numbers(op, value)
    if not isinstance(value, list | tuple | int):
        return cast(NDArray[Any], np.asanyarray(value))
    array = as_array(value)
    if array.ndim > 1:
        check_rows_of(op, value, array.ndim)
    return array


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
