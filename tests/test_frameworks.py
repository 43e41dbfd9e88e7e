"""Each dialect against the framework itself (`make test-dialects`).

test_registry.py does that for torch, and test_onnx.py for onnx.
"""

import importlib
import warnings

import numpy as np
import pytest
from support import uniform

import fastact
from fastact import get
from fastact._registry import DIALECTS

pytestmark = pytest.mark.frameworks
X = uniform((2, 3, 4, 6), size=5)
X.flat[:8] = 0.5, -0.5, 1.5, 2.5, -2.5, 0, 12, -12
WEIGHTS = uniform(72, seed=1)


def framework(name):
    with warnings.catch_warnings(action="ignore"):
        return importlib.import_module(name)


def test_transformers_has_no_name_that_we_lack():
    assert sorted(framework("transformers.activations").ACT2FN) == fastact.names("transformers")


@pytest.mark.parametrize("learned", [False, True])
@pytest.mark.parametrize("name", fastact.names("transformers"))
def test_transformers(name, learned):
    torch, activations = framework("torch"), framework("transformers.activations")
    # By default xielu's constants are rounded to bfloat16.
    module = activations.ACT2CLS[name](dtype=torch.float64) if name == "xielu" else None
    module = (module or activations.ACT2FN[name]).double()
    for parameter in module.parameters() if learned else ():
        parameter.data += 0.5
    act = get(name, "transformers", **module.state_dict() if learned else {})
    x = torch.tensor(X, dtype=torch.float64, requires_grad=True)
    y = module(x)
    (slope,) = torch.autograd.grad(y.sum(), x)
    np.testing.assert_allclose(act(x.detach()), y.detach(), 1e-9, 1e-9)
    np.testing.assert_allclose(act.backward(1.0, x.detach()), slope, 1e-9, 1e-9)


# In the order of their numbers in MNN's schema.
MNN_TYPES = """ABS NEG FLOOR CEIL SQUARE SQRT RSQRT EXP LOG SIN COS TAN ASIN ACOS ATAN RECIPROCAL
LOG1P BNLL ACOSH SINH ASINH ATANH SIGN ROUND COSH ERF ERFC ERFINV EXPM1 SIGMOID TANH HARDSWISH GELU
GELU_STANDARD SILU""".split()


def in_mnn(name, x, path):
    """Python has no function for some types, so the number is written into a saved model."""
    expr = framework("MNN.expr")

    def saved(function):
        given = expr.placeholder([x.size], expr.NCHW)
        result = function(given)
        given.name, result.name = "x", "y"
        expr.save([result], str(path))
        return np.fromfile(path, np.uint8)

    model = saved(expr.sin)
    (place,) = np.flatnonzero(model != saved(expr.cos))
    assert model[place] == MNN_TYPES.index("SIN")
    model[place] = MNN_TYPES.index(name)
    model.tofile(path)
    module = framework("MNN.nn").load_module_from_file(str(path), ["x"], ["y"])
    y = module.forward(expr.const(x, [x.size], expr.NCHW))
    return y.read().copy()


def test_mnn_has_no_type_that_we_lack():
    assert sorted(MNN_TYPES) == fastact.names("mnn")


@pytest.mark.parametrize("name", fastact.names("mnn"))
def test_mnn(name, tmp_path):
    """Its approximations are rough, but closer to the right gelu than to the other one."""
    x, act = np.append(X, X / 13), get(name, "mnn")
    x = x[np.isfinite(act(x))]
    np.testing.assert_allclose(act(x), in_mnn(name, x, tmp_path / "model.mnn"), 2e-4, 2e-4)


