"""Run all 2^32 float32 inputs of each op against its float64 reference (`make sweep`).

Name some ops to run just those. Each result replaces its row in docs/accuracy.md, and the exit
status says whether every op kept its bound.
"""

import argparse
import multiprocessing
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
BLOCK = 1 << 14  # stays in the cache
STRETCH = 1 << 20
reference.FAR = 700  # far enough for float32, and short of where float64's exp turns slow
Worst = tuple[float, float]  # an error in ULP, and its input


def worst_in_stretch(name: str, backends: list[str], start: int) -> list[Worst]:
    """By back end. Correctly rounded results count as 0, which spares most of the arithmetic."""
    case, worst = reference.BY_NAME[name], [(0.0, 0.0)] * len(backends)
    fastact.set_num_threads(1)
    np.seterr(all="ignore")
    np.empty(30 << 20, np.uint8)  # having freed this much, glibc keeps what is freed later
    inputs = (np.arange(STRETCH, dtype=np.uint32) + np.uint32(start)).view(np.float32)
    results = []
    for backend in backends:
        use_backend(backend)
        results.append(case(inputs))
    for first in range(0, STRETCH, BLOCK):
        x = inputs[first : first + BLOCK]
        exact = reference.in_float64(case.value, x)
        rounded = exact.astype(np.float32)
        for k, result in enumerate(results):
            y = result[first : first + BLOCK]
            (off,) = np.nonzero((y != rounded) & ~(np.isnan(y) & np.isnan(rounded)))
            if off.size:
                errors = reference.ulp_errors(y[off], exact[off])
                errors[(y[off] < case.limits[0]) | (y[off] > case.limits[1])] = np.inf
                worst[k] = max(worst[k], (float(errors.max()), float(x[off][errors.argmax()])))
    return worst


def cells(error: float, x: float) -> list[str]:
    return [f"{np.ceil(error * 100) / 100:.2f}", str(np.float32(x))] if error else ["rounded", ""]


def record(name: str, bound: float, worst: list[Worst]) -> None:
    figures = [cell for of_backend in worst for cell in cells(*of_backend)]
    row = f"| `{name}` | {bound} | {' | '.join([*figures, '', ''][:4])} |\n"
    tqdm.write(row, end="")
    prose, rule, rows = PAGE.read_text().rpartition("|---|\n")
    kept = [line for line in rows.splitlines(keepends=True) if not line.startswith(f"| `{name}`")]
    PAGE.write_text(prose + rule + "".join(sorted([*kept, row])))


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", default=list(reference.BY_NAME))
    parser.add_argument("--no-portable", action="store_true", help="takes a third less time")
    options = parser.parse_args()
    if unknown := set(options.ops) - set(reference.BY_NAME):
        parser.error(f"unknown {unknown}; the ops are {' '.join(reference.BY_NAME)}")
    backends = [fastact.backend()] + ([] if options.no_portable else ["portable"])
    starts, kept = range(0, 2**32, STRETCH), True
    with multiprocessing.Pool() as pool:
        for name in options.ops:
            stretches = pool.imap_unordered(partial(worst_in_stretch, name, backends), starts, 8)
            by_backend = zip(*tqdm(stretches, name, len(starts), leave=False), strict=True)
            worst = [max(candidates) for candidates in by_backend]
            record(name, reference.BY_NAME[name].bound, worst)
            kept &= max(worst)[0] <= reference.BY_NAME[name].bound
    return kept


if __name__ == "__main__":
    sys.exit(0 if main() else "an op exceeds its bound")
