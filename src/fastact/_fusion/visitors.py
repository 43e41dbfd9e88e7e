"""Arguments that are no ndarrays, and yet do not reach the body as they are."""

import functools
import sys
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from .._calls.libraries import tensors
from .._calls.libraries.kinds import Kind, kind_of, kind_of_class
from .._core import StandIn, Tape, can_stand_in_for, has_own_places
from .containers import LIBRARIES
from .deferred import Deferred, deferred
from .sequences import numbers_for


class Visitors:
    """Those of one call."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.entered: dict[int, Any] = {}  # by the argument's id
        self.tensors: list[tuple[Any, StandIn]] = []
        self.pending: weakref.WeakValueDictionary[int, Deferred] = weakref.WeakValueDictionary()
        self.is_exposed = False  # other code may write to a container's values unseen

    def compute_pending(self) -> None:
        """Before anything is handed over, since that may change what they were made from."""
        for container in list(self.pending.values()):
            container._fastact_real()
        self.pending.clear()

    def taken_back(self, result: Any) -> Any:
        if kind_of(result) in LIBRARIES:
            return deferred(self.tape, result)
        self.is_exposed |= type(result) is not np.ndarray or result.flags.writeable
        return result

    def leave(self) -> None:
        for tensor, x in self.tensors:
            if x._is_written:
                sys.modules["torch"].autograd.graph.increment_version(tensor)
        self.compute_pending()


def visitors_of(tape: Tape) -> Visitors:
    if tape.visitors is None:
        tape.visitors = Visitors(tape)
    visitors: Visitors = tape.visitors
    return visitors


def enter_tensor(tape: Tape, tensor: Any) -> Any:
    """One that cannot be read in place, as when it requires grad, is left to torch."""
    try:
        array = tensors.view_of("fuse", tensor)
    except (TypeError, ValueError):
        return tensor
    if not can_stand_in_for(array):
        return tensor
    is_locked = tensor.is_inference() and not sys.modules["torch"].is_inference_mode_enabled()
    if is_locked or not has_own_places(array):
        array.flags.writeable = False
    x = tape.argument(array)
    visitors_of(tape).tensors.append((tensor, x))
    return x


def entering_once(enter: Callable[[Tape, Any], Any]) -> Callable[[Tape, Any], Any]:
    def adapter(tape: Tape, value: Any) -> Any:
        entered = visitors_of(tape).entered
        if id(value) not in entered:
            entered[id(value)] = enter(tape, value)
        return entered[id(value)]

    return adapter


def enter_survivor(tape: Tape, x: StandIn) -> Any:
    """One of a call that is over."""
    if x._tape.is_open or x._is_scalar:
        return x if x._tape.is_open else x._value()
    return tape.argument(x._value())


@functools.lru_cache(256)
def adapter_for(cls: type) -> Callable[[Tape, Any], Any] | None:
    kind = kind_of_class(cls)
    if cls is StandIn:
        return enter_survivor
    if cls in (list, tuple):
        return entering_once(numbers_for)
    if kind is Kind.TENSOR:
        return entering_once(enter_tensor)
    return entering_once(deferred) if kind in LIBRARIES else None
