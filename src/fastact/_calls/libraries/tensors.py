"""torch's CPU tensors, which are read in place and give ndarrays."""

import sys
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core import check_own_places, float_dtype
from ..call import Call
from .kinds import Kind


def view_of(op: str, tensor: Any) -> NDArray[Any]:
    """Through DLPack, since Tensor.numpy() forbids ever resizing the tensor again."""
    torch = sys.modules["torch"]
    if tensor.requires_grad:
        raise ValueError(f"{op}: the tensor requires grad, which fastact cannot track; detach it")
    if tensor.is_nested:
        raise TypeError(f"{op}: a nested tensor is no array; pass its parts, or pad it")
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise TypeError(f"{op}: a {type(tensor).__name__} may mean more than its numbers")
    if not tensor.is_cpu or tensor.layout != torch.strided or tensor.is_neg():
        raise TypeError(f"{op}: only a plain, dense CPU tensor can be read as an array")
    bfloat16 = tensor.dtype == torch.bfloat16
    try:
        view = np.from_dlpack(tensor.view(torch.int16) if bfloat16 else tensor)
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{op}: dtype {tensor.dtype} is not supported") from error
    # Before 2.3, NumPy takes all that comes through DLPack to be read-only.
    interface = view.__array_interface__
    interface["data"] = interface["data"][0], False
    view = np.asarray(SimpleNamespace(__array_interface__=interface, owner=view))
    return view.view(float_dtype(op, "bfloat16")) if bfloat16 else view


def run_tensors(call: Call) -> tuple[Any, ...]:
    name, torch = call.op.name, sys.modules["torch"]
    for out in filter(Kind.TENSOR.has, call.outs):  # what torch itself refuses to write
        check_own_places(name, view_of(name, out))
        if out.is_inference() and not torch.is_inference_mode_enabled():
            raise ValueError(f"{name}: out is an inference tensor, read-only outside that mode")
    results = call.converted(partial(view_of, name), Kind.TENSOR.has).run()
    for out in filter(Kind.TENSOR.has, call.outs):
        torch.autograd.graph.increment_version(out)  # or autograd would not notice
    return results
