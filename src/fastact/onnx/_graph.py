"""A graph under construction, which holds every node to its opset's schema."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import defs, helper, numpy_helper

from .._calls.shapes import Shape

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")
FLOAT_NAMES = ("float16", "bfloat16", "float32", "float64")
TYPE_NAMES = {"float32": "float", "float64": "double"}


class NotInOpset(Exception):
    """The opset lacks an operator, or has it for other types only."""


@dataclass
class Graph:
    """Nodes from inputs of one shape, whose unknown lengths are NaN."""

    prefix: str  # of the names of intermediate values
    shape: Shape
    dtype: DType
    opset: int
    nodes: list[onnx.NodeProto] = field(default_factory=list)

    def has(self, op_type: str, *attributes: float) -> bool:
        """Whether the operator serves this dtype, with these attributes."""
        if not defs.has(op_type, self.opset):
            return False
        schema = defs.get_schema(op_type, self.opset)
        wanted = f"tensor({TYPE_NAMES.get(self.dtype.name, self.dtype.name)})"
        of_floats = [x.types for x in schema.inputs if "tensor(float)" in x.types]
        return all(
            wanted in types for types in of_floats or [schema.outputs[0].types]
        ) and self.fit(*attributes)

    def fit(self, *attributes: float) -> bool:
        """Attributes are float32, which for a float64 graph they must be exactly."""
        with np.errstate(over="ignore"):
            return self.dtype != FLOAT64 or all(float(np.float32(a)) == a for a in attributes)

    def takes_attribute(self, op_type: str, name: str) -> bool:
        """Later opsets turned many attributes into inputs."""
        return name in defs.get_schema(op_type, self.opset).attributes

    def __call__(self, op_type: str, *inputs: str | float, **attributes: Any) -> str:
        """Add a node and return its output. Numbers among the inputs become constants."""
        if not self.has(op_type):
            raise NotInOpset(op_type)
        return self.unchecked(
            op_type, *(n if isinstance(n, str) else self.constant(n) for n in inputs), **attributes
        )

    def unchecked(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        """Add a node, whether or not it serves this graph's dtype."""
        output = f"{self.prefix}/{op_type}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [output], output, **attributes))
        return output

    def require(self, opset: int) -> None:
        if self.opset < opset:
            raise NotInOpset

    def constant(self, value: ArrayLike, dtype: DTypeLike | None = None) -> str:
        with np.errstate(over="ignore"):
            tensor = numpy_helper.from_array(np.asarray(value).astype(dtype or self.dtype))
        self.require(9 if np.dtype(dtype or self.dtype).kind in "biu" else 1)
        return self("Constant", value=tensor)

    def cast(self, x: str, dtype: DType) -> str:
        return self("Cast", x, to=helper.np_dtype_to_tensor_dtype(dtype))

    def times(self, x: str, factor: float) -> str:
        return x if factor == 1 else self("Mul", x, factor)

    def over(self, x: str, divisor: float) -> str:
        return x if divisor == 1 else self("Div", x, divisor)

    def reduce(self, op_type: str, x: str, axes: tuple[int, ...], keepdims: bool = True) -> str:
        if not axes:  # which ONNX would take to mean all
            return self("Identity", x)
        if self.takes_attribute(op_type, "axes"):
            return self(op_type, x, axes=axes, keepdims=int(keepdims))
        return self(op_type, x, self.constant(axes, np.int64), keepdims=int(keepdims))

    def along(self, op_type: str, x: str, axes: tuple[int, ...]) -> str:
        """Squeeze or Unsqueeze, on any type."""
        if not axes:
            return x
        if self.takes_attribute(op_type, "axes"):
            return self.unchecked(op_type, x, axes=axes)
        return self.unchecked(op_type, x, self.constant(axes, np.int64))
