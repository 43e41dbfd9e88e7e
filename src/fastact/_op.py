"""The Op record: all that fastact knows about an op.

The call path, `grad`, the registry and the export read it, and none of them tests an op's name.
"""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass, field
from inspect import Signature
from typing import Any, TypeAlias

from ._core import Role, Rule

# Takes a Graph, a function that applies the op's kernel (or the caller's activation; None if
# there is neither), and a value for each input. Returns the result's value, or a tuple of them.
Formula: TypeAlias = Callable[..., Any]


class Axis(enum.Enum):
    """What an op's `axis` says. _calls/shapes.py has the rules."""

    PLACES_Y = enum.auto()  # where the second operand lies; with None, it broadcasts
    PLACES_SLOPES = enum.auto()  # likewise, but a 1-D operand has a default place
    OWN = enum.auto()  # whatever its delegate makes of it
    ROWS = enum.auto()  # which axes make up a row
    REDUCED_ROWS = enum.auto()  # likewise, with one result for each row


class Like(enum.Enum):
    """What gives an output its shape and labels. For a gradient, that is an operand's place."""

    WHOLE = enum.auto()  # all the data together
    ROW = enum.auto()  # the same, with one value for each row


@dataclass(frozen=True, eq=False)
class Op:
    name: str  # as the user calls it, such as "grad.relu"
    signature: Signature
    operands: dict[str, Role]  # the array arguments, in the order of the formula; x is first
    parameters: dict[str, Rule] = field(default_factory=dict)  # in the order of the kernel

    kernel: str | None = None  # the one that takes the parameters
    formula: Formula | None = None  # None for a row op, whose kernel does it all
    delegate: Callable[..., Any] | None = None  # takes all the arguments, and calls other ops
    axis: Axis = Axis.PLACES_Y
    takes_conditions: bool = False  # a bool operand may choose, so NaN cannot stand in for one
    trusts_mask: bool = False  # it gets a chunk of one that has been checked as a whole
    of_nothing: float = 0.0  # the result of an empty row, or an empty sum

    outputs: tuple[Like | int, ...] = (Like.WHOLE,)  # the formula's results, or their gradients
    returns_tuple: bool = False

    gradient_kernel: str | None = None  # of a row op; a formula's gradient is derived
    gradient_delegate: Callable[..., Any] | None = None
    from_output_kernel: str | None = None  # the gradient, knowing only the result

    @property
    def output_count(self) -> int:
        return len(self.outputs)

    @property
    def gradients_of(self) -> tuple[int, ...]:
        return tuple(like for like in self.outputs if isinstance(like, int))

    @property
    def on_rows(self) -> bool:
        return self.axis in (Axis.ROWS, Axis.REDUCED_ROWS)

    @property
    def reduces(self) -> bool:
        return Like.ROW in self.outputs

    @property
    def row_operands(self) -> list[int]:
        """The places of those that have one value for each row, as the op's result has."""
        roles = (Role.TARGET, Role.DY) if self.axis is Axis.REDUCED_ROWS else ()
        return [k for k, role in enumerate(self.operands.values()) if role in roles]

    @property
    def can_be_recorded(self) -> bool:
        """Whether a fused function can take its formula in."""
        return (
            bool(self.formula) and not self.returns_tuple and Role.DY not in self.operands.values()
        )

    @property
    def keeps_shapes(self) -> bool:
        """Whether the operands meet in their own shapes when `axis` is None."""
        return self.axis is Axis.PLACES_Y

    @property
    def is_unary(self) -> bool:
        """Elementwise on one array, and so fit to be an activation."""
        return self.keeps_shapes and len(self.operands) == 1 and not self.returns_tuple

    @property
    def gives_ndarrays(self) -> bool:
        """Gradients of several operands are never put in a container."""
        return len(self.gradients_of) > 1

    @property
    def may_sum(self) -> bool:
        """Whether a gradient may have a smaller shape than the operands together."""
        return bool(self.gradients_of) and list(self.operands.values()).count(Role.DATA) > 1

    @property
    def defaults(self) -> tuple[Any, ...]:
        declared = self.signature.parameters
        return tuple(declared[name].default for name in self.parameters)
