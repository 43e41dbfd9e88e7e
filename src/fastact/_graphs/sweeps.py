"""Which steps go through memory together with which reductions and row ops.

A sweep takes a box of whole rows through all that can be done for those rows alone. Its values
have one of two levels: one for each element, or one for each row. A value for each element is not
stored for a later sweep, but computed again there.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._core import Format
from .graph import RESHAPE, Axes, Graph, Lengths, Node, Result, Value, axes_within, long_axes

# What a box can hold whole: a row that lies along the last axis, and one that lies across it.
LONGEST_ROW, TALLEST_COLUMN = 2**15, 2**7
# Axes at the end that are as short as this together would never be cut anyway.
NARROW = 2**9
# How often a value is computed before it is stored after all, if it is no larger than an array of
# the call, and if it is.
MOST_REPEATS, MOST_REPEATS_IF_HUGE = 4, 12
REDUCTIONS = ("sum", "variance", "max", "min", "argmax", "argmin")  # these can span several boxes


def squeezed(lengths: Lengths) -> Lengths:
    return tuple(length for length in lengths if length != 1)


@dataclass
class Sweep:
    g: Graph
    shape: int
    whole: Axes  # those that no box cuts
    spanned: Axes = ()  # those that its reductions go along from box to box
    lengths: Lengths = field(init=False)

    def __post_init__(self) -> None:
        self.lengths = self.g.shapes[self.shape]

    @classmethod
    def around(cls, g: Graph, node: Node) -> "Sweep":
        assert node.rows
        sweep = cls(g, node.rows.shape, node.rows.axes)
        if node.kernel in REDUCTIONS and not sweep.fits(sweep.whole):
            sweep.whole = long_axes(sweep.lengths)[1:]
            while sweep.size_of(sweep.whole) > NARROW:
                sweep.whole = sweep.whole[1:]
        return sweep

    def size_of(self, axes: Axes) -> float:
        return math.prod(self.lengths[axis] for axis in axes)

    def fits(self, axes: Axes) -> bool:
        """A row of several long runs does not, since it would have to be copied together."""
        run = long_axes(self.lengths)
        while not set(run) <= set(axes):
            run = run[1:]
        if run != axes and self.size_of(run) > NARROW:
            return False
        return self.size_of(axes) <= (LONGEST_ROW if run else TALLEST_COLUMN)

    def level_of(self, shape: int) -> Axes | None:
        """The sweep's axes along which a value of this shape varies, if it has either level."""
        every = long_axes(self.lengths)
        for axes in (every, tuple(axis for axis in every if axis not in self.whole)):
            if squeezed(self.g.shapes[shape]) == tuple(self.lengths[axis] for axis in axes):
                return axes
        return None

    def is_per_row(self, shape: int) -> bool:
        return self.level_of(shape) != long_axes(self.lengths)

    def translated(self, shape: int, axes: Axes) -> Axes:
        """From the axes of a shape that has a level to the sweep's."""
        names = dict(zip(long_axes(self.g.shapes[shape]), self.level_of(shape) or (), strict=True))
        return tuple(names[axis] for axis in axes)

    def axes_of(self, operand: int, shape: int) -> Axes:
        """Those along which an operand varies where it is broadcast to a shape that has a level."""
        return self.translated(shape, axes_within(self.g.shapes[shape], self.g.shapes[operand]))

    def lines_up(self, source: Value, reader: Node) -> bool:
        """Whether a box of the reader needs that box of the source and no other."""
        own = self.g.nodes[source].site.shape
        return reader.kernel == RESHAPE or self.axes_of(own, shape_of(reader)) == self.level_of(own)

    def finishes(self, node: Node) -> bool:
        """Whether a box has its own part of the value as soon as the node has run on it."""
        if not (node.rows and node.rows.reduces):
            return True
        return self.translated(node.rows.shape, node.rows.axes) == self.whole

    def admit(self, node: Node) -> bool:
        """Whether the sweep can run this row op or reduction too. If so, it is then bound to."""
        assert node.rows
        axes, is_per_row = (
            self.translated(node.rows.shape, node.rows.axes),
            self.is_per_row(node.rows.shape),
        )
        spanned = tuple(axis for axis in axes if axis not in self.whole)
        if not spanned:
            # A float cannot count the elements of just any row.
            return not is_per_row and (
                node.site.format < Format.BOOL or self.size_of(axes) <= LONGEST_ROW
            )
        if node.kernel not in REDUCTIONS or self.spanned not in ((), spanned):
            return False
        if self.size_of(self.whole) > LONGEST_ROW and (node.kernel != "sum" or axes == spanned):
            return False
        if node.kernel.startswith("arg") and axes[: len(spanned)] != spanned:
            return False  # the boxes would not come in the order of the places
        self.spanned = spanned
        return True


