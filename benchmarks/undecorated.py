"""Fused functions against the same functions undecorated, as users write and call them.

`python benchmarks/undecorated.py` measures and records just these.
"""

import statistics
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timing
from expressions import EXPRESSIONS, arrays_for, as_function, fused
from page import replace_section, table, times

import fastact

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import published

rng = np.random.default_rng(0)


def peak(x: Any, height: float, centre: float, width: float) -> Any:
    return height * np.exp(-((x - centre) ** 2) / (2 * width**2))


def with_new_scalars(function: Callable[..., Any], x: Any) -> Callable[[], Any]:
    """As curve_fit calls it."""
    parameters = np.array([2.0, 0.3, 1.5])

    def call() -> Any:
        parameters[1] += 1e-9
        return function(x, parameters[0], parameters[1], parameters[2])

    return call


def adam(p: Any, g: Any, m: Any, v: Any, rate: float) -> None:
    m *= 0.9
    m += 0.1 * g
    v *= 0.999
    v += 0.001 * g * g
    p -= rate * m / (np.sqrt(v) + 1e-8)


def mostly_handed_over(x: Any) -> Any:
    ordered = np.sort(x)
    steps = np.diff(np.cumsum(ordered), prepend=0)
    return np.concatenate([steps[x > 0.5], np.roll(steps, 1)[:10]]) * 2


def ratio(function: Callable[..., Any], *arguments: Any, rounds: int = 25) -> float:
    calls = (partial(f, *arguments) for f in (function, fastact.fuse(function)))
    return timing.median_ratio(*calls, rounds)


def everyday_work() -> Iterator[tuple[str, float]]:
    small = []
    for expression in EXPRESSIONS:
        plain = as_function(expression, np, sigmoid=lambda x: 1 / (1 + np.exp(-x)))
        calls = (partial(f, *arrays_for(expression, 768)) for f in (plain, fused(expression)))
        small.append(timing.median_ratio(*calls))
    yield (
        "The twelve expressions below on 768 values: geometric mean",
        statistics.geometric_mean(small),
    )
    yield "The least of those", min(small)
    for size in (2000, 16):
        calls = (with_new_scalars(f, np.linspace(-4, 4, size)) for f in (peak, fastact.fuse(peak)))
        yield (
            f"A Gaussian peak with new scalars at each call, {size:,} values",
            timing.median_ratio(*calls),
        )
    for shape in [(40, 180, 360), (40, 45, 90)]:
        air = rng.uniform(220, 300, shape), np.linspace(100, 1000, 40)[:, None, None]
        work = f"`T * (1000 / p) ** 0.286`, of shapes {shape} and (40, 1, 1)"
        yield work, ratio(lambda t, p: t * (1000 / p) ** 0.286, *air)
    yield (
        "`np.sin(a[:, None]) * np.exp(b)`, 1,000 by 1,000",
        ratio(lambda a, b: np.sin(a[:, None]) * np.exp(b), *rng.random((2, 1000))),
    )
    yield (
        "Adam in place, 10^6 float32 values",
        ratio(adam, *rng.random((4, 10**6), np.float32), 1e-3),
    )
    yield (
        "A function that is nearly all handed over, 10^5 values",
        ratio(mostly_handed_over, rng.random(10**5)),
    )


def published_formulas() -> Iterator[tuple[str, str]]:
    ratios, whole = {}, 0
    for formula in [*published.of_scipy(), *published.of_lmfit()]:
        arguments = formula.arguments(10**5, np.float64)
        calls = {"plain": formula.function, "fused": fastact.fuse(formula.function)}
        with warnings.catch_warnings(action="ignore"):
            seconds = timing.race({k: partial(f, *arguments) for k, f in calls.items()}, 5)
            whole += " 0 hand-overs" in calls["fused"].explain(*arguments)
        ratios[formula.name] = seconds["plain"] / seconds["fused"]
    least = min(ratios, key=ratios.__getitem__)
    work = f"{len(ratios)} published formulas on 10^5 float64 values: geometric mean"
    yield work, times(statistics.geometric_mean(ratios.values()))
    yield f"The least of those, `{least}`", times(ratios[least])
    yield "The share of those that hand nothing over", f"{whole / len(ratios):.0%}"


def record() -> None:
    timing.pin(1)
    rows = [(work, times(measured)) for work, measured in everyday_work()]
    replace_section("undecorated", table(["Work", "Measured"], [*rows, *published_formulas()]))


if __name__ == "__main__":
    record()
