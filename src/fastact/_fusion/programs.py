"""The program of an elementwise op."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .._core import Program, Role
from .._op import Op
from .assembly import assemble
from .derivatives import gradients
from .graph import CONSTANT, Graph, Setting, Value


def expand(op: Op, g: Graph, *inputs: Value, activation: Op | None, setting: Setting) -> Any:
    """Adds the op's formula to the graph. `setting` is for the activation, if there is one."""
    assert op.formula
    kernel: Callable[..., Value] | None = None
    if activation:
        kernel = partial(expand, activation, g, activation=None, setting=setting)
    elif op.kernel:
        kernel = partial(g.apply, op.kernel, setting=setting)
    return op.formula(g, kernel, *inputs)


def power(g: Graph, x: Value, y: Value) -> Value:
    """These exponents have the same short formulas in csrc/ops/power.h. As steps of their own,
    they have short derivatives too."""
    exponent = g.nodes[y].number if g.nodes[y].kernel == CONSTANT else None
    if exponent == 2:
        return g.apply("square", x)
    if exponent == 3:
        return g.apply("multiply", g.apply("square", x), x)
    return g.apply("reciprocal", x) if exponent == -1 else g.apply("power", x, y)


def program_of(op: Op, activation: Op | None) -> Program:
    """Each operand is an input, and each result an output. In an op on halves, x and its gradient
    count as two each."""
    roles = [*[Role.DATA] * op.halves, *op.operands.values()]
    g = Graph(len(roles))
    dys = [k for k, role in enumerate(roles) if role == Role.DY and op.gradients_of]
    others = [k for k in range(len(roles)) if k not in dys]
    results = expand(op, g, *others, activation=activation, setting=None)
    results = results if isinstance(results, tuple) else (results,)
    if op.gradients_of:
        results = gradients(g, results, dys, (0, 1) if op.halves else op.gradients_of)
    return assemble(g, results)
