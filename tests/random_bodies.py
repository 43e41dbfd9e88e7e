"""Random functions of arrays, as source text, with all that NumPy code does besides arithmetic.

A body is drawn a statement at a time while it runs on plain arrays, so most statements make sense.
Its arithmetic is what IEEE 754 rounds exactly, so fused or not, it must give the very same values.
"""

import random
import warnings
from typing import NamedTuple

import numpy as np

DTYPES = ["f4"] * 5 + ["f8"] * 5 + ["?", "i1", "u1", "i2", "i4", "i8", "u8", ">f4"]
NUMBERS = "0 1 2 -3 0.5 0.1 -0.0 4.0 1e30 -9999.9 True np.float32(0.3) np.float64(0.7) np.int64(2)"
NUMBERS += " np.inf np.nan np.array(1.5) 2**60 300"
# Adding 0 hides the sign that NumPy leaves open for the larger of two zeros.
STEPS = """\
{a} + {x} | {x} - {a} | {a} * {x} | {x} * {a} + {b} | {a} / {x} | {x} / {a} | -{a} | abs({a}) | +{a}
{a} ** 2 | {a} ** -1 | np.sqrt({a}) | np.floor({a}) | np.square({a}) | np.round({a})
np.maximum({a}, {x}) + 0 | np.minimum({x}, {a}) + 0 | np.clip({a}, {n}, {x}) + 0
{a}.clip({n}) + 0 | ({a} > 0) + ({b} > 1) | {a} & {b}
{a} < {x} | {x} <= {a} | {a} == {x} | {a} != {x} | {a} > {x} | np.isnan({a}) | np.isfinite({a})
({a} > 0) & ({b} < 1) | ~({a} > {x}) | ({a} > 0) ^ ({b} > 0) | np.logical_or({a}, {x})
np.where({a} > {n}, {x}, {y}) | np.where({a}, {x}, {y}) | np.logical_not({a})
{a}.astype({d}) | {a}.astype({d}, copy=False) | {a}.copy() | np.copy({a}) | {a} + [1, 2, 3]
np.zeros_like({a}) | np.ones_like({a}, {d}) | np.full_like({a}, {n})
np.add({a}, {x}, dtype={d}) | {a} % {x} | {x} // {a} | np.fmod({a}, {x}) | np.fmax({a}, {x}) + 0
np.fmin({x}, {a}) + 0 | np.heaviside({a}, {x}) | np.signbit({a}) & ({a} == {a})
np.radians({a}) | np.round({a}, 1) | np.round({a}, -1) | np.nan_to_num({a}) | np.isclose({a}, {x})
np.select([{a} > 0, {b} < 1], [{x}, {y}], {n}) | np.polyval([2, {n}], {a}) | np.copysign({a}, -2)"""
# Signs add up exactly, in any order.
REDUCTIONS = """\
{a}.max({r}) + 0 | np.min({a}, {r}) + 0 | {a}.argmax({r}) | np.argmin({a}, {r})
{a}.any({r}) | np.all({a} > {n}, {r}) | np.count_nonzero({a}, {r}) | np.isnan({a}).sum({r})
np.sign({a}).sum({r}) + 0 | np.mean(np.sign({a}), {r}) + 0 | np.nansum(np.sign({a}), {r}) + 0
np.nanmean({a} > 0, {r}) | np.sign({a}).sum({r}, dtype={d}) + 0 | np.maximum.reduce({a}, {r}) + 0
{a} - ({a}.max({r}) + 0) | np.linalg.norm(np.sign({a}), 1, {r})
np.ptp({a}, {r}) + 0"""
AXES = ["None", "0", "-1", "1", "(0, -1)", "()", "None, keepdims=True", "-1, keepdims=True"]
VIEWS = """\
{a} | {a}[{i}] | {a}[{i}] | {a}[{i}, {i}] | {a}.T | {a}[None] | {a}[..., None] | {a}.reshape(-1)
{a}.ravel() | {a}.flatten() | np.squeeze({a}) | np.flip({a}) | [*{a}][-1] | {a}.swapaxes(0, -1)
{a}.T.reshape(-1) | {a}.T.ravel() | {a}[::-1].reshape(-1)
{a}.reshape({a}.shape[::-1]) | {a}.real | {a}.view() | np.broadcast_to({a}, (2, *{a}.shape))
np.atleast_1d({a}) | np.atleast_2d({a}) | np.moveaxis({a}, 0, -1) | ({a} * 2).T | (-{a})[..., ::-1]
np.broadcast_arrays({a}, {x})[0] * 1 | ({a} + {x}).T.copy() | np.flip({a} - {b}, 0)[None].T"""
HANDOVERS = """\
np.asarray({a}) | np.array({a}) | np.sort({a}) + 0 | {a}[{a} > 0] | np.cumsum({a}, 0) | {a} % 3
{a} if np.any({b} > 1) else {b} | np.stack([{a}, {b}]) | np.atleast_3d({a}) | {a} // 2
np.diagonal({a}) | np.asarray(memoryview({a}[...]))
np.ma.array({a}).data | np.array({a}.tolist())
np.array([len({a}), {a}.size, {a}.ndim, isinstance({a}, np.ndarray)])"""
WRITES = """\
{a} += {x} | {a} *= {x} | {a} -= {b} * {n} | {a} /= {x} | {a}[...] = {x} | {a}[{i}] = {x}
{a}[{i}] += {x} | {a}[1:] = {a}[:-1] | {a}[1:] += {a}[:-1] | {a}[:] = {a}[::-1] | {a}[{a} < 0] = {n}
np.multiply({b}, {x}, out={a}) | np.less({b}, {x}, out={a}) | np.negative({b}, {a}) | {a} &= {b} > 0
np.add({b}, {x}, out={a}, where={b} > 0) | {a}.fill({n}) | np.copyto({a}, {x}) | {a} %= 2
{a}[...], {b}[...] = {b} + 1, {a} * 2 | np.isnan({b}, out={a}) | {a}.flat[0] = {n}
({b} > 0).sum({r}, out={a})"""
INDICES = [":", "1:", ":-1", "::2", "::-1", "0", "-1", "...", "None", ":1", ":0", "1"]


