"""Cuts a graph into passes. A pass is one program, over one shape, in one precision."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from .._core import MAX_ARRAYS_OF_A_KIND, Format, Pass, Plan
from .assembly import assemble
from .graph import ALIAS, CAST, CONSTANT, ROUND, SUM, Graph, Site, Value

Group: TypeAlias = list[Value]  # the steps of a pass, in order


class Result(NamedTuple):
    value: Value
    site: Site
    overwrites: Value | None = None  # the input in whose memory it goes
    waits: bool = False  # since another input overlaps that one


class Output(NamedTuple):
    array: int  # the plan's arrays are the inputs, then the results, then the temporaries
    format: Format
    form: int


def plan(g: Graph, results: Sequence[Result]) -> Plan:
    results = with_steps_of_their_own(g, results)
    readers = readers_of(g, results)
    stores = {result.value for result in results if result.overwrites is not None}
    wanted = {result.value for result in results}
    groups = joined(g, as_late_as_possible(g, readers, stores))
    groups = [part for group in groups for part in within_limits(g, group, readers, wanted)]
    return with_arrays(g, groups, results)


def with_steps_of_their_own(g: Graph, results: Sequence[Result]) -> list[Result]:
    taken, own = set(), []
    for result in results:
        if result.value in taken or not g.nodes[result.value].sources:
            result = result._replace(value=g.separate(result.value, result.site))
        taken.add(result.value)
        own.append(result)
    return own


def readers_of(g: Graph, results: Sequence[Result]) -> dict[Value, list[Value]]:
    """For each value that the results need."""
    readers: dict[Value, list[Value]] = {result.value: [] for result in results}
    for value in range(max(readers), -1, -1):
        for source in g.nodes[value].sources if value in readers else ():
            readers.setdefault(source, []).append(value)
    return readers


def needs_storing(g: Graph, value: Value) -> bool:
    """Whether a register does not hold the value itself."""
    return g.nodes[value].kernel in (ROUND, SUM)


def can_share_a_pass(g: Graph, source: Value, reader: Value) -> bool:
    return g.nodes[source].site.loop == g.nodes[reader].site.loop and not needs_storing(g, source)


def as_late_as_possible(
    g: Graph, readers: dict[Value, list[Value]], stores: set[Value]
) -> list[Group]:
    """So a large step waits for the small ones that it will be combined with. Among passes that
    could run in any order, those go last that overwrite an input."""
    lead: dict[Value, int] = {}  # how many passes must follow the step's own
    groups = defaultdict(list)
    for value in sorted(readers, reverse=True):
        if g.nodes[value].sources:
            leads = [lead[r] + (not can_share_a_pass(g, value, r)) for r in readers[value]]
            lead[value] = max(leads, default=0)
            groups[lead[value], g.nodes[value].site.loop].append(value)
    return sorted(
        (group[::-1] for group in groups.values()),
        key=lambda group: (-lead[group[0]], not stores.isdisjoint(group)),
    )


def joined(g: Graph, groups: list[Group]) -> list[Group]:
    """A pass joins the last one like it, if it needs nothing that is made in between."""
    passes: list[Group] = []
    made_in: dict[Value, int] = {}
    latest: dict[object, int] = {}
    for group in groups:
        loop = g.nodes[group[0]].site.loop
        sources = {s for value in group for s in g.nodes[value].sources if s in made_in}
        earliest = max(
            (made_in[s] + (not can_share_a_pass(g, s, group[0])) for s in sources), default=0
        )
        if latest.get(loop, -1) < earliest:
            latest[loop] = len(passes)
            passes.append([])
        passes[latest[loop]] += group
        made_in |= dict.fromkeys(group, latest[loop])
    return [sorted(group) for group in passes]


def inputs_of(g: Graph, group: Group) -> list[Value]:
    sources = {source for value in group for source in g.nodes[value].sources}
    return sorted(s for s in sources.difference(group) if g.nodes[s].kernel != CONSTANT)


def read_later(group: Group, readers: dict[Value, list[Value]]) -> list[Value]:
    members = set(group)
    return [value for value in group if not members.issuperset(readers[value])]


def within_limits(
    g: Graph, group: Group, readers: dict[Value, list[Value]], results: set[Value]
) -> Iterator[Group]:
    outputs = len(read_later(group, readers)) + len(results.intersection(group))
    if max(len(inputs_of(g, group)), outputs) <= MAX_ARRAYS_OF_A_KIND:
        yield group
        return
    for half in (group[: len(group) // 2], group[len(group) // 2 :]):
        yield from within_limits(g, half, readers, results)


def lossless_format(g: Graph, value: Value) -> Format:
    """A 16-bit value goes from one pass to the next unrounded."""
    site = g.nodes[value].site
    return site.format if needs_storing(g, value) or site.format >= Format.BOOL else site.computing


def with_arrays(g: Graph, groups: list[Group], results: list[Result]) -> Plan:
    """A result that cannot overwrite its input yet is kept, and copied there at the end."""
    last_read = {value: k for k, group in enumerate(groups) for value in inputs_of(g, group)}
    made_in = {value: k for k, group in enumerate(groups) for value in group}
    outputs: dict[Value, list[Output]] = defaultdict(list)
    homes = {value: value for value in range(g.input_count)}  # where later passes find a value
    copies = []
    for array, (value, site, overwritten, waits) in enumerate(results, g.input_count):
        output = Output(array, site.format, site.form)
        if overwritten is not None:
            if waits or last_read.get(overwritten, 0) > made_in[value]:
                copy = g.separate(value, site._replace(computing=g.nodes[value].site.computing))
                stored = [(copy, output._replace(array=overwritten))]
                copies.append(pass_of(g, [copy], {value: array}, stored, []))
            else:
                output = output._replace(array=overwritten)
        outputs[value].append(output)
        if site.format == lossless_format(g, value):
            homes[value] = output.array

    array_count, temporaries = g.input_count + len(results), defaultdict(list)
    for value in sorted(last_read.keys() - homes.keys()):
        form = g.nodes[value].site.form
        outputs[value].append(Output(array_count, lossless_format(g, value), form))
        homes[value] = array_count
        temporaries[last_read[value]].append(array_count)
        array_count += 1

    passes = []
    for k, group in enumerate(groups):
        stored = [(value, output) for value in group for output in outputs[value]]
        passes.append(pass_of(g, group, homes, stored, temporaries[k]))
    return Plan(passes + copies, array_count)


def pass_of(
    g: Graph,
    group: Group,
    homes: dict[Value, int],
    stored: list[tuple[Value, Output]],
    finished_with: list[int],
) -> Pass:
    inputs = inputs_of(g, group)
    program = Graph(len(inputs))
    values = {value: k for k, value in enumerate(inputs)}
    for value in group:
        node = g.nodes[value]
        sources = [
            values[s] if s in values else program.repeat(g.nodes[s], []) for s in node.sources
        ]
        as_it_is = node.kernel in (CAST, ROUND, SUM)
        values[value] = program.repeat(node._replace(kernel=ALIAS) if as_it_is else node, sources)
    shape, computing = g.nodes[group[0]].site.loop
    return Pass(
        assemble(program, [values[value] for value, _ in stored]),
        shape,
        computing,
        [homes[value] for value in inputs],
        [output for _, output in stored],
        finished_with,
    )
