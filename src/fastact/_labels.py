"""Taking pandas' and xarray's labels off and putting them back, where no ufunc does it."""

import sys
from typing import Any

from ._dtypes import real_dtype
from ._operands import is_instance


def is_pandas(value: object) -> bool:
    return is_instance(value, "pandas", "Series", "DataFrame")


def is_xarray(value: object) -> bool:
    return is_instance(value, "xarray", "DataArray", "Variable")


def unlabelled(value: Any, op: str = "fastact") -> Any:
    """The array inside: NumPy's, or Dask's if xarray holds one."""
    if is_pandas(value):
        return value.astype(real_dtype(op, value)).to_numpy()
    return value.data if is_xarray(value) else value


def aligned_with(x: Any, other: Any) -> Any:
    """`other` with x's order of dimensions, if both have named ones."""
    if not (is_xarray(x) and is_xarray(other)):
        return other
    return getattr(other, "variable", other).set_dims(x.dims)


def relabelled(x: Any, result: Any, axes: tuple[int, ...], keepdims: bool | None) -> Any:
    """`result` in x's container. `keepdims` is None unless `axes` have been reduced."""
    if is_xarray(x):
        if keepdims is None:
            return x.copy(deep=False, data=result)
        reduced = result.squeeze(axes) if keepdims else result
        return x.reduce(lambda data, axis=None: reduced, axis=axes, keepdims=keepdims)
    if not is_pandas(x) or not result.ndim:
        return result
    pandas = sys.modules["pandas"]
    labels = [
        None if keepdims is not None and k in axes else index for k, index in enumerate(x.axes)
    ]
    if keepdims is False:
        labels = [index for index in labels if index is not None]
    if result.ndim == 2:
        return pandas.DataFrame(result, *labels, copy=False)
    return pandas.Series(result, *labels, name=x.name if x.ndim == 1 else None, copy=False)
