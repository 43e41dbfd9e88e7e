"""NumPy's functions that `fuse` writes from other steps. The random bodies have them too."""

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
    "isclose": lambda x, y: (
        np.isclose(x, y, 0.5),
        np.isclose(x, x, equal_nan=True),
        np.isclose(x, 1),
    ),
    "float_power": lambda x, y: (np.float_power(abs(x), y), np.float_power(2, x)),
    "logaddexp2": lambda x, y: (np.logaddexp2(x, y) + 9,),
    "decimals": lambda x, y: (np.round(x, 2), x.round(-1), np.around(y, decimals=1)),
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