def choices(text):
    return [one for line in text.splitlines() for one in line.split(" | ")]


KINDS = [choices(STEPS)] * 6 + [choices(REDUCTIONS), choices(VIEWS)] * 2 + [choices(HANDOVERS)]
KINDS += [choices(WRITES)] * 3


def draw_arrays(seed):
    """The arguments, the captured arrays, and the buffers that hold them all."""
    rng, values = random.Random(seed), np.random.default_rng(seed)
    shape = rng.choice([(3,), (3,), (70,), (3, 3), (4, 3), (2, 3, 3), (9, 40), (0, 3), ()])
    shape = (400, 400) if rng.random() < 0.003 else shape
    buffers = []

    def fresh():
        own = [n if rng.random() < 0.85 else 1 for n in shape][rng.random() < 0.15 :]
        numbers = values.integers(-6, 7, own) / rng.choice([1, 2, 3])
        dtype = np.dtype(rng.choice(DTYPES))
        array = np.array(
            abs(numbers) if dtype.kind == "u" else numbers, dtype, order=rng.choice("CCCF")
        )
        buffers.append(array)
        return array

    arguments = []
    for _ in range(rng.randint(1, 4)):
        if arguments and rng.random() < 0.3:
            other = rng.choice(arguments)
            views = [other, other[...], other.T, *([other[::-1], other[:1]] if other.ndim else [])]
            arguments.append(rng.choice(views))
        else:
            arguments.append(fresh())
    if rng.random() < 0.1:
        arguments[0] = arguments[0].view()
        arguments[0].flags.writeable = False
    return arguments, {f"g{k}": fresh() for k in range(rng.randint(0, 2))}, buffers


class Body(NamedTuple):
    seed: int
    source: str

    def run(self, decorate):
        """Returns what it returned or raised, and all the memory that it could reach."""
        arguments, captured, buffers = draw_arrays(self.seed)
        names = {"np": np, "kept": [], **captured}
        exec(self.source, names)
        with warnings.catch_warnings(action="ignore"):
            try:
                outcome = decorate(names["body"])(*arguments)
            except Exception as error:
                outcome = error
        return outcome, [*buffers, *names["kept"]]


def is_exact(statement, names):
    """Runs it. False if NumPy leaves the result open, or fastact rounds it in its own way."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        exec(statement, names)
    if any("in cast" in str(warning.message) for warning in caught):
        return False
    return not any(getattr(value, "dtype", None) == np.float16 for value in names.values())


def may_wrap(template, parts, names):
    """Whether it casts a float to an integer type that cannot hold it."""
    a, b, x = (np.asarray(eval(parts[key], names)) for key in "abx")
    if "astype" in template:
        source, dtype = a, np.dtype(eval(parts["d"]))
    elif "], " in template:
        return not (a.dtype.kind == b.dtype.kind == "f")
    else:
        source, dtype = x if " = " in template else np.array(0), a.dtype
    return (
        source.dtype.kind == "f"
        and dtype.kind in "iu"
        and not np.all((source >= 0) & (source < 99))
    )


def draw_body(seed):
    rng = random.Random(seed)
    arguments, captured, _ = draw_arrays(seed)
    parameters = [f"a{k}" for k in range(len(arguments))]
    names = {"np": np, **captured, **dict(zip(parameters, arguments, strict=True))}
    variables, lines = [*captured, *parameters], []

    def variable():
        return rng.choice(variables[-3:] if rng.random() < 0.5 else variables)

    def operand():
        return variable() if rng.random() < 0.6 else rng.choice(NUMBERS.split())

    for k in range(rng.choice([1, 3, 6, 12, 30])):
        kind = rng.choice(KINDS)
        template = rng.choice(kind)
        parts = {"a": variable(), "b": variable(), "x": operand(), "y": operand()}
        parts |= {
            "n": rng.choice(NUMBERS.split()),
            "d": repr(rng.choice(DTYPES)),
            "i": rng.choice(INDICES),
            "r": rng.choice(AXES),
        }
        is_write = kind is KINDS[-1]
        statement = template.format(**parts) if is_write else f"v{k} = {template.format(**parts)}"
        with np.errstate(all="ignore"):
            if may_wrap(template, parts, names):
                continue
        try:
            if not is_exact(statement, names):
                break
        except Exception as error:
            if "with a sequence" in str(error):  # for an ndarray of integers, fuse has a TypeError
                continue
            if rng.random() < 0.1:
                lines.append(statement)
                break
            lines.append(f"try: {statement}\n    except Exception as e: kept.append(type(e))")
            continue
        lines.append(statement)
        variables += [] if is_write else [f"v{k}"]
        if rng.random() < 0.03:
            lines.append(f"kept.append({variable()})")
    results = ", ".join(variable() for _ in range(rng.randint(1, 3)))
    lines = [f"global {', '.join(captured)}"] * bool(captured) + lines + [f"return {results},"]
    return Body(seed, "\n    ".join([f"def body({', '.join(parameters)}):", *lines]))
