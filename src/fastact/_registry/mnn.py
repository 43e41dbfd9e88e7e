"""The unary op types of MNN."""

from .meanings import alias, bare, by

# MNN's ROUND takes ties away from zero, so it is not fastact's round.
MNN = {
    **bare("abs neg sign floor ceil square sqrt rsqrt reciprocal exp expm1 log log1p", str.upper),
    **bare("sin cos tan asin acos atan sinh cosh tanh erf erfc sigmoid silu", str.upper),
    "BNLL": alias("softplus"),
    "HARDSWISH": alias("hard_swish"),
    "GELU": by(lambda: ("gelu", {"approximate": "tanh"})),
    "GELU_STANDARD": alias("gelu"),
}
