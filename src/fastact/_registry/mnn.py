"""The unary op types of MNN."""

from typing import Any

import numpy as np

from .meanings import alias, bare, composite, fixed


def round_ties_away(x: Any) -> Any:
    """Adding a half would also round up the float just below it."""
    whole = np.trunc(x)
    return np.where(abs(x - whole) >= 0.5, whole + np.sign(x), whole)


MNN = {
    **bare("abs neg sign floor ceil square sqrt rsqrt reciprocal exp expm1 log log1p", str.upper),
    **bare("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", str.upper),
    **bare("erf erfc erfinv sigmoid silu", str.upper),
    "BNLL": alias("softplus"),
    "HARDSWISH": alias("hard_swish"),
    "GELU": fixed("gelu", approximate="tanh"),
    "GELU_STANDARD": alias("gelu"),
    "ROUND": composite(round_ties_away),
}
