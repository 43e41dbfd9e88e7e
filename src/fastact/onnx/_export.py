"""The public face of the export."""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper

from .. import __version__
from .._calls.shapes import Shape
from .._core import float_dtype
from .._functions import FUNCTIONS
from .._registry import Activation, get
from ._graph import FLOAT32, DType, Graph, NotInOpset
from ._recipes import RECIPES

Dimensions: TypeAlias = Sequence[int | str | None]
OLDEST, NEWEST = 7, onnx.defs.onnx_opset_version()
UNKNOWN: Any = math.nan


def min_opset(act: str | Activation, dtype: DTypeLike = "float32") -> int:
    """The oldest opset in which the op can be exported. Every later one will do too.

    Parameters
    ----------
    act : str or Activation
        The op; a name stands for its default parameters.
    dtype : dtype, optional
        float16, bfloat16, float32 or float64.

    Returns
    -------
    int

    Examples
    --------
    >>> import fastact.onnx
    >>> fastact.onnx.min_opset("relu"), fastact.onnx.min_opset("gelu")
    (7, 9)
    """
    # A row op's minimum depends on neither its arrays nor its shape.
    function = FUNCTIONS.get(act) if isinstance(act, str) else None
    unary = function._op.is_unary if function else as_activation(act)._unary
    stand_in = as_activation(act if unary else "relu")
    for opset in range(OLDEST, NEWEST):
        with contextlib.suppress(NotInOpset):
            build(stand_in, "x", "y", (), exported(dtype), opset)
            return opset
    return NEWEST


def to_nodes(
    act: str | Activation,
    input: str,
    output: str,
    *,
    shape: Dimensions,
    dtype: DTypeLike,
    opset: int,
) -> list[onnx.NodeProto]:
    """The op as nodes for a graph of your own.

    Parameters
    ----------
    act : str or Activation
        The op; a name stands for its default parameters.
    input, output : str
        The names of the values at its two ends. All other names begin with ``output + "/"``.
    shape : sequence of int, str or None
        The input's shape; a string or None is a length not yet known.
    dtype : dtype
        float16, bfloat16, float32 or float64.
    opset : int
        The graph's opset, at least `min_opset`.

    Returns
    -------
    list of onnx.NodeProto
        In order of evaluation. Constants are nodes too.

    Examples
    --------
    >>> import fastact.onnx
    >>> nodes = fastact.onnx.to_nodes("mish", "a", "b", shape=[8], dtype="float32", opset=17)
    >>> [node.op_type for node in nodes]
    ['Softplus', 'Tanh', 'Mul']
    """
    activation, oldest = as_activation(act), min_opset(act, dtype)
    if not oldest <= operator.index(opset) <= NEWEST:
        raise ValueError(
            f"{activation._name} in {exported(dtype)} needs an opset from {oldest} up to "
            f"{NEWEST}, the newest that this onnx package knows, not {opset}"
        )
    lengths = tuple(
        UNKNOWN if n is None or isinstance(n, str) else operator.index(n) for n in shape
    )
    return build(activation, input, output, lengths, exported(dtype), int(opset))


def to_model(
    act: str | Activation,
    *,
    shape: Dimensions,
    dtype: DTypeLike = "float32",
    opset: int | None = None,
) -> onnx.ModelProto:
    """The op as a whole model, with input "x" and output "y".

    Parameters
    ----------
    act : str or Activation
        The op; a name stands for its default parameters.
    shape : sequence of int, str or None
        The input's shape; a string or None is a length not yet known.
    dtype : dtype, optional
        float16, bfloat16, float32 or float64.
    opset : int, optional
        By default `min_opset`.

    Returns
    -------
    onnx.ModelProto

    Examples
    --------
    >>> import fastact.onnx
    >>> model = fastact.onnx.to_model("gelu", shape=["batch", 768], opset=20)
    >>> [node.op_type for node in model.graph.node]
    ['Gelu']
    """
    opset = min_opset(act, dtype) if opset is None else opset
    nodes = to_nodes(act, "x", "y", shape=shape, dtype=dtype, opset=opset)
    element = helper.np_dtype_to_tensor_dtype(exported(dtype))
    x = helper.make_tensor_value_info(
        "x", element, [n if n is None or isinstance(n, str) else int(n) for n in shape]
    )
    opsets = [helper.make_opsetid("", opset)]
    model = helper.make_model(
        helper.make_graph(nodes, as_activation(act)._name, [x], [onnx.ValueInfoProto(name="y")]),
        opset_imports=opsets,
        # Runtimes refuse an IR newer than themselves; bfloat16 came with version 4.
        ir_version=max(helper.find_min_ir_version_for(opsets), 4),
        producer_name="fastact",
        producer_version=__version__,
    )
    typed: onnx.ModelProto = onnx.shape_inference.infer_shapes(model, strict_mode=True)
    return typed


def as_activation(act: str | Activation) -> Activation:
    return act if isinstance(act, Activation) else get(act)


def exported(dtype: DTypeLike) -> DType:
    return float_dtype("onnx", dtype if isinstance(dtype, str) else np.dtype(dtype).type)


def build(
    act: Activation, input: str, output: str, shape: Shape, dtype: DType, opset: int
) -> list[onnx.NodeProto]:
    parameters = act._parameters
    if function := FUNCTIONS.get(act._name):
        op, given = function._op, function._op.fixed | parameters
        values = function._rules.checked(tuple(given[key] for key in op.parameters), dtype)
        parameters = parameters | {
            key: value
            for key, value in zip(op.parameters, values, strict=True)
            if key in parameters
        }
    recipe = RECIPES[act._name]

    g = Graph(output, shape, dtype, opset)
    try:
        recipe(g, input, **parameters)
        in_steps = sum(node.op_type != "Constant" for node in g.nodes) > 1
    except NotInOpset:
        if dtype.itemsize > 2:
            raise
        in_steps = True
    if in_steps and dtype.itemsize == 2:  # as in fastact, the steps run in float32
        g = Graph(output, shape, dtype, opset)
        widened = g.cast(input, FLOAT32)
        g.dtype = FLOAT32
        g.cast(recipe(g, widened, **parameters), dtype)
    g.nodes[-1].output[0] = output
    return g.nodes
