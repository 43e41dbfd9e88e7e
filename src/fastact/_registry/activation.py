"""An op with values for its parameters."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, NoReturn, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._calls.activations import Unary
from .._calls.libraries import array_in, shape_of
from .._calls.libraries.labelled import is_labelled, labels_in
from .._core import Function, Role, Rule, as_axis
from .._functions import FUNCTIONS
from .._functions.arguments import Float, Out
from .._functions.docs import public
from .._functions.gradients import backward_function, has_gradient
from .._functions.publish import function_of
from .._fusion.symbolic import formula_of
from .._op import Op
from .meanings import OPS, Fit


class Spelling(NamedTuple):
    """The arguments of `get`. They are fastact's own words wherever those can say the same."""

    name: str
    parameters: dict[str, Any]
    dialect: str | None = None

    @property
    def keywords(self) -> dict[str, Any]:
        return ({"dialect": self.dialect} if self.dialect else {}) | self.parameters


@public
class Activation:
    """An op with values for its parameters, as `get` returns it.

    It is immutable, hashable and picklable, and if the op is elementwise on one array it can be
    the `activation` of an op such as `add`.

    Examples
    --------
    >>> act = fastact.get("leaky_relu", negative_slope=0.25)
    >>> y = act([-4.0, 2.0])
    >>> y
    array([-1.,  2.])
    >>> act.backward(1.0, y=y)
    array([0.25, 1.  ])
    """

    __slots__ = (
        "_exported_as",
        "_fit",
        "_function",
        "_name",
        "_op",
        "_parameters",
        "_spelling",
        "_unary",
    )
    _exported_as: Activation | None
    _fit: Fit | None
    _function: Callable[..., Any]
    _name: str
    _op: Op | None  # None for size, which computes nothing
    _parameters: dict[str, Any]  # for the function
    _spelling: Spelling
    _unary: Unary | None

    def __init__(self) -> None:
        raise TypeError("an Activation is made by fastact.get")

    @overload
    def __call__(self, x: ArrayLike, out: Out, *, dtype: DTypeLike | None = ...) -> Out: ...
    @overload
    def __call__(
        self, x: NDArray[Float], out: None = ..., *, dtype: None = ...
    ) -> NDArray[Float]: ...
    @overload
    def __call__(self, x: ArrayLike, out: None = ..., *, dtype: DTypeLike | None = ...) -> Any: ...
    def __call__(self, x: Any, out: Any = None, *, dtype: Any = None) -> Any:
        """Apply the op to `x`, writing to `out` if given. `dtype` is that of the result."""
        named = self._parameters_for(x) if self._fit else self._parameters
        named = named if out is None else {**named, "out": out}
        return self._function(x, **(named if dtype is None else {**named, "dtype": dtype}))

    def _parameters_for(self, x: Any) -> dict[str, Any]:
        if self._fit and (shape := shape_of(x)) is not None:
            return self._fit(shape, self._parameters)
        return self._parameters

    @overload
    def backward(
        self, dy: ArrayLike, x: ArrayLike | None = ..., *, y: ArrayLike | None = ..., out: Out
    ) -> Out: ...
    @overload
    def backward(
        self, dy: ArrayLike, x: NDArray[Float], *, y: None = ..., out: None = ...
    ) -> NDArray[Float]: ...
    @overload
    def backward(
        self,
        dy: ArrayLike,
        x: ArrayLike | None = ...,
        *,
        y: ArrayLike | None = ...,
        out: None = ...,
    ) -> Any: ...
    def backward(
        self,
        dy: ArrayLike,
        x: ArrayLike | None = None,
        *,
        y: ArrayLike | None = None,
        out: Any = None,
    ) -> Any:
        """dy times the derivative: the gradient for the input alone.

        Parameters
        ----------
        dy : array_like
            The gradient of the op's result.
        x : array_like, optional
            The op's input.
        y : array_like, optional
            Its result instead, as after an in-place call. Only for ops where that settles the
            slope: relu, the clamps, leaky_relu, elu, selu, hard_sigmoid, sigmoid, tanh, exp,
            sqrt, rsqrt, reciprocal, softmax and log_softmax.
        out : ndarray or torch.Tensor, optional
            Where to write the gradient. It may overlap the inputs.

        Returns
        -------
        ndarray
        """
        op, parameters = self._op, self._parameters
        if not (op and has_gradient(op)):
            raise TypeError(f"backward: fastact has no gradient for {self._name}")
        if (x is None) == (y is None):
            raise TypeError("backward: give either the input x or the result y=")
        if y is None:
            return backward_function(self._function, False)(
                dy, x, **self._parameters_for(x), out=out
            )
        signs = [parameters[key] for key, rule in op.parameters.items() if rule & Rule.SIGN_KEEPING]
        if not op.from_output_kernel or min(signs, default=0) < 0:
            raise ValueError(f"backward: the result of {self!r} does not give its slope; pass x")
        # The result shows what a mask did.
        scalars = {key: value for key, value in parameters.items() if key not in op.operands}
        return backward_function(self._function, True)(dy, y, **scalars, out=out)

    def _key(self) -> tuple[Any, ...]:
        name, parameters, dialect = self._spelling
        return name, dialect, *map(hashable, parameters.values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Activation) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        given = "".join(f", {key}={value!r}" for key, value in self._spelling.keywords.items())
        return f"fastact.get({self._spelling.name!r}{given})"

    def __reduce__(self) -> tuple[Any, ...]:
        from . import get

        return partial(get, self._spelling.name, **self._spelling.keywords), ()

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("an Activation is immutable; fastact.get makes another")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)


