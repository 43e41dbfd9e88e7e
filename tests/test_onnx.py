"""The export against onnx's checker and ONNX Runtime, and the kernels under onnx's evaluator."""

import copy
import importlib
import inspect
import warnings
from unittest import mock

import numpy as np
import pytest
import scipy.special
from reference import BY_NAME, CASES
from support import cast, every_dtype, run_python, uniform

import fastact
from fastact import get, special

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
ReferenceEvaluator = importlib.import_module("onnx.reference").ReferenceEvaluator
export = importlib.import_module("fastact.onnx")

X = uniform((2, 4, 4, 4), size=7)  # equal lengths, so that a wrong axis passes the checker
ROW = X[0, 0, 0]
NEWEST, WHOLLY_IN_ONNXRUNTIME = onnx.defs.onnx_opset_version(), 24
ACTIVATIONS = {str(c): get(c.name, **c.parameters) for c in CASES if c.name != "erfinv"} | {
    **{
        name: get(name, "transformers")
        for name in ("gelu_10", "laplace", "relu2", "sqrtsoftplus", "xielu")
    },
    "ROUND": get("ROUND", "mnn"),
    "logit-torch": get("logit", "torch", eps=0.125),
    "layer_norm-paddle": get("layer_norm", "paddle", scale=X[0, 0].ravel(), begin_norm_axis=2),
    "size": get("size"),
    "prelu": get("prelu", weight=0.25),
    "prelu-channels": get("prelu", weight=ROW),
    "prelu-axis": get("prelu", weight=ROW, axis=-2),
    "prelu-elements": get("prelu", weight=X[0]),
    "glu": get("glu"),
    "glu-axis": get("glu", axis=1),
    **{
        f"{op}-{axis}": get(op, axis=axis)
        for op in ("softmax", "log_softmax", "logsumexp", "layer_norm", "rms_norm", "normalize")
        for axis in (-1, 1, (0, 2), (2, 3), None, ())
    },
    "softmax-mask": get("softmax", scale=0.5, mask=np.tri(4, k=-1, dtype=bool)),
    "log_softmax-mask": get("log_softmax", mask=np.tri(4, k=-1, dtype=bool)),
    "softmax-bias": get("softmax", axis=1, mask=X[0]),
    "logsumexp-keepdims": get("logsumexp", axis=1, keepdims=True),
    "logsumexp-mask": get("logsumexp", scale=0.5, mask=np.tri(4, k=-1, dtype=bool)),
    "logsumexp-bias": get("logsumexp", axis=(1, 3), keepdims=True, mask=X[0]),
    "normalize-eps": get("normalize", eps=8),
    "normalize-onnx": get("LpNormalization", dialect="onnx", axis=1),
    "layer_norm-onnx": get("LayerNormalization", dialect="onnx", Scale=X[0, 0], axis=2),
    "layer_norm": get("layer_norm"),
    "layer_norm-arrays": get("layer_norm", weight=ROW, bias=ROW[::-1], eps=2),
    "layer_norm-broadcast": get("layer_norm", bias=X[0]),
    "rms_norm": get("rms_norm"),
    "rms_norm-weight": get("rms_norm", weight=ROW, eps=2),
    "rms_norm-torch": get("rms_norm", dialect="torch", normalized_shape=4),
}
every_activation = pytest.mark.parametrize("name", ACTIVATIONS)


def session_for(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def in_onnxruntime(model, x):
    return session_for(model).run(None, {"x": x})[0]


def in_evaluator(model, x, **options):
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model, **options).run(None, {"x": x})[0]


def spelt_out(op_type, definition):
    def run(self, x, **attributes):
        return (definition(self, x.astype(float), **attributes).astype(x.dtype),)

    return type(op_type, (onnx.reference.op_run.OpRun,), {"_run": run})


def gelu(node, x, approximate):
    if approximate == "tanh":
        return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    return x * scipy.special.ndtr(x)


def row_of(node, x, axis):
    return axis if node.run_params["opsets"][""] >= 13 else tuple(range(axis, x.ndim))


