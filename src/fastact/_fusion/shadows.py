"""The gradients of a call's memory. A shadow has the strides of the memory that it belongs to, so a
view of that memory has the same view of the shadow."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core import StandIn, has_own_places

Array: TypeAlias = NDArray[Any]


def address_of(array: Any) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def zeros_with_strides_of(array: Array, dtype: Any) -> Array:
    """Its base is a plain block of bytes, in which a Spot can be found."""
    reaches = [stride * max(n - 1, 0) for stride, n in zip(array.strides, array.shape, strict=True)]
    block = np.zeros(sum(map(abs, reaches)) + array.itemsize, np.uint8)
    start = -sum(reach for reach in reaches if reach < 0)
    return np.ndarray(array.shape, dtype, block, start, array.strides)


class Spot(NamedTuple):
    """Where a view lies in its root."""

    root: StandIn
    shape: tuple[int, ...] = ()
    offset: int | None = None  # None for the root itself
    strides: tuple[int, ...] = ()

    @classmethod
    def of(cls, x: StandIn) -> "Spot":
        root, array = x._root, x._array
        if x is root:
            return cls(root)
        return cls(root, array.shape, address_of(array) - address_of(root._array), array.strides)

    def within(self, memory: Array) -> Array:
        """`memory` comes from zeros_with_strides_of."""
        if self.offset is None:
            return memory
        start = address_of(memory) - address_of(memory.base) + self.offset
        start = 0 if 0 in self.shape else start
        return np.ndarray(self.shape, memory.dtype, memory.base, start, self.strides)


class Shadows:
    def __init__(self) -> None:
        self.by_root: dict[int, Array] = {}

    def __contains__(self, root: StandIn) -> bool:
        return id(root) in self.by_root

    def pop(self, root: StandIn) -> Array:
        if root in self:
            return self.by_root.pop(id(root))
        return np.zeros_like(root._array, root.dtype.type)

    def at(self, spot: Spot) -> Array:
        """A root's first gradient serves as its shadow, until a view of that is needed."""
        shadow = self.by_root.get(id(spot.root))
        if shadow is None or (spot.offset is not None and not is_viewable(shadow)):
            earlier, shadow = shadow, zeros_with_strides_of(spot.root._array, spot.root.dtype.type)
            if earlier is not None:
                shadow[...] = earlier
            self.by_root[id(spot.root)] = shadow
        return spot.within(shadow)

    def take(self, spot: Spot) -> Array:
        """The gradient of what was stored there. What was there before gets none of it."""
        shadow = self.at(spot)
        gradient = shadow.copy("K")
        shadow[...] = 0
        return gradient

    def add(self, spot: Spot, gradient: Array) -> None:
        if spot.offset is None and spot.root not in self:
            self.by_root[id(spot.root)] = gradient
            return
        shadow = self.at(spot)
        with np.errstate(all="ignore"):
            if has_own_places(shadow):
                shadow += gradient
            else:  # as in a broadcast, where `+=` would count a repeated element once
                np.add.at(shadow, tuple(np.indices(shadow.shape, sparse=True)), gradient)


def is_viewable(shadow: Array) -> bool:
    return isinstance(shadow.base, np.ndarray) and shadow.base.dtype == np.uint8
