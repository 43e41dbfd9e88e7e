"""pandas: taking the values out, and putting a result back. labels.py aligns them."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core import Role, check_cast, common_dtype
from ..call import Call
from .foreign import check_just_numbers
from .kinds import Kind


def own_dtypes(source: Any) -> list[Any]:
    return list(source.dtypes) if source.ndim == 2 else [source.dtype]


def dtypes_of(source: Any) -> list[Any]:
    """A nullable dtype names its counterpart in NumPy. One with a unit has none."""
    dtypes = own_dtypes(source)
    return [d if hasattr(d, "units") else getattr(d, "numpy_dtype", d) for d in dtypes]


def values_of(op: str, source: Any, role: Role) -> NDArray[Any]:
    """A frame's columns promote to one dtype, and NA becomes NaN."""
    dtype = common_dtype(op, dtypes_of(source), role)
    if Kind.SUBCLASS.has(
        held := source.iloc[:0].values if source.ndim == 2 else getattr(source, "values", None)
    ):
        check_just_numbers(op, held)
    if all(isinstance(d, np.dtype) for d in own_dtypes(source)) or not np.any(source.isna()):
        values: NDArray[Any] = source.to_numpy(dtype)
    elif role == Role.MASK and dtype.kind == "b":
        raise ValueError(f"{op}: a mask of bools holds NA, which is neither True nor False")
    elif role == Role.TARGET:
        raise ValueError(f"{op}: target holds NA; to skip those rows, fill in ignore_index")
    else:
        values = source.to_numpy(dtype if dtype.kind == "f" else np.float64, na_value=np.nan)
    return values


def wrapped(result: Any, sources: Sequence[Any], labels: Sequence[Any]) -> Any:
    """`labels` are by axis of the result."""
    leader = max(sources, key=np.ndim)
    if not labels or np.ndim(result) != len(labels):  # a number, or a Series that was widened
        return result
    if result.ndim < leader.ndim:
        return leader._constructor_sliced(result, *labels, copy=False).__finalize__(leader)
    container = leader._constructor(result, *labels, copy=False)
    for source in reversed(sources):
        container.__finalize__(source)
    if result.ndim == 1:
        container.name = leader.name if len({s.name for s in sources}) == 1 else None
    return container


def as_columns(op: str, out: Any, values: NDArray[Any]) -> list[Any]:
    """The values in the dtypes of out's columns, if those can hold them."""
    pandas, columns = sys.modules["pandas"], []
    for k, (dtype, column) in enumerate(zip(own_dtypes(out), np.atleast_2d(values.T), strict=True)):
        plain = getattr(dtype, "numpy_dtype", dtype)
        with np.errstate(all="ignore"):
            cast = column.astype(plain)
        if plain.kind in "biu":
            # An entry that was left alone may have more digits than its float.
            before = (out.iloc[:, k] if out.ndim == 2 else out).to_numpy(plain, na_value=0)
            cast = np.where(before == column, before, cast)
            if not np.array_equal(cast, column):
                check_cast(op, column.dtype, plain)
        columns.append(pandas.array(cast, dtype, copy=False))
    return columns


def check_writable(op: str, out: Any) -> None:
    """Only pandas knows whether it would copy a column first, so it is asked by writing."""
    head = out.iloc[:1].to_numpy(object)
    try:
        for k, column in enumerate(np.atleast_2d(head.T) if len(head) else ()):
            out.iloc[(0, k) if out.ndim == 2 else 0] = column[0]
    except ValueError:
        raise ValueError(f"{op}: out is read-only") from None


def write(out: Any, columns: list[Any]) -> None:
    for k, column in enumerate(columns):
        out.iloc[(slice(None), k) if out.ndim == 2 else slice(None)] = column


def run_columns(call: Call) -> tuple[Any, ...]:
    """An Index or an extension array: values with no labels."""
    pandas, op = sys.modules["pandas"], call.op
    operands = [
        values_of(op.name, a, role) if Kind.PANDAS_COLUMN.has(a) else a
        for a, role in zip(call.arrays, call.roles, strict=True)
    ]
    results = call.with_arrays(operands).run()
    index = next((a for a in call.operands if isinstance(a, pandas.Index)), None)
    written = any(out is not None for out in call.outs)
    if index is None or written or op.on_rows or op.gives_ndarrays or np.ndim(results[0]) != 1:
        return results
    for result in results:
        if result.itemsize == 2:
            raise TypeError(f"{op.name}: an Index cannot hold {result.dtype}; pass its values")
    return tuple(pandas.Index(result, name=index.name) for result in results)
