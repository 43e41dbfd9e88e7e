"""What _core.Function leaves to Python: containers, the rules of shapes, and explaining errors."""

from .._fusion.programs import program_of
from .activations import UNARIES, unary_of
from .call import Call, binding_error, check_apart, through_a_copy, warn_if_a_shape
from .libraries import unwrap
from .shapes import check_fits, geometry_of

__all__ = [
    "UNARIES",
    "Call",
    "binding_error",
    "check_apart",
    "check_fits",
    "geometry_of",
    "program_of",
    "through_a_copy",
    "unary_of",
    "unwrap",
    "warn_if_a_shape",
]
