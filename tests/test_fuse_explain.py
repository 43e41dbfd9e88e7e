"""`strict` and `explain`, and the messages for mistakes."""

import functools
import math
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.optimize
import scipy.special
from support import (
    assert_close,
    assert_same_bits,
)
from test_fuse import X, Y, softcap

import fastact
from fastact import fuse, grad


@pytest.mark.parametrize(
    ("body", "culprit", "way_out"),
    [
        (lambda x: x if x[:1, :1] > 0 else -x, "`if`", "np.where"),
        (lambda x: x[x > 0], "index", "np.where"),
        (lambda x: np.sort(x), "np.sort", "outside"),
        (lambda x: x.cumsum(), "cumsum", "outside"),
        (lambda x: np.add.accumulate(x), "add.accumulate", "outside"),
        (lambda x: x @ x.T, "`@`", "outside"),
        (lambda x: (x > 0) * 2, "`*` on integers", "2.0"),
        (lambda x: scipy.special.j0(x), "j0, which fastact lacks", "spell it out"),
        (lambda x: math.exp(x[0, 0, ...]), "Python number", "NumPy's"),
        (lambda x: np.asarray(x), "conversion", "as it is"),
        (lambda x: grad.relu(x, x), "grad.relu", "outside"),
        (lambda x: softcap.grad(x, x), "softcap.grad", "outside"),
        (lambda x: np.exp(x, dtype="f8"), "dtype=", "astype"),
        (lambda x: x * 1j, "complex", "real numbers"),
    ],
)
def test_a_handover_is_done_or_else_refused_with_its_line_and_a_way_out(body, culprit, way_out):
    assert_close(np.asarray(fuse(body)(X)), np.asarray(body(X)), 1e-6)
    out = np.ones_like(X)
    with pytest.raises(TypeError) as error:
        fuse(strict=True)(body)(X, out=out)
    before, _, after = str(error.value).partition(", in `(lambda x: ")
    assert before.startswith("<lambda>: cannot fuse ")
    assert culprit in before
    assert way_out in after.partition("(test_fuse_explain.py, line ")[2]
    assert np.all(out == 1)
    assert str(error.value).removeprefix("<lambda>: cannot fuse ") in fuse(body).explain(X)


def test_a_strict_refusal_cannot_be_swallowed():
    def body(x):
        try:
            return np.sort(x)
        except TypeError:
            return x

    with pytest.raises(TypeError, match=r"np\.sort"):
        fuse(body, strict=True)(X)


def test_explain_works_on_copies_and_names_what_widens():
    def body(self, x, p):
        self.state += 1
        x *= 2
        return x * (1000 / p) ** 0.286 * np.sqrt(2)

    owner, x = SimpleNamespace(state=np.zeros(1)), X.copy()
    heading, widened, *passes = fuse(body).explain(owner, x, Y[:, :1]).splitlines()
    assert (owner.state, heading) == (0, "body: 2 passes, 0 hand-overs")
    assert "float32 to float64, in `return x * (1000" in widened
    assert passes[0] == "  pass: 2 steps over (5, 1) in float32; reads 1 array and writes 1"
    assert_same_bits(x, X)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fuse(3), TypeError, "needs a function"),
        (lambda: fuse(lambda x: fastact.relu6(x, -1))(X), ValueError, "relu6: threshold"),
        (lambda: fuse(lambda x: fastact.clip(x, x))(X), TypeError, "must be a real scalar"),
        (lambda: softcap(), TypeError, "missing 1 required"),
        (lambda: softcap(X, cup=1), TypeError, "'cup'"),
        (lambda: softcap(X, X[:2]), ValueError, "could not be broadcast"),
        (lambda: softcap(X, where=X > 0), ValueError, "where= needs out="),
        (lambda: softcap(X, out=[0.0]), TypeError, "out must be an array"),
        (lambda: softcap(X, dtype=int), TypeError, "dtype must be"),
        (lambda: fastact.add(X, Y, fuse(lambda x, y: x)), TypeError, "one-array"),
        (lambda: fastact.add(X, Y, fuse(lambda x: (x, x))), TypeError, "one-array"),
        (lambda: fastact.add(X, Y, functools.wraps(softcap)(lambda x: 0)), TypeError, "one-array"),
    ],
)
def test_mistakes(call, error, message):
    with pytest.raises(error, match=message):
        call()
