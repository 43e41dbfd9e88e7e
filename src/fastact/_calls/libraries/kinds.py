"""Telling whose array an object is."""

import enum
import functools
import sys

import numpy as np


class Kind(enum.Enum):
    """Each value is a module, then classes in it. The first kind that fits is an object's."""

    STAND_IN = "fastact._core StandIn"
    VISITOR = "fastact._fusion.handovers Visitor"
    MASKED = "numpy.ma MaskedArray"
    SUBCLASS = "numpy ndarray"
    TENSOR = "torch Tensor"
    PANDAS = "pandas Series DataFrame"
    PANDAS_COLUMN = "pandas Index api.extensions.ExtensionArray"
    PANDAS_EXPRESSION = "pandas.core.col Expression"
    POLARS = "polars Series DataFrame"
    XARRAY = "xarray DataArray Variable"
    DATASET = "xarray Dataset"
    DASK = "dask.array Array"
    DASK_FRAME = "dask.dataframe Series DataFrame Scalar"
    OTHER = "builtins object"

    def has(self, value: object) -> bool:
        return kind_of(value) is self


def kind_of(value: object) -> Kind | None:
    """None for what _core takes as it is."""
    cls: type = type(value)
    return kind_of_class(cls)


@functools.lru_cache(256)
def kind_of_class(cls: type) -> Kind | None:
    if cls in (np.ndarray, float, int, bool, type(None)):
        return None
    for kind in Kind:
        module, *names = kind.value.split()
        if loaded := sys.modules.get(module):
            classes = [functools.reduce(getattr, name.split("."), loaded) for name in names]
            if issubclass(cls, tuple(classes)):  # type: ignore[arg-type]
                return kind
    raise AssertionError("everything is an object")
