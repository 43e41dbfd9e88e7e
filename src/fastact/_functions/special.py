"""The functions of fastact.special."""

import math
from collections.abc import Callable
from dataclasses import replace
from inspect import Parameter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._calls.libraries.labelled import is_labelled
from .._core import Function
from .._graphs.graph import Graph, Value
from .._op import Axis, Formula
from .arguments import Axes, Data, Integer
from .publish import (
    FUNCTIONS,
    Declaration,
    Decorator,
    declared_op,
    documented,
    function_of,
    just_the_kernel,
    keyword,
)

SPECIAL: dict[str, Callable[..., Any]] = {}
MODULE = "fastact.special"


def special(call: list[Parameter], **facts: Any) -> Decorator:
    def decorate(declaration: Declaration) -> Function:
        op = declared_op(declaration, f"special.{declaration.__name__}", call, **facts)
        function = SPECIAL[declaration.__name__] = documented(op, MODULE, declaration)
        return function

    return decorate


def ufunc(kernel: str | None, formula: Formula = just_the_kernel) -> Decorator:
    """Its `out` may be given by position."""
    out = keyword("out").replace(kind=Parameter.POSITIONAL_OR_KEYWORD)
    return special([out, keyword("where"), keyword("dtype")], kernel=kernel, formula=formula)


def by_rows(kernel: str) -> Decorator:
    return special([keyword("out"), keyword("dtype")], kernel=kernel, axis=Axis.ROWS)


def plain_softplus(g: Graph, kernel: None, x: Value) -> Value:
    own = FUNCTIONS["softplus"]
    return g.apply("softplus", x, setting=own._rules.checked(own._op.defaults, np.dtype(float)))


@ufunc("sigmoid")
def expit(x: Data, /) -> Any:
    """1 / (1 + exp(-x)), which is `fastact.sigmoid`.

    $x
    $call

    Examples
    --------
    >>> fastact.special.expit([0.0, np.inf])
    array([0.5, 1. ])
    """


@ufunc("log_sigmoid")
def log_expit(x: Data, /) -> Any:
    """log(expit(x)), which is `fastact.log_sigmoid`.

    $x
    $call

    Examples
    --------
    >>> fastact.special.log_expit([-800.0])
    array([-800.])
    """


@ufunc("logit")
def logit(x: Data, /) -> Any:
    """log(x / (1 - x)), the inverse of `expit`.

    $x
    $call

    Examples
    --------
    >>> fastact.special.logit([0.0, 0.5])
    array([-inf,   0.])
    """


@special([*map(keyword, ["out", "where", "dtype"])], formula=plain_softplus)
def softplus(x: Data) -> Any:
    """log(1 + exp(x)).

    $x
    $call

    Examples
    --------
    >>> fastact.special.softplus([0.0, 800.0])
    array([6.93147181e-01, 8.00000000e+02])
    """


@ufunc("erf")
def erf(x: Data, /) -> Any:
    """The error function.

    $x
    $call

    Examples
    --------
    >>> fastact.special.erf([0.5])
    array([0.52049988])
    """


@ufunc("erfc")
def erfc(x: Data, /) -> Any:
    """1 - erf(x).

    $x
    $call

    Examples
    --------
    >>> fastact.special.erfc([0.5])
    array([0.47950012])
    """


@ufunc("erfinv")
def erfinv(x: Data, /) -> Any:
    """The inverse of `erf`.

    $x
    $call

    Examples
    --------
    >>> fastact.special.erfinv([0.5])
    array([0.47693628])
    """


@ufunc("ndtr")
def ndtr(x: Data, /) -> Any:
    """The normal distribution function.

    $x
    $call

    Examples
    --------
    >>> fastact.special.ndtr([0.0, 1.96])
    array([0.5      , 0.9750021])
    """


@ufunc("ndtri")
def ndtri(x: Data, /) -> Any:
    """The inverse of `ndtr`.

    $x
    $call

    Examples
    --------
    >>> fastact.special.ndtri([0.5, 0.975])
    array([0.        , 1.95996398])
    """


