"""From a graph to a plan: passes of stages, and the array that holds each value between them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._core import MAX_LOCALS, MAX_STAGES, Format, Pass, Plan, Program, Stage
from .assembly import assemble
from .graph import (
    ALIAS,
    CAST,
    CONSTANT,
    ROUND,
    STOP,
    Axes,
    Graph,
    Node,
    Result,
    Site,
    Value,
    long_axes,
)
from .stages import Group, Readers, inputs_of, stages_of
from .sweeps import Sweep, regions_of, shape_of

NONE = -1
MASKED = ("softmax", "log_softmax", "logsumexp")  # their second operand is a mask


class Home(NamedTuple):
    """An array. A plan's are the inputs, then the results, then the temporaries."""

    array: int  # or NONE for a local one, which exists for one box of a pass at a time
    site: Site  # what it is like
    local: int = 0  # its number in the pass, from 1


class Port(NamedTuple):
    """An array as a stage reads or writes it."""

    array: int = NONE  # with no local one either, it is absent
    local: int = 0
    format: int = NONE  # to which an output is rounded; by default an input's own
    form: int = 0  # in which an output is allocated
    per_row: bool = False
    # For each axis of the pass, the array's own that lies on it, or 0. Both are counted from the
    # end, the array's from 1. By default it broadcasts.
    axes: list[int] | None = None


class Draft(NamedTuple):
    """A pass."""

    groups: list[Group]
    sweep: Sweep | None


def plan(g: Graph, results: Sequence[Result]) -> Plan:
    regions, results = regions_of(g, with_steps_of_their_own(g, results))
    readers: Readers = defaultdict(list)
    for value in (value for region in regions for value in region.values):
        for source in g.nodes[value].sources:
            readers[source].append(value)
    wanted = {result.value for result in results}
    stores = {result.value for result in results if result.overwrites is not None}
    drafts = [
        draft
        for values, sweep in regions
        for draft in drafts_of(g, stages_of(g, values, readers, wanted, stores), readers, sweep)
    ]
    return Housing(g, drafts, results).plan()


def lossless_format(g: Graph, value: Value) -> Format:
    """A 16-bit value goes from one pass to the next unrounded."""
    node = g.nodes[value]
    is_exact = node.kernel == ROUND or node.site.format >= Format.BOOL
    return node.site.format if is_exact else node.site.computing


def has_flags(g: Graph, node: Node) -> bool:
    """Whether it has a mask of bools, which stand for 0 and -inf."""
    takes_mask = node.kernel.startswith(MASKED)
    return takes_mask and g.nodes[node.sources[1]].site.format == Format.BOOL


def with_steps_of_their_own(g: Graph, results: Sequence[Result]) -> list[Result]:
    """A row op has one output, so it is a result only if that loses nothing or has no reader."""
    needed = g.needed_by(result.value for result in results)
    read = {
        g.holder_of(s)
        for value in needed
        if g.holder_of(value) == value
        for s in g.nodes[value].sources
    }
    taken, own = set(), []
    for result in results:
        value = g.holder_of(result.value)
        node = g.nodes[value]
        is_lossy = result.site.format != lossless_format(g, value)
        is_lossy &= value in read or sum(g.holder_of(r.value) == value for r in results) > 1
        if value in taken or not node.sources or (node.rows and is_lossy):
            computing = node.site.computing if node.sources else result.site.computing
            computing = (
                Format.FLOAT64 if node.rows and node.site.format > Format.BOOL else computing
            )
            value = g.append(
                Node(CAST, (result.value,), site=result.site._replace(computing=computing))
            )
        taken.add(value)
        own.append(result._replace(value=value))
    return own


def drafts_of(
    g: Graph, groups: list[Group], readers: Readers, sweep: Sweep | None
) -> Iterator[Draft]:
    draft, outputs = Draft([], sweep), 0
    for group in groups:
        count = sum(not set(group).issuperset(readers[value]) for value in group)
        is_full = len(draft.groups) == MAX_STAGES or outputs + count > MAX_LOCALS
        shapes = {g.nodes[own[0]].site.shape for own in [group, *draft.groups[-1:]]}
        if draft.groups and (is_full or (sweep is None and len(shapes) > 1)):
            yield draft
            draft, outputs = Draft([], sweep), 0
        draft.groups.append(group)
        outputs += count
    if draft.groups:
        yield draft


