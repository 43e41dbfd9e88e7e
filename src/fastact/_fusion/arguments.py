"""Which arguments of `f.grad` get a gradient."""

import contextlib
import inspect
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._calls.libraries import dtype_of
from .._calls.libraries.kinds import Kind, kind_of
from .._core import holds_only_numbers, is_real_scalar

Key: TypeAlias = int | str  # of an argument in a call: its position or its keyword


class Argument(NamedTuple):
    key: Key
    name: str
    is_required: bool


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.declared = inspect.signature(lambda *args, **kwargs: None)
        with contextlib.suppress(ValueError):  # some builtins have none
            self.declared = inspect.signature(function)
        self.parameters = self.declared.parameters
        self.orders: dict[object, list[Argument]] = {}

    def keywords_among(self, names: frozenset[str]) -> frozenset[str]:
        takes_any = any(p.kind == p.VAR_KEYWORD for p in self.parameters.values())
        return names if takes_any else names.intersection(self.parameters)

    def arguments(self, count: int, keywords: tuple[str, ...]) -> list[Argument]:
        """Those of a call, in the signature's order."""
        if (count, keywords) not in self.orders:
            self.orders[count, keywords] = list(self.flattened(count, keywords))
        return self.orders[count, keywords]

    def flattened(self, count: int, keywords: tuple[str, ...]) -> Iterator[Argument]:
        bound = self.declared.bind(*range(count), **{key: key for key in keywords})
        for name, found in bound.arguments.items():
            if isinstance(found, tuple):
                yield from (Argument(key, f"{name}[{k}]", True) for k, key in enumerate(found))
            elif isinstance(found, dict):
                yield from (Argument(key, key, True) for key in found)
            else:
                yield Argument(found, name, not self.has_default(name))

    def has_default(self, name: Any) -> bool:
        parameter = self.parameters.get(name)
        return parameter is not None and parameter.default is not parameter.empty


def is_number(value: Any) -> bool:
    return is_real_scalar(value) and not isinstance(value, bool | np.bool_)


def is_array(value: Any) -> bool:
    if type(value) in (list, tuple):
        return holds_only_numbers(value)
    if kind_of(value) is Kind.OTHER:
        is_readable = type(value) is memoryview or hasattr(type(value), "__array__")
        return is_readable and not isinstance(value, np.generic)
    return type(value) is np.ndarray or kind_of(value) is not None


def holds_floats(name: str, value: Any) -> bool:
    if type(value) is np.ndarray:
        return value.dtype.kind in "fcV" and value.dtype.names is None
    return is_array(value) and dtype_of(name, value).kind in "fV"


class Request:
    """One call of `f.grad` or `f.value_and_grad`."""

    def __init__(
        self, f: Any, name: str, given: tuple[Any, ...], named: dict[str, Any], wrt: Any
    ) -> None:
        self.f, self.name = f, name
        self.values: dict[Key, Any] = dict([*enumerate(given), *named.items()])
        try:
            self.arguments: list[Argument] = f._signature.arguments(len(given), tuple(named))
        except TypeError as error:
            raise TypeError(f"{self.name}: {error}") from None
        self.wanted = self.by_default() if wrt is None else self.chosen(wrt)
        self.returns_tuple = len(self.wanted) > 1 if wrt is None else isinstance(wrt, tuple)

    def by_default(self) -> list[Argument]:
        if any(map(is_array, self.values.values())):
            wanted = [a for a in self.arguments if holds_floats(self.name, self.values[a.key])]
        else:
            wanted = [a for a in self.arguments if a.is_required and is_number(self.values[a.key])]
        if not wanted:
            raise TypeError(
                f"{self.name}: no argument is an array of floats, so there is no gradient"
            )
        return wanted

    def chosen(self, wrt: Any) -> list[Argument]:
        wanted = [self.argument_for(one) for one in (wrt if isinstance(wrt, tuple) else (wrt,))]
        if len(set(wanted)) < len(wanted) or not wanted:
            raise ValueError(
                f"{self.name}: wrt must name one or more arguments, each once, not {wrt!r}"
            )
        for a in wanted:
            value = self.values[a.key]
            is_list = type(value) in (list, tuple) and holds_only_numbers(value)
            if not (is_number(value) or is_list or holds_floats(self.name, value)):
                kind = getattr(value, "dtype", type(value).__name__)
                raise TypeError(
                    f"{self.name}: {a.name} holds {kind}, not floats, so it has no gradient"
                )
        return wanted

    def argument_for(self, wrt: Any) -> Argument:
        """A parameter that was left at its default counts too."""
        declared = self.f._signature.parameters
        if not isinstance(wrt, str):
            if isinstance(wrt, bool) or not hasattr(wrt, "__index__"):
                raise TypeError(
                    f"{self.name}: wrt must be a position, a name or a tuple of them, not {wrt!r}"
                )
            if 0 <= (wrt := operator.index(wrt)) < len(declared) and wrt not in self.values:
                wrt = list(declared)[wrt]
        for argument in self.arguments:
            if wrt in (argument.key, argument.name):
                return argument
        if not self.f._signature.has_default(wrt):
            raise ValueError(f"{self.name}: wrt={wrt!r} is none of its arguments")
        self.values[wrt] = declared[wrt].default
        self.arguments = [*self.arguments, Argument(wrt, wrt, False)]
        return self.arguments[-1]

    def run(self, values: dict[Key, Any]) -> Any:
        given = [value for key, value in values.items() if isinstance(key, int)]
        return self.f._body(*given, **{k: v for k, v in values.items() if isinstance(k, str)})
