"""What stands for an array while a fused function is traced. Operations on it add to a graph."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from .._core import Role, is_real_scalar
from .graph import Graph, Value
from .programs import expand, power

if TYPE_CHECKING:
    from .._calls.call import Call

MOST_STEPS = 1024
OUTSIDE = "do that outside, and pass the result in as an argument"


class Unfusable(TypeError):
    """The culprit, and the way out. Whoever traces adds the function's name and the line."""

    def __init__(self, culprit: str, way_out: str = OUTSIDE) -> None:
        super().__init__(culprit, way_out)


class MissingAttribute(Unfusable, AttributeError):
    """So that hasattr still works on a placeholder."""


class Trace(Graph):
    """A graph that refuses to outgrow the limit."""

    def __init__(self, name: str, input_count: int) -> None:
        super().__init__(input_count)
        self.name = name

    def result(self, value: Value, is_condition: bool = False) -> Placeholder:
        if self.step_count > MOST_STEPS:
            raise ValueError(f"{self.name}: more than {MOST_STEPS:,} steps; split the function")
        return Placeholder(self, value, is_condition)

    def value_of(self, operand: Any) -> Value:
        if type(operand) is Placeholder and operand.trace is self:
            return operand.value
        if type(operand) is float or is_real_scalar(operand):
            return self.constant(float(operand))
        if hasattr(operand, "__len__") and not isinstance(operand, str):
            raise Unfusable("an array from outside the function", "pass it in as an argument")
        kind = "complex number" if isinstance(operand, numbers.Complex) else type(operand).__name__
        raise Unfusable(f"a {kind}", "use real numbers and the function's own arrays")


def trace_of(*operands: Any) -> Trace:
    return next(operand.trace for operand in operands if type(operand) is Placeholder)


def applying(kernel: str, is_condition: bool = False) -> Callable[..., Placeholder]:
    def operation(*operands: Any) -> Placeholder:
        trace = trace_of(*operands)
        return trace.result(trace.apply(kernel, *map(trace.value_of, operands)), is_condition)

    return operation


def swapped(operation: Callable[..., Placeholder]) -> Callable[..., Placeholder]:
    return lambda x, y: operation(y, x)


def refusing(culprit: str, way_out: str = OUTSIDE) -> Callable[..., Any]:
    def operation(*operands: Any, **named: Any) -> NoReturn:
        raise Unfusable(culprit, way_out)

    return operation


add, subtract, multiply, divide = map(applying, ["add", "subtract", "multiply", "divide"])
less, less_equal, equal, not_equal = (
    applying(kernel, is_condition=True) for kernel in ["less", "less_equal", "equal", "not_equal"]
)


def raised(x: Any, y: Any) -> Placeholder:
    trace = trace_of(x, y)
    return trace.result(power(trace, trace.value_of(x), trace.value_of(y)))


def is_condition(x: Any) -> bool:
    return x.is_condition if type(x) is Placeholder else isinstance(x, bool | np.bool_)


def truth(x: Any) -> Any:
    return x if is_condition(x) else x != 0


def logical(kernel: str) -> Callable[..., Placeholder]:
    return lambda *operands: applying(kernel, is_condition=True)(*map(truth, operands))


def bitwise(symbol: str, operation: Callable[..., Placeholder]) -> Callable[..., Placeholder]:
    def on_conditions(*operands: Any) -> Placeholder:
        if not all(map(is_condition, operands)):
            raise Unfusable(f"`{symbol}` on numbers", "compare first, as in `(x > 0) & (y != 0)`")
        return operation(*operands)

    return on_conditions


def where(condition: Any, *branches: Any) -> Placeholder:
    if len(branches) != 2:
        raise Unfusable("np.where without two branches")
    return applying("where", all(map(is_condition, branches)))(condition, *branches)


def clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    from .._functions import FUNCTIONS

    low, high = (a_min if min is None else min), (a_max if max is None else max)
    given = [bound for bound in (low, high) if bound is not None]
    if all(is_real_scalar(b) and b == b for b in given) and given == sorted(given):
        return FUNCTIONS["clip"](x, low, high)
    x = x if low is None else FUNCTIONS["maximum"](x, low)
    return x if high is None else FUNCTIONS["minimum"](x, high)


def rounded(x: Placeholder, decimals: int = 0) -> Placeholder:
    if decimals:
        raise Unfusable("rounding to decimals", "scale, round and scale back")
    return applying("round")(x)


def filled(x: Placeholder, fill_value: Any, *options: Any) -> Placeholder:
    if options:
        raise Unfusable("a constant with a dtype of its own", "leave the dtype out")
    return x.trace.result(x.trace.value_of(fill_value))


SAME_NAME = "abs sign floor ceil square sqrt reciprocal exp expm1 log log1p log2 log10 erf erfc"
SAME_NAME += " sin cos tan sinh cosh tanh add subtract multiply divide maximum minimum"
SAME_NAME += " trunc erfinv logit ndtr ndtri entr logaddexp xlogy xlog1py"
OTHER_NAME = {"absolute": "abs", "fabs": "abs", "negative": "neg", "rint": "round"}
OTHER_NAME |= {"arcsin": "asin", "arccos": "acos", "arctan": "atan"}
OTHER_NAME |= {"arcsinh": "asinh", "arccosh": "acosh", "arctanh": "atanh"}
OTHER_NAME |= {"expit": "sigmoid", "log_expit": "log_sigmoid"}
both, either, one_of = logical("multiply"), logical("maximum"), logical("not_equal")

