"""A fused function as ONNX nodes: each step of its trace by that kernel's recipe."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._calls.shapes import UNKNOWN
from .._core import Format, dtype_for
from .._functions import FUNCTIONS
from .._fusion.symbolic import Trace
from .._graphs.graph import CAST, CONSTANT, INPUT, LIKE, RESHAPE, ROUND, STOP, Axes, Node, Value
from .._graphs.plans import MASKED
from .._graphs.programs import Replay
from ._graph import FLOAT32, DType, Graph
from ._recipes import recipe_for, saturated
from ._rows import ROW_RECIPES

BOOL, INDEX = np.dtype(bool), np.dtype(np.int64)
AXES_SLOT = 3  # in the setting of a row op, which has a bit there for each axis
COMPARISONS = ("less", "less_equal", "equal", "not_equal")
ON_BOOLS = {"multiply": "And", "maximum": "Or", "not_equal": "Xor"}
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


def step(g: Graph, node: Node, given: list[str]) -> str:
    """On operands of the graph's dtype."""
    kernel = node.kernel
    if kernel in COMPARISONS:
        return comparison(g, kernel, *given)
    if kernel in BINARY:
        if kernel in ("maximum", "minimum"):
            g.require(8)  # before which these two do not broadcast
        return g(BINARY[kernel], *given)
    if kernel == "where":
        return g("Where", *given)
    if kernel == "prelu":
        x, slope = given
        return g("Where", g("Greater", x, 0), x, g("Mul", x, slope))
    names = FUNCTIONS[kernel]._rules.names if node.setting else ()
    parameters: dict[str, Any] = dict(zip(names, node.setting or (), strict=False))
    return recipe_for(kernel)(g, *given, **parameters)


def axes_in(bits: Any) -> Axes:
    return tuple(axis for axis in range(64) if int(bits) >> axis & 1)


