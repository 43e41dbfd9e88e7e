"""A call's arguments as a record, which an adapter changes and runs again."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .._core import Function, Role, as_axis
from .._op import Op
from .shapes import Geometry, geometry_of


class Call(NamedTuple):
    function: Function
    operands: tuple[Any, ...]  # None for one that is absent
    outs: tuple[Any, ...]  # None for one to allocate
    where: Any
    dtype: Any
    axis: Any
    keepdims: Any
    activation: Any
    parameters: tuple[Any, ...]

    @property
    def op(self) -> Op:
        return self.function._op

    @property
    def arrays(self) -> tuple[Any, ...]:
        return *self.operands, *self.outs, self.where

    @property
    def names(self) -> tuple[str, ...]:
        """Of the arrays, as are the roles."""
        return *self.op.operands, *["out"] * len(self.outs), "where"

    @property
    def roles(self) -> tuple[Role, ...]:
        """An `out` has the result's shape, as dy does, and `where` holds flags, as a mask does."""
        return *self.op.operands.values(), *[Role.DY] * len(self.outs), Role.MASK

    def with_arrays(self, arrays: Sequence[Any]) -> Self:
        count = len(self.operands)
        operands, outs = tuple(arrays[:count]), tuple(arrays[count:-1])
        return self._replace(operands=operands, outs=outs, where=arrays[-1])

    def converted(self, convert: Callable[[Any], Any], chosen: Callable[[Any], object]) -> Self:
        return self.with_arrays([convert(a) if chosen(a) else a for a in self.arrays])

    def without_outs(self) -> Self:
        return self._replace(outs=(None,) * len(self.outs), where=True)

    def geometry(self) -> Geometry:
        shapes = tuple(None if a is None else np.shape(a) for a in self.operands)
        return geometry_of(self.op, shapes, as_axis(self.op.name, self.axis), bool(self.keepdims))

    def run(self) -> tuple[Any, ...]:
        return self.function._run(*self[1:])


def through_a_copy(call: Call) -> tuple[Any, ...]:
    """For outs that overlap an operand, are larger than the results, or have a dtype that no
    kernel stores."""
    check_apart(call.op.name, call.outs)
    results = call.without_outs().run()
    for out, result in zip(call.outs, results, strict=True):
        if out is not None:
            copy_to(out, result, np.array(call.where))  # a copy, since it may overlap too
    return results


def copy_to(out: Any, result: Any, where: Any = True) -> None:
    with np.errstate(all="ignore"):
        np.copyto(out, result, where=where)


def check_apart(op: str, outs: tuple[Any, ...]) -> None:
    given = [(k, out) for k, out in enumerate(outs) if out is not None]
    for (j, first), (k, second) in itertools.combinations(given, 2):
        if np.shares_memory(first, second):
            raise ValueError(f"{op}: out[{j}] and out[{k}] overlap")


OUT_HINT = "To write the result to an array, pass it as out="


def suggest_out(error: Exception) -> None:
    """An array that is refused in the last position is probably where a ufunc takes its `out`."""
    if str(error).endswith("not an array"):
        error.args = (f"{error}. {OUT_HINT}",)


def binding_error(op: Op, positional: tuple[Any, ...], keywords: tuple[str, ...]) -> TypeError:
    """Why these arguments do not fit the signature."""
    declared = op.signature.parameters
    most = sum(p.kind != p.KEYWORD_ONLY for p in declared.values())
    if len(positional) > most:
        hint = f". {OUT_HINT}" if "out" in declared else ""
        count = f"{most} positional argument{'s' * (most != 1)}"
        return TypeError(f"{op.name}: takes {count}, not {len(positional)}{hint}")
    try:
        op.signature.bind(*positional, **dict.fromkeys(keywords))
    except TypeError as error:
        listed = ", ".join(declared)
        return TypeError(f"{op.name}: {error}; the arguments are {listed}")
    raise AssertionError("the two bindings disagree")
