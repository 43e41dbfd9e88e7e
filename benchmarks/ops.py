"""Op by op against the peers. `python benchmarks/ops.py float32 exp gelu` runs just those."""

import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timing
from peers import PEERS, shared_arrays, with_fastact

from fastact._runtime import backend, backends, use_backend

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import reference
import row_reference
from precision import ulp_errors

COMPUTED = (
    "exp log tanh sigmoid silu gelu gelu_tanh elu softplus mish erf log1p sin tan asin atan sinh "
    "softmax log_softmax"
).split()
CHEAP = "relu relu6 leaky_relu hard_sigmoid hard_swish floor reciprocal sqrt rsqrt".split()
OTHER_BACKENDS = [name for name in backends() if name != backend()]
SHAPE = (1302, 768)  # a million elements
ROWS_IN_CACHE = 48  # in float32, x and the result then take 288 kB together


@dataclass
class Result:
    op: str
    nanoseconds: dict[str, float]  # per element, by contestant
    errors: dict[str, float]  # the worst, in ULP

    @property
    def rival(self) -> str:
        return min(PEERS.keys() & self.nanoseconds, key=self.nanoseconds.__getitem__)

    @property
    def ratio(self) -> float:
        return self.nanoseconds[self.rival] / self.nanoseconds["fastact"]


def ordinary_input(op: str, dtype: Any, shape: Any = SHAPE) -> Any:
    low, high = reference.BY_NAME[op].domain if op in reference.BY_NAME else (-4, 4)
    return np.random.default_rng(0).uniform(max(low, -4), min(high, 4), shape).astype(dtype)


def worst_errors(op: str, x: Any, results: dict[str, Any]) -> dict[str, float]:
    """Over the timed input; in float64, whose reference is slow, over its first four rows."""
    rows = 4 if x.dtype == np.float64 else len(x)
    if op in reference.BY_NAME:
        exact = reference.exact_values(reference.BY_NAME[op].value, x[:rows].ravel())
    else:
        exact = row_reference.exact_rows(getattr(row_reference, op), x[:rows]).ravel()
    return {
        name: float(ulp_errors(y[:rows].astype(x.dtype).ravel(), exact).max())
        for name, y in results.items()
    }


def on_backend(other: str, work: Callable[[], Any]) -> Any:
    """Switching asks the CPU what it has, which is too slow to do within a race."""
    best = backend()
    use_backend(other)
    result = work()
    use_backend(best)
    return result


def measure(op: str, dtype: Any) -> Result:
    """The median of three races. Only the first has those who are far behind."""
    x, out = shared_arrays(op, ordinary_input(op, dtype))
    ours = with_fastact(op, x, out)
    runs = {name: run for name, peer in PEERS.items() if (run := peer(op, x, out))}
    runs["fastact"] = ours
    with np.errstate(all="ignore"):
        results = {name: np.array(run()) for name, run in runs.items()}
        results |= {other: np.array(on_backend(other, ours)) for other in OTHER_BACKENDS}
        errors = worst_errors(op, x, results)
        first = timing.race(runs)
        for other in OTHER_BACKENDS:
            first |= on_backend(other, partial(timing.race, {other: ours}))
        limit = 3 * min(first[name] for name in PEERS.keys() & runs)
        close = {name: run for name, run in runs.items() if first[name] < limit}
        races = [first, *(first | timing.race(close | {"fastact": ours}) for _ in range(2))]
    timed = (Result(op, {n: s * 1e9 / x.size for n, s in r.items()}, errors) for r in races)
    return sorted(timed, key=lambda result: result.ratio)[1]


def ratio_in_cache(large: Result) -> float:
    """Against the three peers that were fastest, less what each contestant takes for one row."""
    op, peers = (
        large.op,
        sorted(PEERS.keys() & large.nanoseconds, key=large.nanoseconds.__getitem__),
    )
    contestants = {name: PEERS[name] for name in peers[:3]} | {"fastact": with_fastact}
    runs = {}
    for rows in (1, ROWS_IN_CACHE):
        x, out = shared_arrays(op, ordinary_input(op, np.float32, (rows, SHAPE[1])))
        runs |= {f"{name} {rows}": make(op, x, out) for name, make in contestants.items()}

    def ratio() -> float:
        seconds = timing.race(runs, 15)
        net = {n: seconds[f"{n} {ROWS_IN_CACHE}"] - seconds[f"{n} 1"] for n in contestants}
        return min(net[name] for name in peers[:3]) / net["fastact"]

    return statistics.median(ratio() for _ in range(3))


if __name__ == "__main__":
    dtype, *ops = sys.argv[1:]
    for op in ops or COMPUTED + CHEAP:
        r = measure(op, np.dtype(dtype))
        cells = (f"{name} {ns:.3f} ({r.errors[name]:.2g})" for name, ns in r.nanoseconds.items())
        print(f"{op:13}{r.ratio:5.2f}x ", "  ".join(cells), flush=True)
