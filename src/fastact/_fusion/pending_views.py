"""Views that only add or drop axes of length 1, such as `x.max(1)[:, None]`.

Any other view needs memory, and so a flush, which would store every value that is still alive.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import StandIn, record_reshape


def hollow(x: Any) -> Any:
    """With a stand-in's shape and dtype, and no memory."""
    return np.broadcast_to(np.zeros((), x.dtype), x.shape) if type(x) is StandIn else x


def unit_axes(shape: tuple[int, ...]) -> list[int]:
    return [axis for axis, length in enumerate(shape) if length == 1]


def of_scalar(x: StandIn, view: Callable[[Any], Any]) -> Any:
    """A scalar has no views: NumPy makes a new array of it, or another scalar."""
    like = None if x._is_weak else view(x.dtype.type(0))
    if not isinstance(like, np.ndarray | np.generic) or like.size != 1:
        return None
    result = record_reshape(x, (), range(like.ndim), False)
    if result is not None:
        result._is_scalar = isinstance(like, np.generic)
    return result


def pending_view(x: StandIn, view: Callable[[Any], Any]) -> Any:
    """For a view that never reorders axes. None unless x is pending and keeps its long ones."""
    if x._is_scalar:
        return of_scalar(x, view)
    if x._array is not None or x._tape.is_symbolic:
        return None
    result, shape = view(hollow(x)), x.shape
    if type(result) is not np.ndarray or result.squeeze().shape != tuple(
        n for n in shape if n != 1
    ):
        return None
    return record_reshape(x, unit_axes(shape), unit_axes(result.shape), True)


def pending_part(x: StandIn, index: Any) -> Any:
    """Likewise for a basic index."""
    parts = index if type(index) is tuple else (index,)
    ends = (
        end for part in parts if type(part) is slice for end in (part.start, part.stop, part.step)
    )
    if any(end is not None for end in ends):
        return None
    if x._is_scalar or not x._tape.is_symbolic:
        return pending_view(x, lambda array: array[index])
    if any(isinstance(part, int | np.integer) for part in parts):
        return None
    marked = np.empty((0,) * x.ndim)[index]
    return record_reshape(x, (), unit_axes(marked.shape), True) if parts else None