# Paddle-Lite's and oneDNN's op types, and names that this dialect has always had.
NOT_IN_PADDLE = "erfc glu hard_tanh mkldnn_elu mkldnn_relu mkldnn_tanh neg relu_clipped".split()
PADDLE_TYPES = sorted({*fastact.names("paddle")} - {*NOT_IN_PADDLE})
ATTRIBUTES = {
    "brelu": [{}, {"t_min": -1.0, "t_max": 2.0}],
    "celu": [{}, {"alpha": 2.0}],
    "clip": [{"min": -1.0, "max": 2.0}],
    "elu": [{}, {"alpha": 2.0}],
    "gelu": [{}, {"approximate": True}],
    "hard_shrink": [{}, {"threshold": 2.0}],
    "hard_sigmoid": [{}, {"slope": 0.5, "offset": 0.25}],
    "layer_norm": [
        {},
        {"Scale": WEIGHTS, "Bias": WEIGHTS[::-1], "epsilon": 1e-3},
        {"Scale": WEIGHTS[:24], "begin_norm_axis": 2},
        {"Bias": WEIGHTS[:6], "begin_norm_axis": 3},
    ],
    "leaky_relu": [{}, {"alpha": 0.5}],
    "log_softmax": [{}, {"axis": 1}],
    "logsumexp": [{}, {"axis": [1, -1], "keepdim": True}, {"axis": [1], "reduce_all": True}],
    "mish": [{}, {"threshold": 30.0}],
    "prelu": [
        {"alpha": WEIGHTS[:1]},
        {"alpha": WEIGHTS[:3], "mode": "channel"},
        {"alpha": WEIGHTS[:6], "mode": "channel", "data_format": "NHWC"},
        {"alpha": WEIGHTS.reshape(1, 3, 4, 6), "mode": "element"},
    ],
    "rms_norm": [],  # it has no kernel for the CPU
    "round": [{}, {"decimals": 2}, {"decimals": -1}],
    "selu": [{}, {"alpha": 2.0, "scale": 3.0}],
    "softmax": [{}, {"axis": 1}],
    "softplus": [{}, {"beta": 2.0, "threshold": 1.0}],
    "softshrink": [{}, {"lambda": 2.0}],
    "thresholded_relu": [{}, {"threshold": 2.0, "value": 9.0}],
}


def paddle_ops():
    return framework("paddle").base.framework.OpProtoHolder.instance().op_proto_map


def in_paddle(op_type, parameters):
    """As one op of a program, which is how a model file has it."""
    paddle, declared = framework("paddle"), paddle_ops()[op_type]
    feeds = {k[0].upper() + k[1:]: v.copy() for k, v in parameters.items() if hasattr(v, "shape")}
    feeds[declared.inputs[0].name] = X
    paddle.enable_static()
    with paddle.pir_utils.OldIrGuard():
        program = paddle.static.Program()
        create = program.global_block().create_var
        program.global_block().append_op(
            type=op_type,
            inputs={k: create(name=k, shape=v.shape, dtype=v.dtype) for k, v in feeds.items()},
            outputs={out.name: create(name=out.name, dtype=X.dtype) for out in declared.outputs},
            attrs={k: v for k, v in parameters.items() if not hasattr(v, "shape")},
        )
        executor = paddle.static.Executor(paddle.CPUPlace())
        return executor.run(program, feeds, [declared.outputs[0].name])[0]


def test_paddle_lacks_just_these():
    assert sorted({*fastact.names("paddle")} - {*paddle_ops()}) == NOT_IN_PADDLE


@pytest.mark.parametrize("name", PADDLE_TYPES)
def test_paddle(name):
    defaults = framework("paddle").base.core.get_op_attrs_default_value(name.encode())
    ours = DIALECTS["paddle"][name].defaults
    for key, value in defaults.items():
        if not key.startswith(("op_", "with_quant")):
            assert ours[key] is None or np.array(ours[key]) == pytest.approx(np.array(value)), key
    for parameters in ATTRIBUTES.get(name, [{}]):
        got, expected = get(name, "paddle", **parameters)(X), in_paddle(name, parameters)
        if name == "hard_shrink":  # against its own manual, Paddle keeps the threshold itself
            expected[abs(X) == 0.5] = 0
        np.testing.assert_allclose(got, expected, 1e-5, 2e-6, err_msg=str(parameters), strict=True)
