"""Published formulas give the same answer with `fuse` as without."""

import warnings

import numpy as np
import published
import pytest
from support import needs_numpy_2

import fastact


def outcome(function, arguments):
    with warnings.catch_warnings(action="ignore"):
        try:
            return function(*arguments)
        except Exception as error:
            return type(error)


def check(formula, dtype):
    """Rounding is fastact's, and some formulas magnify it. So the allowance is what a few last
    bits of x do to NumPy's own answer, and in float32 what that is off by."""
    x, *parameters = formula.arguments(200, dtype)
    expected = outcome(formula.function, (x.copy(), *parameters))
    got = outcome(fastact.fuse(formula.function), (x.copy(), *parameters))
    assert type(got) is type(expected), formula.name
    if isinstance(expected, np.ndarray | np.generic):
        epsilon = np.finfo(dtype).eps
        nearby = [x.astype(float), *(x * (1 + k * epsilon) for k in (-4, -1, 1, 4))]
        others = [outcome(formula.function, (near, *parameters)) for near in nearby]
        with np.errstate(invalid="ignore"):
            wobble = np.nan_to_num(np.abs(np.subtract(others, expected)), posinf=0).max()
        np.testing.assert_allclose(
            got, expected, 32 * epsilon, 4 * wobble, err_msg=formula.name, strict=True
        )


@needs_numpy_2
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("source", ["scipy", "lmfit"])
def test_every_formula(source, dtype):
    pytest.importorskip(source)
    formulas = list(getattr(published, f"of_{source}")())
    assert len(formulas) > {"scipy": 330, "lmfit": 20}[source]
    for formula in formulas:
        check(formula, dtype)
