"""Fused NumPy functions and neural-network activations: fast, accurate and reproducible."""

from . import grad, special
from ._functions import FUNCTIONS as _FUNCTIONS
from ._functions.arithmetic import size
from ._fusion import fuse, stop_gradient
from ._registry import Activation, get, names
from ._runtime import backend, backends, get_num_threads, set_num_threads

__version__ = "0.1.0"
__all__ = ["Activation", "fuse", "get", "grad", "names", "size", "special", "stop_gradient"]
__all__ += ["backend", "backends", "get_num_threads", "set_num_threads"]

# Type checkers find these in __init__.pyi.
globals().update(_FUNCTIONS)
__all__ += _FUNCTIONS
__all__.sort()
