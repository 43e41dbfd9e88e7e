"""Random functions with reductions give NumPy's values and torch's gradients.
`python tests/test_fuse_random_reductions.py 10000` runs that many."""

import sys
import warnings

import numpy as np
import pytest
from random_reductions import draw_case, in_numpy, in_torch
from support import assert_same_bits, effort, needs_numpy_2

import fastact

pytestmark = [needs_numpy_2, pytest.mark.filterwarnings("ignore")]


def assert_near(got, expected, source):
    assert (type(got), got.shape, got.dtype) == (type(expected), expected.shape, expected.dtype)
    size = np.max(abs(expected), where=np.isfinite(expected), initial=1)
    np.testing.assert_allclose(got, expected, 0, 1e-8 * size, err_msg=source)


def check_values(seed):
    case = draw_case(seed)
    body = case.body(in_numpy())
    fused = fastact.fuse(body, strict=True)
    for got, expected in zip(fused(*case.arrays), body(*case.arrays), strict=True):
        assert_near(got, expected, f"seed {seed}\n{case.source}")


def check_gradients(seed, torch):
    """Where 0 meets a NaN, torch's is NaN and ours is 0."""
    case, rng = draw_case(seed), np.random.default_rng(seed)
    tensors = [torch.tensor(x, requires_grad=True) for x in case.arrays]
    try:
        results = case.body(in_torch(torch))(*tensors)
    except (IndexError, RuntimeError):  # it refuses more of what is empty
        assert not case.arrays[0].size or "[1:]" in case.source, case.source
        return
    dys = tuple(rng.uniform(-1, 1, result.shape) for result in results)
    total = sum((y * torch.tensor(dy)).sum() for y, dy in zip(results, dys, strict=True))
    wanted = torch.autograd.grad(
        total + 0 * tensors[0][..., None][..., :0].sum(), tensors, materialize_grads=True
    )
    found = fastact.fuse(case.body(in_numpy())).grad(dys, *case.arrays)
    for got, expected in zip(map(np.asarray, found), map(np.asarray, wanted), strict=True):
        assert_near(got, np.where(np.isnan(expected), got, expected), f"seed {seed}\n{case.source}")


def check_threads(seed):
    case = draw_case(seed)
    arrays = [x.astype("f4" if seed % 2 else "f8") for x in case.arrays]
    fused, outcomes = fastact.fuse(case.body(in_numpy())), []
    for threads in (1, 2, 7):
        fastact.set_num_threads(threads)
        results = fused(*arrays)
        outcomes.append([*results, *fused.grad(results, *arrays)])
    for first, *others in zip(*outcomes, strict=True):
        for other in others:
            assert_same_bits(other, first, f"seed {seed}\n{case.source}")


def seeds(batch, count):
    return range(1000 * batch, 1000 * batch + effort(count))


@pytest.mark.parametrize("batch", range(4))
def test_values_are_numpys(batch):
    for seed in seeds(batch, 150):
        check_values(seed)


@pytest.mark.parametrize("batch", range(4))
def test_gradients_are_torchs(batch):
    torch = pytest.importorskip("torch")
    for seed in seeds(batch, 100):
        check_gradients(seed, torch)


def test_threads_change_no_bit():
    for seed in seeds(0, 100):
        check_threads(seed)


if __name__ == "__main__":
    import torch

    warnings.simplefilter("ignore")
    for seed in range(int(sys.argv[1])):
        check_values(seed), check_gradients(seed, torch), check_threads(seed)
    print("all alike")
