"""The public face of the export."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper

from .. import __version__
from .._calls.libraries import array_in
from .._calls.shapes import UNKNOWN, Shape
from .._core import dtype_for, float_dtype
from .._functions import FUNCTIONS
from .._fusion import Fused
from .._fusion.symbolic import required_by, trace
from .._graphs.programs import Replay
from .._registry import Activation, get
from .._registry.meanings import OPS
from ._fused import add_formula, add_trace
from ._graph import FLOAT32, DType, Graph, NotInOpset
from ._recipes import recipe_for

Dimensions: TypeAlias = Sequence[int | str | None]
Exportable: TypeAlias = str | Activation | Fused
OLDEST, NEWEST = 7, onnx.defs.onnx_opset_version()
MOST_AXES = 8


def min_opset(act: Exportable, dtype: DTypeLike = "float32") -> int:
    """The oldest opset in which the op can be exported. Every later one will do too.

    Parameters
    ----------
    act : str, Activation or fused function
        The op; a name stands for its default parameters.
    dtype : dtype, optional
        float16, bfloat16, float32 or float64.

    Returns
    -------
    int

    Raises
    ------
    ValueError
        If no opset can express the op, as for erfinv.

    Examples
    --------
    >>> import fastact.onnx
    >>> fastact.onnx.min_opset("relu"), fastact.onnx.min_opset("gelu")
    (7, 9)
    """
    # A row op's minimum depends on neither its arrays nor its shape.
    function = FUNCTIONS.get(act) if isinstance(act, str) and act in OPS else None
    unary = (
        function._op.is_unary if function else isinstance(act, Fused) or as_activation(act)._unary
    )
    return first_opset(of_any_rank(act if unary else "relu", exported(dtype)), exported(dtype))


def of_any_rank(act: Exportable, dtype: DType) -> Subject:
    """The first that has all the axes that a fused function names."""
    for rank in range(1, MOST_AXES):
        with contextlib.suppress(IndexError, TypeError):
            return subject_of(act, dtype, rank)
    return subject_of(act, dtype, MOST_AXES)


def oldest_for(act: Exportable, subject: Subject, dtype: DTypeLike) -> int:
    """A fused function's steps may depend on the rank, which the subject has."""
    is_fused = isinstance(act, Fused)
    return first_opset(subject, exported(dtype)) if is_fused else min_opset(act, dtype)


def first_opset(stand_in: Subject, dtype: DType) -> int:
    for opset in range(OLDEST, NEWEST + 1):
        try:
            build(stand_in, stand_in.inputs, stand_in.outputs, (), dtype, opset)
            return opset
        except NotInOpset as error:
            missing = str(error)
    raise ValueError(
        f"no opset can express {stand_in.name}: up to {NEWEST}, the newest that this onnx package "
        f"knows, there is no operator {missing}"
    )


def to_nodes(
    act: Exportable,
    input: str | Sequence[str],
    output: str | Sequence[str],
    *,
    shape: Dimensions,
    dtype: DTypeLike,
    opset: int,
) -> list[onnx.NodeProto]:
    """The op as nodes for a graph of your own.

    Parameters
    ----------
    act : str, Activation or fused function
        The op; a name stands for its default parameters.
    input, output : str, or for a fused function a sequence of them
        The names of the values at its two ends. All other names begin with the first output's and
        a slash.
    shape : sequence of int, str or None
        The shape of each input; a string or None is a length not yet known.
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
    subject = subject_of(act, exported(dtype), len(shape))
    oldest = oldest_for(act, subject, dtype)
    inputs, outputs = (
        [names] if isinstance(names, str) else list(names) for names in (input, output)
    )
    if (len(inputs), len(outputs)) != (len(subject.inputs), len(subject.outputs)):
        raise ValueError(f"{subject.name} needs names for {subject.inputs} and {subject.outputs}")
    if not oldest <= operator.index(opset) <= NEWEST:
        raise ValueError(
            f"{subject.name} in {exported(dtype)} needs an opset from {oldest} up to "
            f"{NEWEST}, the newest that this onnx package knows, not {opset}"
        )
    lengths = tuple(
        UNKNOWN if n is None or isinstance(n, str) else operator.index(n) for n in shape
    )
    return build(subject, inputs, outputs, lengths, exported(dtype), int(opset))


def to_model(
    act: Exportable,
    *,
    shape: Dimensions,
    dtype: DTypeLike = "float32",
    opset: int | None = None,
) -> onnx.ModelProto:
    """The op as a whole model, with input "x" and output "y".

    A fused function's inputs are its parameters that have no default, under their own names.
    Several results are "y0", "y1" and so on. An output gains "_" until no input has its name.

    Parameters
    ----------
    act : str, Activation or fused function
        The op; a name stands for its default parameters.
    shape : sequence of int, str or None
        The shape of each input; a string or None is a length not yet known.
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
    subject = subject_of(act, exported(dtype), len(shape))
    opset = oldest_for(act, subject, dtype) if opset is None else opset
    nodes = to_nodes(act, subject.inputs, subject.outputs, shape=shape, dtype=dtype, opset=opset)
    element = helper.np_dtype_to_tensor_dtype(exported(dtype))
    lengths = [n if n is None or isinstance(n, str) else int(n) for n in shape]
    inputs = [helper.make_tensor_value_info(name, element, lengths) for name in subject.inputs]
    outputs = [onnx.ValueInfoProto(name=name) for name in subject.outputs]
    opsets = [helper.make_opsetid("", opset)]
    model = helper.make_model(
        helper.make_graph(nodes, subject.name, inputs, outputs),
        opset_imports=opsets,
        # Runtimes refuse an IR newer than themselves; bfloat16 came with version 4.
        ir_version=max(helper.find_min_ir_version_for(opsets), 4),
        producer_name="fastact",
        producer_version=__version__,
    )
    typed: onnx.ModelProto = onnx.shape_inference.infer_shapes(model, strict_mode=True)
    return typed


