"""What every elementwise op should give, from NumPy, SciPy and mpmath.

Each definition is written once, over a namespace `m`: float64 arrays judge the narrower types,
and mpmath judges float64. The tests, the sweep and the benchmark all read this table.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from types import SimpleNamespace

import numpy as np
import scipy.special
from precision import FLOAT64, mp, widened

import fastact

FAR = 3000  # every exponential has saturated by here


def trigamma(x):
    """SciPy's takes a step for each unit below 0."""
    plain = scipy.special.zeta(2, np.where(x < 0, 1 - x, abs(x)))
    return np.where(
        x < 0, (np.pi / np.sin(np.pi * np.nan_to_num(x - np.rint(x)))) ** 2 - plain, plain
    )


def rough_erfcinv(x):
    """SciPy's own halves x first, which rounds a subnormal one."""
    if x > 1e-300:
        return scipy.special.erfcinv(x)
    return -scipy.special.ndtri_exp(np.log(x) - np.log(2)) / np.sqrt(2)


def far_erfcx(x):
    return (
        mp.hyperu(0.5, 0.5, x * x) / mp.sqrt(mp.pi)
        if x > 99
        else mp.exp(min(x * x, 1e4)) * mp.erfc(x)
    )


def far_log_ndtr(x):
    if x > 0:
        return mp.log1p(-mp.ncdf(-min(x, 99)))
    return mp.log(far_erfcx(-x / mp.sqrt(2)) / 2) - x * x / 2


IN_FLOAT64 = SimpleNamespace(
    **{name: getattr(np, name) for name in "exp expm1 log log1p log2 log10 sqrt".split()},
    **{name: getattr(np, name) for name in "sin cos tan sinh cosh tanh".split()},
    **{name: getattr(np, name) for name in "floor ceil trunc rint sign where clip pi".split()},
    **{
        name: getattr(scipy.special, name)
        for name in "erf erfc ndtri erfcx erfcinv log_ndtr".split()
    },
    **{name: getattr(scipy.special, name) for name in "gammaln digamma".split()},
    trigamma=trigamma,
    cbrt=np.cbrt,
    exp2=np.exp2,
    exp10=lambda x: 10.0**x,
    erfinv=lambda x: np.copysign(scipy.special.erfinv(x), x),
    asinh=np.arcsinh,
    acosh=lambda x: np.arccosh(np.where(x < 1, np.nan, x)),  # musl's has no domain check
    atanh=np.arctanh,
    asin=np.arcsin,
    acos=np.arccos,
    atan=np.arctan,
    number=float,
)
IN_MPMATH = SimpleNamespace(
    **{name: getattr(mp, name) for name in "log log1p log10 sqrt sin cos tan".split()},
    **{name: getattr(mp, name) for name in "asin acos atan floor ceil sign pi".split()},
    **{name: getattr(mp, name) for name in "asinh acosh atanh".split()},
    erfinv=lambda x: refined(scipy.special.erfinv, mp.erf, 2 / mp.sqrt(mp.pi), 1, x),
    ndtri=lambda x: refined(scipy.special.ndtri, mp.ncdf, 1 / mp.sqrt(2 * mp.pi), 0.5, x),
    trunc=lambda x: mp.sign(x) * mp.floor(abs(x)),
    **{
        name: lambda x, name=name: getattr(mp, name)(max(-FAR, min(x, FAR)))
        for name in "exp expm1 sinh cosh tanh erf erfc".split()
    },
    erfcinv=lambda x: refined(rough_erfcinv, mp.erfc, -2 / mp.sqrt(mp.pi), 1, x),
    erfcx=far_erfcx,
    log_ndtr=far_log_ndtr,
    gammaln=lambda x: mp.inf if mp.isint(x) and x <= 0 else mp.loggamma(x).real,
    digamma=lambda x: mp.nan if mp.isint(x) and x <= 0 else mp.digamma(x),
    trigamma=lambda x: (
        mp.psi(1, x)
        if x > 0
        else mp.inf
        if mp.isint(x)
        else (mp.pi / mp.sinpi(x)) ** 2 - mp.psi(1, 1 - x)
    ),
    cbrt=lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    exp2=lambda x: 2 ** max(-FAR, min(x, FAR)),
    exp10=lambda x: 10 ** max(-FAR, min(x, FAR)),
    log2=lambda x: mp.log(x, 2),
    rint=mp.nint,
    where=lambda condition, a, b: a if condition else b,
    clip=lambda x, low, high: max(low, min(x, high)),
    number=mp.mpf,
)


