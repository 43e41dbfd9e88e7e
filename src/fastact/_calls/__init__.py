"""What _core.Function leaves to Python: containers, the rules of shapes, and explaining errors."""

from .._graphs.programs import program_of
from .activations import UNARIES, unary_of
from .call import Call, binding_error, suggest_out, through_a_copy
from .libraries import unwrap
from .shapes import walk_of

__all__ = [
    "UNARIES",
    "Call",
    "binding_error",
    "program_of",
    "suggest_out",
    "through_a_copy",
    "unary_of",
    "unwrap",
    "walk_of",
]
