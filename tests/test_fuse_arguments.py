"""What a fused function takes and returns."""

import dataclasses
import enum
import math
import pickle
from collections import deque, namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
from support import (
    assert_same_bits,
    needs_numpy_2,
)
from test_fuse import X, Y, softcap

import fastact
from fastact import fuse

f4 = np.float32


def test_a_stand_in_passes_for_an_ndarray():
    def body(x):
        y = x * 2
        facts = (
            y.shape,
            y.dtype,
            y.ndim,
            y.size,
            len(y),
            y.nbytes,
            np.shape(y),
            np.result_type(y, 1),
        )
        return facts, isinstance(y, np.ndarray), np.iscomplexobj(y), hasattr(y, "mask")

    assert fuse(body, strict=True)(X) == body(X)
    assert "0 passes" in fuse(body).explain(X)
    assert fuse(lambda x: (bytes(memoryview(x + 1)), repr(-x)))(X) == ((X + 1).tobytes(), repr(-X))


@needs_numpy_2
def test_array_api_code_is_fused():
    assert_same_bits(
        fuse(lambda x: x.__array_namespace__().sqrt(x), strict=True)(X), fastact.sqrt(X)
    )


@dataclasses.dataclass(frozen=True, slots=True)
class Settings:
    gain: object
    mode: object = None


def test_other_arguments_reach_the_body_as_they_are():
    mode = enum.Enum("Mode", "ON")
    for other in (
        mode.ON,
        np.dtype("f4"),
        Settings(X),
        {"gain": 2},
        "text",
        {1},
        [X],
        np.array(["a"]),
    ):
        assert fuse(lambda x, given, other=other: given is other)(X, other)
    assert_same_bits(
        fuse(lambda x, s: (x * s.gain).astype(s.mode))(X, Settings(Y, "f8")), (X * Y).astype("f8")
    )


def test_masked_arrays_keep_their_meaning():
    with np.errstate(invalid="ignore"):
        assert fuse(lambda x, y: np.log(x) + y * 2)(np.ma.array([-1.0]), np.ones(1)).mask.all()


def test_a_users_own_ufunc_is_not_taken_for_one_of_its_name():
    own = np.frompyfunc(lambda x: 7.0, 1, 1)
    named = type("Named", (), {"__name__": "logit", "nin": 1, "__call__": staticmethod(own)})()
    assert fuse(lambda x: x.__array_ufunc__(named, "__call__", x))(np.array([0.5])) == 7
    assert fuse(lambda x: np.exp2(x) + own(x))(np.array([1.0])) == 9


def test_results_may_be_any_structure():
    pair = namedtuple("pair", "a b")
    result = fuse(lambda x: {"s": Settings([x * 2], pair(x, SimpleNamespace(y=-x)))})(X)["s"]
    assert [type(a) for a in (result.gain[0], result.mode.a, result.mode.b.y)] == [np.ndarray] * 3
    assert result.mode.a is X
    assert_same_bits([result.gain[0], result.mode.b.y], [X * 2, -X])


def test_a_stand_in_that_outlives_the_call_holds_its_value():
    kept, owner = [], SimpleNamespace()

    @fuse
    def body(self, x):
        self.state = x + 1
        kept.append(x * 2)

    body(owner, X)
    assert type(owner.state) is np.ndarray
    (survivor,) = kept
    for use in (np.asarray, lambda a: a + 0, fastact.identity, fuse(lambda a: a), lambda a: a[:]):
        assert type(use(survivor)) is np.ndarray
        assert_same_bits(use(survivor), X * 2)
    assert_same_bits(pickle.loads(pickle.dumps(survivor)), X * 2)
    survivor += 1
    assert survivor.sum() == (X * 2 + 1).sum()
    assert_same_bits(next(fuse(lambda x: (x + k for k in (1, 2)))(X)), X + 1)


