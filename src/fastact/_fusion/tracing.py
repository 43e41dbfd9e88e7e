"""`fuse`: a function of the user's is traced to an Op, once for each set of scalar arguments."""

import enum
import functools
import inspect
import traceback
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np

from .._calls.activations import Unary
from .._calls.libraries import dtype_kind
from .._core import Dispatcher, Function, Role, is_real_scalar
from .._functions.docs import public
from .._functions.publish import CALL_DEFAULTS, function_of
from .._op import Op
from .graph import CONSTANT, Graph, Node, Value
from .placeholder import NO_KEYWORDS, Placeholder, Trace, Unfusable

MOST_ARRAYS = 32
TRACES_KEPT = 64


class Mark(enum.Enum):
    """What a trace knows of an argument that does not reach the body as it is."""

    FLOATS, INTEGERS, BOOLS = "f", "i", "b"
    MINUS_ZERO = "-0"  # which as a key would pass for 0

    __hash__ = object.__hash__  # Enum's own would take a tenth of a small call


@dataclass(frozen=True)
class Replay:
    """A finished trace, as the formula of an Op."""

    nodes: tuple[Node, ...]  # those after the inputs
    results: tuple[Value, ...]

    def __call__(self, g: Graph, kernel: None, *inputs: Value) -> Any:
        values = list(inputs)
        for name, sources, setting, number in self.nodes:
            if name == CONSTANT:
                values.append(g.constant(number))
            else:
                values.append(g.apply(name, *[values[v] for v in sources], setting=setting))
        results = tuple(values[value] for value in self.results)
        return results if len(results) > 1 else results[0]


