"""What becomes of an operation that _core could not record as it stood."""

import builtins
import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._calls.call import Call
from .._calls.shapes import geometry_of
from .._core import (
    FusedCall,
    StandIn,
    as_array,
    as_axis,
    holds_only_numbers,
    record_cast,
    record_ufunc,
)
from .._op import Op
from .activations import call_around_fused
from .functions import FUNCTIONS, FUNCTIONS_OF_ANY, is_real
from .handovers import escape, hand_over, is_visitor, leaves
from .ufuncs import FORMULAS, known
from .watching import OUTSIDE, Handover

SYMBOLS = "+ - * / ** & | ^ // % @ << >> < <= == != > >=".split()
BINARY = "add sub mul truediv pow and_ or_ xor floordiv mod matmul lshift rshift lt le eq ne gt ge"
SPELLINGS = dict(zip(BINARY.split(), SYMBOLS, strict=True))
SPELLINGS |= {f"i{name.rstrip('_')}": f"{symbol}=" for name, symbol in list(SPELLINGS.items())[:13]}
SPELLINGS |= {"neg": "-", "pos": "+", "invert": "~", "contains": "in"}
ONE_NUMBER = Handover("a conversion to a Python number", "use NumPy's functions on the array")
HANDOVERS = {
    "bool": Handover("`if`, `and`, `or`, `min` or `max` on an array", "use np.where, `&` or `|`"),
    "getitem": Handover("an index that is not a slice", "use np.where, or index outside"),
    "setitem": Handover("this assignment by index", "use np.where, or slices"),
    **dict.fromkeys(["int", "index", "float", "complex"], ONE_NUMBER),
}


def handover_of(culprit: str, operands: Any, way_out: str = OUTSIDE) -> Handover:
    """For an operation that is fused on other operands."""
    for x in leaves(operands):
        if not is_real(x):
            kind = x.dtype if type(x) in (StandIn, np.ndarray) else f"a {x.__class__.__name__}"
            return Handover(f"{culprit} on {kind}", "use plain arrays of real numbers")
    dtypes = [getattr(x, "dtype", None) or np.dtype(type(x)) for x in leaves(operands)]
    if all(dtype.kind in "biu" for dtype in dtypes):
        return Handover(f"{culprit} on integers", "make an operand a float, as in 2.0")
    return Handover(culprit, way_out)


def as_operand(value: Any, others: list[Any]) -> Any:
    """A list of numbers is an array, and so is a stand-in of another call."""
    if is_visitor(value):
        return value._fastact_operand()
    if type(value) in (list, tuple) and holds_only_numbers(value):
        return np.asarray(value)
    if type(value) is StandIn and value._tape is not leading_tape(others):
        array = escape(value, "an array of another fused call")
        value._expose()
        return value._value() if value._is_scalar else array
    return value


def leading_tape(operands: list[Any]) -> Any:
    """That of a gradient if there is one, since a value that leaves it is lost to the gradient."""
    tapes = [x._tape for x in operands if type(x) is StandIn and x._tape.is_open]
    return min(tapes, key=lambda tape: tape.journal is None, default=None)


