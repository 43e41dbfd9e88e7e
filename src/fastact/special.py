"""SciPy's names: ``from fastact import special`` in place of ``from scipy import special``.

The signatures, defaults and special values are SciPy's. The dtypes and containers are fastact's.
"""

from ._functions.special import SPECIAL as _SPECIAL

# Type checkers find these in special.pyi.
globals().update(_SPECIAL)
__all__ = sorted(_SPECIAL)
