"""The partial derivatives of reductions and row ops."""

from collections.abc import Callable
from typing import TypeAlias

from .graph import (
    CAST,
    CONSTANT,
    RESHAPE,
    Graph,
    Rows,
    Setting,
    Site,
    Value,
    axes_within,
    long_axes,
)

Terms: TypeAlias = tuple[Value | None, ...]
UNSCALED: Setting = (1.0,)
SIGN_OF_SUM: Setting = (2.0,)  # as csrc/rows/special.h has it


def summed_to(g: Graph, term: Value, shape: int, site: Site) -> Value:
    """The gradient of an operand that was broadcast to this shape."""
    lengths, g.site = g.shapes[shape], site
    axes = sorted({*long_axes(lengths)} - {*axes_within(lengths, g.shapes[site.shape])})
    if not axes:
        return g.apply(RESHAPE, term)
    return g.apply("sum", term, rows=Rows(shape, tuple(axes), reduces=True))


class RowNode:
    """A node to differentiate, and the means to add steps at its two levels."""

    def __init__(self, g: Graph, value: Value, dz: Value) -> None:
        node = g.nodes[value]
        assert node.rows
        self.g, self.node, self.rows = g, node, node.rows
        self.x, self.y, self.dz, self.zero = node.sources[0], value, dz, g.constant(0.0)
        self.of_result = g.site
        x_site = g.nodes[self.x].site
        form = x_site.form if x_site.shape == node.rows.shape else node.rows.shape
        self.of_elements = g.site._replace(shape=node.rows.shape, form=form)
        lengths = g.shapes[node.rows.shape]
        kept = tuple(1 if axis in self.rows.axes else n for axis, n in enumerate(lengths))
        shape = next(number for number, own in g.shapes.items() if own == kept)
        self.of_rows = g.site._replace(shape=shape, form=shape)

    def each(self, kernel: str, *sources: Value) -> Value:
        self.g.site = self.of_elements
        return self.g.apply(kernel, *sources)

    def per_row(self, kernel: str, *sources: Value) -> Value:
        self.g.site = self.of_rows
        return self.g.apply(kernel, *sources)

    def reduce(self, kernel: str, *sources: Value, setting: Setting = None) -> Value:
        self.g.site, rows = self.of_rows, self.rows._replace(reduces=True)
        return self.g.apply(kernel, *sources, setting=setting, rows=rows)

    def row_op(self, kernel: str, *sources: Value, setting: Setting = None) -> Value:
        """With the node's own parameters, by default."""
        self.g.site, rows = self.of_elements, self.rows._replace(reduces=False)
        return self.g.apply(kernel, *sources, setting=setting or self.node.setting, rows=rows)

    def backward(self, kernel: str, *sources: Value, setting: Setting = None) -> Value:
        """A row op that takes dz last. A row whose dz is all 0 gets 0, even if it holds a NaN."""
        is_reached = self.dz
        if not self.rows.reduces:
            is_reached = self.reduce("max", self.each("abs", self.dz))
        gradient = self.row_op(kernel, *sources, self.dz, setting=setting)
        return self.each("where", is_reached, gradient, self.zero)

    def times(self, slope: Value) -> Value:
        return self.each("times_slope", self.dz, slope)


def through_extreme(n: RowNode) -> Terms:
    """Ties share it evenly. A NaN has no ties, which makes its whole row NaN."""
    is_tied = n.each("equal", n.x, n.y)
    share = n.per_row("where", n.dz, n.per_row("divide", n.dz, n.reduce("sum", is_tied)), n.zero)
    return (n.each("multiply", is_tied, share),)


def through_variance(n: RowNode) -> Terms:
    """Its parameter is the length of a row. The second round takes off the mean's own error."""
    assert n.node.setting
    length, gaps = n.g.constant(n.node.setting[0]), n.x
    for _ in range(2):
        gaps = n.each("subtract", gaps, n.per_row("divide", n.reduce("sum", gaps), length))
    share = n.per_row("divide", n.per_row("add", n.dz, n.dz), length)
    return (n.each("times_slope", share, gaps),)


def through_softmax(n: RowNode) -> Terms:
    """A mask's is that of the logits, before the scale."""
    given = "softmax_from_output", n.y, n.zero
    return n.backward(*given), n.backward(*given, setting=UNSCALED)


def through_log_softmax(n: RowNode) -> Terms:
    x, mask = n.node.sources
    of_mask = n.backward("log_softmax_from_output", n.y, mask, setting=UNSCALED)
    return n.backward("log_softmax_grad", x, mask), of_mask


def through_logsumexp(n: RowNode) -> Terms:
    sources = n.node.sources
    return n.backward("logsumexp_grad", *sources), n.times(n.row_op("softmax", *sources))


def through_weighted_logsumexp(n: RowNode) -> Terms:
    a, b = n.node.sources
    sign = n.reduce("weighted_logsumexp", a, b, setting=SIGN_OF_SUM)
    slope = n.each("multiply", n.each("exp", n.each("subtract", a, n.y)), sign)
    return n.times(n.each("times_slope", b, slope)), n.times(slope)


def through_norm(n: RowNode) -> Terms:
    """The bias, if there is one, does not matter to the others."""
    kernel, (x, *weights) = n.node.kernel, n.node.sources
    absent = [n.zero] * len(weights)
    dx = n.backward(f"{kernel}_grad", x, *weights[:1], *absent[1:])
    return (dx, n.times(n.row_op(kernel, x, *absent)), n.dz)[: len(n.node.sources)]


PARTIALS: dict[str, Callable[[RowNode], Terms]] = {
    "sum": lambda n: (n.each(CAST, n.dz),),
    "max": through_extreme,
    "min": through_extreme,
    "variance": through_variance,
    "softmax": through_softmax,
    "log_softmax": through_log_softmax,
    "logsumexp": through_logsumexp,
    "special_softmax": lambda n: through_softmax(n)[1:],
    "special_log_softmax": lambda n: (
        n.backward("log_softmax_grad", n.x, n.zero, setting=UNSCALED),
    ),
    "weighted_logsumexp": through_weighted_logsumexp,
    "cross_entropy": lambda n: (n.backward("cross_entropy_grad", *n.node.sources), None),
    **dict.fromkeys(("layer_norm", "rms_norm", "normalize"), through_norm),
}


def row_partials(g: Graph, value: Value, dz: Value) -> Terms:
    node = RowNode(g, value, dz)
    terms = PARTIALS[node.node.kernel](node)
    g.site = node.of_elements
    pairs = zip(node.node.sources, terms, strict=True)
    return tuple(None if g.nodes[source].kernel == CONSTANT else term for source, term in pairs)
