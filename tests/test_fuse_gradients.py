"""`f.grad`. test_fuse_programs.py has random elementwise programs."""

import math
import random
from types import SimpleNamespace

import numpy as np
import pytest
from support import (
    assert_close,
    assert_same_bits,
    cast,
    effort,
    every_dtype,
    peak_memory,
    specials,
    uniform,
)

import fastact
from fastact import fuse

X, Y = uniform((2, 5, 70))
inf, nan = np.inf, np.nan
softcap = fuse(lambda x, cap=30.0: cap * np.tanh(x / cap))


def test_gradients_come_in_the_signatures_order_for_float_arrays_only():
    fused = fuse(lambda a, keep, n, dy, k=2.0: a * keep * n + dy * k)
    a, b = X.astype("f2"), Y[0].astype("f8")
    da, db = fused.grad(1.0, dy=b, n=np.full(70, 3), keep=Y > 0, a=a)
    assert_same_bits(da, (3 * (Y > 0)).astype("f2"))
    assert_same_bits(db, np.full(70, 10.0))
    assert_same_bits(fused.grad(1.0, a, Y > 0, 3, 0.0), da)
    assert softcap.grad(2.0, 0.0) == 2
    unused = fuse(lambda x, y: (x > 0) * 1.0).grad(inf, X, Y[0])
    assert not any(gradient.any() for gradient in unused)


def test_a_parameter_may_be_called_dy():
    assert_same_bits(fuse(lambda dx, dy: (dx * dy, dy)).grad((1.0, 2.0), X, Y), [Y, X + 2])
    assert_same_bits(fuse(lambda dx, dy: dx * dy).grad(1.0, X, Y), [Y, X])


@every_dtype
def test_the_branch_not_taken_contributes_exactly_zero(backend, dtype):
    def body(x, w):
        root = np.sqrt(x * w)
        return np.where(x > 0, root + np.log(x) / root, np.where(x < -2, w / (x + 1), 3 * x))

    x = cast([-1, 0, -inf, nan], dtype)
    dx, dw = fuse(body).grad(1.0, x, np.ones_like(x))
    assert (dx.tolist(), dw.tolist()) == ([3, 3, 0, 3], [0, 0, 0, 0])


@every_dtype
def test_a_step_that_gets_no_gradient_passes_none_on(backend, dtype):
    zero = cast([0], dtype)
    for body in (
        lambda x: np.minimum(x**-1, 1),
        lambda x: np.maximum(np.sqrt(x), 1),
        lambda x: np.clip(x**0.5, 1, 2),
        lambda x: fastact.relu(np.log(x)),
        lambda x: np.sqrt(x) * 0,
        lambda x: np.tanh(1 / x) + np.floor(x**0.3),
    ):
        assert fuse(body).grad(1.0, zero) == 0
    assert fuse(lambda x: 1 / (1 + np.exp(-x))).grad(1.0, cast([-1000], dtype)) == 0
    everything = fuse(lambda x, y: fastact.gelu(x**y) * np.arcsin(x / y) + np.logaddexp(x, y) ** 2)
    pairs = np.repeat(specials(dtype), 14), np.tile(specials(dtype), 14)
    assert not np.any(np.array(everything.grad(0.0, *pairs), float))


def test_the_logistic_function_spelt_out_has_a_gradient_in_its_tail():
    assert fuse(lambda x: 1 / (1 + np.exp(-x))).grad(1.0, np.float32([-100])) == 0


def test_wrt():
    fused = fuse(lambda x, rate, *, gain=2: gain * np.exp(-rate * x))
    x, decay = X.astype(float), np.exp(-0.5 * X.astype(float))
    for wrt, expected in [
        (0, -decay),
        ("x", -decay),
        (1, np.sum(-2 * x * decay)),
        ("gain", decay.sum()),
    ]:
        assert_close(fused.grad(1.0, x, 0.5, wrt=wrt), expected, 1e-12)
    drate, dx = fused.grad(1.0, X, rate=0.5, wrt=("rate", 0))
    assert (type(drate), dx.dtype) == (np.float64, np.float32)
    assert_same_bits(dx, fused.grad(1.0, X, 0.5))
    assert type(fused.grad(1.0, X, 0.5, wrt=(0,))) is tuple


def test_parameters_may_be_unpacked():
    def body(theta, t):
        height, rate = theta
        return height * np.exp(-rate * t) + theta[0] ** 2

    t = np.arange(3.0)
    expected = [np.exp(-t).sum() + 12, -2 * (t * np.exp(-t)).sum()]
    np.testing.assert_allclose(fuse(body).grad(1.0, [2.0, 1.0], t, wrt=0), expected)


