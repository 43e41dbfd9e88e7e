"""The C sources depend on one another as docs/architecture.md says."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

SOURCES = Path(__file__).parents[1] / "csrc"
FLOORS = ["runtime", "elementwise", "rows", "moves", "ops", "csrc", "math", "simd"]


def includes():
    """A header and its C file count as one. Any file may take from fastact.h."""
    found = defaultdict(set)
    for path in SOURCES.rglob("*.[ch]"):
        for name in re.findall(r'#include "(.*\.h)"', path.read_text()):
            found[path.with_suffix("")].add((path.parent / name).resolve().with_suffix(""))
    return {own: others - {own, SOURCES / "fastact"} for own, others in found.items()}


def test_there_is_no_circle_of_includes():
    assert SOURCES / "runtime/rows" in graphlib.TopologicalSorter(includes()).static_order()


def test_each_folder_takes_only_from_those_below():
    for own, others in includes().items():
        for other in others if own.name != "target" else ():
            assert FLOORS.index(own.parent.name) <= FLOORS.index(other.parent.name), (own, other)


def test_intrinsics_appear_only_in_simd():
    for path in SOURCES.rglob("*.[ch]"):
        uses_them = re.search(r"\b_mm\d*_\w+\(|\bv\w+q_[fsu]\d+\(", path.read_text())
        assert path.parent.name == "simd" or not uses_them, path
