"""What the `activation` of an op such as `add` may be."""

import difflib
from collections.abc import Iterable
from typing import Any, TypeAlias

from .._core import Function, described

# An elementwise op on one array, with values for its parameters.
Unary: TypeAlias = tuple[Function, tuple[Any, ...]]

# By name and by function. fastact._functions fills it.
UNARIES: dict[str | Function, Unary] = {}
# For each name that is not fastact's own, the dialects that know it. fastact._registry fills it.
DIALECTS_WITH: dict[str, list[str]] = {}


def unary_of(op: str, activation: Any) -> Unary:
    if isinstance(activation, str | Function) and activation in UNARIES:
        return UNARIES[activation]
    if isinstance(activation, str):
        names = [name for name in UNARIES if isinstance(name, str)]
        raise unknown_op(f"one-array activation for {op}", activation, names)
    unary: Unary | None = getattr(activation, "_unary", None)
    if not isinstance(unary, tuple):
        raise TypeError(
            f"{op}: activation must be a one-array elementwise op of fastact, as a name, "
            "a function, an Activation or a fused function of one array, "
            f"not {described(activation)}"
        )
    return unary


def unknown_op(kind: str, name: object, known: Iterable[str]) -> ValueError:
    """A dialect's name is no misspelling, and a name that is merely like it is another function."""
    if not isinstance(name, str) or name not in DIALECTS_WITH:
        return unknown(kind, name, known)
    letters = name.casefold().replace("_", "")
    options = [repr(k) for k in known if k.casefold().replace("_", "") == letters]
    options += [f"fastact.get({name!r}, dialect={dialect!r})" for dialect in DIALECTS_WITH[name]]
    return unknown(kind, name, known, f" Did you mean {' or '.join(options)}?")


def unknown(kind: str, name: object, known: Iterable[str], hint: str = "") -> ValueError:
    """The error for a name that is none of `known`. The hint is by default the nearest of them."""
    by_folded = {choice.casefold(): choice for choice in known}
    if not hint and (nearest := difflib.get_close_matches(str(name).casefold(), by_folded)):
        hint = f" Did you mean {' or '.join(repr(by_folded[n]) for n in nearest)}?"
    choices = ", ".join(sorted(by_folded.values())) or "none"
    return ValueError(f"unknown {kind} {name!r}.{hint} The choices are: {choices}")
