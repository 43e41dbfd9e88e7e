"""The dtypes, and errors in their units in the last place."""

import mpmath
import numpy as np

try:
    from ml_dtypes import bfloat16, finfo
except ImportError:  # it has no wheels for musl or 32-bit Arm
    bfloat16, finfo = np.float16, np.finfo

mp = mpmath.mp.clone()
mp.prec = 130
FLOAT16, BFLOAT16, FLOAT32, FLOAT64 = map(np.dtype, (np.float16, bfloat16, np.float32, np.float64))
DTYPES = list(dict.fromkeys([FLOAT16, BFLOAT16, FLOAT32, FLOAT64]))


def widened(x):
    with np.errstate(all="ignore"):  # signalling NaNs
        return np.asarray(x).astype(np.float64)


def unit_in_last_place(size, dtype):
    """The spacing of `dtype` at each float64 size."""
    info = finfo(dtype)
    power = (np.asarray(size).view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64)
    return np.clip(power, 2.0**info.minexp, 2.0 ** (info.maxexp - 1)) * 2.0**-info.nmant


def ulp_errors(got, exact, at_least=0.0):
    """Errors in ULP of `exact` (float64 or mpmath), or of `at_least` if that is larger.

    Overflow counts as the power of two that follows the largest float. A NaN must match.
    """
    dtype, got = got.dtype, widened(got)
    with np.errstate(all="ignore"):
        if exact.dtype == object:
            beyond = mp.ldexp(1, 1024)
            clip = np.frompyfunc(lambda v: max(-beyond, min(mp.mpf(v), beyond)), 1, 1)
            got, exact = np.broadcast_arrays(got, exact)
            gaps, rounded = np.array(exact - got, object), exact.astype(np.float64)
            huge = np.isinf(got) | np.isinf(rounded)
            gaps[huge], exact = clip(exact[huge]) - clip(got[huge]), rounded
            unit = unit_in_last_place(np.maximum(abs(exact), at_least), dtype)
            errors = np.where(
                np.isnan(got) | np.isnan(exact), np.nan, abs(gaps / unit).astype(np.float64)
            )
        else:
            beyond = np.ldexp(1.0, finfo(dtype).maxexp)
            got, exact = np.clip(got, -beyond, beyond), np.clip(exact, -beyond, beyond)
            errors = abs(got - exact) / unit_in_last_place(np.maximum(abs(exact), at_least), dtype)
            errors = np.where(got == exact, 0, errors)
    return np.where(np.isnan(got) & np.isnan(exact), 0, np.where(np.isnan(errors), np.inf, errors))
