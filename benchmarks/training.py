"""The ops of a training step, each beside its rival.

`python benchmarks/training.py norm` runs just the rows whose names hold that word.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import timing
import torch
from layers import last_result, values
from page import replace_section, table, times
from peers import aten

import fastact
from fastact import grad

F = torch.nn.functional


class Race(NamedTuple):
    name: str
    rival: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]


def bias_and_gelu() -> Iterator[Race]:
    (dy, x, out), bias = values(3, 1024, 512), values(512)

    def separately() -> Any:
        return grad.gelu(dy, fastact.add(x, bias, out=out), out=out).sum(0)

    yield Race(
        '`grad.add(dy, x, bias, "gelu")`, (1024, 512)',
        "separate calls",
        lambda: grad.add(dy, x, bias, "gelu", out=(out, None)),
        separately,
    )


def norms() -> Iterator[Race]:
    """torch's backward pass is handed the means and variances. Ours finds them again."""
    (dy, x, out), (weight, bias) = values(3, 1024, 768), values(2, 768)
    t_dy, t_x, t_weight, t_bias = map(torch.from_numpy, (dy, x, weight, bias))
    _, *saved = aten.native_layer_norm(t_x, [768], t_weight, t_bias, 1e-5)
    yield Race(
        "`grad.layer_norm`, (1024, 768)",
        "torch",
        lambda: grad.layer_norm(dy, x, weight, bias, out=(out, None, None)),
        lambda: aten.native_layer_norm_backward(
            t_dy, t_x, [768], *saved, t_weight, t_bias, [True] * 3
        ),
    )
    leaves = [torch.from_numpy(array).requires_grad_() for array in (x, weight)]
    y = F.rms_norm(leaves[0], [768], leaves[1], 1e-6)
    yield Race(
        "`grad.rms_norm`, (1024, 768)",
        "torch",
        lambda: grad.rms_norm(dy, x, weight, out=(out, None)),
        lambda: torch.autograd.grad(y, leaves, t_dy, retain_graph=True),
    )
    rows, unit = values(2, 1024, 384)
    t_rows, t_unit = map(torch.from_numpy, (rows, unit))
    yield Race(
        "`normalize`, (1024, 384)",
        "torch",
        lambda: fastact.normalize(rows, out=unit),
        lambda: F.normalize(t_rows, out=t_unit),
    )


def channel_weights() -> Iterator[Race]:
    (dy, x, out), (weight, bias), row = values(3, 8, 64, 56, 56), values(2, 64, 1, 1), (1, 2, 3)

    def by_hand() -> Any:
        z = x - x.mean(row, keepdims=True)
        gain = 1 / np.sqrt((z * z).mean(row, keepdims=True) + 1e-5)
        z *= gain
        g = dy * weight
        dx = (g - g.mean(row, keepdims=True) - z * (g * z).mean(row, keepdims=True)) * gain
        return dx, *(terms.sum((0, 2, 3)).reshape(bias.shape) for terms in (dy * z, dy))

    yield Race(
        "`grad.layer_norm` with a weight for each channel, (8, 64, 56, 56)",
        "NumPy",
        lambda: grad.layer_norm(dy, x, weight, bias, axis=row, out=(out, None, None)),
        by_hand,
    )


def small_softmaxes() -> Iterator[Race]:
    (x, out), keep = values(2, 100_000, 4, 4), values(100_000, 1, 4) > -3
    expanded = np.broadcast_to(keep, x.shape).copy()
    yield Race(
        "softmax of (100000, 4, 4), with a mask of (100000, 1, 4)",
        "the mask expanded",
        lambda: fastact.softmax(x, mask=keep, out=out),
        lambda: fastact.softmax(x, mask=expanded, out=out),
    )
    scores, shares = values(2, 200_000, 3, 2)
    t_scores, t_shares = map(torch.from_numpy, (scores, shares))
    yield Race(
        "softmax of (200000, 3, 2) on axis 1",
        "torch",
        lambda: fastact.softmax(scores, 1, out=shares),
        lambda: aten._softmax.out(t_scores, 1, False, out=t_shares),
    )


def losses() -> Iterator[Race]:
    (x, out), dy, target = values(2, 256, 49_152), values(256), np.arange(256) * 191
    t_x, t_dy, t_target = map(torch.from_numpy, (x, dy, target))
    yield Race(
        "`cross_entropy`, (256, 49152)",
        "torch",
        lambda: fastact.cross_entropy(x, target),
        lambda: F.cross_entropy(t_x, t_target, reduction="none"),
    )
    leaf = torch.from_numpy(x).requires_grad_()
    loss = F.cross_entropy(leaf, t_target, reduction="none")
    yield Race(
        "`grad.cross_entropy`, (256, 49152)",
        "torch",
        lambda: grad.cross_entropy(dy, x, target, out=out),
        lambda: torch.autograd.grad(loss, leaf, t_dy, retain_graph=True),
    )


def sinkhorn(axis: int) -> Race:
    kernel, work = values(2, 1000, 1000).astype(float) * 10
    potential = np.expand_dims(values(1000).astype(float), 1 - axis)

    def in_numpy() -> Any:
        peak = np.add(kernel, potential, out=work).max(axis, keepdims=True)
        np.exp(np.subtract(work, peak, out=work), out=work)
        return np.log(work.sum(axis)) + peak.ravel()

    return Race(
        f"Sinkhorn's `logsumexp(K, {axis}, mask=g)`, float64 (1000, 1000)",
        "NumPy",
        lambda: fastact.logsumexp(kernel, axis, mask=potential),
        in_numpy,
    )


def races() -> list[Race]:
    groups = bias_and_gelu, norms, channel_weights, small_softmaxes, losses
    return [*(race for group in groups for race in group()), sinkhorn(0), sinkhorn(1)]


def measure(race: Race) -> float:
    ours, theirs = last_result(race.ours), last_result(race.theirs)
    np.testing.assert_allclose(ours, theirs, 1e-3, 1e-4 * abs(theirs).max(), err_msg=race.name)
    return timing.median_ratio(race.theirs, race.ours)


def record() -> None:
    rows = [[race.name, race.rival, times(measure(race))] for race in races()]
    replace_section("training", table(["Work", "Rival", "Ratio"], rows))


if __name__ == "__main__":
    for race in races():
        if any(word in race.name for word in sys.argv[1:] or [""]):
            ours = timing.race({"": race.ours})[""] * 1e3
            print(f"{race.name:62}{measure(race):6.2f}x  {ours:.3f} ms", flush=True)
