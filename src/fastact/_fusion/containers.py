"""What fuse must know of pandas, xarray and Dask objects: when an elementwise step on them is just
that step on their values, so that several such steps can be done as one."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .._calls.libraries import pandas
from .._calls.libraries.kinds import Kind, kind_of

LIBRARIES: dict[Kind | None, str] = {
    Kind.PANDAS: "pandas",
    Kind.XARRAY: "xarray",
    Kind.DATASET: "xarray",
    Kind.DASK: "Dask",
    Kind.DASK_FRAME: "Dask",
}


def plain_dtype(container: Any) -> np.dtype[Any] | None:
    """None unless all its values are NumPy's own numbers of one dtype. A subclass may have an
    arithmetic of its own."""
    kind = kind_of(container)
    if not type(container).__module__.startswith(("pandas", "xarray", "dask")):
        return None
    if kind is Kind.DATASET:
        dtypes = {plain_dtype(variable) for variable in container.data_vars.values()}
    elif kind is Kind.XARRAY:
        values = container.data
        return values.dtype if type(values) is np.ndarray else plain_dtype(values)
    elif kind is Kind.DASK:
        dtypes = {container.dtype if type(container._meta) is np.ndarray else None}
    elif kind in (Kind.PANDAS, Kind.DASK_FRAME) and getattr(container, "ndim", 0) > 0:
        dtypes = set(pandas.own_dtypes(container))
        if kind is Kind.PANDAS and container.ndim == 1 and type(container.values) is not np.ndarray:
            return None
    else:
        return None
    dtype = dtypes.pop() if len(dtypes) == 1 else None
    return dtype if isinstance(dtype, np.dtype) else None


def meet_plainly(arrays: list[Any]) -> bool:
    """Whether no label would move or be dropped, and nothing be refused. Some may be ndarrays."""
    bare = [a for a in arrays if type(a) is np.ndarray]
    containers = [a for a in arrays if type(a) is not np.ndarray]
    kinds = set(map(kind_of, containers))
    if kinds <= {Kind.XARRAY, Kind.DATASET}:
        return not bare and xarrays_meet(containers)
    if kinds == {Kind.PANDAS}:
        return frames_meet(containers, bare)
    if kinds == {Kind.DASK_FRAME}:
        first = containers[0]
        return not bare and all(
            frames_meet([first._meta, other._meta], [])
            and other.ndim == first.ndim
            and other.divisions == first.divisions
            for other in containers
        )
    try:
        if len(arrays) > 1:
            np.broadcast_shapes(*(array.shape for array in arrays))
    except (TypeError, ValueError):  # a length is unknown, or they do not fit
        return False
    return kinds == {Kind.DASK}


def frames_meet(frames: list[Any], bare: list[Any]) -> bool:
    """A Series goes with a frame's columns."""
    widest = max(frames, key=lambda frame: frame.ndim)
    return all(
        own is other or own.identical(other)
        for frame in frames
        for own, other in zip(frame.axes[::-1], widest.axes[::-1], strict=False)
    ) and all(array.shape in (widest.shape, widest.shape[-1:]) for array in bare)


def xarrays_meet(arrays: list[Any]) -> bool:
    if not sys.modules["xarray"].get_options().get("arithmetic_broadcast", True):
        return False
    sizes: dict[Any, int] = {}
    coordinates: dict[Any, Any] = {}
    for array in arrays:
        if any(sizes.setdefault(dim, size) != size for dim, size in array.sizes.items()):
            return False
        for name, variable in getattr(getattr(array, "coords", None), "variables", {}).items():
            other = coordinates.setdefault(name, variable)
            if other is not variable and (variable.chunks or not other.identical(variable)):
                return False
    return True


def with_names_of(array: Any, dims: tuple[Any, ...], shape: tuple[int, ...]) -> Any:
    """xarray meets a bare array by position. With those names, it can meet others by name."""
    try:
        return sys.modules["xarray"].Variable(dims, np.broadcast_to(array, shape))
    except ValueError:
        return array


def sizes_of(arrays: list[Any]) -> dict[Any, int]:
    """In the order of xarray's arithmetic."""
    return {dim: size for array in arrays for dim, size in array.sizes.items()}


def bare_values(array: Any, dims: list[Any]) -> Any:
    """Laid out to broadcast by position."""
    if not Kind.XARRAY.has(array):
        return np.asarray(array)
    own = [dim for dim in dims if dim in array.dims]
    return array.transpose(*own).data[(*(slice(None) if d in own else None for d in dims), ...)]


def has_plain_values(array: Any) -> bool:
    """An ndarray of numbers, in memory."""
    if Kind.PANDAS.has(array) or (Kind.XARRAY.has(array) and type(array.data) is np.ndarray):
        dtype = plain_dtype(array)
        return dtype is not None and dtype.kind in "biuf"
    return type(array) is np.ndarray


def rank_of(array: Any) -> int:
    """A step on several gives the class of the one that ranks highest."""
    if Kind.XARRAY.has(array) or Kind.DATASET.has(array):
        return hasattr(array, "coords") + Kind.DATASET.has(array)
    return getattr(array, "ndim", 0) if kind_of(array) in LIBRARIES else -1


def set_attributes(result: Any, steps: Callable[..., Any], inputs: list[Any]) -> None:
    """Which `attrs` survive depends on the order of the steps, so the library is asked, by taking
    them on no values."""

    def parts(container: Any) -> dict[Any, Any]:
        return {None: container, **(container.data_vars if Kind.DATASET.has(container) else {})}

    def emptied(array: Any) -> Any:
        if type(array) is np.ndarray:
            return array.dtype.type(1)
        if Kind.PANDAS.has(array):
            return array.iloc[:0] if array.ndim == result.ndim else array
        return array.isel(dict.fromkeys(array.dims, slice(0)))

    is_labelled = kind_of(result) in (Kind.PANDAS, Kind.XARRAY, Kind.DATASET)
    if is_labelled and any(getattr(p, "attrs", None) for a in inputs for p in parts(a).values()):
        models = parts(steps(*map(emptied, inputs)))
        for name, part in parts(result).items():
            part.attrs = models[name].attrs
