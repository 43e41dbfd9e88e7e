"""From a graph to a register program: drop what is unused, merge steps, and assign registers."""

from collections.abc import Sequence
from typing import Any

from .._core import PREVIOUS, Program
from .graph import ALIAS, CONSTANT, Graph, Value
from .merging import Loops, Step, cheapest_step, merged


def assemble(g: Graph, results: Sequence[Value]) -> Program:
    steps, results = needed_steps(g, results)
    return with_registers(g, merged(steps, results), results)


def needed_steps(g: Graph, results: Sequence[Value]) -> tuple[dict[Value, Step], list[Value]]:
    """By the value that each makes, in order. Every result is then made by a step."""
    real: list[Value] = []
    for value, node in enumerate(g.nodes):
        real.append(real[node.sources[0]] if node.kernel == ALIAS else value)
    results = [
        real[v] if g.nodes[real[v]].sources else g.apply("identity", real[v]) for v in results
    ]
    needed, steps = set(results), {}
    for value in range(max(results), g.input_count - 1, -1):
        node = g.nodes[value]
        if value in needed and node.sources:
            steps[value] = cheapest_step(g, node, tuple([real[v] for v in node.sources]))
            needed.update(steps[value].sources)
    return dict(reversed(steps.items())), results


def with_registers(g: Graph, loops: Loops, results: list[Value]) -> Program:
    """A register is free again after its value's last use. The latest to be freed is the first to
    be taken, being the likeliest to be in the cache."""
    slots: dict[Value | None, Any] = {None: None, PREVIOUS: PREVIOUS}
    reads = {
        value: {v: None for s in steps for v in (*s.sources, s.addend, s.factor) if v not in slots}
        for value, steps in loops.items()
    }
    last_use: dict[Any, Value | None] = {read: value for value in loops for read in reads[value]}
    last_use |= dict.fromkeys(results)
    constants = [value for value in last_use if g.nodes[value].kernel == CONSTANT]
    slots |= {value: slot for slot, value in enumerate([*range(g.input_count), *constants])}
    first_register = end = g.input_count + len(constants)
    free, listing = [], []
    for value, steps in loops.items():
        free += [slots[read] for read in reads[value] if last_use[read] == value and read in loops]
        if not free:
            free.append(end)
            end += 1
        slots[value] = free.pop()
        for k, (kernel, sources, setting, addend, factor, divides) in enumerate(steps, 1):
            target = slots[value] if k == len(steps) else PREVIOUS
            listing.append(
                (
                    kernel,
                    [slots[v] for v in sources],
                    slots[addend],
                    slots[factor],
                    divides,
                    target,
                    setting,
                )
            )
    numbers = [g.nodes[value].number for value in constants]
    outputs = [slots[value] for value in results]
    return Program(g.input_count, numbers, end - first_register, listing, outputs)