# onnx's own evaluator keeps only float32's digits in the first three, and ignores the opset in
# the other two. fastact's kernels would be no witness for fastact's export.
BY_THE_SPECIFICATION = [
    spelt_out("Erf", lambda node, x: scipy.special.erf(x)),
    spelt_out("Gelu", gelu),
    spelt_out("HardSwish", lambda node, x: x * np.clip(x / 6 + 0.5, 0, 1)),
    spelt_out("Softmax", lambda n, x, axis: scipy.special.softmax(x, row_of(n, x, axis))),
    spelt_out("LogSoftmax", lambda n, x, axis: scipy.special.log_softmax(x, row_of(n, x, axis))),
]


def op_types(model):
    return [node.op_type for node in model.graph.node if node.op_type != "Constant"]


def test_everything_in_the_registry_is_covered():
    assert set(fastact.names()) - {act._name for act in ACTIVATIONS.values()} == {"erfinv"}


def test_an_op_that_no_opset_can_express():
    for act in ("erfinv", get("ERFINV", "mnn"), fastact.fuse(lambda x: fastact.special.ndtri(x))):
        with pytest.raises(ValueError, match=r"no opset can express .* no operator (Erfinv|Ndtri)"):
            export.to_model(act, shape=[1], opset=20)


@every_activation
def test_every_opset_matches_in_onnxruntime(name):
    act = ACTIVATIONS[name]
    x = np.where(X > 5, X / 8 - 1, X)
    near_zero = 2e-6 * max(act._parameters.get("alpha", 1), 1)  # its alpha (e^x - 1) cancels
    for opset in range(export.min_opset(act), NEWEST + 1):
        model = export.to_model(act, shape=["N", 4, None, 4], opset=opset)
        onnx.checker.check_model(model, full_check=True)
        y = (in_onnxruntime if opset <= WHOLLY_IN_ONNXRUNTIME else in_evaluator)(model, x)
        np.testing.assert_allclose(y, act(x), 1e-5, near_zero, err_msg=f"at {opset}", strict=True)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
@every_activation
def test_other_dtypes(name, dtype):
    act, x = ACTIVATIONS[name], cast(X, dtype)
    oldest = export.min_opset(act, dtype)
    for opset in range(oldest, NEWEST + 1):
        onnx.checker.check_model(
            export.to_model(act, shape=X.shape, dtype=dtype, opset=opset), True
        )
    tolerance = {"float16": 4e-3, "bfloat16": 3e-2, "float64": 1e-12}[dtype]
    for opset in (oldest, NEWEST):
        model = export.to_model(act, shape=X.shape, dtype=dtype, opset=opset)
        y = in_evaluator(model, x, new_ops=BY_THE_SPECIFICATION)
        assert y.dtype == act(x).dtype
        np.testing.assert_allclose(y.astype(float), act(x).astype(float), tolerance, tolerance)


def test_min_opset():
    later = dict.fromkeys("erf erfc gelu sinh cosh sign hard_shrink soft_shrink".split(), 9)
    later |= {"asinh": 9, "acosh": 9, "atanh": 9, "thresholded_relu": 10, "round": 11}
    later |= {"cbrt": 9}
    names = set(fastact.names()) - {"erfinv"}
    assert {name: export.min_opset(name) for name in names} == dict.fromkeys(names, 7) | later
    assert export.min_opset(get("gelu", approximate="tanh")) == 7
    assert export.min_opset("relu", "bfloat16") == 13
    assert export.to_model("round", shape=[1]).opset_import[0].version == 11
    with pytest.raises(ValueError, match="from 11 up"):
        export.to_model("round", shape=[1], opset=10)
    with pytest.raises(TypeError, match="int32"):
        export.min_opset("relu", "int32")


@pytest.mark.parametrize(
    ("name", "op_type", "opset"),
    [
        ("celu", "Celu", 12),
        ("softmax-1", "Softmax", 13),
        ("hard_swish", "HardSwish", 14),
        ("layer_norm", "LayerNormalization", 17),
        ("mish", "Mish", 18),
        ("gelu_tanh", "Gelu", 20),
        ("rms_norm", "RMSNormalization", 23),
        ("silu", "Swish", 24),
        *[("log1p", "Log1p", 29), ("expm1", "Expm1", 29)] * (NEWEST >= 29),
    ],
)
def test_a_single_node_as_soon_as_there_is_one(name, op_type, opset):
    before, since = (
        export.to_model(ACTIVATIONS[name], shape=X.shape, opset=n) for n in (opset - 1, opset)
    )
    assert op_type not in op_types(before)
    assert op_types(since) == [op_type]


