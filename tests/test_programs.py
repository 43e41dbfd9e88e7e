"""Register programs: what is refused when one is built, and that any other gives its value."""

import inspect

import numpy as np
import pytest
from support import assert_same_bits, uniform

from fastact import _calls
from fastact._core import PREVIOUS, Function, Program, Role
from fastact._op import Like, Op


def step(kernel, sources, target, addend=None, factor=None):
    return kernel, sources, addend, factor, False, target, None


@pytest.mark.parametrize(
    ("steps", "results", "message"),
    [
        ([step("nonsense", [0], 2)], [2], "no such kernel"),
        ([step("add", [0], 2)], [2], "number of sources"),
        ([step("relu", [0, 1], 2)], [2], "number of sources"),
        ([step("relu", [3], 2)], [2], "holds nothing"),
        ([step("relu", [4], 2)], [2], "holds nothing"),
        ([step("relu", [-3], 2)], [2], "holds nothing"),
        ([step("relu", [0], 2, addend=2)], [2], "holds nothing"),
        ([step("relu", [0], 1)], [2], "no register"),
        ([step("relu", [0], 4)], [2], "no register"),
        ([step("add", [0, 1], 2, factor=0)], [2], "takes a factor"),
        ([step("larger_grad", [0, 1, 1], 2, addend=0)], [2], "takes no addend"),
        ([step("relu", [0], PREVIOUS)], [2], "no register"),
        ([step("relu", [PREVIOUS], 2)], [2], "take the one before it"),
        ([step("relu", [0], PREVIOUS), step("neg", [0], 2)], [2], "take the one before it"),
        ([step("exp", [0], PREVIOUS), step("neg", [PREVIOUS], 2)], [2], "cannot be a link"),
        ([step("neg", [0], PREVIOUS), step("add", [0, PREVIOUS], 2)], [2], "cannot be a link"),
        ([step("neg", [0], PREVIOUS), *[step("neg", [PREVIOUS], PREVIOUS)] * 17], [2], "too long"),
        ([step("relu", [0], 2)], [3], "an output is in no register"),
        ([step("relu", [0], 2)], [0], "an output is in no register"),
        ([step("relu", [0], 2)], [], "outputs"),
        ([step("relu", [0], 2)], [2] * 33, "outputs"),
    ],
)
def test_a_bad_program_is_refused_when_built(steps, results, message):
    with pytest.raises(ValueError, match=f"a bad program: .*{message}"):
        Program(2, [], 2, steps, results)


def function_of(formula, **facts):
    signature = inspect.signature(lambda x, y, *, out=None: None)
    op = Op("trial", signature, {"x": Role.DATA, "y": Role.DATA}, formula=formula, **facts)
    return Function(op, _calls, "trial")


@pytest.mark.parametrize("size", [5, 5000])
def test_two_branches_a_repeated_source_and_several_outputs(backend, size):
    def formula(g, _, x, y):
        branches = g.apply("add", g.apply("relu", x), g.apply("abs", y))
        return branches, g.apply("multiply", x, x), y

    x, y = uniform((2, size))
    expected = [np.maximum(x, 0) + abs(y), x * x, y.copy()]
    function = function_of(formula, outputs=(Like.WHOLE,) * 3, returns_tuple=True)
    for got in (function(x, y), function(x, y, out=(y, None, x))):
        assert_same_bits(got, expected)
