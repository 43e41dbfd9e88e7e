"""The transformer of examples/train.py, against torch's autograd and Adam."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

torch = pytest.importorskip("torch")
F = torch.nn.functional
train = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "examples/train.py")))


def loss_in_torch(w, inputs, target):
    def norm(x, k):
        return F.layer_norm(x, (train.WIDTH,), w[f"gain{k}"], w[f"shift{k}"])

    x = inputs.reshape(-1, train.LENGTH, inputs.shape[-1]) @ w["embed"]
    qkv = (norm(x, 1) @ w["qkv"]).unflatten(-1, (3, train.HEADS, -1)).permute(2, 0, 3, 1, 4)
    x = x + F.scaled_dot_product_attention(*qkv).transpose(1, 2).flatten(2) @ w["mix"]
    x = x + F.gelu(norm(x, 2) @ w["up"] + w["up_bias"], approximate="tanh") @ w["down"]
    return F.cross_entropy((norm(x, 3) @ w["head"]).flatten(0, 1), target)


@pytest.mark.parametrize("layers", ["WithFastact", "PlainNumPy"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-5)])
def test_a_step_matches_torch(layers, dtype, tolerance):
    model, rng = train.Model(getattr(train, layers)(), dtype), np.random.default_rng(1)
    model.state[0] += rng.normal(0, 0.02, model.state[0].shape)  # so that no gain is 1
    inputs, target = train.new_batch(rng, 3)
    leaves = {k: torch.tensor(w.astype(float)).requires_grad_() for k, w in model.weights.items()}
    loss = loss_in_torch(leaves, torch.tensor(inputs).double(), torch.tensor(target))
    loss.backward()
    # torch adds eps after its correction for the first steps, and the example before.
    torch.optim.Adam(leaves.values(), train.RATE, eps=1e-8 / 0.001**0.5).step()

    np.testing.assert_allclose(model.step(inputs, target).mean(), loss.item(), tolerance)
    for name, leaf in leaves.items():
        slack = tolerance * leaf.grad.abs().max().item()
        np.testing.assert_allclose(model.gradients[name], leaf.grad, 0, slack, err_msg=name)
        np.testing.assert_allclose(model.weights[name], leaf.detach(), 0, 30 * tolerance)
