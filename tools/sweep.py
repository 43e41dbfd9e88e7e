"""Run all 2^32 float32 inputs of each op and derivative against float64 (`make sweep`).

Name some ops to run just those. Each result replaces its cells in docs/accuracy.md, and the exit
status says whether every op kept its bound.

The float64 reference is many times slower than the kernels. But over a block of neighbouring
inputs it is nearly always a cubic, to a thousandth of an ULP. So every result is first compared
with that cubic. The reference itself then judges each block that is not so smooth, and each that
might hold the worst error.
"""

import argparse
import multiprocessing
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import fastact
from fastact._runtime import use_backend

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
import reference  # noqa: E402
from precision import ulp_errors, unit_in_last_place  # noqa: E402

PAGE = ROOT / "docs/accuracy.md"
reference.FAR = 700  # far enough for float32, and short of where float64's exp turns slow
BLOCK, STRETCH = 1 << 12, 1 << 20
BLOCKS_IN_CACHE = 8
OVERFLOW = 2.0**128
MISFIT = 0.001  # in ULP: the most by which a cubic may miss a sample
SAMPLES = np.unique(np.rint((BLOCK - 1) * np.sin(np.linspace(0, np.pi / 2, 12)) ** 2)).astype(int)
POWERS = np.vander(np.linspace(-1, 1, BLOCK), 4).T.copy()
FITTING = np.linalg.pinv(POWERS[:, SAMPLES])
Worst = tuple[float, float]  # an error in ULP, and its input


@dataclass(frozen=True)
class Subject:
    op: str
    derivative: bool

    @property
    def case(self) -> reference.Case:
        return reference.BY_NAME[self.op]

    @property
    def bound(self) -> float:
        return 8 if self.derivative else self.case.bound

    def covers(self, x: Any) -> Any:
        """A derivative means nothing beyond the op's domain."""
        low, high = self.case.domain
        return ~(self.derivative & ((x <= low) & (low > -np.inf) | (x >= high) & (high < np.inf)))

    def compute(self, x: Any) -> Any:
        return self.case.gradient(1.0, x) if self.derivative else self.case(x)

    def exact(self, x: Any) -> Any:
        return reference.in_float64(self.case.slope if self.derivative else self.case.value, x)

    def least_unit(self, x: Any) -> Any:
        return (reference.slope_unit if self.derivative else reference.value_unit)(self.case, x)

    def leaves_range(self, y: Any) -> Any:
        return (not self.derivative) & ((y < self.case.limits[0]) | (y > self.case.limits[1]))


def worst_in_block(subject: Subject, x: Any, y: Any, exact: Any) -> Worst:
    """Correctly rounded results count as 0, which spares most of the arithmetic."""
    rounded = exact.astype(np.float32)
    (off,) = np.nonzero((y != rounded) & ~(np.isnan(y) & np.isnan(rounded)) & subject.covers(x))
    if not off.size:
        return 0.0, 0.0
    errors = ulp_errors(y[off], exact[off], subject.least_unit(x[off]))
    errors[subject.leaves_range(y[off])] = np.inf
    return float(errors.max()), float(x[off][errors.argmax()])


def ceilings(subject: Subject, x: Any, results: list[Any]) -> Any:
    """By back end and block, an error that no result exceeds. Infinite where no cubic fits."""
    samples = subject.exact(x[:, SAMPLES]).clip(-OVERFLOW, OVERFLOW)
    cubics = (samples - samples[:, :1]) @ FITTING
    cubics[:, -1] += samples[:, 0]
    low, high = samples.min(1), samples.max(1)
    least = np.where(low * high > 0, np.minimum(abs(low), abs(high)), 0)
    least = np.maximum(least, np.min(subject.least_unit(x[:, [0, -1]]) + np.zeros((1, 2)), 1))
    units = unit_in_last_place(least, np.float32)
    fits = abs(cubics @ POWERS[:, SAMPLES] - samples).max(1) <= MISFIT * units

    gaps = np.empty((len(results), len(x)))
    for first in range(0, len(x), BLOCKS_IN_CACHE):
        part = slice(first, first + BLOCKS_IN_CACHE)
        fitted = cubics[part] @ POWERS
        for gap, y in zip(gaps, results, strict=True):
            difference = y[part] - fitted
            gap[part] = np.maximum(difference.max(1), -difference.min(1))
    bounds = np.where(fits & ~np.isnan(gaps), gaps / units + 2 * MISFIT, np.inf)

    all_nan, overflows = np.isnan(samples).all(1), (low == high) & (abs(low) == OVERFLOW)
    for bound, y in zip(bounds, results, strict=True):
        lowest, highest = y.min(1), y.max(1)
        bound[subject.leaves_range(lowest) | subject.leaves_range(highest)] = np.inf
        bound[overflows & (lowest == highest) & (lowest == low * np.inf)] = 0
        bound[all_nan] = np.where(np.isnan(y[all_nan]).all(1), 0, np.inf)
    return bounds


