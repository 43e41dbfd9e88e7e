"""Cuts a region of a graph into stages. A stage is a row op, or a program over one shape in one
precision."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from .._core import MAX_ARRAYS_OF_A_KIND
from .graph import CONSTANT, RESHAPE, ROUND, Graph, Value

Group: TypeAlias = list[Value]  # the steps of a stage, in order
Readers: TypeAlias = dict[Value, list[Value]]


def stages_of(
    g: Graph, values: list[Value], readers: Readers, results: set[Value], stores: set[Value]
) -> list[Group]:
    groups = joined(g, as_late_as_possible(g, values, readers, stores))
    groups = [group for group in groups if g.nodes[group[0]].kernel != RESHAPE]
    return [part for group in groups for part in within_limits(g, group, readers, results)]


def kind_of(g: Graph, value: Value) -> object:
    """What the steps of a stage have in common."""
    return g.nodes[value].site.loop if g.nodes[value].is_a_step else value


def can_share_a_stage(g: Graph, source: Value, reader: Value) -> bool:
    """Not if the source is rounded, as that happens when it is stored."""
    return kind_of(g, source) == kind_of(g, reader) and g.nodes[source].kernel != ROUND


def as_late_as_possible(
    g: Graph, values: list[Value], readers: Readers, stores: set[Value]
) -> list[Group]:
    """So a large step waits for the small ones that it will be combined with. Among stages that
    could run in any order, those go last that overwrite an input."""
    lead: dict[Value, int] = {}  # how many stages must follow the step's own
    groups = defaultdict(list)
    for value in reversed(values):
        leads = (
            lead[r] + (not can_share_a_stage(g, value, r)) for r in readers[value] if r in lead
        )
        lead[value] = max(leads, default=0)
        groups[lead[value], kind_of(g, value)].append(value)
    return sorted(
        (group[::-1] for group in groups.values()),
        key=lambda group: (-lead[group[0]], not stores.isdisjoint(group)),
    )


def joined(g: Graph, groups: list[Group]) -> list[Group]:
    """A stage joins the last one like it, if it needs nothing that is made in between."""
    stages: list[Group] = []
    made_in: dict[Value, int] = {}
    latest: dict[object, int] = {}
    for group in groups:
        kind = kind_of(g, group[0])
        sources = {s for value in group for s in g.nodes[value].sources if s in made_in}
        earliest = max(
            (made_in[s] + (not can_share_a_stage(g, s, group[0])) for s in sources), default=0
        )
        if latest.get(kind, -1) < earliest:
            latest[kind] = len(stages)
            stages.append([])
        stages[latest[kind]] += group
        made_in |= dict.fromkeys(group, latest[kind])
    return [sorted(group) for group in stages]


def inputs_of(g: Graph, group: Group) -> list[Value]:
    sources = {source for value in group for source in g.nodes[value].sources}
    return sorted(s for s in sources.difference(group) if g.nodes[s].kernel != CONSTANT)


def within_limits(g: Graph, group: Group, readers: Readers, results: set[Value]) -> Iterator[Group]:
    members = set(group)
    read_later = sum(not members.issuperset(readers[value]) for value in group)
    if max(len(inputs_of(g, group)), read_later + len(results & members)) <= MAX_ARRAYS_OF_A_KIND:
        yield group
        return
    for half in (group[: len(group) // 2], group[len(group) // 2 :]):
        yield from within_limits(g, half, readers, results)
