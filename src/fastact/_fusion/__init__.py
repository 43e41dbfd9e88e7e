"""`fuse`. The body runs on stand-ins, which _core records; what it cannot do ends up here."""

import sys

from .._core import connect
from .._graphs.pages import forward_plan
from .activations import call_around_fused
from .attributes import attribute, check_no_shuffle, set_attribute
from .calls import deliver, run_with_options
from .fused import Fused, fuse
from .handovers import escape, is_visitor, now
from .journal import Record, element
from .operations import call_function, call_own_function, call_ufunc, operate, placed
from .pending_views import pending_part
from .stop import stop_gradient
from .survivors import without_survivors
from .visitors import adapter_for
from .watching import refuse_symbolic

# Besides Fused, fuse and stop_gradient, these are what _core calls.
__all__ = [
    "Fused",
    "Record",
    "adapter_for",
    "attribute",
    "call_around_fused",
    "call_function",
    "call_own_function",
    "call_ufunc",
    "check_no_shuffle",
    "deliver",
    "element",
    "escape",
    "forward_plan",
    "fuse",
    "is_visitor",
    "now",
    "operate",
    "pending_part",
    "placed",
    "refuse_symbolic",
    "run_with_options",
    "set_attribute",
    "stop_gradient",
    "without_survivors",
]
connect(sys.modules[__name__])
