"""A stand-in's attributes and methods, but for the few that _core has itself."""

import dis
import functools
import sys
from typing import Any

import numpy as np

from .._core import StandIn
from .functions import METHODS, fill, rearranging
from .handovers import escape, hand_over
from .operations import attempt
from .watching import Handover

# NumPy would prefer these to __array__, and take bfloat16 for raw bytes.
HIDDEN = ("__array_struct__", "__dict__")


def attribute(x: StandIn, name: str) -> Any:
    cls: type = x.__class__
    if name in HIDDEN or (name == "__array_interface__" and (x.dtype.kind == "V" or x._is_scalar)):
        raise AttributeError(name)
    if name == "_baseclass":  # np.ma would otherwise take the stand-in's own class
        return np.ndarray
    if not hasattr(cls, name):
        module = "" if cls is float else "numpy."
        raise AttributeError(f"'{module}{cls.__name__}' object has no attribute {name!r}")
    if not x._tape.is_open:
        return getattr(x._value(), name)
    if callable(getattr(cls, name)):
        return functools.partial(call_method, x, name)
    if name in ("itemsize", "nbytes"):
        return x.dtype.itemsize * (x.size if name == "nbytes" else 1)
    if name in ("__array_priority__", "device"):
        return getattr(np.empty(0), name)
    if (name == "real" and x.dtype.kind != "c") or (name == "T" and x._is_scalar):
        return x
    if name in ("T", "mT") and not x._is_scalar:
        return rearranging(getattr)(x, name)
    if name in ("flags", "strides"):
        x._give_memory()
        x._tape.flush(only_for_stores=True)
        return getattr(x._array, name)
    if name in ("base", "__array_interface__"):
        escape(x, f"`{name}`")
        x._expose()
        return getattr(x._array, name)
    return hand_over(Handover(f"`{name}`"), getattr, (x, name), {})


def call_method(x: StandIn, name: str, /, *given: Any, **named: Any) -> Any:
    if x._tape.is_open and name == "fill" and attempt(fill, (x, *given), named) is not None:
        return None
    if x._tape.is_open and name in METHODS:
        result = attempt(METHODS[name], (x, *given), named)
        if result is not None:
            return result

    def method(array: Any, /, *given: Any, **named: Any) -> Any:
        return getattr(array, name)(*given, **named)

    return hand_over(Handover(f"`.{name}()`"), method, (x, *given), named)


def set_attribute(x: StandIn, name: str, value: Any) -> None:
    hand_over(Handover(f"setting `{name}`"), setattr, (x, name, value), {})


def check_no_shuffle(row: Any, other_row: Any) -> None:
    """NumPy's shuffles take what is not truly an ndarray for a list, and swap its rows by
    assignment, which loses one of each pair. They show by being compiled code."""
    caller = sys._getframe(1)
    is_compiled = caller.f_code.co_code[caller.f_lasti] != dis.opmap["STORE_SUBSCR"]
    if is_compiled and row.shape == other_row.shape and not np.shares_memory(row, other_row):
        raise TypeError(
            "fuse: to shuffle or swap the rows of x in compiled code, pass np.asarray(x)"
        )