def assembled(
    name: str,
    function: Callable[..., Any],
    parameters: dict[str, Any],
    spelling: Spelling,
    fit: Fit | None = None,
    exported_as: Activation | None = None,
) -> Activation:
    op = function._op if isinstance(function, Function) else None
    unary = (function, tuple(parameters.values())) if op and op.is_unary else None
    activation = object.__new__(Activation)
    for slot, value in {
        "_exported_as": exported_as,
        "_fit": fit,
        "_function": function,
        "_name": name,
        "_op": op,
        "_parameters": parameters,
        "_spelling": spelling,
        "_unary": unary,
    }.items():
        object.__setattr__(activation, slot, value)
    return activation


def activation_of(
    name: str, given: dict[str, Any], spelling: Spelling | None = None, fit: Fit | None = None
) -> Activation:
    """`given` has all of the op's arguments after x, in order."""
    function, parameters = OPS[name], {}
    if isinstance(function, Function):
        op = function._op
        function._rules.checked(tuple(given[key] for key in op.parameters), np.dtype(np.float64))
        parameters = {key: frozen(op, key, value) for key, value in given.items()}
    return assembled(name, function, parameters, spelling or Spelling(name, parameters), fit)


def composite_activation(
    spelling: Spelling, body: Callable[[Any], Any], exported_as: Activation | None
) -> Activation:
    """Its op is `identity`, with the trace in place of the kernel."""
    formula = formula_of(body)
    op = replace(FUNCTIONS["identity"]._op, name=spelling.name, kernel=None, formula=formula)
    return assembled(op.name, function_of(op), {}, spelling, exported_as=exported_as)


def frozen_spelling(name: str, dialect: str | None, given: dict[str, Any]) -> Spelling:
    def frozen_value(value: Any) -> Any:
        if value is None or not np.ndim(value):
            return value.item() if hasattr(value, "item") else value
        if isinstance(value, tuple | list) and all(isinstance(n, int) for n in value):
            return tuple(value)
        return frozen_array(name, value, Role.WEIGHT)

    return Spelling(name, {key: frozen_value(value) for key, value in given.items()}, dialect)


def frozen_array(op: str, value: Any, role: Role) -> Any:
    array = array_in(op, value, role).copy()
    array.flags.writeable = False
    return value.copy(deep=True) if is_labelled(value) else array


def frozen(op: Op, key: str, value: Any) -> Any:
    """A value that nobody can change. Its pickle needs NumPy at most, unless it has labels."""
    if key == "keepdims":
        return bool(value)
    if key in op.operands and not (value is None is op.signature.parameters[key].default):
        return frozen_array(op.name, value, op.operands[key])
    if key == "axis":
        return as_axis(op.name, list(value) if np.ndim(value) else value)
    return value if value is None or isinstance(value, str) else float(value)


def hashable(value: Any) -> Any:
    if not hasattr(value, "shape"):
        return value
    array = array_in("get", value, Role.WEIGHT)
    return array.dtype, array.shape, array.tobytes(), labels_in(value)
