"""A result depends on its own input alone, and no call strays outside its arrays."""

import numpy as np
import pytest
from precision import DTYPES
from reference import BY_NAME
from support import (
    LAYOUTS,
    assert_same_bits,
    bits,
    cast,
    each_backend,
    effort,
    every_dtype,
    every_op,
    guarded,
    specials,
    uniform,
)

import fastact

LONGEST = 100  # three of the widest vectors, and a tail
SOURCE, TARGET, OTHER = (guarded(40 * LONGEST * 8) for _ in range(3))
CHAINS = fastact.fuse(lambda x, y: np.exp(x * y - 1) / y * (x + 2))
BIASED = fastact.fuse(lambda x, bias: np.tanh(x + bias))


def lengths():
    return range(0, LONGEST + 1, LONGEST // effort(LONGEST) | 1)


def at_both_ends(dtype, *shape):
    """Three arrays that start where their memory starts, then three that end where it ends."""
    count, memories = int(np.prod(shape)), [m.view(dtype) for m in (SOURCE, OTHER, TARGET)]
    yield [memory[:count].reshape(shape) for memory in memories]
    yield [memory[memory.size - count :].reshape(shape) for memory in memories]


@every_dtype
@every_op
def test_every_length_against_guard_pages(case, dtype):
    values = uniform(LONGEST, dtype)
    for backend in each_backend():
        expected = [a.tobytes() for a in (case(values), case.gradient(values, values))]
        for length in lengths():
            for x, _, out in at_both_ends(dtype, length):
                x[:] = values[:length]
                assert expected[0].startswith(case(x, out=out).tobytes()), backend
                assert expected[1].startswith(case.gradient(x, x, out=out).tobytes()), backend


@every_dtype
@pytest.mark.parametrize("shape", ["n", "3n", "n3", "9n", "n9", "2n9"])
def test_rows_and_pairs_against_guard_pages(backend, dtype, shape):
    calls = [
        lambda x, y, out: fastact.softmax(x, mask=y, out=out),
        lambda x, y, out: fastact.log_softmax(x, 0, out=out),
        lambda x, y, out: fastact.grad.softmax(y, x, x.ndim // 2, out=out),
        lambda x, y, out: fastact.layer_norm(x, y, y, out=out),
        lambda x, y, out: fastact.logsumexp(x),
        lambda x, y, out: CHAINS(x, y, out=out),
        lambda x, y, out: BIASED.grad(y, x, y[-1].copy()[None], out=(out, None))[1],
        lambda x, y, out: fastact.add(x[..., ::-2], y[..., ::2], "elu", out=out[..., ::-2]),
        lambda x, y, out: fastact.grad.multiply(y, x, y[-1])[1],
        lambda x, y, out: fastact.grad.multiply(y, x, y[..., -1:])[1],
    ]
    for length in lengths()[1 :: 1 if shape == "n" else 3]:
        for x, y, out in at_both_ends(dtype, *(length if c == "n" else int(c) for c in shape)):
            x[:], y[:] = uniform((2, *x.shape), dtype)
            for call in calls:
                assert_same_bits(call(x, y, out), call(x.copy(), y.copy(), out.copy()))


@every_dtype
def test_a_boolean_mask_against_guard_pages(backend, dtype):
    for length in lengths():
        for mask, *_ in at_both_ends(bool, length):
            mask[:] = True
            x = uniform(length, dtype)
            assert_same_bits(fastact.softmax(x, mask=mask), fastact.softmax(x))


@every_dtype
@every_op
def test_special_values_in_every_lane(case, dtype):
    """One stranger in each stretch, which may send its neighbours down another path."""
    strangers = np.concatenate([specials(dtype), cast([-90, 90, -740, 1e5, 1e10], dtype)])
    lanes = 32
    ordinary = uniform(lanes, dtype) if case.domain[0] else abs(uniform(lanes, dtype))
    diagonal = np.eye(lanes, dtype=bool)[:: lanes // effort(lanes)]
    x = np.where(diagonal, strangers[:, None, None], ordinary)
    for backend in each_backend():
        for call in (case, lambda x: case.gradient(np.ones_like(x), x)):
            alone = call(strangers.repeat(lanes))[::lanes, None, None]
            assert_same_bits(call(x), np.where(diagonal, alone, call(ordinary)), backend)


@every_dtype
@every_op
def test_every_layout(case, dtype):
    x = uniform((3, 5, 37), dtype)
    for backend in each_backend():
        expected = case(x)
        for name, arranged in LAYOUTS.items():
            assert_same_bits(case(arranged(x)), expected, f"{backend}, {name}")


@every_dtype
@pytest.mark.parametrize("shape", [(9000,), (1500, 7), (7, 1500), (40, 3, 70)], ids=str)
def test_layouts_larger_than_a_tile(backend, dtype, shape):
    x = uniform(shape, dtype)
    expected = fastact.elu(x)
    for name, arranged in LAYOUTS.items():
        assert_same_bits(fastact.elu(arranged(x)), expected, name)
        if name != "read-only":
            out = arranged(np.zeros_like(x))
            assert_same_bits(fastact.elu(x, out=out).astype(dtype), expected, name)
    assert_same_bits(fastact.elu(np.broadcast_to(x[:1], shape)), expected[:1].repeat(len(x), 0))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_result_that_bypasses_the_cache(backend, dtype):
    x = np.tile(uniform(1001, dtype), (25 << 20) // 1001 // np.dtype(dtype).itemsize)
    memory = np.full(x.size + 2, 9, dtype)
    BY_NAME["relu6"](x, out=memory[1:-1])
    assert np.array_equal(memory[1:-1], x.clip(0, 6))
    assert memory[0] == memory[-1] == 9


@pytest.mark.parametrize("dtype", DTYPES[:2], ids=str)
def test_a_large_16_bit_array_gives_the_bits_of_small_ones(backend, dtype):
    """It goes through a table, on every back end for an op as costly as gelu."""
    every_value = np.arange(2**16, dtype=np.uint16).view(dtype)
    gelu = fastact.get("gelu_tanh")
    x, expected = (np.tile(a, 7)[3:] for a in (every_value, gelu(every_value)))
    for name, arranged in LAYOUTS.items():
        assert_same_bits(gelu(arranged(x)), expected, name)
    assert_same_bits(gelu(np.broadcast_to(x[:9, None], (9, 50_000)))[:, -1], expected[:9])
    assert_same_bits(fastact.gelu(x[1:], "tanh", out=x[:-1], where=np.True_), expected[1:])


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("row", [100, 1000, 5001])
def test_large_fused_results_and_transposes(backend, dtype, row):
    x, bias = np.tile(uniform((7, row), dtype), ((26 << 20) // (28 * row), 1)), uniform(row, dtype)
    expected = fastact.add(x[:7], bias, "relu")
    assert np.all(
        fastact.add(x, bias, "relu").reshape(-1, 7, row).view("u2") == expected.view("u2")
    )
    for part in (x[:600].T, np.asfortranarray(x[:70])):
        assert_same_bits(fastact.neg(part, out=np.empty(part.shape, dtype)), -part)
        assert_same_bits(fastact.add(part, part.copy("C"), "abs"), abs(part + part))


@every_dtype
def test_nan_with_any_payload_stays_nan(backend, dtype):
    infinity = bits(cast([np.inf, -np.inf], dtype))
    payloads = np.array([1, 2 ** (4 * dtype.itemsize - 2), ~infinity[1]], infinity.dtype)
    x = (infinity[:, None] | payloads).view(dtype)
    for case in BY_NAME.values():
        assert_same_bits(case(x), x, case)
        assert_same_bits(case.gradient(1.0, x), x, case)


@pytest.mark.parametrize("narrow", DTYPES[:2], ids=str)
def test_a_nan_whose_payload_is_rounded_away_stays_nan(backend, narrow):
    x = np.uint32([0x7F800001, 0xFF800001, 0x7FFFFFFF, 0xFFFFFFFF]).view(np.float32)
    assert np.isnan(fastact.neg(x, dtype=narrow).astype(np.float32)).all()
