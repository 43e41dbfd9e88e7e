"""Taking arrays as users hand them over, and checking that their shapes fit."""

import operator
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._dtypes import FLOAT64, DType, is_float, named, real_dtype

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
# Casting up to this many elements at once counts as a tile, not as a copy.
BLOCK = 1 << 14


def is_instance(value: object, module: str, *classes: str) -> bool:
    """isinstance, for a library that is not imported unless the user has done so."""
    loaded = sys.modules.get(module)
    return isinstance(value, tuple(getattr(loaded, name, ()) for name in classes))


def is_container(value: object) -> bool:
    """Whether it takes ufunc calls over, as pandas, xarray and Dask do."""
    return not isinstance(value, np.ndarray) and bool(getattr(type(value), "__array_ufunc__", None))


def tensor_view(op: str, tensor: Any) -> Array:
    if tensor.requires_grad:
        raise ValueError(f"{op}: the tensor requires grad, which fastact cannot track; detach it")
    torch = sys.modules["torch"]
    bfloat16 = tensor.dtype == torch.bfloat16
    view: Array = (
        tensor.view(torch.int16).numpy().view(named("bfloat16")) if bfloat16 else tensor.numpy()
    )
    return view


def as_operand(op: str, value: Any) -> Any:
    """An ndarray, unless the value is a container."""
    if isinstance(value, np.ndarray) or is_container(value):
        return value
    if is_instance(value, "torch", "Tensor"):
        return tensor_view(op, value)
    if type(value) is int and value.bit_length() > 63:
        return np.asarray(float(value))
    array = np.asarray(value)
    widen = isinstance(value, list | tuple) and is_float(array.dtype)
    return array.astype(FLOAT64, copy=False) if widen else array


def as_array(op: str, value: Any) -> Array:
    """An exact ndarray, for the calls that have no way to honour a masked array's mask."""
    if type(value) is np.ndarray:
        return value
    if is_instance(value, "numpy.ma", "MaskedArray"):
        raise TypeError(
            f"{op}: masked arrays are not supported; pass the data, and where softmax should "
            "leave entries out, mask=~np.ma.getmaskarray(x)"
        )
    value = as_operand(op, value)
    return np.asarray(value.astype(real_dtype(op, value)) if is_container(value) else value)


def plain(array: Array, dtype: DType) -> Array:
    """The array as the kernels can read it, copied only if need be."""
    if array.dtype == dtype and array.flags.aligned:
        return array
    with np.errstate(all="ignore"):
        return array.astype(dtype)


@contextmanager
def destination(op: str, out: Any) -> Iterator[Any]:
    """`out` as an array, with autograd told afterwards that a tensor has changed."""
    if is_instance(out, "torch", "Tensor"):
        yield tensor_view(op, out)
        sys.modules["torch"].autograd.graph.increment_version(out)
        return
    if not (out is None or isinstance(out, np.ndarray) or is_container(out)):
        raise TypeError(f"{op}: out must be an array, not {type(out).__name__}")
    if isinstance(out, np.ndarray) and not out.flags.writeable:
        raise ValueError(f"{op}: out is read-only")
    yield out


def check_output(op: str, out: Any, shape: Shape, dtype: DType) -> None:
    """The ufunc rules, for calls that do not go through a ufunc."""
    if not isinstance(out, np.ndarray) or is_instance(out, "numpy.ma", "MaskedArray"):
        raise TypeError(f"{op}: out must be an ndarray or a tensor, not {type(out).__name__}")
    check_broadcasts_to(op, "the result", shape, "out", out.shape)
    if not np.can_cast(dtype, out.dtype, "same_kind"):
        raise TypeError(f"{op}: cannot cast a {dtype} result to out's dtype {out.dtype}")


def mismatch(
    op: str, name: str, shape: Shape, other_name: str, other: Shape, axis: int
) -> ValueError:
    return ValueError(
        f"{op}: {name} of shape {shape} does not fit {other_name} of shape {other} at axis {axis}"
    )


def stretches(length: int, target: int) -> bool:
    """Whether one length broadcasts to the other. Dask's and ONNX's may be NaN, for unknown."""
    return length == 1 or not abs(length - target) > 0


def check_broadcasts_to(op: str, name: str, shape: Shape, target_name: str, target: Shape) -> None:
    for back in range(1, len(shape) + 1):
        if back > len(target) or not stretches(shape[-back], target[-back]):
            axis = len(target) - back if back <= len(target) else -back
            raise mismatch(op, name, shape, target_name, target, axis)


def broadcast_shape(op: str, shapes: dict[str, Shape]) -> Shape:
    (name, shape), (other_name, other) = shapes.items()
    for back, extents in enumerate(zip(shape[::-1], other[::-1], strict=False), 1):
        if 1 not in extents and extents[0] != extents[1]:
            raise mismatch(op, other_name, other, name, shape, max(len(shape), len(other)) - back)
    return np.broadcast_shapes(shape, other)


def axis_index(op: str, axis: Any, shape: Shape) -> int:
    if isinstance(axis, bool) or not hasattr(axis, "__index__"):
        raise TypeError(f"{op}: axis must be an integer, not {type(axis).__name__}")
    index = operator.index(axis)
    if not -len(shape) <= index < len(shape):
        raise np.exceptions.AxisError(f"{op}: axis {axis} is out of bounds for shape {shape}")
    return index % len(shape)


def laid_along(op: str, name: str, shape: Shape, x_shape: Shape, axis: Any) -> Shape:
    """Paddle's rule: the shape with its first dimension moved onto that axis of x."""
    extents = list(shape)
    while extents and extents[-1] == 1:
        extents.pop()
    try:
        start = axis_index(op, axis, x_shape or (1,))
    except np.exceptions.AxisError:
        raise mismatch(op, name, shape, "x", x_shape, axis) from None
    if axis < 0 and len(shape) != 1:
        raise ValueError(
            f"{op}: axis {axis} is negative, which needs a 1-D {name}, "
            f"not shape {shape} against x of shape {x_shape}"
        )
    under = x_shape[start : start + len(extents)]
    if len(under) < len(extents) or not all(map(stretches, extents, under)):
        raise mismatch(op, name, shape, "x", x_shape, axis)
    return (*extents, *[1] * (len(x_shape) - start - len(extents)))