def refined(inverse, function, peak, rate, x):
    """SciPy's inverse after two Newton steps. The function's slope is peak e^(-rate y^2)."""
    y = mp.mpf(inverse(float(x)))
    for _ in range(2):
        y -= (function(y) - x) / (peak * mp.exp(-rate * y * y))
    return y


def sigmoid(m, x):
    return 1 / (1 + m.exp(-m.clip(x, -FAR, FAR)))


def bell(m, x):
    e = m.exp(-abs(saturated(m, x)))
    return e / (1 + e) ** 2


def softplus(m, x):
    return m.clip(x, 0, np.inf) + m.log1p(m.exp(-abs(saturated(m, x))))


def saturated(m, x):
    """x, where it multiplies something that vanishes far out."""
    return m.clip(x, -FAR, FAR)


def gate(m, x, opening):
    return m.clip(x, -FAR, np.inf) * opening


def normal_cdf(m, x):
    return m.erfc(-x / m.sqrt(2)) / 2


def gelu_cubic(m, x, power_factor=1):
    x = saturated(m, x)
    return 2 * m.sqrt(2 / m.pi) * x * (1 + power_factor * m.number("0.044715") * x * x)


def tanh_shrink(m, x):
    small = m.clip(x, -0.01, 0.01)
    z = small * small
    series = small * z * (945 - z * (378 - z * (153 - 62 * z))) / 2835
    return m.where(abs(x) < 0.01, series, x - m.tanh(x))


def mish_slope(m, x):
    s = softplus(m, x)
    return m.tanh(s) + saturated(m, x) * sigmoid(m, x) * 4 * bell(m, 2 * s)


def between(m, x, low, high):
    return m.where((x > low) & (x < high), 1.0, 0.0)


def flat(m, x):
    return m.where(x > 0, 0.0, 0.0)


@dataclass(frozen=True)
class Case:
    """An op at some parameters."""

    name: str
    value: Callable
    slope: Callable
    bound: float = 4  # in float32 and float64; 0.5 is correctly rounded
    parameters: dict = field(default_factory=dict)
    domain: tuple = (-np.inf, np.inf)
    switches: tuple = ()  # where a formula changes; their negatives are tried too
    limits: tuple = (-np.inf, np.inf)  # which no result may pass
    slope_crosses_zero: bool = False
    label: str = ""
    # Of a float64 x: errors count in ULP of this, if it is larger than the result.
    unit: Callable = lambda x: 0.0
    unit_of_slope: Callable = lambda x: 0.0

    def __str__(self):
        return self.label or self.name

    def __call__(self, x, **options):
        return getattr(fastact, self.name)(x, **self.parameters, **options)

    def gradient(self, dy, x, **options):
        return getattr(fastact.grad, self.name)(dy, x, **self.parameters, **options)

    def bound_for(self, dtype):
        return self.bound if dtype.itemsize > 2 or self.bound == 0.5 else 0.501


class SpecialCase(Case):
    """An op that only fastact.special has. Its gradient shows in fused functions."""

    def __call__(self, x, **options):
        return getattr(fastact.special, self.name)(x, **options)

    def gradient(self, dy, x, **options):
        return self.fused.grad(dy, x, **options)

    @cached_property
    def fused(self):
        return fastact.fuse(lambda x: self(x))


