"""`f.grad` and `f.value_and_grad`."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias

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
    real,
)
from .arguments import Key, Request, is_array, is_number
from .calls import copied_to, outs_in, strictly
from .deferred import Deferred, is_deferred, standing_for
from .handovers import hand_over, is_visitor
from .journal import Journal
from .recipes import Elementwise, Recipe
from .shadows import Spot
from .terms import Term, recipe_of
from .visitors import visitors_of
from .watching import Handover

Seed: TypeAlias = tuple[StandIn, Any]  # a result, and its dy


def is_within_fused(arguments: Iterable[Any]) -> bool:
    return any(is_visitor(a) or (type(a) is StandIn and a._tape.is_open) for a in arguments)


def is_container(value: Any) -> bool:
    return kind_of(value) not in (None, Kind.OTHER, Kind.TENSOR, Kind.STAND_IN)


def gradient(f: Any, dy: Any, given: tuple[Any, ...], named: dict[str, Any], wrt: Any) -> Any:
    name = f"{f._name}.grad"
    if is_within_fused((dy, *given, *named.values())):
        handover = Handover(f"{name}, which is a gradient")
        return hand_over(handover, functools.partial(f.grad, wrt=wrt), (dy, *given), named)
    out = named.pop("out", None) if "out" not in f._signature.parameters else None
    request = Request(f, name, given, named, wrt)
    outs = outs_in(name, out, len(request.wanted), request.returns_tuple)
    arrays = [*request.values.values(), *(dy if type(dy) is tuple else [dy]), *outs]
    if any(map(is_container, arrays)):
        gradients = of_containers(request, dy, outs)
    else:
        gradients = Backward(request, outs).run(lambda result: seeds_of(name, result, dy))
    return tuple(gradients) if request.returns_tuple else gradients[0]


def value_and_gradient(
    f: Any, given: tuple[Any, ...], named: dict[str, Any], wrt: Any
) -> tuple[Any, Any]:
    name = f"{f._name}.value_and_grad"
    if is_within_fused((*given, *named.values())):
        handover = Handover(f"{name}, which is a gradient")
        value, gradients = hand_over(
            handover, functools.partial(f.value_and_grad, wrt=wrt), given, named
        )
        return value, gradients
    request = Request(f, name, given, named, wrt)
    for a in request.wanted:
        if is_container(request.values[a.key]):
            kind = type(request.values[a.key]).__name__
            raise TypeError(f"{name}: {a.name} is a {kind}; pass its values as an ndarray")
    values = []

    def seed(result: Any) -> Iterator[Seed]:
        if not (isinstance(result, np.ndarray | np.generic) or is_real_scalar(result)):
            raise TypeError(f"{name}: the result must be one number, not {type(result).__name__}")
        if np.size(result) != 1:
            raise TypeError(f"{name}: the result must be one number, not of shape {result.shape}")
        has_gradient = type(result) is StandIn and result._has_gradient
        values.append(result.copy("K") if has_gradient else result)
        if has_gradient:
            values[0]._is_weak = result._is_weak
            yield values[0], np.ones(())

    gradients = Backward(request, (None,) * len(request.wanted)).run(seed, with_value=True)
    return real(values[0]), tuple(gradients) if request.returns_tuple else gradients[0]


def seeds_of(name: str, results: Any, dy: Any) -> Iterator[Seed]:
    """Copies, so that the results themselves need not be computed."""
    for result, own_dy in paired(name, results, dy):
        if type(result) is StandIn and result._tape.journal and result._has_gradient:
            yield result.copy("K"), checked_dy(name, own_dy, result)


class Backward:
    """Runs a body with a journal, and then goes back through that."""

    def __init__(self, request: Request, outs: tuple[Any, ...]) -> None:
        self.request, self.name, self.outs = request, request.name, outs

    def run(self, seed: Callable[[Any], Iterator[Seed]], with_value: bool = False) -> list[Any]:
        tape = Tape()
        journal = tape.journal = Journal(self.name, tape)
        try:
            wanted, values = self.entered(tape)
            try:
                with strictly(tape, self.name, self.request.f._is_strict):
                    seeds = [
                        pair for pair in seed(self.request.run(values)) if pair[0]._tape is tape
                    ]
            finally:
                journal.check()
            for result, dy in seeds:
                journal.shadows.add(Spot(result), dy)
            tape.flush_all_but(len(seeds))
        finally:
            finish(tape)
        pairs = list(zip(wanted, self.outs, strict=True))
        journal.go_back(
            {id(x): out for x, out in pairs if is_like(out, x)},
            seeds[0][0] if with_value and seeds else None,
        )
        return self.delivered([compact(journal.shadows.pop(x), out) for x, out in pairs])

    def entered(self, tape: Tape) -> tuple[list[StandIn], dict[Key, Any]]:
        """The arguments whose gradients are wanted, and all of them."""
        name, request = self.name, self.request
        wanted = {a.key: variable(tape, name, request.values[a.key]) for a in request.wanted}
        for x, out in zip(wanted.values(), self.outs, strict=True):
            if type(out) is np.ndarray:
                check_out(name, x.dtype, out)
                check_fits(name, "the result", x.shape, "out", out.shape)
        check_apart(name, tuple(out if type(out) is np.ndarray else None for out in self.outs))
        values = {
            key: wanted[key] if key in wanted else constant(tape, name, value)
            for key, value in request.values.items()
        }
        for x in values.values():
            if type(x) is StandIn:
                tape.journal.freeze(x)
        return list(wanted.values()), values

    def delivered(self, gradients: list[Any]) -> list[Any]:
        pairs = list(zip(gradients, self.outs, strict=True))
        if any(out is not None and out is not g for g, out in pairs):
            return list(copied_to(self.name, gradients, self.outs))
        return [g if g is out or g.ndim else g[()] for g, out in pairs]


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
    is_foreign = is_foreign and not is_container(value)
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
