"""`stop_gradient`."""

from typing import Any, TypeVar, cast

from .._core import StandIn, mapped, record_stop
from .._functions.docs import public
from .deferred import is_deferred, put_off

T = TypeVar("T")


@public
def stop_gradient(x: T) -> T:
    """x, with no gradient.

    Parameters
    ----------
    x : array_like, or a tuple, list or dict of them
        Only within the gradient of a fused function does this do anything.

    Returns
    -------
    array_like
        x itself.

    Examples
    --------
    >>> rounding = fastact.fuse(lambda x: x + fastact.stop_gradient(np.round(x) - x))
    >>> rounding([0.2, 0.7]), rounding.grad(1.0, [0.2, 0.7])
    (array([0., 1.]), array([1., 1.]))
    """
    return cast(T, mapped(stopped, x))


def stopped(value: Any) -> Any:
    if type(value) is StandIn and value._tape.journal and value._has_gradient:
        snapshot = record_stop(value)
        snapshot._is_weak = value._is_weak
        value._tape.journal.on_snapshot(value, snapshot)
        return snapshot
    if is_deferred(value) and value._tape.is_symbolic:
        return put_off(value._tape, stop_gradient, (value,))
    return value
