"""pandas: taking the values out, and putting a result back. labels.py aligns them."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core import Role, common_dtype
from ..call import Call
from .kinds import Kind


def values_of(op: str, source: Any, role: Role) -> NDArray[Any]:
    """A frame's columns promote to one dtype, and NA becomes NaN."""
    dtypes = list(source.dtypes) if source.ndim == 2 else [source.dtype]
    dtype = common_dtype(op, [getattr(d, "numpy_dtype", d) for d in dtypes], role)
    if all(isinstance(d, np.dtype) for d in dtypes) or not np.any(source.isna()):
        values: NDArray[Any] = source.to_numpy(dtype)
    elif role == Role.MASK and dtype.kind == "b":
        raise ValueError(f"{op}: a mask of bools holds NA, which is neither True nor False")
    else:
        values = source.to_numpy(dtype if dtype.kind == "f" else np.float64, na_value=np.nan)
    return values


def wrapped(call: Call, result: Any, sources: Sequence[Any], labels: Sequence[Any]) -> Any:
    """`labels` are by axis of the widest source, after any join."""
    leader = max(sources, key=np.ndim)
    if call.op.reduces:
        axes = call.geometry().axes
        labels = [None if k in axes else index for k, index in enumerate(labels)]
        labels = labels if call.keepdims else [index for index in labels if index is not None]
        if not labels:
            return result
    if np.ndim(result) != len(labels):
        raise ValueError(
            f"{call.op.name}: a result of shape {result.shape} cannot be a {type(leader).__name__}"
        )
    if result.ndim < leader.ndim:
        return leader._constructor_sliced(result, *labels, copy=False).__finalize__(leader)
    container = leader._constructor(result, *labels, copy=False).__finalize__(leader)
    if result.ndim == 1:
        container.name = leader.name if len({s.name for s in sources}) == 1 else None
    return container


def run_columns(call: Call) -> tuple[Any, ...]:
    """An Index or an extension array: values with no labels."""
    pandas, op = sys.modules["pandas"], call.op
    operands = [
        values_of(op.name, a, role) if Kind.PANDAS_COLUMN.has(a) else a
        for a, role in zip(call.arrays, call.roles, strict=True)
    ]
    results = call.with_arrays(operands).run()
    index = next((a for a in call.operands if isinstance(a, pandas.Index)), None)
    if index is None or op.on_rows or op.gives_ndarrays or np.ndim(results[0]) != 1:
        return results
    return tuple(pandas.Index(result, name=index.name) for result in results)