def as_activation(act: Any) -> Activation:
    if not isinstance(act, str | Activation):
        raise TypeError(f"can export a name, an Activation or a fused function, not {act!r}")
    return (act._exported_as or act) if isinstance(act, Activation) else get(act)


def exported(dtype: DTypeLike) -> DType:
    return float_dtype("onnx", dtype if isinstance(dtype, str) else np.dtype(dtype).type)


class Subject(NamedTuple):
    """What is exported."""

    name: str
    inputs: list[str]
    outputs: list[str]
    add_to: Callable[[Graph, list[str], DType], list[str]]  # from the inputs to the results
    dtypes: Sequence[DType | None]  # of the results; None for whatever the op gives


def subject_of(act: Exportable, dtype: DType, rank: int) -> Subject:
    if isinstance(act, Fused):
        inputs = [p.name for p in required_by(act._body)]
        steps = trace(act._body, act._name, dtype, rank)
        outputs = [f"y{k}" for k in range(len(steps.results))] if steps.returns_tuple else ["y"]
        while set(outputs) & set(inputs):
            outputs = [f"{name}_" for name in outputs]
        dtypes = [dtype_for(steps.nodes[value].site.format) for value in steps.results]
        return Subject(act._name, inputs, outputs, lambda g, x, _: add_trace(g, steps, x), dtypes)
    activation = as_activation(act)

    def add_to(g: Graph, inputs: list[str], dtype: DType) -> list[str]:
        if activation._op and isinstance(formula := activation._op.formula, Replay):
            return add_formula(g, formula, inputs)
        parameters = checked_parameters(activation, dtype)
        if activation._fit:
            parameters = activation._fit(g.shape, parameters)
        return [recipe_for(activation._name)(g, *inputs, **parameters)]

    return Subject(activation._name, ["x"], ["y"], add_to, [None])


def checked_parameters(act: Activation, dtype: DType) -> dict[str, Any]:
    """With the scalars as the kernel would take them, and the arrays bare."""
    if not (function := FUNCTIONS.get(act._name)):
        return act._parameters
    rules, given = function._rules, act._parameters
    values = rules.checked(tuple(given[key] for key in rules.names), dtype)
    checked: dict[str, Any] = dict(zip(rules.names, values, strict=True))
    checked |= {
        key: array_in(act._name, given[key], role)
        for key, role in function._op.operands.items()
        if given.get(key) is not None
    }
    return {key: checked.get(key, value) for key, value in given.items()}


def build(
    subject: Subject, inputs: list[str], outputs: list[str], shape: Shape, dtype: DType, opset: int
) -> list[onnx.NodeProto]:
    g = Graph(outputs[0], shape, dtype, opset)
    try:
        results = subject.add_to(g, inputs, dtype)
        in_steps = sum(node.op_type != "Constant" for node in g.nodes) > 1
    except NotInOpset:
        if dtype.itemsize > 2:
            raise
        in_steps = True
    if in_steps and dtype.itemsize == 2:  # as in fastact, the steps run in float32
        g = Graph(outputs[0], shape, dtype, opset)
        widened = [g.cast(name, FLOAT32) for name in inputs]
        g.dtype = FLOAT32
        results = [
            g.cast(name, dtype) if own is None or own == dtype else name
            for name, own in zip(subject.add_to(g, widened, dtype), subject.dtypes, strict=True)
        ]
    for result, output in zip(results, outputs, strict=True):
        if len(results) > 1 or not g.nodes or g.nodes[-1].output[0] != result:
            g.unchecked("Identity", result)
        g.nodes[-1].output[0] = output
    return g.nodes
