"""What a gradient keeps of a call: each page that was computed, to go through again backward.

Gradients pass from one page to an earlier one in shadows. A shadow is laid out like the memory that
it belongs to, so a view of that memory has the same view of the shadow.
"""

import functools
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._core import Form, StandIn, Tape, can_write_while_reading
from .._graphs.pages import backward_plan
from .watching import Handover

Array = NDArray[Any]
plan_for = functools.lru_cache(256)(backward_plan)


class Record(NamedTuple):
    """A page, as _core gives it."""

    key: bytes
    numbers: bytes
    forms: list[Form]
    places: list[StandIn]
    results: list[StandIn]
    stored: list[int]  # the places that it writes


class Spot(NamedTuple):
    """Where a view lies in its root."""

    root: StandIn
    shape: tuple[int, ...]
    offset: int | None  # None for the root itself
    strides: tuple[int, ...]

    @classmethod
    def of(cls, x: StandIn) -> "Spot":
        root, array = x._root, x._array
        offset = None if x is root else address_of(array) - address_of(root._array)
        return cls(root, array.shape, offset, array.strides)

    def within(self, memory: Array) -> Array:
        """`memory` is dense, and laid out like the root."""
        if self.offset is None:
            return memory
        buffer = memory.ravel("K").view(np.uint8)
        return np.ndarray(
            self.shape, memory.dtype, buffer, self.offset * (0 not in self.shape), self.strides
        )


def address_of(array: Array) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def is_dense(array: Array) -> bool:
    order = np.argsort(array.strides)[::-1]
    return bool(array.transpose(order).flags.c_contiguous)


class Entry(NamedTuple):
    record: Record
    values: list[Array]  # what its places held
    spots: list[Spot]


class Journal:
    def __init__(self, name: str, tape: Tape) -> None:
        self.name, self.tape = name, tape
        self.entries: list[Entry] = []
        self.frozen: dict[int, list[StandIn]] = {}  # the arguments, each with its views
        self.cuts: dict[int, tuple[StandIn, str]] = {}  # roots that a hand-over has written
        self.shadows: dict[int, Array] = {}
        self.refusal: str | None = None

    # While the body runs

    def freeze(self, argument: StandIn) -> None:
        self.frozen[id(argument)] = [argument]

    def thaw(self, x: StandIn) -> None:
        """Before anything may write to an argument, it moves to a copy, and its views with it."""
        if id(x._root) in self.frozen:
            self.tape.flush()
            family = self.frozen.pop(id(x._root))
            spots, memory = [Spot.of(member) for member in family], x._root._array.copy("K")
            for member, spot in zip(family, spots, strict=True):
                member._array = spot.within(memory)
            x._root._is_argument = False

    def before_view(self, x: StandIn) -> None:
        if id(x) in self.frozen and not is_dense(x._array):
            self.thaw(x)

    def on_view(self, view: StandIn) -> None:
        if id(view._root) in self.frozen:
            self.frozen[id(view._root)].append(view)

    def before_store(self, target: StandIn, has_gradient: bool) -> None:
        self.thaw(target)
        if has_gradient and target._is_exposed:
            way_out = "make that array from an argument, as with np.zeros_like"
            self.refuse(Handover("a write to an array from outside", way_out))

    def record(self, record: Record, is_computed: bool) -> None:
        """Memory may be written after a page that is computed, so that keeps copies."""
        values = [
            x._array.copy("K") if is_computed and id(x._root) not in self.frozen else x._array
            for x in record.places
        ]
        self.entries.append(Entry(record, values, [Spot.of(x) for x in record.places]))

    def cut_off(self, x: StandIn, handover: Handover) -> None:
        """A gradient that comes back to this memory can go no further."""
        if x.dtype.kind == "c":
            self.refuse(handover)
        if x.dtype.kind not in "biu":
            x._root._is_active = True
            self.cuts.setdefault(id(x._root), (x._root, self.message(handover)))

    def refuse(self, handover: Handover) -> NoReturn:
        self.refusal = self.refusal or self.message(handover)
        raise TypeError(self.refusal)

    def message(self, handover: Handover) -> str:
        return f"{self.name}: the gradient cannot pass through {handover.told()}"

    # Afterwards

    def go_back(self, outs: dict[int, Array]) -> None:
        """`outs` are by the id of an argument. One is used as its shadow if that is safe."""
        while self.entries:
            is_only_page = len(self.entries) == 1 and not self.entries[0].record.stored
            self.go_back_through(self.entries.pop(), outs if is_only_page else {})

    def go_back_through(self, entry: Entry, outs: dict[int, Array]) -> None:
        record, dys = entry.record, {}
        for k, result in enumerate(record.results):
            if id(result) in self.shadows:
                dys[k] = self.shadows.pop(id(result))
        for k, place in enumerate(record.stored, len(record.results)):
            if id(entry.spots[place].root) in self.shadows:
                shadow = self.shadow_at(entry.spots[place])
                dys[k] = shadow.copy("K")
                shadow[...] = 0
        plan, reached = plan_for(record.key, tuple(dys)) if dys else (None, [])
        if plan is None:
            return

        spots, inputs = [entry.spots[place] for place in reached], [*entry.values, *dys.values()]
        for spot in spots:
            if id(spot.root) in self.cuts:
                raise TypeError(self.cuts[id(spot.root)][1])
        given = [self.usable_out(outs, spot, spots, inputs, len(plan.passes)) for spot in spots]
        arrays = plan.run([*inputs, *given], record.forms, record.numbers)
        for spot, gradient in zip(spots, arrays[len(inputs) :], strict=False):
            if spot.offset is None and id(spot.root) not in self.shadows:
                self.shadows[id(spot.root)] = gradient
            else:
                shadow = self.shadow_at(spot)
                with np.errstate(all="ignore"):
                    shadow += gradient

    def gradient_of(self, argument: StandIn) -> Array:
        return self.shadow_at(Spot(argument, (), None, ()))

    def shadow_at(self, spot: Spot) -> Array:
        shadow, like = self.shadows.get(id(spot.root)), spot.root._array
        if shadow is None or (spot.offset is not None and not same_layout(shadow, like)):
            earlier, shadow = shadow, np.zeros_like(like, like.dtype.newbyteorder("="))
            shadow[...] = 0 if earlier is None else earlier
            self.shadows[id(spot.root)] = shadow
        return spot.within(shadow)

    def usable_out(
        self,
        outs: dict[int, Array],
        spot: Spot,
        spots: list[Spot],
        inputs: list[Array],
        passes: int,
    ) -> Array | None:
        out = outs.get(id(spot.root))
        if out is None or spot.offset is not None or id(spot.root) in self.shadows:
            return None
        if sum(other.root is spot.root for other in spots) > 1:
            return None
        if passes == 1 and out.size == max(array.size for array in inputs):
            is_whole = out.shape == np.broadcast_shapes(*(array.shape for array in inputs))
            if is_whole and all(can_write_while_reading(out, array) for array in inputs):
                return out
        return None if any(np.may_share_memory(out, array) for array in inputs) else out


def same_layout(first: Array, second: Array) -> bool:
    axes = zip(first.shape, first.strides, second.strides, strict=True)
    return all(length == 1 or one == other for length, one, other in axes)


def element(x: StandIn, index: Any) -> StandIn:
    """One whose gradient is wanted, so that it cannot be a plain scalar."""
    scalar: StandIn = x[(*index, ...) if type(index) is tuple else (index, ...)].copy()
    scalar._is_scalar = True
    return scalar