@ufunc("expm1")
def expm1(x: Data, /) -> Any:
    """exp(x) - 1.

    $x
    $call

    Examples
    --------
    >>> fastact.special.expm1([1e-20])
    array([1.e-20])
    """


@ufunc("log1p")
def log1p(x: Data, /) -> Any:
    """log(1 + x).

    $x
    $call

    Examples
    --------
    >>> fastact.special.log1p([1e-20])
    array([1.e-20])
    """


@ufunc("entr")
def entr(x: Data, /) -> Any:
    """-x * log(x); 0 at 0, and -inf below it.

    $x
    $call

    Examples
    --------
    >>> fastact.special.entr([-1.0, 0.0, 0.5])
    array([      -inf, 0.        , 0.34657359])
    """


@ufunc("xlogy")
def xlogy(x: Data, y: Data, /) -> Any:
    """x * log(y), where an x of 0 gives 0 unless y is NaN.

    $operands
    $call

    Examples
    --------
    >>> fastact.special.xlogy([0.0, 2.0], [0.0, 0.5])
    array([ 0.        , -1.38629436])
    """


@ufunc("xlog1py")
def xlog1py(x: Data, y: Data, /) -> Any:
    """x * log1p(y), where an x of 0 gives 0 unless y is NaN.

    $operands
    $call

    Examples
    --------
    >>> fastact.special.xlog1py([0.0, 2.0], [-1.0, 1e-20])
    array([0.e+00, 2.e-20])
    """


@ufunc("rel_entr")
def rel_entr(x: Data, y: Data, /) -> Any:
    """x * log(x / y); 0 for an x of 0, and inf if either is negative.

    $operands
    $call

    Examples
    --------
    >>> fastact.special.rel_entr([0.0, 0.5], [0.0, 0.25])
    array([0.        , 0.34657359])
    """


@ufunc("log_ndtr")
def log_ndtr(x: Data, /) -> Any:
    """log(ndtr(x)), which keeps its digits in both tails.

    $x
    $call

    Examples
    --------
    >>> fastact.special.log_ndtr([-100.0, 10.0])
    array([-5.00552421e+03, -7.61985302e-24])
    """


@ufunc("erfcx")
def erfcx(x: Data, /) -> Any:
    """exp(x**2) * erfc(x).

    $x
    $call

    Examples
    --------
    >>> fastact.special.erfcx([0.0, 100.0])
    array([1.        , 0.00564161])
    """


@ufunc("erfcinv")
def erfcinv(x: Data, /) -> Any:
    """The inverse of `erfc`.

    $x
    $call

    Examples
    --------
    >>> fastact.special.erfcinv([1e-100, 1.5])
    array([15.0655747 , -0.47693628])
    """


@ufunc("gammaln")
def gammaln(x: Data, /) -> Any:
    """The logarithm of the size of the gamma function.

    $x
    $call

    Examples
    --------
    >>> fastact.special.gammaln([1.0, 5.0])
    array([0.        , 3.17805383])
    """


@ufunc("digamma")
def digamma(x: Data, /) -> Any:
    """The derivative of `gammaln`.

    $x
    $call

    Examples
    --------
    >>> fastact.special.digamma([1.0])
    array([-0.57721566])
    """


@ufunc("betaln")
def betaln(x: Data, y: Data, /) -> Any:
    """gammaln(x) + gammaln(y) - gammaln(x + y), without their cancellation.

    $operands
    $call

    Examples
    --------
    >>> fastact.special.betaln([2.0, 0.5], [3.0, 1e20])
    array([ -2.48490665, -22.45348599])
    """


@ufunc("cosm1")
def cosm1(x: Data, /) -> Any:
    """cos(x) - 1, accurate near 0 too.

    $x
    $call

    Examples
    --------
    >>> fastact.special.cosm1([1e-10])
    array([-5.e-21])
    """