class Translation:
    """The values of a trace in a graph. `dtypes` are those that its floats get there."""

    def __init__(
        self,
        g: Graph,
        nodes: list[Node],
        dtypes: dict[int, DType],
        like: str,
        ranks: Sequence[int] = (),
    ) -> None:
        self.g, self.nodes, self.dtypes, self.like, self.ranks = g, nodes, dtypes, like, ranks
        self.has_one_shape = not any(node.rows or node.kernel == RESHAPE for node in nodes)
        self.made: dict[Value, dict[DType, str]] = {}  # the first dtype is the value's own
        self.shapeless: set[Value] = set()  # those that depend on no input

    def dtype_of(self, value: Value) -> DType:
        format = self.nodes[value].site.format
        return self.dtypes[format] if format in self.dtypes else dtype_for(format)

    def name_of(self, value: Value, dtype: DType) -> str:
        g, node, made = self.g, self.nodes[value], self.made.setdefault(value, {})
        if dtype not in made and node.kernel == CONSTANT:
            made[dtype] = g.constant(node.number, dtype)
        elif dtype not in made and dtype.kind in "iu" and next(iter(made)).kind in "fV":
            wide = replace(g, dtype=np.promote_types(next(iter(made)), FLOAT32))
            made[dtype] = g.cast(saturated(wide, self.name_of(value, wide.dtype), dtype), dtype)
        elif dtype not in made:
            made[dtype] = g.cast(next(iter(made.values())), dtype)
        return made[dtype]

    def add(self, value: Value) -> None:
        g, node, own = self.g, self.nodes[value], self.dtype_of(value)
        if self.has_one_shape and self.shapeless.issuperset(self.sources_of(value)):
            self.shapeless.add(value)
        if node.kernel == CONSTANT:
            return
        if node.rows or node.kernel in (RESHAPE, LIKE):
            self.made[value] = {own: (self.of_rows if node.rows else self.reshaped)(value)}
            return
        if node.kernel in (CAST, ROUND, STOP):
            exact = dtype_for(node.site.format) if node.kernel == ROUND else own
            name = self.name_of(node.sources[0], exact)
            self.made[value] = {own: name if exact == own else g.cast(name, own)}
            return
        is_logic = all(self.dtype_of(source) == BOOL for source in node.sources)
        if is_logic and node.kernel in ON_BOOLS and own == BOOL:
            name = g.unchecked(
                ON_BOOLS[node.kernel], *(self.name_of(s, BOOL) for s in node.sources)
            )
        else:
            outer, g.dtype = g.dtype, self.operands_dtype(value)
            given = [
                self.name_of(source, BOOL if node.kernel == "where" and not k else g.dtype)
                for k, source in enumerate(node.sources)
            ]
            name = step(g, node, given)
            result, g.dtype = BOOL if node.kernel in COMPARISONS else g.dtype, outer
            name = name if result == own else g.cast(name, own)
        self.made[value] = {own: name}

    def sources_of(self, value: Value) -> tuple[Value, ...]:
        """Where all has one shape, broadcasting can wait for the results."""
        node = self.nodes[value]
        return node.sources[:1] if node.kernel == LIKE and self.has_one_shape else node.sources

    def reshaped(self, value: Value) -> str:
        g, (x, *like) = self.g, (self.name_of(s, self.dtype_of(s)) for s in self.sources_of(value))
        if setting := self.nodes[value].setting:
            return g.along(
                "Unsqueeze", g.along("Squeeze", x, axes_in(setting[0])), axes_in(setting[1])
            )
        return g("Expand", x, g("Shape", *like)) if like else x

    def of_rows(self, value: Value) -> str:
        node, own = self.nodes[value], self.dtype_of(value)
        assert node.rows and node.setting
        dtype = INDEX if node.kernel == "sum" and own.kind in "iu" else self.operands_dtype(value)
        g = replace(self.g, shape=(UNKNOWN,) * self.ranks[value], dtype=dtype)
        given = [
            None if self.nodes[s].kernel == CONSTANT else self.name_of(s, dtype)
            for s in node.sources
        ]
        if node.kernel in MASKED and self.dtype_of(node.sources[1]) == BOOL:
            given[1] = g("Where", self.name_of(node.sources[1], BOOL), 0, -math.inf)
        name: str = ROW_RECIPES[node.kernel](
            g, axes_in(node.setting[AXES_SLOT]), node.setting, *given
        )
        return (
            name
            if own == (INDEX if node.kernel.startswith("arg") else dtype)
            else g.cast(name, own)
        )

    def operands_dtype(self, value: Value) -> DType:
        site = self.nodes[value].site
        return self.dtype_of(value) if site.format < Format.BOOL else self.dtypes[site.computing]

    def results(self, values: list[Value]) -> list[str]:
        needed = set(values)
        for value in reversed(range(len(self.nodes))):
            needed.update(self.sources_of(value) if value in needed else ())
        for value in sorted(needed):
            if self.nodes[value].kernel != INPUT:
                self.add(value)
        g, names = self.g, [self.name_of(value, self.dtype_of(value)) for value in values]
        return [
            g("Expand", name, g("Shape", self.like)) if value in self.shapeless else name
            for value, name in zip(values, names, strict=True)
        ]


def add_trace(g: Graph, trace: Trace, inputs: list[str]) -> list[str]:
    """16-bit steps run in the graph's dtype, which may be float32."""
    narrow = g.dtype if g.dtype.itemsize <= 4 else FLOAT32
    own = trace.nodes[0].site.format
    dtypes = dict.fromkeys(range(Format.FLOAT32 + 1), FLOAT32) | {Format.FLOAT64: np.dtype(float)}
    if own < Format.FLOAT32 and all(node.site.format != Format.FLOAT32 for node in trace.nodes):
        dtypes |= {own: narrow, Format.FLOAT32: narrow}
    translation = Translation(g, trace.nodes, dtypes, inputs[0], trace.ranks)
    for value, source in enumerate(trace.inputs):
        dtype = translation.dtype_of(value)
        if isinstance(source, int):
            name = inputs[source] if dtype == g.dtype else g.cast(inputs[source], dtype)
        else:
            name = g.constant(source, dtype)
        translation.made[value] = {dtype: name}
    names = translation.results(trace.results)
    # A result in the inputs' own dtype is rounded by whoever widened them.
    formats = [trace.nodes[value].site.format for value in trace.results]
    return [
        g.cast(name, dtype_for(format)) if format < Format.FLOAT32 and format != own else name
        for name, format in zip(names, formats, strict=True)
    ]


def add_formula(g: Graph, formula: Replay, inputs: list[str]) -> list[str]:
    """A composite's, all of whose floats are of the graph's dtype."""
    dtypes = dict.fromkeys(range(Format.BOOL), g.dtype)
    translation = Translation(g, [Node(INPUT), *formula.nodes], dtypes, inputs[0])
    translation.made[0] = {g.dtype: inputs[0]}
    return translation.results([formula.result])
