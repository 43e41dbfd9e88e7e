"""Views of a value that is still pending. Any other view has it stored first.

One that adds or drops axes of length 1, as `x.max(1)[:, None]` does, is a step. One that reorders
or reverses axes is made of the same steps as the value, on such views of their arrays.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core import StandIn, record_rearranged, record_reshape

MOST_AXES = 12  # since a probe has up to two elements along each
# A smaller value is stored on its way to another shape sooner than its steps are recorded again.
WORTH_REPEATING = 2**14


def hollow(x: Any) -> Any:
    """With a stand-in's shape and dtype, and no memory."""
    return np.broadcast_to(np.zeros((), x.dtype), x.shape) if type(x) is StandIn else x


def unit_axes(shape: tuple[int, ...]) -> list[int]:
    return [axis for axis, length in enumerate(shape) if length == 1]


class Arrangement(NamedTuple):
    ndim: int  # of the value
    sources: tuple[int | None, ...]  # its axis for each of the view's, or None for one of length 1
    reversed: tuple[int, ...]  # among its axes

    def __call__(self, array: Any) -> Any:
        """For the value's own array, or any that broadcasts to it."""
        array = np.flip(array[(*[None] * (self.ndim - array.ndim), ...)], self.reversed)
        kept = [axis for axis in self.sources if axis is not None]
        dropped = [axis for axis in range(self.ndim) if axis not in kept]
        index = (None if axis is None else slice(None) for axis in self.sources)
        return array.transpose([*kept, *dropped])[(*index, *[0] * len(dropped), ...)]

    def record(self, x: StandIn) -> Any:
        return record_rearranged(x, self.sources, self.__call__)


def rearranged(x: StandIn, view: Callable[[Any], Any]) -> Any:
    """For a view of all of x that does not depend on its lengths. None unless x is pending."""
    if x._array is not None or x._tape.journal or x.ndim > MOST_AXES or x.size < 2:
        return None
    probe = np.empty([min(length, 2) for length in x.shape], np.uint8)
    result = view(probe)
    axes = {stride: axis for axis, stride in enumerate(probe.strides) if probe.shape[axis] > 1}
    strides = [stride * (n > 1) for stride, n in zip(result.strides, result.shape, strict=True)]
    backward = tuple(axes[-stride] for stride in strides if stride < 0)
    return Arrangement(x.ndim, tuple(axes.get(abs(s)) for s in strides), backward).record(x)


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
    if result.size >= WORTH_REPEATING:
        own = (axis for axis, length in enumerate(shape) if length != 1)
        sources = tuple(None if length == 1 else next(own) for length in result.shape)
        if (repeated := Arrangement(x.ndim, sources, ()).record(x)) is not None:
            return repeated
    return record_reshape(x, unit_axes(shape), unit_axes(result.shape), True)


def pending_part(x: StandIn, index: Any) -> Any:
    """Likewise for a basic index."""
    parts = index if type(index) is tuple else (index,)
    slices = [part for part in parts if type(part) is slice]
    if any(part.start is not None or part.stop is not None for part in slices):
        return None
    if steps := [part.step for part in slices if part.step is not None]:
        keeps_all = all(type(step) is int and abs(step) == 1 for step in steps)
        keeps_all &= all(part is None or part is ... or type(part) is slice for part in parts)
        return rearranged(x, lambda array: array[index]) if keeps_all else None
    if x._is_scalar or not x._tape.is_symbolic:
        return pending_view(x, lambda array: array[index])
    if any(isinstance(part, int | np.integer) for part in parts):
        return None
    marked = np.empty((0,) * x.ndim)[index]
    return record_reshape(x, (), unit_axes(marked.shape), True) if parts else None
