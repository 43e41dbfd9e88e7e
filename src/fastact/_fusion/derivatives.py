"""Reverse-mode differentiation of a graph."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeAlias

from .graph import ALIAS, Graph, Value

# Takes the graph, the gradient dz of a node, and its sources. Gives a gradient for each source.
Partials: TypeAlias = Callable[..., tuple[Value | None, ...]]


def through_alias(g: Graph, dz: Value, z: Value, *operands: Value) -> tuple[Value | None, ...]:
    return g.apply("unless_nan", dz, *(operands or (z, z))), *[None] * len(operands)


def through_product(g: Graph, dz: Value, x: Value, y: Value) -> tuple[Value, Value]:
    """The caller's own dy is just a factor, but a zero from further up is a slope: see binary.h."""
    kernel = "multiply" if dz < g.input_count else "factor_grad"
    return g.apply(kernel, dz, y), g.apply(kernel, dz, x)


def through_maximum(g: Graph, dz: Value, x: Value, y: Value) -> tuple[Value, Value]:
    return g.apply("larger_grad", dz, x, y), g.apply("larger_grad", dz, y, x)


def through_weighted(
    log: str, offset: float, g: Graph, dz: Value, x: Value, y: Value
) -> tuple[Value, Value]:
    """x log(offset + y). An x of 0 makes it flat in y, and where there is no logarithm, in x."""
    argument = g.apply("add", y, g.constant(offset)) if offset else y
    zero, slope = g.constant(0.0), g.apply(log, y)
    at_zero = g.apply("where", g.apply("less_equal", argument, zero), zero, slope)
    return (
        g.apply("factor_grad", dz, g.apply("where", x, slope, at_zero)),
        g.apply("factor_grad", dz, g.apply("dividend_grad", x, argument)),
    )


# A kernel of one source is not listed: its gradient is the kernel `name_grad`.
PARTIALS: dict[str, Partials] = {
    ALIAS: through_alias,
    "add": lambda g, dz, x, y: (dz, dz),
    "subtract": lambda g, dz, x, y: (dz, g.apply("neg", dz)),
    "multiply": through_product,
    "divide": lambda g, dz, x, y: (
        g.apply("dividend_grad", dz, y),
        g.apply("divisor_grad", dz, x, y),
    ),
    "maximum": through_maximum,
    "minimum": lambda g, dz, x, y: through_maximum(g, dz, y, x),
    "power": lambda g, dz, x, y: (
        g.apply("base_grad", dz, x, y),
        g.apply("exponent_grad", dz, x, y),
    ),
    "logaddexp": lambda g, dz, x, y: (
        g.apply("logaddexp_grad", dz, x, y),
        g.apply("logaddexp_grad", dz, y, x),
    ),
    "xlogy": partial(through_weighted, "log", 0.0),
    "xlog1py": partial(through_weighted, "log1p", 1.0),
    "where": lambda g, dz, condition, a, b: (
        None,
        g.apply("where", condition, dz, g.constant(0.0)),
        g.apply("where", condition, g.constant(0.0), dz),
    ),
    **dict.fromkeys(("less", "less_equal", "equal", "not_equal"), lambda *_: (None, None)),
    "prelu": lambda g, dz, x, weight: (
        g.apply("prelu_grad_x", dz, x, weight),
        g.apply("prelu_grad_weight", dz, x),
    ),
}


def gradients(
    g: Graph, results: Sequence[Value], dys: Sequence[Value], inputs: Iterable[Value]
) -> list[Value]:
    """Adds the gradient for each of these inputs to the graph."""
    totals: dict[Value, Value] = {}
    in_branch: set[Value] = set()  # the values that `where` may pass over

    def contribute(value: Value, term: Value | None) -> None:
        if term is not None:
            totals[value] = g.apply("add", totals[value], term) if value in totals else term

    for result, dy in zip(results, dys, strict=True):
        contribute(result, dy)
    for value in range(max(results), g.input_count - 1, -1):
        kernel, sources, setting, _ = g.nodes[value]
        if value not in totals or not sources:
            continue
        if kernel in PARTIALS:
            terms = PARTIALS[kernel](g, totals[value], *sources)
        else:
            terms = (g.apply(f"{kernel}_grad", totals[value], *sources, setting=setting),)
        if value in in_branch and kernel not in ("add", "subtract", "where"):
            # Where the branch is not taken, its slope may be NaN, and must still count for nothing.
            zero = g.constant(0.0)
            terms = tuple(
                t if t is None else g.apply("where", totals[value], t, zero) for t in terms
            )
        if value in in_branch or kernel == "where":
            in_branch.update(sources)
        for source, term in zip(sources, terms, strict=True):
            contribute(source, term)
    return [totals[value] if value in totals else g.constant(0.0) for value in inputs]
