"""ONNX export of everything in the registry, and fastact's kernels for onnx's own evaluator."""

from .._extras import require as _require

_require("onnx", "onnx")

from ._evaluator import reference_ops  # noqa: E402
from ._export import min_opset, to_model, to_nodes  # noqa: E402

__all__ = ["min_opset", "reference_ops", "to_model", "to_nodes"]
