"""get, names, Activation and the dialects."""

import copy
import pickle

import numpy as np
import pytest
from precision import FLOAT64
from support import assert_same_bits, cast, every_case, every_dtype, uniform

import fastact
from fastact import get, grad
from fastact._registry import DIALECTS

X = uniform((2, 3, 4, 6), size=8)
SLOPES = np.float32([0.1, -0.2, 3])


@every_case
def test_an_activation_is_its_op(case):
    act, dy = get(case.name, **case.parameters), X[::-1]
    assert_same_bits(act(X), case(X))
    assert_same_bits(act.backward(dy, X), case.gradient(dy, X))
    out = X.copy()
    assert act(out, out) is out
    assert act.backward(dy, X, out=out) is out
    assert (
        pickle.loads(pickle.dumps(act))
        == act
        == eval(repr(act), {"fastact": fastact, "inf": np.inf})
    )


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("prelu", {"weight": SLOPES}),
        ("glu", {"axis": 2}),
        ("softmax", {"axis": (1, 3), "scale": 2, "mask": X[0, 0] > -4}),
        ("log_softmax", {"axis": None}),
        ("logsumexp", {"axis": 1, "keepdims": True}),
        ("layer_norm", {"weight": X[0, 0, 0], "bias": [1] * 6, "eps": 0.5}),
        ("rms_norm", {}),
        ("normalize", {"axis": (2, ...)}),
        ("size", {}),
    ],
)
def test_the_other_ops(name, parameters):
    act = pickle.loads(pickle.dumps(get(name, **parameters)))
    assert {act: 1}[get(name, **parameters)]
    y = act(X)
    assert_same_bits(y, getattr(fastact, name)(X, **parameters))
    if hasattr(grad, name):
        expected, out = getattr(grad, name)(y, X, **parameters), np.empty_like(X)
        assert act.backward(y, X, out=out) is out
        assert_same_bits(out, expected[0] if isinstance(expected, tuple) else expected)
    else:
        with pytest.raises(TypeError, match=f"no gradient for {name}"):
            act.backward(y, X)


FROM_OUTPUT = (
    "relu relu6 relu_clipped clip brelu hard_tanh leaky_relu elu selu hard_sigmoid sigmoid"
)
FROM_OUTPUT += " tanh exp sqrt rsqrt reciprocal softmax log_softmax"


@pytest.mark.parametrize(
    "act",
    [
        *map(get, FROM_OUTPUT.split()),
        get("leaky_relu", negative_slope=0),
        get("elu", alpha=0),
        get("elu", alpha=3),
        get("clip", min=-2, max=-1),
        get("hard_sigmoid", slope=-0.5),
        get("softmax", axis=1, scale=0.5, mask=X[0] > 0),
        get("log_softmax", axis=1, scale=0.5, mask=X[0] > 0),
    ],
    ids=lambda act: repr(act)[12:50],
)
def test_backward_from_the_output(backend, act):
    x, dy = X.astype(FLOAT64), uniform(X.shape, FLOAT64, seed=1)
    x.flat[0] = 0
    expected = act.backward(dy, x)
    np.testing.assert_allclose(act.backward(dy, y=act(x, x)), expected, 1e-12, 1e-14)


@pytest.mark.parametrize(
    "act",
    [
        get("gelu"),
        get("abs"),
        get("glu"),
        get("leaky_relu", negative_slope=-1),
        get("elu", alpha=-1),
        get("selu", scale=-1),
    ],
    ids=repr,
)
def test_backward_refuses_an_output_that_hides_the_slope(act):
    with pytest.raises(ValueError, match="does not give its slope"):
        act.backward(1.0, y=X)


def test_backward_takes_x_or_y():
    for given in ({}, {"x": X, "y": X}):
        with pytest.raises(TypeError, match="either"):
            get("relu").backward(X, **given)


def test_it_is_immutable():
    slopes = SLOPES.copy()
    act = get("prelu", weight=slopes)
    slopes[:] = 0
    assert act == copy.deepcopy(act) == get("prelu", weight=SLOPES) != get("prelu", weight=slopes)
    with pytest.raises(AttributeError, match="immutable"):
        act._name = "relu"


