"""`fuse`, and the function that it makes."""

import copy
import functools
import sys
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, Self, overload

import numpy as np

from .._core import CALL_KEYWORDS, FusedCall
from .._functions.docs import public
from .arguments import Signature
from .gradients import gradient, recipe_for, value_and_gradient
from .watching import Explanation


class Fused(FusedCall):
    """What `fuse` returns."""

    __name__: str
    __qualname__: str

    @functools.cached_property
    def _signature(self) -> Signature:
        return Signature(self._body)

    def grad(self, dy: Any, /, *args: Any, wrt: Any = None, **kwargs: Any) -> Any:
        """dy times the derivative for each array of floats, summed to that array's shape.

        Parameters
        ----------
        dy : array_like
            The gradient of the function's result, to whose shape it broadcasts. It is a tuple if
            the result is.
        *args, **kwargs
            The function's arguments, which are never written to. `out` matches what is returned.
        wrt : int, str or a tuple of them, optional
            The arguments to differentiate for, by position or name. They may be numbers.

        Returns
        -------
        ndarray, or a tuple of them
            A tuple if `wrt` is one, or without it, if there are several arrays of floats.

        Examples
        --------
        >>> decay = fastact.fuse(lambda t, rate: np.exp(-rate * t))
        >>> float(decay.grad(1.0, [1.0, 2.0], 0.0, wrt="rate"))
        -3.0
        """
        return gradient(self, dy, args, kwargs, wrt)

    def value_and_grad(self, /, *args: Any, wrt: Any = 0, **kwargs: Any) -> tuple[Any, Any]:
        """For a function that returns one number: that number and its gradient, sharing the work.

        Parameters
        ----------
        *args, **kwargs
            The function's arguments, which are never written to.
        wrt : int, str or a tuple of them, optional
            The arguments to differentiate for, by position or name. They may be numbers.

        Returns
        -------
        value : scalar
        gradient : ndarray, or a tuple of them if `wrt` is one

        Examples
        --------
        >>> loss = fastact.fuse(lambda w, y: np.mean((w - y) ** 2))
        >>> value, gradient = loss.value_and_grad([1.0, 5.0], 2.0)
        >>> float(value), gradient
        (5.0, array([-1.,  3.]))
        """
        return value_and_gradient(self, args, kwargs, wrt)

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """Make the call on copies, and say what was fused and what was not.

        Parameters
        ----------
        *args, **kwargs
            The function's arguments.

        Returns
        -------
        str
            The passes, each hand-over with its line and a way out, and each step that widens
            float32.

        Examples
        --------
        >>> print(fastact.fuse(lambda x: np.exp(-x * x)).explain(np.zeros(9, np.float32)))
        <lambda>: 1 pass, 0 hand-overs
          pass: 3 steps over (9,) in float32; reads 1 array and writes 1
        """
        explanation, name = Explanation(), self._name
        try:
            body, args, kwargs = copy.deepcopy((self._body, args, kwargs))
        except (TypeError, copy.Error) as error:
            raise TypeError(f"{name}.explain: the arguments cannot be copied: {error}") from error
        FusedCall(body, name, self._call_keywords)._call(args, kwargs, explanation)
        return explanation.text(name)

    def _as_it_is_now(self) -> "Fused":
        """For an activation that will run later, and on chunks."""
        dtype, name = np.dtype(float), self._name
        return Fused(recipe_for(name, lambda x: self._body(*x), [dtype], [np.empty(0)]), name)

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        if instance is None or not hasattr(type(self._body), "__get__"):
            return self
        body = self._body.__get__(instance, owner)
        bound = type(self)(body, self._name, self._call_keywords, self._is_strict)
        vars(bound).update(vars(self), __wrapped__=body)
        vars(bound).pop("_signature", None)
        return bound

    def __eq__(self, other: object) -> bool:
        """Bound to one instance twice, it is the same, as a method is."""
        if not (isinstance(other, Fused) and isinstance(self._body, MethodType)):
            return self is other
        return self._body == other._body and self._is_strict == other._is_strict

    def __hash__(self) -> int:
        return hash(self._body) if isinstance(self._body, MethodType) else id(self)

    def __repr__(self) -> str:
        return f"<fused {self._body!r}>"

    def __reduce__(self) -> Any:
        """By its name if it has one. In `__main__`, which other processes may not have, cloudpickle
        must get the body, and pickle a name for that."""
        body, module = self._body, sys.modules.get(self.__module__)
        path = getattr(self, "__qualname__", "").split(".")
        if isinstance(body, MethodType) and getattr(body.__self__, self._name, None) == self:
            return getattr, (body.__self__, self._name)
        named: Any = functools.reduce(lambda at, name: getattr(at, name, None), path, module)
        if named is self:
            if self.__module__ != "__main__" or not isinstance(body, FunctionType):
                return self.__qualname__
            body = self._twin
        if "__wrapped__" not in vars(self):
            return Fused, (body, self._name)
        return functools.partial(fuse, strict=self._is_strict), (body,)

    @functools.cached_property
    def _twin(self) -> FunctionType:
        body = self._body
        twin = FunctionType(
            body.__code__, body.__globals__, None, body.__defaults__, body.__closure__
        )
        functools.update_wrapper(twin, body)
        del vars(twin)["__wrapped__"]
        twin.__kwdefaults__, twin.__qualname__ = body.__kwdefaults__, f"{self.__qualname__}._twin"
        return twin


@overload
def fuse(function: Callable[..., Any], /, *, strict: bool = ...) -> Fused: ...
@overload
def fuse(*, strict: bool = ...) -> Callable[[Callable[..., Any]], Fused]: ...
@public
def fuse(function: Callable[..., Any] | None = None, /, *, strict: bool = False) -> Any:
    """Make a NumPy function faster, without changing what it does.

    The body runs at every call, on stand-ins for its arrays. Elementwise steps and reductions are
    joined into passes over memory, on fastact's kernels, and all else is handed over to NumPy.

    Parameters
    ----------
    function : callable
        Any function. Without it, the result is a decorator.
    strict : bool, optional
        Whether a hand-over is a TypeError.

    Returns
    -------
    function
        It takes the same arguments, and also `out`, `where` and `dtype` unless the function
        takes such keywords itself. It has the methods `grad`, `value_and_grad` and `explain`.

    Examples
    --------
    >>> @fastact.fuse
    ... def softcap(x, cap=30.0):
    ...     return cap * np.tanh(x / cap)
    >>> softcap([0.0, 1e6], cap=50.0)
    array([ 0., 50.])
    >>> softcap.grad(2.0, [0.0, 1e6])
    array([2., 0.])
    """
    if function is None:
        return functools.partial(fuse, strict=strict)
    if not callable(function):
        raise TypeError(f"fuse: needs a function, not {type(function).__name__}")
    body = function._body if isinstance(function, Fused) else function
    name = getattr(function, "__name__", "a fused function")
    strict |= isinstance(function, Fused) and function._is_strict
    fused = Fused(body, name, CALL_KEYWORDS - Signature(body).keywords_among(CALL_KEYWORDS), strict)
    functools.update_wrapper(fused, body)
    return fused
