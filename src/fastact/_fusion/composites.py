"""NumPy's functions that are written from other steps. Each gives None for what it cannot do."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import Operands, StandIn, holds_only_numbers, is_real_scalar, real, record_cast
from .handovers import is_real


def sample_of(x: Any) -> Any:
    """Something small that promotes as x does."""
    if type(x) is StandIn and x._is_weak:
        return 1.0
    return np.ones(1, x.dtype) if type(x) in (StandIn, np.ndarray) else x


def is_float_array(x: Any) -> bool:
    """Of NumPy's own floats in their native byte order, which a step's result would lose."""
    return type(x) is StandIn and x.dtype.kind == "f" and is_real(x) and x.dtype.isnative


def as_from_ufunc(result: Any) -> Any:
    """Which gives a scalar for an array of no axes."""
    if type(result) is StandIn:
        result._is_scalar = not result.ndim
    return result


def in_dtype(x: Any, dtype: np.dtype[Any]) -> Any:
    if type(x) is StandIn:
        return x if x.dtype == dtype and not x._is_weak else record_cast(x._tape, x, dtype)
    with np.errstate(all="ignore"):
        return np.asarray(x, dtype)


def written(result: Any, out: Any) -> Any:
    """By the rule of ufuncs."""
    if result is None or out is None:
        return result
    fits = is_real(out) and isinstance(out, np.ndarray) and type(result) is StandIn
    fits = fits and np.can_cast(result.dtype, out.dtype, "same_kind")
    return record_cast(result._tape, result, out.dtype, out=out) if fits else None


def in_loop_of(ufunc: Any, formula: Callable[..., Any]) -> Callable[..., Any]:
    """The formula gets its operands in the ufunc's dtype, provided that is a float."""

    def convert(*given: Any) -> Any:
        with np.errstate(all="ignore"):
            dtype = ufunc(*map(sample_of, given)).dtype
        if dtype.kind not in "fV":
            return None
        return as_from_ufunc(formula(*(in_dtype(x, dtype) for x in given)))

    return convert


def ignoring_nans(extreme: Any) -> Callable[[Any, Any], Any]:
    return lambda x, y: extreme(np.where(x != x, y, x), np.where(y != y, x, y))


def heaviside(x: Any, at_zero: Any) -> Any:
    return np.where(x == 0, at_zero, np.maximum(np.sign(x), 0))


def logaddexp2(x: Any, y: Any) -> Any:
    """The halves split the gradient of a tie."""
    apart = np.maximum(x, y) + np.log1p(np.exp2(-abs(x - y))) * math.log2(math.e)
    return np.where(x == y, x * 0.5 + y * 0.5 + 1, apart)


OF_FLOATS: dict[Any, Callable[..., Any]] = {
    **dict.fromkeys([np.radians, np.deg2rad], lambda x: x * (math.pi / 180)),
    **dict.fromkeys([np.degrees, np.rad2deg], lambda x: x * (180 / math.pi)),
    np.fmax: ignoring_nans(np.maximum),
    np.fmin: ignoring_nans(np.minimum),
    np.heaviside: heaviside,
    np.float_power: np.power,
    np.logaddexp2: logaddexp2,
}


def truth(x: Any) -> Any:
    return x if np.result_type(x).kind == "b" else x != 0


