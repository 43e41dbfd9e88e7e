"""Fused functions against NumPy, numexpr, numba, JAX and torch.compile, in float32.

Every contestant gets the same text. `python benchmarks/fused.py` measures and records them all;
`python benchmarks/fused.py sin` just prints those that hold that word.
"""

import re
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numba
import numexpr
import numpy as np
import timing
import torch
from expressions import EXPRESSIONS, arrays_for, arrays_in, as_function, fused
from page import replace_section, table
from peers import jitted

numexpr.set_num_threads(1)


def in_float32(expression: str) -> tuple[str, dict[str, Any]]:
    """Without sigmoid, and with named constants, since literals would widen the arithmetic."""
    spelt_out = re.sub(r"sigmoid\(((?:[^()]|\([^()]*\))*)\)", r"(1/(1+exp(-(\1))))", expression)
    constants: dict[str, Any] = {}

    def named(literal: re.Match[str]) -> str:
        constants[name := f"k{len(constants)}"] = np.float32(literal[0])
        return name

    return re.sub(r"(?<![\w.])(?<!\*\*)\d[\d.]*(e-\d+)?", named, spelt_out), constants


def with_numba(text: str, constants: dict[str, Any], arrays: list[Any], out: Any) -> Any:
    choose = numba.njit(lambda condition, x, y: x if condition else y)
    scalar = as_function(text, np, where=choose, **constants)
    signature = numba.float32(*[numba.float32] * len(arrays))
    return partial(numba.vectorize([signature], fastmath=True)(scalar).ufunc, *arrays, out=out)


def with_torch(expression: str, arrays: list[Any], out: Any) -> Any:
    bounds = {"maximum": torch.clamp_min, "minimum": torch.clamp_max}
    function = as_function(expression, torch, sigmoid=torch.sigmoid, **bounds)
    torch.compiler.reset()
    compiled = torch.compile(lambda out, *xs: out.copy_(function(*xs)), dynamic=False)
    return partial(compiled, *map(torch.from_numpy, (out, *arrays)))


def contestants(expression: str, size: int) -> dict[str, Callable[[], Any]]:
    """Checked against float64."""
    names, arrays = arrays_in(expression), arrays_for(expression, size)
    out, (text, constants) = np.empty(size, np.float32), in_float32(expression)
    in_numpy = as_function(expression, np, sigmoid=lambda x: 1 / (1 + np.exp(-x)))
    variables = dict(zip(names, arrays, strict=True)) | constants
    # To numexpr, `float` is the type of 32 bits.
    compiled = numexpr.NumExpr(text, [(name, float) for name in variables])
    runs = {
        "fastact": partial(fused(expression), *arrays, out=out),
        "NumPy": partial(in_numpy, *arrays),
        "numexpr": partial(
            compiled, *variables.values(), out=out, casting="same_kind", ex_uses_vml=False
        ),
        "numba": with_numba(text, constants, arrays, out),
        "JAX": jitted(as_function(expression, jnp, sigmoid=jax.nn.sigmoid), *arrays),
        "torch.compile": with_torch(expression, arrays, out),
    }
    exact = in_numpy(*(array.astype(float) for array in arrays))
    for name, run in runs.items():
        np.testing.assert_allclose(run(), exact, 1e-4, 1e-4, err_msg=name)
    return runs


def measure(expression: str, size: int, rivals: Any = None) -> SimpleNamespace:
    """The median of three races, by the ratio to the fastest rival."""
    runs, races = contestants(expression, size), []
    for _ in range(3):
        seconds = timing.race(runs)
        best = min(seconds[name] for name in rivals or seconds.keys() - {"fastact"})
        races.append(SimpleNamespace(seconds=seconds, ratio=best / seconds["fastact"]))
    return sorted(races, key=lambda race: race.ratio)[1]


def first_call(expression: str) -> float:
    """Seconds to decorate, record, plan and run. Plans are shared, so there is only one first."""
    arrays, start = arrays_for(expression, 768), time.perf_counter()
    fused(expression)(*arrays)
    return time.perf_counter() - start


def report(size: int, unit: float, rivals: Any = None) -> str:
    rows: list[list[str]] = []
    races = [measure(expression, size, rivals) for expression in EXPRESSIONS]
    for expression, race in zip(EXPRESSIONS, races, strict=True):
        ratio = f"{race.ratio:.2f}x" if race.ratio >= 1 else f"**{race.ratio:.2f}x**"
        cells = (f"{seconds * unit:.2f}" for seconds in race.seconds.values())
        rows.append([f"`{expression}`", ratio, *cells])
    mean = statistics.geometric_mean(race.ratio for race in races)
    rows.append(["Geometric mean", f"{mean:.2f}x", *[""] * len(races[0].seconds)])
    return table(["Expression", "Ratio", *races[0].seconds], rows)


def record() -> None:
    slowest = max(map(first_call, EXPRESSIONS))
    replace_section("fused-large", report(10**6, 1e3))
    replace_section("fused-small", report(768, 1e6, ["NumPy"]))
    replace_section("fused-first", f"The slowest first call of these takes {slowest * 1e3:.2f} ms.")


if __name__ == "__main__":
    if not sys.argv[1:]:
        record()
    for expression in EXPRESSIONS:
        if any(word in expression for word in sys.argv[1:]):
            race = measure(expression, 10**6)
            cells = "  ".join(f"{name} {s * 1e3:.3f}" for name, s in race.seconds.items())
            print(f"{expression[:40]:42}{race.ratio:5.2f}x  {cells}", flush=True)