def shape_of(node: Node) -> int:
    """In which its sources meet."""
    return node.rows.shape if node.rows else node.site.shape


class Region(NamedTuple):
    values: list[Value]
    sweep: Sweep | None  # None for steps that are cut into passes by their shapes alone


def joining(sweep: Sweep, values: Iterable[Value]) -> tuple[set[Value], set[Value]]:
    """Of the values still to come, those that the sweep can make but nothing before it, and those
    that must wait until it is over."""
    g, inside, after = sweep.g, set[Value](), set[Value]()
    for value in values:
        node = g.nodes[value]
        if not after.isdisjoint(node.sources):
            after.add(value)
        elif node.rows or not inside.isdisjoint(node.sources):
            joins = sweep.level_of(shape_of(node)) is not None and all(
                sweep.finishes(g.nodes[source]) and sweep.lines_up(source, node)
                for source in inside.intersection(node.sources)
            )
            joins = joins and (all(sweep.lengths) or not inside)
            (inside if joins and (not node.rows or sweep.admit(node)) else after).add(value)
    return inside, after


class Division:
    """Copies a graph's steps into regions, so that each copy belongs to one."""

    def __init__(self, g: Graph, results: Sequence[Result]) -> None:
        self.g, self.results = g, list(results)
        self.regions: list[Region] = []
        # What later regions may read, each by its latest copy.
        self.made = {value: value for value, node in enumerate(g.nodes) if not node.sources}
        self.copies: dict[Value, Value] = {}  # of the results
        self.repeats: Counter[Value] = Counter()
        arrays = [*range(g.input_count), *(result.value for result in results)]
        self.largest = max(math.prod(g.lengths_of(value)) for value in arrays)

    def divide(self) -> tuple[list[Region], list[Result]]:
        g = self.g
        while True:
            waiting = [result.value for result in self.results if result.value not in self.copies]
            values = g.needed_by(waiting, self.made)
            first = next((g.nodes[value] for value in values if g.nodes[value].rows), None)
            if first is None:
                break
            self.add_sweep(Sweep.around(g, first), values)
        self.add_region(values, None)
        return self.regions, [r._replace(value=self.copies[r.value]) for r in self.results]

    def add_region(self, values: list[Value], sweep: Sweep | None) -> None:
        for value in values:
            node = self.g.nodes[value]
            sources = tuple(self.made[source] for source in node.sources)
            self.made[value] = self.g.append(node._replace(sources=sources))
        if values:
            self.regions.append(Region([self.made[value] for value in values], sweep))
        for result in self.results:
            if result.value in self.made:
                self.copies.setdefault(result.value, self.made[result.value])

    def add_sweep(self, sweep: Sweep, values: list[Value]) -> None:
        g = self.g
        inside, after = joining(sweep, values)
        members = {value for value in inside if g.nodes[value].rows}
        is_last = not any(g.nodes[value].rows for value in after)
        for value, _, overwrites, _ in self.results if all(sweep.lengths) else ():
            has_level = sweep.level_of(g.nodes[value].site.shape) is not None
            if has_level and value not in after and value not in self.copies:
                members.update([value] if is_last or overwrites is None else [])

        before = set[Value]()
        for value in reversed(values):
            for source in g.nodes[value].sources if value in members else ():
                if source in self.made:
                    continue
                joins = source in inside or (
                    all(sweep.lengths) and sweep.lines_up(source, g.nodes[value])
                )
                (members if joins else before).add(source)
        self.add_region(g.needed_by(before, self.made), None)
        own = sorted(members.difference(self.made))
        self.add_region(own, sweep)
        self.forget_elements(sweep, own)

    def forget_elements(self, sweep: Sweep, values: list[Value]) -> None:
        """So that they are computed again, unless that has been done too often."""
        g = self.g
        stored = {r.value for r in self.results if r.site.format >= Format.FLOAT32}
        passing = [
            value
            for value in values
            if not (
                g.nodes[value].rows
                or value in stored
                or sweep.is_per_row(g.nodes[value].site.shape)
            )
        ]
        self.repeats.update(passing)
        most = MOST_REPEATS if math.prod(sweep.lengths) <= self.largest else MOST_REPEATS_IF_HUGE
        if all(self.repeats[value] < most for value in passing):
            for value in passing:
                del self.made[value]


def regions_of(g: Graph, results: Sequence[Result]) -> tuple[list[Region], list[Result]]:
    """In the order in which they run, and the results as they then are."""
    values = g.needed_by(result.value for result in results)
    if not any(g.nodes[value].rows for value in values):
        return [Region([value for value in values if g.nodes[value].sources], None)], list(results)
    return Division(g, results).divide()
