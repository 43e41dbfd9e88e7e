"""A function's steps with no values, for the export and for the registry's composites."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core import StandIn, Tape, is_real_scalar
from .._graphs.graph import Node, Value
from .._graphs.pages import read, with_numbers
from .._graphs.programs import Replay
from .calls import strictly
from .journal import Journal, Record
from .watching import Handover


class Trace(NamedTuple):
    nodes: list[Node]  # the inputs first
    inputs: list[int | np.ndarray[Any, Any]]  # each a parameter's position, or a captured array
    results: list[Value]
    returns_tuple: bool
    ranks: list[int]  # of the nodes


class OnePage(Journal):
    def record(self, record: Record, is_computed: bool) -> None:
        self.page = record


def required_by(body: Callable[..., Any]) -> list[inspect.Parameter]:
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    declared = inspect.signature(body).parameters.values()
    return [p for p in declared if p.default is p.empty and p.kind not in variadic]


def trace(body: Callable[..., Any], name: str, dtype: np.dtype[Any], rank: int = 1) -> Trace:
    """The parameters with no default are arrays of one shape, of this dtype and rank."""
    tape, required = Tape(), required_by(body)
    tape.is_symbolic, tape.journal = True, (journal := OnePage(name, tape))
    # Of one element, they broadcast with whatever the body has captured.
    arguments = [tape.argument(np.zeros((1,) * rank, dtype)) for _ in required]
    try:
        with strictly(tape, name):
            copies = {p: x.copy() for p, x in zip(required, arguments, strict=True)}
            given = [x for p, x in copies.items() if p.kind != p.KEYWORD_ONLY]
            returned = body(
                *given, **{p.name: x for p, x in copies.items() if p.kind == p.KEYWORD_ONLY}
            )
            returns_tuple = isinstance(returned, tuple)
            results = [
                as_result(r, arguments, tape) for r in (returned if returns_tuple else [returned])
            ]
            tape.flush_all_but(1 << 30)
    finally:
        tape.close(False)

    page = journal.page
    g, found, _ = read(page.key)
    numbers, positions = (
        memoryview(page.numbers).cast("d"),
        {id(x): k for k, x in enumerate(arguments)},
    )
    values = {id(x): result.value for x, result in zip(page.results, found, strict=True)}
    return Trace(
        [with_numbers(node, numbers) for node in g.nodes],
        [positions.get(id(x), x._array) for x in page.places],
        [values[id(result)] for result in results],
        returns_tuple,
        [len(g.lengths_of(value)) for value in range(len(g.nodes))],
    )


def as_result(result: Any, arguments: list[StandIn], tape: Tape) -> Any:
    if type(result) is StandIn:
        return result if result._array is None and result._root is result else result.copy("K")
    if not (arguments and is_real_scalar(result)):
        tape.watcher.on_handover(
            Handover(f"the result {result!r:.60}", "return an array, or a tuple of them")
        )
    return np.full_like(arguments[0], result)


def formula_of(body: Callable[[Any], Any]) -> Replay:
    """For a function of one array that keeps its dtype, so that one formula serves them all."""
    nodes, _, (result,), *_ = trace(body, "a composite", np.dtype(np.float64))
    return Replay(tuple(nodes[1:]), result)
