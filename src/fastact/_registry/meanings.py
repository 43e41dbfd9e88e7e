"""What a name means in fastact's terms, and the ways in which dialects say so."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._calls.libraries import array_in
from .._calls.shapes import Shape, differ_in_size
from .._core import Role
from .._functions import ALIASES, FUNCTIONS
from .._functions.arithmetic import size
from .._functions.publish import CALL_DEFAULTS

REQUIRED: Any = inspect.Parameter.empty
Own: TypeAlias = tuple[str, dict[str, Any]]  # one of OPS, and parameters for it
# From x's shape and those parameters, to the parameters for the call.
Fit: TypeAlias = Callable[[Shape, dict[str, Any]], dict[str, Any]]

# The registry holds whatever has x as its only data. A target belongs to one batch, not to an op.
OPS: dict[str, Callable[..., Any]] = {
    name: function
    for name, function in FUNCTIONS.items()
    if list(function._op.operands.values()).count(Role.DATA) == 1 and not function._op.row_operands
}
OPS["size"] = size


class Composite(NamedTuple):
    """What is none of our ops by itself."""

    body: Callable[[Any], Any]  # a function of x, as `fuse` takes it
    exported_as: Own | None = None  # one of our ops, if ONNX's operator for that means this


class ByShape(NamedTuple):
    """One of our ops, where x's shape has to be checked, or settles some parameters."""

    own: Own
    fit: Fit
    # Parameters of theirs in one spelling, so that Activations that mean the same are equal.
    respelt: Mapping[str, Any] = {}


Translation: TypeAlias = Own | Composite | ByShape


class Meaning(NamedTuple):
    """A name's parameters with their defaults, and what they amount to in our terms."""

    defaults: dict[str, Any]
    translate: Callable[..., Translation]
    synonyms: Mapping[str, str] = {}  # further keywords, each with the parameter that it sets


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


def by(translate: Callable[..., Translation], **synonyms: str) -> Meaning:
    """For the few names that take more than renaming."""
    return Meaning(defaults_of(translate), translate, synonyms)


def fixed(op: str, **parameters: Any) -> Meaning:
    return Meaning({}, lambda: (op, parameters))


def composite(body: Callable[[Any], Any]) -> Meaning:
    return Meaning({}, lambda: Composite(body))


def bare(ops: str, spelling: Callable[[str], str] = str) -> dict[str, Meaning]:
    return {spelling(op): alias(op) for op in ops.split()}


def require(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)


def one_number(op: str, name: str, value: Any) -> float:
    """A checkpoint holds it as an array of one element."""
    array = array_in(op, value, Role.WEIGHT)
    require(array.size == 1 and math.isfinite(array.item()), f"{op}: {name} must be one number")
    return float(array.item())


def onwards(axis: int) -> Any:
    """That axis and all that follow it."""
    return -1 if axis == -1 else (axis, ...)


def over_last(op: str, normalized_shape: Any, parameters: dict[str, Any]) -> ByShape:
    """A norm over the last axes of x, which must have these lengths."""
    row = tuple(np.ravel(normalized_shape).tolist())
    require(
        set(map(type, row)) == {int},
        f"{op}: normalized_shape must have at least one axis, and hold integers, not {row}",
    )

    def fit(shape: Shape, parameters: dict[str, Any]) -> dict[str, Any]:
        ends = zip(shape[::-1], row[::-1], strict=False)
        if len(shape) < len(row) or any(differ_in_size((n,), (wanted,)) for n, wanted in ends):
            raise ValueError(f"{op}: x of shape {shape} does not end in normalized_shape {row}")
        return parameters

    axis = tuple(range(-len(row), 0)) if len(row) > 1 else -1
    return ByShape((op, parameters | {"axis": axis}), fit, {"normalized_shape": row})


def right_aligned_prelu(slope: Any) -> Own:
    return "prelu", {"weight": slope, "axis": -1 if np.ndim(slope) == 1 else None}


OWN = {op: same(op) for op in OPS}
# `names` leaves these out, since each name that it lists is also that of a function.
FURTHER = {name: fixed(op, **parameters) for name, (op, parameters) in ALIASES.items()}
