"""Each library's best form of each op.

A contestant takes an op's name and an array. It returns a function that runs the op once and
returns the result, or None if the library lacks that op for that dtype.
"""

import ctypes
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import timing

timing.pin(1)  # before the peers size their pools
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"

import jax
import jax.numpy as jnp
import libmvec
import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import openvino
import scipy.special
import torch
import xnnpack
from onnx import helper
from openvino import opset13

import fastact

Run = Callable[[], Any]
aten = torch.ops.aten
torch.set_num_threads(1)
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)
onnxruntime.set_default_logger_severity(4)


def with_fastact(op: str, x: Any, out: Any) -> Run:
    if op == "gelu_tanh":
        return partial(fastact.gelu, x, "tanh", out=out)
    return partial(getattr(fastact, op), x, out=out)


def hard_gate(x: Any, out: Any) -> Any:
    return np.divide(np.clip(np.add(x, 3, out=out), 0, 6, out=out), 6, out=out)


def numpy_softplus(x: Any, out: Any) -> Any:
    return np.log1p(np.exp(x, out=out), out=out)


def one_plus_exp_minus(x: Any, out: Any) -> Any:
    return np.add(np.exp(np.negative(x, out=out), out=out), 1, out=out)


def numpy_softmax(x: Any, out: Any) -> Any:
    np.exp(np.subtract(x, x.max(-1, keepdims=True), out=out), out=out)
    return np.divide(out, out.sum(-1, keepdims=True), out=out)


NUMPY: dict[str, Callable[..., Any]] = {
    "sigmoid": lambda x, out: np.divide(1, one_plus_exp_minus(x, out), out=out),
    "silu": lambda x, out: np.divide(x, one_plus_exp_minus(x, out), out=out),
    "gelu": lambda x, out: np.multiply(x, scipy.special.ndtr(x), out=out),
    "gelu_tanh": lambda x, out: np.multiply(
        0.5 * x, 1 + np.tanh(x * (0.7978845608028654 + 0.035677408136300125 * x * x)), out=out
    ),
    "elu": lambda x, out: np.add(
        np.expm1(np.minimum(x, 0, out=out), out=out), np.maximum(x, 0), out=out
    ),
    "softplus": numpy_softplus,
    "mish": lambda x, out: np.multiply(x, np.tanh(numpy_softplus(x, out), out=out), out=out),
    "erf": lambda x, out: scipy.special.erf(x, out=out, casting="unsafe"),
    "asin": np.arcsin,
    "atan": np.arctan,
    "softmax": numpy_softmax,
    "log_softmax": lambda x, out: scipy.special.log_softmax(x, -1),
    "relu": lambda x, out: np.maximum(x, 0, out=out),
    "relu6": lambda x, out: np.clip(x, 0, 6, out=out),
    "leaky_relu": lambda x, out: np.maximum(x, np.multiply(x, 0.01, out=out), out=out),
    "hard_sigmoid": hard_gate,
    "hard_swish": lambda x, out: np.multiply(x, hard_gate(x, out), out=out),
    "rsqrt": lambda x, out: np.divide(1, np.sqrt(x, out=out), out=out),
}


def with_numpy(op: str, x: Any, out: Any) -> Run:
    return partial(NUMPY.get(op) or getattr(np, op), x, out=out)


def tensor(x: Any) -> torch.Tensor:
    if x.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(x.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(x)


TORCH: dict[str, Callable[..., Any]] = {
    "gelu_tanh": partial(aten.gelu.out, approximate="tanh"),
    "relu": partial(torch.clamp_min, min=0),
    "relu6": partial(torch.clamp, min=0, max=6),
    "hard_sigmoid": aten.hardsigmoid.out,
    "hard_swish": aten.hardswish.out,
    "softmax": partial(aten._softmax.out, dim=-1, half_to_float=False),
    "log_softmax": partial(aten._log_softmax.out, dim=-1, half_to_float=False),
}


def with_torch(op: str, x: Any, out: Any) -> Run:
    call = partial(TORCH.get(op) or getattr(aten, op).out, tensor(x), out=tensor(out))
    return lambda: (call(), out)[1]


ONNX: dict[str, list[tuple[str, list[str], dict[str, Any]]]] = {
    "silu": [("QuickGelu", ["x"], {"alpha": 1.0, "domain": "com.microsoft"})],
    "gelu_tanh": [("Gelu", ["x"], {"approximate": "tanh"})],
    "relu6": [("Clip", ["x", "0", "6"], {})],
    "hard_sigmoid": [("HardSigmoid", ["x"], {"alpha": 1 / 6})],
    "log1p": [("Add", ["x", "1"], {}), ("Log", ["t"], {})],
    "rsqrt": [("Sqrt", ["x"], {}), ("Reciprocal", ["t"], {})],
}


def with_onnxruntime(op: str, x: Any, out: Any) -> Run | None:
    steps = ONNX.get(op, [(op.title().replace("_", ""), ["x"], {})])
    outputs = ["t", "y"][-len(steps) :]
    nodes = [
        helper.make_node(kind, ins, [to], **attrs)
        for (kind, ins, attrs), to in zip(steps, outputs, strict=True)
    ]
    element = helper.np_dtype_to_tensor_dtype(x.dtype)
    ends = [[helper.make_tensor_value_info(name, element, x.shape)] for name in "xy"]
    constants = [onnx.numpy_helper.from_array(np.array(n, x.dtype), str(n)) for n in (0, 1, 6)]
    opsets = [helper.make_opsetid("", 22), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, op, *ends, constants)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    errors = onnxruntime.capi.onnxruntime_pybind11_state
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    except (errors.NotImplemented, errors.InvalidGraph, errors.Fail):
        return None
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, element, x.shape, x.ctypes.data)
    binding.bind_output("y", "cpu", 0, element, x.shape, out.ctypes.data)
    return lambda: (session.run_with_iobinding(binding), out)[1]