@ufunc("exp10")
def exp10(x: Data, /) -> Any:
    """10 ** x, exact where the dtype can hold that.

    $x
    $call

    Examples
    --------
    >>> fastact.special.exp10([-1.0, 3.0])
    array([1.e-01, 1.e+03])
    """


@by_rows("special_softmax")
def softmax(x: Data, axis: Axes = None) -> Any:
    """exp(x) / sum(exp(x)), by default over the whole array.

    $x
    $axes
    $call

    Examples
    --------
    >>> fastact.special.softmax([[1.0, 1.0], [1.0, 1.0]])
    array([[0.25, 0.25],
           [0.25, 0.25]])
    """


@by_rows("special_log_softmax")
def log_softmax(x: Data, axis: Axes = None) -> Any:
    """The logarithm of `softmax`, by default over the whole array.

    $x
    $axes
    $call

    Examples
    --------
    >>> fastact.special.log_softmax([[0.0], [-800.0]])
    array([[   0.],
           [-800.]])
    """


# What the weighted sum's kernel is to give. csrc/rows/special.h has the same list.
LOG_OF_SUM, LOG_OF_SIZE, SIGN_OF_SUM = range(3)


def weighted_sum(a: Data, b: Data, axis: Axes, keepdims: bool, wanted: Integer) -> Any:
    """The signature of the two functions below."""


WEIGHTED = declared_op(
    weighted_sum,
    "special.logsumexp",
    [keyword("dtype")],
    kernel="weighted_logsumexp",
    axis=Axis.REDUCED_ROWS,
)
log_of_sum = function_of(replace(WEIGHTED, of_nothing=-math.inf))
sign_of_sum = function_of(replace(WEIGHTED, of_nothing=-1.0))  # as SciPy has it


def second_operand(g: Graph, kernel: None, b: Value, a: Value) -> Value:
    return a


# Of b and a: a, with the axes and labels that their library's arithmetic gives the two.
spread_over = function_of(replace(FUNCTIONS["add"]._op, formula=second_operand))


def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
    *,
    dtype: DTypeLike | None = None,
) -> Any:
    """log(sum(b * exp(a))), by default over the whole array.

    Parameters
    ----------
    a : array_like
        Real values.
    axis : int, tuple of int or None, optional
        The axes to sum over; None means all.
    b : array_like, optional
        Weights of any sign, which broadcast and promote with `a`. An entry of weight 0 is ignored.
    keepdims : bool, optional
        Whether the summed axes stay, with length 1.
    return_sign : bool, optional
        Whether to return the logarithm of the sum's size, and its sign. If not, a negative sum
        gives NaN.
    dtype : {float16, bfloat16, float32, float64}, optional
        The result's dtype.

    Returns
    -------
    ndarray, or a pair of them

    Examples
    --------
    >>> fastact.special.logsumexp([[0.0, 0.0]], 1, b=[1, -3], return_sign=True)
    (array([0.69314718]), array([-1.]))
    """
    if is_labelled(a) and b is not None and (np.ndim(b) > np.ndim(a) or np.size(b) > np.size(a)):
        a = spread_over(b, a) if is_labelled(b) else np.asarray(a)  # its labels miss some axes
    if b is None and not return_sign:
        results = [FUNCTIONS["logsumexp"](a, axis, keepdims=keepdims, dtype=dtype)]
    else:
        given = a, 1 if b is None else b, axis, keepdims
        results = [log_of_sum(*given, LOG_OF_SIZE if return_sign else LOG_OF_SUM, dtype=dtype)]
        results += [sign_of_sum(*given, SIGN_OF_SUM, dtype=dtype)] if return_sign else []
    reduces = not (keepdims or (isinstance(axis, tuple) and not axis))
    if not reduces and np.isscalar(results[0]):  # SciPy takes a scalar for an array of one axis
        results = [np.reshape(result, 1) for result in results]
    return tuple(results) if return_sign else results[0]


logsumexp.__module__ = MODULE
SPECIAL["logsumexp"] = logsumexp