def clamp(name, low, high, **options):
    return Case(
        name,
        lambda m, x: m.clip(x, low, high) + (0.0 if low == 0 else -0.0),
        lambda m, x: m.where(high == np.inf, 1.0 * (x > low), between(m, x, low, high)),
        0.5,
        switches=(low, high),
        **options,
    )


def exponential_unit(name, alpha="1", scale="1", rate="1", **options):
    def value(m, x):
        left = m.number(alpha) * m.expm1(m.clip(x, -np.inf, 0) * m.number(rate))
        return m.number(scale) * m.where(x >= 0, x, left)

    def slope(m, x):
        left = m.number(alpha) * m.number(rate) * m.exp(x * m.number(rate))
        return m.number(scale) * m.where(x > 0, 1.0, left)

    return Case(name, value, slope, switches=(40, 2.0**-60), **options)


def swish(name, beta=1, **options):
    return Case(
        name,
        lambda m, x: m.where(beta * x < -FAR, 0 * m.sign(x), x * sigmoid(m, beta * x)),
        lambda m, x: sigmoid(m, beta * x) + saturated(m, beta * x) * bell(m, beta * x),
        slope_crosses_zero=True,
        **options,
    )


def leaky(slope, **options):
    return Case(
        "leaky_relu",
        lambda m, x: m.where(x > 0, x, m.number(slope) * (x if float(slope) else m.clip(x, -1, 1))),
        lambda m, x: m.where(x > 0, 1.0, m.number(slope)),
        **options,
    )


def shrink(name, moved):
    return Case(
        name,
        lambda m, x: m.where(abs(x) <= 0.5, 0.0, x - moved * m.sign(x)),
        lambda m, x: m.where(abs(x) > 0.5, 1.0, 0.0),
        0.5,
        switches=(0.5,),
    )


def logarithm(name, base):
    return Case(
        name,
        lambda m, x: getattr(m, name)(x),
        lambda m, x: 1 / x / (m.log(base) if base else 1),
        4 if base else 2,
        domain=(0, np.inf),
        switches=(0.5**0.5, 2**0.5),
    )


def arcsine(name, sign):
    return Case(
        name,
        lambda m, x: getattr(m, name)(x),
        lambda m, x: sign / m.sqrt((1 - x) * (1 + x)),
        domain=(-1, 1),
        switches=(0.5,),
    )


def bell_curve(m, x):
    return 2 / m.sqrt(m.pi) * m.exp(-x * x)


def logit(m, x):
    return m.where(abs(x - 0.5) < 0.25, 2 * m.atanh(2 * x - 1), m.log(x / (1 - x)))


def erfcx_slope(m, x):
    """2 x erfcx(x) - 2 / sqrt(pi), by its series where that cancels."""
    t, series = 0.5 / m.clip(x, 15, np.inf) ** 2, 1
    for k in range(30, 0, -1):
        series = 1 - (2 * k + 1) * t * series
    near = m.clip(x, -99, 15)
    return m.where(x > 15, -t * series, near * m.erfcx(near) * m.sqrt(m.pi) - 1) * 2 / m.sqrt(m.pi)


def log_ndtr_slope(m, x):
    return m.where(x > 40, 0.0, m.sqrt(2 / m.pi) / m.erfcx(-x / m.sqrt(2)))


def reflected(function, sign):
    """For x < 0 the result is sign * function(1 - x), plus a term that has the poles."""

    def unit(x):
        mirrored = function(1 - x)
        terms = np.fmax(mirrored, abs(function(x) - sign * mirrored))
        return np.where(x < 0, np.clip(terms, 1, 1e300), 0)

    return unit


