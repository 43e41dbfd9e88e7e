"""From a graph to a register program: drop what is unused, merge steps, and assign registers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._core import Program
from .graph import ALIAS, CONSTANT, Graph, Setting, Value


@dataclass(slots=True)
class Step:
    """kernel(sources) * factor, with the addend added to the last source."""

    kernel: str
    sources: tuple[Value, ...]
    setting: Setting = None
    addend: Value | None = None
    factor: Value | None = None

    def reads(self) -> list[Value]:
        return [*self.sources, *(v for v in (self.addend, self.factor) if v is not None)]

    def is_bare(self, kernel: str) -> bool:
        return self.kernel == kernel and self.addend is None


def assemble(g: Graph, results: Sequence[Value]) -> Program:
    steps, results = needed_steps(g, results)
    merge_steps(steps, results)
    return with_registers(g, steps, results)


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
        kernel, sources, setting, _ = g.nodes[value]
        if value in needed and sources:
            steps[value] = Step(kernel, tuple([real[source] for source in sources]), setting)
            needed.update(steps[value].sources)
    return dict(reversed(steps.items())), results


def merge_steps(steps: dict[Value, Step], results: list[Value]) -> None:
    """An addition moves into the loop of the kernel that follows it, and a multiplication into
    that of the kernel before it, if nothing else needs the value between. No bit changes."""
    uses = Counter(results)
    uses.update(value for step in steps.values() for value in step.sources)

    def feeding_only_one(value: Value) -> Step | None:
        return steps.get(value) if uses[value] == 1 else None

    for value, step in list(steps.items()):
        if step.kernel == "multiply":
            for own, other in (step.sources, step.sources[::-1]):
                before = feeding_only_one(own)
                if before and len(before.sources) == 1 and before.factor is None:
                    steps[value] = steps.pop(own)
                    before.factor = other
                    break
        elif len(step.sources) < 3:
            before = feeding_only_one(step.sources[-1])
            if before and before.is_bare("add"):
                del steps[step.sources[-1]]
                step.sources, step.addend = (
                    (*step.sources[:-1], before.sources[0]),
                    before.sources[1],
                )


def with_registers(g: Graph, steps: dict[Value, Step], results: list[Value]) -> Program:
    """A register is free again after its value's last use. The latest to be freed is the first to
    be taken, being the likeliest to be in the cache."""
    last_use = {read: value for value, step in steps.items() for read in step.reads()}
    last_use |= dict.fromkeys(results, -1)
    constants = [value for value in last_use if g.nodes[value].kernel == CONSTANT]
    slots: dict[Value | None, Any] = {None: None}
    slots |= {value: slot for slot, value in enumerate([*range(g.input_count), *constants])}
    first_register = end = g.input_count + len(constants)
    free, listing = [], []
    for value, step in steps.items():
        free += [
            slots[v] for v in dict.fromkeys(step.reads()) if last_use[v] == value and v in steps
        ]
        if not free:
            free.append(end)
            end += 1
        slots[value] = free.pop()
        sources = [slots[source] for source in step.sources]
        listing.append(
            (
                step.kernel,
                sources,
                slots[step.addend],
                slots[step.factor],
                slots[value],
                step.setting,
            )
        )
    numbers = [g.nodes[value].number for value in constants]
    return Program(
        g.input_count, numbers, end - first_register, listing, [slots[v] for v in results]
    )