def with_operands(given: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """None if there was nothing to convert."""
    if leading_tape(list(given)) is None and not any(map(is_visitor, given)):
        return None
    converted = tuple(as_operand(value, list(given)) for value in given)
    return None if all(map(operator.is_, given, converted)) else converted


def deferring(operands: Any) -> Any:
    """The visitor, if any, whose library has the say."""
    return next((x for x in leaves(operands) if hasattr(type(x), "_fastact_step")), None)


def operate(name: str, *operands: Any) -> Any:
    """An operator or a builtin, by its name."""
    function = getattr(operator, name, None) or getattr(builtins, name)
    if (visitor := deferring(operands)) is not None and name in SPELLINGS:
        return visitor._fastact_step(function, operands)
    if name in SPELLINGS and name != "contains" and (converted := with_operands(operands)):
        return function(*converted)
    if name == "setitem" and (converted := with_operands(operands[::2])):
        return function(converted[0], operands[1], converted[1])
    if name in ("pos", "invert") and leading_tape(list(operands)):
        return (np.positive if name == "pos" else np.invert)(*operands)
    handover = HANDOVERS.get(name) or Handover(f"`{SPELLINGS.get(name, name)}`")
    if name in SPELLINGS and is_watched(operands):
        handover = handover_of(handover.culprit, operands)
    return hand_over(handover, function, operands, {})


def is_watched(operands: Any) -> bool:
    """Whether anyone will read why they were handed over."""
    return any(type(x) is StandIn and (x._tape.watcher or x._tape.journal) for x in operands)


def call_ufunc(ufunc: Any, method: str, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
    name, outs = ufunc.__name__, named.get("out", ())
    is_known = known(ufunc) is not None or ufunc in FORMULAS
    if method != "__call__":
        handover = Handover(f"{name}.{method}")
    elif not is_known:
        handover = Handover(f"{name}, which fastact lacks", f"spell it out, or {OUTSIDE}")
    elif keywords := named.keys() - {"out"}:
        handover = Handover(f"{name} with {min(keywords)}=", "use np.where or astype")
    elif (visitor := deferring(given)) is not None and not outs:
        return visitor._fastact_step(ufunc, given)
    elif converted := with_operands((*given, *outs)):
        return ufunc(*converted)
    elif (result := fused_ufunc(ufunc, given, outs)) is not None:
        return result
    else:
        handover = handover_of(name, (given, outs))
    return hand_over(handover, getattr(ufunc, method), given, named)


def fused_ufunc(ufunc: Any, given: tuple[Any, ...], outs: tuple[Any, ...]) -> Any:
    if (tape := leading_tape([*given, *outs])) is None:
        return None
    if rule := known(ufunc):
        return record_ufunc(tape, rule, given[0], given[-1], *outs)
    if not (all(map(is_real, given)) and leading_tape(list(given))):
        return None
    result = FORMULAS[ufunc](*given)
    if result is NotImplemented:
        return None
    if not outs:
        return result
    return record_cast(tape, result, outs[0].dtype, out=outs[0]) if is_real(outs[0]) else None


@functools.cache
def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function)


def attempt(function: Callable[..., Any], given: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """None if our version does not take these arguments. An `out` is done as a second step."""
    named = {key: value for key, value in named.items() if value is not None or key == "fill_value"}
    try:
        return function(*given, **named)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:  # from within it
            raise
        return None


def call_function(function: Any, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
    handover, result = Handover(f"np.{function.__name__}"), None
    visitor = deferring((given, named))
    if visitor is not None:
        return visitor._fastact_function(function, given, named)
    if function in (np.where, np.clip) and (converted := with_operands(given)):
        return function(*converted, **named)
    if leading_tape(list(leaves((given, named)))) is None:
        pass
    elif function in FUNCTIONS_OF_ANY:
        result = attempt(FUNCTIONS_OF_ANY[function], given, named)
    elif function in FUNCTIONS and given and type(given[0]) is StandIn:
        result = attempt(FUNCTIONS[function], given, named)
    if result is not None:
        return result
    if function in (np.where, np.clip):
        handover = handover_of(handover.culprit, given)
    return hand_over(handover, function, given, named)


def placed(op: Op, x: Any, y: Any, axis: Any) -> Any:
    """The second operand in the shape in which the op's rule lays it on x."""
    if axis is None and (is_real(y) and type(y) not in (StandIn, np.ndarray)):
        return y
    shape = geometry_of(op, (np.shape(x), np.shape(y)), as_axis(op.name, axis), False).entering[1]
    return y if shape == np.shape(y) else y.reshape(shape)


def call_own_function(call: Call) -> tuple[Any, ...]:
    """One of fastact's, with a stand-in among its arrays."""
    if converted := with_operands(call.arrays):
        return call.with_arrays(converted).run()
    arrays = [a for a in (*call.operands, *call.outs) if a is not None]
    if isinstance(call.activation, FusedCall) and all(map(is_real, arrays)):
        return call_around_fused(call)
    if call.where is not True:
        handover = Handover(f"{call.op.name} with where=", "use np.where")
    elif call.op.can_be_recorded:
        handover = handover_of(call.op.name, arrays)
    else:
        handover = Handover(f"{call.op.name}, which is not one of the elementwise functions")
    return hand_over_call(handover, call)


def hand_over_call(handover: Handover, call: Call) -> tuple[Any, ...]:
    def run(*arrays: Any) -> tuple[Any, ...]:
        results = call.with_arrays(arrays).run()
        return tuple(as_array(r) if type(r) is list else r for r in results)

    results: tuple[Any, ...] = hand_over(handover, run, call.arrays, {})
    return results
