"""Ops by name, in fastact's own words or another framework's."""

from typing import Any

from .._calls.activations import DIALECTS_WITH, unknown, unknown_op
from .._core import in_default_mode
from .._functions.docs import public
from .activation import Activation, activation_of, composite_activation, frozen_spelling
from .meanings import FURTHER, OWN, REQUIRED, ByShape, Composite, Meaning
from .mnn import MNN
from .onnx import ONNX
from .paddle import PADDLE
from .torch import TORCH
from .transformers import TRANSFORMERS

__all__ = ["DIALECTS", "Activation", "get", "names"]

DIALECTS = {
    "paddle": PADDLE,
    "mnn": MNN,
    "onnx": ONNX,
    "torch": TORCH,
    "transformers": TRANSFORMERS,
}
DIALECTS_WITH.update(
    (name, [dialect for dialect, table in DIALECTS.items() if name in table])
    for meanings in DIALECTS.values()
    for name in meanings.keys() - OWN.keys()
)


@public
def names(dialect: str | None = None) -> list[str]:
    """The names that `get` knows, sorted.

    Parameters
    ----------
    dialect : {"paddle", "mnn", "onnx", "torch", "transformers"}, optional
        A framework whose names to list instead of fastact's own.

    Returns
    -------
    list of str

    Examples
    --------
    >>> fastact.names(dialect="onnx")[:3]
    ['Abs', 'Acos', 'Acosh']
    """
    return sorted(table_of(dialect))


@public
def get(name: str, /, dialect: str | None = None, **parameters: Any) -> Activation:
    """Look an op up by name, and fix its parameters.

    Parameters
    ----------
    name : str
        Any of `names`: an elementwise op, a row op, "glu" or "size". "gelu_tanh" is gelu's
        tanh form.
    dialect : {"paddle", "mnn", "onnx", "torch", "transformers"}, optional
        A framework whose names, parameters and defaults to use instead of fastact's own.
    **parameters
        The op's arguments after `x`. Arrays, such as prelu's weight, are copied.

    Returns
    -------
    Activation

    Examples
    --------
    >>> fastact.get("HardSigmoid", dialect="onnx")
    fastact.get('hard_sigmoid', slope=0.2, offset=0.5)
    """
    table = OWN | FURTHER if dialect is None else table_of(dialect)
    if not isinstance(name, str) or name not in table:
        raise unknown_op(f"{dialect} op" if dialect else "op", name, table)
    theirs = completed(name, table[name], parameters)
    meant = in_default_mode(table[name].translate, **theirs)
    if isinstance(meant, Composite):
        twin = meant.exported_as and get(meant.exported_as[0], **meant.exported_as[1])
        return in_default_mode(
            composite_activation, frozen_spelling(name, dialect, theirs), meant.body, twin
        )
    op, ours = meant.own if isinstance(meant, ByShape) else meant
    ours = completed(op, OWN[op], ours)
    if isinstance(meant, ByShape):
        spelling = frozen_spelling(name, dialect, {**theirs, **meant.respelt})
        return activation_of(op, ours, spelling, meant.fit)
    return activation_of(op, ours)


def table_of(dialect: str | None) -> dict[str, Meaning]:
    if dialect is None:
        return OWN
    if not isinstance(dialect, str) or dialect not in DIALECTS:
        raise unknown("dialect", dialect, DIALECTS)
    return DIALECTS[dialect]


def completed(name: str, meaning: Meaning, given: dict[str, Any]) -> dict[str, Any]:
    """The given parameters with the defaults of the rest, in their declared order."""
    for synonym, key in meaning.synonyms.items():
        if synonym in given:
            if key in given:
                raise ValueError(f"{name}: {synonym} is another name for {key}; give one of them")
            given = {key if k == synonym else k: value for k, value in given.items()}
    for key in given.keys() - meaning.defaults.keys():
        raise unknown(f"{name} parameter", key, meaning.defaults)
    parameters = meaning.defaults | given
    for key, value in parameters.items():
        if value is REQUIRED:
            raise ValueError(f"{name} needs the parameter {key}")
    return parameters
