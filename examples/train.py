"""A transformer block learns to reverse a sequence, with NumPy for the matrix products and fastact
for everything else. Then a step is timed beside the same step in plain NumPy."""

import math
import time
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

import fastact
from fastact import grad

TOKENS, LENGTH, BATCH = 64, 32, 32
WIDTH, HEADS, HIDDEN = 128, 4, 512
STEPS, RATE = 60, 3e-3
SCALE = (WIDTH // HEADS) ** -0.5
SHAPES = {
    "embed": (TOKENS + LENGTH, WIDTH),
    "qkv": (WIDTH, 3 * WIDTH),
    "mix": (WIDTH, WIDTH),
    "up": (WIDTH, HIDDEN),
    "up_bias": (HIDDEN,),
    "down": (HIDDEN, WIDTH),
    "head": (WIDTH, TOKENS),
    **{f"{kind}{k}": (WIDTH,) for k in (1, 2, 3) for kind in ("gain", "shift")},
}

Array: TypeAlias = NDArray[Any]
# A layer's result, and its backward pass. That takes dy, which it may overwrite, and the arrays
# for its parameters' gradients. It returns dx.
Layer: TypeAlias = tuple[Array, Callable[..., Array]]


@fastact.fuse
def adam(w: Array, g: Array, m: Array, v: Array, rate: float) -> None:
    m *= 0.9
    m += 0.1 * g
    v *= 0.999
    v += 0.001 * g * g
    w -= rate * m / (np.sqrt(v) + 1e-8)


class WithFastact:
    softmax = fastact.get("softmax", scale=SCALE)

    def add_to(self, total: Array, x: Array) -> Array:
        return fastact.add(total, x, out=total)

    def norm(self, x: Array, gain: Array, shift: Array) -> Layer:
        y = fastact.layer_norm(x, gain, shift)
        return y, lambda dy, *outs: grad.layer_norm(dy, x, gain, shift, out=(dy, *outs))[0]

    def attend(self, scores: Array) -> Layer:
        y = self.softmax(scores, out=scores)
        return y, lambda dy: self.softmax.backward(dy, y=y, out=dy)

    def gelu(self, x: Array, bias: Array) -> Layer:
        y = fastact.add(x, bias, "gelu_tanh")
        return y, lambda dy, out: grad.add(dy, x, bias, "gelu_tanh", out=(dy, out))[0]

    def loss(self, x: Array, target: Array) -> Layer:
        return fastact.cross_entropy(x, target), lambda dy: grad.cross_entropy(dy, x, target, out=x)

    def update(self, w: Array, g: Array, m: Array, v: Array, rate: float) -> None:
        adam(w, g, m, v, rate)


class PlainNumPy:
    """The same layers. They work in place where they can, and keep what the backward pass needs."""

    def add_to(self, total: Array, x: Array) -> Array:
        total += x
        return total

    def norm(self, x: Array, gain: Array, shift: Array) -> Layer:
        z = x - x.mean(1, keepdims=True)
        slope = 1 / np.sqrt((z * z).mean(1, keepdims=True) + 1e-5)
        z *= slope

        def backward(dy: Array, d_gain: Array, d_shift: Array) -> Array:
            (dy * z).sum(0, out=d_gain)
            dy.sum(0, out=d_shift)
            dy *= gain
            dy -= dy.mean(1, keepdims=True) + z * (dy * z).mean(1, keepdims=True)
            dy *= slope
            return dy

        return self.add_to(z * gain, shift), backward

    def attend(self, y: Array) -> Layer:
        y -= y.max(-1, keepdims=True)
        y *= SCALE
        np.exp(y, out=y)
        y /= y.sum(-1, keepdims=True)

        def backward(dy: Array) -> Array:
            dy -= (dy * y).sum(-1, keepdims=True)
            dy *= y
            dy *= SCALE
            return dy

        return y, backward

    def gelu(self, x: Array, bias: Array) -> Layer:
        x += bias
        linear, cubic = math.sqrt(2 / math.pi), 0.044715 * math.sqrt(2 / math.pi)
        square = x * x
        gate = np.tanh((cubic * square + linear) * x) * 0.5 + 0.5
        y = x * gate

        def backward(dy: Array, d_bias: Array) -> Array:
            dy *= (6 * cubic * square + 2 * linear) * y * (1 - gate) + gate
            dy.sum(0, out=d_bias)
            return dy

        return y, backward

    def loss(self, x: Array, target: Array) -> Layer:
        x -= x.max(1, keepdims=True)
        y, picks = np.exp(x), (np.arange(len(x)), target)
        total = y.sum(1)

        def backward(dy: float) -> Array:
            np.multiply(y, dy / total[:, None], out=y)
            y[picks] -= dy
            return y

        return np.log(total) - x[picks], backward

    def update(self, w: Array, g: Array, m: Array, v: Array, rate: float) -> None:
        m += 0.1 * (g - m)
        v += 0.001 * (g * g - v)
        w -= rate * m / (np.sqrt(v) + 1e-8)


def by_name(flat: Array) -> dict[str, Array]:
    parts = np.split(flat, np.cumsum([math.prod(shape) for shape in SHAPES.values()]))
    return {name: part.reshape(SHAPES[name]) for name, part in zip(SHAPES, parts, strict=False)}


def heads(x: Array) -> Array:
    """A view as (which of q, k and v; batch; head; position; feature)."""
    return x.reshape(len(x) // LENGTH, LENGTH, -1, HEADS, WIDTH // HEADS).transpose(2, 0, 3, 1, 4)


class Model:
    """All the parameters lie in one array, so one call updates them."""

    def __init__(self, layers: WithFastact | PlainNumPy, dtype: type = np.float32) -> None:
        self.layers, self.steps, self.in_products = layers, 0, 0.0
        self.state = np.zeros((4, sum(map(math.prod, SHAPES.values()))), dtype)  # w, g, m and v
        self.weights, self.gradients = by_name(self.state[0]), by_name(self.state[1])
        rng = np.random.default_rng(0)
        for name, w in self.weights.items():
            w[...] = rng.normal(0, len(w) ** -0.5, w.shape) if w.ndim == 2 else "gain" in name

    def times(self, a: Array, b: Array, out: Array | None = None) -> Array:
        start = time.perf_counter()
        product: Array = np.matmul(a, b, out=out)
        self.in_products += time.perf_counter() - start
        return product

    def linear(self, x: Array, name: str) -> Layer:
        def backward(dy: Array) -> Array:
            self.times(x.T, dy, self.gradients[name])
            return self.times(dy, self.weights[name].T)

        return self.times(x, self.weights[name]), backward

    def norm_and_linear(self, x: Array, k: int, name: str) -> Layer:
        own = f"gain{k}", f"shift{k}"
        z, back_norm = self.layers.norm(x, *(self.weights[key] for key in own))
        y, back = self.linear(z, name)
        return y, lambda dy: back_norm(back(dy), *(self.gradients[key] for key in own))

    def attention(self, x: Array) -> Layer:
        qkv, back_qkv = self.norm_and_linear(x, 1, "qkv")
        (q, k, v), mixed = heads(qkv), np.empty_like(x)
        p, back_softmax = self.layers.attend(self.times(q, k.swapaxes(2, 3)))
        self.times(p, v, heads(mixed)[0])
        y, back_mix = self.linear(mixed, "mix")

        def backward(dy: Array) -> Array:
            (d_mixed,), d_qkv = heads(back_mix(dy)), np.empty_like(qkv)
            d_scores = back_softmax(self.times(d_mixed, v.swapaxes(2, 3)))
            dq, dk, dv = heads(d_qkv)
            self.times(d_scores, k, dq)
            self.times(d_scores.swapaxes(2, 3), q, dk)
            self.times(p.swapaxes(2, 3), d_mixed, dv)
            return back_qkv(d_qkv)

        return y, backward

    def feed_forward(self, x: Array) -> Layer:
        up, back_up = self.norm_and_linear(x, 2, "up")
        hidden, back_gelu = self.layers.gelu(up, self.weights["up_bias"])
        y, back_down = self.linear(hidden, "down")
        return y, lambda dy: back_up(back_gelu(back_down(dy), self.gradients["up_bias"]))

    def backpropagate(self, inputs: Array, target: Array) -> Array:
        """The loss at each position. The gradients are those of their mean."""
        x, backs = self.times(inputs, self.weights["embed"]), []
        for branch in (self.attention, self.feed_forward):
            y, back = branch(x)
            x = self.layers.add_to(y, x)
            backs.append(back)
        logits, back_head = self.norm_and_linear(x, 3, "head")
        losses, back_loss = self.layers.loss(logits, target)

        dx = back_head(back_loss(1 / len(losses)))
        for back in reversed(backs):
            dx = self.layers.add_to(dx, back(dx))
        self.times(inputs.T, dx, self.gradients["embed"])
        return losses

    def step(self, inputs: Array, target: Array) -> Array:
        losses = self.backpropagate(inputs, target)
        self.steps += 1
        w, g, m, v = self.state
        unbiased = math.sqrt(1 - 0.999**self.steps) / (1 - 0.9**self.steps)
        self.layers.update(w, g, m, v, RATE * unbiased)
        return losses


def new_batch(rng: np.random.Generator, size: int = BATCH) -> tuple[Array, Array]:
    """Each position's token and place as ones among zeros, and the token that belongs there."""
    tokens, codes = rng.integers(TOKENS, size=(size, LENGTH)), np.eye(TOKENS + LENGTH, dtype="f4")
    return (codes[tokens] + codes[TOKENS:]).reshape(tokens.size, -1), tokens[:, ::-1].ravel()


def time_a_step(model: Model, batch: tuple[Array, Array]) -> tuple[float, float]:
    """In all, and outside the matrix products."""
    model.in_products, start = 0, time.perf_counter()
    model.step(*batch)
    seconds = time.perf_counter() - start
    return seconds, seconds - model.in_products


def main() -> None:
    rng, ours, plain = np.random.default_rng(0), Model(WithFastact()), Model(PlainNumPy())
    for step in range(STEPS + 1):
        loss = ours.step(*new_batch(rng)).mean()
        if step % 10 == 0:
            print(f"step {step:3}: loss {loss:.4f}")
    assert loss < 0.1

    with threadpool_limits(1):
        batches = [new_batch(rng) for _ in range(30)]
        times = [[time_a_step(model, batch) for model in (plain, ours)] for batch in batches]
    print(f"A step on {BATCH} x {LENGTH} tokens, on one thread, median of {len(batches)}:")
    for what, (theirs, own) in zip(
        ("in all", "outside the matrix products"), np.median(times, 0).T * 1e3, strict=True
    ):
        print(f"  {what}: NumPy {theirs:.1f} ms, with fastact {own:.1f} ms, {theirs / own:.2f}x")


if __name__ == "__main__":
    main()
