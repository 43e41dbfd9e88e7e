"""The expressions on which fused functions are measured."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

import fastact

EXPRESSIONS = [
    "sigmoid(a)*b + sigmoid(c)*tanh(d)",
    "30*tanh(a/30)",
    "a + sin(b*a)**2/b",
    "maximum(a, 0) - a*b + log1p(exp(-abs(a)))",
    "exp(-(a-c)**2/(2*b*b))/b",
    "a*b + c*d",
    "maximum(a, 0)**2",
    "((0.3*a + 0.5)*a - 1.5)*a + 2",
    "where(a > 0, a, 0.1*(exp(a) - 1))",
    "a - 0.001*(0.9*c + 0.1*d)/(sqrt(0.999*b + 0.001*d*d) + 1e-8)",
    "minimum(a, 7)*sigmoid(1.702*minimum(a, 7))*(minimum(maximum(c, -7), 7) + 1)",
    "b**a",
]
FUNCTIONS = "tanh sin exp log1p sqrt abs maximum minimum where".split()


def as_function(expression: str, library: Any, **more: Any) -> Callable[..., Any]:
    names = {name: getattr(library, name) for name in FUNCTIONS} | more
    return eval(f"lambda {', '.join(arrays_in(expression))}: {expression}", names)


def arrays_in(expression: str) -> list[str]:
    return sorted(set(re.findall(r"\b[abcd]\b", expression)))


def fused(expression: str) -> Any:
    return fastact.fuse(as_function(expression, np, sigmoid=fastact.sigmoid))


def arrays_for(expression: str, size: int) -> list[Any]:
    """b is positive, and the rest are uniform in (-4, 4)."""
    rng = np.random.default_rng(0)
    lows = [0.5 if name == "b" else -4 for name in arrays_in(expression)]
    return [rng.uniform(low, 4, size).astype(np.float32) for low in lows]
