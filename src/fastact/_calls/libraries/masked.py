"""NumPy's masked arrays. A result is masked wherever an operand is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..call import Call
from .foreign import check_just_numbers
from .kinds import Kind


def refusal(op: str) -> TypeError:
    return TypeError(
        f"{op}: masked arrays are not supported; pass the data, and where fastact.softmax should "
        "leave entries out, mask=~np.ma.getmaskarray(x). Fill a target with ignore_index"
    )


def joint_mask(call: Call) -> NDArray[np.bool_]:
    geometry = call.geometry()
    mask = np.zeros(geometry.targets[0], bool)
    for operand, shape in zip(call.operands, geometry.entering, strict=True):
        if Kind.MASKED.has(operand) and operand.mask is not np.ma.nomask:
            own = operand.mask.reshape(shape)
            mask |= own.any(geometry.axes, keepdims=True) if geometry.axes else own
    return mask.reshape(geometry.results[0])


def run_masked(call: Call) -> tuple[Any, ...]:
    if call.op.on_rows or call.op.gives_ndarrays or any(call.geometry().reduced):
        raise refusal(call.op.name)
    for array in filter(Kind.MASKED.has, call.arrays):
        check_just_numbers(call.op.name, array)
        check_just_numbers(call.op.name, array.data)
    for out in filter(Kind.MASKED.has, call.outs):
        if out.mask is not np.ma.nomask and not out.mask.flags.writeable:
            raise ValueError(f"{call.op.name}: out's mask is read-only")
    plain = call.converted(np.asarray, Kind.MASKED.has)
    mask = joint_mask(call)
    results = plain.run()
    for out in filter(Kind.MASKED.has, call.outs):
        out.mask = (
            np.broadcast_to(mask, out.shape)
            if call.where is True
            else np.where(plain.where, mask, out.mask)
        )
    first = next(filter(Kind.MASKED.has, call.operands), None)
    return results if first is None else tuple(wrapped(r, mask, first) for r in results)


def wrapped(result: Any, mask: NDArray[np.bool_], like: Any) -> Any:
    if not mask.ndim and mask:
        return np.ma.masked
    # The first brings the class and the fill value, and the second casts that value.
    array = like.__array_wrap__(np.asarray(result)).view()
    array.unshare_mask().mask = np.broadcast_to(mask, array.shape)
    return array