def test_the_norms_own_operators_serve_where_they_can():
    for name, op_type in (("normalize", "LpNormalization"), ("layer_norm", "LayerNormalization")):
        model = export.to_model(ACTIVATIONS[f"{name}-onnx"], shape=X.shape, opset=17)
        assert op_types(model) == [op_type]


def test_compositions_keep_their_tails():
    for op, x in {
        "log_sigmoid": [-300, 300],
        "log1p": [1e-10, -1],
        "expm1": [1e-10, -200],
        "clip": [np.inf, -np.inf],
    }.items():
        for opset in (7, 24):
            model, x = export.to_model(op, shape=[2], opset=opset), np.float32(x)
            for run in (in_onnxruntime, in_evaluator):
                np.testing.assert_allclose(run(model, x), BY_NAME[op](x), 1e-5, 1e-37, err_msg=op)


@pytest.mark.parametrize("opset", [7, 8, 9, 13])
@pytest.mark.parametrize("op", ["softmax", "log_softmax", "logsumexp"])
@pytest.mark.parametrize("shape", [(4,), (4, 1, 4), (2, 1, 4, 1), ()], ids=str)
def test_a_mask_hides_whatever_x_holds(op, opset, shape):
    keep = uniform(shape, seed=2) > -1
    x = np.where(keep, X, np.resize(np.float32([np.nan, np.inf, -np.inf]), X.shape))
    with np.errstate(all="ignore"):
        expected = getattr(scipy.special, op)(np.where(keep, X, -np.inf), -1)
    expected = np.where(np.isnan(expected), 0 if op == "softmax" else -np.inf, expected)
    for mask in (keep, np.where(keep, 0, -np.inf)):
        model = export.to_model(get(op, mask=mask), shape=["N", None, 4, 4], opset=opset)
        onnx.checker.check_model(model, full_check=True)
        np.testing.assert_allclose(in_onnxruntime(model, x), expected, 1e-5, 1e-6)


def test_paddles_flat_weights_with_unknown_lengths():
    act = get("layer_norm", "paddle", scale=X[0].ravel())
    model = export.to_model(act, shape=["N", "C", 4, 4])
    np.testing.assert_allclose(in_onnxruntime(model, X), act(X), 1e-5, 1e-5)
    for shape, message in (([2, 4, 4, 5], "begin_norm_axis"), ([2, "C", "H", 4], "all but one")):
        with pytest.raises(ValueError, match=message):
            export.to_model(act, shape=shape)


def test_nodes_chain_in_a_graph_of_ones_own():
    ends = [[onnx.helper.make_tensor_value_info(name, 1, X.shape)] for name in "xy"]
    settings = {"shape": X.shape, "dtype": np.float32, "opset": 13}
    nodes = export.to_nodes("gelu", "x", "t", **settings) + export.to_nodes(
        "gelu", "t", "y", **settings
    )
    opsets = [onnx.helper.make_opsetid("", 13)]
    model = onnx.helper.make_model(
        onnx.helper.make_graph(nodes, "twice", *ends), opset_imports=opsets, ir_version=7
    )
    onnx.checker.check_model(model, full_check=True)
    np.testing.assert_allclose(in_onnxruntime(model, X), fastact.gelu(fastact.gelu(X)), 1e-5, 1e-6)


