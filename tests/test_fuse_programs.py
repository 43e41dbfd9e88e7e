"""Random programs through `fuse`: the bits of the separate calls, and torch's gradients."""

import random

import numpy as np
import pytest
from precision import BFLOAT16, FLOAT16, FLOAT32, FLOAT64
from random_programs import as_fused, in_torch, random_program, step_by_step
from support import LAYOUTS, assert_same_bits, cast, effort, specials, uniform

import fastact

SHAPES = [(3,), (70,), (5, 67), (3, 2, 257), (2500,), (9, 1000), (130, 3)]


def random_inputs(rng, count, shape, dtype, awkward=True):
    """The first has the whole shape, and the others may broadcast."""
    for k in range(count):
        own = [n if not k or rng.random() < 0.8 else 1 for n in shape]
        x = uniform(
            own[rng.randrange(len(own)) if k and rng.random() < 0.2 else 0 :],
            dtype,
            2,
            rng.randrange(2**32),
        )
        if awkward and x.size > 50:
            x.flat[rng.sample(range(x.size), 14)] = specials(dtype)
        yield LAYOUTS[rng.choice(list(LAYOUTS)[:-1])](x) if awkward and rng.random() < 0.2 else x


def check(rng, program, shape, dtype):
    inputs = list(random_inputs(rng, program.input_count, shape, dtype))
    computing = FLOAT64 if dtype == FLOAT64 else FLOAT32
    expected = [
        cast(y, dtype) for y in step_by_step(program, [x.astype(computing) for x in inputs])
    ]
    fused = as_fused(program)
    assert_same_bits(fused(*inputs), expected, program)

    # Now each result goes to a new array or to an input, which may be reversed.
    whole = [x for x in inputs if x.shape == shape]
    rng.shuffle(whole)
    outs = [whole.pop() if whole and rng.random() < 0.7 else None for _ in expected]
    outs = tuple(out[::-1] if out is not None and rng.random() < 0.1 else out for out in outs)
    results = fused(*inputs, out=outs)
    assert all(out is None or out is result for out, result in zip(outs, results, strict=True))
    assert_same_bits([result.astype(dtype) for result in results], expected, program)


@pytest.mark.parametrize("seed", range(6))
def test_the_bits_are_those_of_the_separate_calls(backend, seed):
    rng = random.Random(seed)
    for _ in range(effort(80)):
        sizes = rng.randint(1, 5), rng.choice([1, 2, 3, 6, 12, 40]), rng.choice([1, 1, 2, 4])
        dtype = rng.choice([FLOAT32, FLOAT32, FLOAT64, FLOAT64, FLOAT16, BFLOAT16])
        check(rng, random_program(rng, *sizes), rng.choice(SHAPES), dtype)


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("seed", range(2))
def test_on_any_number_of_threads(backend, threads, seed):
    fastact.set_num_threads(threads)
    rng = random.Random(seed)
    for shape in [(effort(1_000_000) + 99_999,), (301, 500)]:
        check(rng, random_program(rng, 3, 12, 3), shape, rng.choice([FLOAT32, FLOAT64]))


@pytest.mark.parametrize(("inputs", "results"), [(1, 31), (31, 1), (16, 16)])
def test_at_the_limits(backend, inputs, results):
    rng = random.Random(inputs)
    program = random_program(rng, inputs, 1024, results)
    everything = rng.sample(range(inputs, inputs + 1024), results)
    arithmetic = [k for k in everything if program.steps[k - inputs][0] in ("add", "multiply")]
    check(
        rng, program._replace(results=[*arithmetic, *program.results][:results]), (3, 300), FLOAT32
    )


def test_a_thousand_values_alive_at_once(backend):
    def body(x):
        terms = [np.sin(x * k) for k in range(2, 342)]
        return sum(reversed(terms[1:]), terms[0])

    x = uniform(1000, FLOAT64)
    np.testing.assert_allclose(fastact.fuse(body)(x), body(x), 0, 1e-12)
    slope = sum(k * np.cos(x * k) for k in range(2, 342))
    np.testing.assert_allclose(fastact.fuse(body).grad(1.0, x), slope, 0, 1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_the_gradients_are_torchs(backend, seed):
    torch, rng = pytest.importorskip("torch"), random.Random(seed)
    for round in range(effort(30)):
        sizes = (
            rng.randint(1, 4),
            rng.choice([2, 5, 12, 30]) if round else 300,
            rng.choice([1, 1, 3]),
        )
        program, shape = random_program(rng, *sizes, differentiable=True), rng.choice(SHAPES)
        inputs = list(random_inputs(rng, program.input_count, shape, FLOAT64, awkward=False))
        dys = tuple(uniform(shape, FLOAT64, seed=k) for k in range(len(program.results)))
        tensors = [torch.tensor(x, requires_grad=True) for x in inputs]
        loss = sum(
            (y * torch.tensor(dy)).sum()
            for y, dy in zip(in_torch(torch, program, tensors), dys, strict=True)
        )
        expected = torch.autograd.grad(loss, tensors, materialize_grads=True)
        gradients = as_fused(program).grad(dys, *inputs)
        for got, wanted in zip(
            gradients if len(inputs) > 1 else [gradients], expected, strict=True
        ):
            scale = 1 + wanted.abs().max().item()
            np.testing.assert_allclose(
                got, wanted, 1e-9, 1e-11 * scale, False, str(program), strict=True
            )


@pytest.mark.parametrize("seed", range(3))
def test_no_gradient_depends_on_the_threads_the_layout_or_out(backend, seed):
    """This needs no torch, so the sanitizers see the gradients too."""
    rng, shape = random.Random(seed), (effort(1000), 260)
    for _ in range(3):
        fused = as_fused(random_program(rng, 4, 20, 1, differentiable=True))
        inputs, dy = list(random_inputs(rng, 4, shape, FLOAT32, awkward=False)), (uniform(shape),)
        fastact.set_num_threads(1)
        expected = fused.grad(dy, *inputs)
        fastact.set_num_threads(5)
        arranged = [LAYOUTS[rng.choice(list(LAYOUTS))](x) for x in inputs]
        for gradients in (fused.grad(dy, *arranged), fused.grad(dy, *inputs, out=tuple(inputs))):
            for got, wanted in zip(gradients, expected, strict=True):
                assert_same_bits(got, wanted)
