"""Random functions with reductions and row ops, each spelt for NumPy and for torch."""

import random
import warnings
from typing import NamedTuple

import numpy as np

import fastact

SMALL = [(5,), (4, 4), (3, 7), (2, 3, 4), (3, 1, 5), (3, 3, 3), (2, 3, 2, 3), (40, 33), (0, 3), ()]
# Of several boxes, in each way that a pass can be cut.
LARGE = [(20011,), (150, 150), (9001, 3), (3, 9001), (2, 40009), (40, 20, 33), (5, 300, 4, 6)]

# On multiples of 1/4 these round nothing, so their ties are the same in every library.
EXACT = """\
{a} + {b} | {a} - {b} | {a} * {b} | {a} * 1 | -{a} | where({a} > 0, {a}, {b} * 2)
{a}[..., None] | {a}[None] | {a}[:, None] | {a}.squeeze() | {a}.swapaxes(0, -1) | {a}[1:]
{a}.reshape(-1) | {a} * stop_gradient({b})
total({a}, {axes}, {keeps}) | total({a}, {axes}, True) | nansum({a}, {axes}, {keeps})
{a} - total({a}, {axes}, True) | {a} * count_nonzero({b} > 0, {axes}, True)"""
EXTREMES = """\
amax({a}, {axes}, {keeps}) | amin({a}, {axes}, {keeps}) | {a} - amax({a}, {axes}, True)
{b} * argmax({a}, {axis}, {keeps}) | {b} + argmin({a}, {axis}, True)
where(any({a} > 1, {axes}, True), {b}, 0) | {b} * all({a} < 1, {axes}, {keeps})"""
ROUNDED = """\
tanh({a}) | {a} / ({b} * {b} + 1) | exp(-{a} * {a}) | sin({a}) * {b}
mean({a}, {axes}, {keeps}) | {a} - mean({a}, {axes}, True) | nanmean({a}, {axes}, {keeps})
var({a}, {axes}, {keeps}, {ddof}) | {a} / sqrt(var({a}, {axes}, True, 0) + 1)
std({a} + {ramp}, {axes}, {keeps}, {ddof}) | norm({a} + {ramp}, {axes}, {keeps})
softmax({a}, {axis}) | log_softmax({a}, {axis}) | logsumexp({a}, {axis}, {keeps})
layer_norm({a}, {b}) | rms_norm({a}, {b})"""


def choices(text):
    return [one for line in text.splitlines() for one in line.split(" | ")]


def reducing(function):
    return lambda x, axis, keeps, *ddof: function(
        x, axis=axis, keepdims=keeps, **{"ddof": ddof[0]} if ddof else {}
    )


def in_numpy():
    plain = "where tanh exp sin sqrt".split()
    reductions = "nansum amax amin argmax argmin any all count_nonzero mean nanmean var std".split()
    return {
        **{name: getattr(np, name) for name in plain},
        **{name: reducing(getattr(np, name)) for name in reductions},
        "total": reducing(np.sum),
        "norm": reducing(np.linalg.vector_norm),
        "ramp": lambda x: np.sin(np.arange(x.size)).reshape(x.shape).astype(x.dtype) / 9,
        "stop_gradient": fastact.stop_gradient,
        "softmax": fastact.softmax,
        "log_softmax": fastact.log_softmax,
        "logsumexp": lambda x, axis, keeps: fastact.logsumexp(x, axis, keepdims=keeps),
        "layer_norm": lambda x, weight: fastact.layer_norm(x, weight, weight, eps=1),
        "rms_norm": lambda x, weight: fastact.rms_norm(x, weight, eps=1),
    }


