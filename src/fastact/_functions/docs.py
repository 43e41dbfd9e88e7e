"""The docstring paragraphs that many functions share."""

import inspect
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

# The arguments that belong to a call, not to an op. "$call" stands for those that it takes.
KEYWORDS = {
    "out": """\
out : ndarray or torch.Tensor, optional
    Where to write the result. It may be an input, or overlap one in any way.""",
    "where": """\
where : array_like of bool, optional
    The entries to compute. `out` is then required, and keeps the others.""",
    "dtype": """\
dtype : {float16, bfloat16, float32, float64}, optional
    The result's dtype. The op computes in the wider of this and the input's, and rounds once.""",
}
RETURNS = """
Returns
-------
ndarray
    `out` if given. Otherwise a new array, a scalar for a scalar, or the input's own container."""
PARAGRAPHS = {
    "$x": """\
Parameters
----------
x : array_like
    Real values. The four float dtypes are kept; integers, bools and lists become float64.""",
    "$activation": """\
activation : str, function or Activation, optional
    Any one-array elementwise op, or a fused function of one array.""",
    "$pair": """\
Parameters
----------
x, y : array_like
    The operands, which promote as in `numpy.add`. Integers and bools alone give float64.
activation : str, function or Activation, optional
    Any one-array elementwise op, or a fused function of one array. It is applied to the result in
    the same pass over memory.
axis : int, optional
    The axis of `x` on which the first dimension of `y` lies, as in Paddle. By default they
    broadcast as in NumPy.""",
    "$operands": """\
Parameters
----------
x, y : array_like
    The operands, which broadcast and promote as in `numpy.multiply`.""",
    "$gate": """\
Parameters
----------
gate, value : array_like
    The operands, which broadcast and promote as in `numpy.multiply`.""",
    "$axes": """\
axis : int, tuple of int or None, optional
    The axes that make up a row; None means all, and ``(1, ...)`` all from axis 1 on.""",
    "$logits": """\
scale : float, optional
    A finite, positive factor for `x`.
mask : array_like of bool or float, optional
    Broadcasts to `x`, and is never expanded. Floats are added to ``x * scale``; of booleans,
    True means keep. An entry masked by False or -inf is ignored, whatever `x` holds there.
    Integers are refused as ambiguous, and so are floats that are a mixture of 0s and 1s.""",
}


def filled_in(docstring: str | None, keywords: Sequence[str] = ()) -> str:
    paragraphs = PARAGRAPHS | {"$call": "\n".join([*(KEYWORDS[k] for k in keywords), RETURNS])}
    lines = inspect.cleandoc(docstring or "").splitlines()
    return "\n".join(paragraphs.get(line, line) for line in lines)


def public(thing: T) -> T:
    """Give it the one module name that pickles may rely on."""
    thing.__module__ = "fastact"
    return thing
