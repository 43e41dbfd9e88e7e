"""Fit every approximation and print csrc/math/coefficients.h (`make coefficients`).

The method is Lawson's: least squares, reweighted until the error ripples evenly. The
coefficients are then rounded one at a time, and the rest refitted to absorb each rounding.
All arithmetic is mpmath's, so every machine prints the same file.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import mpmath as mp

mp.mp.dps = 90
Real = Any
Function = Callable[[Real], Real]
SIGNIFICANT_BITS = {32: 24, 64: 53}
SHORT_BITS = {32: 12, 64: 41}  # so few that the product with any exponent is exact
GRID_POINTS = 120
REWEIGHTINGS = 25


@dataclass(frozen=True)
class Fit:
    """A function to approximate by P(x), or by P(x) / Q(x) where Q's leading term is 1."""

    name: str
    meaning: str
    function: Function
    weight: Function  # turns an error of the fit into the relative error of what it serves
    interval: tuple[float, float]
    terms: dict[int, tuple[int, int]]  # by precision: how many other terms P and Q have


def of_square(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


def tail_fit(
    name: str, reciprocal: Function, slope: Real, end: float, terms: dict[int, tuple[int, int]]
) -> Fit:
    """Fit V in D(a) = D(0) + a (slope - V(a)), where a Gaussian's tail is its density over D."""
    start = reciprocal(mp.mpf(0))
    return Fit(
        name,
        f"V(a) in D(a) = {mp.nstr(start, 1)} + a ({name}_SLOPE - V(a))",
        lambda a: slope - (reciprocal(a) - start) / a,
        lambda a: a / reciprocal(a),
        (0, end),
        terms,
    )


def unsaturated(y: Real) -> Real:
    """The T in [0, 2] for which y = T / (1 + T^2 / 4)."""
    return 2 * y / (1 + mp.sqrt(1 - y * y))


def sensitivity(y: Real, precision: int) -> Real:
    """y's relative change for a change in T. Near 2 the square of the change takes over."""
    return (mp.sqrt(1 - y * y) + mp.ldexp(1, -SIGNIFICANT_BITS[precision] // 2)) / unsaturated(y)


@cache
def erfc_inverse(logarithm: Real) -> Real:
    """The y with this log(erfc y). mp.erfinv would need hundreds of digits in the tail."""
    return mp.findroot(lambda y: mp.log(mp.erfc(y)) - logarithm, mp.sqrt(-logarithm))


def erfinv_ratio_squared(w: Real) -> Real:
    x = mp.sqrt(-mp.expm1(-w))
    return (erfc_inverse(mp.log1p(-x)) / x) ** 2


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def fits(precision: int) -> Iterator[Fit]:
    single = precision == 32
    yield Fit(
        "EXP",
        "(e^r - 1 - r) / r^2",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: abs(r**2 / mp.expm1(r)),
        (-0.3467, 0.3467),
        {32: (5, 0), 64: (10, 0)},
    )
    yield Fit(
        "EXP_FINE",
        "(e^r - 1 - r) / r^2",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 * mp.exp(-r),
        (-0.0435, 0.0435) if single else (-0.3467, 0.3467),
        {32: (2, 0), 64: (10, 0)},
    )
    for name, meaning, function, end, terms in (
        ("COTH", "r coth r", lambda r: r * mp.coth(r), 0.03006, {32: (2, 0), 64: (5, 0)}),
        ("SINH", "sinh(r) / r", lambda r: mp.sinh(r) / r, 0.1203, {32: (2, 0), 64: (5, 0)}),
        ("COSH", "cosh r", mp.cosh, 0.1203, {32: (3, 0), 64: (5, 0)}),
        ("SIN", "sin(r) / r", mp.sinc, 2.48, {32: (4, 0), 64: (8, 0)}),
        ("COT", "r cot r", lambda r: r * mp.cot(r), 0.625, {32: (4, 0), 64: (9, 0)}),
        ("ASIN", "asin(r) / r", lambda r: mp.asin(r) / r, 0.25, {32: (5, 0), 64: (12, 0)}),
        ("ATAN", "atan(r) / r", lambda r: mp.atan(r) / r, 1, {32: (3, 2), 64: (6, 6)}),
    ):
        yield near_one(name, meaning, function, end, terms)
    yield Fit(
        "TANH_SHRINK",
        "(x^3 / (x - tanh x) - 3) / z, z = x^2",
        of_square(lambda x: (x**3 / (x - mp.tanh(x)) - 3) / x**2),
        lambda z: z / (3 + z),
        (0, 2.25),
        {32: (4, 0), 64: (10, 0)},
    )
    yield Fit(
        "LOG",
        "(2 atanh(s) / s - 2) / z, z = s^2",
        of_square(lambda s: (2 * mp.atanh(s) / s - 2) / s**2),
        lambda z: z / 2,
        (0, 0.02944),
        {32: (3, 0), 64: (7, 0)},
    )
    yield Fit(
        "LOG_FINE",
        "(2 atanh(v / 2) / v - 1) / z, z = v^2",
        of_square(lambda v: (2 * mp.atanh(v / 2) / v - 1) / v**2),
        lambda z: z,
        (0, 0.1178),
        {32: (4, 0), 64: (8, 0)},
    )
    yield Fit(
        "LOG_UP_TO_2",
        "(r - log1p r) / r^2",
        lambda r: (r - mp.log1p(r)) / r**2,
        lambda r: abs(r**2 / mp.log1p(r)),
        (0, 1),
        {32: (3, 2), 64: (6, 6)},
    )
    yield Fit(
        "ERF",
        "T / x - 1, z = x^2, where erf x = T / (1 + T^2 / 4)",
        of_square(lambda x: unsaturated(mp.erf(x)) / x - 1),
        of_square(lambda x: x * sensitivity(mp.erf(x), precision)),
        (0, 17 if single else 38),
        {32: (5, 3), 64: (12, 11)},
    )
    yield tail_fit(
        "ERFC",
        lambda a: mp.exp(-a * a) / mp.erfc(a),
        rounded(mp.sqrt(mp.pi), SIGNIFICANT_BITS[precision]),
        10.1 if single else 27.3,
        {32: (4, 4), 64: (10, 10)},
    )
    yield tail_fit(
        "NORMAL",
        lambda a: mp.exp(-a * a / 2) / mp.ncdf(-a),
        rounded(mp.sqrt(2 * mp.pi), SIGNIFICANT_BITS[precision]),
        14.5 if single else 38.7,
        {32: (4, 4), 64: (10, 10)},
    )
    yield Fit(
        "ERFINV",
        "V(w) in (erfinv(x) / x)^2 = pi / 4 + w (1 - V(w)), w = -log(1 - x^2)",
        lambda w: 1 - (erfinv_ratio_squared(w) - mp.pi / 4) / w,
        lambda w: w / erfinv_ratio_squared(w) / 2,
        (0, 10),
        {32: (5, 5), 64: (10, 10)},
    )
    yield Fit(
        "ERFINV_TAIL",
        "s - y, where erfc y = e^(-s^2)",
        lambda s: s - erfc_inverse(-s * s),
        lambda s: 1 / erfc_inverse(-s * s),
        (3.2, 10.2 if single else 27.3),
        {32: (3, 4), 64: (9, 10)},
    )
    yield from further_fits(single)


@cache
def digamma_root() -> Real:
    return mp.findroot(mp.digamma, 1.46)


def stirlings_error(x: Real) -> Real:
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def relative(
    name: str,
    meaning: str,
    function: Function,
    interval: tuple[float, float],
    terms: dict[int, tuple[int, int]],
) -> Fit:
    return Fit(name, meaning, function, lambda x: 1 / abs(function(x)), interval, terms)


def further_fits(single: bool) -> Iterator[Fit]:
    yield Fit(
        "COS",
        "(cos r - 1 + z / 2) / z^2, z = r^2",
        of_square(lambda r: (mp.cos(r) - 1 + r**2 / 2) / r**4),
        lambda z: 2 * z,
        (0, 0.625),
        {32: (3, 0), 64: (6, 0)},
    )
    yield relative(
        "CBRT", "cbrt(1 + r)", lambda r: mp.cbrt(1 + r), (-0.293, 0.415), {32: (4, 0), 64: (6, 0)}
    )
    yield tail_fit(
        "ERFC_EXCESS",
        lambda a: 1 / (mp.exp(-a * a) / mp.erfc(a) - a * mp.sqrt(mp.pi)),
        rounded(2 / mp.sqrt(mp.pi), 24 if single else 53),
        10.1 if single else 27.3,
        {32: (4, 4), 64: (10, 10)},
    )
    yield relative(
        "LOG_GAMMA",
        "log Gamma(1 + t) / (t (t - 1))",
        lambda t: mp.loggamma(1 + t) / (t * (t - 1)),
        (0, 7),
        {32: (5, 4), 64: (10, 9)},
    )
    yield relative(
        "DIGAMMA",
        "x digamma(x) / (x - DIGAMMA_ROOT)",
        lambda x: x * mp.digamma(x) / (x - digamma_root()),
        (0, 3),
        {32: (5, 4), 64: (9, 8)},
    )
    yield Fit(
        "STIRLING",
        "x times the error of Stirling's log Gamma(x), z = 1 / x^2",
        of_square(lambda w: stirlings_error(1 / w) / w),
        lambda z: mp.sqrt(z) / 8,
        (0, 1 / 64),
        {32: (2, 0), 64: (5, 0)},
    )
    yield Fit(
        "STIRLING_WIDE",
        "The same, w = 1 / x",
        lambda w: stirlings_error(1 / w) / w,
        lambda w: w + 0.01,
        (0, 1),
        {32: (3, 3), 64: (8, 8)},
    )
    yield Fit(
        "DIGAMMA_TAIL",
        "(log x - 1 / (2 x) - digamma(x)) / z, z = 1 / x^2",
        of_square(lambda w: (-mp.log(w) - w / 2 - mp.digamma(1 / w)) / w**2),
        lambda z: z / 2,
        (0, 0.112),
        {32: (3, 0), 64: (10, 0)},
    )
    yield Fit(
        "TRIGAMMA",
        "(trigamma(x) - w) / w^2, w = 1 / x",
        lambda w: (mp.psi(1, 1 / w) - w) / w**2,
        lambda w: w,
        (0, 0.25),
        {32: (3, 2), 64: (6, 6)},
    )


def near_one(
    name: str, meaning: str, function: Function, end: float, terms: dict[int, tuple[int, int]]
) -> Fit:
    """Fit P in 1 + z P(z), for an even function of r that is 1 at 0."""
    return Fit(
        name,
        f"({meaning} - 1) / z, z = r^2",
        of_square(lambda r: (function(r) - 1) / r**2),
        of_square(lambda r: r**2 / function(r)),
        (0, end),
        terms,
    )


def grid(low: float, high: float) -> list[Real]:
    """Chebyshev points; on a long interval they are drawn toward 0, where the function bends."""
    unit = [(1 - mp.cospi(mp.mpf(2 * i + 1) / (2 * GRID_POINTS))) / 2 for i in range(GRID_POINTS)]
    pull = max(high / 4 - 1, 0)
    return [low + (high - low) * u / (1 + pull * (1 - u)) for u in unit]


def least_squares(columns: list[list[Real]], target: list[Real]) -> list[Real]:
    gram = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
    return list(mp.lu_solve(gram, [mp.fdot(a, target) for a in columns]))


def solve(fit: Fit, precision: int) -> tuple[list[Real], list[Real], Real]:
    """Return the numerator, the denominator and the worst weighted error."""
    upper, lower = fit.terms[precision]
    xs = grid(*fit.interval)
    ys = [fit.function(x) for x in xs]
    weights = [fit.weight(x) for x in xs]
    # P(x) - y Q(x) = 0 is linear in the coefficients. Q's leading term goes to the right.
    basis = [[x**k for x in xs] for k in range(upper)]
    basis += [[-y * x**k for x, y in zip(xs, ys, strict=True)] for k in range(lower)]
    basis += [[y * x**lower for x, y in zip(xs, ys, strict=True)]]

    def judge(solution: list[Real]) -> tuple[list[Real], list[Real]]:
        below = [mp.polyval([*solution[upper:], 1][::-1], x) for x in xs]
        above = [mp.polyval(solution[:upper][::-1], x) for x in xs]
        rows = zip(above, below, ys, weights, strict=True)
        return [abs(p / q - y) * w for p, q, y, w in rows], below

    emphasis = below = [mp.mpf(1)] * len(xs)
    for step in range(REWEIGHTINGS):
        scales = [w * mp.sqrt(e) / q for w, e, q in zip(weights, emphasis, below, strict=True)]
        *columns, target = ([s * v for s, v in zip(scales, c, strict=True)] for c in basis)
        errors, below = judge(least_squares(columns, target))
        if step >= 3:  # the denominator settles first
            worst = max(errors)
            emphasis = [e * error / worst for e, error in zip(emphasis, errors, strict=True)]

    solution = [mp.mpf(0)] * len(columns)
    free = sorted(range(len(columns)), key=lambda k: k if k < upper else k - upper - 0.5)
    while free:
        value = least_squares([columns[k] for k in free], target)[0]
        k = free.pop(0)
        solution[k] = rounded(value, SIGNIFICANT_BITS[precision])
        target = [t - solution[k] * c for t, c in zip(target, columns[k], strict=True)]
    return solution[:upper], [*solution[upper:], mp.mpf(1)], max(judge(solution)[0])


def literal(value: Real) -> str:
    digits, exponent = float(value).hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{exponent}"


def table(kind: str, name: str, items: list[str], per_line: int) -> str:
    lines = (", ".join(items[i : i + per_line]) for i in range(0, len(items), per_line))
    return f"static const {kind} {name}[] = {{\n    " + ",\n    ".join(lines) + ",\n};"


def constants(precision: int) -> Iterator[str]:
    """Each constant rounded, then what the rounding left out, in as many parts as are used."""
    bits, short = SIGNIFICANT_BITS[precision], SHORT_BITS[precision]
    cubic = mp.mpf("0.044715")
    gelu_rate = 2 * mp.sqrt(2 / mp.pi) * cubic
    for name, value, widths in (
        ("LN2", mp.ln2, [bits] * 2),
        ("SHORT_LN2", mp.ln2, [short, bits]),
        ("LOG2_E", 1 / mp.ln2, [bits]),
        ("LOG10_2", mp.log10(2), [bits] * 2),
        ("LOG10_E", 1 / mp.ln10, [bits]),
        ("LN10", mp.ln10, [bits] * 2),
        ("CBRT_2_ODD", mp.sinh(mp.ln2 / 3), [bits]),
        ("CBRT_2_EVEN", mp.cosh(mp.ln2 / 3) - 1, [bits]),
        ("PI_SQUARED", mp.pi**2, [bits]),
        ("LOG_ROOT_TWO_PI", mp.log(2 * mp.pi) / 2, [bits]),
        ("DIGAMMA_ROOT", digamma_root(), [bits] * 2),
        ("SQRT_HALF", mp.sqrt(0.5), [bits]),
        ("HALF_PI", mp.pi / 2, [bits]),
        ("QUARTER_TURN", mp.pi / 2, [bits] * 3),
        ("TWO_OVER_PI", 2 / mp.pi, [bits]),
        ("ERF_PEAK_SLOPE", 2 / mp.sqrt(mp.pi), [bits]),
        ("NORMAL_PEAK", 1 / mp.sqrt(2 * mp.pi), [bits]),
        ("ERFC_SLOPE", mp.sqrt(mp.pi), [bits]),
        ("ERFC_EXCESS_SLOPE", 2 / mp.sqrt(mp.pi), [bits]),
        ("NORMAL_SLOPE", mp.sqrt(2 * mp.pi), [bits]),
        ("GELU_RATE", gelu_rate, [bits]),
        ("GELU_STEP", mp.ln2 / gelu_rate, [short, bits]),
        # Short, so that subtracting it from a sum of up to 2^12 is exact.
        ("GELU_SHIFT", 1 / cubic, [bits - 8, bits]),
    ):
        rest = +value
        for suffix, width in zip(("", "_LOW", "_LOWEST"), widths, strict=False):
            # Positive parts keep the sign of a zero that they are subtracted from.
            rounding = "d" if name in ("QUARTER_TURN", "SHORT_LN2") else "n"
            part = mp.fadd(rest, 0, prec=width, rounding=rounding)
            rest -= part
            yield f"#define {name}{suffix} ({literal(part)})"


def eighth_powers() -> Iterator[str]:
    powers = [(126 << 23) + int(mp.nint(mp.root(2**j, 8) * 2**23)) for j in range(8)]
    yield "\n/* The bits of 2^(j/8); and the same, less j 2^20. */"
    for name, step in (("EIGHTH_POWERS", 0), ("EIGHTH_POWERS_LESS_INDEX", 1 << 20)):
        entries = ", ".join(f"0x{bits - j * step:x}" for j, bits in enumerate(powers))
        yield f"static const real_bits {name}[] = TABLE_OF(\n    {entries});"


def section(precision: int) -> Iterator[str]:
    bits = SIGNIFICANT_BITS[precision]
    yield from constants(precision)
    if precision == 32:
        yield from eighth_powers()
    for fit in fits(precision):
        above, below, error = solve(fit, precision)
        low, high = fit.interval
        yield f"\n/* {fit.meaning}, on [{low}, {high}]: {float(error * 2**bits):.2f} u */"
        yield table("real", f"{fit.name}_P", [literal(c) for c in above], 3)
        if len(below) > 1:
            yield table("real", f"{fit.name}_Q", [literal(c) for c in below], 3)


def two_over_pi_words(count: int) -> list[str]:
    with mp.workprec(32 * count + 64):
        bits = int(mp.ldexp(2 / mp.pi, 32 * (count - 2)))
    return [f"0x{bits >> 32 * k & 0xFFFFFFFF:08x}" for k in reversed(range(count))]


def main() -> None:
    print("/* Generated by tools/fit_coefficients.py. Coefficients run from the constant term up.")
    print(" * Each fit's worst relative error is given in u, which is 2^-24 or 2^-53. */")
    print("/* clang-format off */\n#pragma once\n#if FA_BITS == 32")
    print(*section(32), "\n#else", *section(64), "#endif", sep="\n")
    print("\n/* 64 zeros, then the binary digits of 2 / pi. */")
    print(table("uint32_t", "TWO_OVER_PI_BITS", two_over_pi_words(40), 8))


if __name__ == "__main__":
    main()
