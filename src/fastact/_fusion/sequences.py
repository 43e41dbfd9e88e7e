"""Lists and tuples of numbers. In arithmetic they are arrays; in all else, what they were."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._calls.call import Call
from .._core import Tape, as_array, mapped
from .handovers import Visitor
from .operations import BINARY


class Numbers(Visitor):
    __slots__ = ()
    _original: Any

    def _fastact_real(self) -> Any:
        if isinstance(self._original, list) and self._tape.is_open:
            self._fastact_write_back()
        return self._original

    def _fastact_write_back(self) -> None:
        """The body may have changed the list."""
        items = list(self)
        if len(items) != len(self._original) or any(map(operator.is_not, items, self._original)):
            self._original[:] = items

    def _fastact_operand(self) -> Any:
        array = as_array(list(self))
        return self._tape.adopt(array) if self._tape.is_open else array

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
        stays = other and (type(other[0]) in (list, tuple, str) or other[0] is None)
        if stays or not self._tape.is_open:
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


class NumberList(Numbers, list[Any]):
    __iadd__, __imul__ = arithmetic("add", "__iadd__"), arithmetic("mul", "__imul__")


class NumberTuple(Numbers, tuple[Any, ...]):
    __hash__ = tuple.__hash__


def numbers_for(tape: Tape, sequence: list[Any] | tuple[Any, ...]) -> Numbers:
    numbers = (NumberList if type(sequence) is list else NumberTuple)(sequence)
    numbers._tape, numbers._original = tape, sequence
    return numbers