# By the name of a ufunc of NumPy or SciPy.
UFUNCS: dict[str, Callable[..., Placeholder]] = {
    **{name: applying(name) for name in SAME_NAME.split()},
    **{name: applying(kernel) for name, kernel in OTHER_NAME.items()},
    "positive": lambda x: x,
    "power": raised,
    "less": less,
    "less_equal": less_equal,
    "greater": swapped(less),
    "greater_equal": swapped(less_equal),
    "equal": equal,
    "not_equal": not_equal,
    "isnan": lambda x: not_equal(x, x),
    "isinf": lambda x: equal(abs(x), np.inf),
    "isfinite": lambda x: less(abs(x), np.inf),
    "logical_and": both,
    "logical_or": either,
    "logical_xor": one_of,
    "logical_not": lambda x: equal(x, 0),
    "bitwise_and": bitwise("&", both),
    "bitwise_or": bitwise("|", either),
    "bitwise_xor": bitwise("^", one_of),
    "invert": bitwise("~", lambda x: equal(x, 0)),
}
COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
ARRAY_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: where,
    np.clip: clip,
    np.round: rounded,
    np.around: rounded,
    np.full_like: filled,
    np.zeros_like: lambda x, *options: filled(x, 0, *options),
    np.ones_like: lambda x, *options: filled(x, 1, *options),
}
NO_KEYWORDS = "assign the result to a name, and give out=, where= or dtype= to the fused call"


class Placeholder(np.lib.mixins.NDArrayOperatorsMixin):
    """The mixin turns every operator into its ufunc."""

    __slots__ = ("is_condition", "trace", "value")

    def __init__(self, trace: Trace, value: Value, is_condition: bool = False) -> None:
        self.trace, self.value, self.is_condition = trace, value, is_condition

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **named: Any) -> Any:
        name = ufunc.__name__
        if method != "__call__":
            raise Unfusable(f"{name}.{method}, which is not elementwise")
        if name not in UFUNCS:
            raise Unfusable(f"{name}, which fastact lacks", f"spell it out, or {OUTSIDE}")
        if named:
            raise Unfusable(f"{name} with {next(iter(named))}=", NO_KEYWORDS)
        if name in COMPARISONS and type(operands[0]) is np.ndarray:
            operands = operands[0][()], operands[1]  # NumPy makes a 0-d array of a scalar there
        return UFUNCS[name](*operands)

    def __array_function__(self, function: Any, types: Any, given: Any, named: Any) -> Any:
        name = f"np.{function.__name__}"
        if function not in ARRAY_FUNCTIONS:
            raise Unfusable(f"{name}, which is not among the elementwise functions")
        if keywords := named.keys() & {"out", "where", "dtype", "shape"}:
            raise Unfusable(f"{name} with {min(keywords)}=", NO_KEYWORDS)
        return ARRAY_FUNCTIONS[function](*given, **named)

    # `x += y` makes a new value, as it does for a number.
    __iadd__, __isub__, __imul__, __itruediv__, __ipow__ = add, subtract, multiply, divide, raised
    __iand__, __ior__, __ixor__ = (UFUNCS[f"bitwise_{name}"] for name in ("and", "or", "xor"))
    clip, round, __round__ = clip, rounded, rounded

    def copy(self) -> Placeholder:
        return self

    def __repr__(self) -> str:
        return "<a traced array>"

    __bool__ = refusing("`if`, `and`, `or`, `min` or `max` on an array", "use np.where, `&` or `|`")
    __getitem__ = __iter__ = refusing(
        "indexing", "slice outside, and pass each part (of a tuple too) as an argument"
    )
    __setitem__ = refusing("assignment by index", "use np.where")
    __len__ = refusing("len()", "pass the length in as a number")
    __float__ = __index__ = refusing("a function of one number", "use NumPy's or fastact's instead")
    __array__ = refusing("a conversion to an ndarray", "use the argument as it is")

    def __getattr__(self, name: str) -> NoReturn:
        if name == "astype":
            raise MissingAttribute("astype", "drop it: a condition already counts as 0 or 1")
        if name == "dtype":
            raise MissingAttribute("`dtype`", "drop it: plain numbers take on the arrays' dtype")
        raise MissingAttribute(f"the attribute `{name}` of an array")


def traced_call(call: Call, activation: Any) -> tuple[Placeholder, ...]:
    """One of fastact's own functions, called on placeholders."""
    op, trace = call.op, trace_of(*call.arrays)
    roles = list(op.operands.values())
    if op.on_rows or op.halves or Role.DY in roles:
        raise Unfusable(f"{op.name}, which is not one of the elementwise functions")
    if call.axis is not None:
        raise Unfusable(f"{op.name} with axis=", "reshape the argument outside, to broadcast")
    if call.where is not True or call.dtype is not None or call.outs[0] is not None:
        raise Unfusable(f"{op.name} with out=, where= or dtype=", NO_KEYWORDS)
    if Role.WEIGHT in roles and type(call.operands[1]) is Placeholder:
        raise Unfusable(
            f"{op.name}, whose weight's axis depends on the shapes",
            "write np.where(x > 0, x, weight * x), with a weight that broadcasts",
        )
    function, values = activation or (call.function, call.parameters)
    if Placeholder in map(type, values):
        raise Unfusable(f"an array as a parameter of {op.name}", "use np.clip or np.where")
    function._rules.checked(values, np.dtype(np.float64))
    inputs = map(trace.value_of, call.operands)
    inner, setting = activation and function._op, (function._rules, values) if values else None
    return (trace.result(expand(op, trace, *inputs, activation=inner, setting=setting)),)
