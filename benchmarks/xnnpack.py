"""XNNPACK, through LiteRT, which hands it a model of one op."""

import ctypes
from functools import lru_cache
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

OPERATORS = {"sigmoid": "LOGISTIC", "gelu_tanh": "GELU"} | {
    op: op.upper()
    for op in "relu relu6 leaky_relu hard_swish floor sqrt rsqrt exp log sin tanh gelu elu "
    "softmax".split()
}
OPTIONS = {
    "gelu": ("GeluOptions", {}),
    "gelu_tanh": ("GeluOptions", {"approximate": True}),
    "leaky_relu": ("LeakyReluOptions", {"alpha": 0.01}),
    "softmax": ("SoftmaxOptions", {"beta": 1.0}),
}


def table(kind: str, **fields: Any) -> Any:
    made = getattr(schema, f"{kind}T")()
    vars(made).update(fields)
    return made


def model_of(op: str, shape: tuple[int, ...], dtype: Any) -> bytes:
    element = getattr(schema.TensorType, dtype.name.upper())
    node = table("Operator", inputs=[0], outputs=[1])
    if op in OPTIONS:
        kind, fields = OPTIONS[op]
        node.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
        node.builtinOptions = table(kind, **fields)
    tensors = [table("Tensor", name=name, shape=shape, type=element) for name in "xy"]
    code = getattr(schema.BuiltinOperator, OPERATORS[op])
    model = table(
        "Model",
        version=3,
        operatorCodes=[
            table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127))
        ],
        subgraphs=[table("SubGraph", tensors=tensors, inputs=[0], outputs=[1], operators=[node])],
        buffers=[table("Buffer")],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


@lru_cache(1)
def interpreter_for(op: str, shape: tuple[int, ...], dtype: Any) -> Interpreter | None:
    """None unless XNNPACK itself, not LiteRT's own kernel, takes the op in this dtype."""
    if op not in OPERATORS or dtype.name not in ("float32", "float16"):
        return None
    interpreter = Interpreter(model_content=model_of(op, shape, dtype), num_threads=1)
    try:
        interpreter.allocate_tensors()
    except RuntimeError:
        return None
    delegated = any(node["op_name"] == "DELEGATE" for node in interpreter._get_ops_details())
    return interpreter if delegated else None


def tensor_of(interpreter: Interpreter, index: int) -> Any:
    """A view that LiteRT does not know of, since it refuses to run while one exists."""
    view = interpreter.tensor(index)()
    memory = (ctypes.c_char * view.nbytes).from_address(view.ctypes.data)
    memory.owner = interpreter
    return np.frombuffer(memory, view.dtype).reshape(view.shape)
