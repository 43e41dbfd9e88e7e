"""Rules that make a program run in fewer or cheaper loops. None of them changes a bit."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, TypeAlias, TypeGuard

from .._core import COSTLY_KERNELS, LINKS, MAX_LINKS, PLAIN_KERNELS, PREVIOUS
from .graph import CONSTANT, Graph, Node, Setting, Value


class Step(NamedTuple):
    """kernel(sources) * factor, with the addend added to the last source."""

    kernel: str
    sources: tuple[Value, ...]  # in a chain, PREVIOUS stands for the step before
    setting: Setting = None
    addend: Value | None = None
    factor: Value | None = None
    divides: bool = False  # by the factor


# What one loop does, by the value that it makes, in order of execution.
Loops: TypeAlias = dict[Value, tuple[Step, ...]]
LINKABLE = {kernel for kernel, _ in LINKS}
COMMUTATIVE = ("add", "multiply", "maximum", "minimum")


def cheapest_step(g: Graph, node: Node, sources: tuple[Value, ...]) -> Step:
    """A constant goes last if it can, and some make for a simpler kernel."""
    kernel = node.kernel
    if kernel in COMMUTATIVE and g.nodes[sources[0]].kernel == CONSTANT:
        sources = sources[::-1]
    if kernel == "maximum" and g.is_plus_zero(sources[1]):
        return Step("relu", sources[:1])
    if kernel in ("maximum", "minimum") and g.is_ordinary(sources[1]):
        return Step("at_least" if kernel == "maximum" else "at_most", sources)
    return Step(kernel, sources, node.setting)


def merged(steps: dict[Value, Step], results: Sequence[Value]) -> Loops:
    """A step can move into the loop of another if nothing else needs its value."""
    uses = Counter(results)
    uses.update(value for step in steps.values() for value in step.sources)
    movable = {value for value in steps if uses[value] == 1}
    loops: Loops = {value: (step,) for value, step in steps.items()}
    if len(loops) <= 3:  # one kernel is best, since it reads the 16-bit types without a tile
        alone = with_addends_and_factors(dict(loops), movable, PLAIN_KERNELS)
        if len(alone) == 1:
            return alone
    return with_addends_and_factors(chained(loops, movable), movable, PLAIN_KERNELS | LINKABLE)


def only_step(loops: Loops, movable: set[Value], value: Value) -> Step | None:
    return loops[value][0] if value in movable and len(loops[value]) == 1 else None


def chain_length(loops: Loops, movable: set[Value], value: Value) -> int:
    """Of the chain that makes the value, or 0 if no step can continue that."""
    if value not in movable or loops[value][-1].kernel not in LINKABLE:
        return 0
    return len(loops[value]) if len(loops[value]) < MAX_LINKS else 0


def with_product(loops: Loops, movable: set[Value], step: Step) -> Step:
    """A lone multiplication joins the addition or subtraction whose second source it is."""
    if step.kernel in ("add", "subtract"):
        product = only_step(loops, movable, step.sources[1])
        if product and product.kernel == "multiply":
            del loops[step.sources[1]]
            return Step(f"{step.kernel}_product", (step.sources[0], *product.sources))
    return step


def chained(loops: Loops, movable: set[Value]) -> Loops:
    """Each cheap step continues the longest chain among its sources."""
    length_of = partial(chain_length, loops, movable)
    for value in list(loops):
        (step,) = loops[value]
        kernel, sources = step.kernel, list(step.sources)
        if kernel not in LINKABLE:
            continue
        if kernel in COMMUTATIVE:
            sources.sort(key=length_of, reverse=True)
        lengths = {k: length_of(source) for k, source in enumerate(sources) if (kernel, k) in LINKS}
        position = max(lengths, key=lengths.__getitem__)
        before: Sequence[Step] = ()
        if lengths[position]:
            before, sources[position] = loops.pop(sources[position]), PREVIOUS
        link = step._replace(sources=tuple(sources))
        if kernel == "add" and before and before[-1].kernel == "multiply":
            *before, product = before
            link = Step("product_plus", (*product.sources, sources[1]))
        elif not position:
            link = with_product(loops, movable, link)
        loops[value] = (*before, link)
    return loops


def with_addends_and_factors(loops: Loops, movable: set[Value], excepted: set[str]) -> Loops:
    """A lone addition joins the kernel after it; a multiplication or division, the one before."""

    def takes_factor(step: Step | None) -> TypeGuard[Step]:
        if step is None or step.kernel in excepted:
            return False
        return len(step.sources) == 1 and step.factor is None

    for value in list(loops):
        step, *more = loops[value]
        if more:
            continue
        if step.kernel == "multiply":
            for own, other in (step.sources, step.sources[::-1]):
                before = only_step(loops, movable, own)
                if takes_factor(before):
                    del loops[own]
                    loops[value] = (before._replace(factor=other),)
                    break
        elif (
            step.kernel == "divide"
            and takes_factor(before := only_step(loops, movable, step.sources[0]))
            and before.kernel in COSTLY_KERNELS
        ):
            del loops[step.sources[0]]
            loops[value] = (before._replace(factor=step.sources[1], divides=True),)
        elif len(step.sources) < 3 and step.kernel not in excepted:
            before = only_step(loops, movable, step.sources[-1])
            if before and before.kernel == "add" and before.addend is None:
                del loops[step.sources[-1]]
                sources = (*step.sources[:-1], before.sources[0])
                loops[value] = (step._replace(sources=sources, addend=before.sources[1]),)
    return loops