def test_lists_and_tuples_of_numbers():
    assert_same_bits(fuse(lambda x, y: x + y)([1, 2], (3.0,)), np.array([4.0, 5]))
    assert_same_bits(softcap([0.0, 1.0]), softcap(np.array([0.0, 1.0])))

    def body(x, axes, shape, history):
        first, _ = axes
        history.append(len(history))
        return x.max(axes), np.zeros((*shape, 1)).shape, shape + (1,), shape == (2,), first, history  # noqa: RUF005

    history = [0.5]
    got = fuse(body)(X, (0, 1), (2,), history)
    assert got == (X.max(), (2, 1), (2, 1), True, 0, [0.5, 1])
    assert got[-1] is history


def test_a_list_is_changed_as_it_would_be():
    def body(log, owner):
        owner.log.append(7.0)
        log += range(2)
        log[0] = 5
        yield log.append(8.0)

    owner = SimpleNamespace(log=[1.0])
    list(fuse(body)(owner.log, owner))
    assert owner.log == [5, 7, 0, 1, 8]


@pytest.mark.filterwarnings("ignore:you are shuffling")
def test_a_shuffle_never_loses_rows():
    x = np.arange(9.0)[:, None]
    with pytest.raises(TypeError, match=r"np\.asarray"):
        fuse(lambda x: np.random.default_rng(0).shuffle(x))(x)
    fuse(lambda x: np.random.default_rng(0).shuffle(x[:, 0]))(x)
    assert x[:, 0].tolist() == np.random.default_rng(0).permutation(9).tolist()


def test_numpys_own_corners():
    def body(x, z):
        return (
            np.ma.sqrt(x).data,
            np.stack(deque([x, -x])),
            np.arange(3, like=x),
            math.trunc(z * 2.2),
        )

    for got, expected in zip(
        fuse(body)(abs(X), np.array(2.0)), body(abs(X), np.array(2.0)), strict=True
    ):
        assert_same_bits(got, expected)


def test_numbers_alone_are_left_to_numpy():
    assert softcap(3, cap=2.0) == 2 * np.tanh(1.5)
    assert type(softcap(np.array(3, f4))) is f4


def test_out_where_and_dtype():
    swap = fuse(lambda x, y: (y, x + y))
    x, y = X.copy(), Y.copy()
    assert swap(x, y, out=(x, y), where=X > 0)[1] is y
    assert_same_bits([x, y], np.where(X > 0, [Y, X + Y], [X, Y]))
    assert_same_bits(swap(X, Y, dtype=np.float64)[1], X.astype(float) + Y)
    assert type(fuse(lambda x: (x,))(X)) is tuple
    for out, error, message in [
        ((x, x), ValueError, r"out\[0\] and out\[1\] overlap"),
        ((x[:, 1:], x[:, :-1]), ValueError, "does not fit"),
        ((x, x[::-1]), ValueError, "overlap"),
        (x, TypeError, "out must be a tuple of 2"),
        ((x,), TypeError, "out must be a tuple of 2"),
        ((x, y.astype(int)), TypeError, "cannot cast"),
    ]:
        before = x.copy()
        with pytest.raises(error, match=message):
            swap(X, Y, out=out)
        assert_same_bits(x, before)
    both = np.zeros((5, 140), "f4")
    swap(X, Y, out=(both[:, ::2], both[:, 1::2]))
    assert_same_bits(both.reshape(5, 70, 2), np.stack([Y, X + Y], -1))


def test_a_parameter_of_that_name_gets_it():
    def body(x, out, dtype=None):
        out[...] = x * 2
        return dtype

    out = np.empty_like(X)
    assert fuse(body)(X, out=out, dtype="mine") == "mine"
    assert fuse(lambda x, out: out)(X, out=Y) is Y
    assert fuse(lambda x, **named: np.sum(x, **named))(np.full(3000, 100, "f2"), dtype="f8") == 3e5
    assert_same_bits(out, X * 2)


def test_a_call_within_a_body_takes_them_too():
    def body(x, y):
        softcap(x, 2.0, out=y, where=x > 0)
        return softcap(y, dtype="f8")

    assert_same_bits(fuse(body, strict=True)(X, Y.copy()), body(X, Y.copy()))
