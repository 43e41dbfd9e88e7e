"""fastact's kernels under onnx.reference.ReferenceEvaluator."""

from typing import Any

import numpy as np
from onnx import helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from .._registry import Activation, get
from .._registry.meanings import onwards
from .._registry.onnx import ONNX
from ._graph import FLOAT_NAMES, Array

# The dialect's names for the inputs after the first.
LATER_INPUTS = {
    "Clip": ("min", "max"),
    "PRelu": ("slope",),
    "ReduceLogSumExp": ("axes",),
    "LayerNormalization": ("Scale", "B"),
    "RMSNormalization": ("scale",),
}
FLOAT32_MAX = float(np.finfo(np.float32).max)


def is_a_float(parameter: Any) -> bool:
    return np.size(parameter) == 1 and np.asarray(parameter).dtype.name in FLOAT_NAMES


def is_a_shrink(lambd: float = 0.5, bias: float = 0.0) -> bool:
    return lambd >= 0 and bias in (0, lambd)


class Kernel(OpRun):
    """The operator of the class's name."""

    def _run(self, *inputs: Any, **attributes: Any) -> tuple[Any, ...]:
        # OpRun fills in the newest opset's defaults, which need not be this model's.
        stated = {a.name: attributes[a.name] for a in self.onnx_node.attribute}
        x, *later = inputs
        if not hasattr(x, "dtype"):  # only Identity takes a sequence, or an absent value
            return (x,)
        named = dict(zip(LATER_INPUTS.get(self.op_type, ()), later, strict=False))
        act = self.activation_for(x, stated | named)
        if act is None:
            return self.with_onnx(inputs, stated)
        return (np.asarray(act(x)),)

    def activation_for(self, x: Array, parameters: dict[str, Any]) -> Activation | None:
        """None for what fastact does not offer."""
        op_type, opset = self.op_type, self.run_params["opsets"][""]
        weights = [parameters.get(name) for name in LATER_INPUTS.get(op_type, ())]
        widens = any(getattr(weight, "dtype", x.dtype) != x.dtype for weight in weights)
        if (
            x.dtype.name not in FLOAT_NAMES
            or any(self.output[1:])
            or not all(np.isfinite(p).all() for p in parameters.values() if is_a_float(p))
            or (op_type.endswith("Normalization") and widens)
            or (op_type == "PRelu" and opset < 7)  # its slope does not broadcast as NumPy's would
            or (op_type == "LpNormalization" and parameters.get("p", 2) != 2)
            or (op_type == "Shrink" and not is_a_shrink(**parameters))
        ):
            return None
        parameters.pop("consumed_inputs", None)  # a hint for optimisers, up to opset 5
        if op_type == "Clip" and opset < 11:
            parameters = {"min": -FLOAT32_MAX, "max": FLOAT32_MAX} | parameters
        if op_type.endswith("Softmax") and opset < 13:
            parameters["axis"] = onwards(parameters.get("axis", 1))
        return get(op_type, "onnx", **parameters)

    def with_onnx(self, inputs: tuple[Any, ...], attributes: dict[str, Any]) -> tuple[Any, ...]:
        """As a model of its own, since onnx builds some operators from their input types."""
        feeds = {name: value for name, value in zip(self.input, inputs, strict=True) if name}
        typed = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in feeds.items()
        ]
        outputs = [name or f"unused_{k}" for k, name in enumerate(self.output)]
        node = helper.make_node(self.op_type, self.input, outputs, **attributes)
        graph = helper.make_graph(
            [node], "onnx", typed, list(map(helper.make_empty_tensor_value_info, outputs))
        )
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", self.run_params["opsets"][""])]
        )
        return tuple(ReferenceEvaluator(model).run(None, feeds))


def reference_ops() -> list[type[OpRun]]:
    """Operators for the `new_ops` of ``onnx.reference.ReferenceEvaluator``.

    There is one for each name of the "onnx" dialect. They follow the model's opset, and leave to
    onnx what fastact does not do, such as integers.

    Returns
    -------
    list of type

    Examples
    --------
    >>> import fastact.onnx
    >>> from onnx.reference import ReferenceEvaluator
    >>> model = fastact.onnx.to_model("erf", shape=[2])
    >>> evaluator = ReferenceEvaluator(model, new_ops=fastact.onnx.reference_ops())
    >>> evaluator.run(None, {"x": np.float32([0, 10])})
    [array([0., 1.], dtype=float32)]
    """
    return [type(op_type, (Kernel,), {}) for op_type in ONNX]
