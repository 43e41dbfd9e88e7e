"""A call that is strict, or has `out`, `where` or `dtype`, or is made within another."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._calls.call import Call, check_apart, copy_to
from .._calls.shapes import check_fits
from .._core import FusedCall, StandIn, Tape, check_out, entered, float_dtype, real, record_cast
from .._functions import FUNCTIONS
from .._op import Like
from .functions import as_scalar_if
from .handovers import is_real, is_visitor
from .recipes import Elementwise
from .watching import Strict


@contextlib.contextmanager
def strictly(tape: Tape, name: str, is_strict: bool = True) -> Iterator[None]:
    """Unless the tape is watched already."""
    if not is_strict or tape.watcher is not None:
        yield
        return
    tape.watcher = strict = Strict(name)
    try:
        yield
    finally:
        tape.watcher = None
        strict.check()


def run_with_options(
    tape: Tape, f: FusedCall, given: tuple[Any, ...], named: dict[str, Any], is_nested: bool
) -> Any:
    """Within another fused function, the tape is that one's."""
    name, named = f._name, dict(named)
    options = {key: named.pop(key) for key in f._call_keywords.intersection(named)}
    out, where, dtype = options.get("out"), options.get("where", True), options.get("dtype")
    if where is not True and any(o is None for o in (out if type(out) is tuple else [out])):
        raise ValueError(f"{name}: where= needs out=, to hold the entries that it skips")
    dtype = None if dtype is None else float_dtype(name, dtype)
    was_wide = tape.is_wide
    tape.is_wide |= dtype is not None and dtype.itemsize == 8
    try:
        with strictly(tape, name, f._is_strict):
            box = [run_body(tape, f._body, given, named, is_nested)]
    finally:
        tape.is_wide = was_wide
    if out is None and dtype is None:
        return box.pop()
    return deliver(tape, name, box, out, where, dtype, is_nested)


def run_body(tape: Tape, body: Any, given: Any, named: dict[str, Any], is_nested: bool) -> Any:
    named = {key: entered(tape, value, is_nested) for key, value in named.items()}
    return body(*[entered(tape, value, is_nested) for value in given], **named)


def deliver(
    tape: Tape, name: str, box: list[Any], out: Any, where: Any, dtype: Any, is_nested: bool
) -> Any:
    """Gives the results the call's dtype, and writes them to its outs. They come in a box, since a
    value that the caller still referred to would be computed as well."""
    is_tuple = isinstance(box[0], tuple) and not is_visitor(box[0])
    results = [in_dtype(result, dtype) for result in (box.pop() if is_tuple else [box.pop()])]
    outs = outs_in(name, out, len(results), is_tuple)
    chosen = [k for k, one in enumerate(outs) if one is not None]
    values, targets = [results[k] for k in chosen], [outs[k] for k in chosen]
    results = [result if one is None else one for result, one in zip(results, outs, strict=True)]
    if all(is_real(a) or is_array(a) for a in (*values, *targets, where)):
        write_to_arrays(tape, name, values, targets, where, is_nested)
    elif chosen:
        write_to_containers(tape, name, values, targets, where)
    return tuple(results) if is_tuple else results[0]


def outs_in(name: str, out: Any, count: int, is_tuple: bool) -> tuple[Any, ...]:
    if out is None or (type(out) is tuple and len(out) == count):
        return out or (None,) * count
    if is_tuple or type(out) is tuple:
        raise TypeError(f"{name}: out must be a tuple of {count}, one for each result")
    return (out,)


def is_array(value: Any) -> bool:
    return type(value) in (np.ndarray, StandIn)


def in_dtype(result: Any, dtype: Any) -> Any:
    if is_visitor(result):
        result = result._fastact_operand()
    if dtype is None or (is_array(result) and result.dtype == dtype):
        return result
    cast = record_cast(result._tape, result, dtype) if type(result) is StandIn else None
    if cast is None:
        return FUNCTIONS["identity"](result, dtype=dtype)
    return as_scalar_if(result._is_scalar, cast)


def write_to_arrays(
    tape: Tape, name: str, values: list[Any], outs: list[Any], where: Any, is_nested: bool
) -> None:
    """Every result is read, and every out checked, before any is written."""

    def enter(array: Any) -> Any:
        return entered(tape, array, is_nested)

    if not is_array(where):
        where = bool(where)
    elif where.dtype != bool:
        raise TypeError(f"{name}: where must hold bools, not {where.dtype}")
    memories = [out._array if type(out) is StandIn else out for out in outs]
    for k, out in enumerate(outs):
        if not is_array(out):
            raise TypeError(f"{name}: out must be an array, not {type(out).__name__}")
        dtype = values[k].dtype if hasattr(values[k], "dtype") else np.result_type(values[k], out)
        check_out(name, dtype, np.empty(0, out.dtype) if memories[k] is None else memories[k])
        check_fits(name, "the result", np.shape(values[k]), "out", out.shape)
        check_fits(name, "where", np.shape(where), "out", out.shape)
    if len(outs) > 1:
        check_apart(name, tuple(memories))
        *values[:], where = (enter(a).copy("K") if is_array(a) else a for a in (*values, where))

    for out in map(enter, outs):
        value, flags = values.pop(0), enter(where)
        if flags is not True and type(out) is StandIn and out.dtype.kind in "fV":
            value, flags = np.where(flags, value, out), True
        if flags is not True or record_cast(tape, value, out.dtype, out=out) is None:
            copy_to(out, value, flags)


def write_to_containers(
    tape: Tape, name: str, values: list[Any], outs: list[Any], where: Any
) -> None:
    if tape.visitors:
        tape.visitors.compute_pending()
    tape.flush()
    names = [f"result {k}" for k in range(len(values))]
    copying = Elementwise.of(name, names, copy_results, outputs=(Like.WHOLE,) * len(values))
    copying(map(real, values), tuple(map(real, outs)), real(where))


def copy_results(call: Call) -> tuple[Any, ...]:
    results = call.operands
    if any(out is None for out in call.outs):  # as Dask asks
        return tuple(np.array(result) for result in results)
    return copied_to(call.op.name, results, call.outs, call.where)


def copied_to(name: str, arrays: Any, outs: tuple[Any, ...], where: Any = True) -> tuple[Any, ...]:
    """By the rules of a fused call's `out`. An array whose out is None is returned as it is."""
    same = FusedCall(lambda *given: given, name)
    written: tuple[Any, ...] = same(*arrays, out=outs, where=where)
    return written