def in_torch(torch):
    def reducing(function):
        def reduce(x, axis, keeps, *ddof):
            options = {"correction": ddof[0]} if ddof else {}
            if axis == ():  # which torch takes to mean all
                return function(x[None], dim=0, **options)
            axis = tuple(range(x.ndim)) if axis is None and "arg" not in function.__name__ else axis
            return function(x, dim=axis, keepdim=keeps, **options)

        return reduce

    def scaled(x):
        return x / torch.sqrt((x * x).mean(-1, keepdim=True) + 1)

    plain = "where tanh exp sin sqrt softmax log_softmax logsumexp".split()
    reductions = "nansum amax amin argmax argmin any all mean nanmean var std".split()
    return {
        **{name: getattr(torch, name) for name in plain},
        **{name: reducing(getattr(torch, name)) for name in reductions},
        **dict.fromkeys(("total", "count_nonzero"), reducing(torch.sum)),
        "norm": reducing(torch.linalg.vector_norm),
        "ramp": lambda x: torch.sin(torch.arange(x.numel()).double()).reshape(x.shape) / 9,
        "stop_gradient": torch.detach,
        "layer_norm": lambda x, weight: scaled(x - x.mean(-1, keepdim=True)) * weight + weight,
        "rms_norm": lambda x, weight: scaled(x) * weight,
    }


class Case(NamedTuple):
    source: str
    arrays: list

    def body(self, names):
        exec(self.source, names)
        return names["body"]


def draw_arrays(rng, shape):
    values, has_ties, has_nans = (
        np.random.default_rng(rng.getrandbits(32)),
        *rng.choices([0, 0, 1], k=2),
    )
    arrays = []
    for k in range(3):
        own = [n if not k or rng.random() < 0.7 else 1 for n in shape][k and rng.random() < 0.3 :]
        x = values.integers(-6, 7, own) / 4 if has_ties else values.uniform(-1.5, 1.5, own)
        x = np.array(x, order=rng.choice("CCF"))
        if has_nans and x.size and rng.random() < 0.5:
            x.flat[rng.randrange(x.size)] = np.nan
        arrays.append(x)
    return arrays, has_ties


def has_near_ties(x):
    """With each other, or with a number that a template compares to."""
    return np.any(
        np.diff(np.sort(np.append(x, [0, 1]))) < 1e-11 * (1 + np.nanmax(abs(x), initial=0))
    )


def may_be_huge(a, b, line):
    if np.size(a) * np.size(b) < 1e5:
        return False
    return np.broadcast(a, b).size > 1e5 or "False" in line


def draw_case(seed):
    rng = random.Random(seed)
    arrays, has_ties = draw_arrays(rng, rng.choice(LARGE if rng.random() < 0.3 else SMALL))
    values, lines = dict(zip("xyz", arrays, strict=True)), []
    exact, functions = set(values) if has_ties else set(), in_numpy()
    for k in range(rng.choice([2, 4, 8, 16])):
        kind = rng.choice([EXACT, EXACT, EXTREMES, ROUNDED, ROUNDED])
        template = rng.choice(choices(kind))
        a, b = (rng.choice([*values][-3:] if rng.random() < 0.6 else [*values]) for _ in "ab")
        ndim = np.ndim(values[a])
        axes = rng.choice([None, tuple(rng.sample(range(-ndim, 0), rng.randint(0, ndim))), 0, -1])
        axis = rng.randrange(ndim) if ndim else None
        compares = kind is EXTREMES or " > " in template
        if compares and any(v not in exact and has_near_ties(values[v]) for v in (a, b)):
            continue
        if not ndim and ("{ax" in template or "_norm" in template):
            continue
        line = template.format(
            a=a, b=b, axes=axes, axis=axis, keeps=rng.random() < 0.5, ddof=k % 2, ramp=f"ramp({a})"
        )
        try:
            if "{b}" in template and may_be_huge(values[a], values[b], line):
                continue
            with warnings.catch_warnings(action="ignore"):
                result = eval(line, functions, values)
        except (ValueError, IndexError, TypeError):
            continue
        if np.size(result) > 1e5 or np.any(abs(result) > 1e5):
            continue
        values[f"v{k}"] = result
        lines.append(f"v{k} = {line}")
        if kind is not ROUNDED and exact.issuperset([a, b]) and np.all(~(result * 256 % 1 > 0)):
            exact.add(f"v{k}")
    results = ", ".join(
        dict.fromkeys([[*values][-1], *rng.choices([*values], k=rng.randint(0, 2))])
    )
    return Case("\n    ".join(["def body(x, y, z):", *lines, f"return {results},"]), arrays)
