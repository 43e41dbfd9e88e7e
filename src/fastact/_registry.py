"""Activations by name: `get`, `names`, and the `Activation` that they describe."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from . import _fused_gradients
from ._dialects import DIALECTS, OPS, OWN, REQUIRED, Meaning
from ._docs import public
from ._dtypes import FLOAT64, DType, computing, real_dtype, result_dtype
from ._gradients import backward, row_backward
from ._operands import as_array, as_operand
from ._ops import DEFAULT_STEPS, Step, unknown
from ._row_call import KERNELS, loop_dtype

ARRAYS = ("weight", "bias", "mask")
SOFTMAXES = ("softmax", "log_softmax")
# By kernel, the gradient in terms of the result. A rectifier's result lies on the same piece as
# its input, so its ordinary gradient serves.
FROM_OUTPUT = {
    **dict.fromkeys(("relu", "relu6", "clip", "leaky_relu"), "{}_grad(dy, x)"),
    **dict.fromkeys(
        ("elu", "selu", "hard_sigmoid", "sigmoid", "tanh", "exp", "sqrt", "rsqrt", "reciprocal"),
        "{}_from_output(dy, x)",
    ),
}
SIGN_KEEPERS = ("negative_slope", "alpha", "scale")  # if one is negative, y hides x's side


@public
class Activation:
    """An op with values for its parameters, as `get` returns it.

    It is immutable, hashable and picklable, and if the op is elementwise on one array it can be
    the `activation` of a fused op.

    Examples
    --------
    >>> act = fastact.get("leaky_relu", negative_slope=0.25)
    >>> y = act([-4.0, 2.0])
    >>> y
    array([-1.,  2.])
    >>> act.backward(1.0, y=y)
    array([0.25, 1.  ])
    """

    __slots__ = ("_name", "_parameters", "_step")
    _name: str
    _parameters: dict[str, Any]
    _step: Step | None

    def __init__(self) -> None:
        raise TypeError("an Activation is made by fastact.get")

    def __call__(self, x: ArrayLike, out: Any = None) -> Any:
        """Apply the op to `x`, writing to `out` if given."""
        parameters = self._parameters
        if self._name == "rms_norm":
            parameters = self._parameters_for(result_dtype(self._name, as_operand(self._name, x)))
        return OPS[self._name](x, **parameters, **({} if out is None else {"out": out}))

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
        name, parameters = self._name, self._parameters
        if not (self._step or name in SOFTMAXES or name in OTHER_GRADIENTS):
            raise TypeError(f"backward: fastact has no gradient for {name}")
        if (x is None) == (y is None):
            raise TypeError("backward: give either the input x or the result y=")
        if name in SOFTMAXES:
            axis, scale, mask = parameters.values()
            if y is None:
                return row_backward(f"{name}_grad", dy, x, axis, scale, mask, out)
            return row_backward(f"{name}_from_output", dy, y, axis, scale, None, out)
        if y is not None:
            step = self._step
            negative = any(parameters.get(key, 0) < 0 for key in SIGN_KEEPERS)
            if step is None or step.kernel not in FROM_OUTPUT or negative:
                raise ValueError(
                    f"backward: the result of {self!r} does not give its slope; pass x"
                )
            return backward(f"{name}.backward", step, FROM_OUTPUT[step.kernel], dy, y, out)
        if self._step:
            return backward(f"{name}.backward", self._step, "{}_grad(dy, x)", dy, x, out)
        return OTHER_GRADIENTS[name](dy, x, **parameters, out=out)

    def _parameters_for(self, dtype: DType) -> dict[str, Any]:
        """torch's rms_norm leaves eps as None, for the epsilon of the type computed in."""
        if self._parameters.get("eps", 0) is None:
            return {**self._parameters, "eps": float(np.finfo(computing(dtype)).eps)}
        return self._parameters

    def _key(self) -> tuple[Any, ...]:
        values = self._parameters.values()
        return self._name, *(
            (v.dtype, v.shape, v.tobytes()) if isinstance(v, np.ndarray) else v for v in values
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Activation) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        given = "".join(f", {key}={value!r}" for key, value in self._parameters.items())
        return f"fastact.get({self._name!r}{given})"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(get, self._name, **self._parameters), ()

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("an Activation is immutable; fastact.get makes another")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)


