"""Expressions, as a list of nodes in which equal subexpressions are shared."""

from collections.abc import Container, Iterable
from typing import NamedTuple, TypeAlias

from .._core import Format

Value: TypeAlias = int  # a node's position in its graph
# Lengths that are 0, 1 or equal to one another where the true ones are, and up to twice as large.
Lengths: TypeAlias = tuple[float, ...]
Axes: TypeAlias = tuple[int, ...]


class Slot(NamedTuple):
    """A number that comes with each call."""

    position: int
    like: float  # all that is known of it: that it is +0, ordinary as 1 is, or anything as NaN is


Number: TypeAlias = float | Slot
# A kernel's parameters. None stands for those of the call that runs the program.
Setting: TypeAlias = tuple[Number, ...] | None

# The kinds of node besides the kernels of ops.def.
INPUT = "input"
CONSTANT = "constant"
ALIAS = "alias"  # its first source, for no step at all. Its gradient is NaN where any source is.
# These occur only in a graph that is yet to be cut into passes.
CAST = "cast"  # its source, in a dtype that holds it or in a larger shape
ROUND = "round to"  # its source in a narrower dtype, which happens as it is stored
STOP = "stop"  # its source, with no gradient
RESHAPE = "reshape"  # the array that holds its source, with other axes of length 1
LIKE = "like"  # its first source, broadcast with its second, in an export that cannot tell shapes


class Site(NamedTuple):
    """Where a value is computed, and what it is like as an array."""

    shape: int  # a number that equal shapes share
    computing: Format  # float32 or float64
    form: int  # the number of a shape with an order in memory
    format: Format

    @property
    def loop(self) -> tuple[int, Format]:
        """What the steps of one program have in common."""
        return self.shape, self.computing

    def of_gradient(self, computing: Format | None = None) -> "Site":
        """Which is never rounded to 16 bits on the way."""
        computing = self.computing if computing is None else computing
        return self._replace(computing=computing, format=computing)


ONLY_SITE = Site(0, Format.FLOAT64, 0, Format.FLOAT64)  # in a graph that is one program


class Rows(NamedTuple):
    """What a row op or a reduction goes through. A constant among its sources is an absent one."""

    shape: int  # in which its sources meet
    axes: Axes  # those of a row, if they are not of length 1
    reduces: bool


class Node(NamedTuple):
    kernel: str
    sources: tuple[Value, ...] = ()
    setting: Setting = None
    number: Number = 0.0  # of a constant
    site: Site = ONLY_SITE
    rows: Rows | None = None

    @property
    def is_a_step(self) -> bool:
        """Of a program."""
        return bool(self.sources) and not self.rows and self.kernel != RESHAPE


class Result(NamedTuple):
    value: Value
    site: Site
    overwrites: Value | None = None  # the input in whose memory it goes
    waits: bool = False  # since another input overlaps that one


def long_axes(lengths: Lengths) -> Axes:
    return tuple(axis for axis, length in enumerate(lengths) if length != 1)


def axes_within(whole: Lengths, part: Lengths) -> Axes:
    """Those of a shape along which an operand that broadcasts to it varies."""
    return tuple(axis + len(whole) - len(part) for axis in long_axes(part))


class Graph:
    """Its first nodes are the inputs, and every node follows its sources."""

    def __init__(self, input_count: int) -> None:
        self.input_count = input_count
        self.nodes = [Node(INPUT)] * input_count
        self.site = ONLY_SITE  # of the nodes to come
        self.shapes: dict[int, Lengths] = {}  # by their numbers; none unless a node needs them
        self._known: dict[object, Value] = {}

    def apply(
        self, kernel: str, *sources: Value, setting: Setting = None, rows: Rows | None = None
    ) -> Value:
        # By their text, since 0.0 and -0.0 are equal as numbers.
        key = kernel, sources, setting and repr(setting), self.site, rows
        return self._shared(key, Node(kernel, sources, setting, site=self.site, rows=rows))

    def constant(self, number: Number) -> Value:
        return self._shared(repr(number), Node(CONSTANT, number=number))

    def repeat(self, node: Node, sources: list[Value]) -> Value:
        """A node of another graph, on sources of this one."""
        if node.kernel == CONSTANT:
            return self.constant(node.number)
        return self.apply(node.kernel, *sources, setting=node.setting)

    def append(self, node: Node) -> Value:
        """It is shared with nothing."""
        return self._shared(object(), node)

    def lengths_of(self, value: Value) -> Lengths:
        return self.shapes[self.nodes[value].site.shape]

    def holder_of(self, value: Value) -> Value:
        """The value whose array it is."""
        while self.nodes[value].kernel == RESHAPE:
            value = self.nodes[value].sources[0]
        return value

    def needed_by(self, values: Iterable[Value], given: Container[Value] = ()) -> list[Value]:
        """With those values, in order, as far back as the ones that are given."""
        needed, stack = set(), list(values)
        while stack:
            if (value := stack.pop()) not in needed and value not in given:
                needed.add(value)
                stack += self.nodes[value].sources
        return sorted(needed)

    def is_ordinary(self, value: Value) -> bool:
        """Whether it is a constant that is neither 0 nor infinite, even in float32."""
        return self.nodes[value].kernel == CONSTANT and 2**-100 < abs(self._like(value)) < 2**100

    def is_plus_zero(self, value: Value) -> bool:
        return self.nodes[value].kernel == CONSTANT and repr(self._like(value)) == "0.0"

    def _like(self, constant: Value) -> float:
        number = self.nodes[constant].number
        return number.like if isinstance(number, Slot) else number

    def _shared(self, key: object, node: Node) -> Value:
        value = self._known.setdefault(key, len(self.nodes))
        if value == len(self.nodes):
            self.nodes.append(node)
        return value
