"""The documented functions, with a module for each family."""

from .._calls.activations import UNARIES
from . import (  # noqa: F401  (each adds its own to FUNCTIONS)
    arithmetic,
    binary,
    exponential,
    gated,
    gaussian,
    hyperbolic,
    logistic,
    norms,
    piecewise,
    softmax,
    trigonometric,
)
from .publish import FUNCTIONS

# Further names for an op with certain parameters.
ALIASES = {"gelu_tanh": ("gelu", {"approximate": "tanh"})}
for alias, (name, parameters) in ALIASES.items():
    UNARIES[alias] = FUNCTIONS[name], tuple(parameters.values())

__all__ = ["ALIASES", "FUNCTIONS"]