NEAR_ONE = tuple(1 - 0.7 * 2.0**-k for k in range(1, 52, 2))
TURNS = (2.0**16, 2.0**30, *(k * np.pi / 4 for k in (1, 2, 3, 4, 6, 8, 12, 355, 41723)))
DEFAULTS = [
    clamp("relu", 0, np.inf),
    clamp("relu6", 0, 6),
    clamp("relu_clipped", 0, 6),
    Case("clip", lambda m, x: x, lambda m, x: 1 + flat(m, x), 0.5),
    clamp("brelu", 0, 24),
    clamp("hard_tanh", -1, 1),
    leaky("0.01"),
    Case(
        "thresholded_relu",
        lambda m, x: m.where(x <= 1, 0.0, x),
        lambda m, x: m.where(x > 1, 1.0, 0.0),
        0.5,
    ),
    shrink("hard_shrink", 0),
    shrink("soft_shrink", 0.5),
    Case(
        "hard_sigmoid",
        lambda m, x: m.clip((x + 3) / 6, 0, 1),
        lambda m, x: between(m, x, -3, 3) / m.number(6),
        switches=(3,),
        limits=(0, 1),
    ),
    Case(
        "hard_swish",
        lambda m, x: gate(m, x, m.clip(x + 3, 0, 6) / 6),
        lambda m, x: m.where(x <= -3, 0.0, m.where(x >= 3, 1.0, (2 * x + 3) / 6)),
        switches=(3, 1.5),
        slope_crosses_zero=True,
    ),
    Case("sigmoid", sigmoid, bell, limits=(0, 1)),
    Case(
        "log_sigmoid",
        lambda m, x: -softplus(m, -x),
        lambda m, x: sigmoid(m, -x),
        limits=(-np.inf, 0),
    ),
    swish("silu"),
    swish("swish"),
    Case(
        "gelu",
        lambda m, x: gate(m, x, normal_cdf(m, x)),
        lambda m, x: normal_cdf(m, x) + saturated(m, x) * m.exp(-x * x / 2) / m.sqrt(2 * m.pi),
        switches=(132**0.5, 1064**0.5, 14.5, 20, 38.6, 54),
        slope_crosses_zero=True,
    ),
    Case(
        "gelu",
        lambda m, x: gate(m, x, sigmoid(m, gelu_cubic(m, x))),
        lambda m, x: sigmoid(m, gelu_cubic(m, x)) + gelu_cubic(m, x, 3) * bell(m, gelu_cubic(m, x)),
        parameters={"approximate": "tanh"},
        switches=(8.98, 13.6, 19.1, 27.1),
        slope_crosses_zero=True,
        label="gelu_tanh",
    ),
    Case("softplus", softplus, sigmoid, limits=(0, np.inf)),
    Case(
        "mish",
        lambda m, x: gate(m, x, m.tanh(softplus(m, x))),
        mish_slope,
        slope_crosses_zero=True,
    ),
    exponential_unit("elu", limits=(-1, np.inf)),
    exponential_unit("celu", limits=(-1, np.inf)),
    exponential_unit("selu", 1.6732632423543772, 1.0507009873554805),
    Case(
        "softsign",
        lambda m, x: m.where(abs(x) > 1e30, m.sign(x), x / (1 + abs(x))),
        lambda m, x: 1 / (1 + abs(x)) ** 2,
        switches=(2.0**60,),
        limits=(-1, 1),
    ),
    Case("tanh_shrink", tanh_shrink, lambda m, x: m.tanh(x) ** 2, switches=(1.5, 20)),
    Case("abs", lambda m, x: abs(x), lambda m, x: m.sign(x), 0.5),
    Case("neg", lambda m, x: -x, lambda m, x: flat(m, x) - 1, 0.5),
    Case("sign", lambda m, x: m.sign(x), flat, 0.5),
    Case("floor", lambda m, x: m.floor(x), flat, 0.5, switches=(2.0**23, 2.0**52)),
    Case("ceil", lambda m, x: m.ceil(x), flat, 0.5, switches=(2.0**23, 2.0**52)),
    Case("round", lambda m, x: m.rint(x), flat, 0.5, switches=(0.5, 2.5, 2.0**23, 2.0**52)),
    Case("trunc", lambda m, x: m.trunc(x), flat, 0.5, switches=(2.0**23, 2.0**52)),
    Case("identity", lambda m, x: x, lambda m, x: 1 + flat(m, x), 0.5),
    Case("square", lambda m, x: x * x, lambda m, x: 2 * x, 0.5),
    Case("sqrt", lambda m, x: m.sqrt(x), lambda m, x: 0.5 / m.sqrt(x), 0.5, domain=(0, np.inf)),
    Case("reciprocal", lambda m, x: 1 / x, lambda m, x: -1 / (x * x), 0.5),
    Case(
        "rsqrt",
        lambda m, x: 1 / m.sqrt(x),
        lambda m, x: -0.5 / m.sqrt(x) / x,
        2,
        domain=(0, np.inf),
    ),
    Case("exp", lambda m, x: m.exp(x), lambda m, x: m.exp(x), 2, limits=(0, np.inf)),
    Case(
        "expm1", lambda m, x: m.expm1(x), lambda m, x: m.exp(x), switches=(40,), limits=(-1, np.inf)
    ),
    Case(
        "exp2",
        lambda m, x: m.exp2(x),
        lambda m, x: m.exp2(x) * m.log(2),
        switches=(126, 128, 128.5, 149, 150, 1022, 1024, 1024.5, 1074, 1075),
        limits=(0, np.inf),
    ),
    Case(
        "cbrt",
        lambda m, x: m.cbrt(x),
        lambda m, x: 1 / (3 * m.cbrt(x) ** 2),
        switches=(0.5**0.5, 2**0.5, 8**0.5),
    ),
    logarithm("log", None),
    Case(
        "log1p",
        lambda m, x: m.log1p(x),
        lambda m, x: 1 / (1 + x),
        domain=(-1, np.inf),
        switches=(2**0.5 - 1, 1 - 0.5**0.5, 2.0**24, 2.0**53, 2.0**100),
    ),
    logarithm("log2", 2),
    logarithm("log10", 10),
    Case("erf", lambda m, x: m.erf(x), bell_curve, switches=(4, 6), limits=(-1, 1)),
    Case(
        "erfc",
        lambda m, x: m.erfc(x),
        lambda m, x: -bell_curve(m, x),
        switches=(66**0.5, 10.1, 14, 532**0.5, 27.2, 38),
        limits=(0, 2),
    ),
    Case("sin", lambda m, x: m.sin(x), lambda m, x: m.cos(x), switches=TURNS, limits=(-1, 1)),
    Case("cos", lambda m, x: m.cos(x), lambda m, x: -m.sin(x), switches=TURNS, limits=(-1, 1)),
    Case("tan", lambda m, x: m.tan(x), lambda m, x: 1 / m.cos(x) ** 2, switches=TURNS),
    arcsine("asin", 1),
    arcsine("acos", -1),
    Case("atan", lambda m, x: m.atan(x), lambda m, x: 1 / (1 + x * x)),
    Case(
        "sinh",
        lambda m, x: m.sinh(x),
        lambda m, x: m.cosh(x),
        switches=(np.log(2) / 2, 89.41, 710.47),
    ),
    Case(
        "cosh",
        lambda m, x: m.cosh(x),
        lambda m, x: m.sinh(x),
        switches=(89.41, 710.47),
        limits=(1, np.inf),
    ),
    Case(
        "tanh",
        lambda m, x: m.tanh(x),
        lambda m, x: 4 * bell(m, 2 * x),
        switches=(10, 20, *(np.log(2) * (k + 0.5) / 2 for k in range(3))),
        limits=(-1, 1),
    ),
    Case(
        "asinh",
        lambda m, x: m.asinh(x),
        lambda m, x: 1 / m.sqrt(1 + x * x),
        switches=(0.35355, 2.0**60),
    ),
    Case(
        "acosh",
        lambda m, x: m.acosh(x),
        lambda m, x: 1 / m.sqrt(x - 1) / m.sqrt(x + 1),
        domain=(1, np.inf),
        switches=(2.0**60, *(1 / x for x in NEAR_ONE)),
    ),
    Case(
        "atanh",
        lambda m, x: m.atanh(x),
        lambda m, x: 1 / ((1 - x) * (1 + x)),
        domain=(-1, 1),
        switches=(0.17157, *NEAR_ONE),
    ),
    Case(
        "erfinv",
        lambda m, x: m.erfinv(x),
        lambda m, x: 1 / bell_curve(m, m.erfinv(x)),
        domain=(-1, 1),
        switches=(1 - 2.0**-15, *NEAR_ONE),
    ),
    Case(
        "logit",
        logit,
        lambda m, x: 1 / (x * (1 - x)),
        domain=(0, 1),
        switches=(2.0**-120, 0.25, 0.5, *NEAR_ONE),
    ),
]
SPECIAL = [
    SpecialCase(
        "ndtr",
        normal_cdf,
        lambda m, x: m.exp(-x * x / 2) / m.sqrt(2 * m.pi),
        switches=(11.4, 14.1, 20, 32.6, 38.4, 54),
        limits=(0, 1),
    ),
    SpecialCase(
        "ndtri",
        lambda m, x: m.ndtri(x),
        lambda m, x: m.sqrt(2 * m.pi) * m.exp(m.ndtri(x) ** 2 / 2),
        domain=(0, 1),
        switches=(2.0**-16, 1 - 2.0**-16, 0.25, 0.5, *NEAR_ONE),
    ),
    SpecialCase(
        "entr",
        lambda m, x: m.where(x < 0, -np.inf, m.where(x == 0, 0.0, -x * m.log(x))),
        lambda m, x: -1 - m.log(x),
        domain=(0, np.inf),
        switches=(0.5**0.5, 2**0.5, np.exp(-1)),
        slope_crosses_zero=True,
    ),
    SpecialCase(
        "log_ndtr",
        lambda m, x: m.log_ndtr(x),
        log_ndtr_slope,
        8,
        switches=(11.4, 14.1, 14.3, 20, 32.6, 38.4, 54, 2.0**20, 2.0**30, 2.6e19, 1.89e154),
        limits=(-np.inf, 0),
    ),
    SpecialCase(
        "erfcx",
        lambda m, x: m.erfcx(x),
        erfcx_slope,
        8,
        switches=(8.1, 9.38, 10.1, 14, 23, 26.6, 27.3, 38),
        limits=(0, np.inf),
    ),
    SpecialCase(
        "erfcinv",
        lambda m, x: m.erfcinv(x),
        lambda m, x: -1 / bell_curve(m, m.erfcinv(x)),
        domain=(0, 2),
        switches=(2.0**-15, 2 - 2.0**-15, *NEAR_ONE),
    ),
    SpecialCase(
        "cosm1",
        lambda m, x: 0 - 2 * m.sin(x / 2) ** 2,
        lambda m, x: -m.sin(x),
        switches=TURNS,
        limits=(-2, 0),
    ),
    SpecialCase(
        "exp10",
        lambda m, x: m.exp10(x),
        lambda m, x: m.exp10(x) * m.log(10),
        1,
        switches=(37.9, 38.53, 45, 307.6, 308.25, 323.3),
        limits=(0, np.inf),
    ),
    SpecialCase(
        "gammaln",
        lambda m, x: m.gammaln(x),
        lambda m, x: m.digamma(x),
        8,
        switches=(1.4616, 2, 2.457, 8, 2.0**23, 4.08e36, 2.0**52, 2.55e305),
        unit=reflected(scipy.special.gammaln, -1),
        unit_of_slope=reflected(scipy.special.digamma, 1),
    ),
    SpecialCase(
        "digamma",
        lambda m, x: m.digamma(x),
        lambda m, x: m.trigamma(x),
        8,
        switches=(0.504, 1.4616321449683623, 2, 3, 0.25, 0.75, 2.0**23, 2.0**52),
        unit=reflected(scipy.special.digamma, 1),
    ),
]
BY_NAME = {str(case): case for case in DEFAULTS + SPECIAL}

