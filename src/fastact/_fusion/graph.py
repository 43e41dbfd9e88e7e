"""Elementwise expressions, as a list of nodes in which equal subexpressions are shared."""

from typing import Any, NamedTuple, TypeAlias

from .._core import Parameters

Value: TypeAlias = int  # a node's position in its graph
# Parameters with their values. None stands for those of the call that runs the program.
Setting: TypeAlias = tuple[Parameters, tuple[Any, ...]] | None

# Besides the kernels of ops.def, there are three kinds of node.
INPUT = "input"
CONSTANT = "constant"
# The value of its first source, for no step at all. Its gradient is NaN where any source is.
ALIAS = "alias"


class Node(NamedTuple):
    kernel: str
    sources: tuple[Value, ...] = ()
    setting: Setting = None
    number: float = 0.0  # of a constant


class Graph:
    """Its first nodes are the inputs, and every node follows its sources."""

    def __init__(self, input_count: int) -> None:
        self.input_count = input_count
        self.nodes = [Node(INPUT)] * input_count
        self.step_count = 0
        self._known: dict[object, Value] = {}

    def apply(self, kernel: str, *sources: Value, setting: Setting = None) -> Value:
        # By their text, since 0.0 and -0.0 are equal as numbers.
        key = kernel, sources, setting and (setting[0], repr(setting[1]))
        return self._shared(key, Node(kernel, sources, setting))

    def constant(self, number: float) -> Value:
        return self._shared(number.hex(), Node(CONSTANT, number=number))

    def _shared(self, key: object, node: Node) -> Value:
        value = self._known.setdefault(key, len(self.nodes))
        if value == len(self.nodes):
            self.nodes.append(node)
            self.step_count += node.kernel not in (CONSTANT, ALIAS)
        return value
