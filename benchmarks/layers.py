"""Row ops, ops with an activation, gradients, views and the rest, in float32 beside torch and JAX.

`python benchmarks/layers.py softmax` runs just the rows whose names hold that word.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import timing
import torch
from peers import aten, jitted

import fastact
from fastact import grad

F = torch.nn.functional


class Layer(NamedTuple):
    """Each function takes the arrays, and the first two take out= as well."""

    name: str
    arrays: tuple[Any, ...]
    ours: Callable[..., Any]
    with_torch: Callable[..., Any]
    with_jax: Callable[..., Any] | None = None


def values(*shape: int) -> Any:
    return np.random.default_rng(shape).uniform(-4, 4, shape).astype(np.float32)


def allocating(function: Callable[..., Any]) -> Callable[..., Any]:
    """For where there is no out=, or it only adds a copy."""
    return lambda *arrays, out: function(*arrays)


def softmax_along(name: str, x: Any, axis: int) -> Layer:
    theirs = partial(aten._softmax.out, dim=axis, half_to_float=False)
    return Layer(
        name, (x,), partial(fastact.softmax, axis=axis), theirs, partial(jax.nn.softmax, axis=axis)
    )


def row_ops() -> Iterator[Layer]:
    x, row = values(1302, 768), values(768)
    yield softmax_along("softmax, rows of 7", values(142_857, 7), -1)
    yield softmax_along("softmax, rows of 100", values(10_000, 100), -1)
    yield softmax_along("softmax, rows of 50,257", values(20, 50_257), -1)
    yield softmax_along("softmax, axis 1 of NCHW", values(4, 21, 112, 112), 1)
    yield Layer(
        "softmax with scale and mask",
        (values(8, 8, 128, 128), np.where(values(8, 1, 1, 128) > 2, -np.inf, 0).astype("f4")),
        lambda x, mask, out: fastact.softmax(x, scale=0.125, mask=mask, out=out),
        lambda x, mask, out: aten._softmax.out(
            torch.add(mask, x, alpha=0.125, out=out), -1, False, out=out
        ),
        lambda x, mask: jax.nn.softmax(x * 0.125 + mask),
    )
    yield Layer(
        "logsumexp",
        (x,),
        allocating(fastact.logsumexp),
        allocating(partial(torch.logsumexp, dim=-1)),
        partial(jax.nn.logsumexp, axis=-1),
    )
    yield Layer(
        "layer_norm",
        (x, row, row),
        fastact.layer_norm,
        lambda x, w, b, out: F.layer_norm(x, (768,), w, b),
        lambda x, w, b: jax.nn.standardize(x) * w + b,
    )
    yield Layer(
        "rms_norm",
        (x, row),
        fastact.rms_norm,
        lambda x, w, out: F.rms_norm(x, (768,), w),
        lambda x, w: x * jax.lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-6) * w,
    )


def fused_ops() -> Iterator[Layer]:
    x, y, bias = *values(2, 1302, 768), values(768)
    yield Layer(
        "prelu on NCHW",
        (values(5, 64, 56, 56), values(64)),
        fastact.prelu,
        allocating(F.prelu),
        lambda x, w: jnp.where(x > 0, x, x * w[:, None, None]),
    )
    yield Layer(
        "add a bias, relu",
        (x, bias),
        partial(fastact.add, activation="relu"),
        lambda x, b, out: torch.add(x, b, out=out).relu_(),
        lambda x, b: jax.nn.relu(x + b),
    )
    yield Layer(
        "add a bias, gelu",
        (x, bias),
        partial(fastact.add, activation="gelu"),
        lambda x, b, out: aten.gelu_(torch.add(x, b, out=out)),
        lambda x, b: jax.nn.gelu(x + b, approximate=False),
    )
    yield Layer(
        "swiglu",
        (x, y),
        fastact.swiglu,
        lambda g, v, out: aten.silu.out(g, out=out).mul_(v),
        lambda g, v: jax.nn.silu(g) * v,
    )
    yield Layer(
        "glu", (values(1302, 1536),), allocating(fastact.glu), allocating(F.glu), jax.nn.glu
    )


def gradients() -> Iterator[Layer]:
    """Where torch works from the result, so do we."""
    dy, x = values(2, 1302, 768)
    for op, extra in {
        "gelu": (),
        "silu": (),
        "softplus": (1, 20),
        "leaky_relu": (0.01, False),
        "threshold": (0,),
    }.items():
        theirs = getattr(aten, f"{op}_backward").grad_input
        op = op.replace("threshold", "relu")
        yield Layer(
            f"gradient of {op}",
            (dy, x),
            getattr(grad, op),
            lambda dy, x, out, f=theirs, e=extra: f(dy, x, *e, grad_input=out),
        )
    for op in ("sigmoid", "tanh", "softmax"):
        act = fastact.get(op)
        theirs = (
            (lambda dy, y, out: aten._softmax_backward_data.out(dy, y, -1, y.dtype, grad_input=out))
            if op == "softmax"
            else lambda dy, y, out, op=op: getattr(aten, f"{op}_backward").grad_input(
                dy, y, grad_input=out
            )
        )
        yield Layer(
            f"gradient of {op}, from y",
            (dy, act(x)),
            lambda dy, y, out, act=act: act.backward(dy, y=y, out=out),
            theirs,
        )

    def bias_and_relu(dy: Any, x: Any, bias: Any, out: Any) -> Any:
        dx = aten.threshold_backward(dy, x + bias, 0)
        return dx, dx.sum(0)

    def prelu(dy: Any, x: Any, weight: Any, out: Any) -> Any:
        dx, terms = aten._prelu_kernel_backward(dy, x, weight[:, None, None])
        return dx, terms.sum((0, 2, 3))

    yield Layer(
        "gradients of add a bias, relu",
        (dy, x, values(768)),
        allocating(partial(grad.add, activation="relu")),
        bias_and_relu,
    )
    yield Layer(
        "gradients of prelu", (*values(2, 5, 64, 56, 56), values(64)), allocating(grad.prelu), prelu
    )


def views() -> Iterator[Layer]:
    arrays = {
        "every other element": values(1302, 1536)[:, ::2],
        "half of each row": values(1302, 1536)[:, :768],
        "3 of 4 channels": values(333_333, 4)[:, :3],
        "a transpose": values(1000, 1000).T,
    }
    for name, x in arrays.items():
        yield Layer(f"relu on {name}", (x,), fastact.relu, partial(torch.clamp_min, min=0))
        yield Layer(f"gelu on {name}", (x,), fastact.gelu, aten.gelu.out)


def other_ops() -> Iterator[Layer]:
    x = values(1302, 768)
    domains = {"log2": abs(x), "log10": abs(x), "acos": x / 4}
    for op in "expm1 log2 log10 erfc cos acos cosh abs sign round square".split():
        yield Layer(op, (domains.get(op, x),), getattr(fastact, op), getattr(torch, op))
    for op in "log_sigmoid selu celu softsign tanh_shrink hard_shrink soft_shrink".split():
        yield Layer(op, (x,), getattr(fastact, op), allocating(getattr(F, op.replace("_", ""))))


def last_result(run: Callable[[], Any]) -> Any:
    result = run()
    return np.asarray(result[-1] if isinstance(result, tuple) else result).copy()


def measure(layer: Layer) -> dict[str, float]:
    """Nanoseconds per element of the first array, having checked that the two agree."""
    out = np.empty(layer.arrays[0].shape, np.float32)
    tensors = [torch.from_numpy(array) for array in (*layer.arrays, out)]
    runs = {
        "fastact": partial(layer.ours, *layer.arrays, out=out),
        "torch": partial(layer.with_torch, *tensors[:-1], out=tensors[-1]),
    }
    ours, theirs = (last_result(run) for run in runs.values())
    np.testing.assert_allclose(ours, theirs, 1e-3, 1e-3, err_msg=layer.name)
    if layer.with_jax:
        runs["JAX"] = jitted(layer.with_jax, *layer.arrays)
    return {name: seconds * 1e9 / out.size for name, seconds in timing.race(runs).items()}


def layers() -> list[Layer]:
    return [*row_ops(), *fused_ops(), *gradients(), *views(), *other_ops()]


if __name__ == "__main__":
    for layer in layers():
        if any(word in layer.name for word in sys.argv[1:] or [""]):
            times = measure(layer)
            cells = "  ".join(f"{name} {ns:.3f}" for name, ns in times.items())
            print(f"{layer.name:34}{times['torch'] / times['fastact']:6.2f}x  {cells}", flush=True)