# Every dtype holds these parameters exactly, so the plain bounds apply.
VARIANTS = [
    clamp("relu6", 0, 2.5, parameters={"threshold": 2.5}, label="relu6-2.5"),
    clamp("clip", -3, -0.5, parameters={"min": -3, "max": -0.5}, label="clip-negative"),
    clamp("clip", 0, np.inf, parameters={"min": -0.0}, label="clip-from-zero"),
    *(leaky(s, parameters={"negative_slope": s}, label=f"leaky_relu-{s}") for s in (0, 3, -0.75)),
    Case(
        "thresholded_relu",
        lambda m, x: m.where(x <= -2, 7.0, x),
        lambda m, x: m.where(x > -2, 1.0, 0.0),
        0.5,
        parameters={"threshold": -2, "value": 7},
        switches=(2,),
        label="thresholded_relu-value",
    ),
    *(
        Case(
            "hard_sigmoid",
            lambda m, x, s=s: m.clip(s * saturated(m, x) + 0.75, 0, 1),
            lambda m, x, s=s: s * between(m, s * saturated(m, x), -0.75, 0.25),
            parameters={"slope": s, "offset": 0.75},
            label=f"hard_sigmoid-{s}",
        )
        for s in (0, -0.25)
    ),
    Case(
        "hard_swish",
        lambda m, x: gate(m, x, m.clip(x + 2, 0, 3) / 5),
        lambda m, x: m.where(x <= -2, 0.0, m.where(x >= 1, m.number(3) / 5, (2 * x + 2) / 5)),
        parameters={"threshold": 3, "scale": 5, "offset": 2},
        switches=(2,),
        slope_crosses_zero=True,
        label="hard_swish-other",
    ),
    *(swish("swish", b, parameters={"beta": b}, label=f"swish-{b}") for b in (-2, 2.0**-20)),
    *(
        Case(
            "softplus",
            lambda m, x, b=b, t=t: m.where(b * x > t, x, softplus(m, b * x) / b),
            lambda m, x, b=b, t=t: m.where(b * x > t, 1.0, sigmoid(m, b * x)),
            parameters={"beta": b, "threshold": t},
            switches=(t / b, 100 / b),
            label=f"softplus-{b}",
        )
        for b, t in ((4, 2), (-2, np.inf), (2.0**-12, np.inf))
    ),
    exponential_unit("elu", 2.5, parameters={"alpha": 2.5}, label="elu-2.5"),
    *(
        exponential_unit("celu", a, rate=1 / a, parameters={"alpha": a}, label=f"celu-{a}")
        for a in (64, -0.25)
    ),
]
CASES = DEFAULTS + VARIANTS


def in_float64(formula, x):
    x = widened(x)
    with np.errstate(all="ignore"):
        exact = formula(IN_FLOAT64, x)
    return np.where(np.isnan(x), np.nan, exact) if np.isnan(x).any() else exact


def exact_values(formula, x):
    """From whichever reference is precise enough for the dtype of the 1-D x."""
    if x.dtype != FLOAT64:
        return in_float64(formula, x)
    return np.array([mp.mpf(formula(IN_MPMATH, mp.mpf(v))) for v in x.tolist()], object)


def slope_unit(case, x):
    """Where a derivative crosses zero, its errors count in ULP of 1."""
    with np.errstate(all="ignore"):
        t = widened(x) * case.parameters.get("beta", 1)
    low, high = (0.1, 1) if case.name == "entr" else (-2, 0)
    with np.errstate(all="ignore"):
        return (case.slope_crosses_zero & (t >= low) & (t <= high)) + case.unit_of_slope(widened(x))


def value_unit(case, x):
    with np.errstate(all="ignore"):
        return case.unit(widened(x))
