"""A small network learns to tell three spirals apart, with fastact.grad as its backward pass."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

import fastact

CLASSES, STEPS, RATE, MOMENTUM = 3, 600, 0.1, 0.9
ACTIVATIONS = ["gelu", "gelu", None]
Array = NDArray[np.float32]


def spirals(rng: np.random.Generator, count: int) -> tuple[Array, NDArray[np.int64]]:
    labels, radius = rng.integers(CLASSES, size=count), rng.uniform(0.2, 2, count)
    angle = 2 * np.pi * labels / CLASSES + 2.5 * radius + rng.normal(0, 0.2, count)
    return np.float32([radius * np.cos(angle), radius * np.sin(angle)]).T, labels


def forward(layers: list[list[Array]], x: Array) -> tuple[Array, list[tuple[Array, Array]]]:
    """The logits, and what each layer's backward pass needs."""
    saved = []
    for (weight, bias), activation in zip(layers, ACTIVATIONS, strict=True):
        saved.append((x, x @ weight))
        x = fastact.add(saved[-1][1], bias, activation)
    return x, saved


def main() -> None:
    rng = np.random.default_rng(0)
    points, labels = spirals(rng, 512)
    layers = [
        [rng.standard_normal((m, n), np.float32) * (2 / m) ** 0.5, np.zeros(n, np.float32)]
        for m, n in pairwise([2, 32, 32, CLASSES])
    ]
    velocities = [[np.zeros_like(array) for array in layer] for layer in layers]
    # The loss is the sum of this times the log-probabilities, so this is also its gradient.
    picks = -np.eye(CLASSES, dtype=np.float32)[labels] / len(labels)

    for step in range(STEPS + 1):
        logits, saved = forward(layers, points)
        if step % 100 == 0:
            print(f"step {step:3}: loss {(picks * fastact.log_softmax(logits)).sum():.4f}")
        dy = fastact.grad.log_softmax(picks, logits)
        for k in reversed(range(len(layers))):
            (weight, bias), (x, product) = layers[k], saved[k]
            d_product, d_bias = fastact.grad.add(dy, product, bias, ACTIVATIONS[k])
            dy = d_product @ weight.T
            for array, velocity, slope in zip(
                layers[k], velocities[k], (x.T @ d_product, d_bias), strict=True
            ):
                velocity *= MOMENTUM
                velocity -= RATE * slope
                array += velocity

    points, labels = spirals(rng, 2000)
    accuracy = np.mean(forward(layers, points)[0].argmax(1) == labels)
    print(f"accuracy on new points: {accuracy:.1%}")
    assert accuracy > 0.97


if __name__ == "__main__":
    main()
