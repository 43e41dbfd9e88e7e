"""Fast, accurate and reproducible neural-network activations for NumPy."""

from ._arithmetic import abs, ceil, floor, neg, reciprocal, round, rsqrt, sign, size, sqrt, square
from ._elementary import acos, asin, atan, cos, cosh, erf, erfc, exp, expm1, log, log10, log1p, log2, sin, sinh, tan, tanh
from ._fused import add, divide, gated, geglu, glu, maximum, minimum, multiply, prelu, subtract, swiglu
from ._piecewise import brelu, clip, hard_shrink, hard_sigmoid, hard_swish, hard_tanh, leaky_relu, relu, relu6, relu_clipped, soft_shrink, thresholded_relu
from ._rows import layer_norm, log_softmax, logsumexp, rms_norm, softmax
from ._runtime import backend, backends, get_num_threads, set_num_threads
from ._smooth import celu, elu, gelu, log_sigmoid, mish, selu, sigmoid, silu, softplus, softsign, swish, tanh_shrink

# isort: split
from . import grad  # after the ops that it differentiates

__version__ = "0.1.0"
__all__ = ['abs', 'acos', 'add', 'asin', 'atan', 'backend', 'backends', 'brelu', 'ceil', 'celu', 'clip', 'cos', 'cosh', 'divide', 'elu', 'erf', 'erfc', 'exp', 'expm1', 'floor', 'gated', 'geglu', 'gelu', 'get_num_threads', 'glu', 'grad', 'hard_shrink', 'hard_sigmoid', 'hard_swish', 'hard_tanh', 'layer_norm', 'leaky_relu', 'log', 'log10', 'log1p', 'log2', 'log_sigmoid', 'log_softmax', 'logsumexp', 'maximum', 'minimum', 'mish', 'multiply', 'neg', 'prelu', 'reciprocal', 'relu', 'relu6', 'relu_clipped', 'rms_norm', 'round', 'rsqrt', 'selu', 'set_num_threads', 'sigmoid', 'sign', 'silu', 'sin', 'sinh', 'size', 'soft_shrink', 'softmax', 'softplus', 'softsign', 'sqrt', 'square', 'subtract', 'swiglu', 'swish', 'tan', 'tanh', 'tanh_shrink', 'thresholded_relu']
