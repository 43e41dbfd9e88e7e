"""NumPy's functions that `fuse` writes from other steps. The random bodies have them too."""

import mpmath
import numpy as np
import pytest
import scipy.special
from support import needs_numpy_2, specials, uniform

from fastact import fuse

BODIES = {
    "angles": lambda x, y: (np.radians(x), np.deg2rad(x), np.degrees(y), np.rad2deg(y)),
    "sinc": lambda x, y: (np.sinc(x / 9),),
    "select": lambda x, y: (np.select([x > 1, y > 1], [x, 2.5], y), np.select([x < y], [y])),
    "nan_to_num": lambda x, y: (np.nan_to_num(x), np.nan_to_num(x, nan=2, posinf=3.0, neginf=-4)),
    "polyval": lambda x, y: (np.polyval([1, 0.5, 2], x), np.polyval(y[-3:], x)),
    "a list of coefficients": lambda x, y: (
        np.polyval([y[-1], y[-2], 2], x),
        np.polyval((y[-1], y[-2]), (x > 0).astype("i2")),
    ),
    "in place": lambda x, y: (
        np.clip(x, -1, y, out=x * 0),
        (x * 2).clip(0, 1, y * 0),
        np.nan_to_num(x * 2, copy=False),
    ),
    "a number spread out": lambda x, y: (np.broadcast_to(y[-1] * 2, (2, 3)),),
    "isclose": lambda x, y: (
        np.isclose(x, y, atol=np.float32(0.5)),
        np.isclose(x, y, 0.5),
        np.isclose(x, x, equal_nan=True),
        np.isclose(x, 1),
    ),
    "float_power": lambda x, y: (np.float_power(abs(x), y), np.float_power(2, x)),
    "logaddexp2": lambda x, y: (np.logaddexp2(x, y) + 9,),
    "decimals": lambda x, y: (np.round(x, 2), x.round(-1), np.around(y, 1, out=x * 2)),
    "more axes": lambda x, y: (np.atleast_1d(x), *np.atleast_2d(x, y, 2.0)),
    "broadcasts": lambda x, y: (
        *np.broadcast_arrays(x[:, None], y[:3], 2),
        np.broadcast_to(x, (2, *x.shape)),
    ),
    "SciPy's": lambda x, y: (
        scipy.special.exp2(x),
        scipy.special.cbrt(x),
        scipy.special.psi(abs(x)) + 9,
    ),
}


@needs_numpy_2
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", [np.dtype("f4"), np.dtype("f8")], ids=str)
@pytest.mark.parametrize("name", BODIES)
def test_they_are_fused_and_give_numpys_answers(name, dtype):
    rare = np.array([0, -0.0, 1, np.inf, -np.inf, np.nan], dtype)
    x, y = uniform((2, 99), dtype)
    x, y = np.r_[np.repeat(rare, 6), specials(dtype)[2:3], x], np.r_[np.tile(rare, 6), rare[2:3], y]
    results = fuse(BODIES[name], strict=True)(x, y)
    for got, expected in zip(results, BODIES[name](x, y), strict=True):
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(got, expected, 8 * np.finfo(dtype).eps)


@pytest.mark.parametrize("name", sorted(BODIES.keys() - {"isclose", "decimals"}))
def test_their_gradients_match_differences(name):
    def total(x, y):
        return sum(np.sum(result) for result in BODIES[name](x, y))

    (x, y), (u, v) = uniform((2, 2, 30), float)
    _, (dx, dy) = fuse(total).value_and_grad(x, y, wrt=(0, 1))
    slope = (total(x + 1e-6 * u, y + 1e-6 * v) - total(x - 1e-6 * u, y - 1e-6 * v)) / 2e-6
    assert dx @ u + dy @ v == pytest.approx(slope, 1e-5)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_slope_of_sinc_keeps_its_digits_near_0(dtype):
    x = np.r_[0, np.geomspace(1e-17, 1.2, 300)].astype(dtype)
    with mpmath.workdps(80):
        exact = [float(mpmath.diff(mpmath.sincpi, float(one))) for one in x]
    for slope in (
        fuse(lambda x: np.sinc(x)).grad(1.0, x),
        fuse(lambda x: np.sinc(x).sum()).value_and_grad(x)[1],
    ):
        np.testing.assert_allclose(slope, exact, 16 * np.finfo(dtype).eps, 1e-60)


@needs_numpy_2
def test_a_divisor_is_rounded_to_16_bits_for_a_remainder():
    def body(x):
        return x // 0.1, x % 0.1, np.fmod(7.3, x)

    x = np.float16([1, 0.5, 3])
    np.testing.assert_array_equal(fuse(body, strict=True)(x), body(x))