OTHER_GRADIENTS: dict[str, Callable[..., Any]] = {
    "glu": _fused_gradients.glu,
    "prelu": _fused_gradients.prelu_for_x,
}


@public
def names(dialect: str | None = None) -> list[str]:
    """The names that `get` knows, sorted.

    Parameters
    ----------
    dialect : {"paddle", "mnn", "onnx", "torch"}, optional
        A framework whose names to list instead of fastact's own.

    Returns
    -------
    list of str

    Examples
    --------
    >>> fastact.names(dialect="onnx")[:3]
    ['Abs', 'Acos', 'Asin']
    """
    return sorted(table_of(dialect))


@public
def get(name: str, /, dialect: str | None = None, **parameters: Any) -> Activation:
    """Look an op up by name, and fix its parameters.

    Parameters
    ----------
    name : str
        Any of `names`: an elementwise op, a row op, "glu" or "size".
    dialect : {"paddle", "mnn", "onnx", "torch"}, optional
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
    table = table_of(dialect)
    if not isinstance(name, str) or name not in table:
        raise unknown(f"{dialect} op" if dialect else "op", name, table)
    op, given = table[name].translate(**completed(name, table[name], parameters))
    values = {key: frozen(op, key, value) for key, value in completed(op, OWN[op], given).items()}

    step = DEFAULT_STEPS.get(op)
    if rules := step.rules if step else KERNELS[op][0] if op in KERNELS else None:
        scalars = {key: values[key] for key in rules.names if key in values}
        if scalars and (op, scalars) != ("rms_norm", {"eps": None}):
            rules.checked(tuple(scalars.values()), FLOAT64)
        values |= {
            k: v if v is None or isinstance(v, str) else float(v) for k, v in scalars.items()
        }

    activation = object.__new__(Activation)
    step = step and Step(step.kernel, step.rules, tuple(values.values()))
    for slot, value in zip(Activation.__slots__, (op, values, step), strict=True):
        object.__setattr__(activation, slot, value)
    return activation


def table_of(dialect: str | None) -> dict[str, Meaning]:
    if dialect is None:
        return OWN
    if not isinstance(dialect, str) or dialect not in DIALECTS:
        raise unknown("dialect", dialect, DIALECTS)
    return DIALECTS[dialect]


def completed(name: str, meaning: Meaning, given: dict[str, Any]) -> dict[str, Any]:
    """The given parameters with the defaults of the rest, in their declared order."""
    for key in given.keys() - meaning.defaults.keys():
        raise unknown(f"{name} parameter", key, meaning.defaults)
    parameters = meaning.defaults | given
    for key, value in parameters.items():
        if value is REQUIRED:
            raise ValueError(f"{name} needs the parameter {key}")
    return parameters


def frozen(op: str, key: str, value: Any) -> Any:
    """A value that nobody can change, and whose pickle needs NumPy at most."""
    if key in ARRAYS and (value is not None or op == "prelu"):
        array = as_array(op, value)
        loop_dtype(op, key, array, FLOAT64)
        array = array.astype(real_dtype(op, array))
        array.flags.writeable = False
        return array
    if key == "axis" and value is not None:
        return tuple(map(whole_number, value)) if np.ndim(value) else whole_number(value)
    return bool(value) if key == "keepdims" else value


def whole_number(axis: Any) -> int:
    if isinstance(axis, bool) or not hasattr(axis, "__index__"):
        raise TypeError(f"axis must be an integer, not {type(axis).__name__}")
    return int(axis)
