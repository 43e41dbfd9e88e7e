"""Reverse-mode differentiation of a graph."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import TypeAlias

from .._core import Format
from . import graph
from .graph import ALIAS, CAST, CONSTANT, RESHAPE, ROUND, STOP, Graph, Site, Value
from .row_derivatives import row_partials, summed_to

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


def through_remainder(g: Graph, dz: Value, x: Value, y: Value) -> tuple[Value, Value]:
    return dz, g.apply("factor_grad", g.apply("neg", dz), g.apply("floor_divide", x, y))


def through_fmod(g: Graph, dz: Value, x: Value, y: Value) -> tuple[Value, Value]:
    size = g.apply("floor_divide", g.apply("abs", x), g.apply("abs", y))
    quotient = g.apply("copysign", size, g.apply("divide", x, y))
    return dz, g.apply("factor_grad", g.apply("neg", dz), quotient)


def through_copysign(g: Graph, dz: Value, x: Value, y: Value) -> tuple[Value, None]:
    signed = g.apply("multiply", dz, g.apply("copysign", g.constant(1.0), y))
    return g.apply("abs_grad", signed, x), None


def through_betaln(g: Graph, dz: Value, x: Value, y: Value) -> tuple[Value, ...]:
    of_sum = g.apply("digamma", g.apply("add", x, y))
    slopes = (g.apply("subtract", g.apply("digamma", own), of_sum) for own in (x, y))
    return tuple(g.apply("multiply", dz, slope) for slope in slopes)


def through_rel_entr(g: Graph, dz: Value, x: Value, y: Value) -> tuple[Value, Value]:
    log = g.apply("subtract", g.apply("log", x), g.apply("log", y))
    return (
        g.apply("factor_grad", dz, g.apply("add", log, g.constant(1.0))),
        g.apply("factor_grad", g.apply("neg", dz), g.apply("dividend_grad", x, y)),
    )


def through_exp10(g: Graph, dz: Value, x: Value) -> tuple[Value]:
    slope = g.apply("multiply", g.apply("exp10", x), g.constant(math.log(10)))
    return (g.apply("multiply", dz, slope),)


# The gradient of any other kernel, which has one source, is the kernel `name_grad`.
PARTIALS: dict[str, Partials] = {
    ALIAS: through_alias,
    **dict.fromkeys((CAST, ROUND), lambda g, dz, x: (dz,)),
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
    "atan2": lambda g, dz, x, y: (
        g.apply("atan2_grad", dz, y, x),
        g.apply("atan2_grad", g.apply("neg", dz), x, y),
    ),
    "hypot": lambda g, dz, x, y: (g.apply("hypot_grad", dz, x, y), g.apply("hypot_grad", dz, y, x)),
    "remainder": through_remainder,
    "fmod": through_fmod,
    "copysign": through_copysign,
    "betaln": through_betaln,
    "rel_entr": through_rel_entr,
    "exp10": through_exp10,
    "gammaln": lambda g, dz, x: (g.apply("multiply", dz, g.apply("digamma", x)),),
    "cosm1": lambda g, dz, x: (g.apply("cos_grad", dz, x),),
    "floor_divide": lambda *_: (None, None),
    "where": lambda g, dz, condition, a, b: (
        None,
        g.apply("where", condition, dz, g.constant(0.0)),
        g.apply("where", condition, g.constant(0.0), dz),
    ),
    **dict.fromkeys(("less", "less_equal", "equal", "not_equal"), lambda *_: (None, None)),
    STOP: lambda *_: (None,),
    "prelu": lambda g, dz, x, weight: (
        g.apply("prelu_grad_x", dz, x, weight),
        g.apply("prelu_grad_weight", dz, x),
    ),
}


def narrowly(g: Graph, kernel: str, *sources: Value) -> Value:
    """A step. If its only array is a broadcast, as a sum's gradient is, it comes before that."""
    arrays = [g.nodes[source] for source in set(sources) if g.nodes[source].kernel != CONSTANT]
    if len(arrays) != 1 or arrays[0].kernel != CAST:
        return g.apply(kernel, *sources)
    site, (narrow,) = g.site, arrays[0].sources
    if g.nodes[narrow].site.shape == site.shape or g.nodes[narrow].kernel == CONSTANT:
        return g.apply(kernel, *sources)
    g.site = g.nodes[narrow].site.of_gradient(site.computing)
    result = g.apply(kernel, *(s if g.nodes[s].kernel == CONSTANT else narrow for s in sources))
    g.site = site
    return g.apply(CAST, result)


