"""Gradients: ``grad.<op>(dy, <the op's own arguments>)`` is dy times the op's derivative.

An op with two arrays returns a pair, each summed back to its input's shape. Where a piecewise op
is flat the gradient is 0, even if dy is infinite or NaN. A NaN input gives NaN.
"""

from ._functions.gradients import public_gradients as _public_gradients

# Type checkers find these in grad.pyi.
_GRADIENTS = _public_gradients()
globals().update(_GRADIENTS)
__all__ = sorted(_GRADIENTS)