JAX: dict[str, Callable[..., Any]] = {
    "gelu": partial(jax.nn.gelu, approximate=False),
    "gelu_tanh": jax.nn.gelu,
    "erf": jax.lax.erf,
    "rsqrt": jax.lax.rsqrt,
}


def jitted(function: Callable[..., Any], *arrays: Any) -> Run:
    """Handing the last result back as a donated buffer is JAX's out=."""
    compiled = jax.jit(lambda _, *arrays: function(*arrays), donate_argnums=0, keep_unused=True)
    on_device = [jnp.array(array) for array in arrays]
    result = jnp.zeros_like(jax.eval_shape(function, *on_device))

    def run() -> Any:
        nonlocal result
        result = compiled(result, *on_device).block_until_ready()
        return result

    return run


def with_jax(op: str, x: Any, out: Any) -> Run:
    return jitted(JAX.get(op) or getattr(jax.nn, op, None) or getattr(jnp, op), x)


OPENVINO: dict[str, Callable[..., Any]] = {
    "silu": opset13.swish,
    "gelu": lambda x: opset13.gelu(x, "erf"),
    "gelu_tanh": lambda x: opset13.gelu(x, "tanh"),
    "elu": lambda x: opset13.elu(x, 1.0),
    "log1p": lambda x: opset13.log(opset13.add(x, np.float32(1))),
    "softmax": lambda x: opset13.softmax(x, -1),
    "log_softmax": lambda x: opset13.log_softmax(x, -1),
    "relu6": lambda x: opset13.clamp(x, 0, 6),
    "leaky_relu": lambda x: opset13.prelu(x, np.float32([0.01])),
    "hard_sigmoid": opset13.hsigmoid,
    "hard_swish": opset13.hswish,
    "reciprocal": lambda x: opset13.divide(np.float32(1), x),
    "rsqrt": lambda x: opset13.power(x, np.float32(-0.5)),
}


def with_openvino(op: str, x: Any, out: Any) -> Run | None:
    if x.dtype == np.float64:  # it would compute in float32
        return None
    element = getattr(
        openvino.Type, {"float32": "f32", "float16": "f16", "bfloat16": "bf16"}[x.dtype.name]
    )
    parameter = opset13.parameter(x.shape, element)
    result = (OPENVINO.get(op) or getattr(opset13, op))(opset13.convert(parameter, "f32"))
    model = openvino.Model([opset13.convert(result, element)], [parameter])
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    shared_x, shared_out = (
        openvino.Tensor(a.view(f"f{a.itemsize}"), openvino.Shape(x.shape), element)
        for a in (x, out)
    )
    request.set_input_tensor(shared_x)
    request.set_output_tensor(shared_out)
    return lambda: (request.infer(share_outputs=True), out)[1]


def shared_arrays(op: str, values: Any) -> tuple[Any, Any]:
    """The input and the output for all contestants. XNNPACK can use only its own."""
    interpreter = xnnpack.interpreter_for(op, values.shape, values.dtype)
    if interpreter is None:
        return values, np.empty_like(values)
    x, out = (xnnpack.tensor_of(interpreter, index) for index in (0, 1))
    x[...] = values
    return x, out


def with_xnnpack(op: str, x: Any, out: Any) -> Run | None:
    interpreter = xnnpack.interpreter_for(op, x.shape, x.dtype)
    if interpreter is None:
        return None
    _, out = shared_arrays(op, x)
    return lambda: (interpreter.invoke(), out)[1]


def with_libmvec(op: str, x: Any, out: Any) -> Run | None:
    if op not in libmvec.FORMULAS or x.dtype.name not in libmvec.TYPES:
        return None
    loop = getattr(libmvec.library(), f"{op}_{x.dtype}")
    arguments = x.ctypes.data_as(ctypes.c_void_p), out.ctypes.data_as(ctypes.c_void_p)
    return lambda: (loop(*arguments, ctypes.c_long(x.size)), out)[1]


PEERS: dict[str, Callable[[str, Any, Any], Run | None]] = {
    "NumPy": with_numpy,
    "torch": with_torch,
    "ONNX Runtime": with_onnxruntime,
    "JAX": with_jax,
    "OpenVINO": with_openvino,
    "XNNPACK": with_xnnpack,
    "libmvec": with_libmvec,
}
