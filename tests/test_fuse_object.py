"""A fused function as an activation, a method and a pickle."""

import functools
import gc
import inspect
import pickle
import weakref

import numpy as np
import pytest
from precision import FLOAT32
from support import (
    assert_close,
    assert_same_bits,
    cast,
    every_dtype,
    run_python,
    specials,
)
from test_fuse import X, Y, adam, softcap

import fastact
from fastact import fuse, grad


@every_dtype
def test_as_the_activation_of_another_op(dtype):
    x, y = X.astype(dtype), Y[0].astype(dtype)
    wide_x, wide_y = (a.astype(np.promote_types(dtype, FLOAT32)) for a in (x, y))
    assert_same_bits(fastact.add(x, y, softcap), cast(softcap(wide_x + wide_y), dtype))
    assert_same_bits(fastact.gated(x, y, softcap), cast(softcap(wide_x) * wide_y, dtype))
    dz = cast(softcap.grad(wide_x, wide_x + wide_y), dtype)
    assert_same_bits(grad.add(x, x, y, softcap)[0], dz)
    same = fuse(lambda x: fastact.hard_tanh(x, -0.1, 0.3))
    special = specials(dtype)
    act = fastact.get("hard_tanh", min=-0.1, max=0.3)
    got, expected = (np.array(grad.gated(1, special, special, f), float) for f in (same, act))
    np.testing.assert_array_equal(got, expected)


def test_as_an_activation_it_follows_the_ops_own_rules():
    own = fuse(lambda z: fastact.tanh(z))
    for x, y, named in [(X, Y[:, 0], {"axis": 0}), (X.astype("i2"), 2, {}), (1, 2.5, {})]:
        assert_same_bits(fastact.add(x, y, own, **named), fastact.add(x, y, "tanh", **named))
        pairs = (grad.add(1.0, x, y, activation, **named) for activation in (own, "tanh"))
        for got, expected in zip(*pairs, strict=True):
            assert_close(got, expected, 1e-6)
    outs = np.empty_like(X), np.empty(5, "f4")
    assert grad.add(1.0, X, Y[:, 0], own, axis=0, out=outs)[1] is outs[1]
    assert_same_bits(fastact.add(X, Y, own, dtype="f8"), fastact.add(X, Y, "tanh", dtype="f8"))


def test_it_keeps_its_name_docstring_and_signature():
    assert (softcap.__name__, softcap.__doc__) == ("softcap", "A smooth clamp.")
    assert str(inspect.signature(softcap)) == "(x, cap=30.0)"
    assert not hasattr(functools.wraps(softcap)(lambda x: 2 * softcap(x)), "grad")


def test_it_pickles_whenever_the_function_does():
    assert pickle.loads(pickle.dumps(softcap)) is softcap
    assert pickle.loads(pickle.dumps(softcap.grad)) == softcap.grad
    for slow in (adam, np.exp, functools.partial(np.add, 1), Layer().forward):
        assert pickle.loads(pickle.dumps(fuse(slow, strict=True)))._is_strict
    assert_same_bits(pickle.loads(pickle.dumps(fuse(np.exp)))(X), fastact.exp(X))
    assert_same_bits(pickle.loads(pickle.dumps(Layer().forward))(X), softcap(X, 2.0))


def test_cloudpickle_takes_a_local_one_by_value():
    cloudpickle, cap = pytest.importorskip("cloudpickle"), 2.0
    copy = pickle.loads(cloudpickle.dumps(fuse(lambda x: cap * np.tanh(x / cap))))
    assert_same_bits(copy(X), softcap(X, cap))
    assert_same_bits(fastact.add(X, 0, copy), softcap(X, cap))
    assert_same_bits(copy.grad(Y, X), softcap.grad(Y, X, cap))


def test_one_of_the_main_module_reaches_other_processes():
    pytest.importorskip("cloudpickle")
    code = """
        import pickle, subprocess, sys, cloudpickle, fastact
        @fastact.fuse
        def twice(x, *, by=2.0):
            return x * by
        assert pickle.loads(pickle.dumps(twice))([1.0]) == 2
        other = "import pickle, sys; f = pickle.load(sys.stdin.buffer); print(f.__name__, f([1.0]))"
        subprocess.run([sys.executable, "-c", other], input=cloudpickle.dumps(twice))
    """
    assert run_python(code) == "twice [2.]"


class Layer:
    cap = 2.0

    @fuse
    def forward(self, x):
        return self.cap * np.tanh(x / self.cap)


def test_it_works_as_a_method():
    layer = Layer()
    assert_same_bits(layer.forward(X), softcap(X, 2.0))
    assert_same_bits(layer.forward.grad(Y, X), Layer.forward.grad(Y, layer, X))
    assert (str(inspect.signature(layer.forward)), layer.forward) == ("(x)", layer.forward)
    layer.itself, alive = layer.forward, weakref.ref(layer)
    del layer
    gc.collect()
    assert alive() is None
