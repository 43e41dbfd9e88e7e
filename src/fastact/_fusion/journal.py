"""What a gradient keeps of a call: each page that was computed, to go through again backward."""

import functools
import weakref
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._core import Form, StandIn, Tape, can_write_while_reading, has_own_places
from .._graphs.pages import backward_plan
from .shadows import Array, Shadows, Spot, zeros_with_strides_of
from .watching import Handover

plan_for = functools.lru_cache(256)(backward_plan)


class Record(NamedTuple):
    """A page, as _core gives it."""

    key: bytes
    numbers: bytes
    forms: list[Form]
    places: list[StandIn]
    results: list[StandIn]
    stored: list[int]  # the places that it writes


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
        self.arguments: list[tuple[StandIn, Array]] = []  # each with the caller's array
        self.snapshots: list[tuple[weakref.ref[StandIn], weakref.ref[StandIn]]] = []
        self.shadows = Shadows()
        self.refusal: str | None = None

    # While the body runs

    def freeze(self, argument: StandIn) -> None:
        self.frozen[id(argument)] = [argument]
        self.arguments.append((argument, argument._array))

    def thaw(self, x: StandIn) -> None:
        """Before anything may write to an argument, it moves to a copy, and its views with it. The
        copy has the same strides, which decide whether a reshape is a view."""
        if id(x._root) in self.frozen:
            self.tape.flush()
            family, array = self.frozen.pop(id(x._root)), x._root._array
            layout = array if has_own_places(array) else np.empty_like(array)
            memory = zeros_with_strides_of(layout, array.dtype)
            memory[...] = array
            for member, spot in [(member, Spot.of(member)) for member in family]:
                member._array = spot.within(memory)
            x._root._is_argument = False

    def before_view(self, x: StandIn) -> None:
        """In an argument that is a broadcast, each element needs a place for its gradient."""
        if id(x) in self.frozen and not has_own_places(x._array):
            self.thaw(x)

    def on_view(self, view: StandIn) -> None:
        if id(view._root) in self.frozen:
            self.frozen[id(view._root)].append(view)

    def on_snapshot(self, x: StandIn, snapshot: StandIn) -> None:
        """stop_gradient gives a copy here, and otherwise x itself. Only a write could tell."""
        x._root._is_shared = snapshot._is_shared = True
        self.snapshots.append((weakref.ref(x._root), weakref.ref(snapshot)))

    def before_store(self, target: StandIn, has_gradient: bool) -> None:
        for one, other in self.snapshots if target._root._is_shared else ():
            if (one() is target._root and other() is not None) or (
                other() is target._root and one() is not None
            ):
                way_out = "give stop_gradient a copy"
                self.refuse(Handover("a write to what stop_gradient shares", way_out))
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
        if x.dtype.kind == "c" or x.itemsize > 8:  # no step could read it, to find that out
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

    def check(self) -> None:
        """The body or NumPy may have swallowed a refusal, or raised another error for it."""
        if self.refusal:
            raise TypeError(self.refusal)
        for x, array in self.arguments:
            others = (other for y, other in self.arguments if y is not x)
            if x._is_written and any(np.shares_memory(array, other) for other in others):
                raise TypeError(
                    f"{self.name}: the body writes to an argument that shares memory with another, "
                    "so neither has a gradient of its own; pass a copy"
                )

    def go_back(self, outs: dict[int, Array], wanted: StandIn | None = None) -> None:
        """`outs` are by the id of an argument. One is used as its shadow if that is safe. A result
        of the last page that is `wanted` gets its value on the way."""
        while self.entries:
            is_only_page = len(self.entries) == 1 and not self.entries[0].record.stored
            self.go_back_through(self.entries.pop(), outs if is_only_page else {}, wanted)

    def go_back_through(self, entry: Entry, outs: dict[int, Array], wanted: StandIn | None) -> None:
        record, dys = entry.record, {}
        for k, result in enumerate(record.results):
            if result in self.shadows:
                dys[k] = self.shadows.pop(result)
        for k, place in enumerate(record.stored, len(record.results)):
            if entry.spots[place].root in self.shadows:
                dys[k] = self.shadows.take(entry.spots[place])
        with_value = wanted is not None and wanted._array is None
        plan, reached = plan_for(record.key, tuple(dys), with_value) if dys else (None, [])
        if plan is None:
            return

        spots, inputs = [entry.spots[place] for place in reached], [*entry.values, *dys.values()]
        for spot in spots:
            if id(spot.root) in self.cuts:
                raise TypeError(self.cuts[id(spot.root)][1])
        first, *others = plan.passes
        walked = record.forms[first.shape].shape if first.reads_once and not others else None
        given = [self.usable_out(outs, spot, spots, inputs, walked) for spot in spots]
        arrays = plan.run([*inputs, *given], record.forms, record.numbers)
        for spot, gradient in zip(spots, arrays[len(inputs) :], strict=False):
            self.shadows.add(spot, gradient)
        if wanted is not None and with_value:
            wanted._array = arrays[len(inputs) + len(spots)]

    def usable_out(
        self,
        outs: dict[int, Array],
        spot: Spot,
        spots: list[Spot],
        inputs: list[Array],
        walked: tuple[int, ...] | None,
    ) -> Array | None:
        """`walked` is the shape in which the inputs are read, if each element is read just once."""
        out = outs.get(id(spot.root))
        if out is None or spot.offset is not None or spot.root in self.shadows:
            return None
        if sum(other.root is spot.root for other in spots) > 1:
            return None
        if out.shape == walked and all(can_write_while_reading(out, array) for array in inputs):
            return out
        return None if any(np.may_share_memory(out, array) for array in inputs) else out


def element(x: StandIn, index: Any) -> StandIn:
    """One whose gradient is wanted, so that it cannot be a plain scalar."""
    scalar: StandIn = x[(*index, ...) if type(index) is tuple else (index, ...)].copy()
    scalar._is_scalar = True
    return scalar