FUSED = {
    "softcap": (lambda x, cap=3.0: cap * np.tanh(x / cap), 7),
    "named": (lambda y, *, gain: fastact.leaky_relu(y, 0.3) * gain - abs(y) ** 1.5 + 2**gain, 7),
    "clamps": (lambda a, b: np.maximum(a, b) + np.minimum(a, 1) + np.clip(b, 0, 2), 8),
    "branches": (lambda a, b: np.where((a > 0) & ~(b < 1), fastact.add(a, b, "gelu"), 0.5), 11),
    "conditions": (
        lambda a, b: (a >= b) + np.float16(2) * (np.floor(a) != 1) + np.where(np.floor(b), a, b),
        11,
    ),
    "several": (lambda a, b: (a, 1.5, a * b, a * b, fastact.prelu(b, 0.5), a < b), 9),
    "logarithms": (lambda a, b: np.logaddexp(a, b) + fastact.xlogy(np.trunc(a), abs(b)), 9),
    "special": (lambda a, b: special.entr(a) + special.xlog1py(a, special.ndtr(b)), 9),
    "angles": (
        lambda a, b: (np.arctan2(a, b), np.hypot(a, b), np.copysign(a, b), np.radians(a)),
        9,
    ),
    "remainders": (lambda a, b: (a % b, a // b, np.fmod(a, b)), 10),
    "tails": (
        lambda a, b: (
            special.cosm1(a),
            special.erfcx(5 * a + 25 * (a < 0).astype(a.dtype) - 2),
            special.log_ndtr(5 * b),
            special.rel_entr(a, b) + special.exp10(a / 4),
        ),
        9,
    ),
    "composites": (lambda a, b: (np.sinc(a), np.fmax(a, b), np.select([a > b], [a], 2)), 11),
    "saturation": (lambda x: ((x * 128).astype("u1"), (x * 128).astype("i1")), 7),
    "itself": (lambda x: x, 7),
    "widened": (lambda x: (np.float64(1.7e9) + x) - np.float64(1.7e9), 7),
    "casts": (lambda x: x.astype("f2").astype("f8") * x.astype("i4") + (x > 0).astype(x.dtype), 7),
    "other dtypes": (lambda x: (np.where(x > 1, 1, 0), x.astype("f2") * 3), 9),
    "captured": (
        lambda x: (x * 2).__imul__(np.float32([1, 2, 3, 4])) * np.float32([1, 2, 3, 4]),
        7,
    ),
    "in place": (lambda x: x.__iadd__(1) * x, 7),
}


@pytest.mark.parametrize("name", FUSED)
def test_a_fused_function_matches_in_onnxruntime(name):
    body, oldest = FUSED[name]
    fused, declared = fastact.fuse(body), inspect.signature(body).parameters.values()
    names = [p.name for p in declared if p.default is p.empty]
    assert export.min_opset(fused) == oldest
    for dtype, tolerance in (("float32", 1e-5), ("float16", 2e-3)):
        feeds = {key: uniform(X.shape, dtype, seed=k) for k, key in enumerate(names)}
        expected = fused(**copy.deepcopy(feeds))
        for opset in range(export.min_opset(fused, dtype), WHOLLY_IN_ONNXRUNTIME + 1):
            model = export.to_model(fused, shape=["N", 4, None, 4], dtype=dtype, opset=opset)
            onnx.checker.check_model(model, full_check=True)
            results = session_for(model).run(None, feeds)
            wanted = expected if isinstance(expected, tuple) else [expected]
            for got, one in zip(results, wanted, strict=True):
                one = np.full_like(feeds[names[0]], one) if type(one) is float else one
                np.testing.assert_allclose(got, one, tolerance, tolerance, strict=True)


CLASSES = np.arange(32).reshape(2, 4, 4) % 5


def written_to(x):
    y = x * 1
    y[...] = x.max()
    return y.sum(1) + np.ones_like(x).sum(0)[:, None].mean(0)


WITH_ROWS = {
    "sums": lambda x: (x.sum(), x.mean((0, 2)), np.nanmean(x, 1), np.nansum(x, -1, keepdims=True)),
    "spreads": lambda x: (x.var(1), x.std((1, 3), ddof=1), np.linalg.norm(x, axis=2), np.ptp(x, 0)),
    "extremes": lambda x: (x - x.max(1)[:, None], x.min(), x.argmax(2), x.argmin(keepdims=True)),
    "counts": lambda x: ((x > 6).any(1), (x > -6).all(-1), np.count_nonzero(x > 0, 0), x.sum(())),
    "broadcasts": written_to,
    "outer": lambda x, y: np.exp(-((x[..., None] - y[..., None, :]) ** 2)).mean(-1),
    "captured": lambda x: (
        (x.mean(-1, keepdims=True) * ROW).sum(3) + fastact.stop_gradient(x)[...].max()
    ),
    "softmax": lambda x, y: (
        fastact.softmax(x, 1, scale=0.5, mask=y > 2),
        fastact.log_softmax(x, (0, 2), mask=y),
        fastact.logsumexp(x, mask=y > 2),
    ),
    "scipy": lambda x, y: (
        special.softmax(x),
        special.log_softmax(x, 1),
        *special.logsumexp(x, 2, b=y, return_sign=True),
    ),
    "norms": lambda x, y: (
        fastact.layer_norm(x, y, ROW),
        fastact.rms_norm(x, ROW, axis=(2, 3)),
        fastact.normalize(x, 1),
    ),
    "losses": lambda x, y: (
        fastact.cross_entropy(x, CLASSES, label_smoothing=0.1, ignore_index=4),
        fastact.cross_entropy(x, y.argmax(1), axis=1).mean(),
    ),
}


@pytest.mark.parametrize("name", WITH_ROWS)
def test_reductions_and_row_ops_export_with_a_fused_function(name):
    body = WITH_ROWS[name]
    fused, names = fastact.fuse(body), inspect.signature(body).parameters
    feeds = {key: uniform(X.shape, seed=k, size=7) for k, key in enumerate(names)}
    expected = body(**feeds)
    for opset in range(export.min_opset(fused), WHOLLY_IN_ONNXRUNTIME + 1):
        model = export.to_model(fused, shape=["N", 4, None, 4], opset=opset)
        onnx.checker.check_model(model, full_check=True)
        results = session_for(model).run(None, feeds)
        for got, one in zip(
            results, expected if type(expected) is tuple else [expected], strict=True
        ):
            np.testing.assert_allclose(got, one, 1e-5, 1e-4, strict=True)
    for dtype in ("float16", "float64"):
        model = export.to_model(fused, shape=X.shape, dtype=dtype, opset=18)
        onnx.checker.check_model(model, full_check=True)


def test_a_fused_functions_names():
    fused = fastact.fuse(lambda x, y: x * y)
    assert [end.name for end in export.to_model(fused, shape=[1]).graph.output] == ["y_"]
    settings = {"shape": [1], "dtype": "float32", "opset": 13}
    (node,) = export.to_nodes(fused, ["a", "b"], "c", **settings)
    assert (node.op_type, node.input, node.output) == ("Mul", ["a", "b"], ["c"])
    with pytest.raises(ValueError, match="needs names for"):
        export.to_nodes(fused, "a", "c", **settings)


def check_case(case, output_count):
    """Run one of onnx's node cases for its first outputs."""
    model = copy.deepcopy(case.model)
    del model.graph.output[output_count:], model.graph.node[-1].output[output_count:]
    evaluator = ReferenceEvaluator(model, new_ops=export.reference_ops())
    for inputs, outputs in case.data_sets:
        results = evaluator.run(None, dict(zip(evaluator.input_names, inputs, strict=True)))
        for got, expected in zip(results, outputs[:output_count], strict=True):
            if not hasattr(expected, "dtype"):  # Identity passes sequences on too
                np.testing.assert_equal(got, expected)
                continue
            assert got.dtype == expected.dtype, case.name
            got, expected = got.astype(float), expected.astype(float)
            np.testing.assert_allclose(got, expected, case.rtol, case.atol, err_msg=case.name)


def test_onnxs_own_node_cases():
    with warnings.catch_warnings(action="ignore"):
        cases = importlib.import_module("onnx.backend.test.case.node").collect_testcases()
    ours, by_fastact = list(filter(onnx.defs.has, fastact.names(dialect="onnx"))), set()
    kernel = export.reference_ops()[0].__base__
    for case in cases:
        op_type, *others = op_types(case.model) or [None]
        if op_type in ours and not others:
            check_case(case, len(case.model.graph.output))
            with mock.patch.object(
                kernel, "with_onnx", autospec=True, side_effect=kernel.with_onnx
            ) as fallback:
                check_case(case, 1)
            by_fastact |= set() if fallback.called else {op_type}
    assert sorted(by_fastact) == ours


def one_node_model(op_type, opset, x, **attributes):
    element = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    ends = [[onnx.helper.make_tensor_value_info(name, element, x.shape)] for name in "xy"]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(op_type, ["x"], ["y"], **attributes)], op_type, *ends
    )
    return onnx.helper.make_model(
        graph, opset_imports=[onnx.helper.make_opsetid("", opset)], ir_version=7
    )