class Tracer:
    """Everything behind one fused function. Dispatcher calls its methods."""

    def __init__(self, body: Callable[..., Any]) -> None:
        self.body, self.name = body, getattr(body, "__name__", "a fused function")
        self.signature = inspect.signature(body)
        if taken := self.signature.parameters.keys() & CALL_DEFAULTS:
            raise TypeError(
                f"{self.name}: `{min(taken)}` belongs to the call; rename the parameter"
            )
        self.traced = functools.lru_cache(TRACES_KEPT, typed=True)(self.trace)
        self.dispatcher = Dispatcher(self, Mark)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tracer, (self.body,)

    @staticmethod
    def is_placeholder(value: object) -> bool:
        return type(value) is Placeholder

    def mark_of(self, value: Any) -> Any:
        """The argument's part of the key: a Mark, or the argument itself."""
        if is_real_scalar(value):
            return Mark.MINUS_ZERO if value == 0 and np.signbit(float(value)) else value
        if value is None or isinstance(value, str) or not is_array_like(value):
            return value
        return Mark(dtype_kind(self.name, value))

    def trace(
        self, gradient: bool, keywords: tuple[str, ...], *marks: Any
    ) -> tuple[Function, tuple[int, ...], bool]:
        """The function to run, which arguments are its operands, and whether the body returns a
        tuple."""
        arguments = self.arguments_in_order(keywords, len(marks))
        arrays = {name: k for name, k, _ in arguments if is_array(marks[k])}
        if not arrays:  # a call on numbers alone
            arrays = {
                name: k for name, k, required in arguments if required and is_number(marks[k])
            }
        if not arrays:
            raise TypeError(f"{self.name}: no argument is an array")
        self.check_array_count(len(arrays) + 1)

        trace = Trace(self.name, len(arrays))
        given = [-0.0 if mark is Mark.MINUS_ZERO else mark for mark in marks]
        for value, k in enumerate(arrays.values()):
            given[k] = Placeholder(trace, value, marks[k] is Mark.BOOLS)
        op = self.op_of(trace, list(arrays), given, keywords)
        self.check_array_count(len(arrays) + op.output_count)
        returns_tuple = op.returns_tuple
        if gradient:
            exact = (Mark.INTEGERS, Mark.BOOLS)
            floats = [not any(marks[k] is mark for mark in exact) for k in arrays.values()]
            op = gradient_of(op, tuple(place for place, wanted in enumerate(floats) if wanted))
        return function_of(op), tuple(arrays.values()), returns_tuple

    def arguments_in_order(
        self, keywords: tuple[str, ...], count: int
    ) -> list[tuple[str, int, bool]]:
        """In the signature's order: a name, a position in the call, and whether it is required."""
        first = count - len(keywords)
        try:
            bound = self.signature.bind(
                *range(first), **dict(zip(keywords, range(first, count), strict=True))
            )
        except TypeError as error:
            raise TypeError(f"{self.name}: {error}") from None

        def flattened() -> Iterator[tuple[str, int, bool]]:
            for name, found in bound.arguments.items():
                if isinstance(found, tuple):
                    yield from ((f"{name}[{k}]", one, True) for k, one in enumerate(found))
                elif isinstance(found, dict):
                    yield from ((f"{name}[{key!r}]", one, True) for key, one in found.items())
                else:
                    parameter = self.signature.parameters[name]
                    yield name, found, parameter.default is parameter.empty

        return list(flattened())

    def op_of(
        self, trace: Trace, names: list[str], given: list[Any], keywords: tuple[str, ...]
    ) -> Op:
        first = len(given) - len(keywords)
        try:
            returned = self.body(*given[:first], **dict(zip(keywords, given[first:], strict=True)))
            results = returned if isinstance(returned, tuple) else (returned,)
            if not results or any(r is None or isinstance(r, tuple | list | dict) for r in results):
                raise Unfusable(
                    f"the result {returned!r:.60}", "return an array, or a tuple of them"
                )
            values = tuple(map(trace.value_of, results))
        except Unfusable as error:
            culprit, way_out = error.args
            raise TypeError(
                f"{self.name}: cannot fuse {culprit}{line_of(error)}; {way_out}"
            ) from None
        return Op(
            self.name,
            inspect.Signature(),
            dict.fromkeys(names, Role.DATA),
            formula=Replay(tuple(trace.nodes[len(names) :]), values),
            takes_conditions=True,
            output_count=len(values),
            returns_tuple=isinstance(returned, tuple),
        )

    def check_array_count(self, count: int) -> None:
        if count > MOST_ARRAYS:
            raise ValueError(f"{self.name}: more than {MOST_ARRAYS} arrays, counting the results")

    def inline(self, gradient: bool, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
        """A call from the body of another fused function."""
        if gradient:
            raise Unfusable(f"{self.name}.grad, which is not one of the elementwise functions")
        if named.keys() & CALL_DEFAULTS:
            raise Unfusable(f"{self.name} with out=, where= or dtype=", NO_KEYWORDS)
        return self.body(*positional, **named)

    def on_arrays(self, names: list[str]) -> Function:
        """With these parameters as float arrays, and the rest at their defaults."""
        declared = self.signature.parameters
        keywords = tuple(n for n in names if declared[n].kind == inspect.Parameter.KEYWORD_ONLY)
        return self.traced(False, keywords, *[Mark.FLOATS] * len(names))[0]

    def required(self) -> list[str]:
        declared = self.signature.parameters.values()
        variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        return [p.name for p in declared if p.default is p.empty and p.kind not in variadic]

    def unary(self) -> Unary | None:
        if len(self.required()) > 1:
            return None
        function = self.traced(False, (), Mark.FLOATS)[0]
        return (function, ()) if function._op.is_unary else None


def is_array_like(value: Any) -> bool:
    """Any other object is told apart from the next by its hash, as a number is."""
    protocols = ("__array__", "__array_interface__", "__len__", "__complex__")
    return not isinstance(value, Hashable) or any(hasattr(type(value), name) for name in protocols)


def is_array(mark: Any) -> bool:
    return isinstance(mark, Mark) and mark is not Mark.MINUS_ZERO


def is_number(mark: Any) -> bool:
    return mark is Mark.MINUS_ZERO or is_real_scalar(mark)


def gradient_of(op: Op, places: tuple[int, ...]) -> Op:
    name = f"{op.name}.grad"
    if not places:
        raise TypeError(f"{name}: no argument is an array of floats, so there is no gradient")
    dys = [f"dy[{k}]" for k in range(op.output_count)] if op.returns_tuple else ["dy"]
    operands = {f"the argument {key}" if key in dys else key: Role.DATA for key in op.operands}
    return replace(
        op,
        name=name,
        operands=operands | dict.fromkeys(dys, Role.DY),
        gradients_of=places,
        output_count=len(places),
        returns_tuple=len(places) > 1,
    )


def line_of(error: Exception) -> str:
    """The innermost line on the way to the error that is neither ours nor NumPy's."""
    libraries = (Path(__file__).parents[1], Path(np.__file__).parent)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if path.suffix != ".pxi" and not any(map(path.is_relative_to, libraries)):
            return f", in `{frame.line}` ({path.name}, line {frame.lineno})" if frame.line else ""
    return ""


class Fused(Protocol):
    """The type of a fused function."""

    __name__: str

    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def grad(self, dy: Any, /, *args: Any, **kwargs: Any) -> Any: ...


@public
def fuse(function: Callable[..., Any], /) -> Fused:
    """Make an elementwise NumPy function run in one pass over memory, on fastact's kernels.

    The function is traced on placeholders, once for each set of its arguments that are not
    arrays. What cannot be fused is then refused with a TypeError.

    Parameters
    ----------
    function : callable
        It may use arithmetic, comparisons, `np.where`, `np.clip`, fastact's elementwise functions
        and NumPy's ufuncs that mean the same. It returns an array or a tuple of them.

    Returns
    -------
    function
        It takes the same arguments, and also `out`, `where` and `dtype`. Its attribute
        ``grad(dy, *args, **kwargs)`` gives the gradient for each array of floats.

    Examples
    --------
    >>> @fastact.fuse
    ... def softcap(x, cap=30.0):
    ...     return cap * np.tanh(x / cap)
    >>> softcap([0.0, 1e6], cap=50.0)
    array([ 0., 50.])
    >>> softcap.grad(2.0, [0.0, 1e6])
    array([2., 0.])
    """
    if not callable(function):
        raise TypeError(f"fuse: needs a function, not {type(function).__name__}")
    tracer = Tracer(function)

    # These two are plain functions so that pickle and cloudpickle treat them as any other.
    @functools.wraps(function)
    def fused(*args: Any, **kwargs: Any) -> Any:
        return tracer.dispatcher.call(args, kwargs)

    def grad(dy: Any, /, *args: Any, **kwargs: Any) -> Any:
        """dy times the derivative for each array of floats, summed to that array's shape.

        dy is a tuple if the function's result is. So is this result, if there are several such
        arrays; `out` matches it.
        """
        return tracer.dispatcher.gradient(dy, args, kwargs)

    grad.__module__, grad.__qualname__ = fused.__module__, f"{fused.__qualname__}.grad"
    vars(fused).update(grad=grad, _tracer=tracer)
    return cast(Fused, fused)
