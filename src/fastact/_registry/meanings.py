"""What a name means in fastact's terms, and the ways in which dialects say so."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._core import Role
from .._functions import ALIASES, FUNCTIONS
from .._functions.arithmetic import size
from .._functions.publish import CALL_DEFAULTS

REQUIRED: Any = inspect.Parameter.empty
Own: TypeAlias = tuple[str, dict[str, Any]]  # one of OPS, and parameters for it

# The registry holds whatever has x as its only data. A target belongs to one batch, not to an op.
OPS: dict[str, Callable[..., Any]] = {
    name: function
    for name, function in FUNCTIONS.items()
    if list(function._op.operands.values()).count(Role.DATA) == 1 and not function._op.row_operands
}
OPS["size"] = size


class Meaning(NamedTuple):
    """A name's parameters with their defaults, and what makes one of our ops of them."""

    defaults: dict[str, Any]
    translate: Callable[..., Own]


def defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    declared = inspect.signature(function).parameters
    return {key: p.default for key, p in declared.items() if key not in ("x", *CALL_DEFAULTS)}


def alias(op: str, **theirs: tuple[str | None, Any]) -> Meaning:
    """Each of their parameters has our name for it, or None if it is idle, and their default."""
    return Meaning(
        {key: default for key, (_, default) in theirs.items()},
        lambda **given: (op, {ours: given[key] for key, (ours, _) in theirs.items() if ours}),
    )


def same(op: str, *without: str, **other_defaults: Any) -> Meaning:
    defaults = defaults_of(OPS[op]) | other_defaults
    return alias(op, **{key: (key, value) for key, value in defaults.items() if key not in without})


def by(translate: Callable[..., Own]) -> Meaning:
    """For the few names that take more than renaming."""
    return Meaning(defaults_of(translate), translate)


def bare(ops: str, spelling: Callable[[str], str] = str) -> dict[str, Meaning]:
    return {spelling(op): alias(op) for op in ops.split()}


def require(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)


def right_aligned_prelu(slope: Any) -> Own:
    return "prelu", {"weight": slope, "axis": -1 if np.ndim(slope) == 1 else None}


OWN = {op: same(op) for op in OPS}
# `names` leaves these out, since each name that it lists is also that of a function.
FURTHER = {name: Meaning({}, lambda own=own: own) for name, own in ALIASES.items()}
