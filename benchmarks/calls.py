"""Small calls, each beside its rival. `python benchmarks/calls.py` measures just these."""

import timeit
from typing import Any, NamedTuple

import numpy as np
import scipy.special
import timing
import torch
from page import replace_section, table

import fastact


class Call(NamedTuple):
    ours: str
    rival: str
    share: float = 1.0  # of the rival's time that ours may take


CALLS = [
    Call("fastact.add(x, x)", "np.add(x, x)"),
    Call("fastact.multiply(x, 0.5)", "np.multiply(x, 0.5)"),
    Call("fastact.add(x, b, 'gelu')", "fastact.gelu(fastact.add(x, b))"),
    Call("fastact.swiglu(x, x)", "fastact.multiply(fastact.silu(x), x)"),
    Call("grad.add(x, x, b, 'relu')", "grad.relu(x, fastact.add(x, b)).sum(0)"),
    Call("fastact.softmax(ten)", "np.logaddexp.reduce(ten)"),
    Call("fastact.logsumexp(ten)", "np.logaddexp.reduce(ten)"),
    Call("fastact.prelu(x, b)", "torch.prelu(tx, tb)"),
    Call("fastact.glu(x)", "glu(tx)"),
    Call("fastact.sigmoid(integers)", "expit(integers)"),
    Call("fastact.sigmoid(0.3)", "expit(0.3)", 2.0),
    Call("fastact.relu6(a, out=a)", "np.abs(a, out=a)", 0.5),
    Call("fastact.exp(big, out=out, where=half)", "np.exp(big, out=out, where=half)", 0.2),
]


def namespace() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    shapes = {"x": (1, 768), "b": 768, "ten": 10, "a": 16, "big": 10**6, "out": 10**6}
    names: dict[str, Any] = {k: rng.random(n, np.float32) * 8 - 4 for k, n in shapes.items()}
    return names | {
        "integers": rng.integers(-4, 5, 768),
        "half": rng.random(10**6) < 0.5,
        "tx": torch.from_numpy(names["x"]),
        "tb": torch.from_numpy(names["b"]),
        "glu": torch.nn.functional.glu,
        "expit": scipy.special.expit,
        "grad": fastact.grad,
        **{module.__name__: module for module in (fastact, torch)},
        "np": np,
    }


def measure(call: Call) -> tuple[float, float]:
    """Seconds for ours, and for the rival. Each is inlined in a bare loop."""
    names, repeats = namespace(), 1 if "big" in call.ours else 200
    timers = {statement: timeit.Timer(statement, globals=names) for statement in call[:2]}
    seconds = timing.race({s: lambda t=t: t.timeit(repeats) for s, t in timers.items()}, 40)
    return seconds[call.ours] / repeats, seconds[call.rival] / repeats


def record() -> None:
    """The median of three runs."""
    timing.pin(1)
    torch.set_num_threads(1)
    rows = []
    for call in CALLS:
        ours, rival = sorted((measure(call) for _ in range(3)), key=lambda s: s[0] / s[1])[1]
        share = f"{ours / rival:.2f}" if ours <= call.share * rival else f"**{ours / rival:.2f}**"
        rows.append(
            [f"`{call.ours}`", f"{ours * 1e6:.2f}", f"`{call.rival}`", f"{rival * 1e6:.2f}", share]
        )
    replace_section("calls", table(["Call", "µs", "Rival", "µs", "Share of its time"], rows))


if __name__ == "__main__":
    record()
