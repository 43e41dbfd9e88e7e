"""Elementwise steps on pandas, xarray and Dask objects, put off so that they can be done as one."""

import functools
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._calls.call import Call
from .._calls.libraries.kinds import Kind, kind_of
from .._core import FusedCall
from . import containers
from .handovers import is_real
from .recipes import Elementwise, Made, Recipe

MOST_STEPS = 512
ARITHMETIC: tuple[Any, ...] = (
    operator.add,
    operator.mul,
    operator.truediv,
    operator.pow,
    operator.abs,
)
ARITHMETIC += (np.add, np.multiply, np.divide, np.power)


@dataclass(eq=False)
class Term:
    """A real container or ndarray, or else the step that will make one."""

    real: Any = None
    dtype: np.dtype[Any] | None = None  # of a step; a real one is asked each time
    function: Callable[..., Any] | None = None
    operands: tuple[Any, ...] = ()  # terms and numbers
    leaves: dict["Term", None] = field(default_factory=dict)  # the real ones that a step needs
    depth: int = 0

    def sample(self) -> Any:
        """An empty array of its dtype, or of objects if it has no plain one."""
        is_bare = type(self.real) is np.ndarray
        dtype = self.dtype or (self.real.dtype if is_bare else containers.plain_dtype(self.real))
        return np.empty(0, dtype or object)

    def library_class(self) -> type:
        return type(max(reals_of([self]), key=containers.rank_of))

    def compute(self) -> tuple[str, int]:
        """Returns the library's name and the number of steps."""
        recipe, inputs = recipe_of([self])
        names = [f"operand {k}" for k in range(len(inputs))]
        (self.real,) = Elementwise.of("fuse", names, functools.partial(run, recipe))(inputs)
        containers.set_attributes(self.real, recipe, inputs)
        self.dtype, self.function, self.operands, self.leaves, self.depth = None, None, (), {}, 0
        return containers.LIBRARIES.get(kind_of(self.real), "xarray"), len(recipe.steps)


def run(recipe: Recipe, call: Call) -> tuple[Any, ...]:
    with np.errstate(all="ignore"):
        return (FusedCall(recipe, call.op.name)(*call.operands),)


def terms_among(operands: Iterable[Any]) -> list[Term]:
    return [x for x in operands if type(x) is Term]


def leaves_of(operands: Iterable[Any]) -> dict[Term, None]:
    terms = terms_among(operands)
    return {leaf: None for x in terms for leaf in (x.leaves if x.function else [x])}


def reals_of(operands: Iterable[Any]) -> list[Any]:
    return [leaf.real for leaf in leaves_of(operands)]


def step(function: Callable[..., Any], operands: tuple[Any, ...], is_plain: bool) -> Term | None:
    """None if only the library knows what it gives. With `is_plain`, that is taken to be what NumPy
    gives, whatever the labels."""
    samples = [x.sample() if type(x) is Term else x for x in operands]
    if not all(x is None or is_real(x) for x in samples):
        return None
    try:
        with np.errstate(all="ignore"):
            dtype = function(*samples).dtype
    except (TypeError, ValueError, OverflowError):
        return None
    if not is_plain:
        name_bare_arrays(operands)
        arrays = reals_of(operands)
        if isinstance(function, np.ufunc) and mixes_frame_and_series(operands):
            return None
        if not (
            is_as_in_numpy(function, samples, dtype, arrays) and containers.meet_plainly(arrays)
        ):
            return None
    depth = 1 + max(x.depth for x in terms_among(operands))
    return Term(None, dtype, function, operands, leaves_of(operands), depth)


def mixes_frame_and_series(operands: tuple[Any, ...]) -> bool:
    """pandas refuses most ufuncs on those."""
    parts = (filter(Kind.PANDAS.has, reals_of([x])) for x in terms_among(operands))
    return {1, 2} <= {max((array.ndim for array in part), default=0) for part in parts}


def name_bare_arrays(operands: tuple[Any, ...]) -> None:
    sizes = containers.sizes_of(list(filter(Kind.XARRAY.has, reals_of(operands))))
    for x in terms_among(operands) if sizes else ():
        if type(x.real) is np.ndarray:
            x.real = containers.with_names_of(x.real, tuple(sizes), tuple(sizes.values()))


def is_as_in_numpy(function: Any, samples: list[Any], dtype: Any, arrays: list[Any]) -> bool:
    """The libraries have their own ideas about the arithmetic of integers and of bools. And in some
    operations, pandas takes one of NumPy's scalars for a Python number."""
    kinds = {x.dtype.kind for x in samples if type(x) is np.ndarray}
    if dtype.kind in "iu" or (function is np.clip and kinds & set("biu")):
        return False
    if kinds == {"b"} and function in ARITHMETIC and not any(type(x) is float for x in samples):
        return False
    is_narrow = any(type(x) is np.ndarray and x.dtype != np.float64 for x in samples)
    has_scalar = any(isinstance(x, np.generic) for x in samples)
    is_pandas = any(kind_of(array) in (Kind.PANDAS, Kind.DASK_FRAME) for array in arrays)
    return not (is_pandas and has_scalar and is_narrow)


def recipe_of(results: list[Term], inputs: list[Term] | None = None) -> tuple[Recipe, list[Any]]:
    """With the real objects that it takes, which by default are just those that it needs."""
    order: dict[Term, None] = {}
    stack = [(x, False) for x in reversed(results)]
    while stack:
        x, has_its_operands = stack.pop()
        if has_its_operands or not x.function:
            order.setdefault(x)
        elif x not in order:
            stack += [(x, True), *((o, False) for o in reversed(terms_among(x.operands)))]
    inputs = inputs or [x for x in order if not x.function]
    made, steps = {x: Made(k) for k, x in enumerate(inputs)}, []
    for x in order:
        if x.function:
            steps.append((x.function, tuple(made[o] if type(o) is Term else o for o in x.operands)))
            made[x] = Made(len(made))
    return Recipe(tuple(steps), tuple(made[x] for x in results)), [x.real for x in inputs]
