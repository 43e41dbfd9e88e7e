"""Lists and tuples of numbers. In arithmetic they are arrays; in all else, what they were."""

import copy
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._calls.call import Call
from .._core import Tape, as_array, holds_only_numbers, is_real_scalar, mapped
from .handovers import Visitor
from .operations import BINARY


class Numbers(Visitor):
    __slots__ = ()
    _original: Any

    def _fastact_real(self) -> Any:
        return self._original

    def _is_array(self) -> bool:
        return self._tape.is_open and holds_only_numbers(list(self))

    def _fastact_operand(self) -> Any:
        return self._tape.adopt(as_array(list(self))) if self._is_array() else self._original

    def __array_ufunc__(self, ufunc: Any, method: str, *given: Any, **named: Any) -> Any:
        return getattr(ufunc, method)(*map(as_operand, given), **mapped(as_operand, named))

    def _fastact_call(self, call: Call) -> tuple[Any, ...]:
        return call.converted(as_operand, is_numbers).run()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name) or not self._tape.is_open:
            raise AttributeError(
                f"{type(self._original).__name__!r} object has no attribute {name!r}"
            )
        return getattr(self._fastact_operand(), name)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return type(self._original), (list(self),)


def is_numbers(value: Any) -> bool:
    return issubclass(type(value), Numbers)


def as_operand(value: Any) -> Any:
    return value._fastact_operand() if is_numbers(value) else value


def arithmetic(name: str, special: str, is_reflected: bool = False) -> Callable[..., Any]:
    """Beside a plain list or tuple, as in `shape + (1,)`, it is one too."""

    def method(self: Any, *other: Any) -> Any:
        is_numeric = all(is_real_scalar(x) or hasattr(type(x), "__array_ufunc__") for x in other)
        if not (is_numeric and self._is_array()):
            own = getattr(type(self._original), special, None)
            return own(self, *other) if own else NotImplemented
        operands = [self._fastact_operand(), *map(as_operand, other)]
        return getattr(operator, name)(*operands[:: -1 if is_reflected else 1])

    return method


for name in [*BINARY.split(), "neg", "pos", "abs", "invert"]:
    bare = name.rstrip("_")
    setattr(Numbers, f"__{bare}__", arithmetic(name, f"__{bare}__"))
    if name in BINARY.split()[:13]:
        setattr(Numbers, f"__r{bare}__", arithmetic(name, f"__r{bare}__", is_reflected=True))


def changing(name: str) -> Callable[..., Any]:
    """The caller's list is changed too."""

    def method(self: Any, *given: Any, **named: Any) -> Any:
        given = (list(given[0]),) if name == "extend" and given else given
        result = getattr(list, name)(self, *given, **named)
        if name in ("append", "extend", "pop"):
            getattr(self._original, name)(*given)
        else:
            self._original[:] = self
        return result

    return method


class NumberList(Numbers, list[Any]):
    __imul__ = arithmetic("mul", "__mul__")

    def __iadd__(self, other: Any) -> Any:  # type: ignore[misc]
        if is_real_scalar(other) or hasattr(type(other), "__array_ufunc__"):
            return self + other
        self.extend(other)
        return self

    def __setitem__(self, index: Any, value: Any) -> None:
        value = list(value) if type(index) is slice else value
        list.__setitem__(self, index, value)
        self._original[index] = value


for name in "append extend insert pop remove clear sort reverse __delitem__".split():
    setattr(NumberList, name, changing(name))


class NumberTuple(Numbers, tuple[Any, ...]):
    __hash__ = tuple.__hash__


def numbers_for(tape: Tape, sequence: Any) -> Any:
    """Only its ends are looked at now, since it may be a long history that is never used as an
    array. A gradient leaves the caller's list alone."""
    if not holds_only_numbers([*sequence[:1], *sequence[-1:]]):
        return sequence
    numbers = (NumberList if type(sequence) is list else NumberTuple)(sequence)
    numbers._tape, numbers._original = tape, copy.copy(sequence) if tape.journal else sequence
    return numbers
