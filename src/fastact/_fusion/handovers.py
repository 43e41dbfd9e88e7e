"""Letting NumPy, or another library, do one operation on the real arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import (
    Operands,
    StandIn,
    Tape,
    can_stand_in_for,
    is_inert,
    is_real_scalar,
    mapped,
    real,
)
from .watching import Handover


class Visitor:
    """What the body gets for an argument that is no ndarray, but takes part in fused steps."""

    __slots__ = ()
    _tape: Tape

    def _fastact_real(self) -> Any:
        """What the undecorated function would have in its place."""
        raise NotImplementedError

    def _fastact_operand(self) -> Any:
        """What takes its place in arithmetic."""
        return self


def is_real(x: Any) -> bool:
    """An array or a number that a step can take."""
    if type(x) in (StandIn, np.ndarray):
        return x.dtype.kind in "biuV" or (x.dtype.kind == "f" and x.itemsize <= 8)
    return type(x) is not StandIn and is_real_scalar(x)


def is_visitor(value: Any) -> bool:
    return issubclass(type(value), Visitor)


def now(x: StandIn) -> Any:
    """Its value, to be looked at and no more."""
    x._tape.flush()
    return x._value()


def escape(x: StandIn, culprit: str) -> Any:
    """Its array, for a use of which nothing is known. The caller exposes it for as long as that
    lasts."""
    if not x._tape.is_open:
        return x._array
    handover = Handover(culprit, "use the array as it is")
    make_ready(x._tape, [x], handover)
    if x._tape.journal and x._has_gradient:
        x._tape.journal.refuse(handover)
    return x._array


def make_ready(tape: Tape, stand_ins: list[StandIn], handover: Handover) -> None:
    if tape.watcher:
        tape.watcher.on_handover(handover)
    if tape.visitors:
        tape.visitors.compute_pending()
    tape.flush()
    for x in stand_ins if tape.journal else ():
        tape.journal.thaw(x)


def hand_over(
    handover: Handover, function: Callable[..., Any], given: tuple[Any, ...], named: dict[str, Any]
) -> Any:
    """Fusing goes on with the result."""
    operands, has_callback = Operands(given, named), False
    for other in operands.others:
        if is_visitor(other) and not isinstance(other, list | tuple):
            operands.add_tape(other._tape)
        has_callback |= callable(other)
    for tape in operands.tapes:
        make_ready(tape, operands.stand_ins, handover)
    if operands.tape is None:
        return function(*mapped(real, given), **mapped(real, named))

    outcome = Outcome(operands.tape, operands, handover)
    if has_callback:
        outcome.expose_operands()
    result = function(*mapped(real, given), **mapped(real, named))
    if result is None:  # such a function writes to its first operand
        for target in given[:1] or named.values():
            outcome.on_write(target)
        return None
    if type(result) is list and result and is_inert(first := first_of(result)):
        outcome.taken_back(first)  # as from tolist, where there may be millions
        return result
    return mapped(outcome.taken_back, result)


def first_of(items: Any) -> Any:
    return first_of(items[0]) if type(items) is list and items else items


class Outcome:
    """Decides what each part of a hand-over's result is to the tape."""

    __slots__ = ("handover", "loses_gradient", "others", "stand_ins", "tape")

    def __init__(self, tape: Tape, operands: Operands, handover: Handover) -> None:
        self.tape, self.handover = tape, handover
        self.stand_ins, self.others = operands.stand_ins, operands.others
        self.loses_gradient = tape.journal and any(x._has_gradient for x in self.stand_ins)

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
        if is_inert(result):
            return self.number(result) if self.loses_gradient else result
        for operand in (*self.stand_ins, *self.others):
            if result is real(operand):
                self.on_write(operand)  # as an `out`, for all that is known
                return operand
        if can_stand_in_for(result):
            return self.array(result)
        self.expose_operands()
        return self.outsider(result)

    def outsider(self, result: Any) -> Any:
        return self.tape.visitors.taken_back(result) if self.tape.visitors else result

    def number(self, result: Any) -> Any:
        """One that depends on a value with a gradient. Only a stand-in can carry that on."""
        if isinstance(result, np.generic) and result.dtype.kind in "fcV":
            result = self.array(np.array(result))
            result._is_scalar = True
        elif isinstance(result, float | complex | bytes):
            self.tape.journal.refuse(self.handover)
        return result

    def array(self, result: Any) -> Any:
        for x in self.stand_ins if result.base is not None else ():
            if np.may_share_memory(result, x._array):
                if x._tape.journal and result.dtype != x.dtype and x.dtype.kind not in "biu":
                    x._tape.journal.refuse(self.handover)
                return x._tape.adopt(result, x) if x._tape.is_open else result
        for other in () if self.loses_gradient else self.others:
            if type(other) is not np.ndarray or np.may_share_memory(other, result):
                return self.outsider(result)
        x = self.tape.adopt(result)
        if self.loses_gradient:
            self.tape.journal.cut_off(x, self.handover)
        return x