@pytest.mark.parametrize("op_type", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("opset", [7, 12, 13])
@pytest.mark.parametrize("attributes", [{}, {"axis": 2}], ids=str)
def test_reference_ops_follow_the_models_opset(op_type, opset, attributes):
    model = one_node_model(op_type, opset, X, **attributes)
    y = in_evaluator(model, X, new_ops=export.reference_ops())
    np.testing.assert_allclose(y, in_onnxruntime(model, X), 1e-5, 1e-6)


@every_dtype
def test_reference_ops_are_fastacts_kernels(dtype):
    x = cast([-10, -6, 1], dtype)
    y = in_evaluator(one_node_model("Gelu", 20, x), x, new_ops=export.reference_ops())
    assert y.tobytes() == fastact.gelu(x).tobytes()


@pytest.mark.parametrize(("op_type", "key"), [("ThresholdedRelu", "alpha"), ("Shrink", "lambd")])
def test_reference_ops_do_not_round_a_threshold_to_float16(op_type, key):
    x = np.float16([0.3, 0.2998])  # on either side of 0.3
    model = one_node_model(op_type, 10, x, **{key: 0.3})
    y = in_evaluator(model, x, new_ops=export.reference_ops())
    np.testing.assert_array_equal(y, np.float16([0.3, 0]), strict=True)


def test_reference_ops_agree_with_both_runtimes_on_nan():
    x, compared = np.float32([np.nan, 0, 2]), []
    for op_type in filter(onnx.defs.has, fastact.names("onnx")):
        if onnx.defs.get_schema(op_type).min_input > 1 or not onnx.defs.has(op_type, 22):
            continue
        model = one_node_model(op_type, 22, x)
        model.graph.output[0].ClearField("type")
        with np.errstate(all="ignore"):
            first, second = in_evaluator(model, x), in_onnxruntime(model, x)
        if np.isclose(first, second, equal_nan=True).all():
            ours = in_evaluator(model, x, new_ops=export.reference_ops())
            np.testing.assert_allclose(ours, first, 1e-6, err_msg=op_type)
            compared.append(op_type)
    assert {"Shrink", "ThresholdedRelu", "Relu"} <= set(compared)


def test_reference_ops_leave_an_infinite_attribute_to_onnx():
    model = one_node_model("LeakyRelu", 16, X, alpha=np.inf)
    np.testing.assert_array_equal(
        in_evaluator(model, X, new_ops=export.reference_ops()), in_evaluator(model, X)
    )


def test_reference_ops_pass_an_error_on():
    model = one_node_model("Softmax", 13, X, axis=9)
    with pytest.raises(ValueError, match="softmax: axis 9"):
        in_evaluator(model, X, new_ops=export.reference_ops())


@pytest.mark.parametrize("name", ["add", "cross_entropy", "swiglu"])
def test_min_opset_refuses_what_the_export_does(name):
    for call in (export.min_opset, lambda name: export.to_model(name, shape=[2], opset=20)):
        with pytest.raises(ValueError, match="unknown op"):
            call(name)


def test_reference_ops_leave_integers_to_onnx():
    x = np.array([-(2**60) - 1, 3])
    y = in_evaluator(one_node_model("Abs", 13, x), x, new_ops=export.reference_ops())
    assert y.tolist() == [2**60 + 1, 3]


def test_a_missing_extra_names_the_install_command():
    code = "import sys; sys.modules['onnx'] = None; import fastact.onnx"
    assert "pip install onnx" in run_python(code)
