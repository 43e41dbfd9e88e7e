"""NumPy's functions and ndarray's methods that are fused, or are views, or only look at the shape.

Each takes NumPy's arguments with a stand-in first, and gives None for a call that it cannot do.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import Operands, StandIn, is_real_scalar, record_cast, record_clip, record_where
from . import composites, reductions
from .composites import rounded, sample_of, written
from .handovers import is_real
from .pending_views import hollow, of_scalar, pending_view, rearranged


def cast(x: StandIn, value: Any, dtype: Any, order: str | None, like: Any = None) -> Any:
    if order not in ("K", "C", None):
        return None
    return record_cast(x._tape, value, np.dtype(dtype), like=like, in_c_order=order == "C")


def as_scalar_if(is_scalar: bool, result: Any) -> Any:
    if type(result) is StandIn:
        result._is_scalar = is_scalar
    return result


def astype(
    x: StandIn,
    dtype: Any,
    order: str = "K",
    casting: Any = "unsafe",
    subok: Any = True,
    copy: Any = True,
) -> Any:
    if not copy and x.dtype == dtype:
        return x if order == "K" else None
    if not np.can_cast(x.dtype, dtype, casting):
        return None
    result = cast(x, x, dtype, order)
    if result is None and x.dtype.kind in "iu" and np.dtype(dtype).kind in "iu":
        result = wrapped(x, np.dtype(dtype), order)
    return as_scalar_if(x._is_scalar, result)


def wrapped(x: StandIn, dtype: np.dtype[Any], order: Any) -> Any:
    """To an integer type that cannot hold all of x's. In memory, NumPy does that more quickly."""
    if x._array is not None:
        x._tape.flush(only_for_stores=True)
        return x._tape.adopt(x._array.astype(dtype, order))
    if dtype.itemsize > 4:
        return None
    lowest, period = np.iinfo(dtype).min, 256.0**dtype.itemsize
    wide = x.astype("f4" if max(x.itemsize, dtype.itemsize) < 4 else "f8")
    wide = wide % period if x.itemsize > 4 and lowest else wide  # or the shift could be rounded
    return cast(x, (wide - lowest) % period + lowest, dtype, order)


def copy(x: StandIn, order: str = "C") -> Any:
    return as_scalar_if(x._is_scalar, cast(x, x, x.dtype, order))


def full_like(
    x: StandIn, fill_value: Any, dtype: Any = None, order: str = "K", subok: Any = True
) -> Any:
    if not is_real(fill_value) or (type(fill_value) in (StandIn, np.ndarray) and fill_value.ndim):
        return None
    return cast(x, fill_value, x.dtype if dtype is None else dtype, order, like=x)


def filled_with(number: int) -> Callable[..., Any]:
    def filled(x: StandIn, dtype: Any = None, order: str = "K", subok: Any = True) -> Any:
        return full_like(x, number, dtype, order)

    return filled


def fill(x: StandIn, value: Any) -> Any:
    return record_cast(x._tape, value, x.dtype, out=x) if is_real_scalar(value) else None


