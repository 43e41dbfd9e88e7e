"""Elementwise steps as a function that can be run later, elsewhere, or on each chunk."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import Signature
from typing import Any, NamedTuple

import numpy as np

from .._calls.call import Call
from .._calls.libraries import unwrap
from .._calls.libraries.kinds import kind_of
from .._core import Role
from .._op import Op


class Made(NamedTuple):
    """An operand that is an input, or the result of an earlier step."""

    position: int


@dataclass(frozen=True)
class Recipe:
    steps: tuple[tuple[Callable[..., Any], tuple[Any, ...]], ...]
    results: tuple[Made, ...]
    returns_tuple: bool = False

    def __call__(self, *inputs: Any) -> Any:
        values = dict(enumerate(inputs))
        last_use = {
            o: k for k, (_, given) in enumerate(self.steps) for o in given if type(o) is Made
        }
        for k, (function, given) in enumerate(self.steps):
            operands = [values[o.position] if type(o) is Made else o for o in given]
            for done in {o for o in given if type(o) is Made and last_use[o] == k}:
                if done not in self.results:  # whatever stays alive would be computed
                    del values[done.position]
            values[len(inputs) + k] = function(*operands)
            del operands
        results = tuple(values[made.position] for made in self.results)
        return results if self.returns_tuple else results[0]


@dataclass(frozen=True)
class Elementwise:
    """A function of plain arrays that passes for one of fastact's, so that the adapters can take
    the containers off its arrays and put them back."""

    _op: Op
    function: Callable[[Call], tuple[Any, ...]]

    @classmethod
    def of(cls, name: str, names: list[str], function: Any, **facts: Any) -> "Elementwise":
        operands = dict.fromkeys(names, Role.DATA) | dict.fromkeys(facts.pop("dys", ()), Role.DY)
        return cls(Op(name, Signature(), operands, takes_conditions=True, **facts), function)

    def __call__(self, operands: Any, outs: Any = None, where: Any = True) -> Any:
        outs = outs or (None,) * self._op.output_count
        return self._run(tuple(operands), tuple(outs), where, None, None, False, None, ())

    def _run(self, *arguments: Any) -> tuple[Any, ...]:
        call = Call(self, *arguments)  # type: ignore[arg-type]
        call = call.converted(np.asarray, lambda a: isinstance(a, np.generic))
        results = unwrap(call) if any(map(kind_of, call.arrays)) else self.function(call)
        return tuple(r if out is None else out for r, out in zip(results, call.outs, strict=True))
