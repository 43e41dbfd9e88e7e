"""Letting NumPy, or another library, do one operation on the real arrays."""

import numbers
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._core import StandIn, Tape, can_stand_in_for
from .watching import Handover

# What neither keeps an array nor has memory that one could share.
INERT = (numbers.Number, np.generic, np.dtype, str, bytes, slice, type, type(None), type(...))


class Visitor:
    """What the body gets for an argument that is no ndarray, but takes part in fused steps."""

    __slots__ = ()

    def _fastact_real(self) -> Any:
        """What the undecorated function would have in its place."""
        raise NotImplementedError

    def _fastact_operand(self) -> Any:
        """What takes its place in arithmetic."""
        return self

    def _fastact_tape(self) -> Tape | None:
        """One that must hear of a hand-over."""
        return None


def is_inert(value: Any) -> bool:
    return issubclass(type(value), INERT)


def is_visitor(value: Any) -> bool:
    return issubclass(type(value), Visitor)


def leaves(value: Any) -> Iterator[Any]:
    if type(value) in (tuple, list, dict):
        for item in value.values() if type(value) is dict else value:
            yield from leaves(item)
    else:
        yield value


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """A tuple, list or dict is made anew only if an item changes."""
    cls = type(value)
    is_named = issubclass(cls, tuple) and hasattr(cls, "_make")
    if not (is_named or cls in (tuple, list, dict)):
        return change(value)
    before = value.values() if cls is dict else value
    items = [mapped(change, item) for item in before]
    if all(map(operator.is_, items, before)):
        return value
    return (
        dict(zip(value, items, strict=True)) if cls is dict else getattr(cls, "_make", cls)(items)
    )


def real(value: Any) -> Any:
    """A stand-in must have been computed."""
    if type(value) is StandIn:
        return value._value()
    return value._fastact_real() if is_visitor(value) else value


def now(x: StandIn) -> Any:
    """Its value, to be looked at and no more."""
    x._tape.flush()
    return x._value()


def escape(x: StandIn, culprit: str) -> Any:
    """Its array, for a use of which nothing is known. The caller exposes it for as long as that
    lasts."""
    handover = Handover(culprit, "use the array as it is")
    make_ready([x._tape], [x], handover)
    if x._tape.journal and x._has_gradient:
        x._tape.journal.refuse(handover)
    return x._array


def make_ready(tapes: list[Tape], stand_ins: list[StandIn], handover: Handover) -> None:
    for tape in tapes:
        if tape.watcher:
            tape.watcher.on_handover(handover)
        if tape.visitors:
            tape.visitors.settle()
        tape.flush()
    for x in stand_ins:
        x._value()
        if x._tape.journal:
            x._tape.journal.thaw(x)


def hand_over(
    handover: Handover, function: Callable[..., Any], given: tuple[Any, ...], named: dict[str, Any]
) -> Any:
    """Fusing goes on with the result."""
    operands = [*leaves(given), *leaves(named)]
    stand_ins = [x for x in operands if type(x) is StandIn]
    found = [x._tape for x in stand_ins] + [x._fastact_tape() for x in operands if is_visitor(x)]
    tapes = [tape for tape in dict.fromkeys(found) if tape and tape.is_open]
    tapes.sort(key=lambda tape: tape.journal is None)
    make_ready(tapes, stand_ins, handover)
    if not tapes:
        return function(*mapped(real, given), **mapped(real, named))

    outcome = Outcome(tapes[0], operands, handover)
    if any(callable(x) and not is_inert(x) for x in operands) and not is_numpys_loop(function):
        outcome.expose_operands()
    result = function(*mapped(real, given), **mapped(real, named))
    if result is None:  # such a function writes to its first operand
        outcome.on_write(given[0] if given else operands[0])
    return outcome.taken_back(result)


def is_numpys_loop(function: Any) -> bool:
    return isinstance(getattr(function, "__self__", function), np.ufunc)


class Outcome:
    """Decides what each part of a hand-over's result is to the tape."""

    def __init__(self, tape: Tape, operands: list[Any], handover: Handover) -> None:
        self.tape, self.operands, self.handover = tape, operands, handover
        self.stand_ins = [x for x in operands if type(x) is StandIn]
        self.loses_gradient = bool(tape.journal) and any(x._has_gradient for x in self.stand_ins)

    def expose_operands(self) -> None:
        if self.loses_gradient:
            self.tape.journal.refuse(self.handover)
        for x in self.stand_ins:
            x._expose()

    def on_write(self, target: Any) -> None:
        if type(target) is StandIn:
            target._root._is_written = True
        if self.loses_gradient and type(target) is StandIn and not target._is_exposed:
            self.tape.journal.cut_off(target, self.handover)
        elif self.loses_gradient and getattr(target, "dtype", np.dtype(float)).kind not in "biu":
            self.tape.journal.refuse(self.handover)

    def taken_back(self, result: Any) -> Any:
        is_of_numbers = type(result) is list and result and is_inert(next(leaves(result), None))
        if is_of_numbers:  # as from tolist, and perhaps millions
            self.part(next(leaves(result), None))
            return result
        return mapped(self.part, result)

    def part(self, result: Any) -> Any:
        for operand in self.operands if not is_inert(result) else ():
            if result is (operand._array if type(operand) is StandIn else real(operand)):
                self.on_write(operand)  # as an `out`, for all that is known
                return operand
        if can_stand_in_for(result):
            return self.array(result)
        if self.loses_gradient and isinstance(result, np.inexact):
            scalar = self.array(np.array(result))
            scalar._is_scalar = True
            return scalar
        if self.loses_gradient and isinstance(result, float | complex | bytes):
            self.tape.journal.refuse(self.handover)
        if is_inert(result):
            return result
        self.expose_operands()
        return self.tape.visitors.taken_back(result) if self.tape.visitors else result

    def array(self, result: Any) -> Any:
        is_view = result.base is not None
        viewed = [x for x in self.stand_ins if is_view and np.may_share_memory(result, x._array)]
        if viewed and self.loses_gradient:  # the gradient through the operand itself must survive
            result = result.copy("K")
            result.flags.writeable = False
        elif viewed:
            return viewed[0]._tape.adopt(result, viewed[0]) if viewed[0]._tape.is_open else result
        elif not self.loses_gradient and any(self.may_hold(x, result) for x in self.operands):
            return self.tape.visitors.taken_back(result) if self.tape.visitors else result
        x = self.tape.adopt(result)
        if self.loses_gradient:
            self.tape.journal.cut_off(x, self.handover)
        return x

    @staticmethod
    def may_hold(operand: Any, result: Any) -> bool:
        if type(operand) is np.ndarray:
            return bool(np.may_share_memory(operand, result))
        return not (type(operand) is StandIn or is_inert(operand))
