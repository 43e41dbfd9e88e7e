"""gelu and the error functions."""

from typing import Any

from .arguments import (
    Approximation,
    Data,
)
from .publish import elementwise


@elementwise()
def gelu(x: Data, /, approximate: Approximation = "none") -> Any:
    """Gaussian error linear unit: x times the normal distribution function of x.

    $x
    approximate : {"none", "tanh"}, optional
        "tanh" gives ``x * sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x**3))``.
    $call

    Examples
    --------
    >>> fastact.gelu([-6.0, 1.0])
    array([-5.91952587e-09,  8.41344746e-01])
    """


@elementwise()
def erf(x: Data, /) -> Any:
    """The error function.

    $x
    $call

    Examples
    --------
    >>> fastact.erf([-1.0, 0.5])
    array([-0.84270079,  0.52049988])
    """


@elementwise()
def erfc(x: Data, /) -> Any:
    """1 - erf(x), accurate in the tail too.

    $x
    $call

    Examples
    --------
    >>> fastact.erfc([0.0, 10.0])
    array([1.00000000e+00, 2.08848758e-45])
    """


@elementwise()
def erfinv(x: Data, /) -> Any:
    """The inverse of `erf`; NaN beyond -1 and 1.

    $x
    $call

    Examples
    --------
    >>> fastact.erfinv([0.5, -1.0])
    array([0.47693628,       -inf])
    """