def clip(
    x: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    return written(clipped(x, a_min if min is None else min, a_max if max is None else max), out)


def clipped(x: Any, low: Any, high: Any) -> Any:
    bounds = [bound for bound in (low, high) if bound is not None]
    if not (bounds and all(map(is_real, [x, *bounds]))):
        return None
    if np.result_type(sample_of(x)).kind in "iu" and int in map(type, bounds):
        return None  # NumPy drops such a bound if it is out of range
    with np.errstate(all="ignore"):
        dtype = np.clip(*map(sample_of, (x, low, high))).dtype
    if dtype.kind in "biu":
        return None
    if type(x) is not StandIn:
        x = np.asarray(x, dtype)
    elif x.dtype != dtype:
        x = as_scalar_if(x._is_scalar, cast(x, x, dtype, "K"))
    if not any(type(bound) in (StandIn, np.ndarray) for bound in bounds):
        ends = -math.inf if low is None else float(low), math.inf if high is None else float(high)
        if ends[0] <= ends[1]:
            return record_clip(x, *ends)
    x = x if low is None else np.maximum(x, low)
    result = x if high is None else np.minimum(x, high)
    return result if result.dtype == dtype else None


def where(*given: Any) -> Any:
    tape = Operands(given).tape
    return record_where(tape, *given) if tape and len(given) == 3 else None


def view(function: Callable[..., Any]) -> Callable[..., Any]:
    """One that gives views of x and nothing else."""

    def viewing(x: StandIn, *given: Any, **named: Any) -> Any:
        if x._is_scalar:
            return of_scalar(x, lambda scalar: function(scalar, *given, **named))
        x._give_memory()
        result = function(x._array, *given, **named)
        parts = result if type(result) is list else [result]
        if not all(type(part) is np.ndarray for part in parts):
            return None
        parts = [x if part is x._array else x._tape.adopt(part, x) for part in parts]
        return parts if type(result) is list else parts[0]

    return viewing


def rearranging(function: Callable[..., Any]) -> Callable[..., Any]:
    """One that gives a view of all of x, whatever its lengths."""

    def viewing(x: StandIn, *given: Any, **named: Any) -> Any:
        pending = rearranged(x, lambda array: function(array, *given, **named))
        return view(function)(x, *given, **named) if pending is None else pending

    return viewing


def reshape(x: StandIn, *shape: Any, order: str = "C") -> Any:
    pending = pending_view(x, lambda array: array.reshape(*shape)) if order == "C" else None
    if pending is not None or x._is_scalar or order != "C":
        return pending
    x._give_memory()
    result = x._array.reshape(*shape)
    if not result.size or np.may_share_memory(result, x._array):
        return x._tape.adopt(result, x)
    if x._has_gradient:
        return reshape(copy(x) if x.dtype.isnative else astype(x, x.dtype.type, "C"), *shape)
    if x._tape.flush(only_for_stores=True):  # the copy has missed them
        result = x._array.reshape(*shape)
    return x._tape.adopt(result)


def flatten(x: StandIn, order: str = "C") -> Any:
    copied = copy(x) if order == "C" and not x._is_weak else None
    return None if copied is None else reshape(copied, -1)


def ravel(x: StandIn, order: str = "C") -> Any:
    if order == "C" and (pending := pending_view(x, lambda array: array.reshape(-1))) is not None:
        return pending
    x._give_memory()
    return reshape(x, -1, order=order) if x._array.flags.c_contiguous else flatten(x, order)


def expand_dims(x: StandIn, axis: Any) -> Any:
    if x._is_weak:
        return None
    lengths = np.expand_dims(np.empty((0,) * x.ndim), axis).shape
    return x[tuple(None if length else slice(None) for length in lengths)]


def squeeze(x: StandIn, axis: Any = None) -> Any:
    squeezed = pending_view(x, lambda array: array.squeeze(axis))
    return view(np.squeeze)(x, axis) if squeezed is None else squeezed


def broadcast_to(x: StandIn, shape: Any, subok: Any = False) -> Any:
    return view(np.broadcast_to)(composites.in_dtype(x, x.dtype)[...] if x._is_scalar else x, shape)


def of_dtypes(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *given, **named: function(*map(sample_of, given), **named)


VIEW_FUNCTIONS = "split array_split"
REARRANGING_FUNCTIONS = "transpose swapaxes moveaxis flip fliplr flipud"
FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.copy: lambda x, order="K", subok=False: cast(x, x, x.dtype, order),
    np.full_like: full_like,
    np.zeros_like: filled_with(0),
    np.empty_like: filled_with(0),
    np.ones_like: filled_with(1),
    np.reshape: lambda x, shape, order="C": reshape(x, shape, order=order),
    np.ravel: ravel,
    np.broadcast_to: broadcast_to,
    np.squeeze: squeeze,
    np.expand_dims: expand_dims,
    np.real: lambda x: None if x.dtype.kind == "c" else x,
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
    np.size: lambda x, axis=None: np.size(hollow(x), axis),
    **{getattr(np, name): view(getattr(np, name)) for name in VIEW_FUNCTIONS.split()},
    **{getattr(np, name): rearranging(getattr(np, name)) for name in REARRANGING_FUNCTIONS.split()},
    **composites.FUNCTIONS,
    **reductions.FUNCTIONS,
}
if hasattr(np, "astype"):
    FUNCTIONS[np.astype] = lambda x, dtype, *, copy=True: astype(x, dtype, copy=copy)
# For these, a stand-in may be any of the arguments.
FUNCTIONS_OF_ANY: dict[Any, Callable[..., Any]] = {
    np.where: where,
    np.clip: clip,
    **composites.FUNCTIONS_OF_ANY,
    **{f: of_dtypes(f) for f in (np.result_type, np.iscomplexobj, np.isrealobj, np.common_type)},
}
METHODS: dict[str, Callable[..., Any]] = {
    "astype": astype,
    "copy": copy,
    "clip": clip,
    "round": rounded,
    "reshape": reshape,
    "ravel": ravel,
    "flatten": flatten,
    "squeeze": squeeze,
    "transpose": rearranging(lambda array, *axes: array.transpose(*axes)),
    "swapaxes": rearranging(lambda array, *axes: array.swapaxes(*axes)),
    **reductions.METHODS,
}
