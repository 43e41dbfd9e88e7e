"""Random elementwise programs, and three ways to run one: fused, step by step, and in torch."""

import operator
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

import fastact

BINARY = "add subtract multiply divide maximum minimum power".split()
CHEAP = "neg abs square sqrt relu".split()
SMOOTH = "tanh sigmoid sin cos atan erf silu gelu softsign elu exp".split()
OTHERS = "log log1p floor sign reciprocal mish hard_swish relu6".split()
COMPARISONS = "lt le gt ge eq ne".split()
CONSTANTS = [0.0, -0.0, 1.0, 2.0, 3.0, -1.0, 0.5, 0.1, -2.7, 4.0, 1e-3]


class Program(NamedTuple):
    """Values are numbered: the inputs, then the steps. A float among the sources is a constant."""

    input_count: int
    steps: list
    results: list


def random_program(rng, input_count, step_count, result_count, differentiable=False):
    """A differentiable one stays finite, and has no kinks but by chance."""
    numbers, conditions, steps = list(range(input_count)), [], []

    def add(name, *sources):
        steps.append((name, sources))
        return input_count + len(steps) - 1

    def value():
        """Mostly a recent one, which makes chains; else any, which makes shared values."""
        return (
            numbers[-1 - min(int(rng.expovariate(0.8)), len(numbers) - 1)]
            if rng.random() < 0.7
            else rng.choice(numbers)
        )

    def operands():
        pair = [
            value(),
            rng.choice(CONSTANTS[2:] if differentiable else CONSTANTS)
            if rng.random() < 0.4
            else value(),
        ]
        return rng.sample(pair, 2)

    while len(steps) < step_count:
        roll, room = rng.random(), step_count - len(steps)
        if roll < 0.08:
            # Every dtype holds these constants, so it makes no difference that they are rounded.
            name = rng.choice(COMPARISONS[:4] if differentiable else COMPARISONS)
            exact = (round(x * 8) / 8 if isinstance(x, float) else x for x in operands())
            conditions.append(add(name, *exact))
        elif roll < 0.11 and conditions:
            name = rng.choice(["and_", "or_", "invert"])
            conditions.append(add(name, *rng.choices(conditions, k=1 if name == "invert" else 2)))
        elif roll < 0.2 and conditions:
            numbers.append(add("where", rng.choice(conditions), *operands()))
        elif roll < 0.23 and conditions:
            numbers.append(add("multiply", value(), rng.choice(conditions)))
        elif roll < 0.3 and differentiable and room > 3:
            bounded = add("tanh", value())
            positive = add("add", add("square", value()), 0.5)
            choices = [("divide", bounded, positive), ("power", positive, bounded)]
            choices += [("power", bounded, 3.0), ("sqrt", positive), ("log", positive)]
            numbers.append(add(*rng.choice(choices)))
        elif roll < 0.7:
            numbers.append(
                add(
                    rng.choice(
                        BINARY[:3] * 3 + BINARY[4:6] if differentiable else BINARY[:4] * 4 + BINARY
                    ),
                    *operands(),
                )
            )
        else:
            numbers.append(
                add(
                    rng.choice(
                        SMOOTH[:-1] + CHEAP[:2] if differentiable else CHEAP * 3 + SMOOTH + OTHERS
                    ),
                    value(),
                )
            )
    return Program(input_count, steps, [numbers[-1], *(value() for _ in range(result_count - 1))])


def run(program, library, inputs):
    values = list(inputs)
    for name, sources in program.steps:
        given = [source if isinstance(source, float) else values[source] for source in sources]
        function = getattr(library, name, None) or getattr(operator, name)
        values.append(function(*given))
    return tuple(values[k] for k in program.results)


def as_fused(program):
    """Written as a user would, with operators and NumPy's functions where there are any."""
    library = SimpleNamespace(
        **{name: getattr(fastact, name) for name in CHEAP + SMOOTH + OTHERS}
        | {name: getattr(np, name) for name in "maximum minimum where tanh exp sqrt".split()},
        subtract=operator.sub,
        multiply=operator.mul,
        divide=operator.truediv,
        power=operator.pow,
    )

    def body(*inputs):
        """Every result has the shape and dtype of the first input."""
        results = tuple(np.empty_like(inputs[0], inputs[0].dtype.type) for _ in program.results)
        for result, value in zip(results, run(program, library, inputs), strict=True):
            result[...] = value
        return results

    return fastact.fuse(body, strict=True)


def step_by_step(program, inputs):
    """Each step is a call of its own: NumPy compares and chooses, and fastact computes."""
    dtype = inputs[0].dtype
    library = SimpleNamespace(
        **{name: getattr(fastact, name) for name in BINARY[:-1] + CHEAP + SMOOTH + OTHERS},
        power=lambda x, y: (
            fastact.sqrt(x) if type(y) is float and y == 0.5 else fastact.power(x, y)
        ),
        where=lambda condition, *branches: np.where(
            condition, *(np.asarray(b, dtype) for b in branches)
        ),
    )
    with np.errstate(all="ignore"):
        results = run(program, library, inputs)
    shape = np.broadcast_shapes(*(x.shape for x in inputs))
    return [np.broadcast_to(result, shape) for result in results]


def in_torch(torch, program, tensors):
    def on_tensors(function):
        return lambda *given: function(
            *(torch.tensor(g, dtype=torch.float64) if isinstance(g, float) else g for g in given)
        )

    functional = torch.nn.functional
    library = SimpleNamespace(
        **{
            name: on_tensors(getattr(torch, name, None) or getattr(functional, name))
            for name in [*BINARY[:-1], *CHEAP, *SMOOTH, "log", "where"]
        },
        power=on_tensors(torch.pow),
    )
    shape = torch.broadcast_shapes(*(t.shape for t in tensors))
    return [result.broadcast_to(shape) for result in run(program, library, tensors)]
