"""A fused function as ONNX nodes: each step of its trace by that kernel's recipe."""

from typing import Any

import numpy as np

from .._fusion.graph import ALIAS, CONSTANT
from .._fusion.tracing import Replay
from ._graph import DType, Graph
from ._recipes import recipe_for

BINARY = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow"}
BINARY |= {"maximum": "Max", "minimum": "Min"}


def comparison(g: Graph, kernel: str, x: str, y: str) -> str:
    if kernel == "less_equal":
        if g.has("LessOrEqual"):
            return g("LessOrEqual", x, y)
        return g.unchecked("Or", g("Less", x, y), g("Equal", x, y))
    if kernel == "not_equal":
        return g.unchecked("Not", g("Equal", x, y))
    return g(kernel.title(), x, y)


def add_trace(g: Graph, trace: Replay, inputs: list[str], own: DType) -> list[str]:
    """`own` is the inputs' dtype before any widening, to which bounds are rounded."""
    names: list[str] = list(inputs)
    conditions: set[str] = set()  # fastact holds these as numbers, and ONNX as bools
    shapeless: set[str] = set()  # those that depend on no input

    def number(name: str) -> str:
        return g.cast(name, g.dtype) if name in conditions else name

    def condition(name: str) -> str:
        return name if name in conditions else g.cast(name, np.dtype(bool))

    for kernel, sources, setting, value in trace.nodes:
        given = [names[source] for source in sources]
        if kernel == CONSTANT:
            name = g.constant(value)
        elif kernel == ALIAS:
            name = given[0]
        elif kernel == "where":
            name = g("Where", condition(given[0]), *map(number, given[1:]))
        elif kernel in ("less", "less_equal", "equal", "not_equal"):
            name = comparison(g, kernel, *map(number, given))
            conditions.add(name)
        elif kernel in BINARY:
            if kernel in ("maximum", "minimum"):
                g.require(8)  # before which these two do not broadcast
            name = g(BINARY[kernel], *map(number, given))
        elif kernel == "prelu":
            x, slope = map(number, given)
            name = g("Where", g("Greater", x, 0), x, g("Mul", x, slope))
        else:
            parameters: dict[str, Any] = {}
            if setting:
                rules, values = setting
                parameters = dict(zip(rules.names, rules.checked(values, own), strict=True))
            name = recipe_for(kernel)(g, *map(number, given), **parameters)
        if shapeless.issuperset(given):
            shapeless.add(name)
        names.append(name)

    results = [names[value] for value in trace.results]
    return [
        g("Expand", number(name), g("Shape", inputs[0])) if name in shapeless else number(name)
        for name in results
    ]
