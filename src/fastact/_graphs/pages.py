"""A page of a fused call's tape, as a graph, and the plans for its values and their gradients."""

import math
import struct
from itertools import islice
from typing import NamedTuple

from .._core import ELEMENTWISE_KERNELS, NODE_LAYOUT, ROW_KERNELS, Entry, Format, Plan
from .derivatives import gradients
from .graph import (
    CAST,
    LIKE,
    RESHAPE,
    ROUND,
    STOP,
    Graph,
    Lengths,
    Node,
    Result,
    Rows,
    Site,
    Slot,
    Value,
    long_axes,
)
from .plans import plan

COUNT = "count"  # of a row's elements, which only an export cannot know
KERNELS = {k: name for name, k in ELEMENTWISE_KERNELS.items()}
KERNELS |= {Entry.CAST: CAST, Entry.ROUND: ROUND, Entry.STOP: STOP}
KERNELS |= {Entry.RESHAPE: RESHAPE, Entry.LIKE: LIKE}
for first in (Entry.ROW_OP, Entry.REDUCTION):
    KERNELS |= dict(enumerate([*ROW_KERNELS, COUNT], first))
NUMBER_CLASSES = (0.0, 1.0, math.nan)
EITHER = Format.BOOL  # as a precision: float32 and float64 would give the same


class Line(NamedTuple):
    """_core/fuse/page.pxi says what the fields hold for each kind of entry."""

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
    other_shape: int

    @property
    def sources(self) -> list[int]:
        return [source for source in (self.first, self.second, self.third) if source >= 0]

    @property
    def operands_shape(self) -> int:
        return self.other_shape if self.entry >= Entry.REDUCTION else self.shape

    @property
    def is_computed(self) -> bool:
        """In a program's registers."""
        return self.entry < Entry.LOAD or self.entry in (Entry.CAST, Entry.STOP)

    @property
    def setting(self) -> tuple[Slot, ...] | None:
        count = 4 if self.entry >= Entry.ROW_OP else 3
        slots = tuple(Slot(self.detail + k, math.nan) for k in range(count))
        return slots if self.detail >= 0 else None


class Page(NamedTuple):
    graph: Graph  # its first inputs are the page's places
    results: list[Result]  # the pending values that are still alive, then the stores
    active: list[Value]  # the places whose values a gradient may be asked for


def with_precisions(lines: list[Line]) -> list[Format]:
    """A step that can take either takes that of a neighbour, whose program it can then share."""
    precisions = [line.computing for line in lines]
    neighbours = [
        (k, source)
        for k, line in enumerate(lines)
        for source in line.sources
        if lines[source].is_computed and lines[source].shape == line.operands_shape
    ]
    for own, other in [*neighbours, *[pair[::-1] for pair in reversed(neighbours)]]:
        if precisions[own] == EITHER:
            precisions[own] = precisions[other]
    return [Format.FLOAT32 if p == EITHER else Format(p) for p in precisions]


def unpacked(key: bytes) -> tuple[list[Line], dict[int, Lengths]]:
    lines, size = list[Line](), struct.calcsize(NODE_LAYOUT)
    for start in range(0, len(key), size):
        line = Line(*struct.unpack_from(NODE_LAYOUT, key, start))
        if line.entry == Entry.SHAPES:
            words = iter(memoryview(key)[start + size :].cast("I"))
            shapes = (tuple(map(length_for, islice(words, ndim))) for ndim in words)
            return lines, dict(enumerate(islice(shapes, line.detail)))
        lines.append(line)
    return lines, {}


def length_for(word: int) -> float:
    """A power of two, less a trifle that tells it from the other lengths of that size."""
    place, bits = divmod(word, 256)
    return float(place if place < 2 else 2**bits * (1 - place / 2**30))


def rows_of(line: Line, shapes: dict[int, Lengths]) -> Rows | None:
    if line.entry < Entry.ROW_OP:
        return None
    axes = set(long_axes(shapes[line.shape])) ^ set(long_axes(shapes[line.other_shape]))
    return Rows(line.operands_shape, tuple(sorted(axes)), line.entry >= Entry.REDUCTION)


def read(key: bytes, further_inputs: int = 0) -> Page:
    lines, shapes = unpacked(key)
    g = Graph(sum(line.entry == Entry.LOAD for line in lines) + further_inputs)
    g.shapes = shapes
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
            kernel, rows = KERNELS[line.entry], rows_of(line, shapes)
            value = g.apply(kernel, *sources, setting=line.setting, rows=rows)
        values.append(value)
    return page


def forward_plan(key: bytes) -> Plan:
    g, results, _ = read(key)
    return plan(g, results)


def backward_plan(
    key: bytes, seeded: tuple[int, ...], with_value: bool
) -> tuple[Plan | None, list[Value]]:
    """The plan's inputs are the places, then a dy for each of these results. Its results are the
    gradients of the places that are returned with it, and then perhaps the first of those."""
    g, results, active = read(key, len(seeded))
    dys = range(g.input_count - len(seeded), g.input_count)
    for dy, k in zip(dys, seeded, strict=True):
        g.nodes[dy] = g.nodes[dy]._replace(site=results[k].site.of_gradient())
    found = gradients(g, [results[k].value for k in seeded], dys, active, always_guards=True)
    reached = {
        place: value for place, value in zip(active, found, strict=True) if value is not None
    }
    wanted = [Result(value, g.nodes[place].site) for place, value in reached.items()]
    wanted += [results[seeded[0]]] * with_value
    return plan(g, wanted) if wanted else None, list(reached)


def with_numbers(node: Node, numbers: "memoryview[float]") -> Node:
    """With the values that its slots had."""
    setting = node.setting and tuple(
        numbers[s.position] for s in node.setting if isinstance(s, Slot)
    )
    number = numbers[node.number.position] if isinstance(node.number, Slot) else node.number
    return node._replace(setting=setting, number=number)
