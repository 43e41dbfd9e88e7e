"""The decorators that make an Op, and a public function, of a documented signature."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any, TypeAlias

from .. import _calls
from .._calls.activations import UNARIES
from .._core import ELEMENTWISE_KERNELS, ROW_KERNELS, Function, Role
from .._op import Axis, Formula, Like, Op
from .docs import filled_in

Declaration: TypeAlias = Callable[..., Any]  # a function with a signature, a docstring and no body
Decorator: TypeAlias = Callable[[Declaration], Function]

FUNCTIONS: dict[str, Function] = {}
CALL_DEFAULTS = {"out": None, "where": True, "dtype": None}


def keyword(name: str) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=CALL_DEFAULTS[name])


def as_public_function(op: Op, module: str, docstring: str) -> Function:
    name = op.name.rpartition(".")[2]
    function = Function(op, _calls, name)
    vars(function).update(
        __name__=name,
        __qualname__=name,
        __module__=module,
        __doc__=docstring,
        __signature__=op.signature,
        __annotations__={},
    )
    return function


def function_of(op: Op) -> Function:
    """One that has no public name, and so pickles as its Op."""
    return Function(op, _calls, (function_of, (op,)))


def declared_op(declaration: Declaration, name: str, call: list[Parameter], **facts: Any) -> Op:
    """`call` are those of the call's arguments that it takes; `facts` are fields of the Op."""
    declared = inspect.signature(declaration).parameters.values()
    marks = {p.name: mark for p in declared for mark in getattr(p.annotation, "__metadata__", ())}
    operands = {key: mark for key, mark in marks.items() if isinstance(mark, Role)}
    parameters = {key: mark for key, mark in marks.items() if key not in operands}
    bare = [p.replace(annotation=p.empty) for p in declared]
    if facts.get("axis") is Axis.REDUCED_ROWS:
        facts["outputs"] = (Like.ROW,)
    return Op(name, inspect.Signature([*bare, *call]), operands, parameters, **facts)


def documented(op: Op, module: str, declaration: Declaration) -> Function:
    keywords = [key for key in op.signature.parameters if key in CALL_DEFAULTS]
    function = as_public_function(op, module, filled_in(declaration.__doc__, keywords))
    vars(function)["_declaration"] = declaration
    if op.is_unary:
        UNARIES[function] = function, op.defaults
    return function


def publish(declaration: Declaration, keywords: list[str], **facts: Any) -> Function:
    """A function of the main namespace."""
    op = declared_op(declaration, declaration.__name__, [*map(keyword, keywords)], **facts)
    function = FUNCTIONS[op.name] = documented(op, "fastact", declaration)
    if op.is_unary:
        UNARIES[op.name] = UNARIES[function]
    return function


def just_the_kernel(g: object, kernel: Callable[..., Any], *operands: Any) -> Any:
    return kernel(*operands)


def existing(kernel: str, kernels: dict[str, int]) -> str | None:
    return kernel if kernel in kernels else None


def elementwise(
    kernel: str = "", *, rectifier: bool = False, axis: Axis = Axis.PLACES_Y
) -> Decorator:
    """An op that is one kernel, by default that of its own name.

    A rectifier's result lies on the same piece as its input, so its gradient can take either.
    """

    def decorate(declaration: Declaration) -> Function:
        name = kernel or declaration.__name__
        from_output = f"{name}_grad" if rectifier else f"{name}_from_output"
        return publish(
            declaration,
            ["out", "where", "dtype"],
            kernel=name,
            formula=just_the_kernel,
            axis=axis,
            from_output_kernel=existing(from_output, ELEMENTWISE_KERNELS),
        )

    return decorate


def with_activation(formula: Formula, kernel: str | None = None) -> Decorator:
    """An op that is a formula around an activation: this kernel, or else the caller's choice."""
    return lambda declaration: publish(
        declaration, ["out", "dtype"], kernel=kernel, formula=formula
    )


def by_delegate(delegate: Callable[..., Any], gradient: Callable[..., Any]) -> Decorator:
    """An op that is made of calls to others."""
    return lambda declaration: publish(
        declaration, ["out", "dtype"], delegate=delegate, gradient_delegate=gradient, axis=Axis.OWN
    )


def by_rows(axis: Axis = Axis.ROWS, **facts: Any) -> Decorator:
    """An op that is the row kernel of its own name."""

    def decorate(declaration: Declaration) -> Function:
        name = declaration.__name__
        return publish(
            declaration,
            ["out", "dtype"],
            kernel=name,
            axis=axis,
            gradient_kernel=existing(f"{name}_grad", ROW_KERNELS),
            from_output_kernel=existing(f"{name}_from_output", ROW_KERNELS),
            **facts,
        )

    return decorate
