"""The table of one-array elementwise ops, which the `elementwise` decorator fills."""

import difflib
import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from . import _core
from ._call import Work, program
from ._docs import public
from ._dtypes import result_dtype
from ._operands import as_operand

Function = TypeVar("Function", bound=Callable[..., Any])
Rule = _core.Rule
DIVISOR = Rule.FINITE | Rule.NONZERO
NO_PARAMETERS = _core.Parameters("")


@dataclass(frozen=True)
class Step:
    """An op with values for its parameters: one step of a program."""

    kernel: str
    rules: _core.Parameters
    values: tuple[Any, ...]

    def work(self, op: str, expression: str) -> Work:
        """The program in which this step stands for `{}`."""
        return Work(op, program(expression.format(self.kernel)), self.rules, self.values)


IDENTITY = Step("identity", NO_PARAMETERS, ())
FUNCTIONS: dict[str, Callable[..., Any]] = {}
DEFAULT_STEPS: dict[str, Step] = {}
CALL: dict[str, Callable[..., Any]] = {}


def elementwise(kernel: str = "", **rules: int) -> Callable[[Function], Function]:
    """Publish an op, with the rules for its parameters. Its kernel has its name by default."""

    def register(function: Function) -> Function:
        name = function.__name__
        declared = inspect.signature(function).parameters
        defaults = tuple(declared[parameter].default for parameter in rules)
        step = Step(kernel or name, _core.Parameters(name, **rules), defaults)
        work = step.work(name, "{}(x)")

        def general(x: Any, out: Any, where: Any, values: tuple[Any, ...]) -> Any:
            x = as_operand(name, x)
            return work._replace(values=values).run((x,), result_dtype(name, x), out, where)

        CALL[name] = _core.Unary(work.program, step.rules, general).call
        quick = _core.with_shortcut(public(function), work.program, step.rules, defaults)
        FUNCTIONS[name], DEFAULT_STEPS[name] = functools.update_wrapper(quick, function), step
        return cast(Function, quick)

    return register


def unknown(kind: str, name: object, known: Iterable[str]) -> ValueError:
    """The error for a name that is none of `known`."""
    by_folded = {choice.casefold(): choice for choice in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded)
    hint = f" Did you mean {' or '.join(repr(by_folded[n]) for n in nearest)}?" if nearest else ""
    choices = ", ".join(sorted(by_folded.values())) or "none"
    return ValueError(f"unknown {kind} {name!r}.{hint} The choices are: {choices}")


def as_step(op: str, activation: Any) -> Step:
    """The step that a fused op's `activation` stands for."""
    if activation is None:
        return IDENTITY
    if isinstance(activation, str):
        if activation not in DEFAULT_STEPS:
            raise unknown(f"one-array activation for {op}", activation, DEFAULT_STEPS)
        return DEFAULT_STEPS[activation]
    name = getattr(activation, "__name__", None)
    if name in FUNCTIONS and FUNCTIONS[name] is activation:
        return DEFAULT_STEPS[name]
    step = getattr(activation, "_step", None)  # an Activation
    if not isinstance(step, Step):
        raise TypeError(
            f"{op}: activation must be a one-array elementwise op of fastact, as a name, "
            f"a function or an Activation, not {activation!r}"
        )
    return step
