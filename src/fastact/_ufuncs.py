"""The ufuncs behind the general path, each made on first use.

A ufunc pickles as its name, and Dask's workers look that name up here. So the name holds all
that it takes to make one: "leaky_relu(x): float32 float64 float32" is a program, then the dtypes
of its inputs, its parameters and its result.
"""

import functools

import numpy as np

from . import _core
from ._dtypes import DType, named


@functools.cache
def ufunc_for(expression: str, signature: tuple[DType, ...]) -> np.ufunc:
    return __getattr__(f"{expression}: {' '.join(dtype.name for dtype in signature)}")


def __getattr__(name: str) -> np.ufunc:
    expression, colon, dtypes = name.partition(": ")
    if not colon:
        raise AttributeError(name)
    made = _core.new_ufunc(name, _core.Program(expression), [named(n) for n in dtypes.split()])
    ufunc: np.ufunc = globals().setdefault(name, made)
    return ufunc
