"""The kinds of argument. A function's annotations give its operands' roles and its parameters'
rules, so its signature is the one place that lists them."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from types import EllipsisType
from typing import Annotated, Any, Literal, Protocol, SupportsIndex, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .._core import Role, Rule

Data: TypeAlias = Annotated[ArrayLike, Role.DATA]
Weight: TypeAlias = Annotated[ArrayLike, Role.WEIGHT]
OptionalWeight: TypeAlias = Annotated[ArrayLike | None, Role.WEIGHT]
Mask: TypeAlias = Annotated[ArrayLike | None, Role.MASK]
Target: TypeAlias = Annotated[ArrayLike, Role.TARGET]

Real: TypeAlias = float | np.floating[Any] | np.integer[Any] | Fraction
Factor: TypeAlias = Annotated[Real, Rule.FINITE]
Slope: TypeAlias = Annotated[Real, Rule.FINITE | Rule.SIGN_KEEPING]
Divisor: TypeAlias = Annotated[Real, Rule.FINITE | Rule.NONZERO]
Scale: TypeAlias = Annotated[Real, Rule.FINITE | Rule.NONZERO | Rule.NON_NEGATIVE]
Epsilon: TypeAlias = Annotated[Real, Rule.FINITE | Rule.NON_NEGATIVE]
TorchEpsilon: TypeAlias = Annotated[Real, Rule.FINITE | Rule.NON_NEGATIVE | Rule.EPSILON]
Share: TypeAlias = Annotated[Real, Rule.NON_NEGATIVE | Rule.AT_MOST_ONE]
Integer: TypeAlias = Annotated[int | np.integer[Any], Rule.INTEGER]
Bound: TypeAlias = Annotated[Real, Rule.BOUND]
Width: TypeAlias = Annotated[Real, Rule.BOUND | Rule.NON_NEGATIVE]
PositiveWidth: TypeAlias = Annotated[Real, Rule.BOUND | Rule.NON_NEGATIVE | Rule.NONZERO]
LowerEnd: TypeAlias = Annotated[Real | None, Rule.BOUND | Rule.CLAMP]
UpperEnd: TypeAlias = Annotated[Real | None, Rule.BOUND | Rule.CLAMP | Rule.UPPER]
Approximation: TypeAlias = Annotated[Literal["none", "tanh"], Rule.APPROXIMATION]

OneAxis: TypeAlias = SupportsIndex
Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex | EllipsisType] | None
ActivationLike: TypeAlias = str | Callable[..., Any] | None


class HasShape(Protocol):
    @property
    def shape(self) -> Any: ...


class Named(Protocol):
    __name__: str
    __qualname__: str


# For the types of results.
Out = TypeVar("Out", bound=HasShape)
Float = TypeVar("Float", bound=np.floating[Any])
OtherFloat = TypeVar("OtherFloat", bound=np.floating[Any])
