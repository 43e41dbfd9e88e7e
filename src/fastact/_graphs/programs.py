"""The program of an elementwise op."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._core import ELEMENTWISE_KERNELS, Program, Role
from .._op import Op
from .assembly import assemble
from .derivatives import gradients
from .graph import ALIAS, CAST, CONSTANT, LIKE, Graph, Node, Setting, Value

NO_KERNEL = -1


def expand(op: Op, g: Graph, *inputs: Value, activation: Op | None, setting: Setting) -> Any:
    """Adds the op's formula to the graph. `setting` is for the activation, if there is one."""
    assert op.formula
    kernel: Callable[..., Value] | None = None
    if activation:
        kernel = partial(expand, activation, g, activation=None, setting=setting)
    elif op.kernel:
        kernel = partial(g.apply, op.kernel, setting=setting)
    return op.formula(g, kernel, *inputs)


@dataclass(frozen=True)
class Replay:
    """The steps of a graph, as the formula of an Op."""

    nodes: tuple[Node, ...]  # those after the inputs
    result: Value

    def __call__(self, g: Graph, kernel: None, *inputs: Value) -> Value:
        values = list(inputs)
        for node in self.nodes:
            sources = [values[source] for source in node.sources]
            values.append(sources[0] if node.kernel in (CAST, LIKE) else g.repeat(node, sources))
        return values[self.result]


def steps_of(op: Op, activation: Op | None) -> list[tuple[int, Any, Any]]:
    """An op of one result, for a tape to repeat. A step is a kernel, its sources and its
    parameters, or None for the call's. A constant has no kernel, and its value for parameters."""
    g = Graph(len(op.operands))
    result = expand(op, g, *range(g.input_count), activation=activation, setting=None)
    places = list(range(g.input_count))  # of each node's value, among the inputs and the steps
    steps: list[tuple[int, Any, Any]] = []
    the_calls = None if (activation or op).parameters else ()
    for node in g.nodes[g.input_count : result + 1]:
        sources = [places[source] for source in node.sources]
        if node.kernel == ALIAS:
            places.append(sources[0])
            continue
        places.append(g.input_count + len(steps))
        if node.kernel == CONSTANT:
            steps.append((NO_KERNEL, [], node.number))
        else:
            steps.append((ELEMENTWISE_KERNELS[node.kernel], sources, node.setting or the_calls))
    return steps


def program_of(op: Op, activation: Op | None) -> Program:
    """Each operand is an input, and each result an output."""
    g = Graph(len(op.operands))
    dys = [k for k, role in enumerate(op.operands.values()) if role == Role.DY and op.gradients_of]
    others = [k for k in range(g.input_count) if k not in dys]
    results = expand(op, g, *others, activation=activation, setting=None)
    results = results if isinstance(results, tuple) else (results,)
    if op.gradients_of:
        found = gradients(g, results, dys, op.gradients_of)
        results = [g.constant(0.0) if value is None else value for value in found]
    program = assemble(g, results)
    program.steps = steps_of(op, activation) if op.can_be_recorded else []
    return program
