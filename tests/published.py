"""Formulas that others have published, imported as they are: those of SciPy's continuous
distributions, and lmfit's line shapes."""

import functools
import inspect
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

METHODS = ("_pdf", "_logpdf", "_cdf", "_ppf")
# These integrate, seek roots, or loop over the values in Python.
SLOW = """genhyperbolic._cdf geninvgauss._cdf irwinhall ksone kstwo levy_stable norminvgauss._ppf
studentized_range""".split()


class Formula(NamedTuple):
    name: str
    function: Callable
    parameters: tuple
    points: Callable  # from probabilities

    def arguments(self, size, dtype):
        chances = np.random.default_rng(0).uniform(0.02, 0.98, size)
        return self.points(chances).astype(dtype), *self.parameters


def spread(distribution, parameters, chances):
    """Over the middle of the distribution."""
    with warnings.catch_warnings(action="ignore"):
        return np.interp(chances, [0, 0.5, 1], distribution.ppf([0.02, 0.5, 0.98], *parameters))


def of_scipy():
    import scipy.stats
    from scipy.stats._distr_params import distcont

    for name, parameters in dict(reversed(distcont)).items():
        distribution = getattr(scipy.stats, name)
        for method in METHODS:
            is_own = any(method in vars(cls) for cls in type(distribution).__mro__[:-3])
            if is_own and name not in SLOW and f"{name}.{method}" not in SLOW:
                points = functools.partial(spread, distribution, parameters)
                function = getattr(distribution, method)
                yield Formula(
                    f"{name}.{method}",
                    function,
                    tuple(parameters),
                    np.copy if method == "_ppf" else points,
                )


def of_lmfit():
    from lmfit import lineshapes

    for name in lineshapes.functions:
        function = getattr(lineshapes, name)
        if next(iter(inspect.signature(function).parameters)) == "x":
            yield Formula(f"lmfit.{name}", function, (), lambda chances: 3 * chances)
