"""`make same-bits` and `make test-avx512` compare the back ends that no one CPU has together."""

import pytest
from fingerprints import fingerprints

import fastact
from fastact._runtime import use_backend


@pytest.mark.skipif("avx512" not in fastact.backends(), reason="needs a CPU with AVX-512")
def test_avx512_gives_the_bits_of_avx2():
    use_backend("avx2")
    expected = list(fingerprints())
    use_backend("avx512")
    assert list(fingerprints()) == expected
