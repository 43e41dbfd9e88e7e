"""A page of a fused call's tape, as a graph, and the plans for its values and their gradients."""

import math
import struct
from typing import NamedTuple

from .._core import ELEMENTWISE_KERNELS, NODE_LAYOUT, Entry, Format, Plan
from .derivatives import gradients
from .graph import CAST, ROUND, Graph, Node, Site, Slot, Value
from .plans import Result, plan

KERNELS = {k: name for name, k in ELEMENTWISE_KERNELS.items()} | {
    Entry.CAST: CAST,
    Entry.ROUND: ROUND,
}
NUMBER_CLASSES = (0.0, 1.0, math.nan)
EITHER = Format.BOOL  # as a precision: float32 and float64 would give the same


class Line(NamedTuple):
    """_core/page.pxi says what the fields hold for each kind of entry."""

    entry: int
    first: int
    second: int
    third: int
    detail: int
    format: Format
    computing: Format
    form: int
    shape: int
    is_active: bool

    @property
    def sources(self) -> list[int]:
        return [source for source in (self.first, self.second, self.third) if source >= 0]


class Page(NamedTuple):
    graph: Graph  # its first inputs are the page's places
    results: list[Result]  # the pending values that are still alive, then the stores
    active: list[Value]  # the places whose values a gradient may be asked for


def with_precisions(lines: list[Line]) -> list[Format]:
    """A step that can take either takes that of a neighbour, whose pass it can then share."""
    precisions = [line.computing for line in lines]
    neighbours = [
        (k, source)
        for k, line in enumerate(lines)
        for source in line.sources
        if lines[source].entry not in (Entry.LOAD, Entry.NUMBER, Entry.ROUND)
        and lines[source].shape == line.shape
    ]
    for own, other in [*neighbours, *[pair[::-1] for pair in reversed(neighbours)]]:
        if precisions[own] == EITHER:
            precisions[own] = precisions[other]
    return [Format.FLOAT32 if p == EITHER else Format(p) for p in precisions]


def read(key: bytes, further_inputs: int = 0) -> Page:
    lines = [Line(*fields) for fields in struct.iter_unpack(NODE_LAYOUT, key)]
    g = Graph(sum(line.entry == Entry.LOAD for line in lines) + further_inputs)
    page, values = Page(g, [], []), list[Value]()
    for line, computing in zip(lines, with_precisions(lines), strict=True):
        g.site = Site(line.shape, computing, line.form, Format(line.format))
        sources = [values[source] for source in line.sources]
        value = line.detail
        if line.entry == Entry.LOAD:
            g.nodes[value] = g.nodes[value]._replace(site=g.site)
            page.active.extend([value] * line.is_active)
        elif line.entry == Entry.NUMBER:
            value = g.constant(Slot(line.detail, NUMBER_CLASSES[line.form]))
        elif line.entry == Entry.RESULT:
            page.results.append(Result(sources[0], g.site))
        elif line.entry in (Entry.STORE, Entry.LATE_STORE):
            page.results.append(Result(sources[0], g.site, value, line.entry == Entry.LATE_STORE))
        else:
            slots = tuple(Slot(line.detail + k, math.nan) for k in range(3))
            setting = slots if line.detail >= 0 else None
            value = g.apply(KERNELS[line.entry], *sources, setting=setting)
        values.append(value)
    return page


def forward_plan(key: bytes) -> Plan:
    g, results, _ = read(key)
    return plan(g, results)


def backward_plan(key: bytes, seeded: tuple[int, ...]) -> tuple[Plan | None, list[Value]]:
    """The plan's inputs are the places, then a dy for each of these results. Its results are the
    gradients of the places that are returned with it."""
    g, results, active = read(key, len(seeded))
    dys = range(g.input_count - len(seeded), g.input_count)
    found = gradients(g, [results[k].value for k in seeded], dys, active, always_guards=True)
    reached = {
        place: value for place, value in zip(active, found, strict=True) if value is not None
    }
    wanted = [Result(value, g.nodes[place].site) for place, value in reached.items()]
    return plan(g, wanted) if wanted else None, list(reached)


def with_numbers(node: Node, numbers: "memoryview[float]") -> Node:
    """With the values that its slots had."""
    setting = node.setting and tuple(
        numbers[s.position] for s in node.setting if isinstance(s, Slot)
    )
    number = numbers[node.number.position] if isinstance(node.number, Slot) else node.number
    return node._replace(setting=setting, number=number)