def test_it_never_writes_to_an_argument():
    def body(x, y):
        row = x[0]
        x *= y
        y[y < 0] = 0
        return row * 2

    x, y = X.copy(), Y.copy()
    x.flags.writeable = False
    dx = fuse(body).grad(1.0, x, y, wrt=0)
    assert_same_bits([x, y, dx], [X, Y, np.where(np.arange(5)[:, None] == 0, Y * 2, 0)])


def into_an_outsider(x):
    total = np.zeros(x.shape)
    total += x
    return total


def sorted_in_place(x):
    y = x * 2
    y.sort()
    return y


def copied_by_keywords(x):
    y = np.zeros_like(x)
    np.copyto(src=x * 2, dst=y)
    return y


def into_an_element(x):
    outside = np.zeros(3)
    outside[0] = x[0, 0]
    return x + outside[0]


def swallowing(x):
    try:
        return np.asarray(x)
    except TypeError:
        return x * 0


@pytest.mark.parametrize(
    "body",
    [
        lambda x: np.sort(x) * 2,
        lambda x: x / np.median(x),
        lambda x: x * float(x[0, 0]),
        lambda x: x * math.exp(x[0, 0]),
        lambda x: x + x[0].tolist(),
        lambda x: np.array(x) + x,
        lambda x: np.fft.fft(x).real,
        lambda x: np.ma.array(x).data,
        lambda x: x[x > -9].reshape(x.shape),
        lambda x: np.sort(x.astype(np.longdouble)),
        lambda x: x.view("i4").view("f4"),
        copied_by_keywords,
        into_an_element,
        lambda x: np.apply_along_axis(np.exp, 0, x),
        lambda x: fuse(lambda y: y * x)(Y)[::-1] @ np.eye(70),
        into_an_outsider,
        sorted_in_place,
        swallowing,
    ],
)
def test_a_handover_on_the_way_is_an_error_with_its_line(body):
    with pytest.raises(TypeError, match=r"gradient cannot pass .*test_fuse_gradients.py, line"):
        fuse(body).grad(1.0, X)


def test_views_that_numpy_makes_carry_it_and_see_later_writes():
    def body(x, y):
        w = y * 2
        repeated = np.broadcast_to(w, (2, 3))
        w *= x
        return repeated * 1

    assert fuse(body).grad(1.0, np.ones(3), np.ones(3), wrt=0).tolist() == [4, 4, 4]
    windows = fuse(lambda x: np.lib.stride_tricks.sliding_window_view(x, 2) * 1)
    assert windows.grad(1.0, np.ones(4)).tolist() == [1, 2, 2, 1]
    assert_same_bits(fuse(np.diagonal).grad(1.0, np.ones((3, 3))), np.eye(3))


def test_it_is_the_gradient_of_what_the_call_does():
    def through_a_reshape(a):
        a.reshape(-1)[0] = 0
        return a * 1

    assert fuse(through_a_reshape).grad(1.0, np.ones((4, 4))[:2, :2]).tolist() == [[1, 1], [1, 1]]
    assert fuse(through_a_reshape).grad(1.0, np.ones((2, 2))).tolist() == [[0, 1], [1, 1]]
    repeated = np.broadcast_to(np.ones(2), (3, 2))
    assert fuse(lambda a: a[0] * 3).grad(1.0, repeated).tolist() == [[3, 3], [0, 0], [0, 0]]
    with pytest.raises(TypeError, match="shares memory with another"):
        fuse(lambda a, b: a.__imul__(2) + b).grad(1.0, X, X)
    history = [1]
    fuse(lambda x, log: log.append(2) or x).grad(1.0, X, history)
    assert history == [1]