def worst_in_stretches(subject: Subject, backends: list[str], starts: range) -> list[Worst]:
    fastact.set_num_threads(1)
    np.seterr(all="ignore")
    np.empty(30 << 20, np.uint8)  # having freed this much, glibc keeps what is freed later
    worst, offsets = [(0.0, 0.0)] * len(backends), np.arange(STRETCH, dtype=np.uint32)
    for start in starts:
        x = (offsets + np.uint32(start)).view(np.float32).reshape(-1, BLOCK)
        if not subject.covers(x[[0, -1], [0, -1]]).any():
            continue
        results = []
        for backend in backends:
            use_backend(backend)
            results.append(subject.compute(x))
        bounds = ceilings(subject, x, results)
        for block in np.argsort(-bounds.max(0)):
            # Below half an ULP a result is correctly rounded.
            suspects = [k for k, (most, _) in enumerate(worst) if bounds[k, block] > max(most, 0.5)]
            exact = subject.exact(x[block]) if suspects else None
            for k in suspects:
                worst[k] = max(
                    worst[k], worst_in_block(subject, x[block], results[k][block], exact)
                )
    return worst


def record(subject: Subject, worst: list[Worst]) -> None:
    """A row has the op and its bound, then for the value and for the derivative: the worst error,
    its input, and the worst error of `portable`."""
    errors = [f"{np.ceil(error * 100) / 100:.2f}" if error else "rounded" for error, _ in worst]
    cells = [errors[0], str(np.float32(worst[0][1])) if worst[0][0] else "", "".join(errors[1:])]
    print(subject, *cells, flush=True)
    prose, rule, table = PAGE.read_text().rpartition("|---|\n")
    rows = {row[0]: row for line in table.splitlines() if (row := re.findall(r" (\S*) \|", line))}
    row = rows.setdefault(
        f"`{subject.op}`", [f"`{subject.op}`", str(subject.case.bound), *[""] * 6]
    )
    row[slice(5, 8) if subject.derivative else slice(2, 5)] = cells
    lines = (f"| {' | '.join(rows[name])} |\n" for name in sorted(rows))
    PAGE.write_text(prose + rule + "".join(lines))


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", default=list(reference.BY_NAME))
    parser.add_argument("--no-portable", action="store_true", help="takes a third of the time")
    parser.add_argument("--only", choices=["values", "derivatives"])
    options = parser.parse_args()
    if unknown := set(options.ops) - set(reference.BY_NAME):
        parser.error(f"unknown {unknown}; the ops are {' '.join(reference.BY_NAME)}")
    backends = [fastact.backend()] + ([] if options.no_portable else ["portable"])
    kinds = {"values": [False], "derivatives": [True]}.get(options.only, [False, True])
    workers, kept = fastact.get_num_threads(), True
    with multiprocessing.Pool(workers) as pool:
        for subject in tqdm([Subject(op, k) for op in options.ops for k in kinds], disable=None):
            shares = [range(k * STRETCH, 2**32, workers * STRETCH) for k in range(workers)]
            found = pool.starmap(worst_in_stretches, [(subject, backends, s) for s in shares])
            worst = [max(candidates) for candidates in zip(*found, strict=True)]
            record(subject, worst)
            kept &= max(worst)[0] <= subject.bound
    return kept


if __name__ == "__main__":
    sys.exit(0 if main() else "an op exceeds its bound")
