"""Random bodies do the same with `fuse` as without. `python tests/test_fuse_bodies.py 100000` runs
that many."""

import itertools
import sys

import numpy as np
import pytest
from random_bodies import draw_body
from support import effort, needs_numpy_2

import fastact


def assert_alike(got, expected):
    assert got.__class__ is type(expected)
    if isinstance(expected, np.ndarray | np.generic):
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
        assert np.array_equal(got, expected, equal_nan=expected.dtype.kind == "f")
    elif not isinstance(expected, Exception):
        assert got == expected


def check(seed):
    body = draw_body(seed)
    (got, memory), (expected, its_memory) = body.run(fastact.fuse), body.run(lambda f: f)
    try:
        assert type(got) is type(expected), repr(got)
        got, expected = (r if type(r) is tuple else (r,) for r in (got, expected))
        assert [type(r) for r in got] == [type(r) for r in expected]
        pairs = list(zip([*got, *memory], [*expected, *its_memory], strict=True))
        for pair in pairs:
            assert_alike(*pair)
        arrays = [pair for pair in pairs if type(pair[1]) is np.ndarray]
        for (a, its_a), (b, its_b) in itertools.combinations(arrays, 2):
            assert np.shares_memory(a, b) == np.shares_memory(its_a, its_b)
    except AssertionError as error:
        error.add_note(f"seed {seed}\n{body.source}")
        raise


@needs_numpy_2
@pytest.mark.parametrize("batch", range(8))
def test_results_writes_and_exceptions_are_those_of_the_plain_function(batch):
    for seed in range(effort(400)):
        check(batch * 1000 + seed)


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        check(seed)
    print("all alike")