def test_a_stored_pickle_opens():
    """As version 0.1.0 writes it. This must never need changing."""
    stored = (
        b"cfunctools\npartial\np0\n(cfastact\nget\np1\ntp2\nRp3\n(g1\n(Vleaky_relu\np4\ntp5"
        b"\n(dp6\nVnegative_slope\np7\nF0.25\nsNtp8\nb(tRp9\n."
    )
    assert pickle.loads(stored)([-2.0, 2.0]).tolist() == [-0.5, 2.0]


def test_names():
    everything = set(fastact.names())
    assert fastact.names() == sorted(everything)
    assert (
        {"relu", "prelu", "glu", "size", "softmax", "rms_norm"} < everything < set(fastact.__all__)
    )
    assert "add" not in everything
    sizes = {dialect: len(fastact.names(dialect)) for dialect in DIALECTS}
    assert sizes == {"paddle": 62, "mnn": 35, "onnx": 50, "torch": 35, "transformers": 24}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: get("leakyrelu"), "Did you mean 'leaky_relu'"),
        (lambda: get("hardsigmoid", dialect="onnx"), "Did you mean 'HardSigmoid'"),
        (lambda: get("gelu_new"), r"mean fastact.get\('gelu_new', dialect='transformers'\)\?"),
        (lambda: get("gelu_new", "torch"), r"mean fastact.get\('gelu_new', dialect='transf"),
        (lambda: fastact.add(X, X, "relu2"), r"mean fastact.get\('relu2', dialect='transformers"),
        (lambda: get("hardswish"), "mean 'hard_swish' or fastact.get"),
        (lambda: get("relu", dialect="keras"), "mnn, onnx, paddle, torch"),
        (lambda: fastact.names(dialect="keras"), "mnn, onnx, paddle, torch"),
        (lambda: get("hard_sigmoid", alpha=1), "'alpha'.*offset, slope"),
        (lambda: get("relu", out=X), "'out'.*none"),
        (lambda: get("prelu"), "needs the parameter weight"),
        (lambda: get("softmax", dialect="torch"), "needs the parameter dim"),
        (lambda: get("relu", dialect="torch", inplace=True), "out=x"),
        (lambda: get("layer_norm", dialect="torch", normalized_shape=()), "one axis"),
        (lambda: get("layer_norm", "torch", normalized_shape=(5,))(X), r"end in .* \(5,\)"),
        (lambda: get("rms_norm", "torch", normalized_shape=(1, 6)).backward(X, X), "end in"),
        (lambda: get("rms_norm", "paddle", normalized_shape=[6, 1])([1] * 6), "end in"),
        (lambda: get("layer_norm", "paddle", scale=SLOPES, begin_norm_axis=1)(X), "does not fit"),
        (lambda: get("layer_norm", "paddle", Scale=1, scale=2), "another name"),
        (lambda: get("round", "paddle", decimals=0.5), "decimals must be"),
        (lambda: get("layer_norm", "torch", normalized_shape=None), "hold integers"),
        (lambda: get("xielu", "transformers", alpha_p=SLOPES), "one number"),
        (lambda: get("normalize", dialect="torch", p=1), "p must be 2"),
        (lambda: get("cross_entropy"), "unknown op"),
        (lambda: get("mish", dialect="paddle", threshold=19), "20 or more"),
        (lambda: get("prelu", dialect="paddle", alpha=SLOPES), "mode 'all'"),
        (lambda: get("prelu", dialect="paddle", alpha=1, mode="row"), "all, channel, element"),
        (lambda: get("gelu", dialect="paddle", approximate="none"), "must be a bool"),
        (lambda: get("Shrink", dialect="onnx", bias=0.1), "bias must be 0 or lambd"),
    ],
)
def test_an_error_says_what_would_work(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def root_mean_square(x, axes):
    return np.sqrt(np.mean(x * x, axes, keepdims=True) + 1e-5)


def standard(x, axes):
    x = x - x.mean(axes, keepdims=True)
    return x / root_mean_square(x, axes)


def leaky(x, slope):
    return np.where(x > 0, x, x * slope)


@pytest.mark.parametrize(
    ("dialect", "name", "parameters", "definition"),
    [
        ("paddle", "hard_sigmoid", {}, lambda x: np.clip(0.2 * x + 0.5, 0, 1)),
        ("paddle", "leaky_relu", {}, lambda x: leaky(x, 0.02)),
        ("paddle", "logsigmoid", {}, lambda x: -np.logaddexp(0, -x)),
        ("paddle", "softshrink", {"lambda": 2}, lambda x: x - x.clip(-2, 2)),
        ("paddle", "brelu", {"t_min": 1, "t_max": 2}, lambda x: x.clip(1, 2)),
        ("paddle", "relu_clipped", {"Relu_clipped_coef": 2}, lambda x: x.clip(0, 2)),
        (
            "paddle",
            "softplus",
            {"beta": 3},
            lambda x: np.where(3 * x > 20, x, np.logaddexp(0, 3 * x) / 3),
        ),
        ("paddle", "gelu", {"approximate": True}, get("gelu", approximate="tanh")),
        ("paddle", "gelu", {}, get("gelu")),
        ("paddle", "mish", {"threshold": 25}, get("mish")),
        ("paddle", "prelu", {"alpha": [0.5]}, lambda x: leaky(x, 0.5)),
        (
            "paddle",
            "prelu",
            {"alpha": SLOPES[None], "mode": "channel"},
            lambda x: leaky(x, SLOPES[:, None, None]),
        ),
        (
            "paddle",
            "prelu",
            {"alpha": X[0, 0, 0], "mode": "channel", "data_format": "NHWC"},
            lambda x: leaky(x, X[0, 0, 0]),
        ),
        ("paddle", "prelu", {"alpha": X[:1], "mode": "element"}, lambda x: leaky(x, X[0])),
        ("paddle", "mkldnn_relu", {"alpha": 0.5}, lambda x: leaky(x, 0.5)),
        ("paddle", "mkldnn_elu", {}, lambda x: x.clip(0)),
        ("paddle", "mkldnn_elu", {"alpha": 2}, lambda x: np.where(x > 0, x, 2 * np.expm1(x))),
        ("paddle", "mkldnn_tanh", {"alpha": 2}, np.tanh),
        ("paddle", "round", {"decimals": 1}, lambda x: x.round(1)),
        ("paddle", "logsumexp", {}, lambda x: np.log(np.exp(x).sum())),
        ("paddle", "layer_norm", {}, lambda x: standard(x, (1, 2, 3))),
        ("paddle", "layer_norm", {"Scale": X[0].ravel()}, lambda x: standard(x, (1, 2, 3)) * X[0]),
        (
            "paddle",
            "layer_norm",
            {"Bias": X[0, 0].ravel(), "begin_norm_axis": 2},
            lambda x: standard(x, (2, 3)) + X[0, 0],
        ),
        ("paddle", "rms_norm", {}, lambda x: x / root_mean_square(x, 3)),
        ("paddle", "rms_norm", {"begin_norm_axis": 2}, lambda x: x / root_mean_square(x, (2, 3))),
        (
            "paddle",
            "rms_norm",
            {"normalized_shape": [4, 6], "scale": X[0, 0]},
            lambda x: x / root_mean_square(x, (2, 3)) * X[0, 0],
        ),
        ("transformers", "gelu_new", {}, get("gelu", approximate="tanh")),
        ("transformers", "quick_gelu", {}, lambda x: x / (1 + np.exp(-1.702 * x))),
        ("transformers", "relu2", {}, lambda x: x.clip(0) ** 2),
        ("transformers", "sqrtsoftplus", {}, lambda x: np.logaddexp(0, x) ** 0.5),
        ("transformers", "prelu", {"weight": SLOPES}, lambda x: leaky(x, SLOPES[:, None, None])),
        ("onnx", "Clip", {"min": 2, "max": 1}, np.ones_like),
        ("mnn", "GELU", {}, get("gelu", approximate="tanh")),
        ("mnn", "GELU_STANDARD", {}, get("gelu")),
        ("mnn", "BNLL", {}, lambda x: np.logaddexp(0, x)),
        ("mnn", "HARDSWISH", {}, lambda x: x * np.clip(x + 3, 0, 6) / 6),
        ("mnn", "EXPM1", {}, np.expm1),
        ("onnx", "Shrink", {"lambd": 2, "bias": 2}, lambda x: x - x.clip(-2, 2)),
        ("onnx", "Gelu", {"approximate": b"tanh"}, get("gelu", approximate="tanh")),
        ("onnx", "PRelu", {"slope": X[0, 0, 0]}, lambda x: leaky(x, X[0, 0, 0])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_dialects(dialect, name, parameters, definition):
    x = X.astype(FLOAT64)
    np.testing.assert_allclose(
        get(name, dialect=dialect, **parameters)(x), definition(x), 1e-13, 1e-15
    )


@every_dtype
def test_mnn_rounds_ties_away_from_zero(dtype):
    below_half = (cast([0.5], dtype).view(f"u{dtype.itemsize}") - 1).view(dtype)[0]
    x, y = cast([[0.5, 2.5, 1.25, below_half, np.inf, np.nan], [1, 3, 1, 0, np.inf, np.nan]], dtype)
    assert_same_bits(get("ROUND", "mnn")(np.array([x, -x])), np.array([y, -y]))


def test_paddles_norms_refuse_what_paddle_would():
    for shape, weight in (((4, 4), (4, 1)), ((2, 3, 4), (3, 4)), ((2, 3, 4), (4,))):
        with pytest.raises(ValueError, match="begin_norm_axis"):
            get("layer_norm", "paddle", scale=uniform(weight))(uniform(shape))
    with pytest.raises(ValueError, match="axis 1 is out of bounds"):
        get("layer_norm", "paddle")(uniform(4))
    for name, key in (("layer_norm", "weight"), ("rms_norm", "eps"), ("logsumexp", "keepdims")):
        with pytest.raises(ValueError, match=f"unknown {name} parameter '{key}'"):
            get(name, "paddle", **{key: 1})


@every_dtype
@pytest.mark.parametrize(
    ("name", "parameters", "at_two"),
    [("ThresholdedRelu", {}, 2), ("Shrink", {}, 2), ("Shrink", {"bias": 0.5}, 1.5)],
)
def test_onnx_keeps_x_only_where_a_comparison_holds(name, parameters, at_two, dtype):
    act, x = get(name, "onnx", **parameters), cast([np.nan, 0.25, 2], dtype)
    assert_same_bits(act(x), cast([0, 0, at_two], dtype))
    assert_same_bits(act.backward(1.0, x), cast([0, 0, 1], dtype))


def test_a_shape_is_the_same_however_it_is_spelt():
    spellings = (4, (4,), [4], np.array([4]))
    assert len({get("layer_norm", "torch", normalized_shape=shape) for shape in spellings}) == 1


def test_composites_at_their_edges():
    x = np.float32([np.nan, np.inf, 3e37])
    assert_same_bits(get("round", "paddle", decimals=2)(x), x)
    assert_same_bits(get("round", "paddle", decimals=2).backward(1, x), np.float32([np.nan, 0, 0]))
    logit = get("logit", "torch", eps=2.0**-20)
    assert logit(np.float16(1), dtype=np.float32) == pytest.approx(np.log(2.0**20 - 1))
    assert logit.backward(1.0, 2.0**-20) == pytest.approx(2.0**20 + 1)


def test_composites_keep_their_tails():
    x = np.float32([-np.inf, -150, np.inf])
    for name, expected in (("sqrtsoftplus", [0, np.exp(-75), np.inf]), ("laplace", [0, 0, 1])):
        np.testing.assert_allclose(get(name, "transformers")(x), expected, 1e-6)
    slopes = get("sqrtsoftplus", "transformers").backward(1.0, x[:2])
    np.testing.assert_allclose(slopes, [0, np.exp(-75) / 2], 1e-6)
    assert get("xielu", "transformers")(x[::2]).tolist() == [np.inf, np.inf]


@pytest.mark.parametrize(
    "act",
    [
        *(get(name, "transformers") for name in fastact.names("transformers")),
        get("xielu", "transformers", alpha_p=np.float32([2]), beta=np.float16(1)),
        get("ROUND", "mnn"),
        get("round", "paddle", decimals=1),
        get("logit", "torch", eps=0.01),
        get("layer_norm", "torch", normalized_shape=[4, 6], weight=X[0, 0]),
        get("layer_norm", "paddle", bias=X[0].ravel().tolist()),
    ],
    ids=lambda act: repr(act)[12:40],
)
def test_a_dialects_activation_is_like_any_other(act):
    x, dy = X.astype(FLOAT64), uniform(X.shape, FLOAT64, seed=1)
    restored = pickle.loads(pickle.dumps(act))
    assert {act: 1}[restored]
    assert act != get("abs")
    out = x.copy()
    assert restored(out, out) is out
    assert_same_bits(out, act(x))
    assert act(X, dtype=np.float16).dtype == np.float16
    assert_same_bits(act.backward(1.0, x.astype(int)), act.backward(1.0, np.trunc(x) + 0))
    change = np.vdot(dy, act(x + 1e-7 * x) - act(x - 1e-7 * x)) / 2e-7
    assert np.vdot(act.backward(dy, x), x) == pytest.approx(change, 1e-5, 1e-5)
    if "norm" not in repr(act):
        assert eval(repr(act), vars(np) | {"fastact": fastact}) == act
        assert_same_bits(fastact.add(x, dy, act), act(x + dy))
        assert_same_bits(fastact.fuse(lambda x: -act(x))(x), -act(x))


TORCH_PARAMETERS = {
    "logit": [{}, {"eps": 0.01}],
    "celu": [{}, {"alpha": 2.5}],
    "elu": [{}, {"alpha": -0.5, "inplace": False}],
    "gelu": [{}, {"approximate": "tanh"}],
    "glu": [{}, {"dim": 2}],
    "hardshrink": [{}, {"lambd": 2}],
    "softshrink": [{}, {"lambd": 2}],
    "hardtanh": [{}, {"min_val": -3, "max_val": 2}],
    "leaky_relu": [{}, {"negative_slope": 3}],
    "softplus": [{}, {"beta": 4}, {"beta": 2, "threshold": 1}],
    "threshold": [{"threshold": -1, "value": 9}],
    "prelu": [{"weight": SLOPES}, {"weight": SLOPES[:1]}],
    "softmax": [{"dim": 0}, {"dim": -1}],
    "log_softmax": [{"dim": 1}],
    "normalize": [{}, {"dim": (0, 3), "eps": 1e-3}],
    "layer_norm": [
        {"normalized_shape": (4, 6), "weight": X[0, 0]},
        {"normalized_shape": (6,)},
        {"normalized_shape": [6], "bias": X[0, 0, 0], "eps": 2},
    ],
    "rms_norm": [
        {"normalized_shape": (3, 4, 6)},
        {"normalized_shape": (6,)},
        {"normalized_shape": [6], "weight": X[0, 0, 0], "eps": 2},
    ],
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", fastact.names(dialect="torch"))
def test_the_torch_dialect_matches_torch(name, dtype):
    torch = pytest.importorskip("torch")
    x = (X * np.reshape([1, 1e-4], (2, 1, 1, 1))).astype(dtype)  # small rows show eps
    for parameters in TORCH_PARAMETERS.get(name, [{}]):
        tensors = {
            k: torch.tensor(v.astype(dtype))
            for k, v in parameters.items()
            if isinstance(v, np.ndarray)
        }
        function = vars(torch.nn.functional).get(name) or getattr(torch, name, torch.nn.Identity())
        expected = function(torch.tensor(x), **parameters | tensors)
        tolerance = 20 * np.finfo(dtype).eps
        np.testing.assert_allclose(
            get(name, dialect="torch", **parameters)(x), expected.numpy(), tolerance, tolerance
        )


@every_dtype
def test_a_numpy_scalar_parameter_pickles_as_a_float(dtype):
    act = get("elu", alpha=dtype.type(2))
    assert pickle.dumps(act) == pickle.dumps(get("elu", alpha=2))
