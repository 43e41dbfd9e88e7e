"""What becomes of an operation that _core could not record as it stood."""

import builtins
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._calls.call import Call
from .._calls.shapes import geometry_of
from .._core import (
    FusedCall,
    Operands,
    Role,
    StandIn,
    Tape,
    as_axis,
    holds_only_numbers,
    mapped,
    record_ufunc,
)
from .._op import Op
from . import composites
from .activations import call_around_fused
from .functions import FUNCTIONS, FUNCTIONS_OF_ANY, METHODS
from .handovers import escape, hand_over, is_real, is_visitor, now
from .pending_views import hollow
from .reductions import OF_UFUNCS
from .row_ops import can_record, record_row_op
from .ufuncs import known
from .watching import OUTSIDE, Handover

SYMBOLS = "+ - * / ** & | ^ // % @ << >> < <= == != > >=".split()
BINARY = "add sub mul truediv pow and_ or_ xor floordiv mod matmul lshift rshift lt le eq ne gt ge"
SPELLINGS = dict(zip(BINARY.split(), SYMBOLS, strict=True))
SPELLINGS |= {f"i{name.rstrip('_')}": f"{symbol}=" for name, symbol in list(SPELLINGS.items())[:13]}
SPELLINGS |= {"neg": "-", "pos": "+", "invert": "~", "contains": "in"}
FUNCTIONS_BY_NAME: dict[str, Any] = {"trunc": math.trunc} | vars(builtins) | vars(operator)
SPELL_IT_OUT = f"spell it out, or {OUTSIDE}"
ONE_NUMBER = Handover("a conversion to a Python number", "use NumPy's functions on the array")
HANDOVERS = {
    "bool": Handover("`if`, `and`, `or`, `min` or `max` on an array", "use np.where, `&` or `|`"),
    "getitem": Handover("an index that is not a slice", "use np.where, or index outside"),
    "setitem": Handover("this assignment by index", "use np.where, or slices"),
    **dict.fromkeys(["int", "index", "float", "complex"], ONE_NUMBER),
}


def handover_of(culprit: str, operands: Any, tape: Tape | None) -> Handover:
    """For an operation that is fused on other operands. Finding out why takes time, so that is done
    only if anyone will read it."""
    if tape is None or not (tape.watcher or tape.journal):
        return Handover(culprit)
    for x in operands:
        if not is_real(x):
            kind = x.dtype if type(x) in (StandIn, np.ndarray) else f"a {x.__class__.__name__}"
            return Handover(f"{culprit} on {kind}", "use plain arrays of real numbers")
    if all(np.dtype(getattr(x, "dtype", type(x))).kind in "biu" for x in operands):
        return Handover(f"{culprit} on integers", "make an operand a float, as in 2.0")
    return Handover(culprit)


def as_operand(value: Any, tape: Tape | None) -> Any:
    """A list of numbers is an array, and so is a stand-in of another call."""
    if type(value) is StandIn and tape is not None and value._tape is not tape:
        escape(value, "an array of another fused call")
        value._expose()
        return value._value()
    if type(value) in (list, tuple) and tape is not None and holds_only_numbers(value):
        return np.asarray(value)
    return value._fastact_operand() if is_visitor(value) else value


def converted(given: tuple[Any, ...], tape: Tape | None) -> list[Any] | None:
    """None if there was nothing to convert."""
    operands = [as_operand(value, tape) for value in given]
    return None if all(map(operator.is_, given, operands)) else operands


def container_among(operands: Operands) -> Any:
    """The visitor, if any, whose library has the say."""
    for other in operands.others:
        if hasattr(type(other), "_fastact_step"):
            return other
    return None


def with_numbers(index: Any) -> Any:
    """A place that argmax has found is a basic index, once it is known."""

    def known(part: Any) -> Any:
        if not (type(part) is StandIn and part._is_scalar and part.dtype.kind in "iu"):
            return part
        if part._array is None and part._tape.watcher:
            part._tape.watcher.on_handover(Handover("an index that is yet to be computed"))
        return now(part)

    return mapped(known, index) if type(index) in (tuple, StandIn) else index


def has_spare_axis(x: Any, index: Any, value: Any) -> bool:
    """An assignment ignores leading axes of length 1, but a step does not."""
    if not (type(value) is StandIn and value._has_gradient and value.shape[:1] == (1,)):
        return False
    return 0 < np.ndim(hollow(x)[mapped(hollow, index)]) < value.ndim


def operate(name: str, *given: Any) -> Any:
    """An operator or a builtin, by its name."""
    function, found = FUNCTIONS_BY_NAME[name], Operands(given)
    if name in ("getitem", "setitem") and (index := with_numbers(given[1])) is not given[1]:
        return function(given[0], index, *given[2:])
    if name == "setitem" and (operands := converted(given[::2], found.tape)):
        return function(operands[0], given[1], operands[1])
    if name == "setitem" and has_spare_axis(*given):
        return function(*given[:2], given[2].reshape(given[2].shape[1:]))
    if name not in SPELLINGS or name == "contains":
        return hand_over(HANDOVERS.get(name) or Handover(f"`{name}`"), function, given, {})
    if (container := container_among(found)) is not None:
        return container._fastact_step(function, given)
    if operands := converted(given, found.tape):
        return function(*operands)
    if name in ("pos", "invert") and found.tape:
        return (np.positive if name == "pos" else np.invert)(*given)
    return hand_over(handover_of(f"`{SPELLINGS[name]}`", given, found.tape), function, given, {})


