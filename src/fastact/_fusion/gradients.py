"""`f.grad`."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._calls.call import Call, check_apart
from .._calls.libraries import array_in, dtype_of
from .._calls.libraries.kinds import Kind, kind_of
from .._calls.shapes import check_fits
from .._core import (
    Role,
    StandIn,
    Tape,
    check_out,
    common_dtype,
    entered,
    finish,
    is_real_scalar,
)
from .arguments import Request, is_array, is_number
from .calls import copied_to, outs_in, strictly
from .deferred import Deferred, is_deferred, standing_for
from .handovers import hand_over, is_visitor
from .journal import Journal
from .recipes import Elementwise, Recipe
from .shadows import Spot
from .terms import Term, recipe_of
from .visitors import visitors_of
from .watching import Handover


def gradient(f: Any, dy: Any, given: tuple[Any, ...], named: dict[str, Any], wrt: Any) -> Any:
    arguments = dy, *given, *named.values()
    if any(is_visitor(a) or (type(a) is StandIn and a._tape.is_open) for a in arguments):
        handover = Handover(f"{f._name}.grad, which is not one of the elementwise functions")
        return hand_over(handover, functools.partial(f.grad, wrt=wrt), (dy, *given), named)
    out = named.pop("out", None) if "out" not in f._signature.parameters else None
    request = Request(f, given, named, wrt)
    outs = outs_in(request.name, out, len(request.wanted), request.returns_tuple)
    arrays = [*request.values.values(), *(dy if type(dy) is tuple else [dy]), *outs]
    if any(kind_of(a) not in (None, Kind.OTHER, Kind.TENSOR, Kind.STAND_IN) for a in arrays):
        gradients = of_containers(request, dy, outs)
    else:
        gradients = of_arrays(request, dy, outs)
    return tuple(gradients) if request.returns_tuple else gradients[0]


def of_arrays(request: Request, dy: Any, outs: tuple[Any, ...]) -> list[Any]:
    name, tape = request.name, Tape()
    journal = tape.journal = Journal(name, tape)
    try:
        wanted = {a.key: variable(tape, name, request.values[a.key]) for a in request.wanted}
        for x, out in zip(wanted.values(), outs, strict=True):
            if type(out) is np.ndarray:
                check_out(name, x.dtype, out)
                check_fits(name, "the result", x.shape, "out", out.shape)
        check_apart(name, tuple(out if type(out) is np.ndarray else None for out in outs))
        values = {
            key: wanted[key] if key in wanted else constant(tape, name, value)
            for key, value in request.values.items()
        }
        for x in values.values():
            if type(x) is StandIn:
                journal.freeze(x)
        try:
            with strictly(tape, name, request.f._is_strict):
                seeds = [
                    (result.copy("K"), checked_dy(name, own_dy, result))
                    for result, own_dy in paired(name, request.run(values), dy)
                    if type(result) is StandIn and result._tape is tape and result._has_gradient
                ]
        finally:
            journal.check()
        for result, own_dy in seeds:
            journal.shadows.add(Spot(result), own_dy)
        tape.flush_all_but(len(seeds))
    finally:
        finish(tape)
    pairs = list(zip(wanted.values(), outs, strict=True))
    journal.go_back({id(x): out for x, out in pairs if is_like(out, x)})
    gradients = [compact(journal.shadows.pop(x), out) for x, out in pairs]
    if any(out is not None and out is not g for g, out in zip(gradients, outs, strict=True)):
        return list(copied_to(name, gradients, outs))
    return [g if g is out or g.ndim else g[()] for g, out in zip(gradients, outs, strict=True)]


def compact(gradient: Any, out: Any) -> Any:
    return gradient if gradient is out or gradient.base is None else gradient.copy("K")


def is_like(out: Any, x: StandIn) -> bool:
    return (
        type(out) is np.ndarray
        and (out.shape, out.dtype) == (x._array.shape, x.dtype)
        and 0 not in out.strides
    )


def variable(tape: Tape, name: str, value: Any) -> StandIn:
    """An argument whose gradient is wanted."""
    array = value if type(value) is np.ndarray else array_in(name, value, Role.DATA)
    is_exact = common_dtype(name, [array.dtype]).kind in "biu"
    x = tape.argument(array.astype(float) if is_exact else array)
    x._is_active, x._is_scalar = True, is_number(value)
    x._is_weak = x._is_scalar and not isinstance(value, np.generic)
    return x


def constant(tape: Tape, name: str, value: Any) -> Any:
    is_foreign = is_array(value) and type(value) not in (np.ndarray, list, tuple, StandIn)
    return entered(tape, array_in(name, value, Role.DATA) if is_foreign else value, False)


def paired(name: str, result: Any, dy: Any) -> Iterator[tuple[Any, Any]]:
    """dy has the structure of the result."""
    if isinstance(result, dict):
        if not isinstance(dy, dict) or dy.keys() != result.keys():
            raise TypeError(f"{name}: dy must be a dict with the result's keys, {list(result)}")
        for key in result:
            yield from paired(name, result[key], dy[key])
    elif isinstance(result, tuple | list) and not is_visitor(result):
        if not isinstance(dy, tuple | list) or len(dy) != len(result):
            raise TypeError(f"{name}: dy must be a tuple of {len(result)}, one for each result")
        for pair in zip(result, dy, strict=True):
            yield from paired(name, *pair)
    elif (
        isinstance(result, np.ndarray | np.generic) or is_real_scalar(result) or is_visitor(result)
    ):
        yield result, dy
    else:
        raise TypeError(
            f"{name}: the result must be made of arrays and numbers, not {type(result).__name__}"
        )


def checked_dy(name: str, dy: Any, result: StandIn) -> Any:
    array = dy if type(dy) is np.ndarray else array_in(name, dy, Role.DY)
    common_dtype(name, [array.dtype])
    check_fits(name, "dy", array.shape, "the result", result.shape)
    return array


def recipe_for(
    name: str, run: Callable[[list[Deferred]], Any], dtypes: list[Any], arrays: list[Any]
) -> Recipe:
    """What a body does to these containers, provided that it is all elementwise."""
    tape = Tape()
    tape.is_symbolic = True
    visitors = visitors_of(tape)
    inputs = [Term(array, dtype) for array, dtype in zip(arrays, dtypes, strict=True)]
    try:
        with strictly(tape, name):
            returned = run([standing_for(tape, term) for term in inputs])
            results = list(returned) if type(returned) is tuple else [returned]
            if not all(map(is_deferred, results)):
                tape.watcher.on_handover(
                    Handover("this result", "return arrays made from the arguments")
                )
        return replace(
            recipe_of([r._term for r in results], inputs)[0], returns_tuple=type(returned) is tuple
        )
    finally:
        visitors.pending.clear()
        finish(tape)


def of_containers(request: Request, dy: Any, outs: tuple[Any, ...]) -> list[Any]:
    """The adapters align the arrays and take their containers off, as for fastact's own gradients.
    So the body must be elementwise."""
    name, values = request.name, request.values
    taken = [a for a in request.arguments if a in request.wanted or is_array(values[a.key])]
    arrays = [values[a.key] for a in taken]
    dtypes = [dtype_of(name, array) for array in arrays]

    def run(inputs: list[Deferred]) -> Any:
        return request.run(values | {a.key: x for a, x in zip(taken, inputs, strict=True)})

    recipe = recipe_for(name, run, dtypes, arrays)
    if recipe.returns_tuple and not (isinstance(dy, tuple) and len(dy) == len(recipe.results)):
        raise TypeError(f"{name}: dy must be a tuple of {len(recipe.results)}, one for each result")
    dys = dy if recipe.returns_tuple else (dy,)
    places = tuple(taken.index(a) for a in request.wanted)
    function = Elementwise.of(
        name,
        [f"the argument {a.name}" for a in taken],
        functools.partial(
            of_values, type(request.f)(recipe, request.f._name), recipe.returns_tuple
        ),
        dys=[f"dy[{k}]" for k in range(len(dys))] if recipe.returns_tuple else ["dy"],
        outputs=places,
        returns_tuple=len(places) > 1,
    )
    return list(function([*arrays, *dys], outs))


def of_values(f: Any, dy_is_tuple: bool, call: Call) -> tuple[Any, ...]:
    count = call.roles.count(Role.DATA)
    given, dys = call.operands[:count], call.operands[count:]
    gradients: tuple[Any, ...] = f.grad(
        dys if dy_is_tuple else dys[0], *given, wrt=call.op.gradients_of, out=call.outs
    )
    return gradients