def if_floats(formula: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: None if x.dtype.kind in "biu" else formula(x)


UFUNCS: dict[Any, Callable[..., Any]] = {
    np.isnan: lambda x: x != x,
    np.isinf: if_floats(lambda x: abs(x) == np.inf),
    np.isfinite: if_floats(lambda x: abs(x) < np.inf),
    np.signbit: if_floats(lambda x: np.copysign(1, x) < 0),
    np.invert: lambda x: x == np.False_ if x.dtype == bool else None,
    np.logical_not: lambda x: x == np.False_,
    np.logical_and: lambda x, y: truth(x) & truth(y),
    np.logical_or: lambda x, y: truth(x) | truth(y),
    np.logical_xor: lambda x, y: truth(x) ^ truth(y),
    **{ufunc: in_loop_of(ufunc, formula) for ufunc, formula in OF_FLOATS.items()},
}


def rounded(x: Any, decimals: int = 0, out: Any = None) -> Any:
    """Up to 10^22, a power of ten is exact."""
    if x.dtype.kind in "biuc" or type(decimals) is not int or abs(decimals) > 22:
        return None
    if out is not None:  # NumPy works in it, and so in its dtype
        return (
            written(rounded(x, decimals), out) if getattr(out, "dtype", None) is x.dtype else None
        )
    if not decimals:
        return np.rint(x)
    if not is_float_array(x) or x._is_weak:
        return None
    power = 10.0 ** abs(decimals)
    return np.rint(x * power) / power if decimals > 0 else np.rint(x / power) * power


def sinc(x: Any) -> Any:
    if not is_real(x) or x.dtype.kind == "V":
        return None
    angle = np.pi * x
    if not angle._has_gradient:
        return as_from_ufunc(np.where(angle == 0, 1, np.sin(angle) / angle))
    square, series = angle * angle, 0.0  # near 0, the two terms of the quotient's slope cancel
    for k in reversed(range(10)):
        series = series * square + (-1) ** k / math.factorial(2 * k + 1)
    return as_from_ufunc(np.where(square < 1, series, np.sin(angle) / angle))


def nan_to_num(
    x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    if not is_float_array(x) or type(copy) is not bool or not (copy or x.ndim):
        return None
    most = np.finfo(x.dtype).max
    given = nan, most if posinf is None else posinf, -most if neginf is None else neginf
    if not all(type(value) in (int, float, x.dtype.type) for value in given):
        return None
    nan, posinf, neginf = (in_dtype(value, x.dtype) for value in given)
    finite = np.where(x == np.inf, posinf, np.where(x == -np.inf, neginf, x))
    result = np.where(x != x, nan, finite)
    return as_from_ufunc(result) if copy else written(result, x)


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if type(condlist) not in (list, tuple) or type(choicelist) not in (list, tuple):
        return None
    given = *condlist, *choicelist, default
    if not (condlist and len(condlist) == len(choicelist) and all(map(is_real, given))):
        return None
    dtype, tape = np.result_type(*map(sample_of, [*choicelist, default])), Operands(given).tape
    if (
        not tape
        or dtype.kind != "f"
        or any(np.result_type(sample_of(c)).kind != "b" for c in condlist)
    ):
        return None
    result = in_dtype(default, dtype)
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=True):
        result = np.where(condition, choice, result)
    return record_cast(tape, result, dtype, in_c_order=True)


def coefficients(p: Any) -> Any:
    """In the one dtype that an array of them would have."""
    if isinstance(p, np.ndarray):
        return p if is_real(p) and p.ndim == 1 else []
    if not isinstance(p, list | tuple):
        return []
    p = real(p)
    if holds_only_numbers(p):
        return coefficients(np.asarray(p))
    if not all(is_real(number) and not np.ndim(number) for number in p):
        return []
    dtype = np.result_type(*(np.asarray(sample_of(number)) for number in p))
    return [in_dtype(number, dtype) for number in p] if dtype.kind == "f" else []


def polyval(p: Any, x: Any) -> Any:
    p = coefficients(p)
    if not (len(p) and is_real(x)):
        return None
    x = x if type(x) is StandIn else np.asarray(x)
    if (dtype := np.result_type(p[0].dtype, x.dtype)).kind != "f":
        return None
    y = np.zeros_like(x, dtype)
    for coefficient in p:
        y = y * x + coefficient
    return y


def is_float_or_int(x: Any) -> bool:
    return type(x) is int or (is_real(x) and np.result_type(sample_of(x)).kind == "f")


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    if not (is_float_or_int(a) and is_float_or_int(b)):
        return None
    if not all(
        type(t) is not StandIn and is_real_scalar(t) and np.isfinite(t) for t in (rtol, atol)
    ):
        return None
    b = float(b) if type(b) is int else b
    with np.errstate(all="ignore"):
        result = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
        return result | (a != a) & (b != b) if equal_nan else result


def at_least(ndim: int, function: Any) -> Callable[..., Any]:
    def of_one(x: Any) -> Any:
        if type(x) is not StandIn:
            return function(x)
        x = in_dtype(x, x.dtype)
        return x if x.ndim >= ndim else x[(None,) * (ndim - x.ndim)]

    return lambda *given: of_one(*given) if len(given) == 1 else SEVERAL(map(of_one, given))


def broadcast_arrays(*given: Any, subok: Any = False) -> Any:
    tape = Operands(given).tape
    if not tape or tape.is_symbolic or not all(map(is_real, given)):
        return None
    given = tuple(x[...] if type(x) is StandIn and x._is_scalar else x for x in given)
    like = np.broadcast_to(0, np.broadcast_shapes(*map(np.shape, given)))

    def spread(x: Any) -> Any:
        if type(x) is not StandIn:
            result = np.broadcast_arrays(x, like)[0]
            return result if type(x) is np.ndarray else tape.adopt(result)
        if x.shape == like.shape:
            return x
        x._give_memory()
        return x._tape.adopt(np.broadcast_arrays(x._array, like)[0], x)

    return SEVERAL(map(spread, given))


SEVERAL: Any = type(np.atleast_1d(0, 0))  # a list before NumPy 2
FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.round: rounded,
    np.around: rounded,
    np.sinc: sinc,
    np.nan_to_num: nan_to_num,
}
# For these, a stand-in may be any of the arguments.
FUNCTIONS_OF_ANY: dict[Any, Callable[..., Any]] = {
    np.select: select,
    np.polyval: polyval,
    np.isclose: isclose,
    np.atleast_1d: at_least(1, np.atleast_1d),
    np.atleast_2d: at_least(2, np.atleast_2d),
    np.broadcast_arrays: broadcast_arrays,
}
