"""What the body gets for a pandas, xarray or Dask object.

Elementwise steps are put off for as long as labels would meet plainly, and are then done as one
fused function of the values. All else is the library's to do, on the real object.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._calls.call import Call
from .._calls.libraries.kinds import Kind, kind_of
from .._calls.libraries.lazy import Task
from .._core import StandIn, Tape, is_real_scalar, real
from . import containers, terms
from .handovers import Visitor, hand_over, is_real, is_visitor, now
from .operations import (
    BINARY,
    FUNCTIONS_BY_NAME,
    SPELLINGS,
    call_function,
    call_ufunc,
    hand_over_call,
)
from .terms import Term
from .watching import Handover

# The operators that mean to these libraries just what they mean to NumPy.
AS_IN_NUMPY = "add sub mul truediv pow and_ or_ xor lt le eq ne gt ge neg pos abs invert"
OPERATORS = {getattr(operator, name) for name in AS_IN_NUMPY.split()}
# Nothing can be written through these.
HARMLESS = {"shape", "ndim", "size", "dtype", "dims", "sizes", "name", "index", "columns", "chunks"}

SEE_THEIR_CALLER = {"eval", "query"}


class Deferred(Visitor):
    __slots__ = ("__weakref__", "_tape", "_term")
    __pandas_priority__ = 5000  # above a DataFrame's, so that pandas lets our operators run
    __hash__ = None  # type: ignore[assignment]
    _term: Term

    def _fastact_real(self) -> Any:
        tape = self._tape
        if self._term.function:
            if tape.is_symbolic:
                tape.watcher.on_handover(left_to_library("this use"))
            tape.flush(only_for_stores=True)
            library, steps = self._term.compute()
            if tape.watcher:
                tape.watcher.on_deferred(library, steps)
        return self._term.real

    def _fastact_step(self, function: Callable[..., Any], given: tuple[Any, ...]) -> Any:
        may_wait = function in OPERATORS or isinstance(function, np.ufunc)
        if may_wait and (result := put_off(self._tape, function, given)) is not None:
            return result
        name = SPELLINGS.get(function.__name__, function.__name__)
        return hand_over(left_to_library(f"`{name}`"), function, given, {})

    def _fastact_function(self, function: Any, given: tuple[Any, ...], named: Any) -> Any:
        tape, result = self._tape, None
        if function is np.clip and not named and given[0] is self and are_bounds(given[1:]):
            result = put_off(tape, function, given)
        elif function is np.where and len(given) == 3 and tape.is_open:
            arrays = terms.reals_of(x._term for x in given if is_deferred(x))
            if tape.is_symbolic or all(map(Kind.DASK.has, arrays)):
                result = put_off(tape, function, given)
            elif all(map(containers.has_plain_values, arrays)):  # and np.where drops their labels
                result = np.where(*(x._bare() if is_deferred(x) else x for x in given))
        if result is not None:
            return result
        return hand_over(left_to_library(f"np.{function.__name__}"), function, given, named)

    def _fastact_call(self, call: Call) -> tuple[Any, ...]:
        is_placed = call.axis is not None or not call.op.keeps_shapes
        is_plain = call.op.can_be_recorded and call.outs[0] is None and call.where is True
        if is_plain and not (is_placed and not is_real_scalar(call.operands[1])):
            task = Task.of(call, dict(enumerate(call.operands)))
            if (result := put_off(self._tape, task, call.operands)) is not None:
                return (result,)
        return hand_over_call(left_to_library(call.op.name), call)

    def _bare(self) -> Any:
        """Its values, as steps on the tape."""
        tape, (recipe, inputs) = self._tape, terms.recipe_of([self._term])
        dims = list(containers.sizes_of(list(filter(Kind.XARRAY.has, inputs))))
        values = [containers.bare_values(array, dims) for array in inputs]
        return recipe(*(values if tape.visitors.is_exposed else map(tape.argument, values)))

    def __array_ufunc__(self, ufunc: Any, method: str, *given: Any, **named: Any) -> Any:
        return call_ufunc(ufunc, method, given, named)

    def __array_function__(self, function: Any, types: Any, given: Any, named: Any) -> Any:
        return call_function(function, given, named)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._term.library_class()

    def __getattr__(self, name: str) -> Any:
        cls, tape = self.__class__, self._tape
        if not tape.is_open:
            return getattr(self._term.real, name)
        if name == "dtype" and self._term.dtype and hasattr(cls, name):
            return self._term.dtype
        if name.startswith("__") and not hasattr(cls, name):
            raise AttributeError(name)
        if (name in HARMLESS or name.startswith("__dask")) and not tape.is_symbolic:
            return getattr(self._fastact_real(), name)
        if not (hasattr(cls, name) or tape.is_symbolic or name.startswith("_")):
            return self._column(getattr, name)
        found = getattr(cls, name, None)
        if callable(found) and not isinstance(found, type) and name not in SEE_THEIR_CALLER:
            return functools.partial(self._call_method, name)
        return hand_over(left_to_library(f"`{name}`"), getattr, (self, name), {})

    def _call_method(self, name: str, /, *given: Any, **named: Any) -> Any:
        def method(container: Any, /, *given: Any, **named: Any) -> Any:
            return getattr(container, name)(*given, **named)

        return hand_over(left_to_library(f"`.{name}()`"), method, (self, *given), named)

    def _column(self, select: Callable[[Any, Any], Any], name: str) -> Any:
        """Taking a column or a variable is no hand-over."""
        self._tape.flush(only_for_stores=True)
        part = select(self._fastact_real(), name)
        return deferred(self._tape, part) if kind_of(part) in containers.LIBRARIES else part

    def __getitem__(self, key: Any) -> Any:
        if type(key) is str and self._tape.is_open and not self._tape.is_symbolic:
            return self._column(operator.getitem, key)
        return hand_over(left_to_library("indexing"), operator.getitem, (self, key), {})

    def __setattr__(self, name: str, value: Any) -> None:
        hand_over(left_to_library(f"setting `{name}`"), setattr, (self, name, value), {})

    def __array__(self, *given: Any, **named: Any) -> Any:
        return np.asarray(self._call_method("__array__", *given, **named))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._fastact_real().__reduce_ex__(protocol)


def special_method(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    function = FUNCTIONS_BY_NAME[name]

    def method(self: Deferred, *others: Any) -> Any:
        given = (*others, self) if is_reflected else (self, *others)
        if name in ("repr", "str", "format", "len") and not self._tape.is_symbolic:
            return function(self._fastact_real(), *others)
        return self._fastact_step(function, given)

    return method


OTHER_METHODS = "abs divmod round bool int float complex len iter setitem delitem repr str format"
for name in [*SPELLINGS, *OTHER_METHODS.split()]:
    setattr(Deferred, f"__{name.rstrip('_')}__", special_method(name))
for name in [*BINARY.split()[:13], "divmod"]:
    setattr(Deferred, f"__r{name.rstrip('_')}__", special_method(name, is_reflected=True))


@functools.lru_cache(64)
def class_for(cls: type) -> type:
    """So that `type(x)(...)` makes a real one, as libraries expect."""

    def new(_: type, /, *given: Any, **named: Any) -> Any:
        return hand_over(left_to_library(f"a {cls.__name__}"), cls, given, named)

    return type(cls.__name__, (Deferred,), {"__slots__": (), "__new__": new})


def standing_for(tape: Tape, term: Term) -> Deferred:
    x: Deferred = object.__new__(class_for(term.library_class()))
    object.__setattr__(x, "_tape", tape)
    object.__setattr__(x, "_term", term)
    return x


def deferred(tape: Tape, container: Any) -> Deferred:
    return standing_for(tape, Term(container))


def is_deferred(value: Any) -> bool:
    return issubclass(type(value), Deferred)


def left_to_library(culprit: str) -> Handover:
    return Handover(f"{culprit} of this container", "align it first, or pass its values")


def are_bounds(given: tuple[Any, ...]) -> bool:
    """Numbers in order. The libraries have rules of their own for any others."""
    ends = [end for end in given if end is not None]
    are_numbers = all(type(end) is not StandIn and is_real_scalar(end) for end in ends)
    return len(given) == 2 and bool(ends) and are_numbers and ends[0] <= ends[-1]


def put_off(tape: Tape, function: Callable[..., Any], given: tuple[Any, ...]) -> Deferred | None:
    if not tape.is_open or tape.visitors.is_exposed:
        return None
    operands = tuple(as_operand(tape, x) for x in given)
    if any(x is NotImplemented for x in operands):
        return None
    if (term := terms.step(function, operands, is_plain=tape.is_symbolic)) is None:
        return None
    result = standing_for(tape, term)
    tape.visitors.pending[id(result)] = result
    if term.depth > terms.MOST_STEPS and not tape.is_symbolic:
        result._fastact_real()
    return result


def as_operand(tape: Tape, value: Any) -> Any:
    """A number stays as it is. An array from elsewhere is copied, since it may change meanwhile."""
    if is_deferred(value) and value._tape is tape:
        return value._term
    if type(value) is StandIn:
        value = NotImplemented if value._has_gradient else now(value)
    elif is_visitor(value):
        value = real(value)
    if value is None or is_real_scalar(value):
        return value
    if type(value) is np.ndarray and not value.ndim:
        return value[()] if is_real(value) else NotImplemented
    is_array = type(value) is np.ndarray or kind_of(value) in containers.LIBRARIES
    if is_array and hasattr(value, "copy") and not tape.is_symbolic:
        return Term(value.copy())
    return NotImplemented