def test_conditions_and_constants_may_be_handed_over():
    def body(x, t):
        y = x * np.sort(t)
        if np.median(y) > 99 or np.any(y > 99) or x.argmax() < 0:
            return x
        return np.where(np.sort(x) > 0, y, 0) + ((x > 0) * 2)

    assert_same_bits(fuse(body).grad(1.0, X, Y, wrt=0), np.where(np.sort(X) > 0, np.sort(Y), 0))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: softcap.grad(1.0, [1, 2]), TypeError, "no argument is an array of floats"),
        (lambda: softcap.grad(1.0), TypeError, "missing .* 'x'"),
        (lambda: softcap.grad(X, X[0]), ValueError, "grad: dy of shape"),
        (lambda: softcap.grad(1.0, X * 1j), TypeError, "complex64"),
        (lambda: softcap.grad(1.0, X, wrt="y"), ValueError, "none of its arguments"),
        (lambda: softcap.grad(1.0, X, wrt=2), ValueError, "none of its arguments"),
        (lambda: softcap.grad(1.0, X, wrt=(0, "x")), ValueError, "each once"),
        (lambda: softcap.grad(1.0, X, wrt=0.5), TypeError, "a position, a name"),
        (lambda: softcap.grad(1.0, X > 0, wrt=0), TypeError, "holds bool"),
        (lambda: softcap.grad(1.0, X, out=X[0]), ValueError, "does not fit"),
        (lambda: fuse(lambda x: (x, x)).grad(X, X), TypeError, "dy must be a tuple of 2"),
        (lambda: fuse(lambda x: SimpleNamespace(y=x)).grad(X, X), TypeError, "made of arrays"),
    ],
)
def test_mistakes(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_memory_stays_at_tiles():
    def body(x, y):
        return sum(reversed([np.sin(x * k + y) for k in range(100)]))

    fastact.set_num_threads(1)
    fused, x = fuse(body), uniform((effort(500) + 500, 1000), "float16")
    calls = [
        lambda: fused(x, x[0].astype("i1"), out=x),
        lambda: fused.grad(x, x, x[0].copy(), out=(x, None)),
    ]
    for call in calls:
        call()  # so that its plan is there
        assert peak_memory(call) < 1_000_000


STATEMENTS = """\
{v} = {a} * {b} | {v} = {a} + tanh({b}) | {v} = {a} / ({b} * {b} + 1)
{v} = where({a} > 0, {b}, {a} * 0.5) | {a}[...] = sin({b} * 1)
{v} = {a}.T | {v} = {a}[:1] | {v} = {a}[:, 1:2] | {v} = {a}[1] | {v} = {a}.reshape(3, 3) | {v} = {a}
{a} += {b} * 2 | {a} *= 0.7 | {a}[0] = {b}[-1] * 2 | {a}[1:] = {a}[:-1] * 1.5
{v} = {a} * {b}[0, 0] | {v} = {a} if ({b} > 0).any() else -{a} | {v} = narrowed({a}) * {b}"""


@pytest.mark.filterwarnings("ignore:The use of `x.T`")
@pytest.mark.parametrize("batch", range(4))
def test_through_views_writes_and_branches_they_are_torchs(batch):
    torch = pytest.importorskip("torch")
    templates = [one for line in STATEMENTS.splitlines() for one in line.split(" | ")]
    ours = {"tanh": np.tanh, "sin": np.sin, "where": np.where, "narrowed": lambda x: x.astype("f4")}
    torchs = {
        "tanh": torch.tanh,
        "sin": torch.sin,
        "where": torch.where,
        "narrowed": lambda x: x.float() * 1,
    }
    for seed in range(1000 * batch, 1000 * batch + effort(150)):
        rng, arrays = random.Random(seed), uniform((3, 3, 3), "f8", 1, seed)
        names, lines = dict(zip("xyz", arrays.copy(), strict=True)), []
        for k in range(rng.choice([2, 5, 12])):
            line = rng.choice(templates).format(
                v=f"v{k}", a=rng.choice([*names]), b=rng.choice([*names])
            )
            try:
                exec(line, dict(ours), names)
            except (ValueError, IndexError, TypeError):
                continue
            lines.append(line)
            names = {name: x for name, x in names.items() if np.ndim(x)}
        source = "\n ".join(["def body(x, y, z):", *lines, f"return {[*names][-1]} * x"])
        exec(source, ours), exec(source, torchs)

        tensors = [torch.tensor(x, requires_grad=True) for x in arrays]
        try:
            with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda x: x):
                total = torchs["body"](*(x * 1 for x in tensors)).sum()
        except RuntimeError:  # it refuses some overlaps
            continue
        expected = torch.autograd.grad(total, tensors, materialize_grads=True)
        got = fuse(ours["body"]).grad(1.0, *arrays)
        np.testing.assert_allclose(got, expected, 1e-5, 1e-5, err_msg=source)


@pytest.mark.parametrize(
    "name",
    "abs sqrt exp log1p tanh sin sign square reciprocal arctan arcsinh maximum minimum".split(),
)
def test_at_awkward_values_they_are_torchs(name):
    torch = pytest.importorskip("torch")
    values = np.array([0, -0.0, 1, -1, 1e-300, 1e150, -1e150, 700, -800, inf, -inf])
    arrays = [np.repeat(values, 11), np.tile(values, 11)][: getattr(np, name).nin]
    tensors = [torch.tensor(x, requires_grad=True) for x in arrays]
    expected = np.array(torch.autograd.grad((3 * getattr(torch, name)(*tensors)).sum(), tensors))
    got = np.atleast_2d(fuse(lambda *xs: 3 * getattr(np, name)(*xs)).grad(1.0, *arrays))
    np.testing.assert_allclose(got, expected, 1e-13, 1e-299)


def test_through_more_steps_than_a_page_holds():
    def body(x, a):
        for _ in range(1500):
            x = x * a + 0.001
        return x

    dx, da = fuse(body).grad(1.0, np.zeros(3), np.array(1.0))
    assert (dx.tolist(), da) == ([1, 1, 1], pytest.approx(3 * 0.001 * 1499 * 1500 / 2))
