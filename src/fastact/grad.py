"""Gradients: ``grad.<op>(dy, <the op's own arguments>)`` is dy times the op's derivative.

An op with two arrays returns a pair, each summed back to its input's shape. Where a piecewise op
is flat the gradient is 0, even if dy is infinite or NaN. A NaN input gives NaN.
"""

from . import _gradients
from ._fused_gradients import gated, geglu, glu, prelu, swiglu

relu = _gradients.unary("relu")
relu6 = _gradients.unary("relu6")
relu_clipped = _gradients.unary("relu_clipped")
clip = _gradients.unary("clip")
brelu = _gradients.unary("brelu")
hard_tanh = _gradients.unary("hard_tanh")
leaky_relu = _gradients.unary("leaky_relu")
thresholded_relu = _gradients.unary("thresholded_relu")
hard_shrink = _gradients.unary("hard_shrink")
soft_shrink = _gradients.unary("soft_shrink")
hard_sigmoid = _gradients.unary("hard_sigmoid")
hard_swish = _gradients.unary("hard_swish")
sigmoid = _gradients.unary("sigmoid")
log_sigmoid = _gradients.unary("log_sigmoid")
silu = _gradients.unary("silu")
swish = _gradients.unary("swish")
gelu = _gradients.unary("gelu")
softplus = _gradients.unary("softplus")
mish = _gradients.unary("mish")
elu = _gradients.unary("elu")
celu = _gradients.unary("celu")
selu = _gradients.unary("selu")
softsign = _gradients.unary("softsign")
tanh_shrink = _gradients.unary("tanh_shrink")
abs = _gradients.unary("abs")
neg = _gradients.unary("neg")
sign = _gradients.unary("sign")
floor = _gradients.unary("floor")
ceil = _gradients.unary("ceil")
round = _gradients.unary("round")
square = _gradients.unary("square")
sqrt = _gradients.unary("sqrt")
rsqrt = _gradients.unary("rsqrt")
reciprocal = _gradients.unary("reciprocal")
exp = _gradients.unary("exp")
expm1 = _gradients.unary("expm1")
log = _gradients.unary("log")
log1p = _gradients.unary("log1p")
log2 = _gradients.unary("log2")
log10 = _gradients.unary("log10")
erf = _gradients.unary("erf")
erfc = _gradients.unary("erfc")
sin = _gradients.unary("sin")
cos = _gradients.unary("cos")
tan = _gradients.unary("tan")
asin = _gradients.unary("asin")
acos = _gradients.unary("acos")
atan = _gradients.unary("atan")
sinh = _gradients.unary("sinh")
cosh = _gradients.unary("cosh")
tanh = _gradients.unary("tanh")

add = _gradients.binary("add")
subtract = _gradients.binary("subtract")
multiply = _gradients.binary("multiply")
divide = _gradients.binary("divide")
maximum = _gradients.binary("maximum")
minimum = _gradients.binary("minimum")

softmax = _gradients.of_softmax("softmax")
log_softmax = _gradients.of_softmax("log_softmax")

__all__ = [
    "abs",
    "acos",
    "add",
    "asin",
    "atan",
    "brelu",
    "ceil",
    "celu",
    "clip",
    "cos",
    "cosh",
    "divide",
    "elu",
    "erf",
    "erfc",
    "exp",
    "expm1",
    "floor",
    "gated",
    "geglu",
    "gelu",
    "glu",
    "hard_shrink",
    "hard_sigmoid",
    "hard_swish",
    "hard_tanh",
    "leaky_relu",
    "log",
    "log1p",
    "log2",
    "log10",
    "log_sigmoid",
    "log_softmax",
    "maximum",
    "minimum",
    "mish",
    "multiply",
    "neg",
    "prelu",
    "reciprocal",
    "relu",
    "relu6",
    "relu_clipped",
    "round",
    "rsqrt",
    "selu",
    "sigmoid",
    "sign",
    "silu",
    "sin",
    "sinh",
    "soft_shrink",
    "softmax",
    "softplus",
    "softsign",
    "sqrt",
    "square",
    "subtract",
    "swiglu",
    "swish",
    "tan",
    "tanh",
    "tanh_shrink",
    "thresholded_relu",
]
