"""Which dtype a call computes in and returns."""

import functools
from typing import Any, TypeAlias

import numpy as np

from ._extras import require

DType: TypeAlias = np.dtype[Any]
FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")
FLOAT_NAMES = ("float16", "bfloat16", "float32", "float64")


def named(name: str) -> DType:
    """The dtype of this name, loading ml_dtypes if it takes that."""
    dtype: DType = np.dtype(
        require("ml_dtypes", "bfloat16").bfloat16 if name == "bfloat16" else name
    )
    return dtype


def dtypes_in(operand: Any) -> list[Any]:
    """An array's one dtype, or those of a table's columns."""
    single = hasattr(type(operand), "dtype")  # on an instance, it could be a column's name
    return [operand.dtype] if single else [dtype for _, dtype in operand.dtypes.items()]


def is_float(dtype: DType) -> bool:
    return dtype.char in "efd" or dtype.type.__name__ == "bfloat16"


def real_dtype(op: str, operand: Any) -> DType:
    """The operand's dtype in native byte order, provided that it holds real numbers."""
    if type(operand) is np.ndarray and operand.dtype in (FLOAT32, FLOAT64):
        return FLOAT32 if operand.itemsize == 4 else FLOAT64
    # pandas' nullable dtypes name their NumPy counterpart.
    found = [getattr(dtype, "numpy_dtype", dtype) for dtype in dtypes_in(operand)]
    for dtype in found:
        if not (isinstance(dtype, np.dtype) and (dtype.kind in "biu" or is_float(dtype))):
            raise TypeError(
                f"{op}: dtype {dtype} is not supported; "
                f"use {', '.join(FLOAT_NAMES)}, integers or bools"
            )
    return functools.reduce(promoted, [np.dtype(dtype.type) for dtype in found] or [FLOAT64])


def as_float(dtype: DType) -> DType:
    return dtype if is_float(dtype) else FLOAT64


def result_dtype(op: str, operand: Any) -> DType:
    return as_float(real_dtype(op, operand))


def promoted(first: DType, second: DType) -> DType:
    """As np.add does it; np.result_type knows no answer for float16 with bfloat16."""
    dtype: DType = first if first == second else np.add.resolve_dtypes((first, second, None))[2]
    return dtype


def computing(dtype: DType) -> DType:
    return FLOAT64 if dtype == FLOAT64 else FLOAT32


def readable(dtype: DType, result: DType) -> DType:
    """The dtype in which a kernel with this result takes an input of `dtype`."""
    return dtype if is_float(dtype) and computing(dtype) == computing(result) else computing(result)