def call_ufunc(ufunc: Any, method: str, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
    name, outs = ufunc.__name__, named.get("out", ())
    if method == "reduce" and (result := reduced(ufunc, given[0], named)) is not None:
        return result
    if method != "__call__":
        handover = Handover(f"{name}.{method}")
    elif known(ufunc) is None and ufunc not in composites.UFUNCS:
        handover = Handover(f"{name}, which fastact lacks", SPELL_IT_OUT)
    elif keywords := named.keys() - {"out"}:
        handover = Handover(f"{name} with {min(keywords)}=", "use np.where or astype")
    elif (container := container_among(found := Operands(given, outs))) is not None:
        if not outs:
            return container._fastact_step(ufunc, given)
        handover = Handover(f"{name} with out= on a container")
    elif operands := converted((*given, *outs), found.tape):
        return ufunc(*operands)
    elif found.tape and (result := fused_ufunc(found.tape, ufunc, given, outs)) is not None:
        return result
    else:
        handover = handover_of(name, (*given, *outs), found.tape)
    return hand_over(handover, getattr(ufunc, method), given, named)


def reduced(ufunc: Any, x: Any, named: dict[str, Any]) -> Any:
    if ufunc not in OF_UFUNCS or type(x) is not StandIn or not x._tape.is_open or not x.ndim:
        return None
    options = {"axis": 0, **named, "out": named.get("out", [None])[0]}
    return attempt(METHODS[OF_UFUNCS[ufunc]], (x,), options)


def fused_ufunc(tape: Tape, ufunc: Any, given: tuple[Any, ...], outs: tuple[Any, ...]) -> Any:
    if rule := known(ufunc):
        return record_ufunc(tape, rule, given[0], given[-1], *outs)
    if not (all(map(is_real, given)) and Operands(given).tape):
        return None
    return composites.written(composites.UFUNCS[ufunc](*given), outs[0] if outs else None)


def attempt(function: Callable[..., Any], given: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """None if our version does not take these arguments."""
    named = {key: value for key, value in named.items() if value is not None or key == "fill_value"}
    try:
        return function(*given, **named)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:  # from within it
            raise
        return None


def call_function(function: Any, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
    culprit = f"{function.__module__}.{function.__name__}".replace("numpy", "np", 1)
    found, result = Operands(given, named), None
    if not found.stand_ins and not any(map(is_visitor, found.others)):  # they are in a deque, say
        return getattr(function, "_implementation", function)(*given, **named)
    if (container := container_among(found)) is not None:
        return container._fastact_function(function, given, named)
    is_elementwise = function is np.where or function is np.clip
    if is_elementwise and (operands := converted(given, found.tape)):
        return function(*operands, **named)
    if found.tape and function in FUNCTIONS_OF_ANY and (len(given) != 2 or not is_elementwise):
        result = attempt(FUNCTIONS_OF_ANY[function], given, named)
    elif found.tape and function in FUNCTIONS and given and type(given[0]) is StandIn:
        result = attempt(FUNCTIONS[function], given, named)
    if result is not None:
        return result
    handover = handover_of(culprit, given, found.tape if is_elementwise else None)
    return hand_over(handover, function, given, named)


def placed(op: Op, x: Any, y: Any, axis: Any) -> Any:
    """The second operand in the shape in which the op's rule lays it on x."""
    if axis is None and (is_real(y) and type(y) not in (StandIn, np.ndarray)):
        return y
    shape = geometry_of(op, (np.shape(x), np.shape(y)), as_axis(op.name, axis), False).entering[1]
    return y if shape == np.shape(y) else y.reshape(shape)


def call_own_function(call: Call) -> tuple[Any, ...]:
    """One of fastact's, with a stand-in among its arrays."""
    tape = Operands(call.arrays).tape
    if operands := converted(call.arrays, tape):
        return call.with_arrays(operands).run()
    arrays = [a for a in (*call.operands, *call.outs) if a is not None]
    if isinstance(call.activation, FusedCall) and all(map(is_real, arrays)):
        return call_around_fused(call)
    if tape and can_record(call, tape) and (result := record_row_op(call, tape)) is not None:
        return (result,)
    if call.where is not True:
        handover = Handover(f"{call.op.name} with where=", "use np.where")
    elif Role.DY in call.op.operands.values():
        handover = Handover(f"{call.op.name}, which is a gradient")
    else:
        handover = handover_of(call.op.name, arrays, tape)
    return hand_over_call(handover, call)


def hand_over_call(handover: Handover, call: Call) -> tuple[Any, ...]:
    def run(*arrays: Any) -> tuple[Any, ...]:
        return call.with_arrays(arrays).run()

    results: tuple[Any, ...] = hand_over(handover, run, call.arrays, {})
    return results