def guarded_partials(g: Graph, value: Value, dz: Value) -> tuple[Value | None, ...]:
    """Each is exactly 0 where dz is. Cheap steps get partials that can be links of a chain."""
    kernel, sources = g.nodes[value][:2]
    x, y, step = sources[0], sources[-1], partial(narrowly, g)
    if g.nodes[value].rows:
        return row_partials(g, value, dz)
    match kernel:
        case graph.RESHAPE:
            g.site = g.nodes[x].site.of_gradient(g.site.computing)
            return (g.apply(RESHAPE, dz),)
        case "add" | "maximum" | "minimum" | "where" | graph.CAST | graph.ROUND:
            return plain_partials(g, value, dz)
        case "subtract" | "neg":
            return (dz, step("neg", dz))[-len(sources) :]
        case "multiply":
            return step("times_slope", dz, y), step("times_slope", dz, x)
        case "divide":
            share = step("over_slope", dz, y)
            return share, step("times_slope", dz, step("neg", step("divide", value, y)))
        case "square":
            twice = step("times_slope", dz, g.constant(2.0))
            return (step("times_slope", twice, x),)
        case "exp":
            return (step("times_slope", dz, value),)
        case "log" | "log1p":
            return (
                step("over_slope", dz, x if kernel == "log" else step("add", x, g.constant(1.0))),
            )
        case "abs":
            return (step("times_sign", dz, x),)
    terms, zero = plain_partials(g, value, dz), g.constant(0.0)
    return tuple(term if term is None else g.apply("where", dz, term, zero) for term in terms)


def plain_partials(g: Graph, value: Value, dz: Value) -> tuple[Value | None, ...]:
    kernel, sources, setting = g.nodes[value][:3]
    if kernel in PARTIALS:
        return PARTIALS[kernel](g, dz, *sources)
    return (g.apply(f"{kernel}_grad", dz, *sources, setting=setting),)


def gradients(
    g: Graph,
    results: Sequence[Value],
    dys: Sequence[Value],
    inputs: Iterable[Value],
    always_guards: bool = False,
) -> list[Value | None]:
    """Adds the gradient for each of these inputs to the graph; None if nothing depends on it.

    A node's partials leave the graph at the site of their terms. A guarded step contributes exactly
    0 where 0 flows into it, even if its slope is not finite. A branch of `where` always is guarded.
    """
    # What each value has been given, added up by the kind of program that computes it.
    terms: dict[Value, dict[tuple[int, Format], Value]] = defaultdict(dict)
    guarded = set(range(len(g.nodes)) if always_guards else ())

    def contribute(value: Value, term: Value | None) -> None:
        if term is not None and g.nodes[value].site.format <= Format.FLOAT64:
            before = terms[value].get(g.site.loop)
            terms[value][g.site.loop] = term if before is None else g.apply("add", before, term)

    def enter(value: Value) -> Site:
        g.site = g.nodes[value].site.of_gradient()
        return g.site

    def total(value: Value) -> Value:
        own = enter(value)
        parts = [
            term if shape == own.shape else summed_to(g, term, shape, own.of_gradient(computing))
            for (shape, computing), term in terms[value].items()
        ]
        g.site = own
        return reduce(partial(g.apply, "add"), parts)

    for result, dy in zip(results, dys, strict=True):
        enter(result)
        contribute(result, dy)
    for value in range(max(results), g.input_count - 1, -1):
        kernel, sources = g.nodes[value][:2]
        if value not in terms or not sources:
            continue
        if value in guarded or kernel == "where":
            guarded.update(sources)
        partials = (guarded_partials if value in guarded else plain_partials)(
            g, value, total(value)
        )
        for source, term in zip(sources, partials, strict=True):
            contribute(source, term)
    return [total(value) if value in terms else None for value in inputs]
