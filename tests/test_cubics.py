"""The float32 kernels that come from cubic pieces. Their loop reads ahead of where it writes."""

import numpy as np
import pytest
import reference
from precision import ulp_errors
from support import assert_same_bits, assert_within, effort, uniform

import fastact

OPS = ["gelu", "softplus", "log_sigmoid", "ndtr", "erfc"]


def cases(*ops):
    return pytest.mark.parametrize("case", [reference.BY_NAME[op] for op in ops], ids=str)


@cases(*OPS)
def test_both_ends_of_every_piece(backend, case):
    steps = np.linspace(0, 2**13, effort(2**13 + 1)).round()
    ends = np.float32(np.r_[steps / 2**9, steps / 2**5])
    x = np.concatenate(
        [np.nextafter(s * ends, np.float32(to)) for s in (1, -1) for to in (0, s * 999)]
    )
    assert_within(3, ulp_errors(case(x), reference.exact_values(case.value, x)), x)


@cases(*OPS, "gelu_tanh")  # whose slope is in pieces
def test_a_nan_of_any_payload_stays_a_nan(backend, case):
    payloads = np.arange(1, 2**23, 1021, np.uint32)
    x = np.r_[payloads | 0x7F80_0000, payloads | 0xFF80_0000].view(np.float32)
    assert np.isnan(case(x)).all() and np.isnan(case.gradient(1.0, x)).all()


def test_a_threshold_that_changes_nothing_changes_no_bit(backend):
    x = uniform(999, size=40)
    assert_same_bits(fastact.softplus(x, threshold=20), fastact.softplus(x))


@pytest.mark.parametrize("length", [1, 96, 127, 128, 160, 257, 544, 1500])
def test_any_array_may_be_the_output(backend, length):
    given = uniform((3, length))
    x, bias, dy = given
    alone = [fastact.gelu(one) for one in x + bias], [fastact.grad.gelu(1.0, one) for one in x]
    values, slopes = np.array(alone)
    gated = fastact.fuse(lambda x, bias, dy: fastact.gelu(x + bias) * dy)
    for k in range(3):
        own = given.copy()
        assert_same_bits(gated(*own, out=own[k]), values * dy)
        own = given.copy()
        assert_same_bits(fastact.grad.gelu(own[2], own[0], out=own[k]), slopes * dy)
