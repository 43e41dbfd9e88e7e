"""Every platform gives the bits in fingerprints.txt. The other tests show that those are right."""

from pathlib import Path

import pytest
from fingerprints import fingerprints
from support import every_dtype

COMMITTED = Path(__file__).with_name("fingerprints.txt").read_text().splitlines()


@every_dtype
def test_the_bits_are_the_committed_ones(backend, dtype):
    if backend == "portable":
        pytest.skip("portable keeps the bounds, but not the bits")
    expected = [line for line in COMMITTED if line.startswith(f"{dtype} ")]
    assert list(fingerprints(dtype)) == expected, "if a formula changed, run `make fingerprints`"