class Housing:
    """Finds a home for each value that leaves its stage."""

    def __init__(self, g: Graph, drafts: list[Draft], results: list[Result]) -> None:
        self.g, self.drafts = g, drafts
        self.array_count = g.input_count + len(results)
        # Times are a pass's number, and a stage's within it.
        self.made_at: dict[Value, tuple[int, int]] = {}
        self.last_read: dict[Value, tuple[int, int]] = {}
        for k, draft in enumerate(drafts):
            for stage, group in enumerate(draft.groups):
                self.made_at |= dict.fromkeys(group, (k, stage))
                self.last_read |= dict.fromkeys(map(g.holder_of, inputs_of(g, group)), (k, stage))
        self.homes = {value: Home(value, g.nodes[value].site) for value in range(g.input_count)}
        self.outputs: dict[Value, list[Home]] = defaultdict(list)
        self.finished_with: dict[int, list[int]] = defaultdict(list)
        self.copies: list[Pass] = []
        for array, result in enumerate(results, g.input_count):
            self.house_result(array, result)
        self.house_the_rest()

    def house_result(self, array: int, result: Result) -> None:
        """One that cannot overwrite its input yet is kept, and copied there at the end."""
        value, site, overwritten, waits = result
        home = Home(array, site)
        if overwritten is not None and (waits or self.is_still_read(overwritten, value)):
            self.copies.append(copying_pass(home, overwritten, self.g.nodes[value].site.computing))
        elif overwritten is not None:
            home = Home(overwritten, site)
        self.outputs[value].append(home)
        if site.format == lossless_format(self.g, value):
            self.homes[value] = home

    def is_still_read(self, array: Value, value: Value) -> bool:
        """After the value is made, or for another box."""
        g, (k, stage) = self.g, self.made_at[value]
        groups, sweep = self.drafts[k]
        if self.last_read.get(array, (0, 0)) > (k, stage):
            return True
        return sweep is not None and any(
            not sweep.lines_up(source, g.nodes[group[0]])
            for group in groups
            for source in inputs_of(g, group)
            if g.holder_of(source) == array
        )

    def house_the_rest(self) -> None:
        g = self.g
        masks = {g.holder_of(node.sources[1]) for node in g.nodes if has_flags(g, node)}
        tenants: dict[int, list[Value]] = defaultdict(list)  # of each pass's local arrays
        homeless = self.last_read.keys() - self.homes.keys()
        for value in sorted(homeless, key=self.made_at.__getitem__):
            node, k, last = g.nodes[value], self.made_at[value][0], self.last_read[value][0]
            site, sweep = node.site._replace(format=lossless_format(g, value)), self.drafts[k].sweep
            if last != k:
                home = Home(self.array_count, site)
                self.finished_with[last].append(self.array_count)
                self.array_count += 1
            else:
                if node.kernel != ROUND and value not in masks:
                    site = site._replace(format=site.computing)
                home = Home(NONE, site, self.local_for(value, site, sweep, tenants[k]))
            self.homes[value] = home
            self.outputs[value].append(home)

    def local_for(self, value: Value, site: Site, sweep: Sweep | None, tenants: list[Value]) -> int:
        """One of its kind is used again once its tenant has been read, by a program at once."""
        k, stage = self.made_at[value]
        for number, tenant in enumerate(tenants, 1):
            own = self.homes[tenant].site
            is_alike = not sweep or sweep.is_per_row(own.shape) == sweep.is_per_row(site.shape)
            is_free = self.last_read[tenant] < (k, stage + self.g.nodes[value].is_a_step)
            if own.format == site.format and is_alike and is_free:
                tenants[number - 1] = value
                return number
        tenants.append(value)
        return len(tenants)

    def plan(self) -> Plan:
        passes = []
        for k, (groups, sweep) in enumerate(self.drafts):
            if sweep is None or not (len(groups) > 1 or self.g.nodes[groups[0][0]].rows):
                shape = self.g.nodes[groups[0][0]].site.shape
                sweep = Sweep(self.g, shape, ()) if self.g.shapes else None
            stages = [self.stage_of(group, sweep) for group in groups]
            shape, whole = (sweep.shape, sweep.whole) if sweep else (shape, ())
            passes.append(Pass(stages, shape, whole, self.finished_with[k]))
        return Plan(passes + self.copies, self.array_count)

    def port(self, value: Value, home: Home, shape: int, sweep: Sweep | None) -> Port:
        """For a value that is broadcast to this shape."""
        port = Port(home.array, home.local, home.site.format, home.site.form)
        if sweep is None:
            return port
        if home.local:
            return port._replace(per_row=sweep.is_per_row(home.site.shape))
        own = self.g.shapes[home.site.shape]
        axes = [0] * len(sweep.lengths)
        walked: Axes = sweep.axes_of(self.g.nodes[value].site.shape, shape)
        for axis, own_axis in zip(walked, long_axes(own), strict=True):
            axes[-1 - axis] = len(own) - own_axis
        return port._replace(axes=axes)

    def input_port(self, value: Value, shape: int, sweep: Sweep | None) -> Port:
        if self.g.nodes[value].kernel == CONSTANT:
            return Port(format=Format.FLOAT64)
        port = self.port(value, self.homes[self.g.holder_of(value)], shape, sweep)
        return port if port.local else port._replace(format=NONE)

    def stage_of(self, group: Group, sweep: Sweep | None) -> Stage:
        g, first = self.g, self.g.nodes[group[0]]
        shape, computing = shape_of(first), first.site.computing
        sources = list(first.sources) if first.rows else inputs_of(g, group)
        stored = [(value, home) for value in group for home in self.outputs[value]]
        inputs = [self.input_port(source, shape, sweep) for source in sources]
        outputs = [self.port(value, home, shape, sweep) for value, home in stored]
        per_row = sweep is not None and sweep.is_per_row(shape)
        if not (first.rows and sweep):
            program = program_for(g, group, sources, [value for value, _ in stored])
            return Stage(program, computing, inputs, outputs, per_row)
        if has_flags(g, first):
            inputs[1] = inputs[1]._replace(format=Format.KEEP)
        outputs = [port._replace(per_row=first.rows.reduces) for port in outputs]
        axes = sweep.translated(shape, first.rows.axes)
        return Stage(first.kernel, computing, inputs, outputs, per_row, axes, first.setting or ())


def program_for(g: Graph, group: Group, inputs: list[Value], outputs: list[Value]) -> Program:
    program = Graph(len(inputs))
    values = {value: k for k, value in enumerate(inputs)}
    for value in group:
        node = g.nodes[value]
        sources = [
            values[s] if s in values else program.repeat(g.nodes[s], []) for s in node.sources
        ]
        as_it_is = node.kernel in (CAST, ROUND, STOP)
        values[value] = program.repeat(node._replace(kernel=ALIAS) if as_it_is else node, sources)
    return assemble(program, [values[value] for value in outputs])


def copying_pass(home: Home, target: int, computing: Format) -> Pass:
    ports = [Port(home.array)], [Port(target, format=home.site.format)]
    return Pass([Stage(assemble(Graph(1), [0]), computing, *ports, False)], home.site.shape, (), [])
