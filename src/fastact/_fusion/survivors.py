"""Putting real values in place of the stand-ins that outlive a call. One that is not found here
goes on passing every operation to its array."""

import contextlib
import itertools
from collections import deque
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from .._core import StandIn, Tape, is_inert
from .handovers import is_visitor

# An argument may hold a long history, or be the root of a whole program's data.
MOST_ITEMS_OF_ARGUMENTS = 2000
MOST_LEVELS = 16


class Search:
    def __init__(self, tape: Tape) -> None:
        self.tape, self.seen = tape, dict[int, Any]()
        self.items_left: float = np.inf

    def cleaned(self, value: Any, level: int = 0) -> Any:
        """The same object if it can be mended in place."""
        if type(value) is StandIn:
            return value._value() if value._tape is self.tape else value
        if is_visitor(value):
            return value._fastact_real() if value._tape is self.tape else value
        cls = type(value)
        if is_inert(value) or cls in (FunctionType, ModuleType) or level > MOST_LEVELS:
            return value
        if issubclass(cls, tuple):
            items = [self.cleaned(item, level + 1) for item in self.limited(value)]
            if all(new is old for new, old in zip(items, value, strict=False)):
                return value
            rebuild = tuple if cls is tuple else getattr(cls, "_make", None)
            return rebuild([*items, *value[len(items) :]]) if rebuild else value
        if id(value) not in self.seen:
            self.seen[id(value)] = value
            self.mend(value, level + 1)
        return value

    def limited(self, items: Any) -> list[Any]:
        most = None if self.items_left == np.inf else max(int(self.items_left) // 2, 0)
        taken = list(itertools.islice(items, most))
        self.items_left -= len(taken)
        return taken

    def mend(self, container: Any, level: int) -> None:
        """The latest entries come first."""
        cls = type(container)
        if issubclass(cls, dict | list | deque):
            keys = container if issubclass(cls, dict) else range(len(container))
            for key in self.limited(reversed(keys)):
                if (new := self.cleaned(container[key], level)) is not container[key]:
                    container[key] = new
        with contextlib.suppress(AttributeError):
            self.cleaned(object.__getattribute__(container, "__dict__"), level)
        for name in (name for c in cls.__mro__ for name in vars(c).get("__slots__", ())):
            with contextlib.suppress(AttributeError):
                old = object.__getattribute__(container, name)
                if (new := self.cleaned(old, level)) is not old:
                    object.__setattr__(container, name, new)


def without_survivors(tape: Tape, result: Any, *arguments: Any) -> Any:
    search = Search(tape)
    result = search.cleaned(result)
    search.items_left = MOST_ITEMS_OF_ARGUMENTS
    search.cleaned(arguments)
    return result
