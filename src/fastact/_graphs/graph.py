"""Elementwise expressions, as a list of nodes in which equal subexpressions are shared."""

from typing import NamedTuple, TypeAlias

from .._core import Format

Value: TypeAlias = int  # a node's position in its graph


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
# These three occur only in a graph that is yet to be cut into passes.
CAST = "cast"  # its source, in a dtype that holds it or in a larger shape
ROUND = "round to"  # its source in a narrower dtype, which happens as it is stored
SUM = "sum"  # its source, summed to a smaller shape as it is stored


class Site(NamedTuple):
    """Where a value is computed, and what it is like as an array."""

    shape: int  # a number that equal shapes share
    computing: Format  # float32 or float64
    form: int  # the number of a shape with an order in memory
    format: Format

    @property
    def loop(self) -> tuple[int, Format]:
        """What the steps of one pass have in common."""
        return self.shape, self.computing


ONLY_SITE = Site(0, Format.FLOAT64, 0, Format.FLOAT64)  # in a graph that is one program


class Node(NamedTuple):
    kernel: str
    sources: tuple[Value, ...] = ()
    setting: Setting = None
    number: Number = 0.0  # of a constant
    site: Site = ONLY_SITE


class Graph:
    """Its first nodes are the inputs, and every node follows its sources."""

    def __init__(self, input_count: int) -> None:
        self.input_count = input_count
        self.nodes = [Node(INPUT)] * input_count
        self.site = ONLY_SITE  # of the nodes to come
        self._known: dict[object, Value] = {}

    def apply(self, kernel: str, *sources: Value, setting: Setting = None) -> Value:
        # By their text, since 0.0 and -0.0 are equal as numbers.
        key = kernel, sources, setting and repr(setting), self.site
        return self._shared(key, Node(kernel, sources, setting, site=self.site))

    def constant(self, number: Number) -> Value:
        return self._shared(repr(number), Node(CONSTANT, number=number))

    def repeat(self, node: Node, sources: list[Value]) -> Value:
        """A node of another graph, on sources of this one."""
        if node.kernel == CONSTANT:
            return self.constant(node.number)
        return self.apply(node.kernel, *sources, setting=node.setting)

    def separate(self, value: Value, site: Site) -> Value:
        """A copy that is shared with nothing."""
        return self._shared(object(), Node(CAST, (value,), site=site))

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
