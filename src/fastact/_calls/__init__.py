"""What _core.Function leaves to Python: containers, the rules of shapes, and explaining errors."""

from .._fusion.programs import program_of
from .activations import UNARIES, unary_of
from .call import Call, binding_error, check_apart, suggest_out, through_a_copy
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
    "suggest_out",
    "through_a_copy",
    "unary_of",
    "unwrap",
]
