"""fastact's own row ops as steps. They follow the rules of a plain call, from the same homes."""

import operator
from typing import Any

import numpy as np

from .._calls.call import Call
from .._calls.shapes import check_fits, row_axes
from .._core import (
    Role,
    StandIn,
    Tape,
    check_classes,
    check_mask,
    check_out,
    check_weight,
    common_dtype,
    record_cast,
    record_rows,
    record_stop,
    row_setting,
)
from .._functions.special import SIGN_OF_SUM
from .handovers import is_real
from .reductions import as_number, without_axes


def can_record(call: Call, tape: Tape) -> bool:
    is_forward = call.op.on_rows and Role.DY not in call.op.operands.values()
    arrays = [a for a in (*call.operands, *call.outs) if a is not None]
    is_own = all(a._tape is tape for a in arrays if type(a) is StandIn)
    return is_forward and is_own and all(map(is_real, arrays))


def is_a_number(operand: Any) -> bool:
    """A step would take it for a constant, which to a row op means that it is absent."""
    return type(operand) is not StandIn and operand is not None and not np.ndim(operand)


def values_of(operand: Any) -> Any:
    """For a refusal that depends on them."""
    if type(operand) is not StandIn:
        return operand
    operand._tape.flush(only_for_stores=operand._array is not None)
    return operand._array


def check_values(call: Call, parameters: tuple[float, ...], length: int) -> None:
    name, x = call.op.name, call.operands[0]
    for role, operand in zip(call.roles, call.operands, strict=False):
        if operand is None or role == Role.DATA:
            continue
        is_integral = np.result_type(getattr(operand, "dtype", operand)).kind in "iu"
        if role == Role.TARGET:
            ignored = call.parameters[1]
            check_classes(name, np.asarray(values_of(operand)), length, parameters[1], ignored)
        elif role == Role.MASK and np.ndim(operand) and operand.dtype != bool:
            check_mask(name, values_of(operand))
        elif role == Role.WEIGHT and operand is call.operands[1] and is_integral:
            check_weight(name, values_of(operand), np.shape(x))


def record_row_op(call: Call, tape: Tape) -> Any:
    """None if it must be handed over after all."""
    op, (out,) = call.op, call.outs
    given = list(zip(call.roles, call.operands, strict=False))
    for role, operand in given:
        if operand is not None and role in (Role.MASK, Role.TARGET):
            common_dtype(op.name, [getattr(operand, "dtype", np.dtype(type(operand)))], role)
    data = [x.dtype for role, x in given if role == Role.DATA and hasattr(x, "dtype")]
    dtype, computing, parameters = row_setting(
        call.function, common_dtype(op.name, data), call.dtype, call.parameters
    )
    operands = [as_array(tape, role, x, dtype) if is_a_number(x) else x for role, x in given]
    if tape.is_symbolic:
        ranks = [np.ndim(x) for x in operands]
        if type(operands[0]) is not StandIn or max(ranks) > ranks[0]:
            return None
        axes = row_axes(op.name, call.axis, operands[0]._lengths)
        for k in op.row_operands:
            from_the_end = [axis - ranks[0] for axis in axes if ranks[0] - axis <= ranks[k] + 1]
            operands[k] = np.expand_dims(operands[k], from_the_end)
    else:
        geometry = call.geometry()
        axes, shape = geometry.axes, np.shape(operands[0])
        check_values(call, parameters, shape[axes[0]] if Role.TARGET in call.roles else 0)
        if out is not None:
            memory = out._array if type(out) is StandIn else out
            check_out(op.name, dtype, np.empty(0, out.dtype) if memory is None else memory)
            check_fits(op.name, "the result", geometry.results[0], "out", out.shape)
        if any(0 in entering for entering in geometry.entering if entering):
            empty = np.full(geometry.results[0], op.of_nothing, dtype)
            return delivered(tape, without_axes(tape.adopt(empty), ()), out)
        for k in op.row_operands:
            operands[k] = operands[k][...].reshape(geometry.entering[k])

    assert op.kernel
    result = record_rows(
        tape,
        op.kernel,
        tuple(operands),
        axes,
        dtype,
        computing,
        reduces=op.reduces,
        parameters=parameters,
    )
    if result is not None and op.kernel == "weighted_logsumexp" and parameters[0] == SIGN_OF_SUM:
        result = record_stop(result)
    if result is not None and op.reduces and not call.keepdims:
        result = without_axes(result, axes)
    return result if result is None else delivered(tape, result, out)


def as_array(tape: Tape, role: Role, number: Any, dtype: np.dtype[Any]) -> StandIn:
    if role == Role.TARGET:
        return tape.adopt(np.array(operator.index(number)))
    is_weak = role == Role.DATA and not hasattr(number, "dtype")
    is_kept = hasattr(number, "dtype") or (role == Role.MASK and type(number) is bool)
    with np.errstate(all="ignore"):
        return tape.adopt(np.array(number, None if is_kept else dtype if is_weak else float))


def delivered(tape: Tape, result: StandIn, out: Any) -> Any:
    return as_number(result) if out is None else record_cast(tape, result, out.dtype, out=out)
