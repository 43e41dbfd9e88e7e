"""Run all 2^32 float32 inputs of each op against its float64 reference (`make sweep`).

Name some ops to run just those. Each result replaces its row in docs/accuracy.md, and the exit
status says whether every op kept its bound.
"""

import argparse
import multiprocessing
import re
import sys
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

import fastact
from fastact._runtime import use_backend

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
import reference  # noqa: E402

PAGE = ROOT / "docs/accuracy.md"
BACKENDS = [fastact.backends()[0], "portable"]
BLOCK = 1 << 14  # stays in the cache
STRETCH = 1 << 20
reference.FAR = 700  # far enough for float32, and short of where float64's exp turns slow
Worst = tuple[float, float]  # an error in ULP, and its input


def worst_in_stretch(name: str, derivative: bool, start: int) -> list[Worst]:
    """By back end. Correctly rounded results count as 0, which spares most of the arithmetic."""
    case, worst = reference.BY_NAME[name], [(0.0, 0.0)] * len(BACKENDS)
    formula, (low, high) = (
        (case.slope, (-np.inf, np.inf)) if derivative else (case.value, case.limits)
    )
    fastact.set_num_threads(1)
    np.seterr(all="ignore")
    np.empty(30 << 20, np.uint8)  # having freed this much, glibc keeps what is freed later
    inputs = (np.arange(STRETCH, dtype=np.uint32) + np.uint32(start)).view(np.float32)
    if derivative:
        inputs = inputs[(inputs > case.domain[0]) & (inputs < case.domain[1])]
    results = []
    for backend in BACKENDS:
        use_backend(backend)
        results.append(case.gradient(np.float32(1), inputs) if derivative else case(inputs))
    for first in range(0, len(inputs), BLOCK):
        x = inputs[first : first + BLOCK]
        exact = reference.in_float64(formula, x)
        rounded = exact.astype(np.float32)
        for k, result in enumerate(results):
            y = result[first : first + BLOCK]
            (off,) = np.nonzero((y != rounded) & ~(np.isnan(y) & np.isnan(rounded)))
            if off.size:
                unit = reference.slope_unit(case, x[off]) if derivative else 0.0
                errors = reference.ulp_errors(y[off], exact[off], unit)
                errors[(y[off] < low) | (y[off] > high)] = np.inf
                worst[k] = max(worst[k], (float(errors.max()), float(x[off][errors.argmax()])))
    return worst


def cells(error: float, x: float) -> str:
    return f"{np.ceil(error * 100) / 100:.2f} | {np.float32(x)!s}" if error else "rounded | "


def record(label: str, bound: float, worst: list[Worst]) -> None:
    row = f"| `{label}` | {bound} | {' | '.join(cells(*w) for w in worst)} |\n"
    tqdm.write(row, end="")
    page, found = re.subn(rf"(?m)^\| `{label}` \|.*\n", row, PAGE.read_text())
    end = "\n<!-- end of the derivatives -->" if "." in label else "\n<!-- end of the ops -->"
    PAGE.write_text(page if found else page.replace(end, row + end))


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", default=list(reference.BY_NAME))
    parser.add_argument("--derivatives", action="store_true", help="sweep fastact.grad instead")
    options = parser.parse_args()
    if unknown := set(options.ops) - set(reference.BY_NAME):
        parser.error(f"unknown {unknown}; the ops are {' '.join(reference.BY_NAME)}")
    starts, kept = range(0, 2**32, STRETCH), True
    with multiprocessing.Pool() as pool:
        for name in options.ops:
            stretches = pool.imap_unordered(
                partial(worst_in_stretch, name, options.derivatives), starts, 8
            )
            by_backend = zip(*tqdm(stretches, name, len(starts), leave=False), strict=True)
            worst = [max(candidates) for candidates in by_backend]
            bound = 8 if options.derivatives else reference.BY_NAME[name].bound
            record(f"grad.{name}" if options.derivatives else name, bound, worst)
            kept &= max(worst)[0] <= bound
    return kept


if __name__ == "__main__":
    sys.exit(0 if main() else "an op exceeds its bound")
