"""Each gradient is an Op too, derived from that of its function."""

import functools
from dataclasses import replace
from inspect import Parameter, Signature

from .. import _calls
from .._core import Function, Role
from .._op import Like, Op
from .docs import KEYWORDS
from .publish import CALL_DEFAULTS, FUNCTIONS, as_public_function, keyword

ONE = "ndarray\n    The gradient, with the shape and dtype of `x`."
SEVERAL = """\
tuple of ndarray
    A gradient for each array, summed to its shape, in its dtype; None for an absent one."""
SEVERAL_OUTS = """\
out : tuple, optional
    Where to write each gradient, or None to allocate it. They may overlap the inputs."""


def has_gradient(op: Op) -> bool:
    return bool(op.formula or op.gradient_kernel or op.gradient_delegate)


def gradient_op(op: Op, name: str, of_all: bool) -> Op:
    """dy times the derivative for every operand that has one, or else for x alone."""
    roles = op.operands.values()
    real = [k for k, role in enumerate(roles) if role in (Role.DATA, Role.WEIGHT)]
    places = tuple(real) if of_all else (0,)
    own = [p for p in op.signature.parameters.values() if p.name not in CALL_DEFAULTS]
    return replace(
        op,
        name=name,
        signature=Signature([Parameter("dy", own[0].kind), *own, keyword("out")]),
        operands=op.operands | {"dy": Role.DY},
        kernel=op.gradient_kernel or op.kernel,
        delegate=op.gradient_delegate,
        outputs=places,
        returns_tuple=len(places) > 1,
    )


@functools.lru_cache(256)
def backward_function(function: Function, from_output: bool) -> Function:
    """What Activation.backward calls. With `from_output`, its x is the op's result."""
    op = gradient_op(function._op, f"{function._op.name}.backward", of_all=False)
    if from_output:
        formula = op.formula and (lambda g, kernel, y, dy: kernel(dy, y))
        op = replace(op, kernel=op.from_output_kernel, formula=formula, outputs=(Like.WHOLE,))
    return Function(op, _calls, (backward_function, (function, from_output)))


def public_gradient(forward: Op) -> Function:
    op, name = gradient_op(forward, f"grad.{forward.name}", of_all=True), forward.name
    own = [key for key in forward.signature.parameters if key not in CALL_DEFAULTS]
    examples = {Role.DATA: "[0.25, 0.75]", Role.WEIGHT: "[2.0, 0.5]", Role.TARGET: "1"}
    example = ", ".join(examples[role] for role in op.operands.values() if role in examples)
    out, returns = (SEVERAL_OUTS, SEVERAL) if op.returns_tuple else (KEYWORDS["out"], ONE)
    docstring = f"""dy times the derivative of `fastact.{name}`.

Parameters
----------
dy : array_like
    The gradient of the op's result, to whose shape it broadcasts.
{", ".join(own)}
    As for `fastact.{name}`.
{out}

Returns
-------
{returns}

Examples
--------
>>> gradient = fastact.grad.{name}(2.0, {example})
"""
    return as_public_function(op, "fastact.grad", docstring)


def public_gradients() -> dict[str, Function]:
    ops = [function._op for function in FUNCTIONS.values()]
    return {op.name: public_gradient(op) for op in ops if has_gradient(op)}
